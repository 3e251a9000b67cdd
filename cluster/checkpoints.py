"""Checkpoint files: the snapshots of one host's regions at the start of a slot.

A file is a zip. Region 7 is ``7.json``, and ``7.npy`` with its arrays one after another.
"""

import functools
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from numpy.lib import format as npy

from crnsim.actors.actor import Actor
from crnsim.cluster import plain_data
from crnsim.sim.arrays import State
from crnsim.sim.errors import RunError
from crnsim.sim.limits import collector_paused
from crnsim.sim.storage import Folder

FOLDER = "checkpoints"


class Checkpoint(NamedTuple):
    name: str
    slot: int
    regions: list[int]


class CannotSaveError(RunError):
    """A state holds something that is not plain data."""


@collector_paused()
def save(run: Folder, slot: int, regions: dict[int, tuple[State, list[Actor]]]) -> str:
    """Write the snapshots of some regions, given with their actors, and return the file's name."""
    name = f"{slot:010d}-{min(regions):05d}-{zlib.crc32(str([*regions]).encode()):08x}.zip"
    with run.child(FOLDER).writing(name) as stream, zipfile.ZipFile(stream, "w") as archive:
        for region, (snapshot, actors) in regions.items():
            try:
                tree, arrays = plain_data.encode(snapshot, _models(actors))
            except plain_data.UnsavableError as error:
                raise CannotSaveError(_blame(snapshot, error.value)) from None
            except RecursionError:
                raise CannotSaveError("a state is nested too deeply") from None
            archive.writestr(
                f"{region}.json", json.dumps(tree, check_circular=False, separators=(",", ":"))
            )
            with archive.open(f"{region}.npy", "w", force_zip64=True) as member:
                for array in arrays:
                    npy.write_array(member, array, allow_pickle=False)
    return name


@collector_paused()
def load(run: Folder, name: str, region: int, actors: list[Actor]) -> State | None:
    """Return a region's snapshot, or None if the file is damaged."""
    try:
        with _opened(run, name) as archive, archive.open(f"{region}.npy") as member:
            tree = json.loads(archive.read(f"{region}.json"))
            next_array = functools.partial(npy.read_array, member, allow_pickle=False)
            snapshot: State = plain_data.decode(tree, next_array, _models(actors))
            # Reaching the end is what checks the CRC.
            return None if member.read(1) else snapshot
    except Exception:  # Damage can show as nearly any error, and an earlier start is always safe.
        return None


def find(run: Folder) -> list[Checkpoint]:
    """Return a run's checkpoints. One whose directory cannot be read has no regions."""
    found = []
    for name in run.child(FOLDER).list():
        if slot := re.fullmatch(r"(\d{10})-\d+-\w+\.zip", name):
            try:
                with _opened(run, name) as archive:
                    regions = [int(n[:-5]) for n in archive.namelist() if n.endswith(".json")]
            except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
                regions = []
            found.append(Checkpoint(name, int(slot[1]), regions))
    return found


@contextmanager
def _opened(run: Folder, name: str) -> Iterator[zipfile.ZipFile]:
    with run.child(FOLDER).open(name) as file, zipfile.ZipFile(file) as archive:
        # None is written packed, so no member can take more memory than the file takes disk.
        if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
            raise zipfile.BadZipFile("it is compressed")
        yield archive


def _models(actors: list[Actor]) -> plain_data.Models:
    """What ``train`` made is the very same object at every ``start``, so it can be had again."""

    @functools.cache
    def models() -> list[object]:
        one, other = (dict(plain_data.leaves([a.start() for a in actors])) for _ in range(2))
        # Every leaf keeps its place, so that the numbers do not depend on what Python interns.
        return [value if value is other.get(path) else None for path, value in one.items()]

    return models


def _blame(snapshot: State, value: object) -> str:
    states = list(snapshot["actors"].values())
    path = next((path for path, leaf in plain_data.leaves(states) if leaf is value), ())
    where = f" at {'.'.join(map(str, path[1:]))}" if path else ""
    kind = "an array of objects" if hasattr(value, "dtype") else f"a {type(value).__name__}"
    return f"the state{where} holds {kind}, and only arrays and plain Python data can be saved"
