"""Running sums of each user's reports, and the gain, offset and noise that they imply.

These are kernels because a small center would spend its time on NumPy's calls.
"""

import numpy as np

from crnsim.sim.arrays import Floats, Ints
from crnsim.sim.jit import inline, kernel

#: Sums are shaped [sum, row]. They run over a row's reports ``x``, and over a reference ``y`` in
#: the same slots.
SUMS = N, X, XX, Y, YY, XY = range(6)

_PRIOR_REPORTS = 4  # The weight of the belief that a user has no offset, and honest noise.
_MOST_LOPSIDED = 0.9999
_NOISE_EDGE = 1.5


@kernel
def add(
    values: Floats, bounds: Ints, reference: Floats, own: Floats, keep: float, sums: Floats
) -> None:
    """Fade ``sums`` and add a window. A row's reference is its group's, less ``own`` times it."""
    for group in range(len(bounds) - 1):
        for row in range(bounds[group], bounds[group + 1]):
            n = sx = sxx = sy = syy = sxy = 0.0
            for i in range(values.shape[1]):
                x = np.float64(values[row, i])
                y = reference[group, i] - own[row] * x
                if y == y:
                    n, sx, sxx = n + 1, sx + x, sxx + x * x
                    sy, syy, sxy = sy + y, syy + y * y, sxy + x * y
            for which, total in enumerate((n, sx, sxx, sy, syy, sxy)):
                sums[which, row] = keep * sums[which, row] + total


@kernel
def covariance(sums: Floats) -> Floats:
    """Return the sum of the products of ``x`` and ``y`` about their means."""
    out = np.empty(sums.shape[1])
    for row in range(len(out)):
        out[row] = sums[XY, row] - sums[X, row] * sums[Y, row] / max(sums[N, row], 1e-9)
    return out


@kernel
def variance(sums: Floats, squares: int) -> Floats:
    """Return one of the sums, taken as that of the squares of ``y``, about the mean of ``y``."""
    out = np.empty(sums.shape[1])
    for row in range(len(out)):
        out[row] = max(sums[squares, row] - sums[Y, row] ** 2 / max(sums[N, row], 1e-9), 0.0)
    return out


@kernel
def usual_state(sums: Floats, reach: Floats, bounds: Ints) -> Floats:
    """Return the median, over each group's users, of the mean state that their reports imply.

    The mean of the center's own estimates would let liars who hold them at one state stay there.
    """
    usual, implied = np.zeros((len(bounds) - 1, 1)), np.empty(len(reach))
    for group in range(len(usual)):
        heard = 0
        for row in range(bounds[group], bounds[group + 1]):
            implied[heard] = sums[X, row] / (sums[N, row] * reach[row])
            heard += sums[N, row] >= 1 and reach[row] > 0
        median = np.median(implied[:heard]) if heard else 0.0
        usual[group, 0] = min(max(median, -_MOST_LOPSIDED), _MOST_LOPSIDED)
    return usual


@kernel
def refit(
    covariance: Floats,
    variance: Floats,
    reach: Floats,
    bounds: Ints,
    prior: float,
    orients: bool,
    all_sums: Floats,
    gain: Floats,
    offset: Floats,
    noise: Floats,
) -> None:
    """Set each row's gain, offset and noise. ``prior`` is the precision of a gain of 1.

    The reports fit as well with busy and idle swapped. If it ``orients``, it takes most users to
    be honest, and swaps the states in the groups whose gains say otherwise.
    """
    sums = all_sums[0]
    for group in range(len(bounds) - 1):
        rows, lean = range(bounds[group], bounds[group + 1]), 0.0
        for row in rows:
            certainty = reach[row] * reach[row] * variance[row] + prior
            lean += min(max(reach[row] * covariance[row] / certainty, -0.5), 0.5)
        sign = -1.0 if orients and lean < -0.5 else 1.0
        for row in rows:
            for memory in range(len(all_sums)):
                all_sums[memory, Y, row] *= sign
                all_sums[memory, XY, row] *= sign
            certainty = reach[row] * reach[row] * variance[row] + prior
            gain[row] = (sign * reach[row] * covariance[row] + prior) / certainty
            slope, reports = gain[row] * reach[row], sums[N, row] + _PRIOR_REPORTS
            offset[row] = shift = (sums[X, row] - slope * sums[Y, row]) / reports
            left = sums[XX, row] - 2 * slope * sums[XY, row] + slope**2 * sums[N, row]
            noise[row] = max((left - shift**2 * reports + _PRIOR_REPORTS) / reports, 1.0)


@inline
def _length(squares: float) -> float:
    """Return the length of a vector, which is never quite 0."""
    return float(np.sqrt(squares + 1e-30))


@kernel
def normalise(vector: Floats, bounds: Ints) -> None:
    """Scale each group's part of a vector to a length of 1."""
    for group in range(len(bounds) - 1):
        rows, squares = range(bounds[group], bounds[group + 1]), 0.0
        for row in rows:
            squares += vector[row] ** 2
        for row in rows:
            vector[row] /= _length(squares)


@kernel
def explain(product: Floats, variance: Floats, count: Floats, reach: Floats, bounds: Ints) -> None:
    """Turn a step of power iteration into each row's covariance with the state, in place.

    ``product`` is the covariance matrix times a unit vector. ``variance``, of the state, may rise.
    """
    for group in range(len(bounds) - 1):
        rows = range(bounds[group], bounds[group + 1])
        products = weighted = reaches = reports = slopes = 0.0
        for row in rows:
            products, weighted = (
                products + product[row] ** 2,
                weighted + (count[row] * reach[row]) ** 2,
            )
            reaches, reports = reaches + reach[row] ** 2, reports + count[row]
        eigenvalue, honest = _length(products), _length(weighted) * _length(reaches)
        for row in rows:
            # The state varies enough to explain the eigenvalue, even if the decisions do not.
            variance[row] = max(variance[row], count[row] * eigenvalue / honest)
            slopes += (product[row] / (variance[row] + 1)) ** 2
        # While the channel keeps one state, the eigenvalue is noise and teaches nothing.
        signal = max(1 - _NOISE_EDGE * _length(reports) / eigenvalue, 0.0)
        for row in rows:
            # For slopes a, the product is the variance times |a| a.
            product[row] = signal * (product[row] / np.sqrt(_length(slopes)))
            variance[row] *= signal
