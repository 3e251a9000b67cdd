"""When primary users want to send."""

from abc import abstractmethod
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from crnsim.actors.demand import Activity as Activity
from crnsim.actors.demand import Continuous
from crnsim.actors.replay import Recording as Recording
from crnsim.sim.arrays import Bools, Floats, Ints, Keys, State
from crnsim.sim.clock import TICKS_PER_S, Block, Timetable
from crnsim.sim.draws import bits, fraction, substreams, u64, uniform, unit
from crnsim.sim.errors import InputError
from crnsim.sim.fastmath import f32, log
from crnsim.sim.jit import kernel
from crnsim.sim.params import Probability

LONGEST_PERIOD_S = 1e7
Period = Annotated[float, Field(ge=1e-12, le=LONGEST_PERIOD_S)]
_MOST_PERIODS_A_SLOT = 1000


def _on_channels(value: float | list[float], channels: Ints) -> Floats:
    return np.asarray(value)[channels] if isinstance(value, list) else np.full(len(channels), value)


class Bernoulli(Activity):
    """Busy or idle for a whole slot, independently of other slots."""

    busy: Probability | list[Probability] = Field(
        default=0.5, description="Chance that a slot is busy"
    )

    def start(self, keys: Keys, channels: Ints) -> State:
        return {"busy": _on_channels(self.busy, channels).astype(f32)}

    def demand(self, keys: Keys, state: State, block: Block, timetable: Timetable) -> Floats:
        return np.asarray(uniform(keys, *block) < state["busy"][:, None], f32)


class Markov(Activity):
    """A two-state chain that steps once a slot."""

    idle_to_busy: Probability | list[Probability] = Field(default=0.1, description="Chance a slot")
    busy_to_idle: Probability | list[Probability] = Field(default=0.1, description="Chance a slot")

    @model_validator(mode="after")
    def _can_move(self) -> Self:
        up, down = np.atleast_1d(self.idle_to_busy, self.busy_to_idle)
        if (len(up) == len(down) or 1 in (len(up), len(down))) and not (up + down).all():
            raise InputError("cannot be 0 where idle_to_busy is 0", "busy_to_idle")
        return self

    def start(self, keys: Keys, channels: Ints) -> State:
        up = _on_channels(self.idle_to_busy, channels)
        down = _on_channels(self.busy_to_idle, channels)
        return {"up": up, "down": down, "on": _stationary(keys, up / (up + down))}

    def demand(self, keys: Keys, state: State, block: Block, timetable: Timetable) -> Floats:
        return _step_chains(
            keys, block.first, block.length, state["up"], state["down"], state["on"]
        )


class BirthDeath(Continuous):
    """Jobs come and go in continuous time, and the primary sends while it has any."""

    @abstractmethod
    def rates(self, channels: Ints) -> tuple[Floats, Floats, Floats]:
        """Return jobs a second: arriving while idle, arriving while busy, and being finished."""

    def check(self, channels: int, slot_s: float) -> None:
        super().check(channels, slot_s)
        first, more, served = self.rates(np.arange(channels))
        if (more >= served).any():
            raise InputError("jobs must arrive more slowly than they are served", "primary")
        if np.minimum(first, served).max() * slot_s > _MOST_PERIODS_A_SLOT:
            problem = f"has over {_MOST_PERIODS_A_SLOT:,} busy periods a slot; lengthen them"
            raise InputError(f"{problem} or shorten slot_s", "primary")

    def start(self, keys: Keys, channels: Ints) -> State:
        first, more, served = rates = np.array(self.rates(channels))
        draws = uniform(substreams(keys, 1), 0, 1)[:, 0]
        queued = np.log(draws) // np.log(np.maximum(more / served, 1e-300))
        return {
            "rates": np.ascontiguousarray(rates.T / TICKS_PER_S),
            "jobs": _stationary(keys, first / (first + served - more)) * (1 + queued.astype(int)),
            "until": np.zeros(len(keys), np.int64),
            "steps": np.zeros(len(keys), np.int64),
        }

    def filled(self, keys: Keys, state: State, starts: Ints, length: int) -> Floats:
        memory = state["rates"], state["jobs"], state["until"], state["steps"]
        return _fill_windows(keys, starts, length, *memory)


class OnOff(BirthDeath):
    """Exponential busy and idle periods, which may end inside a window."""

    mean_idle_s: Period | list[Period] = Field(
        default=1.0, description="Mean length of an idle period"
    )
    mean_busy_s: Period | list[Period] = Field(
        default=1.0, description="Mean length of a busy period"
    )

    def rates(self, channels: Ints) -> tuple[Floats, Floats, Floats]:
        idle, busy = (_on_channels(mean, channels) for mean in (self.mean_idle_s, self.mean_busy_s))
        return 1 / idle, np.zeros(len(channels)), 1 / busy


class Queue(BirthDeath):
    """An M/M/1 queue."""

    mean_gap_s: Period | list[Period] = Field(default=2.0, description="Between arrivals")
    mean_job_s: Period | list[Period] = Field(default=1.0, description="That each keeps it busy")

    def rates(self, channels: Ints) -> tuple[Floats, Floats, Floats]:
        gap, job = (_on_channels(mean, channels) for mean in (self.mean_gap_s, self.mean_job_s))
        return 1 / gap, 1 / gap, 1 / job


def _stationary(keys: Keys, busy: Floats) -> Bools:
    return np.asarray(uniform(substreams(keys, 0), 0, 1)[:, 0] < busy)


@kernel
def _step_chains(keys: Keys, first: int, count: int, up: Floats, down: Floats, on: Bools) -> Floats:
    out = np.empty((len(keys), count), f32)
    for row, key in enumerate(keys):
        for i in range(count):
            on[row] ^= fraction(bits(key, first + i)) < (down[row] if on[row] else up[row])
            out[row, i] = on[row]
    return out


@kernel
def _fill_windows(
    keys: Keys, starts: Ints, window: int, rates: Floats, jobs: Ints, until: Ints, steps: Ints
) -> Floats:
    out = np.empty((len(keys), len(starts)), f32)
    for row, key in enumerate(keys):
        first, more, served = rates[row, 0], rates[row, 1], rates[row, 2]
        for i, start in enumerate(starts):
            busy, now = 0, start
            while until[row] < start + window:
                busy += (jobs[row] > 0) * max(0, until[row] - now)
                now, stream = max(now, until[row]), key + u64(steps[row] >> 31)
                if steps[row]:  # The first step only draws how long the first state lasts.
                    leaves = fraction(bits(stream, 2 * steps[row] + 1)) * (more + served) >= more
                    jobs[row] += -1 if jobs[row] and leaves else 1
                wait = -log(unit(bits(stream, 2 * steps[row])))
                until[row] += 1 + int(wait / (more + served if jobs[row] else first))
                steps[row] += 1
            out[row, i] = (busy + (jobs[row] > 0) * (start + window - now)) / window
    return out
