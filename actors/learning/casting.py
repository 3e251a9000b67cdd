"""Making the actors of a run whose users are learners."""

from collections.abc import Iterator

import numpy as np

from crnsim.actors.access.mac import Turns
from crnsim.actors.learning.learner import Learner
from crnsim.actors.learning.users import LearningUsers
from crnsim.actors.learning.view import View
from crnsim.actors.scenario import Scenario
from crnsim.actors.world import Sources, World
from crnsim.sim.arrays import Floats, Ints, bounds_of, owners, split_by
from crnsim.sim.clock import Block
from crnsim.sim.draws import streams
from crnsim.topologies.network import NONE

# Independent primaries, and slots of each, from which a channel's busy share is measured.
_COPIES, _REHEARSED_SLOTS = 256, 512


def data_period(scenario: Scenario) -> Turns:
    """Return the turns of a run: one a slot, from the end of sensing."""
    timetable = scenario.timetable(1)
    opens = timetable.sensing + 1
    return Turns(timetable.slot, opens, timetable.slot - opens, 1, 1)


def learning_users(world: World, region_of: Ints) -> Iterator[tuple[int, LearningUsers]]:
    """Yield regions and their actors. Users who affect each other join the first one's region."""
    scenario, network, learner = world.scenario, world.network, world.scenario.access
    assert isinstance(learner, Learner)
    users = network.users()
    learner.require_room(len(users), scenario.channels)
    cell = np.where(network.center == NONE, len(network), network.roots())
    _, first, team = np.unique(_teams(world, cell)[cell[users]], True, True)
    busy = _busy_shares(scenario) if "means" in learner.knows else None
    for region, some in split_by(region_of[users[first]][team]).items():
        yield region, _actor(world, learner, users[some], cell[users[some]], busy)


def _teams(world: World, cell: Ints) -> Ints:
    """Label the cells, alike where one primary reaches both, so that its harm is counted once."""
    size = len(cell) + 1
    if world.independent_centers:
        return np.arange(size)
    from scipy.sparse import coo_array, csgraph

    ends = cell[world.row_user[owners(world.near.bounds)]], world.near.primary
    graph = coo_array((np.ones(len(ends[0])), ends), (size, size))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1])


def _actor(
    world: World, learner: Learner, users: Ints, cell: Ints, busy: Floats | None
) -> LearningUsers:
    scenario, rows = world.scenario, world.row_of[users].ravel()
    heard, near = world.heard.of(rows), world.near.of(rows)
    sources, primaries = np.unique(heard.primary), np.unique(near.primary)
    _, cell, sizes = np.unique(cell, return_inverse=True, return_counts=True)
    ranks = np.argsort(np.argsort(cell, kind="stable")) - bounds_of(sizes)[cell]
    view = View(
        scenario.seed,
        users,
        scenario.channels,
        sizes[cell],
        _ranks=ranks if "ranks" in learner.knows else None,
        _means=None if busy is None else _idle_shares(near, busy, scenario.primary.in_step),
    )
    sensors = world.sensors(rows, sources)
    surroundings = sensors, world.hearing(near, primaries), world.outages.of(users)
    timing = data_period(scenario).length, scenario.log.access_slots
    return LearningUsers(primaries, learner, view, cell, *surroundings, *timing)


def _busy_shares(scenario: Scenario) -> Floats:
    """Measure how often a primary sends on each channel, on draws that the run does not use."""
    shares, turns, timetable = [], data_period(scenario), scenario.timetable(_REHEARSED_SLOTS)
    keys, activity = streams(scenario.seed, "rehearsal", np.arange(_COPIES)), scenario.primary
    window = np.array([turns.opens]), turns.length
    if (known := activity.busy_shares(timetable, turns.opens, turns.length)) is not None:
        return known
    for channel in range(scenario.channels):
        state = activity.first_state(keys, np.full(_COPIES, channel))
        sends = activity.wanted(keys, state, Block(0, _REHEARSED_SLOTS), timetable, window)
        shares.append((sends > 0).mean())
    return np.array(shares)


def _idle_shares(near: Sources, busy: Floats, in_step: bool) -> Floats:
    covering = np.bincount(owners(near.bounds), near.covers, len(near.bounds) - 1)
    covering = np.minimum(covering, 1) if in_step else covering
    return np.asarray((1 - busy) ** covering.reshape(-1, len(busy)))
