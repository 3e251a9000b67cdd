"""A sweep's summary and failures, laid out for reading."""

from typing import TYPE_CHECKING

import pandas as pd

from crnsim.analysis.sheets import Sheet, told_note
from crnsim.analysis.text import marked, with_interval

if TYPE_CHECKING:
    from crnsim.analysis.sweep import Sweep

_SHOWN = ("error", "pd", "pf", "delivery", "delay_s", "harm", "efficiency", "paid", "regret")
#: Each column that lists extra knowledge, and the column that names who has it.
_TOLD = {"knows": "rule"} | {f"{part}_knows": part for part in ("routing", "market", "access")}


def told(runs: pd.DataFrame, column: str = "knows") -> pd.DataFrame:
    """Return the rows of a sweep's table in which something was told more than a radio knows."""
    return runs[runs[column].fillna("") != ""] if column in runs else runs[:0]


def told_values(runs: pd.DataFrame, key: str) -> set[str]:
    """Return the names under a key that stand for an informed router, market or learner."""
    parts = [column for column in _TOLD if column != "knows" and column in runs]
    driving = runs.drop_duplicates("point")  # The row of the first rule has those columns.
    informed = (driving[parts].fillna("") != "").any(axis=1)
    if informed.all():
        return set()
    named = set(driving[key][informed]) - set(driving[key][~informed])
    return {value for value in named if isinstance(value, str)}


def means(sweep: "Sweep", runs: pd.DataFrame) -> Sheet:
    """``runs`` is the sweep's table."""
    summary, varied = sweep.means_of(runs, 0.95), sweep.varied
    precision = sweep.manifest["design"]["precision"]
    figures = [figure for figure in dict.fromkeys([*precision, *_SHOWN]) if figure in summary]
    oracles = set(told(runs)[["point", "rule"]].itertuples(index=False, name=None))
    starred = {key: told_values(runs, key) for key in varied}
    rows = [
        [
            *(marked(row[key], row[key] in starred[key], 1000) for key in varied),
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
    for column, who in _TOLD.items():
        if len(found := told(runs, column)):
            pairs = found[[who, column]].drop_duplicates().itertuples(index=False)
            notes += [note for name, knows in pairs for note in told_note(name, knows)]
    if len(found := told(runs, "attackers_know")):
        notes += [f"Attackers are told: {'; or '.join(found['attackers_know'].unique())}."]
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
