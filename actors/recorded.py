"""Recorded reports: a table, checked and turned into arrays."""

import json
import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from crnsim.actors.recorded_origin import Origin, find_run
from crnsim.actors.recorded_spellings import respell
from crnsim.actors.sensing import Detector, Energy
from crnsim.sim.arrays import Bools, Floats, Ints
from crnsim.sim.errors import InputError, under
from crnsim.sim.tables import Labels, Source, Table, read_table

COLUMNS = (
    *("slot", "user", "energy", "power_db"),
    *("snr_db", "center", "channel", "pu_active", "covered", "detector"),
)
_ALIASES = {
    f"{name}_{unit}": "power_db"
    for name in ("power", "rssi")
    for unit in ("db", "dbm", "dbw", "dbfs")
}
_MOST_CHANNELS = 1 << 15
_LARGEST_DB = 300


@dataclass(frozen=True)
class Recording:
    """As in a run, a group is one channel at one center, and a row is one user in a group.

    Rows are ordered by center, channel and user. Users, centers, channels and slots are held as
    their places among the distinct ones.
    """

    name: str
    origin: Origin | None
    slots: Ints  # their numbers in the file
    users: pa.Array
    centers: pa.Array
    channels: pa.Array
    # For each group:
    center: Ints
    channel: Ints
    covered: Bools
    # For each row:
    group: Ints
    user: Ints
    # For each report:
    row: Ints
    slot: Ints
    value: Floats  # linear; NaN if missing
    snr: Floats | None  # linear; NaN if not given
    truth: Floats | None  # 1, 0 or NaN


def read_recording(
    source: Source, settings: Detector | Mapping[str, Any], *, calibrates: bool
) -> tuple[Recording, Detector]:
    """Return the reports, and their detector with ``settings`` applied over what they state."""
    origin = None
    if isinstance(source, str | Path):
        source, origin = find_run(Path(os.path.expanduser(source)))  # noqa: PTH111
    table = read_table(source, COLUMNS, aliases=_ALIASES)
    table.require("slot")
    table.require("user")
    # A run's own reports are taken as its centers took them, however odd.
    own = {"covered", "detector", "energy"} <= table.places.keys() and len(table) > 0
    column = "energy" if own else table.require("energy", "power_db")
    slot, slots = _ranks(table.integers("slot"))
    user = table.labels("user")
    center, channel = (
        table.labels(name) if name in table else Labels(np.zeros(len(table), np.int8), only)
        for name, only in (("center", pa.array(["center"])), ("channel", pa.array([0])))
    )
    user, center, channel = respell(table, slot, user, center, channel)
    if len(channel.names) > _MOST_CHANNELS:
        raise InputError(f"has over {_MOST_CHANNELS:,} channels, which is the limit", table.name)
    row, keys = _ranks(
        (center.codes.astype(np.int64) * len(channel.names) + channel.codes) * len(user.names)
        + user.codes
    )
    group, groups = _ranks(keys // len(user.names))
    group_center, group_channel = np.divmod(groups, len(channel.names))
    row_user = keys % len(user.names)
    sensor, sensors = _ranks(row_user * len(channel.names) + group_channel[group])
    _refuse_repeats(table, slot.astype(np.int64) * len(sensors) + sensor[row])

    value = table.numbers(column) if own else _values(table, column)
    snr = _snrs(table, row, value) if "snr_db" in table else None
    truth = table.flags("pu_active") if "pu_active" in table else None
    covered = np.ones(len(groups), bool)
    if "covered" in table:
        covered = np.bincount(group[row], table.flags("covered") != 0) > 0
    elif snr is not None:
        covered = np.bincount(group[row], snr > 0) > 0

    if column == "power_db" and not calibrates:
        raise InputError(
            "power_db has no scale until each sensor's noise level is known; give --idle-slots N "
            "if the first N slots were idle, or give energy in units of the noise power",
            table.name,
        )
    detector = _detector(table, origin, settings, calibrates=calibrates)
    if calibrates:
        table.refuse(value < 0, column, "is negative; call the column power_db if it is in dB")
    elif not own:
        _check_scale(table, value, detector)
    elif settings:
        try:
            _check_scale(table, value, detector)
        except InputError as doubt:
            warnings.warn(str(doubt), stacklevel=2)
    names = user.names, center.names, channel.names
    layout = group_center, group_channel, covered, group, row_user
    recording = Recording(table.name, origin, slots, *names, *layout, row, slot, value, snr, truth)
    return recording, detector


def _ranks(values: Ints) -> tuple[Ints, Ints]:
    """Return each value's place among the distinct values, and those in ascending order."""
    places, distinct = pd.factorize(values, sort=True)
    return places.astype(np.int32), np.asarray(distinct)


def _refuse_repeats(table: Table, keys: Ints) -> None:
    ordered = np.sort(keys)
    if (ordered[1:] != ordered[:-1]).all():
        return
    again = int(pd.Index(keys).duplicated().argmax())
    first = int((keys == keys[again]).argmax())
    what = ", ".join(
        f"{column} {table.cells[column][again].as_py()}"
        for column in ("slot", "user", "channel")
        if column in table
    )
    place = f"{table.name}, {table.locate(again)}"
    raise InputError(f"{what} is repeated; it first appears in {table.locate(first)}", place)


def _linear(table: Table, column: str) -> Floats:
    decibels = table.numbers(column)
    table.refuse(decibels > _LARGEST_DB, column, "is too large to be in dB")
    return 10 ** (decibels / 10)


def _values(table: Table, column: str) -> Floats:
    """Return the readings on a linear scale. A sensor that gives -inf has measured nothing."""
    if column == "power_db":
        power = _linear(table, column)
        values = np.where(power > 0, power, np.nan)
    else:
        energy = table.numbers(column)
        values = np.where(energy > -np.inf, energy, np.nan)
        table.refuse(np.abs(values) > 10 ** (_LARGEST_DB / 10), column, "is too large")
    if np.isnan(values).all():
        raise InputError(f"column {column!r} holds no reading", table.name)
    return values


def _snrs(table: Table, row: Ints, value: Floats) -> Floats | None:
    snr = _linear(table, "snr_db")
    given = ~np.isnan(snr)
    if not given.any():
        return None
    if not given.all():
        unknown = np.bincount(row, given)[row] == 0
        problem = "and none of this user's rows has an SNR; give one, or drop the whole column"
        table.refuse(unknown & ~np.isnan(value), "snr_db", f"is here, {problem}")
    return snr


def _detector(
    table: Table, origin: Origin | None, settings: Detector | Mapping[str, Any], *, calibrates: bool
) -> Detector:
    if isinstance(settings, Detector):
        return settings
    stated: Any = {}
    if origin:
        stated = origin.scenario["detector"]
    elif "detector" in table and table.cells["detector"].unique().to_pylist() != [""]:
        codes, names = table.labels("detector")
        table.refuse(codes != codes[0], "detector", "differs from the first row's")
        try:
            stated = json.loads(str(names[0]))
        except (ValueError, RecursionError):
            stated = None
        if not isinstance(stated, dict):
            raise table.error(0, "detector", "is not a JSON object of the detector's settings")
    values = {key: stated[key] for key in stated if key not in ("class", "source_sha256")}
    values |= settings
    if "samples" not in values and not calibrates:
        raise InputError(
            "energy has no scale until the noise level is known; give --samples N if idle reports "
            "average N, or --idle-slots N if the first N slots were idle",
            table.name,
        )
    with under("detector"):
        return Detector.parse(values)


def _check_scale(table: Table, value: Floats, detector: Detector) -> None:
    """Refuse reports that cannot have come from this detector."""
    other = (value != 0) & (value != 1) & ~np.isnan(value)
    if detector.report == "vote":
        table.refuse(other, "energy", "is not a vote, 0 or 1")
        return
    if not other.any():
        problem = "every energy is 0 or 1; if these are votes, give --set detector.report=vote"
        raise InputError(problem, table.name)
    if not isinstance(detector, Energy):
        return
    table.refuse(value < 0, "energy", "is negative; call the column power_db if it is in dB")
    (mean,), (spread,) = detector.moments(np.zeros(1))
    heard = value[np.isfinite(value)]
    low, high = np.quantile(heard[:: len(heard) // 100_000 + 1], [0.01, 0.95])
    advice = (
        f"idle reports of {detector.samples} samples average {mean:g}; correct --samples, or give "
        "--idle-slots N to calibrate the sensors"
    )
    if high < max(mean - 4 * spread, mean / 100) * 10 ** (-detector.noise_uncertainty_db / 10):
        raise InputError(f"95% of the energies are below {high:.4g}, but {advice}", table.name)
    if low > mean + 4 * spread:
        doubt = f"{table.name}: 99% of the energies are above {low:.4g}, but {advice}"
        if "snr_db" not in table:
            raise InputError(doubt)
        warnings.warn(doubt, stacklevel=2)
