"""The interface of a model of when primary users want to send."""

from abc import abstractmethod

import numpy as np

from crnsim.actors.behaviour import Behaviour, checked
from crnsim.sim.arrays import Floats, Ints, Keys, State
from crnsim.sim.clock import TICKS_PER_S, Block, Timetable
from crnsim.sim.errors import InputError


class Activity(Behaviour):
    """A law of demand. A list gives one value for each channel."""

    @classmethod
    def default_kind(cls) -> str:
        return "bernoulli"

    def check(self, channels: int, slot_s: float) -> None:
        """Raise ``InputError`` if the model does not suit the scenario."""
        for key, value in self:
            if isinstance(value, list) and len(value) != channels:
                raise InputError(
                    f"has {len(value)} values for {channels} channels", f"primary.{key}"
                )

    def check_length(self, slots: int, slot_s: float) -> None:
        """Raise ``InputError`` if the model does not suit a run of this length."""

    @property
    def in_step(self) -> bool:
        """Whether all primaries of a channel send together. If not, they are independent."""
        return False

    def busy_shares(self, timetable: Timetable, offset: int, length: int) -> Floats | None:
        """Return, for each channel, the share of a run's slots that are busy within a window.

        A stationary law need not say, since a short trial measures it.
        """
        return None

    @abstractmethod
    def start(self, keys: Keys, channels: Ints) -> State:
        """Return the stationary state of some primaries, given their streams and channels."""

    @abstractmethod
    def demand(self, keys: Keys, state: State, block: Block, timetable: Timetable) -> Floats:
        """Return the share of each sensing window in which they send, shaped [primary, slot]."""

    def airtime(
        self,
        keys: Keys,
        state: State,
        block: Block,
        timetable: Timetable,
        offsets: Ints,
        length: int,
    ) -> Floats:
        """As ``demand``, for windows at offsets into each slot: [primary, slot, window]."""
        return np.repeat(self.wanted(keys, state, block, timetable)[:, :, None], len(offsets), 2)

    def first_state(self, keys: Keys, channels: Ints) -> State:
        """Call ``start``, and name this model if it fails."""
        with self.blamed(0):
            return self.start(keys, channels)

    def wanted(
        self,
        keys: Keys,
        state: State,
        block: Block,
        timetable: Timetable,
        windows: tuple[Ints, int] | None = None,
    ) -> Floats:
        """Call ``demand``, or ``airtime`` with some windows, and check what it returns."""
        shape = len(keys), block.length
        if block.first == 0:
            self.check_length(timetable.slots, timetable.slot / TICKS_PER_S)
        with self.blamed(block.first):
            if windows:
                shares = self.airtime(keys, state, block, timetable, *windows)
                shares = checked(shares, (*shape, len(windows[0])), "a share of each window")
            else:
                shares = self.demand(keys, state, block, timetable)
                shares = checked(shares, shape, "a share for each primary and slot")
            if not 0 <= shares.min(initial=0) <= shares.max(initial=0) <= 1:
                raise ValueError("it must return shares from 0 to 1")
        return shares


class Continuous(Activity):
    """Demand in continuous time, which may change inside any window."""

    @abstractmethod
    def filled(self, keys: Keys, state: State, starts: Ints, length: int) -> Floats:
        """Return the busy share of windows that start at rising ticks: [primary, window]."""

    def demand(self, keys: Keys, state: State, block: Block, timetable: Timetable) -> Floats:
        offsets = np.zeros(1, int)
        return self.airtime(keys, state, block, timetable, offsets, timetable.sensing)[..., 0]

    def airtime(
        self,
        keys: Keys,
        state: State,
        block: Block,
        timetable: Timetable,
        offsets: Ints,
        length: int,
    ) -> Floats:
        starts = np.arange(block.first, block.end)[:, None] * timetable.slot + offsets
        return self.filled(keys, state, starts.ravel(), length).reshape(-1, *starts.shape)
