"""Plots of the network, and of how its rules decided and whom they trusted."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from crnsim.analysis import style
from crnsim.analysis.digest import AbsentError, Digest
from crnsim.analysis.roc import curves
from crnsim.analysis.text import plain
from crnsim.analysis.trust import Trust, rule_number
from crnsim.sim.errors import InputError
from crnsim.sim.legends import legend
from crnsim.sim.maps import draw_map

_ROC_POINTS = 1000
# Of honest users and of each attack. Those of the first rules come last.
_GROUP_COLOURS = 9, 7, 5, 8, 6, 4, 3, 2, 1, 0


def chosen_rules(run: Digest, rules: Sequence[str] | str | None, most: int) -> list[int]:
    """Return the numbers of the named rules, or else of the first few."""
    run.require("nodes", "this run has no fusion rules")
    if rules is None:
        return list(range(min(most, len(run.rules))))
    names = dict.fromkeys([rules] if isinstance(rules, str) else rules)
    if not names:
        raise InputError("must name a rule", "rules")
    return [rule_number(run, name) for name in names]


def network_map(ax: Axes, run: Digest, trust: Trust | None) -> None:
    nodes, links = run.nodes, [np.empty((0, 2), np.int32)]
    if "edges" in run.tables:
        links += map(np.column_stack, run.run.arrays("edges", "source", "target"))
    edges = np.vstack(links)
    if nodes["x"].isna().all() and not len(edges):
        raise AbsentError("this run's nodes have no positions and no links")
    draw_map(
        ax,
        nodes["x"].to_numpy(),
        nodes["y"].to_numpy(),
        nodes["role"].to_numpy(object),
        edges,
        made_up=nodes["laid_out"].to_numpy(bool, na_value=False),
        colour=trust.mean.clip(0, 1) if trust else None,
        colour_label=f"Mean trust under {plain(run.rules[trust.rule], 28)}" if trust else "",
    )
    ax.grid(False)


def roc(ax: Axes, run: Digest, rules: Sequence[int]) -> None:
    places = style.places(run.rules)
    for number, curve in zip(rules, curves(run.run, run.warmup_slots, rules), strict=True):
        # A point is kept wherever the curve has gone a little further.
        gone = ((curve["pf"] + curve["pd"]).fillna(0) * _ROC_POINTS).astype(int)
        curve = curve[~gone.duplicated() | ~gone.duplicated(keep="last")]
        look = style.line(places[number], run.rules[number], run.knows(number))
        mark = style.marker(places[number])
        ax.plot(curve["pf"], curve["pd"], marker=mark, markevery=[], **look)  # for the legend
        at = run.summary["pf"][number], run.summary["pd"][number]
        ax.plot(*at, mark, color=look["color"], mec="white", ms=8, clip_on=False, zorder=3)
    ax.set(xlabel="False-alarm probability", ylabel="Detection probability")
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    legend(ax)


def errors(ax: Axes, run: Digest, rules: Sequence[int]) -> None:
    rows, places = run.summary.iloc[list(rules)], style.places(run.rules)
    bars = ax.barh(
        range(len(rows)),
        rows["error"],
        min(0.65, 0.2 * max(len(rows), 1)),
        xerr=style.reach(rows, "error"),
        color=[style.colour(places[number]) for number in rules],
        error_kw={"ecolor": style.INK, "capsize": 3, "elinewidth": 1},
    )
    for bar, knows in zip(bars, rows["knows"], strict=True):
        if knows:
            bar.set(hatch="///", edgecolor="white")
    style.name_rows(ax, list(map(style.label, rows["rule"], rows["knows"])))
    ax.set(xlabel="Share of decisions wrong", xlim=(0, None))


def trust(ax: Axes, run: Digest, found: Trust) -> None:
    for number, (name, (slot, low, median, high)) in enumerate(found.bands):
        if len(slot):
            colour = style.colour(_GROUP_COLOURS[number])
            marker = "o" if len(slot) < 5 else ""
            ax.plot(slot, median, marker=marker, color=colour, label=style.label(name))
            ax.fill_between(slot, low, high, color=colour, alpha=0.18, linewidth=0)
    rule = style.label(run.rules[found.rule], run.knows(found.rule))
    ax.set(xlabel=run.slot_label, ylabel=f"Trust under {rule}", xlim=(0, None))
    ax.set_ylim(min(ax.get_ylim()[0], -0.05), 1.05)
    legend(ax)
