"""Working through windows of complex samples, a cache's worth at a time."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from crnsim.sim.arrays import Array, Floats
from crnsim.sim.errors import InputError
from crnsim.sim.jit import inline, kernel

_BATCH_SAMPLES = 1 << 16
_LARGEST_SAMPLE = 1e15  # Its square still fits single precision.

#: The least statistic, and what keeps a silent window from dividing by zero.
TINY = float(np.finfo(np.float32).tiny)


def batches(windows: int, length: int) -> Iterator[slice]:
    """Split windows of ``length`` samples into runs that fit the cache, or into single ones."""
    step = max(1, _BATCH_SAMPLES // length)
    return (slice(first, min(first + step, windows)) for first in range(0, windows, step))


def as_windows(samples: ArrayLike) -> Array:
    """Return a user's samples as one array."""
    try:
        return np.asarray(samples)
    except ValueError:
        raise InputError("every window must have the same length", "samples") from None


def each_window(statistic: Callable[[Array], Floats], samples: ArrayLike, length: int) -> Floats:
    """Check a user's samples, and return the statistic of each window."""
    array = as_windows(samples)
    if array.dtype.kind not in "iufc" or array.shape[1:] != (length,):
        got = f"{array.dtype} shaped {array.shape}"
        raise InputError(f"must be numbers shaped [window, {length}], got {got}", "samples")
    out = np.empty(len(array), np.float32)
    for batch in batches(len(array), length):
        sound = (np.abs(array[batch]) <= np.float32(_LARGEST_SAMPLE)).all(axis=1)
        if not sound.all():
            place = f"window {batch.start + sound.argmin()}"
            raise InputError(f"{place} holds NaN or a value over {_LARGEST_SAMPLE:g}", "samples")
        out[batch] = np.maximum(statistic(np.array(array[batch], np.complex64, order="C")), TINY)
    return out


def spectrum(windows: Array, length: int) -> Array:
    """Return the unitary Fourier transform of each window's first ``length`` samples."""
    from scipy import fft

    return np.asarray(fft.fft(windows, length, norm="ortho"))


@inline
def product(a: complex, b: complex) -> complex:
    """Return ``a`` times the conjugate of ``b``, in double precision."""
    return np.complex128(a) * np.complex128(b).conjugate()


@kernel
def mean_product(a: Array, b: Array) -> Array:
    """Return the mean of ``a`` times the conjugate of ``b`` in each row. One ``b`` may serve all.

    A matrix product would round a row differently according to how many others came with it.
    """
    out = np.empty(len(a), np.complex128)
    for row in range(len(a)):
        left, right, total = a[row], b[min(row, len(b) - 1)], 0j
        for i in range(len(left)):
            total += product(left[i], right[i])
        out[row] = total * (1 / len(left))
    return out
