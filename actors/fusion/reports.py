"""All that a fusion rule may see."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar, cast

import numpy as np

from crnsim.actors.knowledge import declared
from crnsim.actors.sensing import Detector, ReportLaw
from crnsim.actors.sensing.detector import VoteLaw
from crnsim.sim.arrays import Bools, Floats, Ints, State, owners
from crnsim.sim.clock import Block
from crnsim.sim.errors import InputError
from crnsim.sim.fastmath import ZERO, f32
from crnsim.sim.jit import kernel

Value = TypeVar("Value")


@dataclass(frozen=True)
class Panel:
    """What centers know of their users. A group is one channel at one center, and a row one user.

    The rows of group ``g`` run from ``bounds[g]`` to ``bounds[g + 1]``, in the order of the nodes.
    """

    detector: Detector
    bounds: Ints
    user: Ints
    snr: Floats  # mean and linear, from the strongest primary on the channel
    covered: Bools  # for each group: might a primary that matters be sending?
    _liars: Bools | None = None
    _positions: Floats | None = None
    _links: Ints | None = None
    _primaries: Floats | None = None

    @property
    def law(self) -> ReportLaw:
        return self.detector.law

    @property
    def liars(self) -> Bools:
        """Whether each row's user ever lies."""
        return declared(self._liars, "liars", "liars")

    @property
    def positions(self) -> Floats:
        """Where each row's user is, in metres, shaped [row, 2]."""
        return _from_topology(self._positions, "positions")

    @property
    def links(self) -> Ints:
        """The pairs of rows in one group whose users share an edge, shaped [link, 2], ascending."""
        return _from_topology(self._links, "links")

    @property
    def primaries(self) -> Floats:
        """Each row's mean SNR from each primary that matters to its group, shaped [row, primary].

        The strongest comes first, the eighth column sums all the rest, and spare columns are 0.
        """
        return _from_topology(self._primaries, "primaries")

    def derived(self, compute: Callable[["Panel"], Value]) -> Value:
        """Return ``compute(self)``, worked out once for this panel."""
        if compute not in self._derived:
            self._derived[compute] = compute(self)
        return cast(Value, self._derived[compute])

    @cached_property
    def _derived(self) -> dict[object, object]:
        return {}

    @cached_property
    def group(self) -> Ints:
        """The group of each row."""
        return owners(self.bounds)

    @cached_property
    def moments(self) -> tuple[Floats, ...]:
        """Each row's honest mean and standard deviation when idle, and then when busy."""
        both = *self.law.moments(np.zeros_like(self.snr)), *self.law.moments(self.snr)
        return tuple(moment.astype(f32) for moment in both)

    @cached_property
    def vote_weights(self) -> tuple[Floats, ...]:
        """Each row's log-likelihood ratios of a vote for idle and of a vote for busy."""
        return tuple(weight.astype(f32) for weight in VoteLaw(self.detector).weights(self.snr))

    @cached_property
    def singles(self) -> list[tuple[slice, "Panel"]]:
        """Each group's rows, and a panel of that group alone."""
        spans = map(slice, self.bounds[:-1].tolist(), self.bounds[1:].tolist())
        return [(rows, self._alone(group, rows)) for group, rows in enumerate(spans)]

    def _alone(self, group: int, rows: slice) -> "Panel":
        links = self._links
        if links is not None:
            first, end = np.searchsorted(links[:, 0], (rows.start, rows.stop))
            links = links[first:end] - rows.start
        return replace(
            self,
            bounds=np.array([0, rows.stop - rows.start]),
            user=self.user[rows],
            snr=self.snr[rows],
            covered=self.covered[group : group + 1],
            _liars=None if self._liars is None else self._liars[rows],
            _positions=None if self._positions is None else self._positions[rows],
            _links=links,
            _primaries=None if self._primaries is None else self._primaries[rows],
        )


def _from_topology(value: Value | None, fact: str) -> Value:
    if value is None:
        raise InputError(
            f"a rule reads the {fact}, which only a scenario's topology gives, "
            f'and only to a class that declares knows = ("{fact}",)'
        )
    return value


@dataclass(frozen=True)
class Reports:
    """A block of reports. Arrays are shaped [user, slot], with NaN where none arrived."""

    energy: Floats  # or 0 and 1, where users send votes
    panel: Panel
    block: Block
    state: State

    @property
    def slots(self) -> Ints:
        return np.arange(self.block.first, self.block.end)

    @property
    def samples(self) -> int:
        return self.panel.detector.samples

    @property
    def snr(self) -> Floats:
        """Each user's mean SNR, linear, shaped [user, 1]."""
        return self.panel.snr[:, None]

    @property
    def votes(self) -> Floats:
        """Each user's own decision: 1 for busy and 0 for idle."""
        return self.weigh_votes(0, 1)

    @property
    def llr(self) -> Floats:
        """The log-likelihood ratio of each report, were it honest and unfaded."""
        return self.panel.law.llr(self.energy, self.panel.snr)

    def weigh_votes(self, no: Floats | float, yes: Floats | float) -> Floats:
        """Return one value where a user votes idle, and another where it votes busy."""
        weights = (np.full(len(self.energy), weight, f32) for weight in (no, yes))
        return _weigh(np.asarray(self.energy, f32), f32(self.panel.law.threshold), *weights)

    def total(self, terms: Floats) -> Floats:
        """Add terms over each group's users, leaving out NaN. The result is [group, slot]."""
        return add_runs(np.ascontiguousarray(terms, f32), self.panel.bounds)


@kernel
def _weigh(values: Floats, threshold: f32, no: Floats, yes: Floats) -> Floats:
    out = np.empty_like(values)
    for row in range(values.shape[0]):
        below, above = no[row], yes[row]
        for i in range(values.shape[1]):
            value = values[row, i]
            out[row, i] = above if value > threshold else (below if value == value else value)
    return out


@kernel
def add_runs(terms: Floats, bounds: Ints) -> Floats:
    """Add each run of rows in order, leaving out NaN."""
    out = np.zeros((len(bounds) - 1, terms.shape[1]), f32)
    for group in range(len(out)):
        for row in range(bounds[group], bounds[group + 1]):
            for i in range(terms.shape[1]):
                term = terms[row, i]
                out[group, i] += term if term == term else ZERO
    return out


@kernel
def by_slot(values: Floats, missing: f32) -> Floats:
    """Transpose [row, slot] to [slot, row], with ``missing`` in place of NaN."""
    rows, slots = values.shape
    out = np.empty((slots, rows), f32)
    for tile in range(0, rows, 8):
        for i in range(slots):
            for row in range(np.uint64(tile), np.uint64(min(tile + 8, rows))):
                out[i, row] = values[row, i] if values[row, i] == values[row, i] else missing
    return out
