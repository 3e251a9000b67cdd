"""What a release has stored opens, whole, in every later one."""

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import dataset

import crnsim as crn
from crnsim.sim import log

ROWS = {
    "sensing": {"nodes": 7, "edges": 6, "decisions": 80, "trust": 10, "reports": 200},
    "unsealed": {"nodes": 6, "edges": 5, "decisions": 12, "trust": 0, "reports": 48},
    "fused": {"nodes": 7, "channels": 1, "slots": 40, "decisions": 40, "trust": 0},
    "mesh": {"nodes": 10, "edges": 12, "packets": 20, "access": 18, "harm": 0},
    "market": {"nodes": 6, "edges": 5, "deals": 10, "markets": 5, "messages": 60},
    "learners": {"nodes": 12, "edges": 10, "access": 12, "harm": 18},
    "prediction": {"predictions": 48},
}
FIGURES = [
    ("sensing", "summary", {"pd": [23 / 24, 19 / 24], "pf": [7 / 16, 2 / 16]}),
    ("sensing", "summary", {"error": [0.2, 0.175], "caught": [1, float("nan")]}),
    ("unsealed", "summary", {"decisions": [12], "error": [5 / 12]}),
    ("fused", "summary", {"pd": [1], "pf": [5 / 16], "busy": [0.725]}),
    ("mesh", "network", {"delivery": [1], "throughput_bps": [81920], "delay_s": [0.011771]}),
    ("mesh", "flows", {"packets": [10, 10]}),
    ("market", "market", {"deals": [10], "efficiency": [0.95], "paid": [0.235039]}),
    ("learners", "regret", {"regret": [6], "successes": [0.629167]}),
    ("prediction", "summary", {"rmse": [1.336935, 0.962389, 1.467739, 1.172359]}),
]


@pytest.mark.parametrize("name", ROWS)
def test_every_cell_is_read(stored, name):
    run = crn.open(stored / name)
    assert run.status == "complete"
    assert {table: len(run.table(table)) for table in ROWS[name]} == ROWS[name]
    for table in run.manifest["tables"]:
        written = dataset.dataset(stored / name / table, format="arrow").to_table()
        read = pa.Table.from_pandas(run.table(table, written.column_names))
        assert sorted(map(str, read.to_pylist())) == sorted(map(str, written.to_pylist()))


def test_figures_stay(stored):
    for name, method, expected in FIGURES:
        found = getattr(crn.open(stored / name), method)()
        for figure, values in expected.items():
            assert list(found[figure]) == pytest.approx(values, abs=1e-6, nan_ok=True), figure


def test_a_sweep_and_its_runs(stored):
    sweep = crn.open(stored / "sweep")
    summary = sweep.summary()
    assert (sweep.status, list(summary["topology.users"])) == ("complete", [1, 3])
    assert list(summary["error"]) == pytest.approx([1 / 6, 0.05])
    assert sweep.failures().empty
    for row in sweep.table().itertuples():
        assert sweep.run(row.point, row.replication).summary()["pd"][0] == row.pd


def test_its_reports_can_be_fused_again(stored):
    again = crn.fuse(stored / "sensing", rules="ds").table("decisions")
    pd.testing.assert_frame_equal(again, crn.open(stored / "fused").table("decisions"))


def test_a_column_that_a_later_release_adds_is_null(stored, monkeypatch):
    monkeypatch.setitem(log.SCHEMAS, "trust", log.SCHEMAS["trust"].append(pa.field("new", "f8")))
    trust = crn.open(stored / "sensing").table("trust")
    assert (trust["new"].count(), len(trust)) == (0, 10)
