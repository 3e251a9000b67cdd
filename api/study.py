"""The course of a sweep, which joins the running of it to the record of it."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from pydantic import Field

from crnsim.analysis.metrics import require_warmup_within
from crnsim.analysis.sweep import point_table
from crnsim.analysis.sweep_figures import check_precision
from crnsim.analysis.sweep_ledger import Ledger
from crnsim.analysis.sweep_rounds import rounds
from crnsim.analysis.sweep_statistics import LEAST_REPLICATIONS
from crnsim.cluster.plan import Execution
from crnsim.cluster.resuming import changes_between
from crnsim.cluster.sweep import Sweeper
from crnsim.cluster.sweep_costs import measured
from crnsim.cluster.sweep_points import MOST_RUNS, Point, blamed
from crnsim.launch import progress_bar
from crnsim.sim.errors import InputError
from crnsim.sim.limits import require_disk
from crnsim.sim.manifest import versions
from crnsim.sim.params import Params
from crnsim.sim.storage import Folder, Place


class Design(Params):
    """What decides a sweep's rows, beside its points."""

    replications: int = Field(ge=1, le=MOST_RUNS, description="With a precision, the most")
    precision: Mapping[str, Any] | None = Field(description="How far an interval may reach")
    warmup_slots: int = Field(ge=0, description="Left out of every figure")

    def check(self, points: Sequence[Point]) -> None:
        if (runs := len(points) * self.replications) > MOST_RUNS:
            raise InputError(f"make {runs:,} runs; the limit is {MOST_RUNS:,}", "replications")
        check_precision(self.precision or {}, (dict(point.scenario) for point in points))
        if self.precision and self.replications < LEAST_REPLICATIONS:
            problem = f"is the most that a precision may take; give at least {LEAST_REPLICATIONS}"
            raise InputError(problem, "replications")
        for point in points:
            with blamed(point.labels):
                require_warmup_within(point.scenario.slots, self.warmup_slots)


def conduct(
    points: Sequence[Point], design: Design, out: Place, how: Execution, progress: bool | None
) -> int:
    """Do the runs that ``out`` lacks, and return how many failed. Bad input leaves no trace."""
    design.check(points)
    ledger, precision = Ledger(Folder(out), design.warmup_slots), dict(design.precision or {})
    earlier, records = ledger.earlier(how.resume), {}
    with progress_bar(progress) as advance, Sweeper(points, how) as sweeper:
        surveys = sweeper.check(ledger.folder, design.replications, dry=False)
        asked = {"crnsim": versions()["crnsim"], **dict(design), "precision": precision}
        asked["points"] = [
            {"values": point.labels, "scenario": survey.scenario}
            for point, survey in zip(points, surveys, strict=True)
        ]
        if not earlier:
            least = LEAST_REPLICATIONS if precision else design.replications
            needed = least * sum(survey.disk_bytes for survey in surveys)
            require_disk(needed, ledger.folder, "use fewer points, replications or slots")
        with sweeper.holding(ledger.folder):
            if earlier := ledger.earlier(how.resume):  # Another process may have come first.
                before = dict(earlier["design"])
                if not precision:  # More replications leave the first ones as they were.
                    before["replications"] = max(before["replications"], design.replications)
                if change := next(changes_between(before, json.loads(json.dumps(asked)), ""), ""):
                    raise InputError(f"cannot resume {ledger.folder}, a different sweep: {change}")
                found = {(r["point"], r["replication"]): r for r in ledger.records() if "rows" in r}
                records = {run: found[run] for run in sweeper.sound(list(found), ledger)}
            with ledger.recording(asked, earlier) as manifest:
                for runs in rounds(records, len(points), design.replications, precision):
                    for done, record in enumerate(sweeper.run(runs, ledger), 1):
                        records[record["point"], record["replication"]] = record
                        advance(done / len(runs))
                failed = sum("failure" in record for record in records.values())
                manifest["status"] = "failed" if failed else "complete"
    return failed


def estimate(points: Sequence[Point], design: Design, out: Place, how: Execution) -> pd.DataFrame:
    """Return each point's costs. ``attrs`` has the ``workers`` and the ``wall_s`` of the whole."""
    design.check(points)
    runs = design.replications
    with Sweeper(points, how) as sweeper:
        surveys = sweeper.check(Folder(out), runs, dry=True)
        workers = sweeper.workers(runs * sum(survey.seconds for survey in surveys))
    seconds, memory = measured(points, surveys, how)
    frame = point_table([point.labels for point in points]).assign(
        runs=runs,
        core_s=[runs * each for each in seconds],
        memory_bytes=memory,
        disk_bytes=[runs * survey.disk_bytes for survey in surveys],
    )
    whole = (each for each, survey in zip(seconds, surveys, strict=True) if not survey.divides)
    wall_s = max([runs * sum(seconds) / workers, *whole])
    frame.attrs = {"workers": workers, "wall_s": wall_s}
    return frame
