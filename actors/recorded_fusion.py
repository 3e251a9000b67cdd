"""Running fusion rules on recorded reports, into a folder like that of a run."""

import time
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Self

import numpy as np
import pyarrow as pa
from pydantic import BeforeValidator, Field, field_validator, model_validator

from crnsim.actors.fusion import BatchRule, SvmDs
from crnsim.actors.fusion.estimation import first_guess
from crnsim.actors.fusion.fuser import train
from crnsim.actors.recorded import Recording, read_recording
from crnsim.actors.recorded_bench import Bench
from crnsim.actors.recorded_calibration import calibrate
from crnsim.actors.recorded_nodes import number
from crnsim.actors.recorded_sittings import Sitting, sittings
from crnsim.actors.sensing import Detector
from crnsim.sim import log, manifest
from crnsim.sim.arrays import Floats
from crnsim.sim.errors import InputError
from crnsim.sim.limits import require_disk, require_memory
from crnsim.sim.lock import Lock
from crnsim.sim.params import Params, one_or_many
from crnsim.sim.storage import Folder
from crnsim.sim.tables import Source

_DECIDED = "decisions", "trust"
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
        bench = _prepare(recording, detector, how)
    except MemoryError:
        raise InputError("the job is too large for memory; split the reports") from None

    labels, numbering = [rule.label for rule in how.rules], bench.numbering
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
            "log": {"trust_slots": bench.trust_slots},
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
            for reports in bench.sit(sitting, tables):
                progress((done := done + reports) / total)
        bench.sit_unattended(tables)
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


def _prepare(recording: Recording, detector: Detector, how: Replay) -> Bench:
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
    return Bench(recording, numbering, detector, rules, trust_slots, snr, seat)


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
