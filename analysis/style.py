"""What all plots share: their colours, and labels that stay text."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, count
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from crnsim.analysis.text import LONGEST, marked
from crnsim.sim.arrays import Floats

# From the palettes that Okabe and Ito, and Paul Tol, made for colour-blind readers.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#332288", "#882255", "#999933", "#555555"),
)
BLUE, GREEN, ORANGE = COLOURS[0], COLOURS[2], COLOURS[4]
INK, GREY, PALE = "#24303c", "#8a949e", "#edf1f5"
#: Lines in one plot. The second ten are dashed.
MOST_LINES = 2 * len(COLOURS)
_MARKERS = "os^Dv<>PX*"
#: The places in ``COLOURS`` that common rules have in every plot.
_FIXED = {"svm_ds": 0, "ds": 1, "majority": 4, "khan2020": 5, "oracle": 9}


@contextmanager
def axes(ax: Axes | None) -> Iterator[Axes]:
    """Yield the given axes, or those of a new pyplot figure, which is closed if the body fails."""
    if ax is not None:
        yield ax
        return
    from matplotlib import pyplot

    figure, ax = pyplot.subplots(layout="constrained")
    try:
        yield ax
    except BaseException:
        pyplot.close(figure)
        raise


def label(name: object, knows: object = False, most: int = LONGEST) -> str:
    """Keep a user's label short, and from being read as mathematics or hidden from a legend."""
    escaped = marked(name, knows, most).replace("$", r"\$")
    return " " + escaped if escaped.startswith("_") else escaped


def places(rules: Sequence[str]) -> list[int]:
    """Return the number that gives each rule its look. Others take a fixed one's colour last."""
    spare = sorted(range(len(COLOURS)), key=lambda place: place in _FIXED.values())
    taken = {_FIXED.get(rule) for rule in rules}
    free = chain((place for place in spare if place not in taken), count(len(COLOURS)))
    return [_FIXED[rule] if rule in _FIXED else next(free) for rule in rules]


def marker(number: int) -> str:
    return _MARKERS[number % len(_MARKERS)]


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def line(number: int, name: object, knows: object = False) -> dict[str, Any]:
    """Return the look of a rule or a model, given its number. An oracle is dotted."""
    dashes = ":" if knows else "--" if number // len(COLOURS) % 2 else "-"
    return {"color": colour(number), "linestyle": dashes, "label": label(name, knows)}


def reach(frame: pd.DataFrame, figure: str) -> Floats:
    """Return how far each interval reaches below and above, or NaN where it has no bound."""
    value, low, high = (frame[figure + end].to_numpy(float) for end in ("", "_low", "_high"))
    sides = np.array([value - low, high - value])
    return np.where(np.isfinite(sides), sides.clip(0), np.nan)


def name_rows(ax: Axes, names: list[str]) -> None:
    """Label rows from the top down."""
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.grid(False, axis="y")


def footnote(ax: Axes, text: str) -> None:
    """Write under the label of the x axis, in lines as wide as the axes."""
    lines = textwrap.fill(text, max(20, int(18 * ax.bbox.width / ax.figure.dpi)))
    place: dict[str, Any] = {"xycoords": ("axes fraction", ax.xaxis.label), "ha": "center"}
    ax.annotate(
        lines, (0.5, 0), (0, -4), textcoords="offset points", va="top", size="x-small", **place
    )
