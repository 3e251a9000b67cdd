"""The interface of an attack."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from crnsim.actors.behaviour import Behaviour, checked
from crnsim.actors.knowledge import declared
from crnsim.actors.sensing import Detector
from crnsim.sim import laws
from crnsim.sim.arrays import Bools, Floats, Ints, Keys, State
from crnsim.sim.clock import Block
from crnsim.sim.draws import uniform
from crnsim.sim.jit import kernel
from crnsim.sim.params import Probability
from crnsim.sim.propagation import Propagation

_LEAST_ENERGY, _MOST_ENERGY = np.float32(1e-6), np.float32(1e30)


@dataclass
class Readings:
    """What some liars know in a block of slots. Arrays are [row, slot]: a row is a user's channel.

    Which rows come together depends on the partition, so each row must be treated on its own.
    """

    energy: Floats  # as they measured it
    snr: Floats  # mean and linear, as they claim it, shaped [row, 1]
    detector: Detector
    propagation: Propagation
    block: Block
    state: State
    streams: Callable[[str, bool], Keys]
    _pu_active: Bools | None = None
    _last_decision: Floats | None = None

    @property
    def samples(self) -> int:
        return self.detector.samples

    @property
    def slots(self) -> Ints:
        return np.arange(self.block.first, self.block.end)

    @property
    def pu_active(self) -> Bools:
        """The truth at each row's center."""
        return declared(self._pu_active, "truth", "pu_active")

    @property
    def last_decision(self) -> Floats:
        """The newest decision received, shaped [row, 1]: 1 busy, 0 idle, NaN before the first."""
        return declared(self._last_decision, "decisions", "last_decision")

    def uniform(self, purpose: str, *, shared: bool = False) -> Floats:
        """Return draws in (0, 1), apart for each purpose. ``shared`` ones agree in a center."""
        return uniform(self.streams(purpose, shared), *self.block)

    def normal(self, purpose: str, *, shared: bool = False) -> Floats:
        """Return standard normal draws, by purpose as for ``uniform``."""
        return laws.normal(self.streams(f"normal/{purpose}", shared), *self.block)

    def fixed(self, purpose: str, *, shared: bool = False) -> Floats:
        """Return one uniform draw for each row, the same in every slot, shaped [row, 1]."""
        return uniform(self.streams(f"fixed/{purpose}", shared), 0, 1)

    def imagine(self, busy: Bools, *, shared: bool = False) -> Floats:
        """Return fresh honest-looking energies for a channel that is busy where ``busy`` says."""
        power = np.broadcast_to(busy, self.energy.shape).astype(np.float32, order="C")
        power *= self.snr
        fades = self.propagation.fades(self.streams("imagined fading", shared), self.block)
        if fades is not None:
            power *= fades
        return self.detector.measure(power, self.streams("imagined noise", shared), self.block)


class Attack(Behaviour):
    """Subclass this and write ``falsify``. ``knows`` may list "truth" and "decisions"."""

    share: Probability | None = Field(
        default=None,
        description="Of each center's users, rounded; with none, the nodes marked malicious",
    )

    placement: Literal["random", "cluster", "strongest"] = Field(
        default="random", description="Which of a center's users make up the share"
    )

    @property
    def clique(self) -> int | None:
        """How many liars have the same ``shared`` draws; None for all those of a center."""
        return None

    def check(self, channels: int, slot_s: float) -> None:
        """Raise ``InputError`` if the attack does not suit the scenario."""

    def claim(self, snr: Floats) -> Floats:
        """Return the mean SNRs, linear, that the liars say they have."""
        return snr

    def start(self, rows: int) -> State:
        """Return the first ``readings.state``: named arrays with one entry for each row."""
        return {}

    @abstractmethod
    def falsify(self, readings: Readings) -> Floats:
        """Return the energies to report, shaped as ``readings.energy``. NaN withholds one."""

    def falsify_votes(self, readings: Readings) -> Floats:
        """Return the bits to report where users send votes: by default, those of ``falsify``."""
        energy = checked(self.falsify(readings), readings.energy.shape, "energies")
        return np.where(np.isnan(energy), energy, readings.detector.vote(energy))

    def report(self, readings: Readings) -> Floats:
        """Return what the liars send, in the form that the detector asks for."""
        if readings.detector.report == "vote":
            votes = checked(self.falsify_votes(readings), readings.energy.shape, "votes")
            if (np.abs(votes * (1 - votes)) > 0).any():
                raise ValueError("a vote must be 0, 1 or NaN")
            return votes
        energy = checked(self.falsify(readings), readings.energy.shape, "energies")
        return energy.clip(_LEAST_ENERGY, _MOST_ENERGY)


class Sometimes(Attack):
    """Put before another attack among the bases, makes it lie only in some slots."""

    @abstractmethod
    def lies(self, readings: Readings) -> Bools:
        """Return whether each row lies in each slot."""

    def report(self, readings: Readings) -> Floats:
        honest = readings.detector.send(readings.energy)
        return choose(self.lies(readings), super().report(readings), honest)


def choose(condition: Bools | bool, yes: Floats, no: Floats) -> Floats:
    """Return ``np.where`` of them, without the branch that a random condition makes slow."""
    if isinstance(condition, bool):
        return yes if condition else no
    arrays = np.broadcast_arrays(condition, np.asarray(yes, np.float32), np.asarray(no, np.float32))
    return _select(*(np.array(array, order="C").ravel() for array in arrays)).reshape(
        arrays[0].shape
    )


@kernel
def _select(condition: Bools, yes: Floats, no: Floats) -> Floats:
    for i in range(len(yes)):
        chosen, other = yes[i], no[i]
        yes[i] = chosen if condition[i] else other
    return yes
