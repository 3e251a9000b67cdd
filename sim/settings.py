"""Scenario files, and the ``KEY=VALUE`` overrides that edit them."""

import os
import tomllib
from pathlib import Path
from typing import Any

from crnsim.sim.errors import InputError

MAX_FILE_BYTES = 16 << 20


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) <= MAX_FILE_BYTES:
            return _anchored(tomllib.loads(data.decode("utf-8-sig")), Path(path).parent)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    raise InputError(f"{path} is over {MAX_FILE_BYTES >> 20} MB, the limit for a scenario file")


def _anchored(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Make each section's ``path`` count from the folder of the scenario file."""
    for section in values.values():
        if isinstance(section, dict) and isinstance(path := section.get("path"), str):
            section["path"] = path if path.startswith("~") else str(folder / path)
    return values


def parse_value(text: str) -> Any:
    """Read a TOML value. Anything else is a bare word."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return text.strip()


def override(values: dict[str, Any], assignment: str) -> None:
    """Apply ``dotted.key=value``. Missing tables are made; the index after the last appends."""
    key, equals, text = assignment.partition("=")
    key = key.strip()
    if not equals or "" in (steps := key.split(".")):
        raise InputError(f"an override must read KEY=VALUE, got {assignment!r}")
    holder: Any = values
    for depth, step in enumerate(steps):
        where, last = ".".join(steps[:depth]), depth == len(steps) - 1
        place: str | int = step
        fresh: Any = [] if not last and steps[depth + 1].isdecimal() else {}
        if isinstance(holder, list):
            if not step.isdecimal() or (place := int(step)) > len(holder):
                raise InputError(f"{where} is a list; use an index from 0 to {len(holder)}", key)
            if place == len(holder):
                holder.append(fresh)
        elif isinstance(holder, dict):
            holder.setdefault(step, fresh)
        else:
            raise InputError(f"{where} is a single value, with nothing inside it", key)
        target: Any = holder
        if last:
            target[place] = parse_value(text)
        elif isinstance(target[place], str):  # A kind alone stands for a table.
            target[place] = {"kind": target[place]}
        holder = target[place]
