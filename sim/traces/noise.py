"""Finding the noise among readings of which many may hold signals."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammainccinv

from crnsim.sim.arrays import Floats, Ints
from crnsim.sim.traces.mixture import DB, groups_of

DEVIATIONS = 3

_LOWEST_SHARE, _FEWEST = 0.05, 8
_APART_DB, _DROOP_DB = 4.5, 10.0
_QUANTILES, _MOST_ROUNDS, _BLOCKS = 600, 50, 16


class Noise(NamedTuple):
    """The median of the noise, and its deviation upwards, in dB. NaN if nothing was read."""

    floor_db: float
    deviation_db: float
    levels_db: Floats  # even quantiles of all readings
    means_db: Floats  # of the groups that they fall into, but for the lowest
    shares: Floats  # [group, level]

    def reach_db(self, bins: Ints, chance: float) -> Floats:
        """Return how far over the floor the mean power of so many bins of noise gets by chance."""
        samples = max(0.9 * (DB / max(self.deviation_db, 1e-3)) ** 2, 1)  # averaged in a bin
        top = gammainccinv(samples * bins, chance) / bins
        return np.asarray(DB * np.log(top / gammainccinv(samples, 0.5)))

    def hides(self, least_db: float, threshold_db: float, share: float) -> bool:
        """Whether a threshold misses over ``share`` of the signals of ``least_db`` or more.

        Both count from the floor. Misses in under 5% of all readings are let pass.
        """
        signal = self.shares[self.means_db >= self.floor_db + least_db].sum(axis=0)
        missed = signal[self.levels_db <= self.floor_db + threshold_db].sum()
        return bool(missed > max(share * signal.sum(), _LOWEST_SHARE * len(signal)))


def noise_among(readings_db: Floats, least_margin_db: float) -> Noise:
    """Find the noise, which must be 5% of the readings.

    Groups of readings that stand clear of the lowest are signals, however far their tails reach
    into it. Of the rest, the noise starts as the lowest, and takes in all within three deviations
    of its median, or within the least margin, until it stops growing.
    """
    known = np.sort(readings_db[np.isfinite(readings_db)])
    if not len(known):
        return Noise(np.nan, np.nan, known, known, np.empty((0, 0)))
    count = min(len(known), _QUANTILES)
    levels = known[((np.arange(count) + 0.5) * len(known) / count).astype(int)].astype(float)
    means, shares = groups_of(levels, min(len(known), 20_000))
    sizes = shares.sum(axis=1)
    quiet = 1 + int(sizes.cumsum().searchsorted(_LOWEST_SHARE * sizes.sum()))
    if _droops(readings_db, means[quiet - 1], means[sizes.argmax()]):
        quiet = 1 + int(sizes.argmax())
    while quiet < len(means) and means[quiet] < _APART_DB + means[sizes[:quiet].argmax()]:
        quiet += 1
    below = (1 - shares[quiet:].sum(axis=0)).cumsum()

    start = min(max(_LOWEST_SHARE * below[-1], _FEWEST), below[-1] / 2)
    floor, deviation, taken = levels[below.searchsorted(start)], 0.0, 0
    for _ in range(_MOST_ROUNDS):
        reach = floor + max(DEVIATIONS * deviation, least_margin_db)
        if taken >= (taken := int(levels.searchsorted(reach, "right"))):
            break
        # The upper side alone gives the deviation, as the edges of hops droop far below the rest.
        floor, upper = levels[below.searchsorted(below[taken - 1] * np.array([0.5, 0.84]))]
        deviation = upper - floor
    return Noise(float(floor), float(deviation), levels, means[1:], shares[1:])


def _droops(readings_db: Floats, low: float, high: float) -> bool:
    """Whether two groups are the edges of hops and their middles, and not noise and a signal.

    Edges are a minority of the bins, whose usual levels climb through all that lies between
    to the level of the majority.
    """
    gap = high - low
    if not _APART_DB <= gap < _DROOP_DB or readings_db.ndim == 1:
        return False
    known = np.isfinite(readings_db)
    ordered, counts = np.sort(np.where(known, readings_db, np.inf), axis=0), known.sum(axis=0)
    # At this quantile lies the mean power of the roughest noise.
    usual = ordered[(0.63 * counts).astype(int), np.arange(len(counts))][counts > 0]
    bottom, lower, top = (np.mean(usual < low + gap * part) for part in (0.3, 0.65, 1.4))
    return bool(0 < 1.2 * bottom < lower < 0.4 and top - lower > 0.5)


def tilt_of(power_db: Floats) -> Floats:
    """Return, for each column, the straight slope that most steps along the spectrum agree on."""
    places = np.arange(power_db.shape[1]) - (power_db.shape[1] - 1) / 2
    blocks = [block[np.isfinite(block)] for block in np.array_split(power_db, _BLOCKS, 1)]
    if min(map(len, blocks)) >= 4:
        run = np.diff([block.mean() for block in np.array_split(places, _BLOCKS)])
        steps = np.diff([np.quantile(block, [0.5, 0.2, 0.04]) for block in blocks], axis=0).T / run
        for low, slope, high in np.quantile(steps, [0.25, 0.5, 0.75], axis=1).T:
            # Signals' edges make a few large steps, and chance makes steps both ways. A slope
            # that the lowest readings belie is that of a signal.
            off, flat = np.median(abs(steps[-1] - [[slope], [0]]), axis=1)
            if low * high > 0 and off < 1.5 * flat:
                return np.asarray(slope * places)
    return np.zeros(len(places))
