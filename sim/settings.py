"""Scenario files, and the ``KEY=VALUE`` overrides that edit them."""

import os
import re
import reprlib
import tomllib
from pathlib import Path
from typing import Any

from crnsim.sim.errors import InputError

MAX_FILE_BYTES = 16 << 20
MAX_DEPTH = 100

# tomllib takes time and memory that grow with the square of a dotted key's length.
_STEP = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(f"(?:{_STEP}){{{MAX_DEPTH}}}")


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path} is over {MAX_FILE_BYTES >> 20} MB, the limit for a scenario file")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be") from None
    if not text.strip():
        raise InputError(f"{path} is empty")
    try:
        _anchor(values := _parsed(text), Path(path).parent)
        return values
    except MemoryError:
        raise InputError(f"{path} is too large for memory") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}{_line_of(error, text)}") from None


def _parsed(text: str) -> dict[str, Any]:
    too_deep = ValueError(f"it nests over {MAX_DEPTH} deep, which is the limit")
    if _DEEP_KEY.search(text):
        raise too_deep
    try:
        values = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    level: list[Any] = [values]
    for _ in range(MAX_DEPTH):
        inner = (held.values() if isinstance(held, dict) else held for held in level)
        items = [item for held in inner for item in held]
        if any(isinstance(item, int) and item.bit_length() > 1000 for item in items):
            raise ValueError("it has a number of over 300 digits")
        if not (level := [item for item in items if isinstance(item, dict | list)]):
            return values
    raise too_deep


def _line_of(error: ValueError, text: str) -> str:
    """Show where the fault is, which reveals such characters as a no-break space."""
    if not (place := re.search(r"at line (\d+), column (\d+)\)$", str(error))):
        return ""
    line, column = text.split("\n")[int(place[1]) - 1], int(place[2])
    return f": {line[max(0, column - 40) : column + 40]!r}"


def _anchor(value: Any, folder: Path) -> None:
    """Make the ``path`` of each model count from the folder of the scenario file."""
    if isinstance(value, dict):
        if "kind" in value and isinstance(path := value.get("path"), str):
            value["path"] = path if path.startswith("~") else str(folder / path)
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        _anchor(item, folder)


def parse_value(text: str) -> Any:
    """Read a TOML value. Anything else is a bare word."""
    try:
        return _parsed(f"value = {text}")["value"]
    except ValueError:
        return text.strip()


def override(values: dict[str, Any], assignment: str) -> None:
    """Apply ``dotted.key=value``. Missing tables are made; the index after the last appends."""
    key, equals, text = assignment.partition("=")
    key = key.strip()
    if not equals or "" in (steps := key.split(".")):
        raise InputError(f"an override must read KEY=VALUE, got {assignment!r}")
    if len(steps) > MAX_DEPTH:
        raise InputError(f"nests over {MAX_DEPTH} deep, which is the limit", reprlib.repr(key))
    holder: Any = values
    for depth, step in enumerate(steps):
        where, last = ".".join(steps[:depth]), depth == len(steps) - 1
        place: str | int = step
        fresh: Any = [] if not last and steps[depth + 1].isdecimal() else {}
        if isinstance(holder, list):
            if not step.isdecimal() or len(step) > 18 or (place := int(step)) > len(holder):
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
