"""Between networkx graphs and the columns that the simulator runs on."""

import difflib
import functools
import hashlib
import math
import numbers
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

import networkx as nx
import numpy as np

from crnsim.sim.arrays import Bools, Floats, Ints
from crnsim.sim.errors import InputError, unknown
from crnsim.sim.params import Params
from crnsim.topologies.network import NONE, ROLE_NAMES, USERS, Network, Role
from crnsim.topologies.positions import in_degrees, locate
from crnsim.topologies.topology import Topology

_ATTRIBUTES = "pos", "channel", "power_dbm", "snr_db", "attack", "parent", "reports_to"
_ROLES = dict(zip(ROLE_NAMES, Role, strict=True))
_UPWARDS: dict[str, tuple[tuple[Role, ...], str]] = {
    "parent": (
        (Role.FUSION,),
        "only a fusion center can have one; join a user to its center by an edge",
    ),
    "reports_to": (USERS, "only a user can have one; give a center a parent"),
}


def from_graph(graph: "nx.Graph[Any]", channels: int) -> Network:
    """Check a graph and return its columns. Nodes are numbered in the graph's order."""
    nodes = require_graph(graph).nodes(data=True)
    network = Network.blank(np.array([_role(name, data) for name, data in nodes]))
    network.names, network.attacks = (
        [str(name).encode(errors="replace").decode() for name in graph],
        {},
    )
    for node, (name, data) in enumerate(nodes):
        try:
            _read_node(network, node, data, channels)
        except InputError as error:
            raise InputError(f"node {name!r}: {error}") from None
    network.laid_out = made_up if (made_up := laid_out(graph)).any() else None
    number = {name: node for node, name in enumerate(graph)}
    low, high = np.sort(edge_rows(graph), axis=1).T
    loss = np.array([_loss(a, b, value) for a, b, value in graph.edges(data="loss", default=0)])
    pairs, loss = (low * len(graph) + high)[low != high], loss[low != high]
    order = np.lexsort((loss, pairs))  # Of repeated edges, the best is kept.
    distinct, first = np.unique(pairs[order], return_index=True)
    network.edge_loss = loss[order[first]] if loss.any() else None
    network.edges = np.column_stack(np.divmod(distinct, len(graph))).astype(np.int32)
    _follow_attributes(network, nodes, number)
    _choose_centers(network)
    return network


def require_graph(graph: Any) -> "nx.Graph[Any]":
    if not isinstance(graph, nx.Graph):
        raise InputError(f"expected a networkx graph, got {type(graph).__name__}")
    if not len(graph):
        raise InputError("the graph has no nodes")
    return graph


def graph_of(topology: Any, seed: int, channels: int) -> "nx.Graph[Any]":
    """Return a graph as it is, or that of a generator, or of a scenario under its own seed."""
    if isinstance(topology, Params) and hasattr(topology, "topology"):
        topology, seed, channels = (
            getattr(topology, key) for key in ("topology", "seed", "channels")
        )
    if isinstance(topology, Topology):
        return topology.graph(seed, channels)
    return located(require_graph(topology))


def located(graph: "nx.Graph[Any]") -> "nx.Graph[Any]":
    """Return the graph or, if its only positions are in degrees, a copy that has them in metres."""
    nodes = [data for _, data in graph.nodes(data=True)]
    if any("pos" in data or "x" in data for data in nodes) or not any(map(in_degrees, nodes)):
        return graph
    graph, names = graph.copy(), list(graph)
    nodes = [data for _, data in graph.nodes(data=True)]
    locate(nodes, None, False, "the graph", lambda row: f"node {names[row]!r}")
    return graph


def edge_rows(graph: "nx.Graph[Any]") -> Ints:
    """Return the ends of each edge [edge, 2], by their places in the graph's order."""
    number = {name: node for node, name in enumerate(graph)}
    ends = np.fromiter((number[end] for edge in graph.edges() for end in edge), np.int64)
    return ends.reshape(-1, 2)


def places_of(graph: "nx.Graph[Any]") -> Floats:
    """Return the positions [node, 2], with NaN for a node that has none."""
    places = []
    for name, data in graph.nodes(data=True):
        try:
            places.append(_position(data))
        except InputError as error:
            raise InputError(f"node {name!r}: {error}") from None
    return np.array(places)


def laid_out(graph: "nx.Graph[Any]") -> Bools:
    """Return whether each node's position was made up. A file may give the flag as text."""
    flags = (data.get("laid_out") for _, data in graph.nodes(data=True))
    return np.array([str(flag).lower() in ("true", "1") for flag in flags])


def role_in(data: Mapping[str, Any]) -> str | None:
    """Return a node's role, if it has one of crnsim's."""
    return role if (role := str(data.get("role")).lower()) in _ROLES else None


def _position(data: Mapping[str, Any]) -> tuple[float, float]:
    position = data.get("pos", (data["x"], data["y"]) if "x" in data and "y" in data else None)
    if position is None:
        return math.nan, math.nan
    try:
        x, y = position
    except (TypeError, ValueError):
        raise InputError(f"must be (x, y) in metres, got {position!r}", "pos") from None
    return _number(x, "pos", 1e9), _number(y, "pos", 1e9)


def _role(name: Hashable, data: Mapping[str, Any]) -> Role:
    if "role" not in data:
        raise InputError(
            f"node {name!r} has no role; give each one of {', '.join(ROLE_NAMES)}, "
            "or let crn.topologies.assign_roles(graph) do so"
        )
    if (role := _ROLES.get(str(data["role"]).lower())) is None:
        raise InputError(f"node {name!r}: {unknown('role', data['role'], ROLE_NAMES)}")
    return role


def _number(value: Any, key: str, limit: float) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Real)
        or not -limit <= cast(float, value) <= limit
    ):
        raise InputError(f"must be a number between {-limit:g} and {limit:g}, got {value!r}", key)
    return float(value)


def _loss(a: Hashable, b: Hashable, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 <= float(value) <= 1:
        raise InputError(f"edge {a!r} to {b!r}: loss: must be from 0 to 1, got {value!r}")
    return float(value)


@functools.lru_cache(1024)
def misspelt(key: Hashable) -> str | None:
    """Graphs may carry any attributes, but one that is nearly ours would silently do nothing."""
    word = str(key).lower()
    near = difflib.get_close_matches(word, _ATTRIBUTES, 1, cutoff=0.88)
    near += [name for name in _ATTRIBUTES if name in (f"{word}_db", f"{word}_dbm")]
    return near[0] if near and key not in _ATTRIBUTES else None


def _read_node(network: Network, node: int, data: Mapping[str, Any], channels: int) -> None:
    for key in data:
        if (meant := misspelt(key)) and meant not in data:
            raise InputError(f"has the attribute {key!r}; did you mean {meant!r}?")
    network.x[node], network.y[node] = _position(data)
    if network.role[node] == Role.PRIMARY:
        channel = data.get("channel", 0)
        if not isinstance(channel, numbers.Real) or channel not in range(channels):
            raise InputError(
                f"must be from 0 to {channels - 1}, as the scenario has channels = {channels}, "
                f"got {channel!r}",
                "channel",
            )
        network.channel[node] = float(channel)
        if "power_dbm" in data:
            network.power_dbm[node] = _number(data["power_dbm"], "power_dbm", 200)
    elif network.role[node] != Role.FUSION:
        if "snr_db" in data:
            network.snr_db[node] = _number(data["snr_db"], "snr_db", 200)
        if data.get("attack") is not None and network.attacks is not None:
            if network.role[node] != Role.MALICIOUS:
                raise InputError("only a malicious node can have one", "attack")
            network.attacks[node] = str(data["attack"])


def _choose_centers(network: Network) -> None:
    """A user that names none reports over its edge; with several or none, to the nearest."""
    user, center = network.joined(USERS, (Role.FUSION,))
    user, center = user[(unsaid := network.center[user] == NONE)], center[unsaid]
    distance = np.hypot(network.x[user] - network.x[center], network.y[user] - network.y[center])
    undecided = user[np.isnan(distance) & (np.bincount(user)[user] > 1)]
    order = np.lexsort((center, distance, user))
    attached, nearest = np.unique(user[order], return_index=True)
    network.center[attached] = center[order[nearest]]

    centers, users = network.having(Role.FUSION), network.users()
    loose = users[network.center[users] == NONE]
    if len(centers) > 1 and len(loose):
        unplaced = np.isnan(network.x[loose]) | np.isnan(network.x[centers]).any()
        undecided = np.concatenate((undecided, loose[unplaced]))
    if len(undecided):
        raise InputError(
            f"cannot tell which center node {network.name(undecided[0])!r} reports to; "
            "give it an edge to exactly one, or give it and the centers a pos"
        )
    if len(loose):
        network.report_to_nearest(loose)


def _follow_attributes(
    network: Network, nodes: Iterable[tuple[Any, Mapping[str, Any]]], number: Mapping[Any, int]
) -> None:
    for node, (name, data) in enumerate(nodes):
        for key, (roles, misplaced) in _UPWARDS.items():
            if (above := data.get(key)) is None:
                continue
            if network.role[node] not in roles:
                problem = misplaced
            elif not isinstance(above, Hashable) or above not in number:
                problem = f"there is no node {above!r}"
            elif network.role[number[above]] != Role.FUSION:
                problem = f"{above!r} is not a fusion center"
            else:
                network.center[node] = number[above]
                continue
            raise InputError(f"node {name!r}: {key}: {problem}")
    roots = network.roots()
    if len(circling := roots[network.center[roots] != NONE]):
        raise InputError(f"node {network.name(circling[0])!r}: parent: it is its own ancestor")


def to_graph(network: Network) -> "nx.Graph[Any]":
    """Return a graph from which ``from_graph`` gives the same network."""
    graph: nx.Graph[Any] = nx.Graph()
    names: Sequence[Any] = network.names or range(len(network))
    # A user says whom it reports to only where its edges and its position would not.
    implied = replace(network, center=np.full(len(network), NONE))
    with suppress(InputError):
        _choose_centers(implied)
    for node, role in enumerate(network.role.tolist()):
        data: dict[str, Any] = {"role": ROLE_NAMES[role]}
        if not math.isnan(network.x[node]):
            data["pos"] = (float(network.x[node]), float(network.y[node]))
        if not math.isnan(network.snr_db[node]):
            data["snr_db"] = float(network.snr_db[node])
        if network.channel[node] != NONE:
            data["channel"] = int(network.channel[node])
            data["power_dbm"] = float(network.power_dbm[node])
        if (center := int(network.center[node])) not in (NONE, implied.center[node]):
            data["parent" if role == Role.FUSION else "reports_to"] = names[center]
        if network.laid_out is not None and network.laid_out[node]:
            data["laid_out"] = True
        if network.attacks and node in network.attacks:
            data["attack"] = network.attacks[node]
        graph.add_node(names[node], **data)
    edges = [(names[a], names[b]) for a, b in network.edges.tolist()]
    graph.add_edges_from(edges)
    if network.edge_loss is not None:
        nx.set_edge_attributes(
            graph, dict(zip(edges, network.edge_loss.tolist(), strict=True)), "loss"
        )
    return graph


def describe(network: Network) -> dict[str, Any]:
    """Stand for a graph in a manifest. The ``nodes`` and ``edges`` tables hold the graph itself."""
    digest = hashlib.sha256()
    for column in vars(network).values():
        digest.update(column.tobytes() if isinstance(column, np.ndarray) else repr(column).encode())
    counts = {"nodes": len(network), "edges": len(network.edges)}
    return {"kind": "graph", **counts, "sha256": digest.hexdigest()}
