"""Running fusion rules on recorded reports, into a folder like that of a run."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BeforeValidator, Field, field_validator, model_validator

from crnsim.actors.fusion import BatchRule, SvmDs
from crnsim.actors.fusion.estimation import first_guess
from crnsim.actors.fusion.fuser import Fuser, train
from crnsim.actors.fusion.reports import Panel
from crnsim.actors.minutes import Attendance, Minutes
from crnsim.actors.recorded import Recording, read_recording
from crnsim.actors.recorded_calibration import calibrate
from crnsim.actors.recorded_nodes import Numbering, number
from crnsim.actors.recorded_sittings import Sitting, sittings
from crnsim.actors.sensing import Detector
from crnsim.sim import log, manifest
from crnsim.sim.arrays import Bools, Floats, Ints, State, bounds_of, owners
from crnsim.sim.clock import Block, windows
from crnsim.sim.errors import InputError
from crnsim.sim.limits import require_disk, require_memory
from crnsim.sim.lock import Lock
from crnsim.sim.params import Params, one_or_many
from crnsim.sim.storage import Folder
from crnsim.sim.tables import Source

_DECIDED = "decisions", "trust"
_BLOCK_VALUES, _LEAST_BLOCK = 1 << 18, 32
_BYTES_A_DECISION, _BYTES_A_ROW = 21, 1500


class Replay(Params):
    """How recorded reports are fused."""

    rules: list[Annotated[BatchRule, BeforeValidator(BatchRule.parse)]] = Field(
        default_factory=lambda: list[BatchRule]([SvmDs()]), min_length=1
    )
    samples: int | None = Field(default=None, ge=1, description="Summed in each energy")
    idle_slots: int = Field(default=0, ge=0, description="At the start, with no primary sending")
    detector: Any = Field(default=None, description="A detector, or some of its settings")
    trust_slots: int | None = Field(default=None, ge=1, description="Between rows of trust")

    _lists = field_validator("rules", mode="before")(one_or_many)

    @model_validator(mode="after")
    def _labels_differ(self) -> Self:
        label, count = Counter(rule.label for rule in self.rules).most_common(1)[0]
        if count > 1:
            raise InputError(f"{count} rules are called {label!r}; give each a name", "rules")
        return self

    def detector_settings(self) -> Detector | Mapping[str, Any]:
        samples = {} if self.samples is None else {"samples": self.samples}
        if isinstance(self.detector, Detector):
            return self.detector.replace(**samples)
        given = {"kind": self.detector} if isinstance(self.detector, str) else self.detector
        if not isinstance(given, Mapping | None):
            raise InputError(f"must be a detector or its settings, got {given!r}", "detector")
        return {**(given or {}), **samples}


def fuse_recording(
    source: Source, how: Replay, folder: Folder, progress: Callable[[float], None]
) -> None:
    """Fuse reports into a folder that is empty or absent. Bad input leaves no trace."""
    began = time.perf_counter()
    manifest.check_unused(folder)
    try:
        settings = how.detector_settings()
        recording, detector = read_recording(source, settings, calibrates=how.idle_slots > 0)
        if how.idle_slots:
            recording, detector = calibrate(recording, detector, how.idle_slots)
        plan = list(sittings(recording))
        _require_room(plan, recording, how.rules, folder)
        hearing = _prepare(recording, detector, how)
    except MemoryError:
        raise InputError("the job is too large for memory; split the reports") from None

    labels, numbering = [rule.label for rule in how.rules], hearing.numbering
    run = recording.origin
    fixed = {
        "nodes": numbering.nodes,
        "channels": numbering.channels,
        "slots": pa.record_batch([recording.slots], schema=log.SCHEMAS["slots"]),
        "decisions": None,
        "trust": None,
    }
    facts = {
        "recording": {
            "source": recording.name,
            "reports": len(recording.row),
            "idle_slots": how.idle_slots,
            "liars_known": run is not None,
            "restarts": sum(sitting.lead > 0 for sitting in plan),
        },
        "scenario": {
            "slots": len(recording.slots),
            "detector": detector.describe(),
            "snr_knowledge": "estimated" if recording.snr is None else "known",
            "attacks": run.scenario["attacks"] if run else [],
            "fusion": [rule.describe() for rule in how.rules],
            "log": {"trust_slots": hearing.trust_slots},
        },
        "rules": labels,
        "tables": list(fixed),
        "independent_centers": bool(run and run.independent_centers),
    }
    with Lock(folder), manifest.recording(folder, facts) as record:
        record["timings"]["setup_s"] = time.perf_counter() - began
        for name, rows in fixed.items():
            log.write_whole(folder, name, rows)
        tables = {name: log.TableWriter(folder, name, 1, labels) for name in _DECIDED}
        done, total = 0, sum(len(sitting.reports) for sitting in plan)
        for sitting in plan:
            for reports in hearing.sit(sitting, tables):
                progress((done := done + reports) / total)
        hearing.sit_unattended(tables)
        for table in tables.values():
            table.publish()


def _require_room(
    plan: list[Sitting], recording: Recording, rules: list[BatchRule], folder: Folder
) -> None:
    rows, state = max(len(sitting.rows) for sitting in plan), sum(r.bytes_a_row() for r in rules)
    remedy = "split the reports, or use fewer rules"
    require_memory(rows * (_BYTES_A_ROW + state), f"{rows:,} sensors at one center", remedy)
    decisions = min(len(recording.row), len(recording.center) * len(recording.slots)) * len(rules)
    require_disk(decisions * _BYTES_A_DECISION, folder, remedy)


def _prepare(recording: Recording, detector: Detector, how: Replay) -> "_Hearing":
    numbering, origin = number(recording), recording.origin
    for rule in how.rules:
        rule.check(detector)
        if lacking := set(rule.knows) - (origin.facts if origin else set()):
            told = ", ".join(sorted(lacking))
            raise InputError(f"{rule.label} must be told {told}, which only a run's folder holds")
    usual = log.Logging(**origin.scenario["log"]) if origin else log.Logging()
    snr = _first_snrs(recording, detector)
    rules = [(rule, train(rule, detector, snr)) for rule in how.rules]
    trust_slots = how.trust_slots or usual.trust_slots
    seat = np.empty(len(recording.user), np.int64)
    return _Hearing(recording, numbering, detector, rules, trust_slots, snr, seat)


def _first_snrs(recording: Recording, detector: Detector) -> Floats:
    """Return the earliest SNR that each row gives."""
    rows = len(recording.user)
    if recording.snr is None:
        return np.full(rows, first_guess(detector))
    never = np.int32(len(recording.slots))
    slot, earliest = np.where(np.isnan(recording.snr), never, recording.slot), np.full(rows, never)
    np.minimum.at(earliest, recording.row, slot)
    firsts, snr = np.flatnonzero(slot == earliest[recording.row]), np.zeros(rows)
    snr[recording.row[firsts]] = np.nan_to_num(recording.snr[firsts])
    return snr


@dataclass(frozen=True)
class _Hearing:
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
