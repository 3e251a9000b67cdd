"""One run, from a scenario to a complete folder."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from crnsim.actors import roster
from crnsim.actors.scenario import Scenario
from crnsim.actors.world import World
from crnsim.cluster import resuming
from crnsim.cluster.connection import cluster_cores, connected, has_cluster
from crnsim.cluster.handles import inline_hosts
from crnsim.cluster.plan import Execution, Plan, plan
from crnsim.cluster.ray_hosts import ray_hosts
from crnsim.cluster.supervisor import Supervisor, UnseenError
from crnsim.sim import log, manifest
from crnsim.sim.errors import InputError
from crnsim.sim.lock import Lock
from crnsim.sim.storage import Folder, Place


def execute(
    scenario: Scenario, folder: Place, how: Execution, progress: Callable[[float], None]
) -> None:
    """Run a scenario into a folder that is empty or absent, or resume the run that it holds.

    Bad input leaves no trace.
    """
    began, folder = time.perf_counter(), Folder(folder)
    earlier = resuming.earlier_run(folder) if how.resume else None
    if not earlier:
        manifest.check_unused(folder)
    with ExitStack() as stack:
        cores = None
        if how.backend != "inline" and has_cluster(how.address):
            stack.enter_context(connected(how.address, 1))
            cores = cluster_cores()
        try:
            world = World(scenario)
            cut = resuming.cut_of(earlier, world.describe(), folder) if earlier else None
            job = plan(world, how, folder, cut, cores)
        except MemoryError:
            raise InputError("the job is too large for memory; make the topology smaller") from None
        if earlier and earlier.get("status") == "complete":
            with (ray_hosts if cores and job.on_ray else inline_hosts)(len(job.work)) as hosts:
                if resuming.is_sound(earlier, folder, hosts, how.patience_s):
                    return

        facts = _facts(world, how, job)
        lock = stack.enter_context(Lock(folder))
        if not earlier:
            stack.enter_context(_undone_if_unseen(folder, facts["tables"]))
        record = stack.enter_context(manifest.recording(folder, facts, earlier))
        supervisor = Supervisor(
            job, lambda: plan(World(scenario), how, folder, job.cut, cores), lock, progress
        )
        if earlier:
            folder.remove_drafts()
            supervisor.remove_drafts()
        fixed = {"nodes": roster.node_table, "edges": roster.edge_table}
        for table in facts["tables"]:
            there = earlier and log.FIRST_PART in manifest.part_sizes(folder, table)
            if not (there and log.inspect(folder, table, log.FIRST_PART)):
                log.write_whole(folder, table, fixed[table](world) if table in fixed else None)
        del world
        if job.on_ray and not cores:
            stack.enter_context(connected(None, len(job.work)))
        supervisor.run(ray_hosts if job.on_ray else inline_hosts, record)
        ready = supervisor.ready or began
        record["timings"] |= {"setup_s": ready - began, "simulate_s": time.perf_counter() - ready}


@contextmanager
def _undone_if_unseen(folder: Folder, tables: list[str]) -> Iterator[None]:
    try:
        yield
    except UnseenError:
        with suppress(OSError):
            for table in tables:
                folder.child(table).remove_all()
            folder.remove(manifest.NAME)
        raise


def _facts(world: World, how: Execution, job: Plan) -> dict[str, Any]:
    first = job.work[0]
    return {
        "seed": world.scenario.seed,
        "scenario": world.describe(),
        "games": world.games,
        "rules": first.rules,
        "tables": ["nodes", "edges", *first.tables],
        "independent_centers": world.independent_centers,
        "execution": {
            "backend": "ray" if job.on_ray else "inline",
            "placement": "radio" if job.cut.by_radio else "region",
            "workers": len(job.work),
            "regions": sum(len(share.regions) for share in job.work),
            "block_slots": first.timetable.block_slots,
        },
        "cut": job.cut.describe(),
    }
