"""Fitting a law of demand to measured occupancy."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from crnsim.actors.activity import LONGEST_PERIOD_S, Bernoulli, Markov, OnOff
from crnsim.sim.arrays import Bools, Floats
from crnsim.sim.errors import InputError
from crnsim.sim.params import Params
from crnsim.sim.traces.occupancy import is_occupancy, readings
from crnsim.sim.traces.stamps import pace

Kind = Literal["on_off", "markov", "bernoulli"]
_SHORTEST_PERIOD_S = 1e-3  # of the state that a channel was never seen in


class _Settings(Params):
    kind: Kind
    slot_s: float | None = Field(ge=1e-8, le=1e6, description="Of the scenario")
    interval_s: float | None = Field(ge=1e-9, le=1e7, description="Between sweeps")


def fit(
    busy: pd.DataFrame | pd.Series,
    kind: Kind = "on_off",
    *,
    slot_s: float | None = None,
    interval_s: float | None = None,
) -> Bernoulli | Markov | OnOff:
    """Return a model for a scenario's ``primary``, with a value for each column of ``occupancy``.

    ``markov`` steps once a slot, so it needs the scenario's ``slot_s``. ``interval_s`` is the time
    between sweeps, if the index does not tell it.
    """
    how = _Settings(kind=kind, slot_s=slot_s, interval_s=interval_s)
    frame = busy.to_frame() if isinstance(busy, pd.Series) else busy
    if not isinstance(frame, pd.DataFrame) or not is_occupancy(frame):
        raise InputError("must be a table of 0, 1 and NaN, as occupancy() returns", "busy")
    values = readings(frame, "busy")
    on, off = values == 1, values == 0
    _require(seen := (on | off).sum(axis=0), frame, "has no reading")
    share = on.sum(axis=0) / seen
    if how.kind == "bernoulli":
        return Bernoulli(busy=share)
    if how.kind == "markov" and how.slot_s is None:
        raise InputError("is required, as a markov primary steps once a slot", "slot_s")

    interval, regular = pace(frame.index, how.interval_s)
    memory, pairs = _memory(on, off, regular)
    _require(pairs, frame, "has no readings in two sweeps running; fit bernoulli")
    # Memory below its own standard error cannot be told from none, and means periods too short
    # for these sweeps to measure. That bound then gives the longest that they allow.
    lasting = np.clip(memory, 1 / np.sqrt(pairs + 1), 1 - 1 / (pairs + 1) ** 2)
    if how.kind == "markov":
        steps = (how.slot_s or interval) / interval
        if abs(steps - 1) < 1e-6:  # Only then can a chain show a taste for alternating.
            lasting = np.minimum(memory, lasting)
        else:
            lasting **= steps
        up, down = np.minimum(np.array([share, 1 - share]) * (1 - lasting), 1)
        return Markov(idle_to_busy=up, busy_to_idle=down)
    # The correlation of an on-off process decays at the sum of its two rates. So this counts the
    # periods that came and went between two sweeps, which the lengths of runs would miss.
    rates = np.array([share, 1 - share]) * -np.log(lasting) / interval
    periods = 1 / np.maximum(rates, 1 / LONGEST_PERIOD_S)
    idle, sending = np.where(rates[::-1] > 0, periods, _SHORTEST_PERIOD_S)
    return OnOff(mean_idle_s=idle, mean_busy_s=sending)


def _memory(on: Bools, off: Bools, regular: Bools) -> tuple[Floats, Floats]:
    """Return how much likelier busy is after busy than after idle, and the pairs that show it."""
    (stays, leaves), (comes, rests) = (
        [(before[:-1] & after[1:])[regular].sum(axis=0) for after in (on, off)]
        for before in (on, off)
    )
    from_busy, from_idle = stays + leaves, comes + rests
    memory = stays / np.maximum(from_busy, 1) - comes / np.maximum(from_idle, 1)
    return np.where(from_busy * from_idle > 0, memory, 0), (from_busy + from_idle).astype(float)


def _require(counts: Floats, frame: pd.DataFrame, problem: str) -> None:
    if not counts.all():
        raise InputError(f"column {frame.columns[int(counts.argmin())]} {problem}", "busy")
