import json
import subprocess
import sys
import tracemalloc

import pyarrow as pa
import pytest
from pyarrow import dataset

import crnsim as crn
from crnsim.sim import lock
from crnsim.sim.storage import Folder

KILLED_AFTER_THREE_PARTS = """
import os, signal, sys
import crnsim as crn
from crnsim.cluster import plan
from crnsim.sim import log

log.PART_ROWS, write = 4 * log.BATCH_ROWS, log.TableWriter.write
plan._SECONDS_A_CALL = 0  # A part can then end after any block.

def write_until_killed(self, batch):
    write(self, batch)
    if self._parts == 3 and batch.num_rows:
        os.kill(os.getpid(), signal.SIGKILL)

log.TableWriter.write = write_until_killed
crn.run(crn.Scenario(slots=10_000_000, fusion="ds"), sys.argv[1])
"""


def test_parts_finished_before_a_kill_are_readable_and_the_run_is_not_complete(tmp_path):
    killed = subprocess.run([sys.executable, "-c", KILLED_AFTER_THREE_PARTS, tmp_path], check=False)
    assert killed.returncode == -9
    assert list((tmp_path / "decisions").glob(".*"))
    slots = dataset.dataset(tmp_path / "decisions", format="arrow").to_table()["slot"]
    assert slots.to_pylist() == list(range(3 * 4 * (1 << 15)))
    run = crn.open(tmp_path)
    assert run.status == "running"
    with pytest.warns(UserWarning, match="running"):
        assert run.summary()["decisions"][0] == len(slots)


def test_logs_of_one_and_ten_million_rows_are_exact_and_need_the_same_memory():
    def peak(slots):
        cells, before = crn.topologies.Cells(cells=100, users=1), pa.default_memory_pool()
        pool = pa.proxy_memory_pool(before)
        pa.set_memory_pool(pool)
        tracemalloc.start()
        try:
            run = crn.run(crn.Scenario(topology=cells, slots=slots, fusion="ds"))
            assert run.summary()["decisions"][0] == 100 * slots
            return tracemalloc.get_traced_memory()[1] + pool.max_memory()
        finally:
            tracemalloc.stop()
            pa.set_memory_pool(before)
            POOLS.append(pool)

    peak(10)
    assert peak(100_000) < 1.2 * peak(10_000)


POOLS = []  # A pool must outlive whatever it allocated.


def test_pyarrow_alone_reads_every_table_even_an_empty_one(tmp_path):
    crn.run(crn.Scenario(slots=10, fusion="ds", log={"reports": True}), tmp_path)
    read = {
        table: dataset.dataset(tmp_path / table, format="arrow").to_table()
        for table in ("nodes", "decisions", "trust", "reports")
    }
    assert {name: len(t) for name, t in read.items()} == {
        "nodes": 12,
        "decisions": 10,
        "trust": 0,
        "reports": 100,
    }
    assert read["trust"].column_names == ["slot", "user", "rule", "trust", "flagged"]
    assert read["decisions"]["declared_busy"].type == pa.bool_()
    assert set(read["decisions"]["rule"].to_pylist()) == {"ds"}


def test_the_manifest_holds_a_scenario_that_repeats_the_run(everything, assert_same_tables):
    first = crn.run(crn.Scenario(**everything))
    stored = first.manifest["scenario"]
    for part in (*stored["attacks"], *stored["fusion"], *stored.values()):
        if isinstance(part, dict):
            part.pop("knows", None)
    assert_same_tables(first, crn.run(crn.Scenario(**stored)))
    assert first.manifest["status"] == "complete"
    assert {"crnsim", "numpy", "ray"} <= set(first.manifest["versions"])


def test_a_newer_format_is_refused_by_name(tmp_path):
    manifest = crn.run(crn.Scenario(slots=1, fusion=[]), tmp_path).manifest
    (tmp_path / "run.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(crn.InputError, match="format version 99"):
        crn.open(tmp_path)


@pytest.mark.parametrize("out", ["~nosuch/x", 5, "a\0b", "", b"x", "nosuch://x", "x" * 5000])
def test_a_bad_place_is_bad_input(out):
    with pytest.raises(crn.InputError):
        crn.run(crn.Scenario(slots=1), out)
    with pytest.raises(crn.InputError):
        crn.open(out)


@pytest.mark.parametrize(
    "uri",
    [
        "nosuch://me:hunter2@bucket/run",
        "nosuch://me:hun/ter2@bucket/run",
        "nosuch://me:hun ?ter2@bucket/run",
        "nosuch://me:hun%2Fter2@bucket/run",
        "nosuch://bucket/run?sig=hunter2",
    ],
)
def test_a_message_shows_no_credentials(uri):
    with pytest.raises(crn.InputError, match="nosuch://bucket/run") as caught:
        crn.open(uri)
    assert "ter2" not in str(caught.value)


def test_a_file_uri_is_a_local_folder(tmp_path):
    run = crn.run(crn.Scenario(slots=10), (tmp_path / "a b").as_uri())
    assert run.path == tmp_path / "a b"
    assert len(crn.open(run.path).table("decisions")) == 10


def test_a_lease_keeps_out_a_second_writer_and_lapses_after_a_kill(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "BEAT_S", 0.1)
    monkeypatch.setattr(Folder, "local", None)
    folder = Folder(tmp_path)
    folder.write(lock.NAME, b"of a writer that was killed")
    with lock.Lock(folder) as first:
        with pytest.raises(crn.InputError, match="another process"), lock.Lock(folder):
            pass
        assert lock.is_held_by(folder, first.token)
    assert folder.list() == {}


def test_ctrl_c_inside_a_kernel_is_an_interruption(tmp_path):
    class Interrupted(crn.fusion.BatchRule):
        def fuse(self, reports):
            raise SystemError("returned a result with an exception set") from KeyboardInterrupt()

    with pytest.raises(KeyboardInterrupt):
        crn.run(crn.Scenario(fusion=Interrupted()), tmp_path, backend="inline")
    assert crn.open(tmp_path).status == "interrupted"
