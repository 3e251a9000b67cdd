"""How well each rule decided, and whom it trusted. All of it streams over the log."""

import numbers

import numpy as np
import pandas as pd
import pyarrow as pa

from crnsim.analysis.intervals import BATCHES, check_confidence, rate_interval
from crnsim.analysis.store import Store
from crnsim.sim import log
from crnsim.sim.arrays import Array, Bools, Ints
from crnsim.sim.errors import InputError

LEAST_CELLS = 5
_RATES = [f"{rate}{end}" for rate in ("pd", "pf", "error") for end in ("", "_low", "_high")]


def check_warmup(run: Store, warmup_slots: int) -> int:
    """Refuse a warm-up that does not fit the run, and return the run's length."""
    slots = int(run.manifest["scenario"]["slots"])
    require_warmup_within(slots, warmup_slots)
    return slots


def require_warmup_within(slots: int, warmup_slots: int) -> None:
    if isinstance(warmup_slots, bool) or not isinstance(warmup_slots, numbers.Integral):
        raise InputError(f"must be an integer, got {warmup_slots!r}", "warmup_slots")
    if not 0 <= warmup_slots < slots:
        raise InputError(f"must be from 0 to {slots - 1}, got {warmup_slots}", "warmup_slots")


def logged_end(run: Store, table: str, warmup_slots: int = 0) -> int:
    """Return the run's length or, if it is unfinished, as much of it as a table covers."""
    slots = check_warmup(run, warmup_slots)
    if run.status == "complete" or run.recording:
        return slots
    logged = (slot.max(initial=0) for (slot,) in run.arrays(table, "slot"))
    return min(slots, int(max([warmup_slots, *logged])) + 1)


def first_scored(run: Store, warmup_slots: int) -> int | None:
    """Return the number of the first slot after the warm-up, or None if that is the very first."""
    check_warmup(run, warmup_slots)
    return _batch_starts(run, warmup_slots)[0].item() if run.recording else warmup_slots or None


def _batch_starts(run: Store, warmup_slots: int) -> Ints:
    """Return the first slot of each of the equal batches that follow the warm-up.

    The idle slots that calibrated a recording are always part of the warm-up.
    """
    slots = logged_end(run, "decisions", warmup_slots) if run.rules else warmup_slots + 1
    first = max(warmup_slots, run.recording.get("idle_slots", 0))
    starts = first - (-np.arange(BATCHES) * (slots - first) // BATCHES)
    if not run.recording:
        return np.asarray(starts)
    recorded = np.concatenate([slot for (slot,) in run.arrays("slots", "slot")])
    return np.asarray(recorded[starts[starts < slots]])


def places(nodes: Ints, wanted: Ints) -> Ints:
    """Return the row of each wanted node. A recording's node numbers may have gaps."""
    return wanted if nodes[-1] == len(nodes) - 1 else np.searchsorted(nodes, wanted)


def _nodes(run: Store) -> pa.Table:
    batches = log.read_batches(run.path, "nodes")
    return pa.Table.from_batches(batches, log.SCHEMAS["nodes"]).select(["node", "center", "attack"])


def tally(counts: Array, cells: Ints, weights: Array | None = None) -> None:
    """Add to flat positions of ``counts``, at a cost that does not grow with its size."""
    flat = counts.reshape(-1)
    np.add.at(flat, cells, flat.dtype.type(1) if weights is None else weights.astype(flat.dtype))


def is_uncovered(score: Array, pu_active: Array) -> Bools:
    """Return which decisions had no primary to protect, and so could not be wrong."""
    return np.asarray((score == -np.inf) & (pu_active != 1))


def _confusion(run: Store, warmup_slots: int) -> Ints:
    """Count decisions by [rule, independent unit, truth, declaration].

    The truth is idle, busy or unknown; and then the same three where no primary covers the center.
    """
    starts, first = _batch_starts(run, warmup_slots), first_scored(run, warmup_slots)
    nodes = _nodes(run)
    centers = np.unique(nodes["center"].drop_null().to_numpy())
    by_cell = run.manifest["independent_centers"] and len(centers) >= LEAST_CELLS
    cell_of = np.searchsorted(centers, np.arange(len(nodes))).clip(max=len(centers) - 1)
    units = len(centers) if by_cell else BATCHES
    counts = np.zeros((len(run.rules), units, 6, 2), np.int64)
    columns = "rule", "center" if by_cell else "slot", "pu_active", "declared_busy", "score"
    if not run.rules:
        return counts
    for rule, at, busy, said, score in run.arrays("decisions", *columns, first_slot=first):
        unit = cell_of[at] if by_cell else np.searchsorted(starts, at, "right") - 1
        truth = busy if busy.dtype == bool else np.nan_to_num(busy, nan=2).astype(int)
        truth = truth + 3 * is_uncovered(score, busy)
        tally(counts, ((rule.astype(int) * units + unit) * 6 + truth) * 2 + said)
    return counts


def _flags(run: Store, warmup_slots: int) -> tuple[Array, Bools]:
    """Return sums by [windows judged / flagged / trust, rule, node], and which nodes lie."""
    nodes, first = _nodes(run), first_scored(run, warmup_slots)
    node, lies = nodes["node"].to_numpy(), nodes["attack"].is_valid().to_numpy()
    sums = np.zeros((3, len(run.rules), len(lies)))
    columns = "rule", "user", "trust", "flagged"
    for rule, user, trust, flagged in run.arrays("trust", *columns, first_slot=first):
        cells = rule.astype(int) * len(lies) + places(node, user)
        for total, values in zip(
            sums, (~np.isnan(trust), flagged, np.nan_to_num(trust)), strict=True
        ):
            tally(total, cells, values)
    return sums, lies


def summary(run: Store, warmup_slots: int, confidence: float) -> pd.DataFrame:
    check_confidence(confidence)
    scenario = run.manifest["scenario"]
    covered, uncovered = np.split(_confusion(run, warmup_slots), 2, axis=2)
    confusion = covered if covered.any() else uncovered
    (judged, flagged, _), lies = _flags(run, warmup_slots)
    attackers_know = sorted({fact for attack in scenario["attacks"] for fact in attack["knows"]})
    rows = []
    for number, (label, counts) in enumerate(zip(run.rules, confusion, strict=True)):
        idle, busy = counts[:, 0], counts[:, 1]
        rates = (
            *rate_interval(busy[:, 1], busy.sum(axis=1), confidence),
            *rate_interval(idle[:, 1], idle.sum(axis=1), confidence),
            *rate_interval(idle[:, 1] + busy[:, 0], (idle + busy).sum(axis=1), confidence),
        )
        with np.errstate(invalid="ignore"):
            shares = [
                flagged[number, who].sum() / judged[number, who].sum() for who in (lies, ~lies)
            ]
        knows = ", ".join(scenario["fusion"][number]["knows"])
        sizes = counts.sum(), uncovered[number].sum()
        rows.append((label, *sizes, *rates, *shares, knows, ", ".join(attackers_know)))
    columns = ["rule", "decisions", "uncovered", *_RATES, "caught", "wronged"]
    frame = pd.DataFrame(rows, columns=[*columns, "knows", "attackers_know"])
    if run.recording:
        if not run.recording["liars_known"]:
            frame[["caught", "wronged"]] = np.nan
        frame[["busy", "busy_low", "busy_high"]] = [
            rate_interval(counts[..., 1].sum(axis=1), counts.sum(axis=(1, 2)), confidence)
            for counts in confusion
        ]
        with np.errstate(invalid="ignore"):
            frame["flagged"] = flagged.sum(axis=1) / judged.sum(axis=1)
    return frame


def users(run: Store, warmup_slots: int) -> pd.DataFrame:
    (judged, flagged, trust), _ = _flags(run, warmup_slots)
    rule, node = np.nonzero(judged)
    frame = run.table("nodes", ["node", "name", "center", "attack"]).iloc[node]
    return frame.reset_index(drop=True).assign(
        rule=pd.Categorical.from_codes(rule, pd.Index(run.rules)),
        trust=trust[rule, node] / judged[rule, node],
        flagged=flagged[rule, node] / judged[rule, node],
    )
