"""What a run's markets achieved, and at what cost. All of it streams over the log."""

import numpy as np
import pandas as pd

from crnsim.analysis.intervals import (
    BATCHES,
    check_confidence,
    jackknife_interval,
    mean_interval,
)
from crnsim.analysis.metrics import check_warmup, logged_end, tally
from crnsim.analysis.network import jain, named_rows
from crnsim.analysis.store import Store
from crnsim.sim.arrays import Floats, Ints
from crnsim.sim.errors import InputError

_SUMMED = "deals", "messages", "welfare", "optimum", "revenue", "waited_s"
_STRETCHES = 50


def market(run: Store, warmup_slots: int, confidence: float) -> pd.DataFrame:
    check_confidence(confidence)
    if "markets" not in run.manifest["tables"]:
        raise InputError("this run had no market; give its scenario one")
    check_warmup(run, warmup_slots)
    opened, buyers = np.empty(0, np.int64), np.zeros(0, np.int64)
    for slot, name, count in run.arrays(
        "markets", "slot", "market", "buyers", first_slot=warmup_slots
    ):
        opened = np.union1d(opened, slot)
        buyers = np.pad(buyers, (0, max(0, name.max(initial=0) + 1 - len(buyers))))
        buyers[name] = count
    batches = max(1, min(BATCHES, len(opened)))

    def batch(slot: Ints) -> Ints:
        return np.minimum(np.searchsorted(opened, slot) * batches // len(opened), batches - 1)

    sums, sessions = np.zeros((len(_SUMMED), batches)), np.zeros(batches)
    for slot, *columns in run.arrays("markets", "slot", *_SUMMED, first_slot=warmup_slots):
        if len(slot):
            tally(sessions, where := batch(slot))
            for total, column in zip(sums, columns, strict=True):
                tally(total, where, column)
    nodes = sum(len(node) for (node,) in run.arrays("nodes", "node"))
    held, spoiled = np.zeros((nodes, batches)), np.zeros(batches)
    for slot, buyer, used in run.arrays("deals", "slot", "buyer", "used", first_slot=warmup_slots):
        if len(slot) and len(opened):
            tally(held, buyer.astype(int) * batches + batch(slot), used)
            tally(spoiled, batch(slot)[used == 0])
    held = held[held.any(axis=1)]

    def ratio(above: Floats, below: Floats, most: float = np.inf) -> tuple[float, float, float]:
        value, low, high = mean_interval(above, below, confidence)
        return value, min(low, value), min(high, most)

    def fairness(time: Floats) -> float:
        return jain(time) * len(time) / max(1, int(buyers.sum()))

    deals, messages, welfare, optimum, revenue, waited_s = sums
    fair = fairness(held.sum(axis=1)), 0.0, 1.0
    if batches > 1:
        fair = jackknife_interval(fairness, held, confidence)
    figures = {
        "efficiency": ratio(welfare, optimum, 1.0),
        "welfare": ratio(welfare, sessions),
        "revenue": ratio(revenue, sessions),
        "paid": ratio(revenue, deals),
        "fairness": (*fair[:2], min(fair[2], 1.0)),
        "agree_s": ratio(waited_s, deals),
        "messages": ratio(messages, deals),
        "wasted": ratio(spoiled, deals, 1.0),
    }
    rules = run.manifest["scenario"]["market"]
    row = {
        "market": rules["name"] or rules["kind"],
        "deals": int(deals.sum()),
        **dict(named_rows(figures)),
        "knows": ", ".join(rules["knows"]),
    }
    return pd.DataFrame([row])


def over_time(run: Store, warmup_slots: int, table: str, *columns: str) -> pd.DataFrame:
    """Return the means of some columns of ``deals`` or ``markets`` in equal stretches of time."""
    slots = logged_end(run, table, warmup_slots) - warmup_slots
    sums, counts = np.zeros((2, len(columns) + 1, _STRETCHES))
    for values in run.arrays(table, "slot", *columns, first_slot=warmup_slots):
        stretch = np.minimum((values[0] - warmup_slots) * _STRETCHES // slots, _STRETCHES - 1)
        for total, count, column in zip(sums, counts, values, strict=True):
            tally(count, stretch, ~np.isnan(column))
            tally(total, stretch, np.nan_to_num(column))
    with np.errstate(invalid="ignore"):
        means = pd.DataFrame((sums / counts).T[counts[0] > 0], columns=["slot", *columns])
    return means.assign(time_s=means["slot"] * run.manifest["scenario"]["slot_s"])
