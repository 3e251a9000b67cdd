"""A sweep's summary and failures, laid out for reading."""

from typing import TYPE_CHECKING

import pandas as pd

from crnsim.analysis.sheets import Sheet
from crnsim.analysis.text import marked, plain, with_interval

if TYPE_CHECKING:
    from crnsim.analysis.sweep import Sweep

_SHOWN = ("error", "pd", "pf", "delivery", "delay_s", "harm", "efficiency", "paid", "regret")
_TOLD = {"knows": "rule", "routing_knows": "router", "market_knows": "market"}
_TOLD |= {"access_knows": "learner", "attackers_know": "attack"}


def told(runs: pd.DataFrame, column: str = "knows") -> pd.DataFrame:
    """Return the rows of a sweep's table in which something was told more than a radio knows."""
    return runs[runs[column].fillna("") != ""] if column in runs else runs[:0]


def means(sweep: "Sweep", runs: pd.DataFrame) -> Sheet:
    """``runs`` is the sweep's table."""
    summary, varied = sweep.means_of(runs, 0.95), sweep.varied
    precision = sweep.manifest["design"]["precision"]
    figures = [figure for figure in dict.fromkeys([*precision, *_SHOWN]) if figure in summary]
    oracles = set(told(runs)[["point", "rule"]].itertuples(index=False, name=None))
    rows = [
        [
            *(str(row[key]) for key in varied),
            marked(row["rule"], (row["point"], row["rule"]) in oracles),
            str(row["replications"]),
            *(with_interval(row, figure) for figure in figures),
        ]
        for row in summary.to_dict("records")
    ]
    notes = []
    if summary["replications"].max() > 1:
        notes += ["± covers the 95% interval of the mean over replications."]
    for figure in (figure for figure in figures if figure in precision):
        wide = summary[f"{figure}_high"] - summary[figure] > precision[figure]
        if count := summary["point"][wide].nunique():
            notes += [f"At {count} point(s), {figure} is not yet within ±{precision[figure]:g}."]
    for column, what in _TOLD.items():
        if len(found := told(runs, column)):
            for key, some in found.groupby(["rule", column] if what == "rule" else [column]):
                where = "The" if set(some["point"]) == set(runs["point"]) else "At some points, the"
                who = f"* {plain(key[0], 100)}" if what == "rule" else f"{where} {what}"
                notes += [f"{who} is told: {key[-1]}."]
    headings = [*varied, "rule", "runs", *figures]
    return Sheet("Means over replications", summary, headings, rows, notes, len(varied) + 1)


def failures(frame: pd.DataFrame) -> Sheet:
    """Runs of one point that failed alike share a row."""
    varied = list(frame.columns[1:-3])
    alike = frame.groupby(["point", "failure"], sort=False)["replication"]
    which = alike.agg(lambda numbers: ", ".join(map(str, numbers)))
    rows = [
        [*(str(row[key]) for key in ["point", *varied]), replications, row["failure"]]
        for row, replications in zip(
            frame.drop_duplicates(["point", "failure"]).to_dict("records"), which, strict=True
        )
    ]
    headings = ["point", *varied, "replication", "failure"]
    return Sheet("Failed runs", frame, headings, rows, [], len(headings))
