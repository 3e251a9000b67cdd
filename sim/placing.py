"""Positions for the nodes that have none, from the links alone, in about linear time."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from crnsim.sim.arrays import Floats, Ints, split_by

#: The length of a link where no two linked nodes have a position.
HOP_M = 100.0
# Parts are straightened, largest first, until the squares of their sizes add up to this.
_MOST_PAIRS, _MOST_PARTS = 100_000, 30
_STEPS = 150
_GOLDEN_TURN = np.pi * (3 - np.sqrt(5))


def place(x: Floats, y: Floats, edges: Ints) -> Floats:
    """Return positions [node, 2], with those that are NaN filled in. Nothing is random.

    A node goes near the placed node that is fewest hops away. A part of the graph in which no
    node is placed is laid out by its hops, east of the rest.
    """
    places = np.column_stack((x, y)).astype(float)
    missing = ~np.isfinite(places).all(axis=1)
    if not missing.any():
        return places
    places[missing] = np.nan
    lengths = np.hypot(*(places[edges[:, 0]] - places[edges[:, 1]]).T)
    hop = float(np.median(lengths[lengths > 0])) if (lengths > 0).any() else HOP_M
    ends = np.vstack((edges, edges[:, ::-1])).astype(np.int32).T
    links = sparse.csr_array((np.ones(ends.shape[1]), tuple(ends)), shape=(len(places),) * 2)
    corner = np.zeros(2)
    if not missing.all():
        hops, nearest = _hops(links, np.flatnonzero(~missing))
        near = np.flatnonzero(missing & np.isfinite(hops))
        places[near] = places[nearest[near]] + hop * np.sqrt(hops[near, None]) * _turns(near)
        corner = np.array([np.nanmax(places[:, 0]) + 2 * hop, np.nanmin(places[:, 1])])
    if len(loose := np.flatnonzero(np.isnan(places[:, 0]))):
        places[loose] = corner + hop * _laid_out(links[loose][:, loose])
    return places


def _turns(nodes: Ints) -> Floats:
    """Return unit vectors whose directions differ as much as they can."""
    return np.column_stack((np.cos(nodes * _GOLDEN_TURN), np.sin(nodes * _GOLDEN_TURN)))


def _hops(links: Any, sources: Ints) -> tuple[Floats, Ints]:
    hops, _, nearest = csgraph.dijkstra(
        links, indices=sources, unweighted=True, min_only=True, return_predecessors=True
    )
    return hops, nearest


def _laid_out(links: Any) -> Floats:
    """Return positions in hops. Each axis runs between two nodes that are far apart."""
    count, part = csgraph.connected_components(links, directed=False)
    nodes = np.arange(len(part))

    def from_highest(score: Floats | Ints) -> Floats:
        top, chosen = np.full(count, -np.inf), np.zeros(count, int)
        np.maximum.at(top, part, score)
        best = np.flatnonzero(score == top[part])
        np.maximum.at(chosen, part[best], best)
        return _hops(links, chosen)[0]

    west = from_highest(from_highest(nodes))
    east = from_highest(west)
    south = from_highest(np.minimum(west, east) + (west + east) / 2)
    north = from_highest(south)
    places = np.column_stack((west - east, south - north)) / 2
    places += 0.5 * np.sqrt(nodes * np.sqrt(2) % 1)[:, None] * _turns(nodes)
    _straighten(places, links, part)
    return _packed(places, part, count)


def _straighten(places: Floats, links: Any, part: Ints) -> None:
    """Move nodes until distances match hops, by stress majorization.

    networkx's layouts are slower, and end elsewhere on another BLAS, as would a run.
    """
    size = np.bincount(part)
    small = np.flatnonzero((size > 2) & (size**2 <= _MOST_PAIRS))
    small = small[np.argsort(-size[small], kind="stable")][:_MOST_PARTS]
    among = np.flatnonzero(np.isin(part, small[np.cumsum(size[small] ** 2) <= _MOST_PAIRS]))
    for rows in split_by(part[among]).values():
        members = among[rows]
        hops = csgraph.shortest_path(links[members][:, members], unweighted=True)
        np.fill_diagonal(hops, np.inf)
        pull, weight, spots = 1 / hops, hops**-2.0, places[members] @ [1, 1j]
        for _ in range(_STEPS):
            apart = spots[:, None] - spots
            wanted = weight * spots + pull / (np.abs(apart) + 1e-9) * apart
            spots = 0.1 * spots + 0.9 * wanted.sum(axis=1) / weight.sum(axis=1)
        places[members] = np.column_stack((spots.real, spots.imag))


def _packed(places: Floats, part: Ints, count: int) -> Floats:
    """Move the parts into rows, tallest first, that together make about a square."""
    low, high = np.full((count, 2), np.inf), np.full((count, 2), -np.inf)
    np.minimum.at(low, part, places)
    np.maximum.at(high, part, places)
    order = np.argsort(low[:, 1] - high[:, 1], kind="stable")
    width, height = (high - low + 1)[order].T
    left = np.cumsum(width) - width
    _, first, row = np.unique(left // (1.2 * np.sqrt((width * height).sum())), True, True)
    bottom = np.cumsum(height[first]) - height[first]
    low[order] -= np.column_stack((left - left[first][row], bottom[row]))
    return np.asarray(places - low[part])
