"""Giving nodes their positions in metres."""

from collections.abc import Callable

import numpy as np

from crnsim.sim.arrays import Floats
from crnsim.sim.errors import InputError
from crnsim.topologies.coordinates import AXES, in_degrees, refuse, take
from crnsim.topologies.records import Data

__all__ = ["EARTH_RADIUS_M", "in_degrees", "locate", "project"]

EARTH_RADIUS_M = 6_371_008.8


def locate(
    nodes: list[Data], xy: str | None, tq: bool, name: str, node_at: Callable[[int], str]
) -> None:
    """Give nodes a ``pos`` in metres, and take away what could be mistaken for one.

    ``xy`` says what a plain x and y are. ``tq`` is whether the links have meshnet-lab's qualities.
    """
    given, called, order = take(nodes, xy is not None, name, node_at)

    def column(kind: str) -> Floats:
        found = given[kind]
        half = np.isnan(found).any(axis=1)
        if half.all() and len(some := np.argwhere(~np.isnan(found))) and kind != "plain":
            row, axis = some[0]
            raise InputError(f"has {AXES[kind][axis]} and no {AXES[kind][1 - axis]}", node_at(row))
        found[half] = np.nan
        return found

    places, degrees = column("metres"), column("degrees")
    if np.isnan(places).all() and np.isnan(degrees).all():
        plain = column("plain")
        meaning = xy or _meaning(plain, order or "lat_lon" * tq, called, name)
        if meaning == "metres":
            places = plain
        else:
            degrees = plain if meaning == "lat_lon" else plain[:, ::-1]
    refuse(np.abs(degrees[:, 0]) > 90, "the latitude is not from -90 to 90", node_at)
    refuse(np.abs(degrees[:, 1]) > 360, "the longitude is not from -360 to 360", node_at)
    if np.isnan(places).all():
        _drop_null_island(degrees)
        places = project(degrees)
    mixed = np.isnan(places[:, 0]) & ~np.isnan(degrees[:, 0])
    refuse(mixed, "has only degrees, and other nodes have x_m and y_m", node_at)
    refuse((np.abs(places) > 1e9).any(axis=1), "lies over 1e9 m from the origin", node_at)
    for data, (x, y), (latitude, longitude) in zip(
        nodes, places.tolist(), degrees.tolist(), strict=True
    ):
        if x == x:
            data["pos"] = x, y
        if latitude == latitude:
            data["latitude"], data["longitude"] = latitude, longitude


def _meaning(plain: Floats, order: str, called: str, name: str) -> str:
    """Say what x and y are, where the file leaves no doubt. As degrees, they have ``order``."""
    plain = plain[~np.isnan(plain[:, 0])]
    size = np.abs(plain)
    # Nobody gives sites to a whole degree, and one slip of the pen should not make degrees metres.
    fit = (size.min(axis=1) <= 90) & (size.max(axis=1) <= 360)
    if (
        (plain == np.rint(plain)).all()
        or fit.mean() < 0.75
        or np.ptp(plain[fit], axis=0).min() > 150
    ):
        return "metres"
    if order:
        return order
    raise InputError(
        f"its {called}, such as {plain[0, 0]:g} and {plain[0, 1]:g}, may be degrees or metres; "
        'set xy to "metres", to "lon_lat" if the longitude is first, or to "lat_lon"',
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
