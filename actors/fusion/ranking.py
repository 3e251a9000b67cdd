"""Each group's running means in each slot, in ascending order.

A key is one integer: a value in fixed point, above the number of its row. So NumPy's vectorised
sort also tells where each value came from, and ties go by row.
"""

from itertools import pairwise

import numpy as np

from crnsim.actors.fusion.reports import by_slot
from crnsim.sim.arrays import Floats, Ints
from crnsim.sim.fastmath import NAN, ONE, clip, f32
from crnsim.sim.jit import inline, kernel

STEP = 2.0**-16
_LARGEST, _MISSING = f32(1 << 30), (1 << 31) - 1


def ranked_means(values: Floats, bounds: Ints, memory: int, means: Floats) -> Ints:
    """Turn values shaped [row, slot] into keys shaped [slot, rank]. NaN ends each group's run.

    A key holds its row's plain mean so far, and a fading one once ``memory`` values have come.
    ``means`` carries on from call to call: each row's mean, and below it how many that covers.
    """
    keys = _keys(by_slot(values, NAN), f32(memory), *means)
    for first, end in pairwise(bounds.tolist()):
        keys[:, first:end].sort()
    return keys


@inline
def arrived(keys: Ints, bounds: Ints, group: int, slot: int) -> Ints:
    """Return the keys of the reports that a group has in a slot."""
    first, end = bounds[group], bounds[group + 1]
    while end > first and steps_of(keys[slot, end - 1]) == _MISSING:
        end -= 1
    return keys[slot, first:end]


@inline
def steps_of(key: int) -> int:
    return key >> 32


@inline
def value_of(key: int) -> float:
    return steps_of(key) * STEP


@inline
def row_of(key: int) -> np.uint32:
    return np.uint32(key)


@kernel
def _keys(values: Floats, memory: f32, means: Floats, counts: Floats) -> Ints:
    """Each mean waits on the one before it, so the loops run along the rows."""
    keys = np.empty(values.shape, np.int64)
    for slot in range(len(values)):
        new, line = values[slot], keys[slot]
        for row in range(len(means)):
            value, mean, count = new[row], means[row], counts[row]
            count += f32((value == value) & (count < memory))
            step = ONE / count
            new[row] = moved = (ONE - step) * mean + step * value
            means[row], counts[row] = moved if value == value else mean, count
        for row in range(len(means)):
            steps = np.rint(clip(new[row] * f32(1 / STEP), -_LARGEST, _LARGEST))
            fixed = np.int32(steps) if steps == steps else np.int32(_MISSING)
            line[row] = np.int64(fixed) << 32 | row
    return keys
