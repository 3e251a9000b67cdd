"""A sweep's summary and failures, laid out for reading."""

from typing import TYPE_CHECKING

import pandas as pd

from crnsim.analysis.sheets import Sheet, told_note
from crnsim.analysis.sweep_figures import FIGURES, ONLY_SCORED
from crnsim.analysis.sweep_names import shortened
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


def value_cells(frame: pd.DataFrame, keys: list[str]) -> list[list[str]]:
    """Return each row's varied values, as short as tells them apart."""
    short = {key: shortened(key, frame[key]) for key in keys}
    return [
        [short[key].get(row[key], str(row[key])) for key in keys]
        for row in frame.to_dict("records")
    ]


def means(sweep: "Sweep", runs: pd.DataFrame) -> Sheet:
    """``runs`` is the sweep's table."""
    summary = sweep.means_of(runs, 0.95)
    # A key that only repeats the rule's name needs no column.
    varied = [key for key in sweep.varied if list(summary[key]) != list(summary["rule"])]
    precision = sweep.manifest["design"]["precision"]
    figures = [figure for figure in dict.fromkeys([*precision, *_SHOWN]) if figure in summary]
    oracles = set(told(runs)[["point", "rule"]].itertuples(index=False, name=None))
    starred = {key: told_values(runs, key) for key in varied}
    rows = [
        [
            *(
                marked(x, row[key] in starred[key], 1000)
                for key, x in zip(varied, cells, strict=True)
            ),
            marked(row["rule"], (row["point"], row["rule"]) in oracles),
            str(row["replications"]),
            *(with_interval(row, figure) for figure in figures),
        ]
        for row, cells in zip(summary.to_dict("records"), value_cells(summary, varied), strict=True)
    ]
    notes = []
    if summary["replications"].max() > 1:
        notes += ["± or brackets give the 95% interval of the mean over replications."]
    if set(figures) - set(FIGURES["fusion"]) and summary["point"].duplicated().any():
        notes += [ONLY_SCORED]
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
    first = frame.drop_duplicates(["point", "failure"])
    found = zip(value_cells(first, ["point", *varied]), which, first["failure"], strict=True)
    rows = [[*cells, replications, failure] for cells, replications, failure in found]
    headings = ["point", *varied, "replication", "failure"]
    return Sheet("Failed runs", frame, headings, rows, [], len(headings))
