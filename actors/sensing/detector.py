"""The interface of a detector, and the law of its one-bit reports."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field
from scipy import special

from crnsim.sim.arrays import Floats, Keys
from crnsim.sim.clock import Block
from crnsim.sim.draws import substreams, uniform
from crnsim.sim.errors import InputError
from crnsim.sim.fastmath import ONE, TWO, exp, f32
from crnsim.sim.jit import kernel
from crnsim.sim.params import Component, Seconds

_LOUDEST_DB = 200  # Reports are in single precision, and a fade or a long window adds to this.


class ReportLaw(ABC):
    """What a center assumes of an honest report, at a mean SNR (linear) and with no fading."""

    @property
    @abstractmethod
    def threshold(self) -> float:
        """A report above this is a vote for busy."""

    @abstractmethod
    def moments(self, snr: Floats) -> tuple[Floats, Floats]:
        """Return the mean and standard deviation. An SNR of 0 gives those of an idle channel."""

    @abstractmethod
    def pd(self, snr: Floats) -> Floats:
        """Return the chance of a vote for busy. An SNR of 0 gives the false-alarm rate."""

    @abstractmethod
    def llr_line(self, snr: Floats) -> tuple[Floats, Floats]:
        """Return the slope and the zero of the log-likelihood ratio, or of a line close to it."""

    @abstractmethod
    def idle_values(self) -> tuple[Floats, Floats]:
        """Return the idle law as a short list of values and their probabilities."""

    def llr(self, values: Floats, snr: Floats) -> Floats:
        """Return the log-likelihood ratios of reports shaped [user, slot]."""
        slope, zero = (part.astype(values.dtype)[:, None] for part in self.llr_line(snr))
        return slope * (values - zero)


class Detector(Component, ReportLaw):
    """Turns the signal power in a sensing window into one number."""

    samples: int = Field(default=50, ge=1, le=1_000_000, description="Taken in each sensing window")
    pf: float = Field(
        default=0.1, ge=1e-12, lt=1, description="False-alarm rate of each user's own vote"
    )
    report: Literal["energy", "vote"] = Field(
        default="energy", description="Whether users send the number itself, or one bit"
    )
    sensing_s: Seconds = Field(
        default=0, description="Length of the quiet window that opens each slot"
    )
    noise_uncertainty_db: float = Field(
        default=0,
        ge=0,
        le=30,
        description="Each window's noise power is uniform within this of nominal",
    )

    @classmethod
    def default_kind(cls) -> str:
        return "energy"

    @abstractmethod
    def measure(self, snr: Floats, keys: Keys, block: Block) -> Floats:
        """Return the statistic for each instantaneous SNR in [sensor, slot], which it may reuse."""

    def noise_power(self, keys: Keys, block: Block) -> Floats | f32:
        """Return the noise power over nominal in each [sensor, slot]. It spends substream 1."""
        if not self.noise_uncertainty_db:
            return ONE
        reach = f32(self.noise_uncertainty_db * math.log(10) / 10)
        return _log_uniform(uniform(substreams(keys, 1), *block), reach)

    @property
    def span(self) -> float:
        """The top of the range in which a corrupt statistic falls."""
        return 2 * self.threshold

    def partial_share(self, filled: Floats, draws: Floats) -> Floats:
        """Return the share of its power that a signal adds when it fills part of the window."""
        return filled

    def vote(self, statistic: Floats) -> Floats:
        """Return 1 for busy and 0 for idle."""
        return (statistic > np.float32(self.threshold)).astype(np.float32)

    def send(self, statistic: Floats) -> Floats:
        """Return what an honest user reports."""
        return self.vote(statistic) if self.report == "vote" else statistic

    @property
    def law(self) -> ReportLaw:
        """The law of what users send."""
        return VoteLaw(self) if self.report == "vote" else self


@dataclass(frozen=True)
class VoteLaw(ReportLaw):
    """The law of a detector's votes."""

    detector: ReportLaw

    @property
    def threshold(self) -> float:
        return 0.5

    def pd(self, snr: Floats) -> Floats:
        # Short of certainty, so that no single vote weighs infinitely.
        return np.clip(self.detector.pd(snr), 1e-12, 1 - 1e-12)

    def moments(self, snr: Floats) -> tuple[Floats, Floats]:
        pd = self.pd(snr)
        return pd, np.sqrt(pd * (1 - pd))

    def weights(self, snr: Floats) -> tuple[Floats, Floats]:
        """Return the log-likelihood ratios of a vote for idle and of a vote for busy."""
        pd, pf = self.pd(snr), self.pd(np.zeros(1))
        return np.log1p(-pd) - np.log1p(-pf), np.log(pd / pf)

    def llr_line(self, snr: Floats) -> tuple[Floats, Floats]:
        return line_through(np.zeros(1), np.ones(1), *self.weights(snr))

    def idle_values(self) -> tuple[Floats, Floats]:
        pf = self.pd(np.zeros(1))[0]
        return np.array([0.0, 1.0]), np.array([1 - pf, pf])


def check_snr(snr: Floats) -> None:
    """Raise ``InputError`` if a mean SNR, linear, is too high to compute with."""
    if (loudest := float(snr.max(initial=0))) > 1.0001 * 10 ** (_LOUDEST_DB / 10):
        raise InputError(
            f"a user's mean SNR is {10 * math.log10(loudest):.1f} dB, and the limit is "
            f"{_LOUDEST_DB} dB; lower snr_db, power_dbm or boost_db"
        )


def line_through(x0: Floats, x1: Floats, y0: Floats, y1: Floats) -> tuple[Floats, Floats]:
    """Return the slope and the zero of a rising line. A flat one has slope 0 and its zero at x0."""
    rises = (y1 > y0) & (x1 > x0)
    slope = np.where(rises, y1 - y0, 0) / np.where(rises, x1 - x0, 1)
    return slope, x0 - np.where(rises, y0, 0) / np.where(rises, slope, 1)


def idle_cells(pf: float) -> Floats:
    """Return the rising tail probabilities that cut an idle law into cells."""
    # Cells are narrow in both tails, and one ends at the threshold, so that votes are exact.
    return np.sort(np.append(special.ndtr(np.linspace(-7, 7, 400)), [0, pf, 1]))


def noncentral_tail(cut: Floats | float, shape: float, signal: Floats) -> Floats:
    """Return the chance that a fixed signal's energy, in ``shape`` units of noise, passes a cut."""
    from scipy.stats import ncx2

    # Far above the cut detection is certain, and the series for it is slow.
    centrality = np.minimum(2 * signal, (np.sqrt(2 * cut) + 10) ** 2)
    return np.asarray(ncx2.sf(2 * cut, 2 * shape, centrality))


@kernel
def _log_uniform(draws: Floats, reach: f32) -> Floats:
    for row in range(draws.shape[0]):
        for i in range(draws.shape[1]):
            draws[row, i] = exp((TWO * draws[row, i] - ONE) * reach)
    return draws
