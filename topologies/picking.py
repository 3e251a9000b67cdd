"""Choosing a graph's nodes by a rule."""

import math
import reprlib
from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np

from crnsim.sim.draws import fixed_uniform
from crnsim.sim.errors import InputError, unknown
from crnsim.topologies.records import letters
from crnsim.topologies.rules import Pick, listed

# Betweenness is exact up to so many steps, and is estimated from some of the nodes beyond.
_MOST_STEPS, _LEAST_SOURCES = 2_000_000, 8


def pick(graph: "nx.Graph[Any]", rule: Pick, free: list[Any], seed: int, key: str) -> list[Any]:
    """Return those of the ``free`` nodes that a rule takes. A larger share keeps the same ones."""
    try:
        if rule.names is not None:
            named = _named(graph, rule.names)
            if taken := named - set(free):
                raise InputError(f"node {min(taken, key=str)!r} already has another role", "names")
            free = [node for node in free if node in named]
        for attribute, wanted in rule.where.items():
            matching = _having(graph, attribute, listed(wanted))
            free = [node for node in free if node in matching]
        count = len(free) if rule.count is None else rule.count
        if rule.share is not None:
            count = math.floor(rule.share * len(free) + 0.5 + 1e-9)
        if count > len(free):
            raise InputError(f"is {count:,}, and only {len(free):,} nodes match", "count")
    except InputError as error:
        raise InputError(error.problem, f"{key}.{error.key}") from None
    score: Any = graph.degree if rule.by == "degree" else dict.fromkeys(free, 0)
    if rule.by == "betweenness":
        sources = max(_LEAST_SOURCES, _MOST_STEPS // (len(graph) + graph.number_of_edges()))
        score = nx.betweenness_centrality(graph, sources if sources < len(graph) else None, seed=0)
    luck = fixed_uniform(seed, f"role {key}", np.arange(len(free)))
    order = np.lexsort((luck, [-round(score[node], 12) for node in free]))
    return [free[at] for at in np.sort(order[:count])]


def _text(value: Any) -> str:
    """Files differ in whether 1 is a number or text, and whether true is True."""
    whole = isinstance(value, float) and value.is_integer()
    return str(int(value) if whole else value).strip().lower()


def _named(graph: "nx.Graph[Any]", names: list[Any]) -> set[Any]:
    known: dict[str, list[Any]] = {}
    for node, data in graph.nodes(data=True):
        for label in {str(data[key]) for key in data if letters(str(key)) in ("label", "name")}:
            known.setdefault(label, []).append(node)
    known |= {str(node): [node] for node in graph}
    found = set()
    for name in names:
        name = tuple(name) if isinstance(name, list) else name
        nodes = [name] if isinstance(name, Hashable) and name in graph else known.get(str(name), [])
        if len(nodes) != 1:
            problem = f"{len(nodes)} nodes are" if nodes else "no node is"
            raise InputError(f"{problem} called {reprlib.repr(name)}", "names")
        found.add(nodes[0])
    return found


def _having(graph: "nx.Graph[Any]", attribute: str, wanted: list[Any]) -> set[Any]:
    """A value that no node has is refused, as a misspelt one would silently pick nobody."""
    nodes, word = graph.nodes(data=True), letters(attribute)
    having: dict[str, set[Any]] = {}
    for node, data in nodes:
        for key, value in data.items():
            if letters(str(key)) == word:
                having.setdefault(_text(value), set()).add(node)
    if not having:
        keys = {str(key) for _, data in nodes for key in data}
        problem = unknown("attribute", attribute, keys) if keys else "no node has any attribute"
        raise InputError(problem, "where")
    for value in wanted:
        if _text(value) not in having:
            raise InputError(unknown("value", value, list(having)[:30]), f"where.{attribute}")
    return set().union(*(having[_text(value)] for value in wanted))
