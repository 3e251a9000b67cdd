"""Means and paired differences over replications, with Student's intervals."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from pandas.api.types import is_list_like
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


def comparable(rows: pd.DataFrame, points: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """Keep the rows whose other varied values have a result at each planned value of ``keys``.

    Otherwise a point that failed would look like an effect of a key.
    """
    others = [other for other in points.columns[1:] if other not in keys]
    if "point" in keys or not others:
        return rows
    for key in keys:
        points = points[points[key].isin(rows[key])]
    done = points["point"].isin(rows["point"])
    whole = done.groupby([points[other] for other in others], dropna=False, sort=False).transform(
        "all"
    )
    return rows[rows["point"].isin(points["point"][whole])]


def marginal(rows: pd.DataFrame, figure: str) -> pd.DataFrame:
    """Return a figure's mean and 95% interval for each ``value`` and ``line``, over their points.

    Points share their seeds, so the independent units are the replications. One counts only if it
    has a figure at every point, or the points would weigh unequally.
    """
    rows, keys = rows.dropna(subset=figure), ["value", "line"]
    points = rows.groupby(keys)["point"].transform("nunique")
    whole = rows[rows.groupby([*keys, "replication"])["point"].transform("size") == points]
    units = whole.groupby([*keys, "replication"], sort=False)[figure].mean().reset_index()
    return within_range(means(units, keys, [figure], 0.95))


def matching(
    rows: pd.DataFrame, varied: Sequence[str], wanted: Mapping[str, Any], argument: str
) -> "pd.Series[bool]":
    """Return which rows have the wanted point, rule or varied values. Some row must have each.

    A list stands for any of its values, unless the list is itself a value of the key.
    """
    found = pd.Series(True, rows.index)
    for key, given in wanted.items():
        if key not in (names := ["point", *varied, "rule"]):
            raise InputError(unknown("key", key, names), argument)
        several = is_list_like(given) and not _equal(rows[key], given).any()
        chosen = pd.Series(False, rows.index)
        for value in (list(given) if several else []) or [given]:
            if not (matches := found & _equal(rows[key], value)).any():
                present = ", ".join(map(repr, rows[key].drop_duplicates().head(20).tolist()))
                raise InputError(f"no row has {key} = {value!r}; there are {present}", argument)
            chosen |= matches
        found = chosen
    return found


def _equal(column: "pd.Series[Any]", value: Any) -> "pd.Series[bool]":
    if is_list_like(value):  # A sweep's tables hold a list or a table as JSON.
        value = json.dumps(value, default=str)
    return column.isna() if value is None else column == value


def _with_the_rule(rows: pd.DataFrame, points: pd.DataFrame, rule: str) -> list[str]:
    """Return the keys that have one value wherever a rule runs, and others elsewhere."""
    has = rows["point"].isin(rows["point"][rows["rule"] == rule])
    keys = [
        key
        for key in points.columns[1:]
        if rows[key][has].nunique(dropna=False) == 1
        and not rows[key][~has].isin(rows[key][has]).any()
    ]
    # Keys that are crossed in the plan only seem to go together, because some runs are missing.
    theirs = [points[key].isin(rows[key][has]) for key in keys if len(set(rows[key])) > 1]
    return keys if all(each.equals(theirs[0]) for each in theirs) else []


def paired(
    rows: pd.DataFrame, points: pd.DataFrame, figures: Sequence[str], baseline: Mapping[str, Any]
) -> pd.DataFrame:
    """Return the rows outside the baseline, each less the baseline's row of the same replication.

    Partners agree in all that ``baseline`` does not name, but for keys that change with its rule.
    They may differ in their rule if the baseline has only one, as when the rule is what varies.
    """
    varied = list(points.columns[1:])
    is_base = matching(rows, varied, baseline, "baseline")
    base, others = rows[is_base], rows[~is_base]
    if several := [key for key in baseline if base[key].nunique(dropna=False) > 1]:
        raise InputError(f"must give {several[0]} one value", "baseline")
    named = [*(varied if "point" in baseline else baseline)]
    named += _with_the_rule(rows, points, base["rule"].iloc[0]) if "rule" in baseline else []
    shared = ["replication", *(key for key in varied if key not in named)]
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
