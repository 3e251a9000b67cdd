"""The sections of a sweep's report."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from crnsim.analysis import sweep_plots, sweep_sheets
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
    sections = [_against(runs, key, changing, figures) for key in keys]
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


def _against(runs: pd.DataFrame, key: str, changing: list[str], figures: list[str]) -> Section:
    rules = list(runs["rule"].unique())
    lead = "Means over replications, with 95% intervals where there are several."
    if others := [other for other in changing if other != key]:
        lead += f" Each is averaged over {facts.listed(others)}, in the replications that finished"
        lead += " at all of those points."
    if len(sweep_sheets.told(runs)):
        lead += " A star marks an oracle, which is told more than a real center could know."
    if len(rules) > MOST_LINES:
        lead += f" Only the first {MOST_LINES} of {len(rules):,} rules are drawn."
    rows = 0 if sweep_plots.is_numeric(runs, key) else runs[key].nunique(dropna=False)
    height = max(3.3, 1.2 + 0.2 * min(rows, sweep_plots.MOST_NAMES))
    height += 0.08 * min(len(rules), MOST_LINES)
    draw = partial(sweep_plots.draw, runs=runs, key=key, rules=rules)
    plots = [
        Plot(figure, f"{LABELS[figure]}.", partial(draw, figure=figure), height=height)
        for figure in figures
    ]
    return Section(f"Against {plain(key, 40)}", lead, plots=plots)
