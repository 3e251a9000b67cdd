"""Playing recorded reports to the rules, block by block."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crnsim.actors.fusion import BatchRule
from crnsim.actors.fusion.fuser import Fuser
from crnsim.actors.fusion.reports import Panel
from crnsim.actors.minutes import Attendance, Minutes
from crnsim.actors.recorded import Recording
from crnsim.actors.recorded_nodes import Numbering
from crnsim.actors.recorded_sittings import Sitting
from crnsim.actors.sensing import Detector
from crnsim.sim import log
from crnsim.sim.arrays import Bools, Floats, Ints, State, bounds_of, owners
from crnsim.sim.clock import Block, windows

_BLOCK_VALUES, _LEAST_BLOCK = 1 << 18, 32


@dataclass(frozen=True)
class Bench:
    """Plays sittings to the rules, as a run's centers would."""

    recording: Recording
    numbering: Numbering
    detector: Detector
    rules: list[tuple[BatchRule, State]]
    trust_slots: int
    snr: Floats  # the latest of each row
    seat: Ints  # each row's place in the present sitting

    def sit(self, sitting: Sitting, tables: Mapping[str, log.TableWriter]) -> Iterator[int]:
        """Decide a sitting's slots, and yield the number of reports in each block."""
        data, numbering, rows = self.recording, self.numbering, sitting.rows
        groups, sizes = np.unique(data.group[rows], return_counts=True)
        users = numbering.user[data.user[rows]]
        panel = self._panel(bounds_of(sizes), users, self.snr[rows], data.covered[groups])
        center, channel = data.center[groups], data.channel[groups]
        minutes = Minutes(panel, numbering.center[center], numbering.channel[channel])
        length, numbers = len(sitting.slots), data.slots[sitting.slots]
        fuser = Fuser(self.rules, panel, length, self.trust_slots, estimates_snr=data.snr is None)
        state, last_seen = fuser.start(), np.full(len(rows), -self.trust_slots)
        self.seat[rows] = np.arange(len(rows))

        for block in windows(Block(0, length), _block_slots(len(rows))):
            starts = sitting.starts[block.first : block.end + 1]
            reports = sitting.reports[starts[0] : starts[-1]]
            seat, column = self.seat[data.row[reports]], owners(starts)
            values = _spread((len(rows), block.length), seat, column, data.value[reports])
            listed = np.zeros((len(groups), block.length), bool)
            listed[panel.group[seat], column] = True
            listed[:, : max(0, sitting.lead - block.first)] = False
            truth = np.full(listed.shape, np.nan, np.float32)
            if data.truth is not None:
                given = data.truth[reports]
                for answer in (0, 1):  # Busy for any user is busy for the group.
                    truth[panel.group[seat[given == answer]], column[given == answer]] = answer
            rated = self._rated(block, length, starts - starts[0], seat, last_seen, sitting.lead)

            for part in self._steady(fuser, block, seat, column, reports):
                shown = np.ascontiguousarray(values[part.columns_in(block)])
                for spell in fuser.fuse(shown, part, state):
                    span = spell.block.columns_in(block)
                    present = Attendance(numbers, listed[span], rated)
                    minutes.write(tables, spell, values[span], truth[span], present)
            yield len(reports)
        self.snr[rows] = self.snr[rows] if data.snr is None else fuser.panel.snr

    def _panel(self, bounds: Ints, users: Ints, snr: Floats, covered: Bools) -> Panel:
        panel, origin = Panel(self.detector, bounds, users, snr, covered), self.recording.origin
        wanted = {fact for rule, _ in self.rules for fact in rule.knows}
        return origin.inform(panel, wanted) if origin and wanted else panel

    def _rated(
        self, block: Block, length: int, starts: Ints, seat: Ints, last_seen: Ints, lead: int
    ) -> dict[int, Bools]:
        """Return, by the last slot of each window that ends here, the rows that appeared in it."""
        rated = {}
        for part in windows(block, self.trust_slots):
            last_seen[seat[starts[part.first - block.first] : starts[part.end - block.first]]] = (
                part.first
            )
            if part.end % self.trust_slots == 0 or part.end == length:
                opened = part.first - part.first % self.trust_slots
                rated[part.end - 1] = (last_seen >= opened) & (part.end > lead)
        return rated

    def _steady(
        self, fuser: Fuser, block: Block, seat: Ints, column: Ints, reports: Ints
    ) -> Iterator[Block]:
        """Cut a block where any SNR changes, and give the fuser those of each part in turn."""
        if self.recording.snr is None:
            yield block
            return
        given, before = self.recording.snr[reports], fuser.panel.snr
        if ((given == before[seat]) | np.isnan(given)).all():
            yield block
            return
        table = np.full((block.length + 1, len(before)), np.nan)
        table[0], table[column + 1, seat] = before, given
        snr = pd.DataFrame(table).ffill().to_numpy() if np.isnan(table).any() else table
        changes = (snr[1:] != snr[:-1]).any(axis=1)
        firsts = np.union1d(0, np.flatnonzero(changes)).tolist()
        for first, end in zip(firsts, [*firsts[1:], block.length], strict=True):
            if changes[first]:
                fuser.assume(snr[first + 1].copy())
            yield Block(block.first + first, end - first)

    def sit_unattended(self, tables: Mapping[str, log.TableWriter]) -> None:
        """Decide for a run's centers that have no users, and so appear in no report."""
        origin, numbering, numbers = self.recording.origin, self.numbering, self.recording.slots
        if not origin or origin.has_tiers:
            return
        centers = np.setdiff1d(origin.centers, numbering.center)
        center, channel = (grid.ravel() for grid in np.meshgrid(centers, numbering.channel))
        if not len(center):
            return
        nobody, bounds = np.zeros(0, int), np.zeros(len(center) + 1, int)
        panel = self._panel(bounds, nobody, np.zeros(0), bounds[1:] > 0)
        fuser = Fuser(self.rules, panel, len(numbers), self.trust_slots, estimates_snr=False)
        state, minutes = fuser.start(), Minutes(panel, center, channel)
        for block in windows(Block(0, len(numbers)), _block_slots(len(center))):
            values = np.zeros((0, block.length), np.float32)
            idle = np.zeros((len(center), block.length), np.float32)
            for spell in fuser.fuse(values, block, state):
                minutes.write(tables, spell, values, idle, Attendance(numbers, idle == 0, {}))


def _block_slots(rows: int) -> int:
    return max(_LEAST_BLOCK, 1 << (_BLOCK_VALUES // rows).bit_length() >> 1)


def _spread(shape: tuple[int, int], seat: Ints, column: Ints, values: Floats) -> Floats:
    """Return reports shaped [row, slot], with NaN where there is none."""
    table = np.full(shape, np.nan, np.float32)
    table.reshape(-1)[seat * shape[1] + column] = values
    return table
