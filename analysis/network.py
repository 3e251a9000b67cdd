"""What the packet network carried, and at what cost. All of it streams over the log."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from crnsim.analysis.intervals import (
    BATCHES,
    check_confidence,
    jackknife_interval,
    mean_interval,
    rate_interval,
)
from crnsim.analysis.metrics import logged_end, tally
from crnsim.analysis.store import Store
from crnsim.sim.arrays import Array, Floats, Ints
from crnsim.sim.clock import TICKS_PER_S
from crnsim.sim.errors import InputError
from crnsim.sim.log import FATES

_DELIVERED, _IN_FLIGHT = FATES.index("delivered"), FATES.index("in_flight")
_DELAY_STEP, _DELAY_BINS = 0.005, 9000  # which span one tick to the longest run


class Span(NamedTuple):
    """The slots that count, and their batches."""

    first: int
    end: int
    slot_s: float
    window: int  # slots in a row of the access and harm tables

    @classmethod
    def of(cls, run: Store, warmup_slots: int) -> "Span":
        manifest = run.manifest
        if "packets" not in manifest["tables"]:
            raise InputError("this run carried no packets; give its scenario some traffic")
        scenario, end = manifest["scenario"], logged_end(run, "access", warmup_slots)
        return cls(warmup_slots, end, scenario["slot_s"], scenario["log"]["access_slots"])

    @property
    def batch_s(self) -> float:
        return (self.end - self.first) * self.slot_s / BATCHES

    def batch(self, time_s: Floats) -> Ints:
        """Return the batch of each moment, which is negative during the warm-up."""
        place = np.floor((time_s - self.first * self.slot_s) / self.batch_s)
        return np.asarray(place.clip(-1, BATCHES - 1), int)


class Packets(NamedTuple):
    """Sums by [flow, batch]. A packet belongs to the batch in which it was created."""

    ends: Ints  # [flow, source and destination]; -1 for a flow that created nothing
    created: Floats
    delivered: Floats
    delay_s: Floats
    hops: Floats
    arrived: Floats  # by the batch of arrival, whenever they were created
    fates: Floats  # [fate, batch]


def _packets(run: Store, span: Span) -> Packets:
    flows = max((int(f.max(initial=-1)) + 1 for (f,) in run.arrays("packets", "flow")), default=0)
    by_flow = np.zeros((5, flows, BATCHES))
    sums = Packets._make((np.full((flows, 2), -1), *by_flow, np.zeros((len(FATES), BATCHES))))
    columns = "flow", "source", "destination", "created_s", "finished_s", "hops", "fate"
    for flow, source, destination, created, finished, hops, fate in run.arrays("packets", *columns):
        sums.ends[flow] = np.column_stack((source, destination))
        born, row, good = span.batch(created), flow.astype(int) * BATCHES, fate == _DELIVERED
        landed = span.batch(finished[good])
        tally(sums.arrived, (row[good] + landed)[landed >= 0])
        tally(sums.created, (row + born)[born >= 0])
        tally(sums.fates, (fate * BATCHES + born)[born >= 0])
        good &= born >= 0
        tally(sums.delivered, (row + born)[good])
        tally(sums.delay_s, (row + born)[good], (finished - created)[good])
        tally(sums.hops, (row + born)[good], hops[good])
    return sums


def _windows(run: Store, span: Span, table: str, *columns: str) -> Floats:
    """Return sums by [column, batch], and then the seconds that the rows cover.

    A window that begins during the warm-up is left out.
    """
    sums = np.zeros((len(columns) + 1, BATCHES))
    for last, *values in run.arrays(table, "slot", *columns):
        first = last - last % span.window
        kept = (first >= span.first) & (last < span.end)
        batch = (first[kept] - span.first) * BATCHES // (span.end - span.first)
        for total, column in zip(sums, (*values, (last + 1 - first) * span.slot_s), strict=True):
            tally(total, batch, column[kept])
    return sums


def jain(shares: Array) -> float:
    squares = float((shares**2).sum())
    return float(shares.sum()) ** 2 / (len(shares) * squares) if squares else np.nan


def named_rows(figures: dict[str, tuple[float, float, float]]) -> Iterator[tuple[str, float]]:
    for name, values in figures.items():
        yield from zip((name, f"{name}_low", f"{name}_high"), values, strict=True)


def _carried(
    bits: int, span: Span, sums: Array, confidence: float
) -> dict[str, tuple[float, float, float]]:
    """``sums`` holds the fields of ``Packets`` from ``created`` to ``arrived``, by batch."""
    created, delivered, delay_s, hops, arrived = sums
    return {
        "delivery": rate_interval(delivered, created, confidence),
        "throughput_bps": mean_interval(arrived * bits, np.full(BATCHES, span.batch_s), confidence),
        "delay_s": mean_interval(delay_s, delivered, confidence),
        "hops": mean_interval(hops, delivered, confidence),
    }


def network(run: Store, warmup_slots: int, confidence: float) -> pd.DataFrame:
    check_confidence(confidence)
    span, scenario = Span.of(run, warmup_slots), run.manifest["scenario"]
    sums, size = _packets(run, span), scenario["traffic"]["packet_bytes"]
    counted = "successes", "collisions", "handoffs", "control_frames", "control_bytes"
    successes, collisions, handoffs, frames, control, user_s = _windows(
        run, span, "access", *counted
    )
    busy_s, harmed_s, _ = _windows(run, span, "harm", "busy_s", "harmed_s")
    sent, active = successes + collisions, sums.ends[:, 0] >= 0
    totals = np.array([by_flow.sum(axis=0) for by_flow in sums[1:6]])
    fairness = jackknife_interval(jain, sums.arrived[active], confidence)
    figures = _carried(8 * size, span, totals, confidence) | {
        "fairness": (*fairness[:2], min(fairness[2], 1.0)),
        "collisions": rate_interval(collisions, sent, confidence),
        "handoffs_per_s": mean_interval(handoffs, user_s, confidence),
        "overhead": rate_interval(frames, frames + sent, confidence),
        "overhead_bytes": rate_interval(control / size, control / size + sent, confidence),
        "harm": rate_interval(harmed_s / span.slot_s, busy_s / span.slot_s, confidence),
    }
    # Adaptive links are single hops, which no router carries.
    router = scenario["link"]["configurator"] if scenario.get("link") else scenario["routing"]
    row = {
        "routing": router["name"] or router["kind"],
        "packets": int(sums.fates.sum()),
        "in_flight": int(sums.fates[_IN_FLIGHT].sum()),
        **dict(named_rows(figures)),
        "knows": ", ".join(router["knows"]),
    }
    return pd.DataFrame([row])


def flows(run: Store, warmup_slots: int, confidence: float) -> pd.DataFrame:
    check_confidence(confidence)
    span = Span.of(run, warmup_slots)
    sums, bits = _packets(run, span), 8 * run.manifest["scenario"]["traffic"]["packet_bytes"]

    def figures(by_batch: Array) -> dict[str, float]:
        return dict(named_rows(_carried(bits, span, by_batch, confidence)))

    active = np.flatnonzero(sums.ends[:, 0] >= 0)
    rows = [figures(np.array([by_flow[flow] for by_flow in sums[1:6]])) for flow in active]
    frame = pd.DataFrame(rows, columns=list(figures(np.zeros((5, BATCHES)))))
    ends = {"flow": active, "source": sums.ends[active, 0], "destination": sums.ends[active, 1]}
    counts = {"packets": sums.created[active].sum(axis=1).astype(int)}
    return pd.concat((pd.DataFrame(ends | counts), frame), axis=1)


def fates(run: Store, warmup_slots: int, confidence: float) -> pd.DataFrame:
    check_confidence(confidence)
    counts = _packets(run, Span.of(run, warmup_slots)).fates
    rows = [
        (fate, int(row.sum()), *rate_interval(row, counts.sum(axis=0), confidence))
        for fate, row in zip(FATES, counts, strict=True)
    ]
    return pd.DataFrame(rows, columns=["fate", "packets", "share", "share_low", "share_high"])


def timeline(run: Store, warmup_slots: int) -> pd.DataFrame:
    span = Span.of(run, warmup_slots)
    counts = _packets(run, span).fates
    start_s = span.first * span.slot_s + span.batch_s * np.arange(BATCHES)
    times = {"start_s": start_s, "end_s": start_s + span.batch_s}
    return pd.DataFrame(times | dict(zip(FATES, counts.astype(int), strict=True)))


def delays(run: Store, warmup_slots: int) -> tuple[Floats, Floats]:
    """Return ascending delays in seconds, 0.5% apart, and the share delivered within each."""
    span, counts = Span.of(run, warmup_slots), np.zeros(_DELAY_BINS, np.int64)
    for created, finished, fate in run.arrays("packets", "created_s", "finished_s", "fate"):
        delay_s = (finished - created)[(fate == _DELIVERED) & (span.batch(created) >= 0)]
        steps = np.rint(np.log((delay_s * TICKS_PER_S).clip(1)) / _DELAY_STEP)
        tally(counts, steps.clip(max=_DELAY_BINS - 1).astype(int))
    met = np.flatnonzero(counts)
    return np.exp(met * _DELAY_STEP) / TICKS_PER_S, counts[met].cumsum() / max(1, counts.sum())
