"""Checking each point of a sweep before any runs, and estimating what it will cost."""

import contextlib
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import psutil

from crnsim.actors.scenario import Scenario
from crnsim.actors.world import World
from crnsim.cluster import plan
from crnsim.cluster.plan import Execution
from crnsim.cluster.runner import execute
from crnsim.cluster.sweep_points import Point, blamed
from crnsim.sim.errors import InputError
from crnsim.sim.storage import Folder

# Rough costs beside those of the plan: of a run's files and figures, and of setting up a radio.
_RUN_S, _ROW_S, _RUN_BYTES, _NODE_BYTES, _EDGE_BYTES, _ROW_BYTES = 0.03, 2e-6, 60e3, 60, 8, 400
_MOST_TRIALS, _TRIAL_S = 6, 1.0


@dataclass(frozen=True)
class Survey:
    """One run of a point. The costs are rough, and decide only where and when it runs."""

    scenario: dict[str, Any]
    seconds: float
    memory_bytes: float
    disk_bytes: float
    divides: bool  # Is it long enough, and loosely enough coupled, to gain from several workers?


def survey(point: Point, how: Execution, folder: Folder) -> Survey:
    """Raise whatever ``InputError`` a run of the point would."""
    alone = how.replace(backend="inline", workers=None, address=None)
    with blamed(point.labels):
        try:
            world = World(point.replicated(0))
            job = plan.plan(world, alone, folder)
        except MemoryError:
            raise InputError("the job is too large for memory; make the topology smaller") from None
    network, rows = world.network, len(world.row_user)
    seconds = job.seconds_a_slot * point.scenario.slots
    disk = _RUN_BYTES + len(network) * _NODE_BYTES + len(network.edges) * _EDGE_BYTES
    state = sum(rule.bytes_a_row() for rule in point.scenario.fusion)
    return Survey(
        scenario=world.describe(),
        seconds=_RUN_S + rows * _ROW_S + seconds,
        memory_bytes=plan.BYTES_A_WORKER + rows * (_ROW_BYTES + state),
        disk_bytes=disk + job.log_bytes,
        divides=seconds > plan.WORTH_RAY_S and job.divides,
    )


def measured(
    points: Sequence[Point], surveys: Sequence[Survey], how: Execution
) -> tuple[list[float], list[float]]:
    """Return the seconds and the bytes of memory that a run of each point takes on one core.

    A few points, from the cheapest to the dearest, are tried for a moment. The rough costs of the
    others are corrected by what the nearest trials show.
    """
    alone = how.replace(backend="inline", workers=None, address=None, resume=False)
    rough = np.array([[found.seconds, found.memory_bytes] for found in surveys])
    ranks = np.unique(np.linspace(0, len(points) - 1, _MOST_TRIALS).round().astype(int))
    tried = np.argsort(rough[:, 0], kind="stable")[ranks]
    _trial(points[tried[0]].scenario, alone, 0)  # Loads the libraries and the compiled kernels.
    before = psutil.Process().memory_info().rss
    trials = np.array([_trial(points[number].scenario, alone, _TRIAL_S) for number in tried])
    trials[:, 1] = plan.BYTES_A_WORKER + np.maximum(trials[:, 1] - before, 0)
    costs = rough * np.column_stack(
        [np.interp(rough[:, 0], rough[tried, 0], ratio) for ratio in (trials / rough[tried]).T]
    )
    costs[tried] = trials
    # A trial can reuse memory that an earlier one left to this process.
    costs[:, 1] = np.maximum(costs[:, 1], rough[:, 1])
    return costs[:, 0].tolist(), costs[:, 1].tolist()


class _Enough(BaseException):
    """Ends a trial as an interrupt would."""


def _trial(scenario: Scenario, how: Execution, budget_s: float) -> tuple[float, int]:
    """Start a run in a scratch folder. Return the time it would take, and the memory held."""
    marks: list[tuple[float, float]] = []

    def progress(share: float) -> None:
        marks.append((time.perf_counter(), share))
        if marks[0][1] < share < 1 and marks[-1][0] - marks[0][0] >= budget_s:
            raise _Enough

    with tempfile.TemporaryDirectory(prefix="crnsim-") as scratch, _watching_memory() as held:
        began = time.perf_counter()
        try:
            execute(scenario, scratch, how, progress)
            seconds = time.perf_counter() - began
        except _Enough:
            (first_s, first), (last_s, last) = marks[0], marks[-1]
            seconds = last_s - began + (1 - last) * (last_s - first_s) / (last - first)
    return seconds, max(held)


@contextlib.contextmanager
def _watching_memory() -> Iterator[list[int]]:
    process, ended = psutil.Process(), threading.Event()
    held = [process.memory_info().rss]

    def watch() -> None:
        while not ended.wait(0.02):
            held.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield held
    finally:
        ended.set()
