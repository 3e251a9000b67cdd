"""The energy detector, drawn from its exact law with no waveform."""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy import special

from crnsim.actors.sensing.detector import Detector, idle_cells, line_through, noncentral_tail
from crnsim.actors.sensing.windows import each_window, mean_product
from crnsim.sim import laws
from crnsim.sim.arrays import Floats, Keys
from crnsim.sim.clock import Block
from crnsim.sim.fastmath import ONE, TWO, f32, log
from crnsim.sim.jit import kernel


class Energy(Detector):
    """The sum of squared samples, in units of the nominal noise power: ``samples`` when idle."""

    signal: Literal["gaussian", "constant"] = Field(
        default="gaussian",
        description="The primary's waveform: noise-like, or of constant envelope",
    )
    sampling: Literal["complex", "real"] = Field(
        default="complex", description="The kind of samples"
    )

    @property
    def shape(self) -> float:
        """Half the degrees of freedom: the shape of the idle gamma law."""
        return self.samples if self.sampling == "complex" else self.samples / 2

    @property
    def _scale(self) -> float:
        return self.samples / self.shape

    @property
    def threshold(self) -> float:
        return float(special.gammainccinv(self.shape, self.pf)) * self._scale

    @property
    def span(self) -> float:
        return 2 * self.samples

    def statistic(self, samples: ArrayLike) -> Floats:
        """Return the energy of each row of [window, sample], scaled to a noise power of 1."""
        return each_window(lambda x: self.samples * mean_product(x, x).real, samples, self.samples)

    def measure(self, snr: Floats, keys: Keys, block: Block) -> Floats:
        noise = self.noise_power(keys, block)
        if self.signal == "gaussian":
            snr += noise
            snr *= laws.gamma(keys, *block, self.shape, self.samples)
            return snr
        snr /= noise
        energy = laws.noncentral(keys, *block, self.shape, snr)
        energy *= noise * f32(self.samples)
        return energy

    def partial_share(self, filled: Floats, draws: Floats) -> Floats:
        if self.signal == "constant":
            return filled
        # The filled samples hold a beta share of a gamma total, independent of that total.
        return np.asarray(special.betaincinv(self.shape * filled, self.shape * (1 - filled), draws))

    def moments(self, snr: Floats) -> tuple[Floats, Floats]:
        spread = 1 + snr if self.signal == "gaussian" else np.sqrt(1 + 2 * snr)
        return self.samples * (1 + snr), spread * math.sqrt(self.samples * self._scale)

    def pd(self, snr: Floats) -> Floats:
        cut = self.threshold / self._scale
        if self.signal == "gaussian":
            return np.asarray(special.gammaincc(self.shape, cut / (1 + snr)))
        return noncentral_tail(cut, self.shape, self.shape * snr)

    def llr_line(self, snr: Floats) -> tuple[Floats, Floats]:
        if self.signal == "gaussian":
            # log(1 + snr) / snr, which is 1 at an SNR of 0.
            zero = self.samples * (1 + snr) / special.exprel(np.log1p(snr))
            return snr / (1 + snr) / self._scale, zero
        means = self.samples * np.column_stack((np.ones_like(snr), 1 + snr))
        return line_through(*means.T, *self.llr(means, snr).T)

    def llr(self, values: Floats, snr: Floats) -> Floats:
        if self.signal == "gaussian":
            return super().llr(values, snr)
        single = np.ascontiguousarray(values, f32)
        return _constant_llr(single, snr.astype(f32), f32(self.shape), f32(self._scale))

    def idle_values(self) -> tuple[Floats, Floats]:
        above = idle_cells(self.pf)
        edges = special.gammainccinv(self.shape, above)
        chances, moment = np.diff(above), np.diff(special.gammaincc(self.shape + 1, edges))
        kept = chances > 1e-14
        return self.samples * moment[kept] / chances[kept], chances[kept]


@kernel
def _constant_llr(energy: Floats, snr: Floats, shape: f32, scale: f32) -> Floats:
    """log 0F1(; k; k snr E) - k snr, with the saddle-point form of the Bessel series."""
    out = np.empty_like(energy)
    for row in range(energy.shape[0]):
        gain, signal = f32(4) * snr[row] / (shape * scale), shape * snr[row]
        # A loud signal's product with its energy is counted in a larger unit, or it would overflow.
        one = ONE if gain < f32(1e6) else f32(2.0**-50)
        gain *= one * one
        for i in range(energy.shape[1]):
            grown = gain * energy[row, i]
            excess = grown / (one * (one + np.sqrt(one * one + grown)))
            half = ONE + excess / TWO
            # The last term puts back what rounding took from `half`, which `shape` magnifies.
            log_half = log(half) + (excess / TWO - (half - ONE)) / half
            out[row, i] = (
                shape * excess - (shape - ONE) * log_half - log(ONE + excess) / TWO - signal
            )
    return out
