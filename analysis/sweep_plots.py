"""``sweep.plot``: a figure against a varied key."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter

from crnsim.analysis import style, sweep_statistics
from crnsim.analysis.digest import AbsentError
from crnsim.analysis.style import MOST_LINES
from crnsim.analysis.sweep_figures import FIGURES, LABELS, ONLY_SCORED
from crnsim.analysis.sweep_names import in_words, shortened
from crnsim.analysis.sweep_sheets import told, told_values
from crnsim.analysis.text import LONGEST
from crnsim.sim import legends
from crnsim.sim.errors import InputError, unknown

if TYPE_CHECKING:
    from crnsim.analysis.sweep import Sweep

MOST_NAMES, _MOST_NUMBERS, _MOST_MARKED = 24, 500, 30
_DASHES = "-", "--", "-.", ":"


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
        rules: Sequence[str] | str | None = None,
        by: str | None = None,
        legend: bool = True,
    ) -> Axes:
        """Draw a figure's mean and 95% interval by rule against a varied key; return the axes.

        The defaults are the first figure and the first key. ``where`` gives other keys a value or
        a list of values, and ``rules`` names the rules to draw. ``by`` gives each value of another
        key its own line. Keys left free are averaged over, within each replication.
        """
        runs, varied, where = self._sweep.table(), self._sweep.varied, dict(where or {})
        every, figures = list(runs["rule"].unique()), measured(runs)
        if not figures:
            raise AbsentError("no run of this sweep has given a figure")
        if figure is not None and figure not in figures:
            raise InputError(unknown("figure", figure, figures))
        for argument, name in {"against": against, "by": by}.items():
            if name is not None and name not in (keys := [*varied, "point"]):
                raise InputError(unknown("key", name, keys), argument)
        runs = runs[sweep_statistics.matching(runs, varied, where, "where")]
        if rules is not None:
            runs = runs[sweep_statistics.matching(runs, varied, {"rule": rules}, "rules")]
        free = (k for k in varied if k != by and (k not in where or len(set(runs[k])) > 1))
        key, points = against or next(free, "point"), self._sweep.points()
        if key == by:
            raise InputError("must be another key than the one on the axis", "by")
        where.pop("rule", None)
        points = points[sweep_statistics.matching(points, varied, where, "where")]
        runs = sweep_statistics.comparable(runs, points, key, by or key)
        design = self._sweep.manifest["design"]
        with style.axes(ax) as found:
            draw(found, runs, figure or figures[0], key, every, design, by=by, legend=legend)
        return found


def measured(runs: pd.DataFrame) -> list[str]:
    """Return the figures for which a sweep's table has any value."""
    return [figure for figure in LABELS if figure in runs and runs[figure].notna().any()]


def is_numeric(runs: pd.DataFrame, key: str) -> bool:
    return runs[key].dtype.kind in "iuf" and bool(np.isfinite(runs[key]).all()) and key != "point"


def draw(
    ax: Axes,
    runs: pd.DataFrame,
    figure: str,
    key: str,
    rules: list[str],
    design: dict[str, Any],
    *,
    by: str | None = None,
    legend: bool = True,
) -> None:
    """``rules`` are all those of the sweep, in the order that gives them their colours."""
    codes, values = pd.factorize(runs[key], use_na_sentinel=False)
    numeric, name = is_numeric(runs, key), _title(key, design)
    first = {r["name"] or r["kind"] for p in design["points"] for r in p["scenario"]["fusion"][:1]}
    scored = figure not in FIGURES["fusion"] and bool(set(runs["rule"]) - first - {"none"})
    lines = runs.groupby(list({"rule", by or "rule"}), dropna=False, sort=False).ngroup()
    rows = runs[["point", "replication", figure]].assign(value=codes, line=lines).dropna()
    every = rows["line"].unique()
    rows = rows[rows["line"].isin(every[:MOST_LINES]) & (numeric | (rows["value"] < MOST_NAMES))]
    if (means := sweep_statistics.marginal(rows, figure)).empty:
        few = f"too few runs have finished to compare their {figure}"
        raise AbsentError(f"these rules have no {figure}. {ONLY_SCORED}" if scored else few)
    looks = _looks(runs.loc[rows.drop_duplicates("line").index], rules, by, design)
    for order, (row, look) in enumerate(looks.items()):
        curve = means[means["line"] == lines[row]]
        if numeric:
            _curve(ax, curve.assign(x=values[curve["value"]]).sort_values("x"), figure, look)
        else:
            look["linestyle"] = ""
            crowded = means["value"].duplicated().any()
            at = curve["value"] + crowded * 0.7 * ((order + 0.5) / len(looks) - 0.5)
            ax.errorbar(curve[figure], at, xerr=style.reach(curve, figure), **look)
    if numeric:
        _number_axis(ax, values.to_numpy(float))
        ax.set(xlabel=name, ylabel=LABELS[figure])
    else:
        style.name_rows(ax, _names(runs, key, values[:MOST_NAMES]))
        cut = f" (the first {MOST_NAMES} of {len(values):,})" * (len(values) > MOST_NAMES)
        ax.set(xlabel=LABELS[figure], ylabel=name + cut)
    if legend and (by or rules != ["none"]):
        legends.legend(ax)

    notes = [ONLY_SCORED] * scored
    groups = runs.loc[rows.index].groupby([rows["value"], rows["line"]])
    varied = runs.columns[1 : list(runs).index("replication")]
    if free := [other for other in varied if groups[other].nunique(dropna=False).max() > 1]:
        named = "; ".join(_title(other, design) for other in free[:6])
        notes += [f"Averaged over: {named}{' and more' * (len(free) > 6)}."]
    if len(every) > MOST_LINES:
        notes += [f"These are the first {MOST_LINES} of {len(every):,} lines."]
    if notes:
        style.footnote(ax, " ".join(notes))


def _title(key: str, design: dict[str, Any]) -> str:
    return style.label(in_words(key, design), most=2 * LONGEST)


def _names(runs: pd.DataFrame, key: str, values: Iterable[Any]) -> list[str]:
    starred, short = told_values(runs, key), shortened(key, runs[key])
    return ["-" if pd.isna(x) else style.label(short.get(x, x), x in starred) for x in values]


def _looks(
    lines: pd.DataFrame, rules: list[str], by: str | None, design: dict[str, Any]
) -> dict[Any, dict[str, Any]]:
    """Return a look for each row. With ``by``, a colour is a rule's only if there are several."""
    places, oracles = dict(zip(rules, style.places(rules), strict=True)), set(told(lines)["rule"])
    looks: dict[Any, dict[str, Any]] = {}
    for row, rule in lines["rule"].items():
        look = style.line(places[rule], rule, rule in oracles)
        look["ms"] = 4.5
        hollow = {"mfc": "none", "ms": 8} if rule in oracles else {}
        looks[row] = look | {"marker": style.marker(places[rule])} | hollow
    if by is None or list(lines[by]) == list(lines["rule"]):
        return looks
    start = f"{_title(by, design)}: " * is_numeric(lines, by)
    numbers, names = pd.factorize(lines[by], use_na_sentinel=False)[0], _names(lines, by, lines[by])
    for order, (look, number, name) in enumerate(zip(looks.values(), numbers, names, strict=True)):
        look |= {"marker": style.marker(order), "linestyle": _DASHES[number % len(_DASHES)]}
        if lines["rule"].nunique() == 1:
            look |= {"color": style.colour(order), "label": start + name + "*" * len(oracles)}
        else:
            look["label"] += f", {start}{name}"
    return looks


def _curve(ax: Axes, curve: pd.DataFrame, figure: str, look: dict[str, Any]) -> None:
    if len(curve) <= _MOST_MARKED:
        points = curve["x"], curve[figure], style.reach(curve, figure)
        ax.errorbar(*points, capsize=2.5, elinewidth=1, **look)
        return
    some = np.linspace(0, len(curve) - 1, min(len(curve), _MOST_NUMBERS)).round().astype(int)
    x, mean, low, high = curve[["x", figure, f"{figure}_low", f"{figure}_high"]].to_numpy()[some].T
    ax.plot(x, mean, markevery=0.1, **look)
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
