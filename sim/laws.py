"""Blocks of draws from the laws that radio needs, each by inverting its distribution function.

All return single-precision arrays shaped [stream, index]. Tails reach a probability of 1e-10.
"""

import functools
import math
from collections.abc import Callable

import numpy as np
from scipy import special

from crnsim.sim.arrays import Array, Floats, Keys
from crnsim.sim.draws import bits, substreams, u32, unit
from crnsim.sim.fastmath import (
    HALF,
    ONE,
    TWO,
    Coefficients,
    f32,
    fit,
    log,
    polynomial,
)
from crnsim.sim.jit import inline, kernel

# Quantiles are smooth in w = +-sqrt(-log 4p(1-p)). This is w at the smallest tail drawn.
_REACH = math.sqrt(-math.log(4 * 2.0**-33))
# Short rows are drawn together, so that a loop has about this many draws to vectorise.
_RUN = 512


def _fit_quantile(quantile: Callable[[Array, Array], Array], degree: int) -> Coefficients:
    """Fit ``quantile(tail probability, is upper tail)`` as a polynomial in w / _REACH."""

    def at(position: Array) -> Array:
        product = np.exp(-((position * _REACH) ** 2))
        return quantile(product / (2 + 2 * np.sqrt(1 - product)), position > 0)

    return fit(at, -1, 1, degree)


@inline
def _position(word: u32) -> f32:
    """Turn random bits into w / _REACH: the lowest bit picks the tail, the others go into it."""
    tail = unit(word)
    near = (ONE - tail) * (ONE - tail)
    # Around the median the logarithm would lose its digits, and a series takes over.
    square = near * (ONE + HALF * near) if near < f32(2e-3) else -log(tail * (TWO - tail))
    size = np.sqrt(square) * f32(1 / _REACH)
    return f32(size if word & u32(1) else -size)


_NORMAL = _fit_quantile(lambda tail, upper: np.where(upper, -1, 1) * special.ndtri(tail), 15)


@functools.cache
def _gamma_root(shape: float) -> Coefficients:
    """Fit the eighth root of the quantile, which stays smooth in both tails for any shape."""

    def root(tail: Array, upper: Array) -> Array:
        value = np.where(upper, special.gammainccinv(shape, tail), special.gammaincinv(shape, tail))
        return np.asarray((value / shape) ** 0.125)

    return _fit_quantile(root, 19)


@inline
def _eighth_power(x: f32) -> f32:
    x *= x
    x *= x
    return x * x


@inline
def _fill(keys: Keys, first: int, count: int, words: Array) -> int:
    """Write the streams' random bits one after another, and return how many words that makes."""
    for row, key in enumerate(keys):
        for i in range(count):
            words[np.uint64(row * count + i)] = bits(key, first + i)
    return len(keys) * count


@kernel
def _invert(keys: Keys, first: int, count: int, curve: Coefficients, mean: f32) -> Floats:
    """Draw from a fitted quantile: the curve itself, or ``mean`` times its eighth power."""
    out, rows = np.empty(len(keys) * count, f32), 1 + _RUN // (count + 1)
    words = np.empty(rows * count, u32)
    for row in range(0, len(keys), rows):
        line, size = out[row * count :], _fill(keys[row : row + rows], first, count, words)
        # Short loops overlap their iterations; one long loop would wait on its own results.
        for i in range(size):
            line[i] = _position(words[i])
        for i in range(size):
            value = polynomial(line[i], curve)
            line[i] = mean * _eighth_power(value) if mean else value
    return out.reshape(len(keys), count)


def normal(keys: Keys, first: int, count: int) -> Floats:
    """Draw from the standard normal law."""
    return _invert(keys, first, count, _NORMAL, f32(0))


def gamma(keys: Keys, first: int, count: int, shape: float, mean: float) -> Floats:
    """Draw from the gamma law with a shape of at least one half."""
    return _invert(keys, first, count, _gamma_root(shape), f32(mean))


@kernel
def exponential(keys: Keys, first: int, count: int) -> Floats:
    """Draw from the exponential law with mean 1."""
    out, rows = np.empty(len(keys) * count, f32), 1 + _RUN // (count + 1)
    words = np.empty(rows * count, u32)
    for row in range(0, len(keys), rows):
        line = out[row * count :]
        for i in range(_fill(keys[row : row + rows], first, count, words)):
            line[i] = -log(unit(words[i]))
    return out.reshape(len(keys), count)


def noncentral(keys: Keys, first: int, count: int, shape: float, ratio: Floats | f32) -> Floats:
    """Draw the mean power of a fixed signal in noise of power 1, over ``shape`` complex samples.

    ``ratio`` is the signal's power. The result is noncentral chi-square with ``2 * shape`` degrees
    of freedom, over that number: all the signal lies along one of them.
    """
    power = normal(substreams(keys, 0), first, count)
    power *= f32(1 / math.sqrt(2 * shape))
    power += np.sqrt(ratio)
    power *= power
    if shape > 0.5:
        power += gamma(keys, first, count, shape - 0.5, 1 - 0.5 / shape)
    return power
