import math
from collections import defaultdict
from pathlib import Path

import matplotlib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

from crnsim.actors.region import Region
from crnsim.actors.world import World
from crnsim.cluster import plan

matplotlib.use("Agg")
# No deadline: the first example of a property may wait for the compiler.
settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parent.parent


@pytest.fixture(scope="session")
def assert_rate():
    """Check a measured share against its probability, to four and a half standard errors."""

    def check(measured, expected, trials):
        error = math.sqrt(expected * (1 - expected) / trials)
        assert abs(measured - expected) <= 4.5 * error + 1e-12, (measured, expected, error)

    return check


@pytest.fixture(scope="session")
def assert_same_tables():
    def check(one, other):
        assert one.manifest["tables"] == other.manifest["tables"]
        for table in one.manifest["tables"]:
            pd.testing.assert_frame_equal(one.table(table), other.table(table), check_exact=True)

    return check


@pytest.fixture
def town():
    """A television tower, a center 3 km away, and ten users of whom three are malicious."""
    graph = nx.Graph()
    graph.add_node("tv", role="primary", pos=(0, 0), power_dbm=30, channel=0)
    graph.add_node("hub", role="fusion", pos=(3000, 0))
    for i in range(10):
        graph.add_node(i, role="malicious" if i < 3 else "secondary", pos=(3000, 40 * i + 40))
        graph.add_edge(i, "hub")
    return graph


@pytest.fixture(scope="session")
def everything():
    """A small scenario that uses every source of randomness in sensing."""
    return {
        "seed": 7,
        "slots": 333,
        "channels": 2,
        "topology": {"kind": "random_geometric", "users": 24, "primaries": 4, "centers": 3},
        "primary": {"kind": "on_off", "mean_idle_s": 0.05, "mean_busy_s": [0.02, 0.1]},
        "propagation": {"fading": "rician", "shadowing_db": 6},
        "detector": {"sensing_s": 0.002, "noise_uncertainty_db": 0.2},
        "control": {"delay_s": 0.001, "jitter_s": 0.002, "loss": 0.1, "corruption": 0.02},
        "attacks": [{"kind": "random_yes", "share": 0.2}, {"kind": "synchronised", "share": 0.2}],
        "fusion": ["svm_ds", "khan2020", "ds", "majority", "oracle"],
        "log": {"reports": True, "trust_slots": 100},
    }


class Recorder(list):
    def append(self, where=None, /, **columns):
        super().append({name: np.array(column) for name, column in columns.items()})


@pytest.fixture(scope="session")
def assert_rebuilds(tmp_path_factory):
    """Check that a region rebuilt from a snapshot logs what the original goes on to log."""

    def check(scenario, table, *, block_slots, at, until, through=lambda snapshot: snapshot):
        def region(snapshot=None):
            how = plan.Execution(backend="inline", block_slots=block_slots, regions=1)
            (work,) = plan.plan(World(scenario), how, tmp_path_factory.getbasetemp()).work
            (actors,), tables = work.regions, defaultdict(Recorder)
            return Region(actors, work.timetable, tables, snapshot), tables, work.timetable

        first, before, timetable = region()
        at -= at % timetable.block_slots
        first.advance(at * timetable.slot)
        second, after, _ = region(through(first.snapshot(at)))
        before.clear()
        for each in (first, second):
            each.advance(until * timetable.slot)
        assert before[table]
        np.testing.assert_equal(dict(before), dict(after))

    return check
