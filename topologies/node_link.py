"""Reading node-link JSON, as networkx, D3 and mesh maps write it, NetJSON and GeoJSON."""

import json
import re
from collections import Counter
from typing import Any

from crnsim.sim.errors import InputError
from crnsim.topologies.records import (
    MAX_DEPTH,
    Data,
    Records,
    letters,
    number_if_any,
    require_room,
    too_deep,
)

_WRAPPERS = "properties", "attributes", "data", "nodeinfo", "location"
# No link of a working mesh needs so many tries, so a least cost above this is on another scale.
_MOST_LEAST_ETX = 16


def parse(data: bytes, name: str) -> Records:
    require_room(data.count(b"{") + data.count(b"[") // 2 + data.count(b",") // 20, name)
    top = _graph_in(_load(data, name), name)
    if "features" in top:
        top["nodes"] = _points(top.pop("features"), name)
    if "adjacency" in top:
        top["links"] = _adjacent(top.get("nodes"), top.pop("adjacency"), name)
    lists = [key for key in ("links", "edges") if top.get(key)]
    if len(lists) > 1:
        raise InputError('has both "links" and "edges"; keep one', name)
    others = [key for key, value in top.items() if key != "nodes" and isinstance(value, list)]
    if others and not {"links", "edges"} & top.keys():
        raise InputError(f'has no "links" or "edges", and {others[0]!r} is not read', name)
    key = lists[0] if lists else "links"
    nodes, links = top.get("nodes") or [], top.get(key) or []
    if isinstance(nodes, dict):
        nodes = [{"id": node, "data": value} for node, value in nodes.items()]
    if not isinstance(nodes, list) or not isinstance(links, list):
        raise InputError(f'"nodes" and "{key}" must be lists', name)

    records = Records(lambda i: f"{name}, nodes[{i}]", lambda i: f"{name}, {key}[{i}]")
    records.about = top["graph"] if isinstance(top.get("graph"), dict) else top
    if str(top.get("metric")).lower().startswith("etx"):
        _loss_from_etx([link for link in links if isinstance(link, dict)])
    nodes = [_flat(node, name) if isinstance(node, dict) else {"id": node} for node in nodes]
    keys = {each for node in nodes for each in node}
    spelt = {letters(each): each for each in sorted(keys)}
    ids = next((spelt[each] for each in ("id", "nodeid", "key", "name") if each in spelt), None)
    by_name = ids is not None and letters(ids) == "name"
    if (
        by_name
        and not links
        and len({str(node.get(ids, "")) for node in nodes} - {""}) < len(nodes)
    ):
        ids = None  # Nothing needs the names, so they may be missing or repeated.
    records.nodes = [(node.pop(ids, None) if ids else at, node) for at, node in enumerate(nodes)]
    for at, link in enumerate(links):
        if isinstance(link, list) and len(link) == 2:
            link = {"source": link[0], "target": link[1]}
        if not isinstance(link, dict):
            raise InputError("must have a source and a target", records.link_at(at))
        link = _flat(link, name)
        records.links.append((_end(link, "source", "from"), _end(link, "target", "to"), link))
    _resolve_ends(records, by_name, name)
    return records


def _load(data: bytes, name: str) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> Data:
        if len(found := dict(pairs)) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            if any(found[other] != value for other, value in pairs):
                raise InputError(f"an object has the key {key[:40]!r} twice", name)
        return found

    try:
        return json.loads(data, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        where = f"{name}, line {error.lineno}, column {error.colno}"
        raise InputError(f"is not valid JSON: {error.msg}", where) from None
    except UnicodeDecodeError:
        raise InputError("is not UTF-8 text; save it as UTF-8", name) from None
    except RecursionError:
        raise too_deep(name) from None


def _graph_in(top: Any, name: str) -> Data:
    """Find the graph, also where NetJSON, Cytoscape or the JSON Graph Format wraps it."""
    for _ in range(3):
        if isinstance(top, list) and len(top) == 1:
            top = top[0]
        if not isinstance(top, dict):
            break
        top = {key.strip().lower(): value for key, value in top.items()}
        if {"nodes", "links", "edges", "features"} & top.keys():
            return dict(top)
        top = top.get("collection") or top.get("elements") or top.get("graph")
    raise InputError('must hold one graph: an object with "nodes", and "links" or "edges"', name)


def _points(features: Any, name: str) -> list[Data]:
    """Return the nodes of a GeoJSON FeatureCollection."""
    nodes: list[Any] = []
    for at, feature in enumerate(features if isinstance(features, list) else [None]):
        match feature:
            case {"geometry": None | {"type": "Point"} as point, **rest}:
                rest.pop("type", None)
                nodes.append(rest | {"geometry": point})
            case _:
                problem = "is not a point; of GeoJSON only points are read, so give links apart"
                raise InputError(problem, f"{name}, features[{at}]")
    return nodes


def _adjacent(nodes: Any, adjacency: Any, name: str) -> list[Data]:
    """Return the links of networkx's adjacency_data."""
    try:
        return [
            {key: value for key, value in link.items() if key != "id"}
            | {"source": node["id"], "target": link["id"]}
            for node, links in zip(nodes, adjacency, strict=True)
            for link in links
        ]
    except (TypeError, KeyError, ValueError, AttributeError):
        raise InputError('"adjacency" must list the neighbours of each node by id', name) from None


def _flat(entry: Data, name: str) -> Data:
    """Lift the attributes out of the objects that formats wrap them in."""
    level = [value for value in entry.values() if isinstance(value, dict | list)]
    if not level:
        return entry
    for _ in range(MAX_DEPTH):
        inner = (each.values() if isinstance(each, dict) else each for each in level)
        if not (level := [v for each in inner for v in each if isinstance(v, dict | list)]):
            break
    else:
        raise too_deep(name)
    for key in _WRAPPERS:
        if isinstance(entry.get(key), dict):
            entry = entry.pop(key) | entry
    return entry


def _end(link: Data, *keys: str) -> Any:
    if (key := keys[0]) not in link:
        key = next((other for other in link if letters(other) in keys), key)
    end = link.pop(key, None)
    return end.get("id", end.get("name")) if isinstance(end, dict) else end


def _resolve_ends(records: Records, by_name: bool, name: str) -> None:
    """A link may give a node's place in the list, as in D3, or another address, as in NetJSON."""
    ids = [node for node, _ in records.nodes]
    ends = [end for link in records.links for end in link[:2]]
    if all(type(end) is int and 0 <= end < len(ids) for end in ends):
        names = {str(node).removesuffix(".0") for node in ids}
        numbers = sum(bool(re.fullmatch(r"0|[1-9]\d*", each)) for each in names)
        texts = all(isinstance(node, str) for node in ids)
        if all(str(end) in names for end in ends):
            if by_name and texts and any(ids[end] != str(end) for end in ends):
                problem = "its links may give names or places in the list; give each node an id"
                raise InputError(problem, name)
        elif not numbers or (texts and (by_name or numbers < len(names) / 2)):
            records.links = [(ids[a], ids[b], data) for a, b, data in records.links]
        return
    owner = {
        str(address): node
        for node, data in records.nodes
        if isinstance(addresses := data.get("local_addresses"), list)
        for address in addresses
    }
    if owner:
        owner |= {str(node): node for node in ids}
        records.links = [
            (owner.get(str(a), a), owner.get(str(b), b), d) for a, b, d in records.links
        ]


def _loss_from_etx(links: list[Data]) -> None:
    """ETX is the mean number of tries for a frame and its acknowledgement."""
    costs = [(link, cost) for link in links if (cost := number_if_any(link.get("cost")))]
    if costs and min(cost for _, cost in costs) < _MOST_LEAST_ETX:
        for link, cost in costs:
            stated = isinstance(more := link.get("properties"), dict) and "loss" in more
            if cost >= 1 and not stated:
                link.setdefault("loss", 1 - 1 / cost)
