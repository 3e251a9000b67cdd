"""Defences that learn how each user's reports follow the channel, and so can use an inverter's.

All three take a report's deviation to be ``offset + gain * reach * state + noise``, with the state
-1 or 1. An honest user has a gain of 1 and no offset. They differ in what stands in for the state.
"""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from pydantic import Field

from crnsim.actors.fusion import gains
from crnsim.actors.fusion.deviations import Scale
from crnsim.actors.fusion.reports import Panel
from crnsim.actors.fusion.windowed import Memory, Windowed, weighted_sum
from crnsim.sim.arrays import Bools, Floats, State


class Signed(Windowed):
    """Keeps each user's gain, offset and noise, and scores by the Gaussian likelihood ratio."""

    #: Whether it tells busy from idle by taking most users to be honest.
    trusts_majority: ClassVar[bool] = True

    doubt: float = Field(
        default=1, ge=1e-3, le=1e3, description="The spread of the prior on a gain, around 1"
    )

    @abstractmethod
    def regression(
        self, values: Floats, panel: Panel, state: State, keep: float
    ) -> tuple[Floats, Floats]:
        """Return each row's covariance with the channel's state, and the variance of that state.

        Both are sums over the remembered slots. ``state["sums"]`` already holds this window.
        """

    def evidence(self, values: Floats, panel: Panel, state: State) -> Floats:
        """Return the log-likelihood ratio to learn from in each slot, or NaN for none."""
        if state["learnt_slots"][0]:
            return weighted_sum(values, panel.bounds, *self.line(panel, state))
        # The start is close to a majority vote, which no loud minority can carry.
        weights, offsets = self.line(panel, state)
        votes = (values * weights[:, None]).clip(-1, 1).astype(values.dtype)
        return weighted_sum(votes, panel.bounds, np.ones_like(weights), offsets)

    def start(self, panel: Panel, model: State) -> State:
        rows = len(panel.user)
        return super().start(panel, model) | {
            # Against the expected state, and then against any reference of a subclass's own.
            "sums": np.zeros((2, len(gains.SUMS), rows)),
            "gain": np.ones(rows),
            "offset": np.zeros(rows),
            "noise": np.ones(rows),
        }

    def line(self, panel: Panel, state: State) -> tuple[Floats, Floats]:
        return 2 * state["gain"] * panel.derived(_reach) / state["noise"], state["offset"]

    def learn(self, values: Floats, panel: Panel, state: State, keep: float) -> None:
        sums, reach = state["sums"], panel.derived(_reach)
        usual = gains.usual_state(sums[0], reach * self.witnesses(state), panel.bounds)
        expected = np.tanh(self.evidence(values, panel, state) / 2 + np.arctanh(usual))
        gains.add(values, panel.bounds, expected, np.zeros(len(reach)), keep, sums[0])
        found = self.regression(values, panel, state, keep)
        fitted = state["gain"], state["offset"], state["noise"]
        gains.refit(
            *found, reach, panel.bounds, self.doubt**-2, self.trusts_majority, sums, *fitted
        )

    def witnesses(self, state: State) -> Bools | bool:
        """Return the rows whose mean reports tell how often the channel is busy."""
        return True

    def rate(self, panel: Panel, state: State) -> Floats:
        return np.asarray(state["gain"].clip(-1, 1))


class Em(Signed):
    """Online expectation-maximisation, after Dawid and Skene, with Gaussian reports."""

    def regression(
        self, values: Floats, panel: Panel, state: State, keep: float
    ) -> tuple[Floats, Floats]:
        sums = state["sums"][0]
        # A state's square is 1, however unsure the center is of its sign.
        return gains.covariance(sums), gains.variance(sums, gains.N)


class Spectral(Signed):
    """Weights from the leading eigenvector of the reports' covariance, without its diagonal.

    Each window makes one step of power iteration, and the matrix is never formed.
    """

    def line(self, panel: Panel, state: State) -> tuple[Floats, Floats]:
        return 2 * state["gain"] * panel.derived(_reach), state["offset"]

    def regression(
        self, values: Floats, panel: Panel, state: State, keep: float
    ) -> tuple[Floats, Floats]:
        sums, projected, reach = state["sums"][0], state["sums"][1], panel.derived(_reach)
        vector = gains.covariance(projected) + 1e-3 * reach  # It starts from the honest slopes.
        gains.normalise(vector, panel.bounds)
        projection = weighted_sum(values, panel.bounds, vector, state["offset"]).astype(float)
        gains.add(values, panel.bounds, projection, vector, keep, projected)
        found = gains.covariance(projected), gains.variance(sums, gains.N)
        gains.explain(*found, sums[gains.N], reach, panel.bounds)
        return found


class TrustedSensors(Signed):
    """Judges every user against a few anchors that the center knows to be honest."""

    knows = ("liars",)
    trusts_majority = False

    anchors: int = Field(
        default=5, ge=1, le=1 << 24, description="For each center: its strongest honest users"
    )
    memory: Memory = 500

    def start(self, panel: Panel, model: State) -> State:
        order = np.lexsort((-panel.snr, panel.liars, panel.group))
        anchor = np.empty(len(order), bool)
        anchor[order] = np.arange(len(order)) - panel.bounds[panel.group] < self.anchors
        return super().start(panel, model) | {"anchor": anchor & ~panel.liars}

    def evidence(self, values: Floats, panel: Panel, state: State) -> Floats:
        weights, offsets = self.line(panel, state)
        total = weighted_sum(values, panel.bounds, weights * state["anchor"], offsets)
        return np.where(total == 0, np.nan, total)  # No anchor has spoken.

    def regression(
        self, values: Floats, panel: Panel, state: State, keep: float
    ) -> tuple[Floats, Floats]:
        sums = state["sums"][0]
        return gains.covariance(sums), gains.variance(sums, gains.YY)

    def witnesses(self, state: State) -> Bools:
        return np.asarray(state["anchor"])

    def learn(self, values: Floats, panel: Panel, state: State, keep: float) -> None:
        super().learn(values, panel, state, keep)
        for name, honest in ("gain", 1), ("offset", 0), ("noise", 1):
            state[name][state["anchor"]] = honest


def _reach(panel: Panel) -> Floats:
    return Scale.of(panel).reach.astype(float)
