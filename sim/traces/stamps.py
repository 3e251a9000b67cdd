"""The dates and times of sweeps, and the interval between them."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crnsim.sim.arrays import Array, Bools, Ints
from crnsim.sim.errors import InputError

_TIME = (
    r"(?i)^(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d):(?P<second>(?:[0-5]\d|60)(?:[.,]\d+)?)"
    r"(?:\pZ*(?P<half>[ap])\.?m\.?)?$"
)
_CLEAR = "%Y/%m/%d", "%Y%m%d", "%d/%b/%Y", "%d/%b/%y", "%b/%d/%Y", "%d/%B/%Y", "%B/%d/%Y"
_SERIAL_ZERO = pd.Timestamp("1899-12-30")
_LONGEST_STEP = 2.5  # times the usual one; a longer one is a pause, or a change of the clock


def microseconds(times: pa.Array) -> Ints:
    """Return the time of day of each cell, or -1 if it has none."""
    coded = times.dictionary_encode()
    parts = pc.extract_regex(pc.utf8_trim_whitespace(coded.dictionary), _TIME)
    known = np.asarray(parts.is_valid())
    *fields, half = parts.drop_null().flatten()
    hour, minute, second = (
        np.asarray(pc.replace_substring(field, ",", ".").cast(pa.float64())) for field in fields
    )
    afternoon = np.asarray(pc.match_substring(half, "p", ignore_case=True))
    hour = np.where(np.asarray(pc.equal(half, "")), hour, hour % 12 + 12 * afternoon)
    values = np.full(len(known), -1)
    values[known] = np.rint(((hour * 60 + minute) * 60 + second) * 1e6)
    return np.asarray(values[np.asarray(coded.indices)])


def days(words: list[str], day_first: bool | None, locate: Callable[[int], str]) -> Array:
    """Return the dates that a file's distinct spellings stand for."""
    given = pd.Series(words, dtype=object).str.strip()
    text = given.str.replace(r"[\s,./-]+", "/", regex=True)

    def parsed(*forms: str) -> pd.Series:
        dates = pd.Series(pd.NaT, given.index, "datetime64[us]")
        for form in forms:
            if dates.isna().any():
                found = pd.to_datetime(text, format=form, errors="coerce")
                dates = dates.fillna(found.where(found.dt.year.between(1900, 2200)))
        return dates

    dates = parsed(*_CLEAR)
    if dates.isna().any():
        serial = pd.to_numeric(given.where(given.str.fullmatch("[0-9]{5}")))
        dates = dates.fillna(_SERIAL_ZERO + pd.to_timedelta(serial, unit="D"))
        by_day = dates.fillna(parsed("%d/%m/%Y", "%d/%m/%y"))
        by_month = dates.fillna(parsed("%m/%d/%Y", "%m/%d/%y"))
        if day_first is None:
            # Nobody puts the month first with dots.
            dotted = given.str.contains(".", regex=False).any()
            day_first = bool(dotted or by_day.count() >= by_month.count())
            doubtful = (by_day != by_month).to_numpy()
            if not dotted and by_day.count() == by_month.count() == len(words) and doubtful.any():
                place = int(doubtful.argmax())
                problem = f"the date {given[place]!r} may have the day or the month first"
                raise InputError(f"{problem}; set day_first, or write 2024-01-31", locate(place))
        dates = by_day if day_first else by_month
    if dates.isna().any():
        place = int(dates.isna().to_numpy().argmax())
        raise InputError(f"{given[place][:40]!r} is not a date such as 2024-01-31", locate(place))
    return dates.to_numpy("datetime64[us]")


def pace(index: pd.Index, interval_s: float | None = None) -> tuple[float, Bools]:
    """Return the seconds between sweeps, and whether each next sweep followed without a break."""
    regular = np.ones(max(len(index) - 1, 0), bool)
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex):
        steps = np.diff(index.values) / np.timedelta64(1, "s")
        # Several sweeps may share a stamp, so the usual step is a mean and not the median.
        if (steps > 0).any():
            regular = (steps >= 0) & (steps <= _LONGEST_STEP * np.median(steps[steps > 0]))
            interval_s = interval_s or float(steps[regular].mean())
    if interval_s is None:
        problem = "is required, as the sweeps do not have two different times to tell it from"
        raise InputError(problem, "interval_s")
    return interval_s, regular
