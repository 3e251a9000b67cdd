"""Which channel a user sends on, given what it believes of each."""

from abc import abstractmethod
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from crnsim.actors.behaviour import Behaviour
from crnsim.sim.arrays import Bools, Floats, Ints, State
from crnsim.sim.jit import kernel
from crnsim.sim.params import Decibels, Seconds

_IDLE_SLOTS, _IDLE_SPELLS, _WAS_IDLE = range(3)


class Policy(Behaviour):
    """Subclass this and write ``choose``. A user receives on all channels it believes idle."""

    more_kinds = "crnsim.actors.learning.catalogue"
    #: Whether a frame that keeps failing is tried on the user's other idle channels.
    tries_others: ClassVar[bool] = True

    switch_s: Seconds = Field(default=0, description="Silence after a handoff, in whole slots")
    database: Literal["off", "aid", "only"] = Field(
        default="off",
        description="A geolocation database says which primaries cover a user. With aid, the other "
        "channels need no decision; with only, the covered ones are never used",
    )
    underlay: bool = Field(default=False, description="Use busy channels too, at reduced power")
    limit_db: Decibels = Field(
        default=0, description="Interference over noise that harms a primary's receiver"
    )
    margin_db: float = Field(
        default=6, ge=0, le=100, description="How far under that limit each underlay user stays"
    )

    @classmethod
    def default_kind(cls) -> str:
        return Change.kind

    def start(self, users: int, channels: int) -> State:
        """Return the first state: named arrays with one entry for each user."""
        return {}

    @abstractmethod
    def choose(self, idle: Bools, current: Ints, state: State) -> Ints:
        """Return the channel that each user is tuned to, shaped [user, slot].

        ``idle`` is [user, channel, slot], and ``current`` is each user's channel before the first
        slot. A user sends only while its channel is idle. A choice may not look at later slots.
        """


class Stay(Policy):
    """Keep one channel, and wait while it is busy."""

    tries_others = False

    def choose(self, idle: Bools, current: Ints, state: State) -> Ints:
        return np.repeat(current[:, None], idle.shape[2], axis=1)


class Change(Policy):
    """When the channel turns busy, move to the next one that is idle."""

    def choose(self, idle: Bools, current: Ints, state: State) -> Ints:
        return _next_idle(idle, current)


class Proactive(Policy):
    """Move to the idle channel whose idle spells have been longest, before a primary forces it."""

    gain: float = Field(default=2, ge=1, description="How much longer it must promise to last")

    def start(self, users: int, channels: int) -> State:
        return {"counts": np.zeros((users, channels, 3))}

    def choose(self, idle: Bools, current: Ints, state: State) -> Ints:
        return _longest_idle(idle, current, state["counts"], self.gain)


class Myopic(Policy):
    """Sense one channel a slot, the likeliest to be idle, when states persist from slot to slot.

    That is a round robin: stay while the channel is idle, and then go on to the next.
    """

    tries_others = False

    def start(self, users: int, channels: int) -> State:
        return {"was_busy": np.zeros(users, bool)}

    def choose(self, idle: Bools, current: Ints, state: State) -> Ints:
        return _round_robin(idle, current, state["was_busy"])


@kernel
def _next_idle(idle: Bools, current: Ints) -> Ints:
    users, channels, slots = idle.shape
    chosen = np.empty((users, slots), np.int64)
    for user in range(users):
        channel = current[user]
        for slot in range(slots):
            for step in range(0 if idle[user, channel, slot] else channels):
                if idle[user, (channel + step) % channels, slot]:
                    channel = (channel + step) % channels
                    break
            chosen[user, slot] = channel
    return chosen


@kernel
def _round_robin(idle: Bools, current: Ints, was_busy: Bools) -> Ints:
    users, channels, slots = idle.shape
    chosen = np.empty((users, slots), np.int64)
    for user in range(users):
        channel = current[user]
        for slot in range(slots):
            chosen[user, slot] = channel = (channel + was_busy[user]) % channels
            was_busy[user] = not idle[user, channel, slot]
    return chosen


@kernel
def _longest_idle(idle: Bools, current: Ints, counts: Floats, gain: float) -> Ints:
    users, channels, slots = idle.shape
    chosen = np.empty((users, slots), np.int64)
    for user in range(users):
        channel = current[user]
        for slot in range(slots):
            best, longest = channel, 0.0
            for other in range(channels):
                free, seen = idle[user, other, slot], counts[user, other]
                seen[_IDLE_SLOTS] += free
                seen[_IDLE_SPELLS] += free and not seen[_WAS_IDLE]
                seen[_WAS_IDLE] = free
                promise = free * seen[_IDLE_SLOTS] / max(seen[_IDLE_SPELLS], 1)
                promise *= gain if other == channel else 1.0
                if promise > longest:
                    best, longest = other, promise
            chosen[user, slot] = channel = best
    return chosen
