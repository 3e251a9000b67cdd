"""The use of the channels over time, summed from the log into a grid of bounded size."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crnsim.analysis.digest import AbsentError, Digest
from crnsim.analysis.metrics import is_uncovered, logged_end, places, tally
from crnsim.sim.arrays import Array, Floats, Ints
from crnsim.sim.errors import InputError

MOST_ROWS, MOST_COLUMNS = 48, 600


class Grid(NamedTuple):
    """Neighbouring channels share a row, and slots a column, where there are many."""

    channels: list[str]
    slots: range

    @classmethod
    def of(cls, run: Digest, pair: Sequence[int] | None, end: int) -> "Grid":
        """Return the grid from a first slot up to an end; by default, of all before ``end``."""
        slots = range(end) if pair is None else _checked(pair, run.scenario["slots"])
        if "channels" in run.tables:
            return cls(run.run.table("channels")["name"].tolist(), slots)
        return cls(list(map(str, range(run.scenario["channels"]))), slots)

    @property
    def step(self) -> int:
        """Slots in a column."""
        return -(-len(self.slots) // MOST_COLUMNS)

    @property
    def shape(self) -> tuple[int, int]:
        return min(len(self.channels), MOST_ROWS), -(-len(self.slots) // self.step)

    def row(self, channel: Array) -> Ints:
        return np.asarray(channel.astype(int) * self.shape[0] // len(self.channels))


def _checked(slots: Sequence[int], total: int) -> range:
    pair = np.asarray(slots)
    if pair.shape != (2,) or pair.dtype.kind not in "iu" or not 0 <= pair[0] < min(pair[1], total):
        raise InputError(f"must be (first, end) within 0 to {total}, got {slots!r}", "slots")
    return range(pair[0], min(pair[1], total))


def choose_center(run: Digest, center: int | None) -> tuple[int, int]:
    """Return a center, by default that with the most busy slots, and the end of its decisions."""
    nodes = run.nodes["node"].to_numpy(int)
    busy_slots, last = np.zeros(len(nodes), np.int64), np.full(len(nodes), -1)
    for at, slot, busy in run.run.arrays("decisions", "center", "slot", "pu_active"):
        if len(at):
            tally(busy_slots, row := places(nodes, at), busy == 1)
            np.maximum.at(last, row, run.place(slot))
    if not len(deciders := np.flatnonzero(last >= 0)):
        raise AbsentError("this run has logged no decision")
    if center is not None and center not in nodes[deciders].tolist():
        some = ", ".join(map(str, nodes[deciders[:10]]))
        raise InputError(f"must be a center's number, such as {some}; got {center!r}", "center")
    best = deciders[busy_slots[deciders].argmax()] if center is None else nodes.searchsorted(center)
    return int(nodes[best]), int(last[best]) + 1


def outcomes(run: Digest, center: int, rules: Sequence[int], grid: Grid) -> Ints:
    """Count one center's decisions by [rule, row, column, truth, declaration].

    The truth is idle, busy or unknown. As in the summary, decisions on channels that no primary
    covers count only where there are no others, which they would drown.
    """
    (rows, columns), band = grid.shape, np.full(len(run.rules), -1)
    band[list(rules)] = np.arange(len(rules))
    numbers = np.arange(len(grid.channels))
    if "channels" in run.tables:
        numbers = run.run.table("channels")["channel"].to_numpy()
    counts = np.zeros((len(rules), rows, columns, 6, 2), np.int64)
    names = "center", "rule", "slot", "channel", "pu_active", "declared_busy", "score"
    for at, *values in run.run.arrays("decisions", *names):
        here = np.flatnonzero(at == center)
        rule, slot, channel, busy, said, score = (column[here] for column in values)
        offset = run.place(slot) - grid.slots.start
        cell = (band[rule] * rows + grid.row(places(numbers, channel))) * columns
        truth = np.nan_to_num(busy, nan=2).astype(int) + 3 * is_uncovered(score, busy)
        kept = (band[rule] >= 0) & (offset >= 0) & (offset < len(grid.slots))
        tally(counts, (((cell + offset // grid.step) * 6 + truth) * 2 + said)[kept])
    covered, uncovered = np.split(counts, 2, axis=3)
    return np.where(covered.any(axis=(3, 4), keepdims=True), covered, uncovered)


def _spread(changes: Floats, grid: Grid, row: Ints, start: Array, end: Array, level: Array) -> None:
    """Note levels that hold from one slot to another. Running sums give each column's mean."""
    for edge, sign in ((start, 1), (end, -1)):
        place = (edge.clip(grid.slots.start, grid.slots.stop) - grid.slots.start) / grid.step
        whole = place.astype(int)
        cell, part = row * changes.shape[1] + whole, place - whole
        tally(changes, cell, sign * level * (1 - part))
        tally(changes, cell + 1, sign * level * part)


def activity_end(run: Digest) -> int:
    tables = (table for table in ("harm", "markets") if table in run.tables)
    return max((logged_end(run.run, table) for table in tables), default=1)


def activity(run: Digest, grid: Grid) -> dict[str, Floats]:
    """Return what a run with no decisions tells of its channels, each by [row, column].

    ``busy`` and ``harmed`` are shares of the time of a row's primaries, and ``leased`` counts the
    leases in force. What never happened is left out.
    """
    (rows, columns), slot_s = grid.shape, run.scenario["slot_s"]
    changes = {name: np.zeros((rows, columns + 2)) for name in ("busy", "harmed", "leased")}
    if "harm" in run.tables:
        channel, window = (
            run.nodes["channel"].to_numpy(int, na_value=0),
            run.scenario["log"]["access_slots"],
        )
        row_of = grid.row(channel)
        sharing = np.bincount(row_of[run.nodes["role"] == "primary"], minlength=rows)
        for last, primary, *times in run.run.arrays(
            "harm", "slot", "primary", "busy_s", "harmed_s"
        ):
            first, row = last - last % window, row_of[primary]
            for name, seconds in zip(("busy", "harmed"), times, strict=True):
                share = seconds / ((last + 1 - first) * slot_s * sharing[row])
                _spread(changes[name], grid, row, first, last + 1, share)
    if "deals" in run.tables:
        for channel, start, end in run.run.arrays("deals", "channel", "start_s", "end_s"):
            lease = start / slot_s, end / slot_s, np.ones(len(start))
            _spread(changes["leased"], grid, grid.row(channel), *lease)
    filled = np.minimum(len(grid.slots) / grid.step - np.arange(columns), 1)
    means = {name: sums.cumsum(axis=1)[:, :columns] / filled for name, sums in changes.items()}
    return {name: mean.clip(0) for name, mean in means.items() if mean.max() > 1e-9}
