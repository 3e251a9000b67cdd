"""Deciding how a run is cut up and where it runs. None of this changes its tables."""

import math
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from crnsim.actors.actor import Actor
from crnsim.actors.cast import cast
from crnsim.actors.learning.learner import Learner
from crnsim.actors.world import World
from crnsim.cluster.costs import Costs
from crnsim.cluster.host import Assignment
from crnsim.sim.errors import InputError
from crnsim.sim.limits import require_disk, require_memory
from crnsim.sim.params import Params
from crnsim.sim.storage import Folder, Place
from crnsim.topologies import partition
from crnsim.topologies.network import Role

if TYPE_CHECKING:
    from crnsim.actors.mesh.layout import Layout

# A block of this many values, and the few arrays made from it, stay in a core's cache.
_BLOCK_VALUES = 1 << 17
_LEAST_BLOCK, _USUAL_BLOCK, _MOST_BLOCK = 32, 256, 1 << 14
# A mesh pays for each turn once a region, so its regions are this many times larger.
_MESH_BUNDLE = 8
_SECONDS_A_CALL, WORTH_RAY_S = 0.5, 15
# A turn's rough cost, just past where benchmarks/mesh.py finds a cut to break even.
_WORTH_CUTTING_S = 1.5e-2
BYTES_A_WORKER, _BYTES_A_VALUE = 200e6, 40


class Execution(Params):
    """Where and how a scenario runs."""

    backend: Literal["auto", "inline", "ray"] = Field(
        default="auto",
        description="auto takes Ray if workers or placement ask for it, or the run is long",
    )
    workers: int | None = Field(
        default=None, ge=1, description="Ray actors; by default one for each core"
    )
    placement: Literal["region", "radio"] = Field(
        default="region",
        description="radio gives every node a region, and on Ray an actor, of its own",
    )
    block_slots: int | None = Field(default=None, ge=1, description="Slots that one event carries")
    regions: int | None = Field(
        default=None, ge=1, description="About how many to cut the network into"
    )
    resume: bool = Field(default=False, description="Continue the run that the folder holds")
    address: str | None = Field(default=None, min_length=1, description="Of a Ray cluster to join")
    patience_s: float = Field(
        default=60, gt=0, description="The least wait for a worker's answer before it is replaced"
    )


class Cut(Params):
    """What decides a run's regions and blocks. Its parts and checkpoints hold for these only."""

    block_slots: int = Field(ge=1)
    regions: int = Field(ge=1, description="How many were asked for")
    by_radio: bool
    through_meshes: bool


@dataclass(frozen=True)
class Plan:
    on_ray: bool
    work: list[Assignment]
    stride: int  # ticks that a free-running host covers in one call
    cut: Cut
    patience_s: float
    seconds_a_slot: float  # on one core, roughly
    log_bytes: float
    divides: bool  # whether no part that holds together is most of the work

    def regions_of(self, share: Assignment) -> dict[int, list[Actor]]:
        """Return a host's regions, by numbers that do not depend on how many hosts there are."""
        return {share.number + n * len(self.work): one for n, one in enumerate(share.regions)}


def plan(
    world: World, how: Execution, place: Place, kept: Cut | None = None, cores: int | None = None
) -> Plan:
    """Cut a world into regions and deal them to hosts, or refuse a job that cannot fit.

    ``kept`` is the cut of a run that has begun. ``cores`` are a cluster's, if there is one.
    """
    scenario, network, folder = world.scenario, world.network, Folder(place)
    if how.backend == "inline" and how.address:
        raise InputError("an inline run joins no cluster; use the backend ray or auto", "address")
    if how.backend == "inline" and (how.workers or 1) > 1:
        raise InputError("an inline run has one worker; use the backend ray or auto", "workers")
    costs = Costs(world)
    layout, market, seconds = costs.layout, costs.market, costs.seconds_a_slot
    total, largest = costs.total, costs.largest
    if not kept:
        remedy = "use fewer slots, centers, rules or packets, or log no reports"
        require_disk(costs.log_bytes, folder, remedy)

    # Each turn of a mesh that is cut costs two round trips to Ray.
    cut = bool(
        layout and seconds > _WORTH_CUTTING_S * layout.turns.each_slot / layout.turns.slots_each
    )
    by_radio = how.placement == "radio"
    on_ray, usable = how.backend == "ray" or bool(how.address), cores or local_cores()
    if how.backend == "auto" and not on_ray:
        long = seconds * scenario.slots > WORTH_RAY_S and (cut or costs.divides)
        on_ray = by_radio or (how.workers > 1 if how.workers else long and usable > 1)
    workers = (how.workers or usable) if on_ray else 1

    block = _block_slots(world, layout, how, total / workers, largest)
    while world.motion and world.motion.step_slots % block:  # Nothing moves within a block.
        block -= 1
    block = market.block(block, fixed=bool(how.block_slots)) if market else block
    block = kept.block_slots if kept else block
    require_memory(largest * block * _BYTES_A_VALUE, f"blocks of {block:,} slots", "shorten them")
    # As many regions for each worker, and each small enough for the cache.
    count = how.regions or workers * math.ceil(total * block / _BLOCK_VALUES / workers)
    if layout:
        cut = bool(
            how.regions
            or (workers > 1 and (cut or how.workers) and largest > 1.25 * total / workers)
        )
        count = how.regions or (
            workers if cut else workers * math.ceil(count / workers / _MESH_BUNDLE)
        )
    kept = kept or Cut(block_slots=block, regions=count, by_radio=by_radio, through_meshes=cut)
    count, cut = kept.regions, kept.through_meshes
    if kept.by_radio:
        region_of = partition.by_radio(network)
        workers = len(network) if on_ray and by_radio else workers
    elif layout:
        region_of = partition.by_sweep(network, layout.sweep(), layout.island, count, cut=cut)
    else:
        region_of = partition.by_center(network, costs.load, total / count * (1 + 1e-9))
    workers = min(workers, int(region_of.max()) + 1)
    if on_ray and not cores:
        remedy = "use the placement region" if by_radio else "use fewer workers"
        require_memory(workers * BYTES_A_WORKER, f"{workers:,} Ray actors", remedy)

    regions, timetable = cast(world, layout, region_of, market), scenario.timetable(block)
    workers = max(1, min(workers, len(regions)))
    rules = [rule.label for rule in scenario.fusion]
    work = [
        Assignment(number, regions[number::workers], timetable, folder, list(costs.log_rows), rules)
        for number in range(workers)
    ]
    blocks_a_call = min(1000, max(1, int(_SECONDS_A_CALL * workers / (seconds * block))))
    patience_s = max(how.patience_s, 20 * seconds * block / workers)
    stride = blocks_a_call * block * timetable.slot
    return Plan(on_ray, work, stride, kept, patience_s, seconds, costs.log_bytes, costs.divides)


def local_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _block_slots(
    world: World, layout: "Layout | None", how: Execution, share: float, largest: float
) -> int:
    """Return the longest block that suits the cache, or one slot if a user reacts to decisions."""
    scenario = world.scenario
    if any("decisions" in attack.knows for attack in scenario.attacks):
        return 1
    if how.block_slots:
        return min(how.block_slots, scenario.slots)
    fits = max(_BLOCK_VALUES / share, min(_USUAL_BLOCK, _BLOCK_VALUES / largest), _LEAST_BLOCK)
    if isinstance(scenario.access, Learner):  # A region may pay for a call in every slot.
        fits = _LEAST_BLOCK * 2
    if layout:  # Each primary's activity is held for every turn.
        turns = layout.turns.each_slot * max(1, len(world.network.having(Role.PRIMARY)))
        fits = max(1, min(fits, _MESH_BUNDLE * _BLOCK_VALUES / turns))
    return min(1 << int(math.log2(fits)), _MOST_BLOCK, scenario.slots)
