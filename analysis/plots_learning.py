"""Plots of channel learners, and of predictors."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from crnsim.analysis import predictions, style
from crnsim.analysis.digest import AbsentError, Digest
from crnsim.analysis.regret import Periods, over_cells
from crnsim.sim.errors import InputError, unknown
from crnsim.sim.legends import legend

PERIODS, STEPS, MOST_SCORES = 100, 200, 24


def regret(ax: Axes, run: Digest, found: Periods) -> None:
    logged, access = found.last >= 0, run.scenario["access"]
    if np.isnan(found.sums["regret"]).all():
        raise AbsentError("regret needs cells whose users all hear the same primaries")
    totals = found.sums["regret"].cumsum(axis=1)[:, logged]
    mean, low, high = np.array([(0, 0, 0), *(over_cells(sums, 0.95) for sums in totals.T)]).T
    window = run.scenario["log"]["access_slots"]
    slot = np.append(run.warmup_slots // window * window, found.last[logged] + 1)
    ax.plot(slot, mean, **style.line(0, access["name"] or access["kind"], access["knows"]))
    ax.fill_between(slot, low, high, color=style.BLUE, alpha=0.18, linewidth=0)
    ax.set(xlabel="Slot", ylabel="Successes lost in a cell so far")
    ax.margins(x=0)
    legend(ax)


def learning(ax: Axes, found: Periods) -> None:
    if not (logged := found.last >= 0).any():
        raise AbsentError("the learners have logged nothing")
    totals = {name: sums.sum(axis=0)[logged] for name, sums in found.sums.items()}
    for number, name in enumerate(("successes", "collisions", "primary_hits", "handoffs")):
        share, look = (
            totals[name] / totals["user_slots"],
            style.line(number, name.replace("_", " ")),
        )
        ax.plot(found.last[logged] + 1, share, marker="o" * int(logged.sum() < 5), **look)
    ax.set(xlabel="Slot", ylabel="For a user and a slot", xlim=(0, None))
    legend(ax, ncols=4)


def _scores(run: Digest) -> pd.DataFrame:
    run.require("predictions", "this run holds no predictions; crnsim predict writes them")
    if run.summary.empty:
        raise AbsentError("no prediction has been logged")
    return run.summary


def links(run: Digest) -> list[str]:
    scored = _scores(run)
    return list(scored["link"].unique()) if "link" in scored else [""]


def predicted(ax: Axes, run: Digest, link: object, steps: int) -> None:
    known, models = links(run), run.manifest["models"]
    link = known[0] if link is None else str(link)
    if link not in known:
        raise InputError(unknown("link", link, known))
    if isinstance(steps, bool) or not isinstance(steps, int | np.integer) or steps < 1:
        raise InputError(f"must be a positive integer, got {steps!r}", "steps")
    for name, model, rows in predictions.series(run.run):
        if name == link and (number := models.index(model)) < style.MOST_LINES:
            rows = rows.tail(steps)
            if not number:
                ax.plot(rows["step"], rows["actual"], color=style.INK, lw=1.6, label="actual")
            ax.plot(rows["step"], rows["predicted"], lw=1.1, **style.line(number, model))
    facts = run.manifest["prediction"]
    where = f", for {style.label(facts['by'])} {style.label(link)}" if facts["by"] else ""
    ax.set(xlabel=f"Row of the trace{where}", ylabel=style.label(facts["column"]))
    ax.margins(x=0)
    ax.locator_params(axis="x", integer=True)
    legend(ax)


def scores(ax: Axes, run: Digest) -> None:
    rows = _scores(run).head(MOST_SCORES)
    sides, names = style.reach(rows, "ratio"), []
    for place, row in enumerate(rows.to_dict("records")):
        colour = style.colour(run.manifest["models"].index(row["model"]))
        ax.errorbar(row["ratio"], place, xerr=sides[:, [place]], fmt="o", color=colour, capsize=3)
        names.append(": ".join(style.label(row[key]) for key in ("link", "model") if key in row))
    ax.axvline(1, color=style.GREY, linewidth=1, zorder=1)
    style.name_rows(ax, names)
    ax.set_xlabel("RMSE over that of the last value")
