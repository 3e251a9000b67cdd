"""Rules that add up one term for each report, and their thresholds for a target Pf."""

import copy
from abc import abstractmethod
from typing import Annotated

import numpy as np
from pydantic import Field

from crnsim.actors.fusion.quantiles import upper_quantiles
from crnsim.actors.fusion.reports import Panel, Reports
from crnsim.actors.fusion.rule import BatchRule
from crnsim.sim.arrays import Floats, State
from crnsim.sim.clock import Block
from crnsim.sim.fastmath import f32

TargetPf = Annotated[
    float | None,
    Field(
        ge=1e-9,
        lt=1,
        description="Set the threshold for this false-alarm rate when every report arrives and "
        "is honest; with none, for equal priors",
    ),
]


class Additive(BatchRule):
    """The score is the sum of the terms, less a threshold."""

    pf: TargetPf = None

    @abstractmethod
    def terms(self, reports: Reports) -> Floats:
        """Return each report's term, which depends on that report alone. NaN counts as 0."""

    def threshold(self) -> float:
        return 0.0

    def fuse(self, reports: Reports) -> Floats:
        scores, panel, state = reports.total(self.terms(reports)), reports.panel, reports.state
        if self.pf is None:
            return np.asarray(scores - self.threshold())
        if not np.array_equal(state.get("threshold_snr", ()), panel.snr) or not len(panel.snr):
            state["threshold"] = self.thresholds(panel, state, self.pf)
            state["threshold_snr"] = panel.snr
        return np.asarray(scores - state["threshold"])

    def thresholds(self, panel: Panel, state: State, pf: float) -> Floats:
        """Return each group's threshold for a false-alarm rate, shaped [group, 1]."""
        values, chances = panel.law.idle_values()
        energy = np.tile(values.astype(f32), (len(panel.user), 1))
        # On a copy of the state, as a rule may count the reports that it is shown.
        terms = self.terms(Reports(energy, panel, Block(0, len(values)), copy.deepcopy(state)))
        terms = np.ascontiguousarray(terms, f32)
        return upper_quantiles(terms, chances, panel.bounds, panel.covered, pf).astype(f32)[:, None]
