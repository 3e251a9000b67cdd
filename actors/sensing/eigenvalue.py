"""The maximum-minimum eigenvalue detector."""

import numpy as np
from pydantic import Field

from crnsim.actors.sensing.calibrated import CalibratedDetector
from crnsim.actors.sensing.extremes import eigenvalue_ratios
from crnsim.actors.sensing.windows import product
from crnsim.sim.arrays import Array, Floats
from crnsim.sim.jit import kernel


class Eigenvalue(CalibratedDetector):
    """The largest eigenvalue over the smallest, in dB, of the covariance of successive samples."""

    smoothing: int = Field(
        default=4, ge=2, le=16, description="Successive samples in each vector: the matrix's order"
    )

    @property
    def _terms(self) -> int:
        return self.samples - self.smoothing + 1

    @property
    def _least_terms(self) -> int:
        return 2 * self.smoothing  # With fewer the matrix is close to singular in noise alone.

    def _features(self, windows: Array) -> Array:
        return _covariance(windows, self.smoothing)

    def _score(self, features: Array) -> Floats:
        return np.asarray(-10 * np.log10(np.maximum(eigenvalue_ratios(features), 1e-12)))


@kernel
def _covariance(windows: Array, order: int) -> Array:
    """Return the lower triangle of each window's sample covariance."""
    terms = windows.shape[1] - order + 1
    out = np.zeros((len(windows), order, order), np.complex128)
    for window, x in enumerate(windows):
        for lag in range(order):
            later, total = x[lag:], 0j
            for i in range(terms - 1):
                total += product(later[i], x[i])
            # Down a diagonal, each sum gains one product and loses one.
            for i in range(order - lag):
                total += product(later[i + terms - 1], x[i + terms - 1])
                out[window, i + lag, i] = total * (1 / terms)
                total -= product(later[i], x[i])
    return out
