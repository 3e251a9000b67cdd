"""From sweeps in dB to channels that are busy or idle."""

import os
from collections.abc import Iterator
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from crnsim.sim.arrays import Floats, Ints
from crnsim.sim.errors import InputError
from crnsim.sim.traces.noise import Noise, noise_among, tilt_of
from crnsim.sim.traces.sweeps import read_sweep

Sweeps: TypeAlias = str | os.PathLike[str] | pd.DataFrame

#: The default threshold is this far above the noise floor, or the least where that cuts through
#: signals, unless the noise would pass it too often.
MARGIN_DB, _LEAST_MARGIN_DB, _FALSE_ALARMS = 6.0, 4.0, 1e-3

# The floor is found apart for each stretch, which is wider than any one signal.
_STRETCH_HZ, _STRETCH_BINS = 100e6, 64
_SAMPLED_CELLS = 200_000


def noise_floor(sweeps: Sweeps) -> pd.Series:
    """Return the median noise level at each bin, in dB."""
    frame = _frame(sweeps)
    floor = np.concatenate([floor for floor, _ in _stretches(frame)])
    return pd.Series(floor, frame.columns, name="noise_db")


def occupancy(
    sweeps: Sweeps, threshold_db: float | None = None, bands_hz: ArrayLike | None = None
) -> pd.DataFrame:
    """Return 1 for busy, 0 for idle and NaN for no reading, by sweep and channel.

    A channel is a bin, or else one of ``bands_hz``: the bins from a low frequency up to, and
    without, a high one. It is busy if the mean power of its bins is above the threshold. By
    default that is 6 dB over the noise floor: less if that cuts through signals, and more if the
    noise is that rough. Signals that are too weak for so rough a noise raise ``InputError``.
    """
    frame = _frame(sweeps)
    power, columns = readings(frame, "sweeps"), frame.columns
    first: Ints = np.arange(power.shape[1])
    end: Ints = first + 1
    if bands_hz is not None:
        bands = as_bands(bands_hz, "bands_hz")
        first, end = _bins_in(bands, _hertz(frame))
        columns = pd.IntervalIndex.from_tuples(
            list(map(tuple, bands)), closed="left", name="band_hz"
        )
        power = np.column_stack(
            [_mean_power(power[:, a:b]) for a, b in zip(first, end, strict=True)]
        )
    threshold: Any = threshold_db
    if threshold_db is None:
        if is_occupancy(frame):
            raise InputError("holds only 0 and 1, so it is occupancy already and not dB", "sweeps")
        threshold = _thresholds(frame, first, end)
    elif not isinstance(threshold, Real) or not abs(float(threshold)) <= 1000:
        raise InputError(f"must be a level in dB, got {threshold_db!r}", "threshold_db")
    busy = (power > np.asarray(threshold, np.float32)).astype(np.float32)
    busy[~np.isfinite(power)] = np.nan
    return pd.DataFrame(busy, frame.index, columns, copy=False)


def as_bands(value: Any, key: str = "") -> Floats:
    """Return pairs of frequencies, shaped [band, 2]. A single pair is one band."""
    try:
        bands = np.array(value, float, ndmin=2)
    except (TypeError, ValueError, OverflowError):
        bands = np.empty(0)
    if bands.shape[1:] != (2,) or not bands.size or not np.isfinite(bands).all():
        raise InputError("must be pairs of frequencies, as in [[88e6, 89e6], [90e6, 91e6]]", key)
    if (backwards := bands[:, 0] >= bands[:, 1]).any():
        raise InputError(f"the band {_shown(bands[backwards][0])} must have its low end first", key)
    return bands


def readings(frame: pd.DataFrame, key: str) -> Floats:
    """Return a table's numbers, with NaN for those that are missing."""
    if frame.empty:
        raise InputError("is an empty table", key)
    if not all(kind.kind in "biuf" for kind in set(frame.dtypes)):
        raise InputError("must hold only numbers; put the times in its index", key)
    if set(frame.dtypes) == {np.dtype(np.float32)}:
        return frame.to_numpy()
    return frame.to_numpy(np.float32, na_value=np.nan)


def is_occupancy(frame: pd.DataFrame) -> bool:
    """Whether a table holds only 0, 1 and NaN."""
    values = readings(frame, "sweeps")
    return all(((part == 0) | (part == 1) | np.isnan(part)).all() for part in (values[:1], values))


def _frame(sweeps: Sweeps) -> pd.DataFrame:
    if not isinstance(sweeps, pd.DataFrame):
        return read_sweep(sweeps)
    if sweeps.columns.dtype.kind in "iuf" and not sweeps.columns.is_monotonic_increasing:
        return sweeps.sort_index(axis=1)
    return sweeps


def _hertz(frame: pd.DataFrame) -> Floats:
    hertz = pd.to_numeric(pd.Series(frame.columns, dtype=object), errors="coerce").to_numpy(float)
    if not np.isfinite(hertz).all() or (np.diff(hertz) < 0).any():
        raise InputError("its columns must be ascending frequencies in Hz", "sweeps")
    return hertz


def _stretches(frame: pd.DataFrame) -> Iterator[tuple[Floats, Noise]]:
    """Yield the floor at each bin of a stretch, and its noise once the slope is taken out."""
    power, hertz = readings(frame, "sweeps"), _hertz(frame)
    count = max(1, min(round(np.ptp(hertz) / _STRETCH_HZ), len(hertz) // _STRETCH_BINS))
    wanted = 1 + _SAMPLED_CELLS * count // len(hertz)
    if len(power) > wanted:  # At random, since a stride could keep step with a signal.
        power = power[np.random.default_rng(0).choice(len(power), wanted, replace=False)]
    parts = np.array_split(power, count, 1)
    tilts = list(map(tilt_of, parts))
    found = [noise_among(part - tilt, MARGIN_DB) for part, tilt in zip(parts, tilts, strict=True)]
    last = next((noise for noise in found if len(noise.levels_db)), found[0])
    for tilt, noise in zip(tilts, found, strict=True):
        last = noise if len(noise.levels_db) else last
        yield last.floor_db + tilt, last


def _thresholds(frame: pd.DataFrame, first: Ints, end: Ints) -> Floats:
    """Return the default threshold of each channel, which is a range of bins."""
    middle, thresholds, start = (first + end - 1) // 2, np.empty(len(first)), 0
    for floor, noise in _stretches(frame):
        own = (middle >= start) & (middle < start + len(floor))
        widths, width = np.unique((end - first)[own], return_inverse=True)
        reach = noise.reach_db(widths, _FALSE_ALARMS)
        margin = _LEAST_MARGIN_DB if noise.hides(MARGIN_DB, MARGIN_DB, 0.05) else MARGIN_DB
        roughest = reach.max(initial=0)
        if (
            roughest > margin
            and noise.hides(_LEAST_MARGIN_DB, roughest, 0.25)
            and _jitters(frame.iloc[:100, start : start + len(floor)])
        ):
            span = _shown(_hertz(frame)[[start, start + len(floor) - 1]])
            problem = f"from {span}, the noise is too rough to tell the signals from it"
            remedy = "average more bins in each of bands_hz, or give threshold_db"
            raise InputError(f"{problem}; {remedy}", "sweeps")
        thresholds[own] = floor[middle[own] - start] + np.maximum(margin, reach)[width]
        start += len(floor)
    return thresholds


def _jitters(frame: pd.DataFrame) -> bool:
    """Whether most readings move by over 1 dB. A floor that is only uneven does not."""
    steps = frame.diff(axis=0 if len(frame) > 1 else 1).abs().to_numpy(float, na_value=np.nan)
    return bool((steps > 1).sum() > (steps <= 1).sum())


def _bins_in(bands: Floats, hertz: Floats) -> tuple[Ints, Ints]:
    first, end = hertz.searchsorted(bands.T)
    if (first == end).any():
        problem = f"the band {_shown(bands[first == end][0])} holds no bin"
        span = f"the recording has {len(hertz):,} from {_shown(hertz[[0, -1]])}"
        raise InputError(f"{problem}; {span}", "bands_hz")
    return first, end


def _mean_power(levels_db: Floats) -> Floats:
    """Return each row's mean power in dB, over the bins that have a reading."""
    known = np.isfinite(levels_db)
    top = levels_db.max(axis=1, where=known, initial=-np.inf)
    with np.errstate(all="ignore"):
        power = np.exp((levels_db - top[:, None]) * np.float32(np.log(10) / 10))
        mean = power.sum(axis=1, where=known) / known.sum(axis=1)
        return np.asarray(top + 10 * np.log10(mean), np.float32)


def _shown(band: Floats) -> str:
    return f"{band[0]:,.12g} to {band[1]:,.12g} Hz"
