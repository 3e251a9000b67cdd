"""Summaries laid out for reading. The terminal, the report and a notebook show the same ones."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from crnsim.analysis.text import marked, plain, with_interval

if TYPE_CHECKING:
    from crnsim.analysis.digest import Digest

_NETWORK = {
    "delivery": ("share delivered", 1),
    "throughput_bps": ("throughput, kb/s", 1e-3),
    "delay_s": ("mean delay, ms", 1e3),
    "hops": ("mean hops", 1),
    "fairness": ("fairness (Jain)", 1),
    "handoffs_per_s": ("handoffs a user a second", 1),
    "overhead": ("control's share of frames", 1),
    "harm": ("primaries' airtime harmed", 1),
}
_MARKET = {
    "efficiency": "welfare over the optimum",
    "welfare": "welfare a market a period",
    "revenue": "revenue a market a period",
    "paid": "paid for a lease",
    "fairness": "fairness (Jain)",
    "agree_s": "time to agree, s",
    "messages": "messages a deal",
    "wasted": "share of leases wasted",
}
_COVERS = "± or brackets give the 95% interval"


class Sheet(NamedTuple):
    """Its texts hold users' names as they are; whoever shows them makes them safe."""

    title: str
    frame: pd.DataFrame  # the figures in full
    headings: list[str]
    rows: list[list[str]]
    notes: list[str]
    left: int = 1  # columns of names, before those of figures


def of_run(run: "Digest") -> Iterator[Sheet]:
    """Yield each headline table that a run has."""
    if "prediction" in run.manifest:
        yield scores(run.summary, run.manifest["prediction"])
        return
    if run.manifest.get("games"):
        yield games(run.run.games())
    if run.rules:
        yield rules(run.summary)
    if "packets" in run.tables:
        yield network(run.network, run.fates)
    if "markets" in run.tables:
        yield market(run.run.market(run.warmup_slots))
    if run.has_learners:
        yield learners(run.run.regret(run.warmup_slots))


def told_note(name: object, knows: object) -> list[str]:
    return [f"* {plain(name, 100)} is told: {knows}."] if knows else []


def _percent(share: float) -> str:
    return "-" if math.isnan(share) else f"{share:.1%}"


def rules(summary: pd.DataFrame) -> Sheet:
    rates, shares = {"error": "error", "pd": "Pd", "pf": "Pf"}, ["caught", "wronged"]
    if "busy" in summary:  # Recorded reports may lack the truth about the channel, or the liars.
        rates = {"busy": "declared busy"} | (rates if summary["error"].notna().any() else {})
        shares = shares if summary["wronged"].notna().any() else ["flagged"]
    rows = [
        [
            marked(row["rule"], row["knows"]),
            *(with_interval(row, rate) for rate in rates),
            *(_percent(row[key]) for key in shares),
        ]
        for row in summary.to_dict("records")
    ]
    notes = [f"{_COVERS}."]
    decisions, uncovered = summary["decisions"][0], summary["uncovered"][0]
    if summary["pd"].isna().all() and summary["pf"].notna().any():
        notes += ["No primary that covers a center was ever active, so any error is a false alarm."]
    if uncovered and (uncovered != decisions or summary["error"].any() or summary["pd"].any()):
        notes += [f"Left out: {uncovered:,} decisions a rule, on channels that no primary covers."]
    for rule, knows in zip(summary["rule"], summary["knows"], strict=True):
        notes += told_note(rule, knows)
    if knows := summary["attackers_know"][0]:
        notes += [f"The attackers are told: {knows}."]
    return Sheet("Fusion rules", summary, ["rule", *rates.values(), *shares], rows, notes)


def recording_notes(manifest: dict[str, Any]) -> Iterator[str]:
    facts, scenario = manifest["recording"], manifest["scenario"]
    snrs = "estimated" if scenario["snr_knowledge"] == "estimated" else "given"
    yield f"Read {facts['reports']:,} reports in {scenario['slots']:,} slots; SNRs were {snrs}."
    if facts["idle_slots"]:
        yield (
            f"The {facts['idle_slots']:,} idle slots are not scored. Their noise spread is that of "
            f"{scenario['detector']['samples']:,} independent samples."
        )
    if facts["restarts"]:
        yield f"Sensors change so often that rules were restarted {facts['restarts']:,} times."


def network(frame: pd.DataFrame, fates: pd.DataFrame) -> Sheet:
    (row,) = frame.to_dict("records")
    rows = [[name, with_interval(row, key, scale)] for key, (name, scale) in _NETWORK.items()]
    counts = zip(fates["fate"], fates["packets"], strict=True)
    met = ", ".join(f"{count:,} {fate}" for fate, count in counts if count)
    notes = [f"Of {row['packets']:,} packets: {met}." if met else "No packet was created."]
    notes += [f"{_COVERS}, from batches of this one run."]
    if math.isnan(row["harm"]):
        notes += ["No primary was active while data was counted, so none could be harmed."]
    notes += told_note(row["routing"], row["knows"])
    headings = ["routing", marked(row["routing"], row["knows"])]
    return Sheet("Packet network", frame, headings, rows, notes)


def learners(frame: pd.DataFrame) -> Sheet:
    (row,) = frame.to_dict("records")
    keys = "regret", "successes", "collisions", "primary_hits", "handoffs"
    rows = [[key.replace("_", " "), with_interval(row, key)] for key in keys]
    notes = [f"Regret is for a cell; the rest, for a user and a slot. {_COVERS}."]
    notes += told_note(row["access"], row["knows"])
    headings = ["access", marked(row["access"], row["knows"])]
    return Sheet("Channel learners", frame, headings, rows, notes)


def market(frame: pd.DataFrame) -> Sheet:
    (row,) = frame.to_dict("records")
    rows = [[heading, with_interval(row, key)] for key, heading in _MARKET.items()]
    notes = [f"{row['deals']:,} deals. {_COVERS}, from batches of periods."]
    if row["knows"]:
        notes += [f"* The negotiators are told: {row['knows']}."]
    return Sheet("Market", frame, ["market", marked(row["market"], row["knows"])], rows, notes)


def games(frame: pd.DataFrame) -> Sheet:
    rows = [
        [
            "-" if x is None or x != x else f"{x:.4g}" if isinstance(x, float) else str(x)
            for x in row
        ]
        for row in frame.itertuples(index=False)
    ]
    return Sheet("Games", frame, [key.replace("_", " ") for key in frame.columns], rows, [])


def scores(frame: pd.DataFrame, facts: dict[str, Any]) -> Sheet:
    figures = {"rmse": "RMSE", "mae": "MAE", "ratio": "ratio"}
    names = [facts["by"], "model"] if facts["by"] else ["model"]
    rows = [
        [
            *([row["link"]] if facts["by"] else []),
            row["model"] + f" ({row['chosen']})" * (row["chosen"] not in (None, row["model"])),
            f"{row['steps']:,}",
            *(with_interval(row, figure) for figure in figures),
        ]
        for row in frame.to_dict("records")
    ]
    gaps = f"{facts['gaps']:,} in {plain(facts['column'], 100)}"
    gaps += f" and {facts['feature_gaps']:,} in the features" * bool(facts["features"])
    notes = [f"{_COVERS}. The ratio is the RMSE over that of the last value."]
    notes += [f"Read {facts['rows']:,} rows. Gaps: {gaps}."]
    if facts["gaps"] or facts["feature_gaps"]:
        notes += ["As an input a gap takes the value before it, and as a target it is not scored."]
    return Sheet("Predictors", frame, [*names, "steps", *figures.values()], rows, notes, len(names))


def flows(frame: pd.DataFrame, names: dict[int, str]) -> Sheet:
    """``names`` has those of the flows' ends."""
    frame = frame.assign(
        source_name=frame["source"].map(names), destination_name=frame["destination"].map(names)
    )
    figures = ["delivery", "throughput_bps", "delay_s", "hops"]
    rows = [
        [
            *(str(row[key]) for key in ("flow", "source_name", "destination_name")),
            f"{row['packets']:,}",
            *(with_interval(row, key, _NETWORK[key][1]) for key in figures),
        ]
        for row in frame.to_dict("records")
    ]
    headings = ["flow", "from", "to", "packets", *(_NETWORK[key][0] for key in figures)]
    return Sheet("Flows", frame, headings, rows, [f"{_COVERS}."], 3)


def suspects(frame: pd.DataFrame, rule: str) -> Sheet:
    rows = [
        [row["name"], row["attack"] or "-", f"{row['trust']:z.3f}", _percent(row["flagged"])]
        for row in frame.to_dict("records")
    ]
    note = f"Mean trust under {plain(rule, 100)}, and the share of windows spent flagged."
    headings = ["user", "attack", "trust", "flagged"]
    return Sheet("Least trusted users", frame, headings, rows, [note], 2)
