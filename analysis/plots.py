"""``run.plot``: the plots of the report, as matplotlib figures."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from matplotlib.axes import Axes

from crnsim.analysis import (
    plots_learning,
    plots_markets,
    plots_packets,
    plots_sensing,
    plots_spectrum,
    regret,
    spectrum,
    style,
    trust,
)
from crnsim.analysis.digest import Digest
from crnsim.analysis.plots_sensing import chosen_rules
from crnsim.analysis.style import MOST_LINES

if TYPE_CHECKING:
    from crnsim.analysis.run import Run

Rules: TypeAlias = Sequence[str] | str | None


def _drawn(ax: Axes | None, draw: Callable[..., None], *what: Any) -> Axes:
    with style.axes(ax) as found:
        draw(found, *what)
    return found


class Plots:
    """Each method draws on ``ax``, or on a new figure, and returns the axes.

    ``rules`` names the rules to draw. By default they are the first twenty, or six in a timeline.
    """

    def __init__(self, run: "Run") -> None:
        self._run = run

    def map(
        self, ax: Axes | None = None, warmup_slots: int = 0, *, rule: str | None = None
    ) -> Axes:
        """Draw the nodes by role, and the users' mean trust under a rule if any rates them."""
        run = Digest(self._run, warmup_slots)
        found = trust.follow(run, trust.rater(run, rule)) if rule or run.raters else None
        return _drawn(ax, plots_sensing.network_map, run, found)

    def spectrum(
        self,
        ax: Axes | None = None,
        *,
        center: int | None = None,
        slots: Sequence[int] | None = None,
        rules: Rules = None,
    ) -> Axes:
        """Draw the truth and each rule's decisions at one center, by channel and time.

        ``center`` is a node's number; by default, the one that saw most activity. ``slots`` is
        (first, end). With no rules, this draws the primaries' airtime and the leases.
        """
        run = Digest(self._run)
        if not (chosen := chosen_rules(run, rules, plots_spectrum.MOST_RULES)):
            grid = spectrum.Grid.of(run, slots, spectrum.activity_end(run))
            return _drawn(ax, plots_spectrum.activity, run, grid)
        center, end = spectrum.choose_center(run, center)
        grid = spectrum.Grid.of(run, slots, end)
        return _drawn(ax, plots_spectrum.decisions, run, center, chosen, grid)

    def roc(self, ax: Axes | None = None, warmup_slots: int = 0, *, rules: Rules = None) -> Axes:
        """Draw each rule's ROC, dotted if it is an oracle, with a mark where it operates."""
        run = Digest(self._run, warmup_slots)
        return _drawn(ax, plots_sensing.roc, run, chosen_rules(run, rules, MOST_LINES))

    def errors(self, ax: Axes | None = None, warmup_slots: int = 0, *, rules: Rules = None) -> Axes:
        """Draw each rule's share of wrong decisions, with its 95% interval."""
        run = Digest(self._run, warmup_slots)
        return _drawn(ax, plots_sensing.errors, run, chosen_rules(run, rules, MOST_LINES))

    def trust(self, rule: str | None = None, ax: Axes | None = None) -> Axes:
        """Draw the median and the middle 80% of one rule's trust over time, by attack."""
        run = Digest(self._run)
        return _drawn(ax, plots_sensing.trust, run, trust.follow(run, trust.rater(run, rule)))

    def fates(self, ax: Axes | None = None, warmup_slots: int = 0) -> Axes:
        """Draw what became of the packets, by when they were created."""
        return _drawn(ax, plots_packets.fates, Digest(self._run, warmup_slots))

    def flows(self, ax: Axes | None = None, warmup_slots: int = 0) -> Axes:
        """Draw each flow's delivery, with its 95% interval. Many flows are sorted into a curve."""
        return _drawn(ax, plots_packets.flows, Digest(self._run, warmup_slots))

    def delay(self, ax: Axes | None = None, warmup_slots: int = 0) -> Axes:
        """Draw the share of the delivered packets that arrived within each delay."""
        return _drawn(ax, plots_packets.delay, Digest(self._run, warmup_slots))

    def deals(self, ax: Axes | None = None, warmup_slots: int = 0) -> Axes:
        """Draw the mean value, price and cost of the leases over time."""
        return _drawn(ax, plots_markets.deals, Digest(self._run, warmup_slots))

    def welfare(self, ax: Axes | None = None, warmup_slots: int = 0) -> Axes:
        """Draw the markets' welfare, its optimum and the revenue over time."""
        return _drawn(ax, plots_markets.welfare, Digest(self._run, warmup_slots))

    def regret(self, ax: Axes | None = None, warmup_slots: int = 0) -> Axes:
        """Draw the learners' regret so far, as a mean over the cells with its 95% interval."""
        found = regret.periods(self._run, warmup_slots, plots_learning.PERIODS)
        return _drawn(ax, plots_learning.regret, Digest(self._run, warmup_slots), found)

    def learning(self, ax: Axes | None = None, warmup_slots: int = 0) -> Axes:
        """Draw the learners' successes, collisions, hits on primaries and handoffs over time."""
        found = regret.periods(self._run, warmup_slots, plots_learning.PERIODS)
        return _drawn(ax, plots_learning.learning, found)

    def predictions(
        self, ax: Axes | None = None, *, link: object = None, steps: int = plots_learning.STEPS
    ) -> Axes:
        """Draw the predicted and actual values over the last ``steps`` of a link, or the first."""
        return _drawn(ax, plots_learning.predicted, Digest(self._run), link, steps)

    def scores(self, ax: Axes | None = None) -> Axes:
        """Draw each predictor's RMSE over that of the last value, with its 95% interval."""
        return _drawn(ax, plots_learning.scores, Digest(self._run))
