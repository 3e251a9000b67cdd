"""Telling from the words in its name which coordinate an attribute holds."""

import functools
import re
from collections.abc import Hashable
from typing import NamedTuple

#: A name that starts so is never a position.
ASIDE = "file_"

_AXES = {
    r"lat|[a-z]*latitud[a-z]*": ("degrees", 0),
    r"lon|lng|long|[a-z]*longt?itud[a-z]*": ("degrees", 1),
    r"easting": ("metres", 0),
    r"northing": ("metres", 1),
    r"x|east": ("plain", 0),
    r"y|north": ("plain", 1),
}
_PLACE = r"pos|position|loc|location|coords?|coordinates?|geo|geom|geometry|gps|point|wkt|xy"
_FILLER = rf"{_PLACE}|node|site|station|in|utm|decimal|dec|dd|dms|wgs|84|1984"
_PARTS = {
    "": r"d|deg|degs|degrees?",
    "minutes": r"m|mins?|minutes?",
    "seconds": r"secs?|seconds?",
    "side": r"dir|direction|hem|hemisphere|ref|ns|ew",
}
_SIDES = r"[nsew]|north|south|east|west"
_METRES = {"km": 1000.0} | dict.fromkeys(["m", "metres", "meters"], 1.0)
_GLUED = re.compile(
    rf"({_FILLER}|lat|lon|lng|long)??(latitude|longitude|lat|long|lon|lng|easting|northing|x|y)"
    rf"({_FILLER}|{'|'.join(_PARTS.values())}|s|km)?"
)


class Heading(NamedTuple):
    kind: str  # "degrees", "metres", or "plain" for an x and y with no unit
    axis: int  # 0 for the latitude or x
    part: str  # "minutes", "seconds" or "side", of an angle that has several columns
    factor: float  # 1000 for kilometres, and -1 for degrees south or west
    rest: tuple[str, ...]  # the other words, such as tx in tx_lat


def words(key: Hashable) -> list[str]:
    """``GPSLat (deg)``, ``gpsLatDeg`` and ``gps_lat_deg`` have the same words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(key)[:100]).lower()
    found: list[str] = []
    for word in re.findall(r"[^\W\d_]+|\d+", spaced):
        found += filter(None, glued.groups()) if (glued := _GLUED.fullmatch(word)) else [word]
    return found


def _axes(key: Hashable) -> list[tuple[str, str, int]]:
    said = words(key)
    return [(w, *axis) for w in said for form, axis in _AXES.items() if re.fullmatch(form, w)]


@functools.lru_cache(4096)
def heading(key: Hashable) -> Heading | None:
    """Return what a name says, if it names one coordinate."""
    if (side := "".join(said := words(key))) in ("ns", "ew"):
        return Heading("degrees", int(side == "ew"), "side", 1, ())
    axes = [axis for axis in _axes(key) if axis[1] != "plain"] or _axes(key)
    if len(axes) != 1 or str(key).startswith(ASIDE):
        return None
    (name, kind, axis), part, factor, rest = axes[0], "", 1.0, []
    said.remove(name)
    for word in said:
        parts = [part for part, form in _PARTS.items() if re.fullmatch(form, word)]
        if kind != "degrees" and word in _METRES:
            kind, factor = "metres", _METRES[word]
        elif kind == "degrees" and parts:
            part = parts[0] or part
        elif kind == "degrees" and re.fullmatch(_SIDES, word):
            both = sum(bool(re.fullmatch(_SIDES, each)) for each in said) > 1  # As in N/S.
            factor = -1 if word[0] in "sw" and not both else 1
        elif not re.fullmatch(_FILLER, word):
            rest.append(word)
    if kind == "plain" and name in ("east", "north"):  # With no unit, it may be anything.
        rest.append("?")
    return Heading(kind, axis, part, factor, tuple(rest))


def is_coordinate(key: Hashable) -> bool:
    """Whether a name leaves no doubt that it holds a node's own coordinate."""
    return (said := heading(key)) is not None and not said.rest


@functools.lru_cache(4096)
def pair_kind(key: Hashable) -> str | None:
    """For a name that may hold both coordinates, return "lat_lon", "lon_lat" or else ""."""
    order = [axis for _, kind, axis in _axes(key) if kind == "degrees"]
    if order in ([0, 1], [1, 0]):
        return "lon_lat" if order[0] else "lat_lon"
    return "" if any(re.fullmatch(_PLACE, word) for word in words(key)) else None
