"""``sweep.plot``: a figure against a varied key."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter

from crnsim.analysis import style, sweep_statistics
from crnsim.analysis.digest import AbsentError
from crnsim.analysis.sweep_figures import LABELS
from crnsim.analysis.sweep_sheets import told, told_values
from crnsim.sim.errors import InputError, unknown
from crnsim.sim.legends import legend

if TYPE_CHECKING:
    from crnsim.analysis.sweep import Sweep

MOST_NAMES, _MOST_NUMBERS, _MOST_MARKED = 24, 500, 30


class SweepPlots:
    def __init__(self, sweep: "Sweep") -> None:
        self._sweep = sweep

    def figure(
        self,
        figure: str | None = None,
        against: str | None = None,
        ax: Axes | None = None,
        *,
        where: Mapping[str, Any] | None = None,
    ) -> Axes:
        """Draw a figure's mean and 95% interval by rule against a varied key; return the axes.

        The defaults are the first figure and the first key. ``where`` fixes other keys, or the
        ``rule``. Keys left free are averaged over, within each replication.
        """
        runs, varied = self._sweep.table(), self._sweep.varied
        rules, figures = list(runs["rule"].unique()), measured(runs)
        if not figures:
            raise AbsentError("no run of this sweep has given a figure")
        if figure is not None and figure not in figures:
            raise InputError(unknown("figure", figure, figures))
        if against is not None and against not in (keys := [*varied, "point"]):
            raise InputError(unknown("key", against, keys), "against")
        runs = runs[sweep_statistics.matching(runs, varied, where or {}, "where")]
        free = (key for key in varied if key not in (where or {}))
        key, points = against or next(free, "point"), self._sweep.points()
        fixed = {name: value for name, value in (where or {}).items() if name != "rule"}
        points = points[sweep_statistics.matching(points, varied, fixed, "where")]
        runs = sweep_statistics.comparable(runs, points, key)
        with style.axes(ax) as found:
            draw(found, runs, figure or figures[0], key, rules)
        return found


def measured(runs: pd.DataFrame) -> list[str]:
    """Return the figures for which a sweep's table has any value."""
    return [figure for figure in LABELS if figure in runs and runs[figure].notna().any()]


def is_numeric(runs: pd.DataFrame, key: str) -> bool:
    return runs[key].dtype.kind in "iuf" and bool(np.isfinite(runs[key]).all()) and key != "point"


def draw(ax: Axes, runs: pd.DataFrame, figure: str, key: str, rules: list[str]) -> None:
    """``rules`` are all those of the sweep, in the order that gives them their colours."""
    codes, values = pd.factorize(runs[key], use_na_sentinel=False)
    numeric = is_numeric(runs, key)
    rows = runs[["point", "replication", "rule", figure]].assign(value=codes)
    rows = rows[rows["rule"].isin(rows.dropna(subset=figure)["rule"].unique()[: style.MOST_LINES])]
    means = sweep_statistics.marginal(rows if numeric else rows[rows["value"] < MOST_NAMES], figure)
    if means.empty:
        raise AbsentError(f"too few runs have finished to compare their {figure}")
    oracles, curves = set(told(runs)["rule"]), means.groupby("rule", sort=False)
    for order, (rule, curve) in enumerate(curves):
        look = style.line(rules.index(str(rule)), rule, rule in oracles)
        if numeric:
            _curve(ax, curve.assign(x=values[curve["value"]]).sort_values("x"), figure, look)
        else:
            crowded = means["value"].duplicated().any()
            row = curve["value"] + crowded * 0.7 * ((order + 0.5) / len(curves) - 0.5)
            look |= {"linestyle": "", "marker": "o", "mfc": "white" if rule in oracles else None}
            ax.errorbar(curve[figure], row, xerr=style.reach(curve, figure), ms=4.5, **look)
    name = style.label(key)
    if numeric:
        _number_axis(ax, values.to_numpy(float))
        ax.set(xlabel=name, ylabel=LABELS[figure])
    else:
        starred = told_values(runs, key)
        names = ("-" if pd.isna(x) else style.label(x, x in starred) for x in values[:MOST_NAMES])
        style.name_rows(ax, list(names))
        cut = f" (the first {MOST_NAMES} of {len(values):,})" * (len(values) > MOST_NAMES)
        ax.set(xlabel=LABELS[figure], ylabel=name + cut)
    if rules != ["none"]:
        legend(ax)


def _curve(ax: Axes, curve: pd.DataFrame, figure: str, look: dict[str, Any]) -> None:
    if len(curve) <= _MOST_MARKED:
        points = curve["x"], curve[figure], style.reach(curve, figure)
        ax.errorbar(*points, marker="o", ms=4, capsize=2.5, elinewidth=1, **look)
        return
    some = np.linspace(0, len(curve) - 1, min(len(curve), _MOST_NUMBERS)).round().astype(int)
    x, mean, low, high = curve[["x", figure, f"{figure}_low", f"{figure}_high"]].to_numpy()[some].T
    ax.plot(x, mean, **look)
    ax.fill_between(x, low, high, color=look["color"], alpha=0.18, linewidth=0)


def _number_axis(ax: Axes, values: Any) -> None:
    """Values that grow by factors get a logarithmic axis, and a few values get a tick each."""
    values = np.sort(values)
    low, middle, high = values[0], np.median(values), values[-1]
    if logarithmic := low > 0 and high >= 30 * low and middle < high / 4:
        ax.set_xscale("log")
        ax.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    gaps = np.diff(np.log(values) if logarithmic else values)
    if len(values) <= 8 and (gaps >= gaps.sum() / 12).all():
        ax.set_xticks(values, [f"{value:g}" for value in values])
