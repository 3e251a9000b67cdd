"""crnsim: a simulator of cognitive radio networks under attack.

Names load on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crnsim import topologies as topologies
    from crnsim import traces as traces
    from crnsim.actors import access as access
    from crnsim.actors import activity as activity
    from crnsim.actors import attacks as attacks
    from crnsim.actors import classification as classification
    from crnsim.actors import fusion as fusion
    from crnsim.actors import games as games
    from crnsim.actors import negotiation as negotiation
    from crnsim.actors import optimisation as optimisation
    from crnsim.actors import prediction as prediction
    from crnsim.actors import routing as routing
    from crnsim.actors import sensing as sensing
    from crnsim.actors.failures import Failure as Failure
    from crnsim.actors.learning import catalogue as learning  # noqa: F401
    from crnsim.actors.mesh.traffic import Flow as Flow
    from crnsim.actors.mesh.traffic import Traffic as Traffic
    from crnsim.actors.mobility import Mobility as Mobility
    from crnsim.actors.scenario import Scenario as Scenario
    from crnsim.analysis import theory as theory
    from crnsim.analysis.run import Run as Run
    from crnsim.analysis.sweep import Sweep as Sweep
    from crnsim.catalogue import kinds as kinds
    from crnsim.fusing import fuse as fuse
    from crnsim.launch import open as open
    from crnsim.launch import run as run
    from crnsim.launch import validate as validate
    from crnsim.predicting import predict as predict
    from crnsim.sim.control import Control as Control
    from crnsim.sim.errors import InputError as InputError
    from crnsim.sim.errors import RunError as RunError
    from crnsim.sim.log import Logging as Logging
    from crnsim.sim.propagation import Propagation as Propagation
    from crnsim.sweeping import sweep as sweep

_PLACES = {
    "Control": "sim.control:Control",
    "Failure": "actors.failures:Failure",
    "Flow": "actors.mesh.traffic:Flow",
    "InputError": "sim.errors:InputError",
    "Logging": "sim.log:Logging",
    "Mobility": "actors.mobility:Mobility",
    "Propagation": "sim.propagation:Propagation",
    "Run": "analysis.run:Run",
    "RunError": "sim.errors:RunError",
    "Scenario": "actors.scenario:Scenario",
    "Sweep": "analysis.sweep:Sweep",
    "Traffic": "actors.mesh.traffic:Traffic",
    "access": "actors.access",
    "activity": "actors.activity",
    "attacks": "actors.attacks",
    "classification": "actors.classification",
    "fuse": "fusing:fuse",
    "fusion": "actors.fusion",
    "games": "actors.games",
    "kinds": "catalogue:kinds",
    "learning": "actors.learning.catalogue",
    "negotiation": "actors.negotiation",
    "open": "launch:open",
    "optimisation": "actors.optimisation",
    "predict": "predicting:predict",
    "prediction": "actors.prediction",
    "routing": "actors.routing",
    "run": "launch:run",
    "sensing": "actors.sensing",
    "sweep": "sweeping:sweep",
    "theory": "analysis.theory",
    "topologies": "topologies",
    "traces": "traces",
    "validate": "launch:validate",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("crnsim")
    if name not in _PLACES:
        raise AttributeError(f"module 'crnsim' has no attribute {name!r}")
    path, _, member = _PLACES[name].partition(":")
    module = import_module(f"crnsim.{path}")
    return getattr(module, member) if member else module


def __dir__() -> list[str]:
    return sorted(_PLACES)
