"""A scenario: everything that decides the tables of a run."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from crnsim.actors.access import Change, Csma, Mac, Policy
from crnsim.actors.access.beliefs import MOST_CHANNELS
from crnsim.actors.activity import Activity, Bernoulli
from crnsim.actors.attacks import Attack, GreyHole
from crnsim.actors.failures import Failure
from crnsim.actors.fusion import BatchRule, SvmDs
from crnsim.actors.games import Game, Setting
from crnsim.actors.learning.learner import Learner
from crnsim.actors.mesh.traffic import Traffic
from crnsim.actors.mobility import Mobility
from crnsim.actors.negotiation import Market
from crnsim.actors.routing import Aodv, Router
from crnsim.actors.sensing import Detector, Energy
from crnsim.sim import settings
from crnsim.sim.clock import Timetable, ticks
from crnsim.sim.control import Control
from crnsim.sim.draws import MAX_SLOTS
from crnsim.sim.errors import InputError, under
from crnsim.sim.log import Logging
from crnsim.sim.params import Params, one_or_many
from crnsim.sim.propagation import Propagation
from crnsim.topologies import Cells, Topology
from crnsim.topologies.network import Network

_LONGEST_S = 4e9  # Ticks are 64-bit integers.


def _is_graph(value: object) -> bool:
    # Nobody can hold a graph unless networkx is loaded, and loading it would slow every start.
    networkx = sys.modules.get("networkx")
    return networkx is not None and isinstance(value, networkx.Graph)


def _section(model: type[Params]) -> Callable[[Any], Any]:
    return lambda value: model(**value) if isinstance(value, Mapping) else value


def _link(value: Any) -> Any:
    return value if value is None else import_module("crnsim.actors.optimisation").Link.parse(value)


def _market(value: Any) -> Market | None:
    return None if value is None else Market.parse(value)


class Scenario(Params):
    """Everything that decides the tables of a run.

    Each part is given as an object, as a dictionary like its TOML table, or as its kind.
    """

    topology: Any = Field(default_factory=Cells, description="A networkx graph or a generator")
    seed: int = Field(default=0, ge=0, description="Decides every random draw")
    slots: int = Field(default=1000, ge=1, le=MAX_SLOTS, description="Length of the run")
    slot_s: float = Field(default=0.01, ge=1e-8, le=1e6, description="Length of a slot")
    channels: int = Field(default=1, ge=1, le=10_000, description="Every user senses all of them")
    primary: Annotated[Activity, BeforeValidator(Activity.parse)] = Field(
        default_factory=Bernoulli, description="When primary users want to send"
    )
    propagation: Annotated[Propagation, BeforeValidator(_section(Propagation))] = Field(
        default=Propagation(), description="The path from a primary to a user"
    )
    detector: Annotated[Detector, BeforeValidator(Detector.parse)] = Field(
        default_factory=Energy, description="How users sense"
    )
    control: Annotated[Control, BeforeValidator(_section(Control))] = Field(
        default=Control(), description="Delay and loss of reports, decisions and bids"
    )
    attacks: list[Annotated[Attack, BeforeValidator(Attack.parse)]] = Field(
        default=[], description="With none, every user is honest"
    )
    fusion: list[Annotated[BatchRule, BeforeValidator(BatchRule.parse)]] = Field(
        default_factory=lambda: list[BatchRule]([SvmDs()]),
        description="The first rule drives the network; all are scored on the same reports",
    )
    snr_knowledge: Literal["known", "reported", "estimated"] = Field(
        default="known", description="How a center comes by each user's mean SNR"
    )
    failures: list[Annotated[Failure, BeforeValidator(_section(Failure))]] = Field(
        default=[], description="Nodes that go down, and may return"
    )
    games: list[Annotated[Game, BeforeValidator(Game.parse)]] = Field(
        default=[], description="Played in order, before the first slot"
    )
    mobility: Annotated[Mobility | None, BeforeValidator(_section(Mobility))] = Field(
        default=None, description="With none, nothing moves"
    )
    traffic: Annotated[Traffic | None, BeforeValidator(_section(Traffic))] = Field(
        default=None, description="With none, users only sense"
    )
    mac: Annotated[Mac, BeforeValidator(Mac.parse)] = Field(
        default_factory=Csma, description="How users share a channel"
    )
    access: Annotated[Policy, BeforeValidator(Policy.parse)] = Field(
        default_factory=Change, description="How users pick a channel"
    )
    routing: Annotated[Router, BeforeValidator(Router.parse)] = Field(
        default_factory=Aodv, description="How packets find their way"
    )
    link: Annotated[Any, BeforeValidator(_link)] = Field(
        default=None, description="Makes each flow one hop, which adapts its power and rate"
    )
    market: Annotated[Market | None, BeforeValidator(_market)] = Field(
        default=None, description="With none, no channel is leased"
    )
    log: Annotated[Logging, BeforeValidator(_section(Logging))] = Field(
        default=Logging(), description="Optional tables, and their windows"
    )

    @classmethod
    def load(cls, path: str | os.PathLike[str], overrides: Iterable[str] = ()) -> Self:
        """Read a TOML file, and apply overrides such as ``"attacks.0.share=0.4"`` in order."""
        values = settings.read_toml(path)
        for override in overrides:
            settings.override(values, override)
        return cls(**values)

    @field_validator("topology", mode="before")
    @classmethod
    def _graph_or_generator(cls, value: Any) -> Any:
        if isinstance(value, os.PathLike) or (isinstance(value, str) and "." in value):
            raise InputError(f'name a file as in {{"kind": "file", "path": "{value}"}}')
        return value if _is_graph(value) else Topology.parse(value)

    _lists = field_validator("attacks", "fusion", "failures", "games", mode="before")(one_or_many)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        self.primary.check(self.channels, self.slot_s)
        self.primary.check_length(self.slots, self.slot_s)
        for index, attack in enumerate(self.attacks):
            with under(f"attacks.{index}"):
                attack.check(self.channels, self.slot_s)
        for index, rule in enumerate(self.fusion):
            with under(f"fusion.{index}"):
                rule.check(self.detector)
        timetable = self.timetable(1)
        late = ticks(self.control.delay_s) > timetable.deadline - timetable.sensing
        if late and self.fusion and self.control.deadline_s is None:
            problem = f"with sensing, must be shorter than slot_s, {self.slot_s:g}"
            raise InputError(f"{problem}, or no report reaches its center", "control.delay_s")
        if self.slots * self.slot_s > _LONGEST_S:
            raise InputError(f"with slot_s, makes a run of over {_LONGEST_S:g} s", "slots")
        if (total := sum(attack.share or 0 for attack in self.attacks)) > 1 + 1e-9:
            raise InputError(f"the shares add up to {total:g}, which is more than 1", "attacks")
        for label, count in Counter(rule.label for rule in self.fusion).items():
            if count > 1:
                raise InputError(f"{count} rules are called {label!r}; give each a name", "fusion")
        if _is_graph(self.topology):
            self._built()
        return self

    @model_validator(mode="after")
    def _packets_make_sense(self) -> Self:
        if self.link:
            self.link.check(self)
        if self.traffic and self.channels > MOST_CHANNELS:
            raise InputError(f"must be at most {MOST_CHANNELS} with traffic", "channels")
        if isinstance(self.access, Learner):
            self.access.check(self)
        needs_traffic = {
            "mac": self.mac != Csma(),
            "access": self.access != Change() and not isinstance(self.access, Learner),
            "routing": self.routing != Aodv(),
            "attacks": any(isinstance(attack, GreyHole) for attack in self.attacks),
            "failures": any(failure.link for failure in self.failures),
        }
        if self.market:
            needs_traffic["market.value"] = self.market.value == "queue"
            needs_traffic["market.buyers"] = self.market.buyers == "evicted"
        elif self.log.messages:
            raise InputError("are a market's, and the scenario has none", "log.messages")
        for key, needs in needs_traffic.items():
            if needs and not self.traffic:
                raise InputError("acts on packets, and the scenario has no traffic", key)
        return self

    def network(self) -> tuple[Network, list[dict[str, Any]]]:
        """Build the topology and play the games on it. Also return how each game ended."""
        network, outcomes = self._built(), []
        for game in self.games:
            setting = Setting(network, self.seed, self.channels, self.propagation, self.detector)
            with game.blamed(0):
                outcome = game.play(setting)
                network = game.apply(setting, outcome.choices)
            outcomes.append({"game": game.label} | outcome.figures())
        return network, outcomes

    def _built(self) -> Network:
        if isinstance(self.topology, Topology):
            return self.topology.build(self.seed, self.channels)
        from crnsim.topologies.graphs import from_graph

        try:
            return from_graph(self.topology, self.channels)
        except InputError as error:
            raise InputError(str(error), "topology") from None

    def timetable(self, block_slots: int) -> Timetable:
        slot, sensing = ticks(self.slot_s), ticks(self.detector.sensing_s)
        if sensing + 2 > slot:
            raise InputError(f"must be shorter than slot_s, {self.slot_s:g}", "detector.sensing_s")
        deadline = sensing + self.control.wait(slot - sensing - 1)
        if deadline >= slot:
            problem = f"with sensing, must be shorter than slot_s, {self.slot_s:g}"
            raise InputError(problem, "control.deadline_s")
        return Timetable(self.slots, block_slots, slot, sensing, deadline)
