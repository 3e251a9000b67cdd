"""What a sweep keeps of each run."""

from collections.abc import Iterable, Mapping
from typing import Any

from crnsim.analysis.regret import has_learners
from crnsim.analysis.run import Run
from crnsim.sim.errors import InputError, unknown

#: The figures that are averaged over replications, by the part of a scenario that gives them.
FIGURES = {
    "fusion": {
        "error": "Share of decisions wrong",
        "pd": "Detection probability",
        "pf": "False-alarm probability",
        "caught": "Share of liars flagged",
        "wronged": "Share of honest users flagged",
    },
    "traffic": {
        "delivery": "Share of packets delivered",
        "throughput_bps": "Throughput (bit/s)",
        "delay_s": "Mean delay (s)",
        "hops": "Mean hops",
        "fairness": "Fairness between flows (Jain)",
        "collisions": "Share of frames lost",
        "handoffs_per_s": "Handoffs a user a second",
        "overhead": "Control's share of frames",
        "overhead_bytes": "Control's share of bytes",
        "harm": "Primaries' airtime harmed",
    },
    "market": {
        "efficiency": "Welfare over the optimum",
        "welfare": "Welfare a market a period",
        "revenue": "Revenue a market a period",
        "paid": "Paid for a lease",
        "market_fairness": "Fairness between buyers (Jain)",
        "agree_s": "Time to agree (s)",
        "messages": "Messages a deal",
        "wasted": "Share of leases wasted",
    },
    "access": {
        "regret": "Regret of a cell",
        "successes": "Successes a user a slot",
        "primary_hits": "Primary hits a user a slot",
    },
}
LABELS = {figure: label for part in FIGURES.values() for figure, label in part.items()}
#: Those that cannot pass 1, and those that can be negative.
SHARES = {*FIGURES["fusion"], "delivery", "fairness", "collisions", "overhead", "overhead_bytes"}
SHARES |= {"harm", "efficiency", "market_fairness", "wasted", "successes", "primary_hits"}
SIGNED = {"regret", "welfare", "efficiency", "revenue", "paid"}
ONLY_SCORED = (
    "Only the first rule drives the network; the others were only scored. "
    "Vary fusion to compare them."
)


def figures(run: Run, warmup_slots: int) -> list[dict[Any, Any]]:
    """Return a row for each rule. Only the first drives the network, so only it has its figures."""
    manifest = run.manifest
    rows: list[dict[Any, Any]] = [{"rule": "none"}]
    if manifest["rules"]:
        rows = run.summary(warmup_slots).to_dict("records")
    if manifest["scenario"]["traffic"]:
        (network,) = run.network(warmup_slots).to_dict("records")
        network["routing_knows"] = network.pop("knows")
        rows[0] |= network
    if manifest["scenario"]["market"]:
        market = run.market(warmup_slots)
        market.columns = market.columns.str.replace("^(?=fairness|knows)", "market_", regex=True)
        rows[0] |= market.to_dict("records")[0]
    if has_learners(run):
        learnt = run.regret(warmup_slots).rename(columns={"knows": "access_knows"})
        rows[0] |= learnt.filter(regex="^(access|regret|successes|primary_hits)").to_dict(
            "records"
        )[0]
    return rows


def _gives(scenario: Mapping[str, Any], part: str) -> bool:
    if part == "access":  # With no traffic, any access but the default is a learner.
        return not scenario["traffic"] and scenario["access"].kind != "change"
    return bool(scenario.get(part))


def check_precision(precision: Mapping[str, Any], scenarios: Iterable[Mapping[str, Any]]) -> None:
    """Refuse a width that is not one, or that is asked of a figure that no scenario gives."""
    parts = {part for scenario in scenarios for part in FIGURES if _gives(scenario, part)}
    known = [figure for part in parts for figure in FIGURES[part]]
    for figure, width in precision.items():
        if figure not in known:
            raise InputError(unknown("figure", figure, known), "precision")
        if isinstance(width, bool) or not isinstance(width, int | float) or not width > 0:
            raise InputError(f"must be a positive number, got {width!r}", f"precision.{figure}")
