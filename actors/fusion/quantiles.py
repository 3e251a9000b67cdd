"""Where the upper tail of a sum of independent terms begins.

The terms' laws are convolved on a grid. Many terms are added in bundles, and the bundles in turn,
each on a grid that suits its own spread. So time is linear in the terms, and rounding stays small.
"""

import numpy as np

from crnsim.sim.arrays import Bools, Floats, Ints
from crnsim.sim.jit import kernel

_BUNDLE = 32
#: Steps of a grid in a standard deviation of the sum, for smooth laws and for those with atoms.
_SMOOTH_STEPS, _ATOM_STEPS = 32, 512
#: The most steps in the range of one term, which bound the work for a rare and large value.
_TERM_STEPS = 4096
#: A sum of votes has no atom that matters once this many are expected to be unusual.
_MANY_VOTES = 20
_NEGLIGIBLE = 1e-18


def upper_quantiles(
    terms: Floats, chances: Floats, bounds: Ints, wanted: Bools, tail: float
) -> Floats:
    """Return the least cut that each wanted group's sum reaches with a chance up to ``tail``.

    A row's term is ``terms[row, i]`` with probability ``chances[i]``. NaN counts as 0.
    """
    cuts = np.zeros(len(wanted))
    for group in np.flatnonzero(wanted).tolist():
        cuts[group] = _upper_quantile(terms[bounds[group] : bounds[group + 1]], chances, tail)
    return cuts


@kernel
def _upper_quantile(terms: Floats, chances: Floats, tail: float) -> float:
    # For two-valued terms: how far apart the values are, and how many take the rarer one.
    votes, narrowest, widest, unusual = True, np.inf, 0.0, 0.0
    for row in range(len(terms)):
        values, shares = _law(terms[row], chances)
        votes = len(values) <= 2
        if not votes:
            break
        if len(values) == 2:
            gap = abs(values[1] - values[0])
            narrowest, widest = min(narrowest, gap), max(widest, gap)
            unusual += shares.min()
    # Counts stay exact on a grid of their own. Other atoms are rounded up, to keep under the tail.
    lattice = widest if votes and narrowest == widest else 0.0
    atoms = votes and not lattice and unusual < _MANY_VOTES

    size, sums = len(terms) + 1 if atoms else _BUNDLE, []
    for first in range(0, max(len(terms), 1), size):
        laws = [_law(terms[row], chances) for row in range(first, min(first + size, len(terms)))]
        sums.append(_add(laws, lattice, atoms))
    while len(sums) > 1:
        sums = [_add(sums[k : k + size], lattice, atoms) for k in range(0, len(sums), size)]
    values, shares = sums[0]
    if values[-1] - values[0] <= 1e-5 * abs(values[0]):  # Single precision cannot resolve this law.
        return float(values[-1] + 1e-6 * max(1, abs(values[0])))

    last, above = len(values) - 1, 0.0
    while last and above + shares[last] <= tail * (1 + 1e-9):
        last, above = last - 1, above + shares[last]
    whole = lattice or atoms or last + 1 == len(values) or shares[last] > 4 * shares[last + 1]
    inside = 0.0 if whole else (tail - above) / shares[last]
    return float(values[last] + (0.5 - inside) * (values[1] - values[0]))


@kernel
def _law(terms: Floats, chances: Floats) -> tuple[Floats, Floats]:
    """Return one term's values and their probabilities, with each run of equal values as one."""
    values, shares, count = np.empty(len(terms)), np.zeros(len(terms)), 0
    for i in range(len(terms)):
        value = terms[i] if terms[i] == terms[i] else 0.0
        if not count or value != values[count - 1]:
            values[count] = value
            count += 1
        shares[count - 1] += chances[i]
    return values[:count], shares[:count]


@kernel
def _moments(values: Floats, shares: Floats) -> tuple[float, float]:
    """Return the mean and the variance."""
    total = first = second = 0.0
    middle = values[len(values) // 2]
    for i in range(len(values)):
        gap = values[i] - middle
        total, first, second = (
            total + shares[i],
            first + shares[i] * gap,
            second + shares[i] * gap**2,
        )
    return middle + first / total, max(second / total - (first / total) ** 2, 0.0)


@kernel
def _add(laws: list[tuple[Floats, Floats]], lattice: float, atoms: bool) -> tuple[Floats, Floats]:
    """Return the law of a sum, as values that rise in equal steps and their probabilities."""
    mean = variance = reach = 0.0
    for values, shares in laws:
        own_mean, own_variance = _moments(values, shares)
        mean, variance = mean + own_mean, variance + own_variance
        reach = max(reach, _span(values)[1] - _span(values)[0])
    if not reach:
        return np.full(1, mean), np.ones(1)
    steps = _ATOM_STEPS if atoms else _SMOOTH_STEPS
    step = lattice or max(np.sqrt(variance) / steps, reach / _TERM_STEPS)

    total: Floats = np.ones(1)
    origin = 0.0
    for values, shares in laws:
        # Places count from the likeliest value, which rounding therefore leaves alone.
        usual, (low, high) = values[len(values) // 2], _span(values)
        usual = values[shares.argmax()] if atoms else usual
        lowest = _place((low - usual) / step, atoms)
        binned = np.zeros(_place((high - usual) / step, atoms) - lowest + 1)
        for i in range(len(values)):
            binned[_place((values[i] - usual) / step, atoms) - lowest] += shares[i]
        total, dropped = _convolve(total, binned)
        origin += usual + (lowest + dropped) * step

    places = np.arange(len(total)) * step
    if lattice or atoms:
        return origin + places, total
    # Rounding has moved the mean and the variance a little, and both are known.
    moved, spread = _moments(places, total)
    return mean + (places - moved) * (np.sqrt(variance / spread) if spread else 1.0), total


@kernel
def _span(values: Floats) -> tuple[float, float]:
    low = high = values[0]
    for value in values:
        low, high = value if value < low else low, value if value > high else high
    return low, high


@kernel
def _place(steps: float, up: bool) -> int:
    return int(np.ceil(steps) if up else np.rint(steps))


@kernel
def _convolve(dense: Floats, sparse: Floats) -> tuple[Floats, int]:
    """Return the convolution without its negligible ends, and how many places its start lost."""
    out = np.zeros(len(dense) + len(sparse) - 1)
    for shift in range(len(sparse)):
        share = sparse[shift]
        if share:
            moved = out[shift:]
            for i in range(len(dense)):
                moved[i] += share * dense[i]
    first, end = 0, len(out)
    while out[first] < _NEGLIGIBLE:
        first += 1
    while out[end - 1] < _NEGLIGIBLE:
        end -= 1
    return out[first:end], first
