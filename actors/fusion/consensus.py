"""Fusion with no center: users average their evidence with their neighbours."""

import numpy as np
from pydantic import Field

from crnsim.actors.fusion.reports import Panel, Reports
from crnsim.actors.fusion.rule import BatchRule
from crnsim.sim.arrays import Floats, Ints, bounds_of
from crnsim.sim.fastmath import NAN, ONE, ZERO, f32
from crnsim.sim.jit import inline, kernel
from crnsim.sim.lanes import WIDTH, Lanes, fill, load, store, where_known, where_less


class Consensus(BatchRule):
    """Each user starts from its log-likelihood ratio, and moves towards its neighbours' values.

    The score is the last value of the lowest-numbered user who takes part and has a neighbour who
    does, times the number who take part. On a connected graph it tends to ``LikelihoodRatio``'s.
    """

    knows = ("links",)
    needs_center = False

    rounds: int = Field(default=30, ge=0, le=100_000, description="Exchanges in each slot")
    trim: int = Field(
        default=0,
        ge=0,
        le=1000,
        description="In each round, a user ignores this many of the highest values above its own, "
        "and of the lowest below",
    )

    def fuse(self, reports: Reports) -> Floats:
        panel, llr = reports.panel, np.ascontiguousarray(reports.llr, f32)
        return _agree(llr, panel.bounds, *panel.derived(_neighbours), self.rounds, self.trim)


def _neighbours(panel: Panel) -> tuple[Ints, Ints]:
    """Return the bounds of each row's neighbours, and their rows in ascending order."""
    row, other = np.concatenate((panel.links, panel.links[:, ::-1])).T
    return bounds_of(np.bincount(row, minlength=len(panel.user))), other[np.lexsort((other, row))]


@inline
def _weigh(llr: Floats, starts: Ints, neighbour: Ints, degree: Floats, weight: Floats) -> None:
    """Set each user's degree and each link's Metropolis weight, among those who take part."""
    for row in range(len(llr)):
        count = fill(ZERO)
        for link in range(starts[row], starts[row + 1]):
            count += where_known(load(llr, neighbour[link]), ONE)
        store(degree, row, count)
    for row in range(len(llr)):
        for link in range(starts[row], starts[row + 1]):
            mine, theirs = load(degree, row), load(degree, neighbour[link])
            metropolis = ONE / (ONE + where_less(mine, theirs, theirs, mine))
            share = where_known(load(llr, neighbour[link]), metropolis)
            store(weight, link, where_known(load(llr, row), share))


@inline
def _trimmed(gap: Lanes, pull: Lanes, held: Floats, turn: int) -> Lanes:
    """Hold back a pull if its gap is among the most extreme so far, and return what it displaces.

    ``held`` has a gap and its pull for each place, with places below and above 0 in turn. They
    move from one half of it to the other, as an update in place compiles to slow masked stores.
    """
    half = len(held) // 2
    source = half * (turn % 2)
    for place in range(half // 2):
        before, after = source + 2 * place, half - source + 2 * place
        sign = ONE if place % 2 else -ONE
        old_gap, old_pull = load(held, before), load(held, before + 1)
        old, new = sign * old_gap, sign * gap
        store(held, after, where_less(old, new, gap, old_gap))
        store(held, after + 1, where_less(old, new, pull, old_pull))
        gap, pull = where_less(old, new, old_gap, gap), where_less(old, new, old_pull, pull)
    return pull


@kernel
def _rounds(
    llr: Floats, starts: Ints, neighbour: Ints, weight: Floats, rounds: int, trim: int
) -> Floats:
    """Return one group's last values."""
    value, moved, held = np.empty_like(llr), np.empty_like(llr), np.empty((8 * trim, WIDTH), f32)
    for row in range(len(llr)):
        store(value, row, where_known(load(llr, row), load(llr, row)))
    for _ in range(rounds):
        for row in range(len(llr)):
            mine, step = load(value, row), fill(ZERO)
            links = range(np.uint64(starts[row]), np.uint64(starts[row + 1]))
            if trim:
                for place in range(len(held) // 2):
                    store(held, place, fill(ZERO))
                for turn, link in enumerate(links):
                    apart, share = load(value, neighbour[link]) - mine, load(weight, link)
                    gap = where_less(ZERO, share, apart, ZERO)
                    step += _trimmed(gap, share * apart, held, turn)
            else:
                for link in links:
                    step += load(weight, link) * (load(value, neighbour[link]) - mine)
            store(moved, row, step + mine)
        value, moved = moved, value
    return value


@inline
def _score(llr: Floats, value: Floats, degree: Floats, slot: int) -> f32:
    taking_part, scored, linked = 0, NAN, False
    for row in range(len(llr) - 1, -1, -1):
        if llr[row, slot] == llr[row, slot]:
            taking_part += 1
            if degree[row, slot] or not linked:
                scored, linked = value[row, slot], degree[row, slot] > 0
    return scored * f32(taking_part)


@kernel
def _agree(
    llr: Floats, bounds: Ints, starts: Ints, neighbour: Ints, rounds: int, trim: int
) -> Floats:
    """Return the scores, a slot to a lane. A user whose ``llr`` is NaN sits that slot out."""
    scores = np.empty((len(bounds) - 1, llr.shape[1]), f32)
    for group in range(len(scores)):
        top, bottom = bounds[group], bounds[group + 1]
        own_starts = starts[top : bottom + 1] - starts[top]
        own_neighbours = neighbour[starts[top] : starts[bottom]] - top
        some = np.zeros((bottom - top, WIDTH), f32)
        degree, weight = np.empty_like(some), np.empty((len(own_neighbours), WIDTH), f32)
        for left in range(0, llr.shape[1], WIDTH):
            slots = min(WIDTH, llr.shape[1] - left)
            for row in range(len(some)):
                given = llr[top + row, left:]
                for i in range(slots):
                    some[row, i] = given[i]
            _weigh(some, own_starts, own_neighbours, degree, weight)
            value = _rounds(some, own_starts, own_neighbours, weight, rounds, trim)
            for i in range(slots):
                scores[group, left + i] = _score(some, value, degree, i)
    return scores
