"""A run's folder and its ``run.json``, which says what was run and how it ended."""

import contextlib
import functools
import json
import platform
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

from crnsim.sim import documents, lock
from crnsim.sim.errors import InputError, RunError
from crnsim.sim.manifest_form import RunForm
from crnsim.sim.storage import Folder, Place, is_draft

FORMAT_VERSION = 1
NAME = "run.json"
MAX_BYTES = 128 << 20

_LIBRARIES = "crnsim networkx numba numpy pyarrow ray scikit-learn scipy simpy"


@functools.cache
def versions() -> dict[str, str]:
    libraries = {library: metadata.version(library) for library in _LIBRARIES.split()}
    return {"python": platform.python_version()} | libraries


def contents(folder: Folder) -> list[str]:
    """Return what a folder holds, leaving out what a run killed at its very start leaves."""
    try:
        return [name for name in folder.list() if name != lock.NAME and not is_draft(name)]
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {folder.explain(error)}") from None


def check_unused(place: Place) -> None:
    """Refuse a folder that holds anything, and a path that is not a folder."""
    if found := contents(folder := Folder(place)):
        resume = "resume its run or " * (NAME in found)
        raise InputError(
            f"{folder} is not empty; {resume}choose another folder, as nothing is overwritten"
        )


def part_sizes(folder: Folder, table: str) -> dict[str, int]:
    """Return the size of each finished part of a table, by name."""
    found = folder.child(table).list().items()
    return {name: n or 0 for name, n in found if name.startswith("part-") and name[-6:] == ".arrow"}


def tally(sizes: dict[str, int]) -> dict[str, int]:
    """Return what the manifest of a complete run says of a table's parts."""
    return {"files": len(sizes), "bytes": sum(sizes.values())}


@contextlib.contextmanager
def recording(
    folder: Folder, facts: dict[str, Any], earlier: dict[str, Any] | None = None
) -> Iterator[dict[str, Any]]:
    """Keep the status in a manifest true however the body ends. The caller holds the lock.

    The folder must be unused, unless its run is being resumed and ``earlier`` is its manifest.
    """
    manifest: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "status": "running",
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": versions(),
        "timings": {},
    } | facts
    if earlier:
        manifest["resumed"] = [*earlier.get("resumed", ()), manifest["started"]]
        manifest |= {key: earlier[key] for key in ("started", "recoveries") if key in earlier}
    else:
        check_unused(folder)
    began = time.perf_counter()

    def write(**changes: Any) -> None:
        if changes:
            manifest["timings"]["wall_s"] = time.perf_counter() - began
        # Indenting is slow enough to show in a tiny run, so only the last write does it.
        text = json.dumps(manifest | changes, indent=2 if changes else None)
        folder.write(NAME, f"{text}\n".encode())

    try:
        try:
            write()
            yield manifest
            parts = {table: tally(part_sizes(folder, table)) for table in manifest["tables"]}
            write(status="complete", parts=parts)
        except OSError as error:
            raise RunError(f"cannot write to {folder}: {folder.explain(error)}") from None
    except BaseException as error:
        stop = _interruption(error)
        # On a full disk the status stays at running, as after a kill.
        with contextlib.suppress(OSError):
            write(
                **{"status": "interrupted"} if stop else {"status": "failed", "error": str(error)}
            )
        if stop and stop is not error:
            raise stop from None
        raise


def _interruption(error: BaseException | None) -> BaseException | None:
    """Return the Ctrl-C or signal behind an error. numba turns one into ``SystemError``."""
    while isinstance(error, Exception):
        error = error.__cause__
    return error


def read(place: Place) -> dict[str, Any]:
    """Return a run's manifest."""
    folder = Folder(place)
    try:
        manifest: dict[str, Any] = documents.read(folder, NAME, RunForm, MAX_BYTES, FORMAT_VERSION)
    except OSError as error:
        raise InputError(f"{folder} is not a run: {NAME}: {folder.explain(error)}") from None
    return manifest
