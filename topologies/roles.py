"""Giving a graph's nodes their roles, and adding the primaries and centers that it lacks."""

import itertools
from typing import Any

import networkx as nx
import numpy as np
from scipy.spatial import KDTree

from crnsim.sim.arrays import Floats, Ints
from crnsim.sim.draws import fixed_uniform
from crnsim.sim.errors import InputError, unknown
from crnsim.sim.limits import require_memory
from crnsim.sim.placing import HOP_M, place
from crnsim.topologies.cells import Cells
from crnsim.topologies.graphs import edge_rows, located, misspelt, places_of, require_graph, role_in
from crnsim.topologies.network import ROLE_NAMES
from crnsim.topologies.picking import pick
from crnsim.topologies.rules import Pick, Rules
from crnsim.topologies.topology import drawn_snr_db

USERS_A_CENTER = 20
_BYTES_A_LINK = 400


def assign_roles(
    graph: "nx.Graph[Any]", *, seed: int = 0, channels: int = 1, **rules: Any
) -> "nx.Graph[Any]":
    """Return a copy of a graph that is ready to run on so many ``channels``.

    The rules are those of ``File``: ``malicious``, ``primaries``, ``centers``, ``snr_db``,
    ``power_dbm``, ``range_m`` and ``place``.
    """
    if type(channels) is not int or channels < 1:
        raise InputError(f"must be a whole number from 1 up, got {channels!r}", "channels")
    return apply(located(require_graph(graph)), Rules(**rules), seed, channels)


def apply(given: "nx.Graph[Any]", rules: Rules, seed: int, channels: int) -> "nx.Graph[Any]":
    graph = _copy(given)
    nodes = dict(graph.nodes(data=True))
    own = {node: role for node, data in nodes.items() if (role := role_in(data))}
    # A graph that has all its roles was made for crnsim, and gets only what is asked for.
    fills = len(own) < len(nodes) or rules.primaries is not None or rules.centers is not None
    primaries, centers = _give_roles(graph, own, rules, seed)
    is_user = np.array([data["role"] in ("secondary", "malicious") for data in nodes.values()])
    users = list(itertools.compress(graph, is_user))
    if not users:
        raise InputError("no node is left to be a secondary user")

    places = places_of(graph)
    if rules.range_m is not None:
        _link_in_range(graph, users, places[is_user], rules.range_m)
    spots = (
        _lay_out(graph, places, fills if rules.place is None else rules.place)
        if fills or rules.place
        else places
    )

    def wanted(rule: int | Pick | None, found: list[Any], default: int) -> int:
        return rule if isinstance(rule, int) else default * (rule is None and fills and not found)

    count = wanted(rules.primaries, primaries, channels)
    primaries += _add_primaries(graph, spots[is_user], count, seed) if count else []
    count = wanted(rules.centers, centers, max(1, round(len(users) / USERS_A_CENTER)))
    centers += _add_centers(graph, users, spots[is_user], count, alone=not centers)

    fresh = [node for node in primaries if own.get(node) != "primary"]
    for turn, node in enumerate(fresh):
        graph.nodes[node].setdefault("channel", turn % channels)
    powered = len(fresh) < len(primaries) or any("power_dbm" in graph.nodes[n] for n in fresh)
    by_path_loss = rules.power_dbm is not None or (powered and not np.isnan(places).all())
    for node in primaries if rules.power_dbm is not None else []:
        graph.nodes[node].setdefault("power_dbm", rules.power_dbm)
    if rules.snr_db is not None or (fills and not by_path_loss):
        span = Cells().snr_db if rules.snr_db is None else rules.snr_db
        drawn = drawn_snr_db(span, seed, np.flatnonzero(is_user)).tolist()
        for user, snr_db in zip(users, drawn, strict=True):
            nodes[user].setdefault("snr_db", snr_db)
        _join_to_nearest(graph, centers or users, fresh)
    return graph


def _lay_out(graph: "nx.Graph[Any]", places: Floats, keep: bool) -> Floats:
    """Return a position for every node. With ``keep``, the nodes that had none take theirs."""
    spots = place(places[:, 0], places[:, 1], edge_rows(graph))
    unplaced = np.isnan(places[:, 0])
    spots[unplaced] = spots[unplaced].round(3)
    if keep:
        for node, spot in zip(
            itertools.compress(graph, unplaced), spots[unplaced].tolist(), strict=True
        ):
            graph.nodes[node].update(pos=tuple(spot), laid_out=True)
    return spots


def _copy(given: "nx.Graph[Any]") -> "nx.Graph[Any]":
    """Both directions of a link are kept, as parallel edges, since a run takes the better."""
    graph: nx.Graph[Any] = (
        nx.MultiGraph() if given.is_multigraph() or given.is_directed() else nx.Graph()
    )
    graph.graph.update(given.graph)
    graph.add_nodes_from(given.nodes(data=True))
    graph.add_edges_from(given.edges(data=True))
    return graph


def _give_roles(
    graph: "nx.Graph[Any]", own: dict[Any, str], rules: Rules, seed: int
) -> list[list[Any]]:
    """Return the primaries and the centers."""
    roles = dict(own)
    for key, role in (("primaries", "primary"), ("centers", "fusion"), ("malicious", "malicious")):
        if isinstance(rule := getattr(rules, key), Pick):
            free = [node for node in graph if roles.get(node, role) in ("secondary", role)]
            roles |= dict.fromkeys(pick(graph, rule, free, seed, key), role)
    for node, data in graph.nodes(data=True):
        if not own:  # It was not made for crnsim, so words like ours mean something else.
            for key in [
                key for key in data if key in ("role", "parent", "attack") or misspelt(key)
            ]:
                data[f"file_{key}"] = data.pop(key)
        elif node not in roles and data.get("role") is not None:
            raise InputError(f"node {node!r}: {unknown('role', data['role'], ROLE_NAMES)}")
        data["role"] = roles.get(node, "secondary")
    return [[node for node in graph if roles.get(node) == role] for role in ("primary", "fusion")]


def _add(graph: "nx.Graph[Any]", stem: str, role: str, spots: Floats) -> list[str]:
    names = (name for number in itertools.count() if (name := f"{stem}_{number}") not in graph)
    added = list(itertools.islice(names, len(spots)))
    for name, spot in zip(added, spots.round(3).tolist(), strict=True):
        graph.add_node(name, role=role, pos=tuple(spot))
    return added


def _add_primaries(graph: "nx.Graph[Any]", spots: Floats, count: int, seed: int) -> list[str]:
    """Each stands near a random user, since most of a real network's bounding box is empty."""
    which, turn = fixed_uniform(seed, "primaries", np.arange(count), np.arange(2)[:, None])
    away_m = max(HOP_M, 0.1 * np.ptp(np.quantile(spots, [0.25, 0.75], axis=0), axis=0).max())
    away = away_m * np.column_stack((np.cos(2 * np.pi * turn), np.sin(2 * np.pi * turn)))
    return _add(graph, "primary", "primary", spots[(which * len(spots)).astype(int)] + away)


def _add_centers(
    graph: "nx.Graph[Any]", users: list[Any], spots: Floats, count: int, alone: bool
) -> list[str]:
    """Each stands amid an equal part of the users, who report to it if there are no others."""
    if count > len(users):
        raise InputError(f"is {count:,}, and there are only {len(users):,} users", "centers")
    parts = _equal_parts(spots, np.arange(len(users)), count) if count else []
    middles = np.array([np.median(spots[part], axis=0) for part in parts])
    added = _add(graph, "center", "fusion", middles)
    for center, part in zip(added, parts if alone else [], strict=False):
        for row in part.tolist():
            graph.nodes[users[row]]["reports_to"] = center
    return added


def _equal_parts(spots: Floats, rows: Ints, count: int) -> list[Ints]:
    if count == 1:
        return [rows]
    axis = spots[rows].std(axis=0).argmax()
    rows, few = rows[np.argsort(spots[rows, axis], kind="stable")], count // 2
    cut = len(rows) * few // count
    return _equal_parts(spots, rows[:cut], few) + _equal_parts(spots, rows[cut:], count - few)


def _link_in_range(graph: "nx.Graph[Any]", users: list[Any], spots: Floats, range_m: float) -> None:
    """Only true positions count."""
    rows = np.flatnonzero(~np.isnan(spots[:, 0]))
    if not len(rows):
        raise InputError("needs positions, and no user has one", "range_m")
    tree, range_m = KDTree(spots[rows]), range_m * (1 + 1e-9)
    links = (tree.count_neighbors(tree, range_m) - len(rows)) // 2
    require_memory(links * _BYTES_A_LINK, f"{links:,} links", "make range_m shorter")
    pairs = rows[tree.query_pairs(range_m, output_type="ndarray")].tolist()
    ends = [(users[a], users[b]) for a, b in pairs]
    graph.add_edges_from([pair for pair in ends if not graph.has_edge(*pair)])


def _join_to_nearest(graph: "nx.Graph[Any]", listeners: list[Any], primaries: list[Any]) -> None:
    """Let each listener hear one primary on each channel, or it would hear all of them."""
    channels: dict[str, list[Any]] = {}
    for node in primaries:
        channels.setdefault(str(graph.nodes[node]["channel"]), []).append(node)
    if len(channels) == len(primaries):
        return
    spots = dict(zip(graph, np.nan_to_num(places_of(graph)), strict=True))
    for sharing in channels.values():
        _, nearest = KDTree([spots[node] for node in sharing]).query([spots[n] for n in listeners])
        graph.add_edges_from(zip(listeners, (sharing[at] for at in nearest), strict=True))
