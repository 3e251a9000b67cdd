"""What a classifier is shown of a window, by a receiver that knows the pulse and symbol rate."""

import numpy as np
from numpy.typing import ArrayLike

from crnsim.actors.classification.signals import OVERSAMPLING, pulse_response
from crnsim.actors.sensing.entropy import Entropy
from crnsim.actors.sensing.windows import TINY, as_windows, batches
from crnsim.sim.arrays import Array, Floats
from crnsim.sim.errors import InputError

#: The columns of ``measure``. The first three are logarithms.
FEATURES = "energy", "band_share", "entropy", "c20", "c40", "c42"

_LEAST_SAMPLES = 64
_LEAST_SIGNAL = 0.25  # of the symbols' power; it bounds the cumulants of noise


def measure(samples: ArrayLike) -> Floats:
    """Return [window, feature] for complex samples shaped [window, sample].

    The features are the mean power, the share of it that passes the matched filter, the statistic
    of the entropy detector, and three cumulants of the symbols, corrected for the noise.
    """
    windows = as_windows(samples)
    if windows.ndim != 2 or windows.shape[1] < _LEAST_SAMPLES:
        wanted = f"[window, sample], with {_LEAST_SAMPLES} samples or more"
        raise InputError(f"must be shaped {wanted}, got {windows.shape}", "samples")
    length = windows.shape[1] - windows.shape[1] % OVERSAMPLING
    out = np.empty((len(windows), len(FEATURES)))
    out[:, 2] = np.log(Entropy(samples=windows.shape[1]).statistic(windows))
    gain = pulse_response(length) / np.sqrt(OVERSAMPLING)
    stopped = gain < 0.05
    for batch in batches(len(windows), length):
        spectra = np.fft.fft(windows[batch, :length].astype(complex), norm="ortho")
        power = np.abs(spectra) ** 2 + TINY
        total, passed = power.mean(axis=1), (power * gain**2).mean(axis=1)
        out[batch, :2] = np.log(np.column_stack((total, passed / total)))
        filtered = np.fft.ifft(spectra * gain, norm="ortho")
        out[batch, 3:] = cumulants(_symbols(filtered), power[:, stopped].mean(axis=1))
    return out


def cumulants(symbols: Array, noise: Floats | float = 0.0) -> Floats:
    """Return |C20|, |C40| and C42 of each row, for unit signal power, given the noise's power."""
    square, power = symbols**2, np.abs(symbols) ** 2
    m20, m21 = square.mean(axis=1), power.mean(axis=1)
    c40 = (square**2).mean(axis=1) - 3 * m20**2
    c42 = (power**2).mean(axis=1) - np.abs(m20) ** 2 - 2 * m21**2
    signal = np.maximum(m21 - noise, _LEAST_SIGNAL * m21) + TINY
    return np.column_stack((np.abs(m20) / signal, np.abs(c40) / signal**2, c42 / signal**2))


def _symbols(filtered: Array) -> Array:
    """Keep one sample a symbol, at the timing that has the most power."""
    phases = filtered.reshape(len(filtered), -1, OVERSAMPLING)
    timing = (np.abs(phases) ** 2).sum(axis=1).argmax(axis=1)
    return np.asarray(phases[np.arange(len(phases)), :, timing])
