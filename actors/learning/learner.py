"""The interface of users who sense one channel a slot, and learn which."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from crnsim.actors.access import Policy
from crnsim.actors.attacks import Emulation
from crnsim.sim.arrays import Bools, Ints, State
from crnsim.sim.errors import InputError
from crnsim.sim.limits import require_memory

if TYPE_CHECKING:
    from crnsim.actors.learning.contention import Air
    from crnsim.actors.learning.view import Feedback, View
    from crnsim.actors.scenario import Scenario

_NO_TRAFFIC = "is for users who always have data; remove traffic"


class Learner(Policy):
    """Subclass this and write ``pick``; to remember anything, also ``start`` and ``learn``.

    A user senses the channel that it picks, and sends if that seems idle. It succeeds if no
    primary that covers it sends there, nor any other user of its cell.
    """

    @abstractmethod
    def pick(self, view: "View", state: State) -> Ints:
        """Return the channel that each user senses in this slot, or -1 for none."""

    def learn(self, feedback: "Feedback", state: State) -> None:
        """Update the state with what came of the slot."""

    def bytes_a_user(self, channels: int) -> float:
        """Return roughly how much memory a user needs."""
        return 64 * channels

    def play(self, air: "Air", view: "View", state: State) -> None:
        """Fill in a block of the air. Override this only to do the same faster."""
        for _ in air.channel:
            self.step(air, view, state)

    def step(
        self, air: "Air", view: "View", state: State, forced: Mapping[int, int] | None = None
    ) -> "Feedback":
        """Play the view's slot and move it on. ``forced`` overrules the picks of some users."""
        picked = np.asarray(self.pick(view, state))
        if picked.shape != (view.users,) or picked.dtype.kind not in "iu":
            got = f"{picked.dtype} shaped {picked.shape}"
            raise ValueError(f"pick must return one integer for each user, and returned {got}")
        if picked.min() < -1 or picked.max() >= view.channels:
            raise ValueError(f"pick must return channels from 0 to {view.channels - 1}, or -1")
        channel = air.channel[view.slot - air.first]
        channel[:] = picked
        for user, choice in (forced or {}).items():
            channel[user] = choice
        feedback = air.resolve(view.slot)
        self.learn(feedback, state)
        view.slot += 1
        return feedback

    def choose(self, idle: Bools, current: Ints, state: State) -> Ints:
        raise InputError(f"{self.label} {_NO_TRAFFIC}", "access")

    def check(self, scenario: "Scenario") -> None:
        """Raise ``InputError`` if the scenario has parts that a learner would ignore."""
        alone = f"{self.label} senses one channel a slot and reports to nobody"
        if scenario.traffic:
            raise InputError(f"{self.label} {_NO_TRAFFIC}", "access")
        if scenario.fusion:
            raise InputError(f"{alone}; set fusion = []", "fusion")
        if scenario.market:
            raise InputError(f"{self.label} takes no account of leases; remove it", "market")
        if scenario.log.reports:
            raise InputError(f"{alone}, so there are none to write", "log.reports")
        if not all(isinstance(attack, Emulation) for attack in scenario.attacks):
            raise InputError(f"{alone}, so only emulation can attack it", "attacks")
        for key in Policy.model_fields.keys() - {"name"}:
            if getattr(self, key) != Policy.model_fields[key].default:
                raise InputError(f"acts on packets, and {self.label} has none", f"access.{key}")

    def require_room(self, users: int, channels: int) -> None:
        what = f"{users:,} users of {self.label} on {channels:,} channel(s)"
        require_memory(users * self.bytes_a_user(channels), what, "use fewer of either")
