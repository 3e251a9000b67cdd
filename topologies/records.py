"""The nodes and links that a file lists, whatever its format, and the limit on their number."""

import functools
import math
import re
import reprlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from crnsim.sim import table_header
from crnsim.sim.errors import InputError
from crnsim.sim.limits import require_memory

Data: TypeAlias = dict[str, Any]

MAX_BYTES = 512 << 20
MAX_RECORDS = 10_000_000
MAX_DEPTH = 32
_BYTES_A_RECORD = 700
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")
_NOTHING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "unknown"}


@dataclass
class Records:
    """``node_at`` and ``link_at`` say where in the file the entry with some index stands."""

    node_at: Callable[[int], str]
    link_at: Callable[[int], str]
    nodes: list[tuple[Any, Data]] = field(default_factory=list)
    links: list[tuple[Any, Any, Data]] = field(default_factory=list)
    about: Data = field(default_factory=dict)


def require_room(count: int, name: str) -> None:
    """Refuse a file, before it is parsed, by a count of its nodes and links."""
    if count > MAX_RECORDS:
        raise InputError(f"has over {MAX_RECORDS:,} entries, the limit for a topology", name)
    require_memory(count * _BYTES_A_RECORD, f"the {count:,} entries of {name}", "use a smaller one")


def too_deep(where: str) -> InputError:
    return InputError(f"is nested over {MAX_DEPTH} levels deep, the limit for a topology", where)


# Every node of a file has much the same keys.
letters = functools.lru_cache(4096)(table_header.letters)


def node_id(value: Any) -> int | str:
    """Return a whole number as one, however it is written, and any other id as text."""
    if type(value) is int:
        return value if abs(value) < 10**18 else str(value)
    if type(value) is str:
        return int(value) if _WHOLE.fullmatch(value) else value
    if isinstance(value, float) and math.isfinite(value):
        return node_id(int(value) if value.is_integer() else str(value))
    if isinstance(value, list):  # JSON has no tuples.
        return str(tuple(value))
    problem = "is missing" if value is None else f"must be a name, got {reprlib.repr(value)}"
    raise InputError(f"a node's id {problem}")


def number(value: Any, key: str) -> float | None:
    """Return a number, which may be written as text, or None for the usual ways to give none."""
    if value is None or (isinstance(value, str) and value.strip().lower() in _NOTHING):
        return None
    try:
        found = float(value.replace("\N{MINUS SIGN}", "-") if isinstance(value, str) else value)
    except (ValueError, TypeError, OverflowError):
        found = math.inf
    if math.isinf(found) or isinstance(value, bool):
        raise InputError(f"{key}: {reprlib.repr(value)} is not a number")
    return None if math.isnan(found) else found


def number_if_any(value: Any) -> float:
    """Return a link's measure of quality, or 0 if it is not a number. OLSR may give INFINITE."""
    if str(value).lower() in ("inf", "infinite", "infinity"):
        return math.inf
    try:
        return number(value, "") or 0.0
    except InputError:
        return 0.0
