"""A map of a network, drawn from plain arrays."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.lines import Line2D

from crnsim.sim.arrays import Array, Bools, Floats, Ints
from crnsim.sim.legends import legend

#: Marker, colour and relative area, from the bottom layer up. Colour-blind readers can tell them.
_LOOKS = {
    "secondary": ("o", "#0072b2", 1.0),
    "malicious": ("X", "#d55e00", 1.7),
    "fusion": ("s", "#222222", 1.8),
    "primary": ("^", "#009e73", 2.6),
}
_MOST_NODES, _MOST_LINKS, _MOST_AS_VECTORS = 30_000, 30_000, 2_000
_GREY = "#9a9a9a"
# From orange to dark blue, without the yellow that is faint on white.
SCALE = ListedColormap(colormaps["plasma"](np.linspace(0.72, 0, 256)))


def draw_map(
    ax: Axes,
    x: Floats,
    y: Floats,
    role: Array,
    edges: Ints,
    *,
    colour: Floats | None = None,
    colour_label: str = "",
    names: list[str] | None = None,
    made_up: Bools | None = None,
) -> None:
    """Draw nodes by role, and ``edges`` [edge, 2] between their rows. Positions are in metres.

    Nodes at NaN are laid out from their links, and ``made_up`` marks those that already were.
    ``colour`` gives nodes a value from 0 to 1, or NaN. Of a large network only a random part is
    drawn, and the figure says so.
    """
    role, edges = np.asarray(role), np.asarray(edges, int).reshape(-1, 2)
    places, notes = np.column_stack((x, y)).astype(float), []
    if (unplaced := ~np.isfinite(places).all(axis=1)).any():
        from crnsim.sim.placing import place

        places = place(places[:, 0], places[:, 1], edges)
    if made_up is not None:
        unplaced |= np.asarray(made_up, bool)
    if count := int(unplaced.sum()):
        notes.append(f"{count:,} of {len(role):,} nodes have no position, and are laid out")
    core = _core(places, users := np.isin(role, ("secondary", "malicious")))
    in_km = len(role) > 0 and np.ptp(places[core], axis=0).max() >= 5000
    places /= 1000 if in_km else 1

    shown, links = _some(len(role), _MOST_NODES), edges[_some(len(edges), _MOST_LINKS)]
    dense = len(shown) + len(links) > _MOST_AS_VECTORS
    style: dict[str, Any] = {"colors": _GREY, "linewidths": 0.25 if dense else 0.6, "zorder": 1}
    ax.add_collection(LineCollection(list(places[links]), rasterized=dense, **style))
    scale = None if colour is None else ScalarMappable(Normalize(0, 1), SCALE)
    area, keys, drawn = float(np.clip(5000 / max(len(shown), 1), 1.5, 36)), [], 0
    for name, (marker, plain, weight) in _LOOKS.items():
        if not (count := len(rows := np.flatnonzero(having := role == name))):
            continue
        # The few centers or primaries of a large network are all drawn, and stand out.
        few = name in ("fusion", "primary") and count <= 100
        rows = rows if few else shown[having[shown]]
        fill: Any = plain
        if scale is not None and colour is not None and name in ("secondary", "malicious"):
            values, plain = np.asarray(colour, float)[rows], _GREY
            fill = scale.to_rgba(values)
            fill[np.isnan(values)] = 0.6, 0.6, 0.6, 1
        size = weight * (max(area, 20) if few else area)
        style = {"marker": marker, "edgecolors": "white", "linewidths": 0.4 * (size > 12)}
        ax.scatter(
            places[rows, 0],
            places[rows, 1],
            s=size,
            color=fill,
            rasterized=dense,
            zorder=2,
            **style,
        )
        label = f"{name} ({count:,})"
        keys.append(Line2D([], [], linestyle="", marker=marker, color=plain, label=label))
        drawn += len(rows)
    if drawn < len(role):
        notes.append(f"A random {drawn:,} of {len(role):,} nodes are drawn")
    if len(links) < len(edges):
        notes.append(f"A random {len(links):,} of {len(edges):,} links are drawn")

    for name, spot in zip(names or [], places, strict=False):
        style = {"textcoords": "offset points", "size": "x-small", "parse_math": False}
        ax.annotate(name, tuple(spot), (4, 3), **style)
    if not core.all():
        ax.dataLim.set_points(np.array([places[core].min(axis=0), places[core].max(axis=0)]))
        ax.autoscale_view()
        notes.append(f"The view is not widened for {(~core).sum():,} outlying nodes")

    ax.set_aspect("equal", adjustable="datalim")
    unit = "km" if in_km else "m"
    if (unplaced[users] if users.any() else unplaced).all():
        ax.set(xticks=[], yticks=[])
    else:
        ax.set(xlabel=f"x ({unit})", ylabel=f"y ({unit})")
    legend(ax, handles=keys, handletextpad=0, columnspacing=0.8)
    if notes:
        box = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 2}
        ax.text(0.01, 0.015, "\n".join(notes), transform=ax.transAxes, size="x-small", bbox=box)
    if scale is not None:
        ax.figure.colorbar(scale, ax=ax).set_label(colour_label, parse_math=False)


def _core(places: Floats, users: Bools) -> Bools:
    """Mark all the nodes, unless a few lie so far out that the users would be one blot."""
    if users.sum() < 40:
        return np.ones(len(places), bool)
    reach = np.abs(places - np.median(places[users], axis=0)).max(axis=1)
    most = np.quantile(reach[users], 0.9)
    return np.asarray(reach <= (2 * most if reach.max() > 5 * most > 0 else np.inf))


def _some(count: int, most: int) -> Ints:
    """Return the rows to draw, which are the same every time."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))
