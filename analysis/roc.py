"""Receiver operating characteristics, from the scores in the log."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from crnsim.analysis.metrics import first_scored, is_uncovered, tally
from crnsim.analysis.store import Store
from crnsim.sim.arrays import Floats, Ints
from crnsim.sim.errors import InputError

# Scores are counted by the leading bits of their floating-point form: an exact count at
# thresholds 0.2% apart, over every magnitude, in one pass and in fixed memory.
_DROPPED_BITS = 14
_BINS = 1 << (32 - _DROPPED_BITS)
_SIGN = np.uint32(1 << 31)


def _bins(score: Floats) -> Ints:
    """Map scores to bins in ascending order. Adding 0 makes -0 into 0."""
    bits = (score + np.float32(0)).view(np.uint32)
    return np.asarray(np.where(bits & _SIGN, ~bits + np.uint32(1), bits | _SIGN) >> _DROPPED_BITS)


def _lowest_scores(bins: Ints) -> Floats:
    ordered = bins.astype(np.uint32) << np.uint32(_DROPPED_BITS)
    bits = np.where(ordered & _SIGN, ordered ^ _SIGN, ~(ordered - np.uint32(1)))
    return np.asarray(bits.view(np.float32))


def roc(run: Store, warmup_slots: int) -> pd.DataFrame:
    rules, columns = run.rules, ["rule", "threshold", "pf", "pd"]
    found = zip(rules, curves(run, warmup_slots, range(len(rules))), strict=True)
    frames = [curve.assign(rule=label)[columns] for label, curve in found]
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=columns)


def curves(run: Store, warmup_slots: int, chosen: Sequence[int]) -> Iterator[pd.DataFrame]:
    """Yield the curve of each rule whose number is ``chosen``."""
    first, row_of = first_scored(run, warmup_slots), np.full(len(run.rules), -1)
    row_of[list(chosen)] = np.arange(len(chosen))
    counts = np.zeros((len(chosen), _BINS, 2), np.int64)
    uncovered = np.zeros(len(chosen), np.int64)
    columns = "rule", "score", "pu_active"
    for rule, score, busy in run.arrays("decisions", *columns, first_slot=first):
        row = row_of[rule]
        cells = (row * _BINS + _bins(score)) * 2 + (busy == 1)
        apart, counted = is_uncovered(score, busy), (busy == busy) & (row >= 0)
        tally(counts, cells[~apart & counted])
        tally(uncovered, row[apart & counted])
    if not counts.any():  # As in the summary, these count only where there is nothing else.
        counts[:, _bins(np.array([-np.inf], np.float32))[0], 0] = uncovered
    if run.recording and not counts.any():
        raise InputError("an ROC needs the truth, and these reports had no pu_active")
    for by_bin in counts:
        used = np.flatnonzero(by_bin.any(axis=1))[::-1]
        reached = np.vstack(([0, 0], np.cumsum(by_bin[used], axis=0)))
        with np.errstate(invalid="ignore"):
            pf, detected = (reached / reached[-1]).T
        threshold = np.append(np.inf, _lowest_scores(used))
        yield pd.DataFrame({"threshold": threshold, "pf": pf, "pd": detected})
