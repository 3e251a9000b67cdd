"""Running a detector on recorded samples, with its threshold set from their own noise."""

import math
import os
from typing import Annotated, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import BeforeValidator, Field

from crnsim.actors.sensing import Detector, Energy
from crnsim.actors.sensing.waveform import WaveformDetector
from crnsim.sim.arrays import Bools, Floats
from crnsim.sim.errors import InputError
from crnsim.sim.limits import require_memory
from crnsim.sim.params import Decibels, Params
from crnsim.sim.traces.noise import DEVIATIONS, noise_among
from crnsim.sim.traces.samples import Samples, read_sigmf
from crnsim.sim.traces.source import within_memory

MAX_WINDOWS = 100_000_000

_BYTES_A_WINDOW = 60
_LEAST_IDLE, _MOST_SAMPLED = 10, 1_000_000
# Idle windows that pass a threshold, for it to be read off them, and the rarest vote for which the
# quiet windows' own upper edge does not get in the way.
_WANTED_ALARMS, _LEAST_COUNTED_PF = 50, 0.01
_MOST_SILENT, _CLEAR_DB = 0.05, 5.0
_REMEDY = "give idle_s, a time with only noise, or noise_db"


class _Settings(Params):
    detector: Annotated[Detector, BeforeValidator(Detector.parse)]
    idle_s: list[float] | None = Field(min_length=2, max_length=2, description="From and until")
    noise_db: Decibels | None = Field(description="Power of white noise, over that of full scale")


def detect(
    recording: Samples | str | os.PathLike[str],
    detector: Any = "energy",
    *,
    idle_s: ArrayLike | None = None,
    noise_db: float | None = None,
) -> pd.DataFrame:
    """Return the statistic and the decision for each window of a SigMF recording.

    The threshold is the one that idle windows pass at the detector's ``pf``. They are the
    quietest ones, or those within ``idle_s``. With ``noise_db`` the noise is taken as white and of
    that power, and the detector keeps its own threshold. ``attrs`` has the two values used.
    """
    given: dict[str, Any] = {"detector": detector, "idle_s": idle_s, "noise_db": noise_db}
    how = _Settings(**given)
    if how.idle_s and how.noise_db is not None:
        raise InputError("give idle_s or noise_db, and not both")
    samples = recording if isinstance(recording, Samples) else read_sigmf(recording)
    model = _suited(how.detector, samples, how.noise_db is not None)
    with within_memory(samples.path):
        table = _windows(samples, model.samples)
        power = table["power_db"].to_numpy()
        idle = None if how.noise_db is not None else _idle(table, how, samples)
        noise = how.noise_db if idle is None else _mean_db(power[idle])
        assert noise is not None
        if np.max(power) - noise > 200:
            raise InputError("has windows over 200 dB above its noise", str(samples.path))
        scale = np.float32(10 ** (-noise / 20))
        statistic = np.concatenate(
            [model.statistic(batch * scale) for batch in samples.windows(model.samples)]
        )
        threshold = model.threshold if idle is None else _threshold(model, statistic[idle])
        table = table.assign(statistic=statistic, busy=statistic > threshold)
    table.attrs = {"noise_db": noise, "threshold": threshold}
    return table


def _suited(detector: Detector, samples: Samples, nominal: bool) -> Energy | WaveformDetector:
    if isinstance(detector, Energy):
        return detector.replace(sampling="complex" if samples.is_complex else "real")
    if not isinstance(detector, WaveformDetector):
        raise InputError(f"{detector.kind} does not work on samples", "detector")
    if nominal and not samples.is_complex:
        problem = f"the law of {detector.kind} is for complex samples, and these are real"
        raise InputError(f"{problem}; give idle_s instead", "noise_db")
    return detector


def _windows(samples: Samples, length: int) -> pd.DataFrame:
    """Return where each window starts, and its mean power."""
    name, counts = str(samples.path), [each.length // length for each in samples.stretches]
    if not 0 < (count := sum(counts)) <= MAX_WINDOWS:
        problem = f"makes {count:,} windows of {length:,} samples"
        raise InputError(f"{problem}; the detector's samples must give 1 to {MAX_WINDOWS:,}", name)
    require_memory(count * _BYTES_A_WINDOW, f"the windows of {name}", "lengthen them")
    pairs = zip(samples.stretches, counts, strict=True)
    starts = np.concatenate([each.start + length * np.arange(size) for each, size in pairs])
    parts = (batch.view(np.float32) for batch in samples.windows(length))
    with np.errstate(all="ignore"):
        power = np.concatenate([np.einsum("ij,ij->i", part, part) for part in parts]) / length
        levels = 10 * np.log10(power)
    if not (finite := np.isfinite(power)).all():
        problem = f"the window from sample {starts[finite.argmin()]:,} holds NaN or a huge value"
        raise InputError(f"{problem}; is core:datatype right?", name)
    return pd.DataFrame(
        {
            "sample": starts,
            "time_s": starts / (samples.sample_rate_hz or np.nan),
            "frequency_hz": np.repeat([each.frequency_hz for each in samples.stretches], counts),
            "power_db": levels,
        },
        copy=False,
    )


def _idle(table: pd.DataFrame, how: _Settings, samples: Samples) -> Bools:
    """Mark the windows that hold only noise. One of all zeros is a dropout, and not noise."""
    name, power, length = str(samples.path), table["power_db"].to_numpy(), how.detector.samples
    idle = np.isfinite(power)
    if how.idle_s:
        if not samples.sample_rate_hz:
            raise InputError(f"needs a core:sample_rate, and {name} has none", "idle_s")
        start, end = (seconds * samples.sample_rate_hz for seconds in how.idle_s)
        idle &= table["sample"].between(start - 0.5, end - length + 0.5).to_numpy()
    else:
        if (~idle).mean() > _MOST_SILENT:
            raise InputError(f"is often all zeros, which hides its noise; {_REMEDY}", name)
        white = 3 * 10 / math.log(10) / math.sqrt(length)  # three deviations of the power, in dB
        noise = noise_among(power[:: 1 + len(power) // _MOST_SAMPLED], white)
        floor, reach = noise.floor_db, max(DEVIATIONS * noise.deviation_db, white)
        if power.max() < floor + 2 * reach:
            problem = "has a steady power, which may be noise or a signal that never stops"
            raise InputError(f"{problem}; {_REMEDY}", name)
        if noise.hides(_CLEAR_DB, reach, 0):
            problem = "has signals that its quiet windows cannot be told from"
            raise InputError(f"{problem}; lengthen the windows, or {_REMEDY}", name)
        idle &= power <= floor + reach
    if idle.sum() < _LEAST_IDLE:
        problem = f"has {idle.sum()} idle windows of {length:,} samples, and needs {_LEAST_IDLE}"
        raise InputError(f"{problem}; shorten the windows, or {_REMEDY}", name)
    return np.asarray(idle)


def _mean_db(levels: Floats) -> float:
    return 10 * math.log10(np.mean(10 ** (levels.astype(float) / 10)))


def _threshold(detector: Detector, idle: Floats) -> float:
    """A receiver's noise is seldom white or steady, so the detector's own law does not hold."""
    if detector.pf >= _LEAST_COUNTED_PF and len(idle) * detector.pf >= _WANTED_ALARMS:
        return float(np.quantile(idle, 1 - detector.pf))
    # Too few to count alarms: keep the shape of the law, with the mean and deviation seen here.
    mean, deviation = (float(moment[0]) for moment in detector.moments(np.zeros(1)))
    spread = float(idle.std(ddof=1, dtype=float)) / deviation
    return float(idle.mean(dtype=float)) + spread * (detector.threshold - mean)
