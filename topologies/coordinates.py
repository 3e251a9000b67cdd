"""Taking the coordinates out of nodes' attributes, however a file gives them."""

import re
import reprlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from crnsim.sim.arrays import Floats
from crnsim.sim.errors import InputError
from crnsim.topologies.headings import ASIDE, Heading, heading, is_coordinate, pair_kind, words
from crnsim.topologies.records import Data, letters, number

AXES = {"metres": ("x_m", "y_m"), "degrees": ("latitude", "longitude"), "plain": ("x", "y")}
# Beside "latitude", these make it something else than a place in degrees.
_NO_PLACE = re.compile(r"rad|radians?|err\w*|acc\w*|std\w*|sd|sigma|delta|diff|offset|max\w*")
_PART = r"(\d{1,3}(?:[.,]\d+)?)"
_SECONDS = rf"{_PART}(?:[\"\u2033]|'')?"
_MINUTES = rf"{_PART}(?:['\u2032: ] ?(?:{_SECONDS})?)?"
_ANGLE = re.compile(rf"([NSEW+-]?) ?{_PART}(?:[°º: ] ?(?:{_MINUTES})?)? ?([NSEW]?)")
_SIDE = re.compile(r"[NSEW]|north|south|east|west", re.IGNORECASE)
_NUMBER = r"[+-]?\d++(?:\.\d++)?(?:e[+-]?\d++)?"
_PAIR = re.compile(
    rf"(?!\d+,\d+$)(?P<wkt>(?:SRID=\d+;)?POINT ?Z? ?)?[(\[]? ?(?P<x>{_NUMBER})[,; ]++"
    rf"(?P<y>{_NUMBER})(?:[,; ]++{_NUMBER})? ?[)\]]?",
    re.IGNORECASE,
)
# Under any name: a shape in WKT or WKB, or two numbers with many decimals.
_SHAPE = re.compile(
    r"(SRID=\d+;)?(MULTI)?(POINT|POLYGON) ?Z?M? ?\(|01010000[02]0[0-9A-F]{32}|b.(\\x01){2}\\x00"
    r"|-?\d{1,3}\.\d{3,}+[,; ]++-?\d{1,3}\.\d{3,}+$",
    re.IGNORECASE,
)


def take(
    nodes: list[Data], drawn: bool, name: str, node_at: Callable[[int], str]
) -> tuple[dict[str, Floats], str, str]:
    """Return the coordinates [node, 2] of each kind, which the nodes lose.

    With them come what the file calls its plain ones, and their order if they are degrees and its
    format has one. A drawing's coordinates count only if ``drawn``.
    """
    for data in nodes:
        _unpack(data, drawn)
    keys = list({key: None for data in nodes for key in data})
    taken, called, order = list(filter(is_coordinate, keys)), "x and y", ""
    if not _pairs(taken) and (like := suspects(nodes)):
        pairs = [rest for kind, rest in _pairs(keys) if kind == "degrees"]
        points = [key for key in like if any(_point(key, data.get(key)) for data in nodes)]
        if len(pairs) == 1 and not any(map(_NO_PLACE.fullmatch, pairs[0])):
            taken = [key for key in keys if (said := heading(key)) and said.rest in ((), pairs[0])]
        elif len(points) == 1:
            names, order = _split(nodes, points[0], node_at)
            taken, called = taken + names, f"pairs in {points[0]!r}"
        else:
            raise InputError(
                f"the position in {', '.join(map(reprlib.repr, like[:4]))} is unclear; give one "
                f"latitude and longitude in degrees, or x_m and y_m, or start a name with {ASIDE} "
                "if it holds no position",
                name,
            )
    columns: dict[str, dict[int, Any]] = {key: {} for key in taken}
    for row, data in enumerate(nodes):
        for key in [key for key in data if key in columns]:
            columns[key][row] = data.pop(key)
    return _combined(columns, len(nodes), node_at), called, order


def suspects(nodes: list[Data]) -> list[str]:
    """Return the attributes that resemble a position."""
    found: dict[str, Heading | None] = {}
    for data in nodes:
        for key, value in data.items():
            if key not in found and not str(key).startswith(ASIDE) and _resembles(key, value):
                found[key] = heading(key)
    axes = {(said.kind, said.axis) for said in found.values() if said}
    return [
        key
        for key, said in found.items()
        if not said or (said.kind, 1 - said.axis) in axes or "itud" in str(key).lower()
    ]


def _resembles(key: str, value: Any) -> bool:
    if isinstance(value, dict):
        return _in_degrees_within(value) or (pair_kind(key) is not None and bool(suspects([value])))
    if heading(key):
        return bool(re.match(r"[NSEW]?\W{0,2}\d", str(value)))
    if isinstance(value, str) and _SHAPE.match(value):
        return True
    if pair_kind(key) is None or not isinstance(value, str | list | tuple):
        return False
    text = str(value)  # Numbers with no words, so not an address.
    return bool(_point(key, value)) or bool(
        re.fullmatch(r"[\W\dNSEWº]+", text) and re.search(r"\d[^\d,; ]{0,3}[,; ]\D{0,4}\d", text)
    )


def _in_degrees_within(data: Data) -> bool:
    inner = (value for value in data.values() if isinstance(value, dict))
    return in_degrees(data) or any(map(_in_degrees_within, inner))


def in_degrees(data: Data) -> bool:
    """Whether a node has a latitude or a longitude."""
    own = (said for key in data if (said := heading(key)) and not said.rest and not said.part)
    return any(said.kind == "degrees" for said in own) or "degrees" in dict(_pairs(data))


def _pairs(keys: Iterable[str]) -> list[tuple[str, tuple[str, ...]]]:
    """Return the kind and the other words of each pair of names, such as tx_lat and tx_lon."""
    axes = defaultdict(set)
    for key in keys:
        if (said := heading(key)) and not said.part:
            axes[said.kind, said.rest].add(said.axis)
    return [pair for pair, found in axes.items() if len(found) == 2]


def _unpack(data: Data, drawn: bool) -> None:
    """Give each coordinate in a ``pos``, a GeoJSON point or a drawing an attribute of its own."""
    found: Data = {}
    for key in [key for key in data if pair_kind(key) is not None]:
        if isinstance(inner := data[key], dict) and _pairs(filter(is_coordinate, inner)):
            found |= {name: value for name, value in data.pop(key).items() if is_coordinate(name)}
        elif (word := letters(str(key))) == "pos" or (word == "position" and type(inner) is list):
            if isinstance(pair := data.pop(key), str):
                pair = re.findall(r"[^\s,;()\[\]!]+", pair.replace("np.float64", ""))
            if pair and not (isinstance(pair, dict) and not any(pair.values())):
                pair = pair if isinstance(pair, list) and len(pair) in (2, 3) else [[pair]] * 2
                found |= zip("xy", pair, strict=False)
    point = data["geometry"] if isinstance(data.get("geometry"), dict) else data
    if point.get("type") == "Point" and isinstance(pair := point.get("coordinates"), list):
        found |= zip(("longitude", "latitude"), pair, strict=False)
    if drawn and isinstance(shape := data.get("graphics"), dict):
        found = {key: data.get(key, shape.get(key)) for key in "xy"} | found
    data |= found
    if not drawn and "r" in data and {"g", "b", "size"} <= data.keys():  # Gephi's own layout
        for key in "xy":
            data.pop(key, None)


def _point(key: str, value: Any) -> re.Match[str] | None:
    pair = _PAIR.fullmatch(str(value)) if isinstance(value, str | list | tuple) else None
    return pair if pair and (pair["wkt"] or pair_kind(key) is not None) else None


def _split(nodes: list[Data], key: str, node_at: Callable[[int], str]) -> tuple[list[str], str]:
    """Make two attributes of one. Return their names, and the order of a point in WKT."""
    names, order = (pair_kind(key) or "x_y").split("_"), ""
    for row, data in enumerate(nodes):
        if pair := _point(key, value := data.pop(key, None)):
            data |= zip(names, pair.group("x", "y"), strict=True)
            order = "lon_lat" if pair["wkt"] else order
        elif re.search(r"\d", str(value)):
            raise InputError(f"{key}: {reprlib.repr(value)} is not a point", node_at(row))
    return names, order


def _combined(
    columns: dict[str, dict[int, Any]], count: int, node_at: Callable[[int], str]
) -> dict[str, Floats]:
    """Read the columns, and add minutes, seconds and sides to their degrees."""
    found = defaultdict[str, Floats](lambda: np.full((count, 2), np.nan))
    said = {key: each for key in columns if (each := heading(key))}
    split = {each.axis for each in said.values() if each.part == "minutes"}
    # Of two names for one coordinate, that which may hold only the whole degrees gives way.
    for key in sorted(said, key=lambda key: not {"d", "deg", "degrees"} & set(words(key))):
        kind, axis, part, factor, _ = said[key]
        if axis in split and words(key)[-1] == "s":  # Not south, after LatD and LatM.
            part, factor = "seconds", 1
        for row, value in columns[key].items():
            try:
                if kind == "degrees" and isinstance(value, str) and _SIDE.fullmatch(value):
                    found["side"][row, axis] = _angle(f"1{value[0]}", AXES[kind][axis])
                elif kind == "degrees" and not part:
                    if (angle := _angle(value, AXES[kind][axis])) is not None:
                        found[kind][row, axis] = angle
                        if factor < 0:
                            found["side"][row, axis] = factor
                elif (size := number(value, key)) is not None:
                    if part == "side" and abs(size) != 1:
                        raise InputError(f"{key}: {reprlib.repr(value)} is not N, S, E or W")
                    found[part or kind][row, axis] = size * factor
            except InputError as error:
                raise InputError(str(error), node_at(row)) from None
    degrees = found["degrees"]
    # Beside decimal degrees, minutes say nothing new, or lat_min is a minimum.
    whole = ~(np.nan_to_num(degrees) % 1).any(axis=0)
    for part, share in (("minutes", 60), ("seconds", 3600)):
        sizes = np.nan_to_num(found[part]) * whole
        refuse((sizes < 0) | (sizes > 60), f"the {part} are not from 0 to 60", node_at)
        degrees += np.copysign(sizes / share, degrees)
    minus = found["side"] < 0
    mixed = minus & (degrees < 0) & (minus & (degrees > 0)).any(axis=0)
    refuse(mixed, "has both a minus and south or west; give only one", node_at)
    degrees[minus] = -np.abs(degrees[minus])
    return {kind: found[kind] for kind in AXES}


def refuse(wrong: Any, problem: str, node_at: Callable[[int], str]) -> None:
    """Raise ``InputError`` for the first node that ``wrong`` [node, ...] marks."""
    if wrong.any():
        raise InputError(problem, node_at(int(wrong.nonzero()[0][0])))


def _angle(value: Any, key: str) -> float | None:
    """Read degrees, also as in 51,3 or 12.4 W or 51°18'25"N."""
    if not isinstance(value, str) or not (parts := _ANGLE.fullmatch(value.strip().upper())):
        return number(value, key)
    before, *sizes, after = parts.groups("0")
    degrees, minutes, seconds = (float(size.replace(",", ".")) for size in sizes)
    sides = "NS" if key == "latitude" else "EW"
    if (
        (before and after)
        or (before + after).strip("+-") not in sides
        or max(minutes, seconds) > 60
    ):
        raise InputError(f"{reprlib.repr(value)} is not a {key}")
    return (degrees + minutes / 60 + seconds / 3600) * (
        -1 if before + after in ("-", "S", "W") else 1
    )
