import http.server
import json
import shutil
import sys
import threading

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import crnsim as crn
from crnsim import cli
from crnsim.cluster.sweep import shares
from crnsim.cluster.sweep_costs import Survey
from crnsim.cluster.sweep_options import read_options
from crnsim.cluster.sweep_points import points

TINY = {"topology": {"kind": "cells", "cells": 1, "users": 4}, "fusion": ["ds"], "slots": 400}


def tiny(**changes):
    return crn.Scenario(**TINY | changes)


@pytest.fixture
def command(root, tmp_path, monkeypatch, capsys):
    def call(*options):
        words = "sweep", root / "scenarios/sensing.toml", "--out", tmp_path / "out"
        small = "--set", "topology.cells=1", "--set", "topology.users=4", "--set", "slots=200"
        monkeypatch.setattr(sys, "argv", ["crnsim", *map(str, (*words, *small, *options))])
        monkeypatch.setattr("signal.signal", lambda *arguments: None)
        with pytest.raises(SystemExit) as ending:
            cli.main()
        return ending.value.code, *capsys.readouterr()

    return call


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_replications_differ_repeat_and_do_not_overlap_the_next_seeds():
    first, again, other = (crn.sweep(tiny(seed=seed), replications=10) for seed in (42, 42, 43))
    scores = [
        {study.run(0, n).table("decisions")["score"].sum() for n in range(10)}
        for study in (first, other)
    ]
    assert len(scores[0]) == 10
    assert not scores[0] & scores[1]
    pd.testing.assert_frame_equal(first.table(), again.table(), check_exact=True)


def test_every_point_gets_the_same_seeds_and_each_row_can_be_run_alone():
    grid = {"topology.users": [3, 5], "detector.samples": np.array([20, 50])}
    rows = crn.sweep(tiny(seed=5, fusion=["ds", "majority"]), grid, replications=2).table()
    assert list(rows)[:6] == ["point", *grid, "replication", "seed", "rule"]
    assert len(rows) == 4 * 2 * 2
    assert rows.groupby("replication")["seed"].nunique().tolist() == [1, 1]
    last = rows.iloc[-1]
    topology = TINY["topology"] | {"users": 5}
    alone = tiny(seed=last["seed"], topology=topology, detector={"samples": 50}, fusion="majority")
    assert crn.run(alone).summary()["error"].item() == last["error"]


def test_keys_reach_into_a_scenario_and_are_checked_together():
    base = tiny(attacks=[crn.attacks.AlwaysYes(share=0.25)])
    change = {
        "channels": 2,
        "primary.busy": [0.1, 0.9],
        "attacks.0.kind": "always_no",
        "fusion.1": "majority",
        "log.reports": True,
    }
    (point,) = points(base, [change], (), None)
    assert point.scenario == tiny(
        channels=2,
        primary={"busy": [0.1, 0.9]},
        attacks=[crn.attacks.AlwaysNo(share=0.25)],
        fusion=["ds", "majority"],
        log={"reports": True},
    )
    assert base == tiny(attacks=[crn.attacks.AlwaysYes(share=0.25)])


def test_a_function_that_takes_a_seed_builds_each_replication():
    def build(rule, seed=3):
        graph = nx.star_graph(3 + seed % 5)
        nx.set_node_attributes(graph, "secondary", "role")
        graph.nodes[0]["role"] = "fusion"
        return tiny(topology=graph, fusion=rule)

    study = crn.sweep(build, [{"rule": "ds"}, {"rule": crn.fusion.Majority()}], replications=3)
    rows = study.table()
    assert rows["varied_rule"].tolist() == ["ds"] * 3 + ["majority"] * 3
    assert rows["seed"][0] == 3
    for row in rows.itertuples():
        run = study.run(row.point, row.replication)
        assert (run.manifest["seed"], len(run.table("nodes"))) == (row.seed, 4 + row.seed % 5)


def test_graphs_that_read_alike_are_told_apart(town):
    found = points(tiny(), {"topology": [town, town.copy()], "slots": [5, 6]}, (), None)
    assert len({point.labels["topology"] for point in found}) == 2


def test_means_and_differences_are_students():
    study = crn.sweep(tiny(fusion=["ds", "majority"]), {"slots": [200, 300]}, replications=4)
    error = study.table().set_index(["slots", "rule"]).sort_index()["error"]
    ds, votes, short = error[300, "ds"], error[300, "majority"], error[200, "majority"]
    for found, expected in [
        (study.summary(0.9), stats.ttest_1samp(votes, 0)),
        (study.differences({"rule": "ds"}, 0.9), stats.ttest_rel(votes, ds)),
        (study.differences({"slots": 200}, 0.9), stats.ttest_rel(votes, short)),
        (study.differences({"point": 0}, 0.9), stats.ttest_rel(votes, short)),
    ]:
        row = found.query("slots == 300 and rule == 'majority'")
        interval = row["error_low"].item(), row["error_high"].item()
        assert interval == pytest.approx(tuple(expected.confidence_interval(0.9)))
    with pytest.raises(crn.InputError, match="no row has slots = 7; there are 200, 300"):
        study.differences({"slots": 7})


def test_differences_pair_points_whose_rules_differ():
    study = crn.sweep(tiny(), {"fusion": ["ds", "majority"]}, replications=2)
    assert study.differences({"fusion": "ds"})["error"].item() == pytest.approx(
        study.summary()["error"].diff()[1]
    )


def test_a_point_stops_when_it_is_precise_enough():
    base = tiny(topology=TINY["topology"] | {"snr_db": -10})
    study = crn.sweep(base, {"slots": [100, 8000]}, replications=60, precision={"error": 0.02})
    summary = study.summary()
    assert 5 < summary["replications"][0] < 60
    assert summary["replications"][1] == 5
    assert (summary["error_high"] - summary["error"] <= 0.02).all()
    capped = crn.sweep(base, replications=7, precision={"error": 1e-9})
    assert len(capped.table()) == 7


def test_packet_figures_stand_in_the_row_of_the_rule_that_drove_the_network():
    mesh = tiny(topology={"kind": "grid", "side": 3}, traffic={"flows": 2}, slots=100)
    study = crn.sweep(mesh, {"fusion": [["ds", "majority"], []]})
    rows = study.table()
    assert rows["rule"].tolist() == ["ds", "majority", "none"]
    assert rows["delivery"].notna().tolist() == [True, False, True]
    assert rows["delay_s"][2] == study.run(1).network()["delay_s"].item()


def test_market_figures_are_kept_and_averaged():
    study = crn.sweep(tiny(fusion=[], market="vcg"), replications=2)
    alone = pd.concat([study.run(0, replication).market() for replication in range(2)])
    assert study.table()["market_fairness"].tolist() == alone["fairness"].tolist()
    assert study.summary()["paid"].item() == pytest.approx(alone["paid"].mean())


def test_a_failed_point_is_listed_and_only_it_runs_on_resuming(command, tmp_path):
    (trouble := tmp_path / "trouble").touch()

    class Fragile(crn.fusion.Rule):
        level: int = 0

        def score(self, reports):
            if self.level == 3 and trouble.exists():
                raise KeyError("on purpose")
            return np.nansum(reports.llr, axis=0)

    options = "--set", 'fusion=[{kind="fragile"}]', "--vary", "fusion.0.level=0,1,2,3,4,5"
    status, _, complaint = command(*options)
    assert status == 1
    assert "fusion.0.level=3" in complaint and "KeyError: 'on purpose'" in complaint
    study = crn.open(tmp_path / "out")
    assert (study.status, study.table()["point"].tolist()) == ("failed", [0, 1, 2, 4, 5])
    assert study.failures()["point"].tolist() == [3]

    before = stamps(tmp_path / "out")
    trouble.unlink()
    assert command(*options, "--resume")[0] == 0
    changed = {path for path, _ in stamps(tmp_path / "out").items() - before.items()}
    assert all("point-0003" in str(path) or path.name == "sweep.json" for path in changed)
    assert (study.status, len(study.table()), len(study.failures())) == ("complete", 6, 0)


def test_an_interrupted_sweep_resumes_from_a_copy_to_the_same_rows(tmp_path):
    calls = iter(range(1000))

    def build(seed):
        if next(calls) == 3:
            raise KeyboardInterrupt
        return tiny()

    asked = {"replications": 12, "precision": {"error": 0.03}}
    with pytest.raises(KeyboardInterrupt):
        crn.sweep(build, out=tmp_path / "first", **asked)
    cut = crn.open(tmp_path / "first")
    assert (cut.status, len(cut.table())) == ("interrupted", 3)
    with pytest.warns(UserWarning, match="interrupted"):
        cut.summary()
    shutil.copytree(tmp_path / "first", tmp_path / "copy")
    min((tmp_path / "copy/records").iterdir()).write_text('{"poi')
    part = max((tmp_path / "copy/runs").glob("*-0001/decisions/*.arrow"))
    part.write_bytes(part.read_bytes()[:-100])
    resumed = crn.sweep(build, out=(tmp_path / "copy").as_uri(), resume=True, **asked)
    pd.testing.assert_frame_equal(resumed.table(), crn.sweep(build, **asked).table())
    assert len(resumed.run(0, 1).table("decisions")) == TINY["slots"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (["--vary", "channels=1,3"], "points.1.values.channels was 2 and is 3"),
        (["--vary", "channels=1"], "points had 2 entries"),
        (["--vary", "channels=1,2", "--set", "seed=9"], "scenario.seed was 1"),
        (["--vary", "channels=1,2", "--warmup-slots", 2], "warmup_slots was 0"),
    ],
)
def test_resuming_refuses_a_changed_sweep(change, message, command, tmp_path):
    assert command("--vary", "channels=1,2")[0] == 0
    before = stamps(tmp_path / "out")
    status, _, complaint = command(*change, "--resume")
    assert status == 2 and message in complaint
    assert command("--vary", "channels=1,2")[0] == 2
    assert stamps(tmp_path / "out") == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--vary", "slots=10,20,-1"], "at the point slots=-1"),
        (["--vary", "topology.celsl=1,2"], "did you mean 'cells'"),
        (["--vary", "topology.cells=1,2000000000"], "topology.cells=2000000000"),
        (["--vary", 'topology={kind="grid"},{kind="grid",centers=0}'], "no fusion center"),
        (["--vary", "slots"], "KEY=A,B,C"),
        (["--vary", "slots=1,,2"], "KEY=A,B,C"),
        (["--vary", "slots=5,5"], "same point twice"),
        (["--vary", "slots=5", "--vary", "slots=6"], "slots twice"),
        (["--vary", "seed.x=5"], "single value"),
        (["--vary", "slots=50,10", "--warmup-slots", 20], "at the point slots=10"),
        (["--replications", 0], "replications"),
        (["--replications", 10**12], "replications"),
        (["--replications", 9, "--precision", "eror=0.1"], "did you mean 'error'"),
        (["--replications", 9, "--precision", "delivery=0.1"], "unknown figure"),
        (["--replications", 9, "--precision", "error=0"], "positive"),
        (["--precision", "error=0.1"], "at least 5"),
        (["--backend", "inline", "--workers", 2], "workers"),
        (["--address", "local"], "HOST:PORT"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(options, message, command, tmp_path):
    status, _, complaint = command(*options)
    assert status == 2 and message in complaint and complaint.count("\n") == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("source", "vary", "message"),
    [
        (lambda users: tiny(), {"user": [1]}, "did you mean 'users'"),
        (lambda users: tiny(), None, "missing a required argument"),
        (lambda: None, None, "must return a Scenario"),
        (7, None, "expected a Scenario"),
        (tiny(), {"fusion": "ds"}, "needs a list"),
        (tiny(), {"slots": []}, "no values"),
        (tiny(), [5], "must map names"),
        (tiny(), {"topology.users": [0]}, r"topology\.users: .*at the point"),
    ],
)
def test_bad_arguments_are_named(source, vary, message):
    with pytest.raises(crn.InputError, match=message):
        crn.sweep(source, vary)


def test_the_address_of_a_web_server_is_refused(command):
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        status, _, complaint = command("--address", f"127.0.0.1:{server.server_port}")
    assert status == 2 and "no Ray answers" in complaint


def test_commas_inside_values_do_not_split_them():
    axes, listed = ['a=[1, 2],x,"y,z",{b=1,c=[2,3]}'], ["d=[4,5], e=word", "d=0"]
    values = [[1, 2], "x", "y,z", {"b": 1, "c": [2, 3]}]
    fixed = [{"d": [4, 5], "e": "word"}, {"d": 0}]
    assert read_options(axes, listed) == [point | {"a": a} for point in fixed for a in values]


def test_a_dry_run_writes_nothing_and_foresees_the_disk(command, tmp_path):
    status, printed, _ = command("--vary", "channels=1,2", "--replications", 3, "--dry-run")
    assert status == 0 and "6 run(s) on 1 worker(s)" in printed
    asked = tiny(), {"slots": [30_000, 90_000]}, tmp_path / "out"
    costs = crn.sweep(*asked, replications=2, dry_run=True)
    assert not (tmp_path / "out").exists()
    assert (costs[["core_s", "memory_bytes"]] > 0).all(axis=None)
    crn.sweep(*asked, replications=2)
    written = sum(path.stat().st_size for path in stamps(tmp_path / "out"))
    assert costs["disk_bytes"].sum() == pytest.approx(written, rel=0.2)


def test_a_newer_format_is_refused(tmp_path):
    manifest = crn.sweep(tiny(), out=tmp_path).manifest
    (tmp_path / "sweep.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(crn.InputError, match="upgrade"):
        crn.open(tmp_path)


@pytest.mark.parametrize(
    ("seconds", "cores", "expected"),
    [
        ([60] * 8, 4, [1] * 8),
        ([60, 60], 8, [4, 4]),
        ([60] * 3, 2, [1, 1, 2]),
        ([900, 1, 1, 1], 4, [4, 1, 1, 1]),
    ],
)
def test_few_or_outsized_runs_get_several_cores(seconds, cores, expected):
    runs = [Survey({}, each, 0, 0, divides=each > 1) for each in seconds]
    assert shares(runs, cores, cores) == expected
