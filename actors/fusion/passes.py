"""Trust as the share of a user's reports that a rule let through."""

import numpy as np

from crnsim.sim.arrays import Floats, Ints
from crnsim.sim.jit import kernel


def blank(rows: int) -> Ints:
    """Return counts of the reports that arrived and of those that passed, shaped [2, row]."""
    return np.zeros((2, rows), np.int64)


@kernel
def count(arrived: Floats, passed: Floats, counts: Ints) -> None:
    """Count the values that are not NaN in two arrays shaped [row, slot]."""
    for row in range(len(arrived)):
        before = after = 0
        for i in range(arrived.shape[1]):
            before += arrived[row, i] == arrived[row, i]
            after += passed[row, i] == passed[row, i]
        counts[0, row] += before
        counts[1, row] += after


def take_shares(counts: Ints) -> Floats:
    """Return each row's share that passed, or NaN where none arrived, and start counting anew."""
    arrived, passed = counts
    shares = passed / np.where(arrived > 0, arrived, np.nan)
    counts[:] = 0
    return np.asarray(shares)
