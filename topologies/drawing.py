"""Drawing a topology."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from crnsim.sim.errors import InputError
from crnsim.sim.maps import draw_map
from crnsim.topologies.graphs import edge_rows, graph_of, laid_out, places_of, role_in
from crnsim.topologies.network import ROLE_NAMES
from crnsim.topologies.topology import Topology

_NAMED_UP_TO, _MOST_NAMES, _LONGEST_NAME = 50, 2000, 30


def draw(
    topology: Any,
    ax: Axes | None = None,
    *,
    names: bool | None = None,
    seed: int = 0,
    channels: int = 1,
) -> Axes:
    """Draw a graph, a generator's graph for ``seed`` and ``channels``, or a scenario's topology.

    A node with no role is drawn as a secondary user. By default, up to 50 nodes show their names.
    """
    if isinstance(topology, Topology) and topology.size(channels)[0] > _MOST_NAMES and not names:
        network = topology.build(seed, channels)  # This spares making a large graph.
        x, y, edges, labels = network.x, network.y, network.edges, None
        role, made_up = np.array(ROLE_NAMES)[network.role], network.laid_out
    else:
        graph = graph_of(topology, seed, channels)
        if names and len(graph) > _MOST_NAMES:
            raise InputError(f"can be shown for up to {_MOST_NAMES:,} nodes", "names")
        nodes, (x, y), edges = graph.nodes(data=True), places_of(graph).T, edge_rows(graph)
        role = np.array([role_in(data) or "secondary" for _, data in nodes])
        made_up = laid_out(graph)
        named = len(graph) <= _NAMED_UP_TO if names is None else names
        labels = [_shown(data.get("label", node)) for node, data in nodes] if named else None
    ax = ax or plt.subplots(layout="constrained")[1]
    draw_map(ax, x, y, role, edges, names=labels, made_up=made_up)
    return ax


def _shown(name: object) -> str:
    return "".join(each if each.isprintable() else " " for each in str(name)[:_LONGEST_NAME])
