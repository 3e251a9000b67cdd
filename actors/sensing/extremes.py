"""The ends of the spectra of many small matrices, for which LAPACK's set-up outweighs the work."""

import numpy as np

from crnsim.sim.arrays import Array, Floats
from crnsim.sim.jit import inline, kernel

_HALVINGS = 52
_AT_ONCE = 64


@kernel
def eigenvalue_ratios(matrices: Array) -> Floats:
    """Return the smallest eigenvalue over the largest, given the lower triangles of covariances.

    A matrix of zeros gives 1, and a singular one about 1e-16.
    """
    count, order = matrices.shape[:2]
    ratios = np.empty(count)
    diagonal, beside = np.zeros((order, _AT_ONCE)), np.zeros((order, _AT_ONCE))
    work = np.empty((order + 2, order), np.complex128)
    for first in range(0, count, _AT_ONCE):
        some = min(_AT_ONCE, count - first)
        for k in range(some):
            _reduce(matrices[first + k], work, diagonal, beside, k)
        smallest, largest = _bisect(diagonal, beside, 1.0), _bisect(diagonal, beside, -1.0)
        for k in range(some):
            ratios[first + k] = smallest[k] / largest[k]
    return ratios


@inline
def _reduce(lower: Array, work: Array, diagonal: Floats, beside: Floats, place: int) -> None:
    """Scale a matrix to a trace of 1, and make it tridiagonal by Householder's reflections.

    Sets one column of ``diagonal``, and of ``beside``: the squares of the entries to its left.
    """
    order, trace = len(lower), 1e-300
    axis, image = order, order + 1  # Two more rows of `work`.
    for i in range(order):
        trace += lower[i, i].real
    for i in range(order):
        for j in range(i + 1):
            work[i, j] = lower[i, j] * (1 / trace)
            work[j, i] = work[i, j].conjugate()
    for k in range(1, order):
        rest, square = range(k, order), 0.0
        for i in rest:
            work[axis, i] = entry = work[i, k - 1]
            square += entry.real**2 + entry.imag**2
        beside[k, place] = square
        if k == order - 1 or square < 1e-100:
            continue
        head, length = work[axis, k], np.sqrt(square)
        size = np.sqrt(head.real**2 + head.imag**2)
        work[axis, k] = head * (1 + length / size) if size else length
        weight, along = 1 / (length * (length + size)), 0.0
        for i in rest:
            total = 0j
            for j in rest:
                total += work[i, j] * work[axis, j]
            work[image, i] = total * weight
            along += (work[axis, i].conjugate() * work[image, i]).real
        for i in rest:
            work[image, i] -= weight * along / 2 * work[axis, i]
        for i in rest:
            for j in rest:
                work[i, j] -= work[axis, i] * work[image, j].conjugate()
                work[i, j] -= work[image, i] * work[axis, j].conjugate()
    for i in range(order):
        diagonal[i, place] = work[i, i].real


@kernel
def _bisect(diagonal: Floats, beside: Floats, sign: float) -> Floats:
    """Return each column's smallest eigenvalue, or with a sign of -1 its largest, from 0 to 1.

    A guess lies beyond that end if the pivots of the matrix less the guess all have this sign.
    """
    count = diagonal.shape[1]
    guess, pivot, step = np.full(count, 0.5), np.empty(count), 0.5
    for _ in range(_HALVINGS):
        for k in range(count):
            pivot[k] = sign * (diagonal[0, k] - guess[k])
        for i in range(1, len(diagonal)):
            for k in range(count):
                following = sign * (diagonal[i, k] - guess[k]) - beside[i, k] / pivot[k]
                pivot[k] = following if pivot[k] > 0 else -1.0
        step /= 2
        for k in range(count):
            guess[k] += sign * step if pivot[k] > 0 else -sign * step
    return guess
