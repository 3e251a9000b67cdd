"""Writing a topology to a file from which it runs as before."""

import io
import json
import math
import os
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeAlias

import networkx as nx
import numpy as np
import xopen

from crnsim.sim.errors import InputError, unknown
from crnsim.sim.storage import Folder
from crnsim.topologies.coordinates import suspects
from crnsim.topologies.graphs import graph_of, places_of
from crnsim.topologies.headings import ASIDE, is_coordinate
from crnsim.topologies.records import Data, letters, node_id, number

_Nodes: TypeAlias = dict[Any, Data]
_Links: TypeAlias = list[tuple[Any, Any, Data]]

_PACKED = ".gz", ".bz2", ".xz", ".zst"
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# Keys to which a format, or reading it, gives a meaning of its own.
_NODE_KEYS = {"id", "linkedto", "pos", "position", "properties", "attributes", "data", "nodeinfo"}
_LINK_KEYS = {"source", "target", "properties", "attributes", "data"}
_GRAPH_KEYS = {"id", "node", "edge", "directed", "multigraph", "nodedefault", "edgedefault"}
_MOST_ETX = 1e6


def write(
    topology: Any,
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    seed: int = 0,
    channels: int = 1,
) -> None:
    """Write a graph, a generator's graph for ``seed`` and ``channels``, or a scenario's topology.

    The format is graphml, gml, json, netjson or csv: by default, the suffix of ``path``. A further
    .gz, .bz2, .xz or .zst compresses it. The file appears whole or not at all.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected a file's path, got {type(path).__name__}", "path")
    file = Path(path).expanduser()
    packed = file.suffix.lower() if file.suffix.lower() in _PACKED else ""
    format = format or (Path(file.stem) if packed else file).suffix.lower().lstrip(".")
    if format not in _WRITERS:
        raise InputError(unknown("format", format, _WRITERS), str(file))
    graph = graph_of(topology, seed, channels)
    try:
        content = _WRITERS[format](*_plain(graph))
    except UnicodeEncodeError as error:
        raise InputError(
            f"cannot hold the character {error.object[error.start]!r}", str(file)
        ) from None
    folder = Folder(file.parent, "path")
    try:
        with folder.writing(file.name) as stream:
            if not packed:
                stream.write(content)
                return
            with xopen.xopen(stream, "wb", threads=0, format=packed[1:]) as packer:
                packer.write(content)
    except OSError as error:
        raise InputError(f"cannot write {file}: {folder.explain(error)}") from None


def _plain(graph: "nx.Graph[Any]") -> tuple[_Nodes, _Links, Data]:
    """Return what every format holds: names and values that are text or numbers."""
    names = {node: node_id(str(node)) for node in graph}
    nodes: _Nodes = {}
    places, given = places_of(graph), [data for _, data in graph.nodes(data=True)]
    aside = list(filter(is_coordinate, {key for data in given for key in data}))
    aside += suspects(given) if np.isnan(places).all() else []
    unplaced = _NODE_KEYS | {letters(str(key)) for key in aside}
    # Degrees stay as a note beside the metres. Alone, they would give the node a position.
    placed = unplaced - {"latitude", "longitude"}
    for node, data, (x, y) in zip(graph, given, places.tolist(), strict=True):
        if names[node] in nodes:
            raise InputError(f"two nodes are called {str(node)!r}, which a file cannot tell apart")
        data = {key: value for key, value in data.items() if key not in ("pos", "x", "y")}
        data |= {
            key: node_id(str(data[key]))
            for key in ("parent", "reports_to")
            if data.get(key) is not None
        }
        nodes[names[node]] = _scalars(data, unplaced if math.isnan(x) else placed)
        if not math.isnan(x):
            nodes[names[node]] |= {"x_m": x, "y_m": y}
    best: dict[frozenset[Any], tuple[float, tuple[Any, Any, Data]]] = {}
    for a, b, data in graph.edges(data=True):
        loss, ends = number(data.get("loss"), "loss") or 0.0, frozenset((a, b))
        if not 0 <= loss <= 1:
            raise InputError(f"edge {a!r} to {b!r}: loss: must be from 0 to 1, got {loss:g}")
        if a != b and (ends not in best or loss < best[ends][0]):
            data = data | {"loss": loss} if "source_tq" in data else data
            best[ends] = loss, (names[a], names[b], _scalars(data, _LINK_KEYS))
    return nodes, [link for _, link in best.values()], _scalars(graph.graph, _GRAPH_KEYS)


def _scalars(data: Data, reserved: Collection[str]) -> Data:
    found: Data = {}
    for key, value in data.items():
        value = value.tolist() if hasattr(value, "tolist") else value
        if value is None or (isinstance(value, float) and not math.isfinite(value)):
            continue
        if type(value) not in (str, int, float, bool):
            value = (
                json.dumps(value, default=str, skipkeys=True)
                if isinstance(value, list | tuple | dict)
                else str(value)
            )
        found[f"{ASIDE}{key}" if letters(str(key)) in reserved else str(key)] = value
    return found


def _graph(nodes: _Nodes, links: _Links, about: Data) -> "nx.Graph[Any]":
    graph: nx.Graph[Any] = nx.Graph()
    graph.graph.update(about)
    graph.add_nodes_from(nodes.items())
    graph.add_edges_from(links)
    return graph


def _graphml(nodes: _Nodes, links: _Links, about: Data) -> bytes:
    nx.write_graphml_xml(_graph(nodes, links, about), out := io.BytesIO())
    # A lone surrogate comes out as a reference, which XML forbids as well.
    text = out.getvalue().decode()
    if wrong := _NOT_IN_XML.search(text) or re.search(r"&#5[5-7]\d{3};", text):
        raise InputError(f"GraphML cannot hold the character {wrong[0]!r}; write JSON")
    return out.getvalue()


def _gml(nodes: _Nodes, links: _Links, about: Data) -> bytes:
    def keyed(data: Data) -> Data:
        """GML's keys are plain words, and its label is the node's own name."""
        words = {key: re.sub(r"^(?![A-Za-z])", "k", re.sub(r"(?a)\W", "_", key)) for key in data}
        return {words[key]: value for key, value in data.items()}

    for data in nodes.values():
        if "label" in data:
            data["file_label" if "name" in data else "name"] = data.pop("label")
    nodes = {str(node): keyed(data) for node, data in nodes.items()}
    graph = _graph(nodes, [(str(a), str(b), keyed(data)) for a, b, data in links], keyed(about))
    return "".join(f"{line}\n" for line in nx.generate_gml(graph)).encode()


def _json(head: Data, nodes: list[Data], links: list[Data]) -> bytes:
    """Each node and link has a line."""
    a, b = (",\n".join(map(json.dumps, entries)) for entries in (nodes, links))
    return f'{json.dumps(head)[:-1]},\n"nodes": [\n{a}\n],\n"links": [\n{b}\n]}}\n'.encode()


def _node_link(nodes: _Nodes, links: _Links, about: Data) -> bytes:
    return _json(
        {"directed": False, "multigraph": False, "graph": about},
        [{"id": node} | data for node, data in nodes.items()],
        [{"source": a, "target": b} | data for a, b, data in links],
    )


def _netjson(nodes: _Nodes, links: _Links, about: Data) -> bytes:
    def etx(data: Data) -> float:
        return 1 / max(1 - float(data.get("loss", 0)), 1 / _MOST_ETX)

    head = {"type": "NetworkGraph", "protocol": "static", "version": None, "metric": "ETX"}
    return _json(
        head | ({"label": str(about["label"])} if "label" in about else {}),
        [{"id": str(node), "properties": data} for node, data in nodes.items()],
        [
            {"source": str(a), "target": str(b), "cost": etx(d), "properties": d}
            for a, b, d in links
        ],
    )


def _csv(nodes: _Nodes, links: _Links, _about: Data) -> bytes:
    from crnsim.topologies.sites import to_csv

    if b"\0" in (content := to_csv(nodes, links)):
        raise InputError("CSV cannot hold the character NUL; write JSON")
    return content


_WRITERS: dict[str, Callable[[_Nodes, _Links, Data], bytes]] = {
    "graphml": _graphml,
    "gml": _gml,
    "json": _node_link,
    "netjson": _netjson,
    "csv": _csv,
}
