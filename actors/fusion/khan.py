"""The scheme of Khan et al. (2020), as far as the paper lets it be reconstructed."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from crnsim.actors.attacks import AlwaysNo, AlwaysYes
from crnsim.actors.fusion import honesty, passes
from crnsim.actors.fusion.dempster import Ds
from crnsim.actors.fusion.rehearsal import SEED, rehearse
from crnsim.actors.fusion.reports import Panel, Reports
from crnsim.actors.sensing import Detector
from crnsim.sim.arrays import Floats, Ints, State
from crnsim.sim.draws import fixed_uniform
from crnsim.sim.fastmath import NAN, f32
from crnsim.sim.jit import kernel
from crnsim.sim.propagation import Propagation

_TRAINING_REPORTS = 2000
_LINEAR_DEVIATIONS, _LOUDEST_FEATURE = 8, 10
_LIARS = {"yes": AlwaysYes(), "no": AlwaysNo()}


class Khan2020(Ds):
    """An SVM rejects single reports by their energy; Dempster's rule combines the others."""

    kernel: Literal["rbf", "linear"] = Field(default="rbf", description="The paper's is linear")
    c: float = Field(
        default=1, gt=0, le=1e3, description="The SVM's penalty on points inside the margin"
    )
    trained_on: list[Literal["yes", "no"]] = Field(
        default=["yes", "no"],
        min_length=1,
        description="The attacks that make up 40% of the training set",
    )

    def training_set(self, detector: Detector, snr: Floats) -> tuple[Floats, Ints]:
        """Return single reports, and 1 for each honest one or -1 for each lie."""
        users = np.arange(_TRAINING_REPORTS)
        snr = snr[(fixed_uniform(SEED, "snr", users) * len(snr)).astype(int)]
        busy = fixed_uniform(SEED, "busy", users)[:, None] < 0.5
        liars, honest = np.split(users, [len(users) * 2 // 5])
        attacks = [_LIARS[kind] for kind in self.trained_on]
        casts = zip([*attacks, None], [*np.array_split(liars, len(attacks)), honest], strict=True)
        reports = [
            rehearse(detector, act, snr[who], busy[who], who, Propagation()) for act, who in casts
        ]
        return np.concatenate(reports)[:, 0], np.where(users < len(liars), -1, 1)

    def train(self, detector: Detector, snr: Floats) -> State:
        from sklearn.svm import SVC

        energy, labels = self.training_set(detector, snr)
        origin, unit = honesty.units(detector)
        # Nearly linear for weak signals. Without it, a strong one would leave the kernel too wide
        # to tell an idle channel from a lie.
        feature = np.arcsinh((energy.astype(float) - origin) / (_LINEAR_DEVIATIONS * unit))
        feature = np.minimum(feature, _LOUDEST_FEATURE)
        mean, spread = feature.mean(), feature.std()
        svm = SVC(kernel=self.kernel, C=self.c, class_weight="balanced")
        svm.fit((feature[:, None] - mean) / spread, labels)

        # On one feature any classifier is a list of cuts, which is far quicker to apply.
        def accepts(points: Floats) -> Ints:
            points = np.minimum(points, (_LOUDEST_FEATURE - mean) / spread)
            return np.asarray(svm.predict(points[:, None]) > 0)

        grid = np.sinh(np.linspace(-8, 8, 1001))
        verdicts = accepts(grid)
        changes = np.flatnonzero(np.diff(verdicts))
        low, high = grid[changes], grid[changes + 1]
        for _ in range(24 if len(changes) else 0):
            middle = (low + high) / 2
            same = accepts(middle) == verdicts[changes]
            low, high = np.where(same, middle, low), np.where(same, high, middle)
        found = origin + _LINEAR_DEVIATIONS * unit * np.sinh((mean + spread * low).clip(-60, 60))
        cuts = np.concatenate(([-np.inf] * int(verdicts[0]), found, [np.inf]))
        return {"accepted": cuts[: len(cuts) // 2 * 2].reshape(-1, 2).astype(f32)}

    def start(self, panel: Panel, model: State) -> State:
        return super().start(panel, model) | {"counts": passes.blank(len(panel.user))}

    def terms(self, reports: Reports) -> Floats:
        kept = _screen(reports.energy, reports.state["accepted"])
        passes.count(reports.energy, kept, reports.state["counts"])
        return super().terms(replace(reports, energy=kept))

    def rate(self, panel: Panel, state: State) -> Floats:
        """Return the share of each user's reports that was accepted in the window."""
        return passes.take_shares(state["counts"])


@kernel
def _screen(energy: Floats, accepted: Floats) -> Floats:
    """Turn reports outside the accepted intervals to NaN."""
    out = np.full_like(energy, NAN)
    for row in range(energy.shape[0]):
        for low, high in accepted:
            for i in range(energy.shape[1]):
                value, before = energy[row, i], out[row, i]
                out[row, i] = value if (value > low) & (value <= high) else before
    return out
