"""The sections of a run's report."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from crnsim.analysis import (
    plots_learning,
    plots_markets,
    plots_packets,
    plots_sensing,
    plots_spectrum,
    regret,
    sheets,
    spectrum,
    trust,
)
from crnsim.analysis.digest import AbsentError, Digest
from crnsim.analysis.report import facts, settings
from crnsim.analysis.report.parts import Heading, Plot, Section
from crnsim.analysis.style import MOST_LINES
from crnsim.analysis.text import plain

if TYPE_CHECKING:
    from crnsim.analysis.run import Run

_MOST_RATERS, _MOST_LINKS, _MOST_FLOWS, _SUSPECTS, _CLOSE_SLOTS = 6, 4, 5000, 10, 150


def compose(stored: "Run", warmup_slots: int) -> tuple[Heading, list[Section]]:
    run = Digest(stored, warmup_slots)
    heading = facts.of_run(stored.folder, run.manifest)
    lead: list[str] = []
    if "recording" in run.manifest:
        lead += sheets.recording_notes(run.manifest)
    if run.raters and run.summary["wronged"].notna().any():
        lead += [
            "Caught and wronged are the shares of time that liars and honest users stood flagged."
        ]
    if warmup_slots:
        lead += [f"The first {warmup_slots:,} slots are a warm-up, and enter no summary."]
    sections = [Section("Summary", " ".join(lead), list(sheets.of_run(run)))]
    if "predictions" in run.tables:
        sections += _predictions(run)
    elif len(run.nodes):
        heading.facts["Nodes"] = f"{len(run.nodes):,}"
        rated = [trust.follow(run, rule) for rule in run.raters[:_MOST_RATERS]]
        sections += _map(run, rated), _spectrum(run), _decisions(run), _trust(run, rated)
        sections += _packets(run), _market(run), _learners(run)
    return heading, [
        *sections,
        _origin(run),
        Section("Record", facts=facts.provenance(run.manifest)),
    ]


def _first(shown: int, total: int, what: str) -> str:
    return f" These are the first {shown} of {total:,} {what}." if total > shown else ""


def _map(run: Digest, rated: list[trust.Trust]) -> Section:
    caption = "Where the nodes start, and their links. A marker's shape gives its role."
    if rated:
        caption += (
            " Its colour gives a user's mean trust: orange is ignored or inverted, and grey was"
        )
        caption += " never judged."
    draw = partial(plots_sensing.network_map, run=run, trust=rated[0] if rated else None)
    return Section("Network", plots=[Plot("Map", caption, draw, True, 6)])


def _height(bands: int, grid: spectrum.Grid) -> float:
    return 1 + bands * min(0.3 + 0.13 * grid.shape[0], 1.6, 5.5 / bands)


def _spectrum(run: Digest) -> Section:
    section = Section("Spectrum")
    if not run.rules:
        grid = spectrum.Grid.of(run, None, spectrum.activity_end(run))
        caption = "No rule decided in this run. Each band has a row for each channel, in a deeper "
        caption += "shade for more. Airtime is a mean over the primaries and a window of slots."
        draw = partial(plots_spectrum.activity, run=run, grid=grid)
        section.plots = [Plot("Use of the channels", caption, draw, True, _height(2, grid))]
        return section
    try:
        center, end = spectrum.choose_center(run, None)
    except AbsentError:
        return section
    rules = plots_sensing.chosen_rules(run, None, plots_spectrum.MOST_RULES)
    section.lead = (
        "What each rule decided, under the truth where that is known. A false alarm wastes an "
        "idle channel, and a miss puts a primary at risk."
        + f" Of {run.centers:,} centers, this one saw the most activity." * (run.centers > 1)
        + _first(len(rules), len(run.rules), "rules")
    )
    spans = {"The whole run": (0, end)}
    if end > 2 * _CLOSE_SLOTS:
        spans[f"The last {_CLOSE_SLOTS} slots"] = end - _CLOSE_SLOTS, end
    for title, span in spans.items():
        grid = spectrum.Grid.of(run, span, end)
        caption = f"A column blends the colours of {grid.step:,} slots."
        caption = "A column is one slot." if grid.step == 1 else caption
        caption += " A row blends neighbouring channels." * (len(grid.channels) > grid.shape[0])
        draw = partial(plots_spectrum.decisions, run=run, center=center, rules=rules, grid=grid)
        section.plots.append(Plot(title, caption, draw, True, _height(len(rules) + 1, grid)))
    return section


def _decisions(run: Digest) -> Section:
    section = Section("Decisions")
    if not run.rules or run.summary["error"].isna().all():
        return section
    rules = plots_sensing.chosen_rules(run, None, MOST_LINES)
    section.lead = "Every rule is scored on the same reports." * (len(rules) > 1)
    if any(map(run.knows, rules)):
        section.lead += " A star marks an oracle, which is told more than a real center could know."
    section.lead += _first(len(rules), len(run.rules), "rules")
    plot = partial(Plot, height=3.6 + 0.12 * len(rules))
    caption = "Misses and false alarms together, with 95% intervals. Shorter is better."
    section.plots = [plot("Errors", caption, partial(plots_sensing.errors, run=run, rules=rules))]
    if run.summary[["pd", "pf"]].notna().all(axis=1).any():
        caption = "What each threshold on a rule's score would give; the top left is best. A mark "
        caption += (
            "shows where the rule operates. A constant lie moves the mark, and not the curve."
        )
        draw = partial(plots_sensing.roc, run=run, rules=rules)
        section.plots.append(plot("ROC curves", caption, draw))
    return section


def _trust(run: Digest, rated: list[trust.Trust]) -> Section:
    if not rated:
        return Section("Trust")
    lead = (
        "At 1 a user is believed, at 0 ignored, and at \N{MINUS SIGN}1 taken to mean the opposite."
    )
    if "recording" in run.manifest and not run.manifest["recording"]["liars_known"]:
        lead += " The reports do not say who lied."
    caption = "The line is the median user of each group, and the band holds the middle 80%."
    plots = [
        Plot(
            f"Trust under {plain(run.rules[found.rule], 60)}",
            caption,
            partial(plots_sensing.trust, run=run, found=found),
            wide=len(rated) == 1,
        )
        for found in rated
    ]
    least = trust.least_trusted(run, rated[0], _SUSPECTS)
    lead += _first(len(rated), len(run.raters), "rules that rate users")
    return Section(
        "Trust", lead, plots=plots, details=[sheets.suspects(least, run.rules[rated[0].rule])]
    )


def _packets(run: Digest) -> Section:
    if "packets" not in run.tables or not run.network["packets"][0]:
        return Section("Packets")
    plots = [
        Plot(
            "Fates",
            "What became of the packets created at each time. All but delivered and in_flight are "
            "causes of loss.",
            partial(plots_packets.fates, run=run),
            wide=True,
            height=3.2,
        ),
        Plot(
            "Delivery",
            "The share of each flow's packets that arrived, with its 95% interval.",
            partial(plots_packets.flows, run=run),
        ),
        Plot(
            "Delay",
            "The share of delivered packets that took no longer than each delay.",
            partial(plots_packets.delay, run=run),
        ),
    ]
    flows = run.flows.head(_MOST_FLOWS)
    sheet = sheets.flows(flows, run.names(np.union1d(flows["source"], flows["destination"])))
    sheet.notes.append(
        f"The run had {len(run.flows):,} flows in all." * (len(run.flows) > len(flows))
    )
    return Section("Packets", plots=plots, details=[sheet])


def _market(run: Digest) -> Section:
    deals = "The buyer gains the gap above the price, and the seller the gap below it."
    welfare = "Welfare is what the leases were worth. The optimum is the best allocation's, where "
    welfare += "that can be computed."
    plots = [
        Plot("Deals", deals, partial(plots_markets.deals, run=run)),
        Plot("Welfare", welfare, partial(plots_markets.welfare, run=run)),
    ]
    return Section("Market", plots=plots if "markets" in run.tables else [])


def _learners(run: Digest) -> Section:
    if not run.has_learners:
        return Section("Learning")
    found = regret.periods(run.run, run.warmup_slots, plots_learning.PERIODS)
    lost = "Against users fixed on the idlest channels, with a 95% interval over the cells. The "
    lost += "curve flattens as the users learn."
    met = "What a slot brought a user, on average. A primary hit is a frame sent on a busy channel."
    plots = [
        Plot("Regret", lost, partial(plots_learning.regret, run=run, found=found)),
        Plot("Outcomes", met, partial(plots_learning.learning, found=found)),
    ]
    return Section("Learning", plots=plots)


def _predictions(run: Digest) -> Iterator[Section]:
    if run.summary.empty:
        return
    links, rows = plots_learning.links(run), min(len(run.summary), plots_learning.MOST_SCORES)
    caption = "Left of the line, a model beats repeating the last value. Bars are 95% intervals."
    caption += _first(rows, len(run.summary), "scores")
    draw = partial(plots_learning.scores, run=run)
    yield Section("Scores", plots=[Plot("Error", caption, draw, True, 1.2 + 0.25 * rows)])
    caption = f"Up to {plots_learning.STEPS} steps at the end, which no model was trained on."
    plots = [
        Plot(
            plain(link, 60) or "Predicted and actual",
            caption,
            partial(plots_learning.predicted, run=run, link=link, steps=plots_learning.STEPS),
            wide=True,
            height=3.1,
        )
        for link in links[:_MOST_LINKS]
    ]
    yield Section("Predictions", _first(len(plots), len(links), "links"), plots=plots)


def _origin(run: Digest) -> Section:
    if "prediction" in run.manifest:
        given = {key: value for key, value in run.manifest["prediction"].items() if key != "fits"}
        return Section("Settings", listing=settings.of_job(given))
    if "recording" in run.manifest:
        given = run.scenario | {"recording": run.manifest["recording"]}
        return Section("Settings", listing=settings.of_job(given))
    lead = "Every parameter of the run, defaults included."
    return Section("Scenario", lead, listing=settings.of_scenario(run.scenario))
