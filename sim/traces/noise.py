"""Finding the noise among readings of which many may hold signals."""

import numpy as np

from crnsim.sim.arrays import Floats

_DEVIATIONS = 3
_LOWEST_SHARE = 0.05
_MOST_ROUNDS = 50


def noise_among(levels_db: Floats, least_margin_db: float) -> tuple[float, float]:
    """Return the median of the noise, and how far above it the noise reaches, in dB.

    The noise starts as the lowest readings, and takes in all within three deviations of its
    median, or within the least margin, until it stops growing. It must be 5% of the readings.
    """
    levels = np.sort(levels_db[np.isfinite(levels_db)])
    if not len(levels):
        return np.nan, np.nan
    floor, reach, count = levels[int(len(levels) * _LOWEST_SHARE)], 0.0, 0
    for _ in range(_MOST_ROUNDS):
        taken = int(levels.searchsorted(floor + max(reach, least_margin_db), "right"))
        if taken <= count:
            break
        count, floor = taken, levels[(taken - 1) // 2]
        # The upper side alone gives the deviation, as the edges of hops droop far below the rest.
        reach = _DEVIATIONS * (levels[int((count - 1) * 0.84)] - floor)
    return float(floor), float(reach)
