"""Means and paired differences over replications, with Student's intervals."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from scipy import special

from crnsim.analysis.sweep_figures import LABELS, SHARES, SIGNED
from crnsim.sim.errors import InputError, unknown

#: Fewer replications say too little about their own spread to stop on.
LEAST_REPLICATIONS = 5


def means(
    rows: pd.DataFrame, keys: Sequence[str], figures: Sequence[str], confidence: float
) -> pd.DataFrame:
    """Return a row for each group, with each figure's mean and its ``_low`` and ``_high``."""
    if not 0 < confidence < 1:
        raise InputError(f"must lie between 0 and 1, got {confidence}", "confidence")
    groups = rows.groupby(list(keys), sort=False, dropna=False)
    columns: dict[str, Any] = {"replications": groups.size()}
    for figure in figures:
        values = groups[figure]
        mean = values.mean()
        reach = special.stdtrit(values.count() - 1, (1 + confidence) / 2) * values.sem()
        columns |= {figure: mean, f"{figure}_low": mean - reach, f"{figure}_high": mean + reach}
    return pd.DataFrame(columns).reset_index()


def within_range(found: pd.DataFrame) -> pd.DataFrame:
    """Cut intervals off where a figure cannot go, as Student's on a few replications may."""
    for figure in LABELS.keys() & set(found):
        ends = [f"{figure}_low", f"{figure}_high"]
        least, most = None if figure in SIGNED else 0, 1 if figure in SHARES else None
        found[ends] = found[ends].clip(least, most)
    return found


def comparable(rows: pd.DataFrame, points: pd.DataFrame, key: str) -> pd.DataFrame:
    """Keep the rows whose other varied values have a result at each planned value of ``key``.

    Otherwise a point that failed would look like an effect of the key.
    """
    others = [other for other in points.columns[1:] if other != key]
    if key == "point" or not others:
        return rows
    points = points[points[key].isin(rows[key])]
    done = points["point"].isin(rows["point"])
    whole = done.groupby([points[other] for other in others], dropna=False, sort=False).transform(
        "all"
    )
    return rows[rows["point"].isin(points["point"][whole])]


def marginal(rows: pd.DataFrame, figure: str) -> pd.DataFrame:
    """Return a figure's mean and 95% interval for each ``value`` and rule, over their points.

    Points share their seeds, so the independent units are the replications. One counts only if it
    has a figure at every point, or the points would weigh unequally.
    """
    rows, keys = rows.dropna(subset=figure), ["value", "rule"]
    points = rows.groupby(keys)["point"].transform("nunique")
    whole = rows[rows.groupby([*keys, "replication"])["point"].transform("size") == points]
    units = whole.groupby([*keys, "replication"], sort=False)[figure].mean().reset_index()
    return within_range(means(units, keys, [figure], 0.95))


def matching(
    rows: pd.DataFrame, varied: Sequence[str], wanted: Mapping[str, Any], argument: str
) -> "pd.Series[bool]":
    """Return which rows have the wanted point, rule or varied values. Some row must."""
    found = pd.Series(True, rows.index)
    for key, value in wanted.items():
        if key not in (names := ["point", *varied, "rule"]):
            raise InputError(unknown("key", key, names), argument)
        matches = rows[key].isna() if value is None else rows[key] == value
        if not (found := found & matches).any():
            present = ", ".join(map(repr, rows[key].drop_duplicates().head(20).tolist()))
            raise InputError(f"no row has {key} = {value!r}; there are {present}", argument)
    return found


def paired(
    rows: pd.DataFrame, varied: Sequence[str], figures: Sequence[str], baseline: Mapping[str, Any]
) -> pd.DataFrame:
    """Return the rows outside the baseline, each less the baseline's row of the same replication.

    Partners agree in all that ``baseline`` does not name. They may differ in their rule if the
    baseline has only one, as it does when the rule is what varies.
    """
    is_base = matching(rows, varied, baseline, "baseline")
    base, others = rows[is_base], rows[~is_base]
    shared = ["replication", *(k for k in varied if k not in baseline and "point" not in baseline)]
    if base.duplicated(shared).any():
        shared.append("rule")
    pairs = others.merge(base[[*shared, *figures]], on=shared, suffixes=("", " base"))
    if pairs.empty:
        raise InputError(
            "no other row differs from it in those keys alone; name more of them, or a point",
            "baseline",
        )
    return pairs.assign(**{figure: pairs[figure] - pairs[f"{figure} base"] for figure in figures})


def replications_needed(rows: pd.DataFrame, precision: Mapping[str, float], done: int) -> int:
    """Return how many replications one point should have next: ``done``, if they are enough.

    An interval narrows with the root of their number. The estimate is noisy, so the number at
    most doubles in a step.
    """
    found, needed = means(rows, ["rule"], list(precision), 0.95), done
    for figure, wanted in precision.items():
        reach = (found[f"{figure}_high"] - found[figure]).max()
        if reach > wanted:
            needed = max(needed, done + 1, math.ceil(done * min(2, reach / wanted) ** 2))
    return min(needed, 2 * done)
