"""Whether a folder's run may be continued with a given scenario, and whether it needs to be."""

import json
import re
import reprlib
from collections.abc import Iterator
from typing import Any

from crnsim.cluster.handles import Handle
from crnsim.cluster.ledger import inspect
from crnsim.cluster.plan import Cut
from crnsim.sim import manifest
from crnsim.sim.errors import InputError
from crnsim.sim.storage import Folder

_MOST_NAMED = 5


def earlier_run(folder: Folder) -> dict[str, Any] | None:
    """Return the manifest of the run that a folder holds, or None if the folder is unused."""
    return manifest.read(folder) if manifest.contents(folder) else None


def cut_of(earlier: dict[str, Any], scenario: dict[str, Any], folder: Folder) -> Cut:
    """Return how the earlier run was cut into regions, or refuse to continue it."""
    try:
        cut, version = Cut(**earlier["cut"]), earlier["versions"]["crnsim"]
        changes = list(changes_between(earlier["scenario"], json.loads(json.dumps(scenario)), ""))
    except (KeyError, TypeError, InputError):
        raise InputError(f"{folder} holds no run that can be resumed") from None
    if changes:
        more = [f"and {len(changes) - _MOST_NAMED} more"] * (len(changes) > _MOST_NAMED)
        named = "; ".join(changes[:_MOST_NAMED] + more)
        raise InputError(f"cannot resume {folder}, as the scenario has changed: {named}")
    if version != manifest.versions()["crnsim"]:
        raise InputError(f"cannot resume {folder} with another crnsim than its own, {version}")
    return cut


def is_sound(
    earlier: dict[str, Any], folder: Folder, hosts: list[Handle], patience_s: float
) -> bool:
    """Say whether a complete run still has every part, undamaged."""
    try:
        sizes = {table: manifest.part_sizes(folder, table) for table in earlier["tables"]}
        if {table: manifest.tally(found) for table, found in sizes.items()} != earlier.get("parts"):
            return False
        parts = [(table, name) for table, found in sizes.items() for name in found]
        return all(inspect(folder, parts, hosts, patience_s))
    except OSError as error:
        raise InputError(f"cannot read {folder}: {folder.explain(error)}") from None


def changes_between(old: Any, new: Any, key: str) -> Iterator[str]:
    if isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new):
            yield f"{key} had {len(old)} entries and has {len(new)}"
            return
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        for name in ["kind"] if old.get("kind") != new.get("kind") else old | new:
            if name != "source_sha256":
                yield from changes_between(
                    old.get(name), new.get(name), f"{key}.{name}".lstrip(".")
                )
            elif old.get(name) != new.get(name):
                yield f"{key} has other code, in {new.get('class')} or in what it uses"
    elif _comparable(old) != _comparable(new):
        yield f"{key} was {reprlib.repr(old)} and is {reprlib.repr(new)}"


def _comparable(value: Any) -> Any:
    """An object is described by its repr, which may show where it lies in memory."""
    return re.sub(r" at 0x\w+", "", value) if isinstance(value, str) else value
