"""What crnsim reads from public topologies, beside the values that their sources state."""

from collections.abc import Iterator
from pathlib import Path

import networkx as nx

import crnsim as crn

STATED = {
    "leipzig.json": {"nodes": 210, "links": 413, "nodes with no position": 37},
    "ninux.json": {"nodes": 147, "links": 191, "nodes with no position": 147, "components": 2},
    "abilene.graphml": {"nodes": 11, "links": 14, "nodes with no position": 0},
    "geant.gml": {"nodes": 40, "links": 61, "nodes with no position": 3},
}
LEIPZIG_LATITUDE = 51


def figures(data: Path) -> Iterator[tuple[str, object, object]]:
    """Yield what was measured, its value and the stated one. ``data`` holds ``topologies/``."""
    for name, stated in STATED.items():
        graph = crn.topologies.read(data / "topologies" / name)
        measured = {
            "nodes": len(graph),
            "links": graph.number_of_edges(),
            "nodes with no position": len(graph) - len(nx.get_node_attributes(graph, "pos")),
            "components": nx.number_connected_components(graph),
        }
        for what, value in stated.items():
            yield f"{name}: {what}", measured[what], value
        if name == "leipzig.json":
            latitudes = sorted(nx.get_node_attributes(graph, "latitude").values())
            middle = round(latitudes[len(latitudes) // 2])
            yield f"{name}: median latitude, from x", middle, LEIPZIG_LATITUDE
