"""Finding positions among a file's attributes, and turning degrees into metres."""

import re
import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np

from crnsim.sim.arrays import Floats
from crnsim.sim.errors import InputError
from crnsim.topologies.records import Data, letters, number

EARTH_RADIUS_M = 6_371_008.8

_LATITUDE = {"lat", "latitude"}
_LONGITUDE = {"lon", "lng", "long", "longitude"}
_FORMS = [f"{before}{{}}" for before in ("", "gps", "geo", "node", "site", "station", "decimal")]
_FORMS += [f"{{}}{after}" for after in ("deg", "degrees", "dd", "decimal", "wgs84")]
#: What each spelling of a coordinate means: its kind of position, and its axis.
_MEANING = {
    **dict.fromkeys(["xm", "easting", "eastingm"], ("metres", 0)),
    **dict.fromkeys(["ym", "northing", "northingm"], ("metres", 1)),
    **{form.format(word): ("degrees", 0) for form in _FORMS for word in _LATITUDE},
    **{form.format(word): ("degrees", 1) for form in _FORMS for word in _LONGITUDE},
    **dict.fromkeys(["x", "posx"], ("plain", 0)),
    **dict.fromkeys(["y", "posy"], ("plain", 1)),
}
SPELLINGS = {*_MEANING, "pos"}
_AXES = {"metres": ("x_m", "y_m"), "degrees": ("latitude", "longitude"), "plain": ("x", "y")}
_PART = r"(\d{1,3}(?:[.,]\d+)?)"
_SECONDS = rf"{_PART}(?:[\"\u2033]|'')?"
_MINUTES = rf"{_PART}(?:['\u2032: ] ?(?:{_SECONDS})?)?"
_ANGLE = re.compile(rf"([NSEW+-]?) ?{_PART}(?:[°º: ] ?(?:{_MINUTES})?)? ?([NSEW]?)")


def locate(
    nodes: list[Data], xy: str | None, tq: bool, name: str, node_at: Callable[[int], str]
) -> None:
    """Give nodes a ``pos`` in metres, and take away what could be mistaken for one.

    ``xy`` says what a plain x and y are. ``tq`` is whether the links have meshnet-lab's qualities.
    """
    given = [_coordinates(data, drawn=xy is not None) for data in nodes]

    def column(kind: str) -> Floats:
        found = np.full((len(nodes), 2), np.nan)
        for row, values in enumerate(given):
            for axis, key in enumerate(_AXES[kind]):
                if (value := values.get((kind, axis))) is not None:
                    try:
                        found[row, axis] = (
                            _angle(value, key) if kind == "degrees" else number(value, key)
                        )
                    except InputError as error:
                        raise InputError(str(error), node_at(row)) from None
        half = np.isnan(found).any(axis=1)
        if half.all() and len(some := np.argwhere(~np.isnan(found))) and kind != "plain":
            row, axis = some[0]
            raise InputError(
                f"has {_AXES[kind][axis]} and no {_AXES[kind][1 - axis]}", node_at(row)
            )
        found[half] = np.nan
        return found

    places, degrees = column("metres"), column("degrees")
    if np.isnan(places).all() and np.isnan(degrees).all():
        plain = column("plain")
        meaning = xy or _meaning(plain[~np.isnan(plain[:, 0])], tq, name)
        if meaning == "metres":
            places = plain
        else:
            degrees = plain if meaning == "lat_lon" else plain[:, ::-1]
    _refuse(np.abs(degrees[:, 0]) > 90, "the latitude is not from -90 to 90", node_at)
    _refuse(np.abs(degrees[:, 1]) > 360, "the longitude is not from -360 to 360", node_at)
    if np.isnan(places).all():
        _drop_null_island(degrees)
        places = project(degrees)
    mixed = np.isnan(places[:, 0]) & ~np.isnan(degrees[:, 0])
    _refuse(mixed, "has only degrees, and other nodes have x_m and y_m", node_at)
    _refuse((np.abs(places) > 1e9).any(axis=1), "lies over 1e9 m from the origin", node_at)
    for data, (x, y), (latitude, longitude) in zip(
        nodes, places.tolist(), degrees.tolist(), strict=True
    ):
        if x == x:
            data["pos"] = x, y
        if latitude == latitude:
            data["latitude"], data["longitude"] = latitude, longitude


def in_degrees(data: Data) -> bool:
    """Whether a node has a latitude or a longitude."""
    return any(_MEANING.get(letters(str(key)), "-")[0] == "degrees" for key in data)


def _refuse(wrong: Any, problem: str, node_at: Callable[[int], str]) -> None:
    if wrong.any():
        raise InputError(problem, node_at(int(wrong.argmax())))


def _coordinates(data: Data, drawn: bool) -> dict[tuple[str, int], Any]:
    """Take a node's coordinates out of its attributes. A drawing's count only if ``drawn``."""
    found: dict[tuple[str, int], Any] = {}
    for key in list(data):
        if (word := letters(str(key))) in _MEANING:
            found[_MEANING[word]] = data.pop(key)
        elif word == "pos" or (word == "position" and isinstance(data[key], list | dict)):
            pair = data.pop(key)
            if isinstance(pair, dict):
                found |= _coordinates(pair, drawn)
            elif pair is not None:
                if isinstance(pair, str):
                    pair = re.findall(r"[^\s,;()\[\]!]+", pair.replace("np.float64", ""))
                pair = pair if isinstance(pair, list) and len(pair) in (0, 2, 3) else [[pair]] * 2
                found |= {("plain", axis): value for axis, value in enumerate(pair[:2])}
    point = data["geometry"] if isinstance(data.get("geometry"), dict) else data
    if point.get("type") == "Point" and isinstance(pair := point.get("coordinates"), list):
        found |= {("degrees", 1 - axis): value for axis, value in enumerate(pair[:2])}  # GeoJSON
    if not drawn and "r" in data and {"g", "b", "size"} <= data.keys():  # Gephi's own layout
        return {key: value for key, value in found.items() if key[0] != "plain"}
    if drawn and isinstance(shape := data.get("graphics"), dict):
        return {("plain", 0): shape.get("x"), ("plain", 1): shape.get("y")} | found
    return found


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


def _meaning(plain: Floats, tq: bool, name: str) -> str:
    """Say what x and y are, where the file leaves no doubt."""
    size = np.abs(plain)
    # Nobody gives sites to a whole degree, and one slip of the pen should not make degrees metres.
    fit = (size.min(axis=1) <= 90) & (size.max(axis=1) <= 360)
    if (
        (plain == np.rint(plain)).all()
        or fit.mean() < 0.75
        or np.ptp(plain[fit], axis=0).min() > 150
    ):
        return "metres"
    if tq:
        return "lat_lon"
    raise InputError(
        f"its x and y, such as {plain[0, 0]:g} and {plain[0, 1]:g}, may be degrees or metres; "
        'set xy to "metres", to "lon_lat" if x is the longitude, or to "lat_lon"',
        name,
    )


def _drop_null_island(degrees: Floats) -> None:
    """Devices with no fix report 0, 0. That is no position, if the others lie far from it."""
    zero = (degrees == 0).all(axis=1)
    others = degrees[~zero & ~np.isnan(degrees[:, 0])]
    if len(others) > 1 and np.abs(others).max(axis=1).min() > max(5, np.ptp(others, axis=0).min()):
        degrees[zero] = np.nan


def project(degrees: Floats) -> Floats:
    """Return metres east and north of the middle of some [latitude, longitude]. NaN stays NaN.

    The projection is azimuthal equidistant, on a sphere, so it has no seam at the date line.
    """
    if np.isnan(degrees).all():
        return degrees.copy()
    lat, lon = np.radians(degrees).T
    points = np.column_stack((np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)))
    x, y, z = np.nanmean(points, axis=0)
    lat0, lon = np.arctan2(z, np.hypot(x, y)), lon - np.arctan2(y, x)
    east = np.cos(lat) * np.sin(lon)
    north = np.cos(lat0) * np.sin(lat) - np.sin(lat0) * np.cos(lat) * np.cos(lon)
    up = np.sin(lat0) * np.sin(lat) + np.cos(lat0) * np.cos(lat) * np.cos(lon)
    reach, bearing = EARTH_RADIUS_M * np.arctan2(np.hypot(east, north), up), np.arctan2(north, east)
    # Rounding to a millimetre hides the last digits, in which machines differ.
    return np.round(np.column_stack((reach * np.cos(bearing), reach * np.sin(bearing))), 3)
