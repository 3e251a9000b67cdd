"""A recording as the primaries' demand."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import crnsim as crn
from crnsim.actors.activity import Recording
from crnsim.cluster import coordinator, host, plan
from crnsim.sim import log
from crnsim.sim.clock import Block, Timetable

BUSY = np.random.default_rng(6).random((40, 2)) < (0.3, 0.7)
BANDS = [[100e6, 100.4e6], [100.4e6, 100.8e6]]
SCENARIO = f"""
slots = 160
slot_s = 2.5
channels = 2
fusion = ["ds"]
topology = {{kind = "cells", cells = 3, users = 2}}
primary = {{kind = "recording", path = "sweeps.csv", bands_hz = {BANDS}}}
"""


@pytest.fixture
def file(rows, save):
    """A scenario file beside its recording, in which a sweep lasts four slots."""
    save(rows(np.random.default_rng(7).normal(-80, 1, (40, 8)) + 25 * BUSY.repeat(4, axis=1)))
    return save(SCENARIO, name="scenario.toml")


def truth(scenario):
    """Return pu_active, shaped [cell, slot, channel]."""
    active = crn.run(scenario).table("decisions")["pu_active"].to_numpy()
    return active.reshape(scenario.slots, -1, scenario.channels).transpose(1, 0, 2)


def small(busy, slots, cells=1, **options):
    primary = Recording(sweeps=pd.DataFrame(busy), **{"interval_s": 0.01} | options)
    topology = crn.topologies.Cells(cells=cells, users=1)
    return crn.Scenario(topology=topology, primary=primary, slots=slots, fusion="or")


def test_every_primary_follows_the_file_even_once_it_is_gone(file):
    scenario = crn.Scenario.load(file)
    (file.parent / "sweeps.csv").unlink()
    scenario = pickle.loads(pickle.dumps(scenario)).replace(seed=5)
    assert_array_equal(truth(scenario), [BUSY.repeat(4, axis=0)] * 3)
    assert str(file.parent) not in str(scenario.describe())


def test_a_table_of_db_or_of_occupancy_serves_as_well(file):
    scenario, sweeps = crn.Scenario.load(file), crn.traces.read_sweep(file.parent / "sweeps.csv")
    from_db = Recording(sweeps=sweeps, bands_hz=np.array(BANDS))
    from_busy = Recording(sweeps=crn.traces.occupancy(sweeps, -70, BANDS))
    for primary in (from_db, from_busy):
        assert_array_equal(truth(scenario.replace(primary=primary)), truth(scenario))
    assert (
        from_db == from_db.replace() != from_db.replace(sweeps=sweeps[::-1].set_axis(sweeps.index))
    )


def test_a_window_gets_the_share_of_it_that_is_busy():
    model = Recording(sweeps=pd.DataFrame([1, 0, 0, 1, 1]), interval_s=7e-9, repeat=True)
    by_tick, keys = np.tile(np.repeat([1, 0, 0, 1, 1], 7), 99), np.zeros(1, np.uint64)
    state, offsets = model.start(keys, np.zeros(1, int)), np.array([0, 3, 40])
    for length in (1, 5, 7, 50):
        found = model.airtime(
            keys, state, Block(2, 20), Timetable(22, 1, 97, 1, 2), offsets, length
        )
        starts = np.arange(2, 22)[:, None] * 97 + offsets
        assert_allclose(found[0], by_tick[starts[..., None] + np.arange(length)].mean(2), 1e-6)


def test_a_run_past_the_end_is_refused_unless_it_may_repeat():
    with pytest.raises(crn.InputError, match=r"last for 2 slots, not 3; .* set repeat"):
        crn.run(small([1, 0, 0], 3, start_s=0.01))
    assert truth(small([1, 0, 0], 7, repeat=True, start_s=0.01)).ravel().tolist() == [
        0,
        0,
        1,
    ] * 2 + [0]


def test_a_run_within_one_sweep_is_refused_unless_the_interval_is_given(file):
    with pytest.raises(crn.InputError, match=r"a sweep lasts 10 s, .* set interval_s"):
        crn.run(crn.Scenario.load(file, ["slot_s=0.01"]))
    assert (
        truth(crn.Scenario.load(file, ["slot_s=0.01", "primary.interval_s=10"])) == BUSY[0]
    ).all()


@pytest.mark.parametrize(
    "missing, expected",
    [("hold", [1, 1, 1, 0, 0]), ("busy", [1, 1, 1, 0, 1]), ("idle", [0, 1, 0, 0, 0])],
)
def test_missing_readings(missing, expected):
    found = truth(small([np.nan, 1, np.nan, 0, np.nan], 5, missing=missing))
    assert found.ravel().tolist() == expected


def test_staggered_primaries_begin_anywhere(assert_rate):
    found = truth(small([1, 0, 0, 0], 4, cells=1000, stagger=True))[..., 0]
    assert (found.sum(axis=1) == 1).all()
    for share in found.mean(axis=0):
        assert_rate(share, 0.25, 1000)


def test_the_busy_shares_are_those_of_the_run_and_not_of_its_start():
    scenario = small(np.arange(4000) >= 600, 2000)
    assert scenario.primary.busy_shares(scenario.timetable(1), 1, 1000) == [0.7]


@pytest.mark.parametrize(
    "changes",
    [
        {"primary.stagger": "true"},
        {"fusion": "[]", "access": "greedy", "detector": "perfect"},
        pytest.param(
            {"slot_s": 0.01, "primary.interval_s": 0.043, "traffic.flows": 2},
            marks=pytest.mark.slow,
        ),
    ],
)
def test_blocks_and_regions_change_no_table(changes, file, assert_same_tables):
    scenario = crn.Scenario.load(file, [f"{key}={value}" for key, value in changes.items()])
    cut = crn.run(scenario, backend="inline", block_slots=7, regions=3)
    assert_same_tables(crn.run(scenario), cut)


def test_a_run_resumes_but_not_with_another_recording(file, monkeypatch, assert_same_tables):
    for module, name in ((plan, "_SECONDS_A_CALL"), (log, "PART_SECONDS")):
        monkeypatch.setattr(module, name, 0)
    monkeypatch.setattr(coordinator, "CHECKPOINT_S", 0)
    monkeypatch.setattr(coordinator, "CHECKPOINT_SHARE", math.inf)
    publish, out = host.Host.publish, file.parent / "run"

    def publish_and_stop(self, slot, *rest):
        receipt = publish(self, slot, *rest)
        if slot >= 80:
            raise KeyboardInterrupt
        return receipt

    scenario = crn.Scenario.load(file, ["primary.stagger=true"])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(host.Host, "publish", publish_and_stop)
        crn.run(scenario, out, backend="inline", block_slots=20)
    with (file.parent / "sweeps.csv").open("a") as recording:
        recording.write("\n")
    with pytest.raises(crn.InputError, match=r"primary\.sha256"):
        crn.run(crn.Scenario.load(file, ["primary.stagger=true"]), out, resume=True)
    assert_same_tables(crn.run(scenario), crn.run(scenario, out, resume=True))


@pytest.mark.slow
def test_workers_need_no_file(file, assert_same_tables):
    scenario = crn.Scenario.load(file, ["primary.stagger=true"])
    (file.parent / "sweeps.csv").unlink()
    assert_same_tables(crn.run(scenario), crn.run(scenario, backend="ray", workers=2, regions=3))
    study = crn.sweep(scenario, vary={"slots": [80, 160]}, replications=1, backend="ray", workers=1)
    assert len(study.run(1, 0).table("decisions")) == 160 * 3 * 2


@pytest.mark.parametrize(
    "override, message",
    [
        ("channels=3", "primary.bands_hz: the recording has 2 bands, and the scenario 3"),
        ("primary.bands_hz=[[1, 2], [3, 4]]", "primary.bands_hz: the band 1 to 2 Hz holds no bin"),
        ("primary.bands_hz=[1, 2, 3]", "primary.bands_hz: must be pairs"),
        ("primary.path=absent.csv", "primary: cannot read .*absent.csv"),
        ("primary=recording", "give the path"),
        ("primary.sweeps=1", "not both"),
    ],
)
def test_bad_input_is_named(override, message, file):
    with pytest.raises(crn.InputError, match=message):
        crn.Scenario.load(file, [override])


def test_the_genie_knows_the_whole_run_and_not_just_its_start():
    early = np.arange(2000) < 600
    primary = Recording(sweeps=pd.DataFrame({0: ~early, 1: early}), interval_s=0.01)
    parts = {"topology": crn.topologies.Cells(users=1), "detector": "perfect", "fusion": []}
    scenario = crn.Scenario(primary=primary, access="genie", channels=2, slots=2000, **parts)
    assert crn.run(scenario).table("access")["successes"].sum() == 1400
    with pytest.raises(crn.InputError, match="set repeat"):
        scenario.replace(slots=2001)
