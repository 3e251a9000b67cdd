"""What ``crnsim.run``, ``crnsim.fuse`` and ``crnsim.open`` return."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from crnsim.analysis import markets, metrics, network, predictions, regret, roc
from crnsim.analysis.store import Store
from crnsim.analysis.text import plain
from crnsim.sim.storage import Place

if TYPE_CHECKING:
    from crnsim.analysis.plots import Plots


class Run(Store):
    """A stored run. Each method leaves out the slots before ``warmup_slots``."""

    def summary(self, warmup_slots: int = 0, confidence: float = 0.95) -> pd.DataFrame:
        """Return one row for each rule.

        ``pd``, ``pf`` and ``error`` have intervals in ``_low`` and ``_high``. ``caught`` and
        ``wronged`` are the shares of windows in which a liar, or an honest user, stood flagged.
        ``knows`` and ``attackers_know`` list knowledge that a real radio would lack. Decisions
        of centers that no primary covers are counted in ``uncovered``, and enter the rates only if
        there are no others.

        For recorded reports, ``busy`` is the share of decisions that declared busy, and ``flagged``
        the share of windows in which a user stood flagged. Rates that need a truth which the
        reports lack are NaN, and the idle slots that calibrated them never count.

        For ``crnsim.predict``, a row is one model on one link. It has ``rmse``, ``mae``, and the
        ``ratio`` of the RMSE to that of the last value, each with an interval.
        """
        self._warn_if_unfinished()
        if "prediction" in self.manifest:
            return predictions.scores(self, confidence)
        return metrics.summary(self, warmup_slots, confidence)

    def roc(self, warmup_slots: int = 0) -> pd.DataFrame:
        """Return ``pf`` and ``pd`` by rule, were it to declare busy from each ``threshold``."""
        self._warn_if_unfinished()
        return roc.roc(self, warmup_slots)

    def users(self, warmup_slots: int = 0) -> pd.DataFrame:
        """Return each user's mean ``trust``, and its share of windows ``flagged``, by rule."""
        self._warn_if_unfinished()
        return metrics.users(self, warmup_slots)

    def network(self, warmup_slots: int = 0, confidence: float = 0.95) -> pd.DataFrame:
        """Return one row on the packet network. Each figure has a ``_low`` and a ``_high``.

        ``delivery`` is a share of the packets created, and ``fairness`` is Jain's index of the
        flows' throughputs. ``overhead`` is control's share of the frames sent, and ``harm`` the
        share of the primaries' airtime in which the users' interference was over the limit.
        """
        self._warn_if_unfinished()
        return network.network(self, warmup_slots, confidence)

    def flows(self, warmup_slots: int = 0, confidence: float = 0.95) -> pd.DataFrame:
        """Return the delivery, throughput, delay and hops of each flow that created a packet."""
        self._warn_if_unfinished()
        return network.flows(self, warmup_slots, confidence)

    def fates(self, warmup_slots: int = 0, confidence: float = 0.95) -> pd.DataFrame:
        """Return the number and the ``share`` of the packets that met each fate."""
        self._warn_if_unfinished()
        return network.fates(self, warmup_slots, confidence)

    def timeline(self, warmup_slots: int = 0) -> pd.DataFrame:
        """Return how many of the packets created in each batch of time met each fate."""
        self._warn_if_unfinished()
        return network.timeline(self, warmup_slots)

    def regret(self, warmup_slots: int = 0, confidence: float = 0.95) -> pd.DataFrame:
        """Return one row on the channel learners, with intervals over the cells.

        ``regret`` is the successes that a cell lost against its users fixed on its idlest
        channels. The counts of the ``access`` table are given for each user and slot.
        """
        self._warn_if_unfinished()
        return regret.summary(self, warmup_slots, confidence)

    def learning(self, warmup_slots: int = 0) -> pd.DataFrame:
        """Return the learners' counts and ``regret`` for each cell and window of slots."""
        self._warn_if_unfinished()
        return regret.by_window(self, warmup_slots)

    def market(self, warmup_slots: int = 0, confidence: float = 0.95) -> pd.DataFrame:
        """Return one row on the markets. Each figure has a ``_low`` and a ``_high``.

        ``efficiency`` is welfare over the optimum, or NaN where that is out of reach. ``welfare``
        and ``revenue`` are for a market and period; ``paid``, ``agree_s`` and ``messages`` for a
        deal. ``fairness`` is Jain's index of the buyers' leased time, and ``wasted`` the share of
        leases that their buyers could not use.
        """
        self._warn_if_unfinished()
        return markets.market(self, warmup_slots, confidence)

    def games(self) -> pd.DataFrame:
        """Return how each game that was played before the run ended."""
        return pd.DataFrame(self.manifest.get("games", []))

    @property
    def plot(self) -> "Plots":
        """The plots of the report: ``run.plot.map()``, ``.spectrum()``, ``.roc()`` and others."""
        from crnsim.analysis.plots import Plots

        return Plots(self)

    def report(self, out: "Place | None" = None, warmup_slots: int = 0) -> Path | str:
        """Write one page that works offline, and return its path or URI.

        It is ``report.html`` in the run's folder, unless ``out`` names a folder or an HTML file.
        """
        from crnsim.analysis.report import page, run_page

        return page.publish(self.folder, out, lambda: run_page.compose(self, warmup_slots))

    def _repr_html_(self) -> str:
        from crnsim.analysis.report import notebook

        return notebook.of_run(self)

    def _warn_if_unfinished(self) -> None:
        if self.status != "complete":
            message = f"the status of {self.path} is {self.status}; this covers its finished parts"
            warnings.warn(plain(message), stacklevel=3)

    def __repr__(self) -> str:
        return f"<Run {self.path}: {plain(self.status)}>"
