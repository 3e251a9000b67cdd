"""Handing off ahead of the primary, on a predictor's advice."""

from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from crnsim.actors.access import Policy
from crnsim.actors.learning.counting import Bayesian
from crnsim.actors.learning.predictor import Predictor
from crnsim.sim.arrays import Bools, Floats, Ints, State
from crnsim.sim.errors import under
from crnsim.sim.jit import kernel
from crnsim.sim.params import Probability


class Predictive(Policy):
    """Take the idle channel least likely to be busy in the next slot."""

    predictor: Annotated[Predictor, BeforeValidator(Predictor.parse)] = Field(
        default_factory=Bayesian, description="Each user runs one for each channel"
    )
    margin: Probability = Field(
        default=0.05, description="The fall in that chance for which it leaves an idle channel"
    )

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"knows": list(self.predictor.knows)}

    def start(self, users: int, channels: int) -> State:
        with under("access.predictor"):
            return self.predictor.start(np.tile(np.arange(channels), users))

    def choose(self, idle: Bools, current: Ints, state: State) -> Ints:
        risk = self.predictor.risk(~idle.reshape(-1, idle.shape[2]), state)
        return _safest(idle, risk.reshape(idle.shape), current, self.margin)


@kernel
def _safest(idle: Bools, risk: Floats, current: Ints, margin: float) -> Ints:
    users, channels, slots = idle.shape
    chosen = np.empty((users, slots), np.int64)
    for user in range(users):
        channel = current[user]
        for slot in range(slots):
            held = channel
            least = risk[user, held, slot] - margin if idle[user, held, slot] else np.inf
            for step in range(1, channels):
                other = (held + step) % channels
                if idle[user, other, slot] and risk[user, other, slot] < least:
                    channel, least = other, risk[user, other, slot]
            chosen[user, slot] = channel
    return chosen
