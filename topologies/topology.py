"""The interface of a topology generator."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field

from crnsim.sim.arrays import Floats, Ints
from crnsim.sim.draws import fixed_uniform
from crnsim.sim.errors import InputError
from crnsim.sim.limits import require_memory
from crnsim.sim.params import Component
from crnsim.topologies.network import Network

if TYPE_CHECKING:
    import networkx as nx

Count = Annotated[int, Field(ge=1, le=2_000_000_000)]
Tiers = Annotated[list[Count], Field(max_length=64)]
_BYTES_A_NODE, _BYTES_AN_EDGE = 200, 40


def tiers(counts: int | list[int]) -> list[int]:
    """Return the number of centers in each tier, given one tier's, or 0 for none, or a list."""
    return counts if isinstance(counts, list) else [counts] * (counts > 0)


def require_span(snr_db: float | list[float] | None) -> None:
    if isinstance(snr_db, list) and (len(snr_db) != 2 or snr_db[0] > snr_db[1]):
        raise InputError(f"must be one number or [lowest, highest], got {snr_db}", "snr_db")


def drawn_snr_db(span: float | list[float], seed: int, users: Ints) -> Floats:
    """Return each user's mean SNR, given one number or a range."""
    low, high = np.broadcast_to(span, 2)
    return np.asarray(low + (high - low) * fixed_uniform(seed, "snr", users))


class Topology(Component):
    """A recipe for a network. The same seed gives the same network."""

    @abstractmethod
    def size(self, channels: int) -> tuple[int, float]:
        """Return the number of nodes and about how many edges, without building anything."""

    @abstractmethod
    def generate(self, seed: int, channels: int) -> Network:
        """Return the network."""

    @property
    def marks_nobody(self) -> bool:
        """Whether the user asked for no malicious node, as a sweep of their number may begin."""
        return False

    def build(self, seed: int, channels: int) -> Network:
        """Return the network, or refuse at once if it cannot fit in memory."""
        nodes, edges = self.size(channels)
        require_memory(
            nodes * _BYTES_A_NODE + edges * _BYTES_AN_EDGE,
            f"{nodes:,} nodes and {edges:,.0f} edges",
            "make the topology smaller",
        )
        return self.generate(seed, channels)

    def graph(self, seed: int = 0, channels: int = 1) -> "nx.Graph[Any]":
        """Return the network as a graph, to edit or draw. It runs with the same results."""
        from crnsim.topologies.graphs import to_graph

        return to_graph(self.build(seed, channels))
