"""Rules that compare users in every slot, and fuse the reports of those who pass."""

from abc import abstractmethod
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from crnsim.actors.fusion import passes
from crnsim.actors.fusion.deviations import Scale
from crnsim.actors.fusion.ranking import ranked_means
from crnsim.actors.fusion.reports import Panel, Reports
from crnsim.actors.fusion.rule import BatchRule
from crnsim.sim.arrays import Floats, Ints, State
from crnsim.sim.fastmath import f32

Memory = Annotated[
    int,
    Field(
        ge=1,
        le=100_000,
        description="About how many reports a user's mean covers; 1 tests each slot on its own",
    ),
]


class Screen(BatchRule):
    """Compares running means, because at a low SNR a single lie is well within honest noise."""

    #: How many running means it keeps of each row.
    features: ClassVar[int] = 1

    memory: Memory = 1000

    @abstractmethod
    def screened(self, reports: Reports) -> Floats:
        """Return the evidence for busy in each report, or NaN where it is rejected."""

    def ranked_means(self, values: Floats, reports: Reports, feature: int = 0) -> Ints:
        """Return the keys of the running means of some values."""
        means = reports.state["means"][feature]
        return ranked_means(values, reports.panel.bounds, self.memory, means)

    def start(self, panel: Panel, model: State) -> State:
        rows = len(panel.user)
        return {
            "means": np.zeros((self.features, 2, rows), f32),  # each with the reports it covers
            "counts": passes.blank(rows),
        }

    def fuse(self, reports: Reports) -> Floats:
        terms = self.screened(reports)
        passes.count(reports.energy, terms, reports.state["counts"])
        return reports.total(terms)

    def rate(self, panel: Panel, state: State) -> Floats:
        """Return the share of each user's reports that passed since the last rating."""
        return np.where(Scale.of(panel).reach > 0, passes.take_shares(state["counts"]), np.nan)

    def bytes_a_row(self) -> int:
        return 16 + 8 * self.features
