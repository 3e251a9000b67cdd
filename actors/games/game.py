"""The interface of a game."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from crnsim.actors.behaviour import Behaviour
from crnsim.actors.sensing import Detector
from crnsim.sim.arrays import Bools, Floats, Ints
from crnsim.sim.errors import InputError
from crnsim.sim.propagation import Propagation
from crnsim.topologies.network import USERS, Network
from crnsim.topologies.signals import Signals, find_signals

MOST_PLAYERS = 2000


@dataclass(frozen=True)
class Setting:
    """What a game is played on. The players are the users, in the order of the nodes."""

    network: Network
    seed: int
    channels: int
    propagation: Propagation
    detector: Detector

    def __post_init__(self) -> None:
        if not 0 < len(self.users) <= MOST_PLAYERS:
            problem = f"need from 1 to {MOST_PLAYERS:,} users, and there are {len(self.users):,}"
            raise InputError(problem, "games")

    @cached_property
    def users(self) -> Ints:
        return self.network.users()

    @cached_property
    def neighbours(self) -> Bools:
        """Which users share an edge or, if no two do, a center. Shaped [user, user]."""
        a, b = np.searchsorted(self.users, self.network.joined(USERS, USERS))
        center = self.network.center[self.users]
        near = (center[:, None] == center) & (not len(a))
        near[a, b] = True
        np.fill_diagonal(near, False)
        return np.asarray(near)

    @cached_property
    def signals(self) -> Signals:
        return find_signals(self.network, self.propagation, self.seed)

    def by_channel(self, values: Floats | Bools) -> Floats:
        """Return the greatest of a value over the signals of each [user, channel], or 0."""
        table, signals = np.zeros((len(self.users), self.channels)), self.signals
        places = np.searchsorted(self.users, signals.user), self.network.channel[signals.primary]
        np.maximum.at(table, places, values)
        return table


class Outcome(NamedTuple):
    """How a game ended. Welfare is the sum of the players' payoffs."""

    choices: Ints  # by user
    welfare: float
    optimum: float
    price_of_anarchy: float  # the optimum over the worst equilibrium
    exact: bool  # whether those two come from every profile, and not from a search
    stable: bool  # whether nobody gains by a change
    rounds: int

    def figures(self) -> dict[str, Any]:
        """Return all but the choices, for JSON: a figure that is unknown or infinite is None."""
        named = list(self._asdict().items())[1:]
        return {name: np.asarray(x).item() if np.isfinite(x) else None for name, x in named}


class Game(Behaviour):
    """Played once, before the run. Its outcome changes the network that the run uses."""

    more_kinds = "crnsim.actors.optimisation"

    @abstractmethod
    def play(self, setting: Setting) -> Outcome: ...

    @abstractmethod
    def apply(self, setting: Setting, choices: Ints) -> Network:
        """Return the network with the players' choices in force."""
