"""The default rule: SVMs judge each user's recent conduct, and Dempster's rule weighs it so."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, field_validator
from scipy import special

from crnsim.actors.fusion import conduct, honesty
from crnsim.actors.fusion.additive import TargetPf
from crnsim.actors.fusion.conduct import FEATURES, offset, study
from crnsim.actors.fusion.factors import WINDOW
from crnsim.actors.fusion.honesty import remember
from crnsim.actors.fusion.reports import Panel, Reports
from crnsim.actors.fusion.rule import BatchRule
from crnsim.actors.sensing import Detector
from crnsim.sim.arrays import Array, Floats, Ints, State
from crnsim.sim.clock import windows
from crnsim.sim.errors import InputError
from crnsim.sim.fastmath import HALF, ONE, ZERO, clip, exp, f32, log
from crnsim.sim.jit import inline, kernel

#: How far the SVMs believe that a user is honest, that it is honest but for a steady offset, and
#: that it inverts. Each is from 0 to 1.
HONEST, SHIFTED, INVERTED = range(3)
_LINE = np.dtype([(name, f32) for name in ("slope", "zero", "low", "high")])


class SvmDs(BatchRule):
    """Each user has a reliability from -1 to 1, set every 32 slots with no ground truth.

    A report puts the mass ``|reliability| (1 - exp(-|LLR|))`` on the state that it favours, or on
    the other if the reliability is negative, and the rest on ignorance. A user who
    only adds a steady offset is flagged, and still heard with that offset removed.
    """

    pf: TargetPf = None
    classifier: Any = Field(
        default=None, description="An unfitted scikit-learn classifier to use in place of the SVMs"
    )
    worlds: int = Field(
        default=60, ge=30, le=10_000, description="Simulated centers that it is trained on"
    )

    @field_validator("classifier")
    @classmethod
    def _can_learn(cls, value: Any) -> Any:
        if value is not None and (isinstance(value, type) or not hasattr(value, "fit")):
            raise InputError(f"must be a scikit-learn classifier, such as SVC(), got {value!r}")
        return value

    def bytes_a_row(self) -> int:
        return 400

    def train(self, detector: Detector, snr: Floats) -> State:
        if self.classifier is None:
            weights = json.loads(Path(__file__).with_name("svm_ds.json").read_bytes())
            return {"weights": np.array(weights, f32)}
        from crnsim.actors.fusion.curriculum import teach

        return {"classifiers": teach(self.classifier, self.worlds)}

    def start(self, panel: Panel, model: State) -> State:
        beliefs = np.tile(np.array([1, 1, 0], f32), (len(panel.user), 1))
        return model | conduct.blank(panel.bounds) | {"beliefs": beliefs}

    def fuse(self, reports: Reports) -> Floats:
        state, panel, block = reports.state, reports.panel, reports.block
        custom = "classifiers" in state
        weights = state.get("weights", np.empty((0, FEATURES + 1), f32))
        features = np.zeros((len(panel.user), FEATURES), f32)
        scores = np.zeros((len(panel.covered), block.length), f32)
        knowledge = panel.derived(_lines), panel.derived(honesty.expectations)
        memory = state["window"], state["users"], state["groups"], state["beliefs"]
        fixed: tuple[Any, ...] = (
            panel.bounds,
            panel.covered,
            *honesty.units(panel.detector),
            *knowledge,
            *memory,
            *(weights, features, scores),
        )
        # Only what Python must do between windows keeps the kernel from taking the whole block.
        for part in windows(block, WINDOW) if custom or self.pf else [block]:
            span = part.first - block.first, part.end - block.first
            if self.pf:
                scores[:, slice(*span)] -= _thresholds(panel, state["beliefs"], self.pf)[:, None]
            _fuse(reports.energy, block.first, *span, *fixed)
            if custom and part.end % WINDOW == 0 and len(features):
                for verdict, model in enumerate(state["classifiers"]):
                    state["beliefs"][:, verdict] = _belief(model, features)
        return scores

    def rate(self, panel: Panel, state: State) -> Floats:
        trust = state["beliefs"][:, HONEST] - state["beliefs"][:, INVERTED]
        return np.where(state["users"][0]["count"] > 0, trust, np.nan)


def _lines(panel: Panel) -> Array:
    """Return each row's likelihood ratio, and the range beyond which a report counts no more."""
    idle_mean, idle_sd, busy_mean, busy_sd = panel.moments
    lines = np.empty(len(panel.snr), _LINE)
    lines["slope"], lines["zero"] = panel.law.llr_line(panel.snr)
    lines["low"], lines["high"] = idle_mean - 4 * idle_sd, busy_mean + 4 * busy_sd
    if panel.detector.report == "vote":
        lines["low"], lines["high"] = 0, 1
    return lines


def _belief(classifier: Any, features: Floats) -> Floats:
    """Return a classifier's verdicts on the scale of an SVM's margin, limited to 0 and 1."""
    if hasattr(classifier, "predict_proba"):
        margin = 2 * classifier.predict_proba(features)[:, 1] - 1
    else:
        margin = getattr(classifier, "decision_function", None)
        margin = margin(features) if margin else 2.0 * classifier.predict(features) - 1
    return np.asarray(np.clip(0.5 + margin, 0, 1))


def _thresholds(panel: Panel, beliefs: Floats, pf: float) -> Floats:
    """Return each group's cut, from the first three cumulants of its idle score."""
    reliability = _reliability(*beliefs.T)
    mean, variance, third = (
        np.bincount(panel.group, np.abs(reliability) ** power * cumulant, len(panel.covered))
        for power, cumulant in enumerate(panel.derived(_idle_cumulants), start=1)
    )
    # A loud, steady signal leaves the idle score less spread than single precision resolves.
    variance, z = np.maximum(variance, (1e-6 * mean) ** 2), -special.ndtri(pf)
    return np.asarray(mean + z * np.sqrt(variance) + (z * z - 1) * third / (6 * variance + 1e-30))


def _idle_cumulants(panel: Panel) -> tuple[Floats, Floats, Floats]:
    lines, (values, chances) = panel.derived(_lines), panel.law.idle_values()
    mean = values @ chances
    second, third = ((values - mean) ** power @ chances for power in (2, 3))
    slope = lines["slope"].astype(float)
    return slope * (mean - lines["zero"]), slope**2 * second, slope**3 * third


@inline
def _reliability(honest: Any, shifted: Any, inverted: Any) -> Any:
    return np.maximum(honest, shifted) - inverted


@inline
def _add_evidence(energy: Floats, line: Any, reliability: f32, shift: f32, scores: Floats) -> None:
    """Add one user's terms, log(1 - m(idle)) - log(1 - m(busy)), to its group's scores."""
    slope, trust = line.slope * np.sign(reliability), abs(reliability)
    zero, low, high = line.zero + shift, line.low + shift, line.high + shift
    if trust == ONE:
        for i in range(len(energy)):
            llr = slope * (clip(energy[i], low, high) - zero)
            scores[i] += llr if llr == llr else ZERO
    elif trust:
        for i in range(len(energy)):
            llr = slope * (clip(energy[i], low, high) - zero)
            weight = -log(ONE - trust + trust * exp(-abs(llr)))
            scores[i] += weight if llr > 0 else (-weight if llr < 0 else ZERO)


@inline
def _verdict(weights: Floats, features: Floats) -> f32:
    margin = weights[FEATURES]
    for k in range(FEATURES):
        margin += weights[k] * features[k]
    return f32(clip(HALF + margin, ZERO, ONE))


@kernel
def _fuse(
    energy: Floats,
    first_slot: int,
    begin: int,
    end: int,
    bounds: Ints,
    covered: Array,
    origin: f32,
    unit: f32,
    lines: Array,
    honest: Array,
    window: Floats,
    users: Array,
    groups: Array,
    beliefs: Floats,
    weights: Floats,
    features: Floats,
    scores: Floats,
) -> None:
    """Score the columns from ``begin`` to ``end``, and judge the users after each full window."""
    for group in range(len(scores)):
        top, bottom = bounds[group], bounds[group + 1]
        left = begin
        while left < end and covered[group]:
            place = (first_slot + left) % WINDOW
            right = min(end, left + WINDOW - place)
            for row in range(top, bottom):
                reports = energy[row, left:right]
                sure, shifted, inverted = beliefs[row, 0], beliefs[row, 1], beliefs[row, 2]
                reliability = _reliability(sure, shifted, inverted)
                shift = max(shifted - sure, ZERO) / max(shifted, f32(1e-6)) * unit
                shift *= offset(honest[row], users[0, row], groups[0, group])
                _add_evidence(reports, lines[row], reliability, shift, scores[group, left:right])
                remember(reports, origin, unit, window[row, place:])
            if place + right - left == WINDOW:
                rows = slice(top, bottom)
                study(window[rows], honest[rows], users, groups, top, group, features[rows])
                for verdict in range(len(weights)):
                    for row in range(top, bottom):
                        beliefs[row, verdict] = _verdict(weights[verdict], features[row])
            left = right
