"""Where the radios are: generators, files, networkx graphs, and who hears whom."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from crnsim.topologies.cells import Cells
from crnsim.topologies.fields import Clustered, Grid, RandomGeometric
from crnsim.topologies.file import File
from crnsim.topologies.rules import Pick
from crnsim.topologies.topology import Topology

if TYPE_CHECKING:
    from crnsim.topologies.drawing import draw
    from crnsim.topologies.reading import read
    from crnsim.topologies.roles import assign_roles
    from crnsim.topologies.writing import write

__all__ = [
    "Cells",
    "Clustered",
    "File",
    "Grid",
    "Pick",
    "RandomGeometric",
    "Topology",
    "assign_roles",
    "draw",
    "read",
    "write",
]

# These load networkx or matplotlib, which a run of a generated topology does without.
_LAZY = {"assign_roles": "roles", "draw": "drawing", "read": "reading", "write": "writing"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'crnsim.topologies' has no attribute {name!r}")
    return getattr(import_module(f"crnsim.topologies.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__
