"""Splitting power readings into groups, each with the gamma law of noise that was averaged."""

import numpy as np
from scipy.special import gammaln

from crnsim.sim.arrays import Floats

DB = 10 / np.log(10)  # in one unit of the natural logarithm

_MOST_GROUPS, _MOST_ROUNDS = 5, 150
_LEAST_GAIN = 10  # The criterion alone lets two or three readings pass for a group.
_NARROWEST = 1e-3  # Rounded readings would otherwise make a group of each value.


def groups_of(levels_db: Floats, readings: int) -> tuple[Floats, Floats]:
    """Return the groups' mean powers in dB, ascending, and [group, level] their shares of each.

    The levels are even quantiles of so many ``readings``. Groups are added while they pay for
    their three parameters, by the Bayesian information criterion.
    """
    middle = np.median(levels_db)
    logs = np.clip((levels_db - middle) / DB, -40, 40)
    ranks = np.linspace(0, 1, len(logs))
    best, means, shares = _fitted(logs, np.zeros(len(logs)), readings)
    for count in range(2, _MOST_GROUPS + 1):
        # One start finds a few readings of noise under many of a signal, and one a few signals.
        starts = np.sqrt(ranks), (logs - logs[0]) / (np.ptp(logs) or 1)
        fits = (_fitted(logs, np.minimum(s * count, count - 1) // 1, readings) for s in starts)
        fit = max(fits, key=lambda fit: fit[0])
        if fit[0] < best + max(1.5 * np.log(readings), _LEAST_GAIN):
            break
        best, means, shares = fit
    order = np.argsort(means)
    return middle + DB * np.log(means[order]), shares[order]


def _fitted(logs: Floats, start: Floats, readings: int) -> tuple[float, Floats, Floats]:
    """Return the log-likelihood, means and shares that expectation-maximization reaches."""
    terms = np.stack([np.ones(len(logs)), logs, np.exp(logs)])
    shares, likelihood = (start == np.unique(start)[:, None]).astype(float), -np.inf
    for _ in range(_MOST_ROUNDS):
        size, log_sum, power_sum = terms @ shares.T + 1e-100
        means = power_sum / size
        gap = np.maximum(np.log(means) - log_sum / size, _NARROWEST)
        # Close to the most likely shape. No reading is rougher than a single sample.
        shape = np.maximum((3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap), 1)
        scale = np.log(size / len(logs)) + shape * np.log(shape / means) - gammaln(shape)
        # The constant stands for stray readings, which belong to no group.
        density = np.exp(np.array([scale, shape, -shape / means]).T @ terms)
        total = density.sum(axis=0) + 1e-6
        shares, last, likelihood = density / total, likelihood, readings * np.log(total).mean()
        if likelihood - last < 0.02:
            break
    return likelihood, means, shares
