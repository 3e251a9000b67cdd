"""How well learners used the channels, against users fixed on the best ones. It streams."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from crnsim.analysis.intervals import check_confidence, mean_interval, ratio_error
from crnsim.analysis.metrics import check_warmup, tally
from crnsim.analysis.network import named_rows
from crnsim.analysis.store import Store
from crnsim.sim.arrays import Floats, Ints
from crnsim.sim.clock import TICKS_PER_S, ticks
from crnsim.sim.errors import InputError

_COUNTS = "successes", "collisions", "primary_hits", "handoffs"
_MOST_SUMS = 1 << 20  # in each array behind a curve


class Periods(NamedTuple):
    """Sums over periods of whole windows."""

    centers: Ints
    users: Ints  # [cell]
    last: Ints  # [period]: its last slot in the log, or -1
    sums: dict[str, Floats]  # each [cell, period]: the counts, ``user_slots`` and ``regret``


def has_learners(run: Store) -> bool:
    tables = run.manifest["tables"]
    return "access" in tables and "packets" not in tables


def periods(run: Store, warmup_slots: int, most: int | None) -> Periods:
    """Sum the windows that end after the warm-up into at most so many periods, or one for each."""
    if not has_learners(run):
        raise InputError("this run had no channel learners; give it an access such as mctopm")
    slots, scenario = check_warmup(run, warmup_slots), run.manifest["scenario"]
    nodes = run.table("nodes", ["role", "center", "channel", "snr_db"])
    root, seen, end = _roots(nodes), np.zeros(len(nodes), bool), warmup_slots + 1
    for slot, user in run.arrays("access", "slot", "user", first_slot=warmup_slots):
        seen[user], end = True, max(end, min(slots, int(slot.max(initial=0)) + 1))
    centers, users = np.unique(root[seen], return_counts=True)
    window = scenario["log"]["access_slots"]
    first = warmup_slots // window
    windows = (end - 1) // window + 1 - first
    if most is not None:
        most = min(most, max(1, _MOST_SUMS // max(1, len(centers) * scenario["channels"])))
    step = -(-windows // (most or windows))
    count = -(-windows // step)

    def period(slot: Ints) -> Ints:
        return np.asarray((slot // window - first) // step)

    cell_of, last = centers.searchsorted(root), np.full(count, -1)
    reached = np.full(len(centers), -1)
    sums = {name: np.zeros((len(centers), count)) for name in (*_COUNTS, "user_slots")}
    for slot, user, *counts in run.arrays("access", "slot", "user", *_COUNTS):
        kept = (slot >= warmup_slots) & (slot < end) & seen[user]  # The run may have gone on.
        slot, cell = slot[kept], cell_of[user[kept]]
        np.maximum.at(last, period(slot), slot)
        np.maximum.at(reached, cell, slot)
        columns = *(column[kept] for column in counts), slot % window + 1
        for total, column in zip(sums.values(), columns, strict=True):
            tally(total, cell * count + period(slot), column)
    found = Periods(centers, users, last, sums)
    if not len(centers) or (owners := _owners(run, nodes, root)) is None:
        sums["regret"] = np.full((len(centers), count), np.nan)
    else:
        owners = owners[owners["center"].isin(centers)]
        busy = _busy(run, owners, found, warmup_slots, reached, period)
        sums["regret"] = _attainable(found, busy) - sums["successes"]
    return found


def by_window(run: Store, warmup_slots: int) -> pd.DataFrame:
    """Return the counts and the regret of each cell in each window that ends after the warm-up."""
    centers, users, last, sums = periods(run, warmup_slots, None)
    window, cell = np.nonzero(sums["user_slots"].T)
    slots = last[window] % run.manifest["scenario"]["log"]["access_slots"] + 1
    return pd.DataFrame(
        {"slot": last[window], "center": centers[cell], "users": users[cell], "slots": slots}
        | {name: sums[name][cell, window].astype(int) for name in _COUNTS}
        | {"regret": sums["regret"][cell, window]}
    )


def over_cells(regret: Floats, confidence: float) -> tuple[float, float, float]:
    """Return the mean of the cells' regrets, and its interval."""
    mean, error = ratio_error(regret, np.ones(len(regret)))
    # Regret may be negative, so only the width of this interval serves.
    high = mean_interval(regret, np.ones(len(regret)), confidence)[2]
    half = math.inf if math.isnan(error) else high - mean
    return mean, mean - half, mean + half


def summary(run: Store, warmup_slots: int, confidence: float) -> pd.DataFrame:
    """Return one row: regret a cell, and the counts for each user and slot."""
    check_confidence(confidence)
    found, access = periods(run, warmup_slots, 1), run.manifest["scenario"]["access"]
    cells = {name: sums[:, 0] for name, sums in found.sums.items()}
    figures = {"regret": over_cells(cells["regret"], confidence)}
    for name in _COUNTS:
        figures[name] = mean_interval(cells[name], cells["user_slots"], confidence)
    row = {"access": access["name"] or access["kind"], "knows": ", ".join(access["knows"])}
    return pd.DataFrame([row | dict(named_rows(figures)) | {"cells": len(found.centers)}])


def _roots(nodes: pd.DataFrame) -> Ints:
    """Return the topmost center above each node. A center may be its own; others may have -1."""
    center = nodes["center"].fillna(-1).to_numpy(int)
    root = np.where(nodes["role"] == "fusion", np.arange(len(nodes)), center)
    while (rising := (root >= 0) & (center[root] >= 0)).any():
        root[rising] = center[root[rising]]
    return root


def _owners(run: Store, nodes: pd.DataFrame, root: Ints) -> pd.DataFrame | None:
    """Return each cell's primaries, if every user of a cell is covered by the same ones."""
    role, edges = nodes["role"].to_numpy(), run.table("edges").to_numpy()
    users = np.isin(role, ("secondary", "malicious"))
    ends = np.vstack((edges, edges[:, ::-1]))
    primary, other = ends[role[ends[:, 0]] == "primary"].T
    if nodes["snr_db"][users].isna().any() or (root[other] != other).any():
        return None
    # A cell that is joined to no primary hears them all.
    unjoined, everyone = np.setdiff1d(root[users], other), np.flatnonzero(role == "primary")
    center = np.append(other, np.repeat(unjoined, len(everyone)))
    primary = np.append(primary, np.tile(everyone, len(unjoined)))
    channel = nodes["channel"].to_numpy(int, na_value=-1)[primary]
    owners = pd.DataFrame({"center": center, "primary": primary, "channel": channel})
    # The log does not say when two primaries on one channel overlapped.
    return None if owners.duplicated(["center", "channel"]).any() else owners


def _busy(
    run: Store,
    owners: pd.DataFrame,
    found: Periods,
    warmup_slots: int,
    reached: Ints,
    period: Callable[[Ints], Ints],
) -> Floats:
    """Return the busy slots by [cell, channel, period], up to the slot that each cell reached."""
    scenario, count = run.manifest["scenario"], len(found.last)
    data_ticks = ticks(scenario["slot_s"]) - ticks(scenario["detector"]["sensing_s"]) - 1
    primaries, owner = np.unique(owners["primary"], return_inverse=True)
    cell, until = found.centers.searchsorted(owners["center"]), np.full(len(primaries) + 1, -1)
    np.maximum.at(until, owner, reached[cell])
    rows, on_air = pd.Index(primaries), np.zeros((len(primaries), count))
    columns = "slot", "primary", "busy_s"
    for slot, primary, busy_s in run.arrays("harm", *columns, first_slot=warmup_slots):
        row = rows.get_indexer(primary)
        kept = slot <= until[row]
        sent = np.rint(busy_s[kept] * TICKS_PER_S / data_ticks)
        tally(on_air, row[kept] * count + period(slot[kept]), sent)
    busy = np.zeros((len(found.centers), scenario["channels"], count))
    busy[cell, owners["channel"]] = on_air[owner]
    return busy


def _attainable(found: Periods, busy: Floats) -> Floats:
    """Return the idle slots, in each period, of the channels that were idlest over all of them."""
    order = busy.sum(axis=2).argsort(axis=1, kind="stable")
    least = np.take_along_axis(busy, order[:, :, None], 1).cumsum(axis=1)
    used = np.minimum(found.users, busy.shape[1])
    slots = found.sums["user_slots"] / found.users[:, None]
    return np.asarray(used[:, None] * slots - least[np.arange(len(used)), used - 1])
