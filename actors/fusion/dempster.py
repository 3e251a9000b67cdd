"""Dempster-Shafer theory on the frame {busy, idle}.

With two hypotheses, Dempster's rule multiplies plausibilities. So busy outweighs idle exactly when
the sum of log(1 - m(idle)) - log(1 - m(busy)) is positive, and that sum is the score.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from crnsim.actors.fusion.additive import Additive
from crnsim.actors.fusion.reports import Reports
from crnsim.sim.arrays import Floats
from crnsim.sim.fastmath import ONE, f32, log_ndtr
from crnsim.sim.jit import kernel

_FARTHEST = f32(-1e15)  # in deviations; the sum of many squares of it still fits single precision


class Masses(NamedTuple):
    """Combined evidence. The first three add up to 1."""

    busy: Floats
    idle: Floats
    unknown: Floats
    conflict: Floats
    score: Floats  # 0 or more declares busy; total conflict gives 0


def combine_masses(busy: ArrayLike, idle: ArrayLike, discount: ArrayLike = 0.0) -> Masses:
    """Apply Dempster's rule along the first axis. Sources with NaN are left out.

    ``discount`` is the share of each source's mass that is first moved to ignorance.
    """
    kept = 1 - np.asarray(discount, float)
    on_busy, on_idle = (np.nan_to_num(kept * np.asarray(mass, float)) for mass in (busy, idle))
    with np.errstate(divide="ignore", invalid="ignore"):
        rests = 1 - on_idle, 1 - on_busy, np.maximum(1 - on_busy - on_idle, 0)
        may_be_busy, may_be_idle, unknown = (np.log(rest).sum(axis=0) for rest in rests)
        agreed = special.logsumexp(
            np.stack((may_be_busy, may_be_idle, unknown), axis=-1), axis=-1, b=[1, 1, -1]
        )
        some = np.isfinite(np.maximum(may_be_busy, may_be_idle))
        busy_or_unknown, idle_or_unknown, neither = (
            np.where(some, np.exp(part - agreed), 1) for part in (may_be_busy, may_be_idle, unknown)
        )
        conflict = np.where(some, -np.expm1(agreed), 1)
        score = np.where(some, may_be_busy - may_be_idle, 0)
    return Masses(busy_or_unknown - neither, idle_or_unknown - neither, neither, conflict, score)


class Ds(Additive):
    """Dempster's rule on every report, with masses from the Gaussian tails of the two states."""

    def terms(self, reports: Reports) -> Floats:
        return _evidence(reports.energy, *reports.panel.moments)


@kernel
def _evidence(
    energy: Floats, idle_mean: Floats, idle_sd: Floats, busy_mean: Floats, busy_sd: Floats
) -> Floats:
    out = np.empty_like(energy)
    for row in range(energy.shape[0]):
        idle, idle_scale = idle_mean[row], ONE / idle_sd[row]
        busy, busy_scale = busy_mean[row], ONE / busy_sd[row]
        for i in range(energy.shape[1]):
            above, below = (
                (energy[row, i] - idle) * idle_scale,
                (busy - energy[row, i]) * busy_scale,
            )
            above = _FARTHEST if above < _FARTHEST else above
            below = _FARTHEST if below < _FARTHEST else below
            out[row, i] = log_ndtr(above) - log_ndtr(below)
    return out
