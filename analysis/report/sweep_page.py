"""The sections of a sweep's report."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from crnsim.analysis import sweep_plots, sweep_sheets, sweep_statistics
from crnsim.analysis.report import facts, settings
from crnsim.analysis.report.parts import Heading, Plot, Section
from crnsim.analysis.style import MOST_LINES
from crnsim.analysis.sweep_figures import LABELS
from crnsim.analysis.text import plain
from crnsim.sim.errors import InputError

if TYPE_CHECKING:
    from crnsim.analysis.sweep import Sweep

_MOST_PLOTS, _MOST_KEYS = 72, 8


def compose(sweep: "Sweep") -> tuple[Heading, list[Section]]:
    manifest, varied, runs, failed = sweep.manifest, sweep.varied, sweep.table(), sweep.failures()
    design, heading = manifest["design"], facts.of_sweep(sweep.folder, manifest, varied)
    finished = len(runs.drop_duplicates(["point", "replication"]))
    heading.facts["Runs"] = f"{finished:,} finished" + f", {len(failed):,} failed" * bool(
        len(failed)
    )

    changing = [key for key in varied if runs[key].nunique(dropna=False) > 1]
    figures = sweep_plots.measured(runs)
    keys = changing[: min(_MOST_KEYS, _MOST_PLOTS // max(1, len(figures)))] or ["point"]
    sections = [_against(runs, sweep.points(), key, design, figures) for key in keys]
    lead = f"There are plots for the first {len(keys)} of {len(changing):,} varied keys."
    summary = Section("Summary", lead * (len(changing) > len(keys)))
    summary.sheets = [sweep_sheets.means(sweep, runs)]

    first = design["points"][0]
    values = facts.listed(f"{key} = {value}" for key, value in first["values"].items())
    lead = "Every parameter of point 0" + f" ({values})" * bool(values) + ", defaults included."
    record = {"Status": manifest["status"], "Started (UTC)": manifest["started"]}
    record |= {"Seeds": facts.listed(runs["seed"].unique(), 10), "crnsim": design["crnsim"]}
    if finished:
        one = runs.iloc[0]
        with suppress(InputError):  # The runs may have been deleted, to save room.
            made = facts.provenance(sweep.run(one["point"], one["replication"]).manifest)
            record |= {
                "Versions": made["Versions"],
                "Wall time of the first run": made["Wall time"],
            }
    return heading, [
        Section("Failures", "--resume tries these again.", [sweep_sheets.failures(failed)]),
        summary,
        *sections,
        Section("Scenario", lead, listing=settings.of_scenario(first["scenario"])),
        Section("Record", facts={name: value for name, value in record.items() if value}),
    ]


def _against(
    runs: pd.DataFrame, points: pd.DataFrame, key: str, design: dict[str, Any], figures: list[str]
) -> Section:
    rules, every = list(runs["rule"].unique()), runs
    runs = sweep_statistics.comparable(every, points, key)
    lead = "Means over replications, with 95% intervals where there are several."
    if unmatched := every["point"].nunique() - runs["point"].nunique():
        lead += (
            f" {unmatched:,} point(s) are left out, as those to compare them with have no result."
        )
    if len(sweep_sheets.told(runs)) or sweep_sheets.told_values(runs, key):
        lead += " A star marks an oracle, which is told more than a real radio could know."
    lines, height = min(len(rules), MOST_LINES), 3.5
    if not sweep_plots.is_numeric(runs, key):
        height = 1.5 + min(runs[key].nunique(dropna=False) * (0.15 + 0.07 * lines), 5.5)
    height += 0.08 * lines
    draw = partial(sweep_plots.draw, runs=runs, key=key, rules=rules, design=design)
    plots = [
        Plot(figure, f"{LABELS[figure]}.", partial(draw, figure=figure), height=height)
        for figure in figures
    ]
    return Section(f"Against {plain(key, 40)}", lead, plots=plots)
