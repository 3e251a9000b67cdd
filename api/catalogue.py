"""Every family of models, with its kinds and their parameters."""

import difflib
from dataclasses import dataclass
from typing import TYPE_CHECKING

from crnsim import topologies
from crnsim.actors import (
    access,
    activity,
    attacks,
    classification,
    fusion,
    games,
    negotiation,
    optimisation,
    prediction,
    routing,
    sensing,
)
from crnsim.actors.failures import Failure
from crnsim.actors.learning import catalogue as learning
from crnsim.actors.mesh.traffic import Flow, Traffic
from crnsim.actors.mobility import Mobility
from crnsim.actors.scenario import Scenario
from crnsim.sim.control import Control
from crnsim.sim.errors import InputError, unknown
from crnsim.sim.fields import Parameter, parameters
from crnsim.sim.log import Logging
from crnsim.sim.params import Component, Params
from crnsim.sim.propagation import Propagation

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Family:
    name: str
    base: type[Params]
    place: str  # where a scenario file or a command takes it
    python: str  # where the classes are

    def models(self) -> dict[str, type[Params]]:
        """Return the kinds, the user's own included. A table that has no kinds is called ``""``."""
        if not issubclass(self.base, Component):
            return {"": self.base}
        return {kind: model for kind, model in sorted(self.base.kinds().items()) if kind[0] != "_"}

    def shared(self) -> list[Parameter]:
        """Return the parameters that every kind inherits."""
        return parameters(self.base)


FAMILIES = [
    Family("scenario", Scenario, "the top of the file", "crn.Scenario"),
    Family("topology", topologies.Topology, "[topology]", "crn.topologies"),
    Family("primary", activity.Activity, "[primary]", "crn.activity"),
    Family("propagation", Propagation, "[propagation]", "crn.Propagation"),
    Family("detector", sensing.Detector, "[detector]", "crn.sensing"),
    Family("control", Control, "[control]", "crn.Control"),
    Family("attacks", attacks.Attack, "[[attacks]]", "crn.attacks"),
    Family("fusion", fusion.BatchRule, "[[fusion]], or crnsim fuse --rule", "crn.fusion"),
    Family("failures", Failure, "[[failures]]", "crn.Failure"),
    Family("mobility", Mobility, "[mobility]", "crn.Mobility"),
    Family("traffic", Traffic, "[traffic]", "crn.Traffic"),
    Family("flows", Flow, "[[traffic.flows]]", "crn.Flow"),
    Family("mac", access.Mac, "[mac]", "crn.access"),
    Family("access", access.Policy, "[access]", "crn.access and crn.learning"),
    Family("occupancy", learning.Predictor, "access.predictor", "crn.learning"),
    Family("routing", routing.Router, "[routing]", "crn.routing"),
    Family("market", negotiation.Market, "[market]", "crn.negotiation"),
    Family("negotiators", negotiation.Negotiator, "market.seller, market.buyer", "crn.negotiation"),
    Family("cheats", negotiation.Cheat, "[[market.cheats]]", "crn.negotiation"),
    Family("reputation", negotiation.Reputation, "[market.reputation]", "crn.negotiation"),
    Family("games", games.Game, "[[games]]", "crn.games and crn.optimisation"),
    Family("optimisers", optimisation.Optimiser, "any optimiser", "crn.optimisation"),
    Family("link", optimisation.Link, "[link]", "crn.optimisation"),
    Family("configurators", optimisation.Configurator, "link.configurator", "crn.optimisation"),
    Family("classifiers", classification.Classifier, "detector.classifier", "crn.classification"),
    Family("predictors", prediction.Predictor, "crnsim predict --model", "crn.prediction"),
    Family("log", Logging, "[log]", "crn.Logging"),
]


def find(name: str | None) -> list[tuple[Family, list[str]]]:
    """Return what is meant by a family, a kind, a class's name or ``family.kind``."""
    everything = [(family, family.models()) for family in FAMILIES]
    word = (name or "").lower()
    found = []
    for family, models in everything:
        kinds = [
            kind
            for kind, model in models.items()
            if word in ("", family.name, kind, f"{family.name}.{kind}", model.__name__.lower())
        ]
        found += [(family, kinds)] * bool(kinds)
    if not found:
        names = {each for family, models in everything for each in (family.name, *models) if each}
        if not difflib.get_close_matches(word, names):
            raise InputError(f"there is no family or kind {name!r}; `crnsim kinds` lists them")
        raise InputError(unknown("family or kind", name, names))
    return found


def kinds(name: str | None = None) -> "pd.DataFrame":
    """Return a row for each parameter of each kind: of all, of a family, or of one kind.

    Classes that you have defined are listed with the built-in ones.
    """
    import pandas as pd

    rows = [
        (family.name, kind, *parameter)
        for family, chosen in find(name)
        for kind in chosen
        for parameter in parameters(family.models()[kind]) or [Parameter("", "", "", "", "")]
    ]
    return pd.DataFrame(rows, columns=["family", "kind", "parameter", *Parameter._fields[1:]])
