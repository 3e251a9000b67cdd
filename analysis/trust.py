"""How one rule's trust in the users went, in memory that does not grow with the log."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from crnsim.analysis.digest import AbsentError, Digest
from crnsim.analysis.metrics import first_scored, logged_end, places, tally
from crnsim.sim.arrays import Floats
from crnsim.sim.errors import InputError, unknown

MOST_ATTACKS = 8
_PERIODS = 200
_LEVELS = np.linspace(-1, 1, 1001)
_QUANTILES = 0.1, 0.5, 0.9


class Trust(NamedTuple):
    rule: int
    #: Of the honest users and then of each attack: a name, and [slot / each quantile, period].
    bands: list[tuple[str, Floats]]
    #: By row of the nodes, after the warm-up; NaN for a node that was never judged.
    mean: Floats
    flagged: Floats


def rule_number(run: Digest, rule: str) -> int:
    if rule not in run.rules:
        raise InputError(unknown("rule", rule, run.rules))
    return run.rules.index(rule)


def rater(run: Digest, rule: str | None) -> int:
    """Return the number of a rule that rates users; by default, of the first."""
    if rule is None and not run.raters:
        raise AbsentError("no rule here rates users")
    number = run.raters[0] if rule is None else rule_number(run, rule)
    if number not in run.raters:
        raise AbsentError(f"{rule} does not rate users")
    return number


def follow(run: Digest, rule: int) -> Trust:
    nodes, first = run.nodes["node"].to_numpy(int), first_scored(run.run, run.warmup_slots)
    attacks = run.nodes["attack"].cat
    known = run.manifest.get("recording", {}).get("liars_known", True)
    names = [
        "honest" if known else "all users",
        *attacks.categories[:MOST_ATTACKS],
        "other attacks",
    ]
    group = np.minimum(attacks.codes.to_numpy(int), MOST_ATTACKS) + 1
    window = run.scenario["log"]["trust_slots"]
    span = window * -(-logged_end(run.run, "trust") // (window * _PERIODS))
    counts = np.zeros((len(names), _PERIODS, len(_LEVELS)), np.int64)
    slots, sums = np.zeros(_PERIODS), np.zeros((3, len(nodes)))
    for which, *columns in run.run.arrays("trust", "rule", "slot", "user", "trust", "flagged"):
        kept = (which == rule) & ~np.isnan(columns[2])
        slot, user, trust, flagged = (column[kept] for column in columns)
        row, place = places(nodes, user), run.place(slot)
        period = np.minimum(place // span, _PERIODS - 1)
        level = np.rint((trust.clip(-1, 1) + 1) * (len(_LEVELS) // 2)).astype(int)
        tally(counts, (group[row] * _PERIODS + period) * len(_LEVELS) + level)
        tally(slots, period, place)
        scored = np.s_[:] if first is None else slot >= first
        for total, values in zip(sums, (np.ones(len(row)), trust, flagged), strict=True):
            tally(total, row[scored], values[scored])
    middle, bands = slots / counts.sum(axis=(0, 2)).clip(1), []
    for name, reached in zip(names, counts.cumsum(axis=2), strict=True):
        seen = reached[:, -1] > 0
        levels = [(reached[seen] >= q * reached[seen, -1:]).argmax(axis=1) for q in _QUANTILES]
        bands.append((name, np.vstack((middle[seen], _LEVELS[np.array(levels)]))))
    with np.errstate(invalid="ignore"):
        return Trust(rule, bands, sums[1] / sums[0], sums[2] / sums[0])


def least_trusted(run: Digest, trust: Trust, count: int) -> pd.DataFrame:
    rows = np.argsort(trust.mean, kind="stable")[:count]
    rows = rows[~np.isnan(trust.mean[rows])]
    nodes = run.nodes.iloc[rows]
    return pd.DataFrame(
        {
            "node": nodes["node"],
            "name": nodes["node"].map(run.names(nodes["node"].to_numpy(int))),
            "attack": nodes["attack"].astype(object).fillna(""),
            "trust": trust.mean[rows],
            "flagged": trust.flagged[rows],
        }
    )
