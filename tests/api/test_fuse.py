import sys

import numpy as np
import pandas as pd
import pytest

import crnsim as crn
from crnsim import cli

NEED_ONLY_REPORTS = sorted(
    kind
    for kind, rule in crn.fusion.BatchRule.kinds().items()
    if rule.__module__.startswith("crnsim.") and not rule.knows
)


def assert_same(fused, run, tables=("decisions", "trust")):
    for table in tables:
        pd.testing.assert_frame_equal(fused.table(table), run.table(table), check_exact=True)


@pytest.fixture
def command(monkeypatch, capsys):
    def call(*words):
        monkeypatch.setattr(sys, "argv", ["crnsim", "fuse", *map(str, words)])
        monkeypatch.setattr("signal.signal", lambda *_: None)
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return call


@pytest.fixture
def reports():
    """Five sensors at 0 dB, which no rule gets wrong, in slots that start late and have gaps."""
    rng = np.random.default_rng(1)
    slot = np.repeat(10**12 + np.arange(80) ** 3, 5)
    busy = np.repeat(rng.random(80) < 0.5, 5)
    user = np.tile(["roof", "bus-1", "=1+1", "NA", "café"], 80)
    energy = rng.gamma(50, 1 + busy)
    return pd.DataFrame(
        {"slot": slot, "user": user, "energy": energy, "snr_db": 0.0, "pu_active": busy}
    )


@pytest.mark.parametrize("knowledge", ["known", "estimated"])
def test_every_rule_repeats_its_run(everything, knowledge, tmp_path):
    changes = {"fusion": NEED_ONLY_REPORTS, "snr_knowledge": knowledge}
    run = crn.run(crn.Scenario(**everything | changes))
    kept = run.table("reports")
    assert kept["energy"].isna().any()
    changing = kept.groupby(["user", "channel"])["snr_db"].nunique().max() > 1
    assert changing == (knowledge == "estimated")
    fused = crn.fuse(run.path, rules=NEED_ONLY_REPORTS)
    assert_same(fused, run, ("decisions", "trust", "nodes"))
    pd.testing.assert_frame_equal(fused.summary()[run.summary().columns], run.summary())

    kept.sample(frac=1, random_state=1).to_csv(tmp_path / "copy.csv", index=False)
    fused = crn.fuse(tmp_path / "copy.csv", rules=NEED_ONLY_REPORTS, samples=50, trust_slots=100)
    assert_same(fused, run)


@pytest.mark.parametrize(
    ("detector", "save"),
    [
        ({"report": "vote", "pf": 0.2}, "to_csv"),
        ({"signal": "constant", "sampling": "real"}, "to_parquet"),
        ({}, "to_feather"),
    ],
)
def test_a_copy_conveys_the_detector(everything, detector, save, tmp_path):
    rules = ["svm_ds", "likelihood_ratio", "chair_varshney"]
    changes = {"fusion": rules, "detector": detector | {"samples": 20}}
    run = crn.run(crn.Scenario(**everything | changes))
    getattr(run.table("reports"), save)(tmp_path / "copy")
    assert_same(crn.fuse(tmp_path / "copy", rules=rules, samples=20), run, ["decisions"])


def test_a_copy_with_the_wrong_sample_count_is_doubted(everything):
    kept = crn.run(crn.Scenario(**everything | {"fusion": "ds", "slots": 20})).table("reports")
    with pytest.warns(UserWarning, match="correct --samples"):
        crn.fuse(kept, samples=500_000)


def test_tiers_of_centers_are_pointed_out():
    topology = {"kind": "cells", "users": 6, "heads": 2}
    run = crn.run(crn.Scenario(topology=topology, fusion="ds", slots=9, log={"reports": True}))
    with pytest.warns(UserWarning, match="tiers of centers"):
        crn.fuse(run.path, rules="ds")


def test_centers_with_no_primary_or_no_users_declare_idle(town):
    town.add_node("far", role="fusion", pos=(9e5, 0))
    town.add_node("lone", role="secondary", pos=(9e5, 9))
    town.add_node("empty", role="fusion", pos=(-9e5, 0))
    town.add_edges_from((i, i + 1) for i in range(9))

    class Surveyor(crn.fusion.Rule):
        knows = ("links", "positions")

        def score(self, reports):
            ends = reports.panel.positions[reports.panel.links, 1]
            return reports.energy[0] + (ends @ [1, 2]) @ np.arange(len(ends))

    rules = ["svm_ds", "oracle", Surveyor()]
    scenario = crn.Scenario(
        topology=town, attacks=["always_yes"], fusion=rules, slots=70, log={"reports": True}
    )
    run = crn.run(scenario)
    assert run.table("decisions")["center"].nunique() == 3
    assert_same(crn.fuse(run.path / "reports", rules=rules), run)

    bare = crn.fuse(run.table("reports"), samples=50).table("decisions")
    far = run.table("nodes").set_index("name")["node"]["far"]
    assert list(bare.loc[bare["center"] == far, "declared_busy"]) == [False] * 70


def test_output_keeps_slots_and_names(reports):
    run = crn.fuse(reports, samples=50, trust_slots=40)
    decisions, slots = run.table("decisions"), reports["slot"].unique()
    assert list(decisions["slot"]) == list(slots)
    assert list(decisions["declared_busy"]) == list(reports["pu_active"][::5])
    assert list(run.table("trust")["slot"].unique()) == [slots[39], slots[79]]
    assert set(run.users()["name"]) == set(reports["user"])
    assert run.summary(warmup_slots=30)["decisions"][0] == 50
    assert run.roc()["pd"].max() == 1


def test_whole_numbers_are_their_own_node_numbers(reports):
    reports["user"] = np.tile([7, 0, 2_000_000_000, 10, 9], 80)
    run = crn.fuse(reports.assign(center=7, channel=2_412_000_000), samples=50)
    assert list(run.users()["node"]) == [0, 7, 9, 10, 2_000_000_000]
    assert list(run.table("nodes")["name"]) == ["0", "7", "9", "10", "2000000000", "7"]
    assert run.table("channels").to_numpy().tolist() == [[0, "2412000000"]]


@pytest.mark.parametrize("column", ["user", "center", "channel"])
@pytest.mark.parametrize("slip", ["ROOF", "roof.", "\N{FULLWIDTH LATIN SMALL LETTER R}oof"])
def test_a_name_typed_in_two_ways_is_one_name(reports, column, slip):
    reports = reports.assign(center="roof", channel="roof")
    clean = crn.fuse(reports, rules="ds", samples=50)
    reports.loc[0, column] = slip
    with pytest.warns(UserWarning, match="is read as 'roof'"):
        assert_same(crn.fuse(reports, rules="ds", samples=50), clean, ["nodes", "decisions"])


def test_names_that_look_alike_and_report_together_stay_apart(reports):
    reports["user"], reports["center"] = np.tile([*"aAbB", "a."], 80), np.tile([*"hhHHH"], 80)
    names = crn.fuse(reports, rules="ds", samples=50).table("nodes")["name"]
    assert sorted(names) == sorted([*"aAbBhH", "a."])


def test_the_truth_changes_no_decision(reports):
    known = crn.fuse(reports, samples=50)
    blind = crn.fuse(reports.drop(columns="pu_active"), samples=50)
    assert blind.table("decisions")["score"].equals(known.table("decisions")["score"])
    assert blind.table("decisions")["pu_active"].isna().all()
    row = blind.summary().iloc[0]
    assert (row["decisions"], row["busy"]) == (80, reports["pu_active"].mean())
    assert row[["pd", "pf", "error", "caught", "wronged"]].isna().all()
    with pytest.raises(crn.InputError, match="pu_active"):
        blind.roc()

    reports["pu_active"] = reports["pu_active"].astype("boolean").mask(reports.index < 200)
    assert crn.fuse(reports, samples=50).summary()["error"][0] == 0


def test_a_users_own_rule(reports):
    class Loudest(crn.fusion.Rule):
        def score(self, reports):
            return np.nanmax(reports.energy, axis=0) - 80

    scores = crn.fuse(reports, rules=Loudest(), samples=50).table("decisions")["score"]
    expected = reports.groupby("slot")["energy"].max() - 80
    np.testing.assert_allclose(scores, expected, atol=1e-4)


def test_command(command, reports, tmp_path):
    reports.drop(columns=["pu_active", "snr_db"]).to_csv(tmp_path / "a.csv.gz", index=False)
    options = "--rule", "ds", "--rule", "majority", "--set", "detector.signal=constant"
    status, out, err = command(
        tmp_path / "a.csv.gz", "--out", tmp_path / "out", "--samples", 50, *options
    )
    assert (status, err) == (0, "")
    assert "declared busy" in out and "Pd" not in out and "estimated" in out
    run = crn.open(tmp_path / "out")
    assert run.rules == ["ds", "majority"]
    assert run.manifest["scenario"]["detector"]["signal"] == "constant"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("slot,energy\n0,50\n", "has no column 'user'"),
        ("slot,user\n0,a\n", "has no column 'energy' or 'power_db'"),
        ("slot,user,energy\n0,a,50\n\n1,a,high\n", "line 4, column energy: 'high' is not a number"),
        (
            "slot,user,energy\n0,a,50\n0,b,5\n0,a,5\n",
            "line 4: slot 0, user a is repeated; .* line 2",
        ),
        ("slot,user,energy,center\n0,a,50,x\n0,a,51,y\n", "line 3: slot 0, user a is repeated"),
        ("slot,user,power_db\n0,a,-90\n", "give --idle-slots"),
        ("slot,user,energy\n0,a,-90\n", "line 2, column energy: '-90' is negative"),
        ("slot,user,energy\n0,a,2.7e-5\n", "energies are below"),
        ("slot,user,energy\n0,a,1000\n", "energies are above"),
        ("slot,user,energy\n0,a,1\n0,b,0\n", "detector.report=vote"),
        ("slot,user,energy\n0,a,-inf\n", "holds no reading"),
        ("slot,user,energy,snr_db\n0,a,50,-5\n0,b,50,\n", "line 3, column snr_db"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(command, text, message, tmp_path):
    path, out = tmp_path / "bad.csv", tmp_path / "out"
    path.write_text(text)
    with pytest.raises(crn.InputError, match=message) as caught:
        crn.fuse(path, out, samples=50)
    assert command(path, "--out", out, "--samples", 50) == (2, "", f"crnsim: {caught.value}\n")
    assert not out.exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give --samples"),
        ({"samples": 50, "rules": "oracle"}, "oracle must be told liars"),
        ({"samples": 50, "rules": ["ds", "ds"]}, "2 rules are called 'ds'"),
        ({"samples": 50, "detector": {"signl": "constant"}}, "detector.signl: .* 'signal'"),
        ({"samples": 50, "detector": {"report": "vote"}}, "row 0 .* is not a vote"),
        ({"idle_slots": 80}, "idle_slots: must leave some"),
    ],
)
def test_bad_options(reports, options, message, tmp_path):
    with pytest.raises(crn.InputError, match=message):
        crn.fuse(reports, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
