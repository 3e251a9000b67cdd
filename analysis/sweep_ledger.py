"""A sweep's folder: what was asked for, and how each run ended.

Each run has a record of its own, written by its worker, so no two processes share a file.
"""

import json
import re
import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from crnsim.analysis.run import Run
from crnsim.analysis.sweep_figures import FIGURES, figures
from crnsim.sim import documents
from crnsim.sim.documents import Form
from crnsim.sim.errors import InputError, RunError
from crnsim.sim.manifest import contents
from crnsim.sim.manifest_form import FIRST_FAULT, Count, Status
from crnsim.sim.storage import Folder

FORMAT_VERSION = 1
MANIFEST = "sweep.json"
_RECORD = r"point-\d+-replication-\d+\.json"
_READERS = 16  # Each read from an object store is a round trip.
MAX_BYTES, MAX_RECORD_BYTES = 1 << 30, 16 << 20
_FIGURES = {figure for part in FIGURES.values() for figure in part}
_Values = dict[str, str | bool | int | float | None]


class _Point(Form):
    values: _Values


class _Design(Form):
    points: Annotated[list[_Point], FIRST_FAULT] = Field(min_length=1)
    replications: Count
    precision: dict[str, float]


class _SweepForm(Form):
    format_version: Count
    status: Status
    started: str
    design: _Design


class _Record(Form):
    point: Count
    replication: Count
    seed: int = Field(ge=0, lt=1 << 256)
    rows: Annotated[list[_Values], FIRST_FAULT] = Field([])
    failure: str = ""

    @model_validator(mode="after")
    def _has_an_outcome(self) -> Self:
        if bool(self.rows) == ("failure" in self.model_fields_set):
            raise ValueError("it must hold either rows or a failure")
        for row in self.rows:
            numbers = all(isinstance(row[figure], int | float) for figure in _FIGURES & row.keys())
            if not numbers or not isinstance(row.get("rule"), str):
                raise ValueError("a row needs a rule, and numbers for its figures")
        return self


@dataclass(frozen=True)
class Ledger:
    folder: Folder
    warmup_slots: int = 0

    def manifest(self) -> dict[str, Any]:
        try:
            manifest: dict[str, Any] = documents.read(
                self.folder, MANIFEST, _SweepForm, MAX_BYTES, FORMAT_VERSION
            )
        except OSError as error:
            reason = self.folder.explain(error)
            raise InputError(f"{self.folder} is not a sweep: {MANIFEST}: {reason}") from None
        return manifest

    def earlier(self, resume: bool) -> dict[str, Any] | None:
        """Return the manifest of a sweep to continue. Refuse a folder that holds anything else."""
        names = contents(self.folder)
        if names and MANIFEST not in names:
            raise InputError(f"{self.folder} is not empty, and holds no sweep; choose another")
        if names and not resume:
            raise InputError(f"{self.folder} holds a sweep; resume it, or choose another folder")
        return self.manifest() if names else None

    @contextmanager
    def recording(
        self, design: Mapping[str, Any], earlier: Mapping[str, Any] | None
    ) -> Iterator[dict[str, Any]]:
        """Keep the status in the manifest true however the body ends. The caller holds the lock."""
        started = earlier["started"] if earlier else datetime.now(UTC).isoformat(timespec="seconds")
        manifest = {"format_version": FORMAT_VERSION, "status": "running", "started": started}

        def write() -> None:
            text = json.dumps(manifest | {"design": design}, indent=2)
            if len(text) > MAX_BYTES - 100:  # which leaves room for any status
                raise InputError(f"the points take over {MAX_BYTES >> 20:,} MB; use fewer", "vary")
            self.folder.write(MANIFEST, f"{text}\n".encode())

        try:
            write()
            yield manifest
            write()
        except BaseException as error:
            manifest["status"] = "failed" if isinstance(error, Exception) else "interrupted"
            with suppress(OSError, InputError):
                write()
            if isinstance(error, OSError):
                reason = self.folder.explain(error)
                raise RunError(f"cannot write to {self.folder}: {reason}") from error
            raise

    def run_folder(self, point: int, replication: int) -> Folder:
        return self.folder.child("runs").child(_name(point, replication))

    def keep(self, point: int, replication: int, seed: int, failure: str | None) -> dict[str, Any]:
        """Record and return a finished run's figures, or why it failed."""
        record: dict[str, Any] = {"point": point, "replication": replication, "seed": seed}
        if failure is None:
            record["rows"] = figures(Run(self.run_folder(point, replication)), self.warmup_slots)
        else:
            record["failure"] = failure
        name = f"{_name(point, replication)}.json"
        self.folder.child("records").write(name, json.dumps(record).encode())
        return record

    def records(self) -> list[dict[str, Any]]:
        """Return the records in order. A damaged one is left out, so resuming makes it again."""
        folder = self.folder.child("records")

        def read(name: str) -> Any:
            with suppress(InputError):
                record = documents.read(folder, name, _Record, MAX_RECORD_BYTES)
                if name == f"{_name(record['point'], record['replication'])}.json":
                    return record
            return None

        try:
            names = [name for name in folder.list() if re.fullmatch(_RECORD, name)]
            with ThreadPoolExecutor(1 if folder.local else _READERS) as readers:
                found = dict(zip(names, readers.map(read, names), strict=True))
        except OSError as error:
            raise InputError(f"cannot read {folder}: {folder.explain(error)}") from None
        if damaged := [name for name, record in found.items() if record is None]:
            more = f", and likewise {len(damaged) - 1:,} more" * (len(damaged) > 1)
            problem = f"{folder.child(damaged[0])} is damaged, so its run counts as not yet done"
            warnings.warn(problem + more, stacklevel=3)
        sound = filter(None, found.values())
        return sorted(sound, key=lambda record: (record["point"], record["replication"]))


def _name(point: int, replication: int) -> str:
    return f"point-{point:04}-replication-{replication:04}"
