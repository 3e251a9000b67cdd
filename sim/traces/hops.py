"""What the rows of a sweep file mean: the bins of each hop, and which hops make one sweep."""

from typing import NamedTuple

import numpy as np

from crnsim.sim.arrays import Array, Bools, Floats, Ints, bounds_of, owners

MOST_SPARE = 3  # rtl_power's repeated value, and up to two bins more than a cropped hop states


class Bins(NamedTuple):
    """The bins of each hop."""

    sizes: Ints
    first_hz: Floats
    width_hz: Floats
    steps: Floats  # between its stated ends

    def frequencies(self, hops: Ints) -> tuple[Floats, Floats]:
        """Return the frequency and the width of every bin of some hops."""
        bounds = bounds_of(self.sizes[hops])
        run = owners(bounds)
        first, width = self.first_hz[hops][run], self.width_hz[hops][run]
        return (first + (np.arange(len(run)) - bounds[run]) * width).round(3), width


def bins_of(low: Floats, high: Floats, step: Floats, values: Ints) -> Bins:
    """Lay out hops, given the most values that any row of each has."""
    stated = (high - low) / step
    # Steps are printed to 0.01 Hz and ends to 1 Hz, which blurs the count of very narrow bins.
    blur = (stated * 0.005 + 2) / step
    blurred = (blur >= 0.5) & (np.abs(values - stated) <= blur + MOST_SPARE) & (values > 2)
    steps = np.where(blurred, values - values % 2, np.maximum(np.rint(stated), 1))
    # Only rtl_power writes more values than steps. Its last is a repeat, and the others lie
    # evenly about the middle of the hop.
    count = np.maximum(values - 1, steps).astype(np.int64)
    # Unless it crops whole eighths, it states one or two bins fewer, and cuts up to 2 Hz more.
    cropped = blurred & (values > count) & (count > 8 * (count & -count))
    width = (high - low + cropped) / (steps - 1.5 * cropped)
    first = np.where(values > count, (low + high - count * width) / 2, low)
    return Bins(count, first, width, steps)


def sweep_starts(hop: Ints, low: Floats, high: Floats, stamp: Array) -> Bools:
    """Mark the rows that begin a sweep. Hops are numbered in order of appearance."""
    order = np.argsort(hop.astype(np.min_scalar_type(len(low))), kind="stable")
    earlier = np.full(len(hop), -1, np.int32)  # the last row of the same hop
    earlier[order[1:]] = np.where(hop[order[1:]] == hop[order[:-1]], order[:-1], -1)
    del order
    starts = _leaders(hop, low, high, stamp, earlier < 0)[hop]
    starts[0] = True
    # Where a leading hop was lost, another one comes round again.
    began = np.maximum.accumulate(np.where(starts, np.arange(len(hop), dtype=np.int32), 0))
    latest = 0
    for row in np.flatnonzero(earlier >= began).tolist():
        if earlier[row] >= latest:
            starts[row], latest = True, row
    return np.asarray(starts)


def _leaders(hop: Ints, low: Floats, high: Floats, stamp: Array, new: Bools) -> Bools:
    """Mark the hop that opens the sweeps of each setup in a file, which may begin mid-sweep.

    That is the first hop if it opens a range of frequencies, and else the lowest, unless the
    clock keeps pausing before another that could.
    """
    leads = np.zeros(len(low), bool)
    if new.all():
        return leads
    steps = np.diff(stamp).view(np.int64)
    paused = np.abs(steps, out=steps) > 2 * np.quantile(steps[:10_000], 0.25, method="lower")
    del steps
    pauses, rounds = (np.bincount(rows, minlength=len(low)) for rows in (hop[1:][paused], hop[1:]))
    for begin, end in np.flatnonzero(np.diff(new, prepend=False, append=False)).reshape(-1, 2):
        first, last = hop[begin], hop[end - 1]
        # New hops are a setup if they go round among themselves. If not, they were lost before.
        if begin == 0 or (hop[end] >= first if end < len(hop) else paused[begin - 1]):
            rising = first + low[first : last + 1].argsort()
            gaps = low[rising[1:]] - high[rising[:-1]] > (high[first] - low[first]) / 2
            openers = rising[np.append(True, gaps)]
            usual = first if first in openers else openers[0]
            told = max([*openers, first], key=pauses.__getitem__)
            tells = pauses[told] > 2 * pauses[usual] and pauses[told] >= min(3, rounds[told])
            leads[told if tells else usual] = True
    return leads
