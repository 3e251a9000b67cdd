"""Defences that weigh each user by how often it has agreed with the center's own decisions."""

import math

import numpy as np
from pydantic import Field

from crnsim.actors.fusion.deviations import Limit, clipped_llr
from crnsim.actors.fusion.reports import Panel, Reports, by_slot
from crnsim.actors.fusion.rule import BatchRule
from crnsim.sim.arrays import Floats, Ints, State
from crnsim.sim.fastmath import HALF, ONE, TWO, ZERO, clip, f32
from crnsim.sim.jit import inline, kernel

_RECENTER_SLOTS = 64


class BetaReputation(BatchRule):
    """Weighs likelihood ratios by a Beta estimate of each user's rate of agreement.

    Slots declared idle and busy are counted apart, and the reputation is the mean of the two rates,
    so that a user cannot earn one by always naming the commoner state.
    """

    memory: float = Field(
        default=100, ge=1, le=1e6, description="Reports over which each count fades by a factor e"
    )
    cut: float = Field(default=0.53, ge=0, le=1, description="The reputation that weighs one half")
    ramp: float = Field(
        default=0.06, ge=1e-6, le=2, description="The span of reputation from no weight to full"
    )
    recenter: bool = Field(
        default=True,
        description="Judge users by whether the score is above its running mean, not above 0. "
        "Otherwise liars who hold the decision at one state earn the best reputations",
    )
    limit: Limit = 4

    def start(self, panel: Panel, model: State) -> State:
        rows = len(panel.user)
        return {
            "agreed": np.zeros((2, rows), f32),  # in idle slots, and in busy ones
            "judged": np.zeros((2, rows), f32),
            "weight": np.full(rows, _weight(HALF, f32(self.cut), f32(self.ramp)), f32),
            "usual": np.zeros(len(panel.covered), f32),
        }

    def fuse(self, reports: Reports) -> Floats:
        llr, state = _ratios(reports, self.limit), reports.state
        memory = state["agreed"], state["judged"], state["weight"], state["usual"]
        keep, drift = math.exp(-1 / self.memory), self.recenter / _RECENTER_SLOTS
        settings = tuple(map(f32, (keep, drift, self.cut, self.ramp)))
        return _beta(llr, reports.panel.bounds, memory, settings)

    def rate(self, panel: Panel, state: State) -> Floats:
        return np.where(state["judged"].any(axis=0), state["weight"], np.nan)

    def bytes_a_row(self) -> int:
        return 20


class Wsprt(BatchRule):
    """The weighted sequential probability ratio test, after Chen, Park and Bian.

    It takes a slot's reports in the order of the users until the sum crosses a threshold. If they
    run out first, the sign of the sum decides.
    """

    pf: float = Field(default=1e-5, ge=1e-30, lt=0.5, description="Target false-alarm rate")
    miss: float = Field(default=1e-5, ge=1e-30, lt=0.5, description="Target rate of misses")
    grace: float = Field(
        default=5.51, gt=0, le=1e6, description="A reputation this far below 0 weighs nothing"
    )
    cap: int = Field(default=30, ge=1, le=1 << 24, description="Reputations stay within this of 0")
    limit: Limit = 2

    def start(self, panel: Panel, model: State) -> State:
        return {"reputation": np.zeros(len(panel.user), f32)}

    def fuse(self, reports: Reports) -> Floats:
        llr, reputation = _ratios(reports, self.limit), reports.state["reputation"]
        low, high = math.log(self.miss / (1 - self.pf)), math.log((1 - self.miss) / self.pf)
        settings = map(f32, (low, high, self.grace, self.cap))
        return _wsprt(llr, reports.panel.bounds, reputation, *settings)

    def rate(self, panel: Panel, state: State) -> Floats:
        """Return 1 from a reputation of 0 up, falling to 0 where the weight does."""
        return np.asarray(np.clip(1 + state["reputation"] / self.grace, 0, 1))

    def bytes_a_row(self) -> int:
        return 4


def _ratios(reports: Reports, limit: float) -> Floats:
    """Return them shaped [slot, row]. A missing report becomes 0, which favours neither state."""
    return by_slot(clipped_llr(reports, limit), ZERO)


@inline
def _agreement(llr: f32, score: f32) -> f32:
    """Return 1 if a report favours the state that a score declares, -1 if the other, else 0."""
    towards = llr if score >= ZERO else -llr
    return ONE if towards > ZERO else (-ONE if towards < ZERO else ZERO)


@inline
def _weight(reputation: f32, cut: f32, ramp: f32) -> f32:
    """Never quite 0, so that a center which distrusts everyone still decides, and can recover."""
    return f32(clip(HALF + (reputation - cut) / ramp, f32(1e-3), ONE))


@kernel
def _beta(
    llr: Floats, bounds: Ints, memory: tuple[Floats, ...], settings: tuple[f32, ...]
) -> Floats:
    agreed, judged, weight, usual = memory
    keep, drift, cut, ramp = settings
    scores = np.empty((len(usual), len(llr)), f32)
    for slot in range(len(llr)):
        for group in range(len(usual)):
            rows = range(np.uint64(bounds[group]), np.uint64(bounds[group + 1]))
            score = ZERO
            for row in rows:
                score += weight[row] * llr[slot, row]
            scores[group, slot], excess = score, score - usual[group]
            usual[group] += drift * excess
            busy = np.uint64(excess >= ZERO)
            for row in rows:
                agrees = _agreement(llr[slot, row], excess)
                fade = keep if agrees != ZERO else ONE
                agreed[busy, row] = fade * agreed[busy, row] + max(agrees, ZERO)
                judged[busy, row] = fade * judged[busy, row] + abs(agrees)
        for row in range(len(weight)):
            when_idle = (agreed[0, row] + ONE) / (judged[0, row] + TWO)
            when_busy = (agreed[1, row] + ONE) / (judged[1, row] + TWO)
            weight[row] = _weight(HALF * (when_idle + when_busy), cut, ramp)
    return scores


@kernel
def _wsprt(
    llr: Floats, bounds: Ints, reputation: Floats, low: f32, high: f32, grace: f32, cap: f32
) -> Floats:
    scores = np.empty((len(bounds) - 1, len(llr)), f32)
    for slot in range(len(llr)):
        for group in range(len(scores)):
            rows = range(np.uint64(bounds[group]), np.uint64(bounds[group + 1]))
            best, score = -grace, ZERO
            for row in rows:
                best = max(best, reputation[row] if llr[slot, row] != ZERO else best)
            scale = ONE / (best + grace) if best > -grace else ZERO
            for row in rows:
                score += max(reputation[row] + grace, ZERO) * scale * llr[slot, row]
                if not low < score < high:
                    break
            scores[group, slot] = score
            for row in rows:
                moved = reputation[row] + _agreement(llr[slot, row], score)
                reputation[row] = clip(moved, -cap, cap)
    return scores
