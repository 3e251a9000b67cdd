"""Each plot is held against what pandas computes from the tables."""

import json
import shutil

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

import crnsim as crn
from crnsim.analysis import plots_spectrum, spectrum
from crnsim.sim import maps

CELLS = {"kind": "cells", "cells": 3, "users": 10}


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="module")
def sensed():
    attacks = [{"kind": "always_opposite", "share": 0.3}]
    values = {"slots": 1300, "channels": 2, "log": {"trust_slots": 50}}
    return crn.run(crn.Scenario(topology=CELLS, attacks=attacks, fusion=["or", "svm_ds"], **values))


def lines(ax):
    return {line.get_label(): line.get_xydata().T for line in ax.lines}


def test_the_timeline_shows_each_decision_and_blends_long_runs(sensed, ax):
    decisions = sensed.table("decisions")
    center = decisions.groupby("center")["pu_active"].sum().idxmax()
    rows = decisions.query(f"center == {center} and rule == 'or'").sort_values(["channel", "slot"])
    palette = np.array([to_rgba(colour) for _, colour in plots_spectrum._OUTCOMES])
    colours = palette[2 * rows["pu_active"] + rows["declared_busy"]].reshape(2, 1300, 4)
    truth, rule, _ = (image.get_array() for image in sensed.plot.spectrum(ax, slots=(9, 99)).images)
    np.testing.assert_allclose(rule, colours[:, 9:99])
    np.testing.assert_allclose(truth, palette[3 * rows["pu_active"]].reshape(2, -1, 4)[:, 9:99])
    whole = sensed.plot.spectrum(ax, rules="or").images[-1].get_array()
    np.testing.assert_allclose(whole[:, :-1], colours[:, :-1].reshape(2, -1, 3, 4).mean(axis=2))
    np.testing.assert_allclose(whole[:, -1], colours[:, -1])


def test_a_thousand_empty_channels_do_not_drown_the_one_in_use(town, ax):
    run = crn.run(crn.Scenario(topology=town, channels=1000, fusion="or", slots=20))
    busy = run.table("decisions").query("channel == 0")["pu_active"]
    truth = run.plot.spectrum(ax).images[0].get_array()
    assert (truth[0, :, 0] < 0.5).tolist() == busy.tolist()
    assert (truth[1:, :, 0] > 0.9).all()


def test_trust_is_the_median_of_each_group(sensed, ax):
    trust = sensed.table("trust").dropna()
    lies = sensed.table("nodes")["attack"].notna().to_numpy()[trust["user"]]
    drawn = lines(sensed.plot.trust(ax=ax))
    for name, rows in (("honest", trust[~lies]), ("always_opposite", trust[lies])):
        medians = rows.groupby("slot")["trust"].quantile(0.5, interpolation="lower")
        np.testing.assert_allclose(drawn[name], [medians.index, medians], atol=0.0011)


def test_the_map_colours_users_by_their_mean_trust(sensed, ax):
    users = sensed.users(600).merge(sensed.table("nodes", ["node", "role", "x", "y"]))
    _, honest, liars, *_ = sensed.plot.map(ax, 600).collections
    for dots, role in ((honest, "secondary"), (liars, "malicious")):
        rows = users[users["role"] == role]
        np.testing.assert_allclose(dots.get_offsets(), rows[["x", "y"]])
        np.testing.assert_allclose(dots.get_facecolors(), maps.SCALE(rows["trust"].clip(0, 1)))


def test_a_rule_keeps_its_colour_and_its_curve_when_drawn_alone(sensed, ax):
    curve, dot = sensed.plot.roc(ax, rules=["svm_ds"]).lines
    table = sensed.roc().query("rule == 'svm_ds'")[["pf", "pd"]].to_numpy()
    assert set(map(tuple, curve.get_xydata())) <= set(map(tuple, table))
    assert np.trapezoid(*curve.get_xydata().T[::-1]) == pytest.approx(
        np.trapezoid(*table.T[::-1]), abs=1e-3
    )
    assert dot.get_xydata().tolist() == [sensed.summary().loc[1, ["pf", "pd"]].tolist()]
    assert sensed.plot.errors(ax).patches[1].get_facecolor() == to_rgba(curve.get_color())


def test_delay_is_the_distribution_of_the_delivered_packets(root, ax):
    run = crn.run(
        crn.Scenario.load(root / "scenarios/mesh.toml", ["topology.side=4", "slots=1500"])
    )
    good = run.table("packets").query("fate == 'delivered' and created_s >= 1")
    delay_ms = 1e3 * (good["finished_s"] - good["created_s"]).to_numpy()
    at, share = run.plot.delay(ax, 400).lines[0].get_xydata()[1:].T
    np.testing.assert_allclose(share, (delay_ms <= at[:, None] * np.exp(0.0025)).mean(axis=1))


def test_market_plots_follow_the_deals(root, ax):
    changes = ["topology.cells=2", "slots=1000", "primary.busy=0"]
    run = crn.run(crn.Scenario.load(root / "scenarios/market.toml", changes))
    deals, markets = run.table("deals"), run.table("markets")
    drawn = lines(run.plot.welfare(run.plot.deals(ax)))
    np.testing.assert_allclose(drawn["price"][1], deals.groupby("slot")["price"].mean())
    np.testing.assert_allclose(drawn["welfare"][1], markets.groupby("slot")["welfare"].mean())
    digest = spectrum.Digest(run)
    (leased,) = spectrum.activity(digest, spectrum.Grid.of(digest, None, 1000)).values()
    held_s = (deals["end_s"].clip(upper=10) - deals["start_s"]).groupby(deals["channel"]).sum()
    np.testing.assert_allclose(leased.mean(axis=1) * 10, held_s)


def test_regret_adds_up_the_windows(root, ax):
    changes = ["topology.cells=3", "slots=1010", "log.access_slots=4"]
    run = crn.run(crn.Scenario.load(root / "scenarios/bandits.toml", changes))
    so_far = run.learning().groupby("slot")["regret"].mean().cumsum()
    slot, regret = lines(run.plot.regret(ax))["mctopm"][:, 1:]
    np.testing.assert_allclose(regret, so_far[slot.astype(int) - 1])
    assert regret[-1] == pytest.approx(run.regret()["regret"][0])
    slot, successes = lines(run.plot.learning(ax))["successes"]
    assert successes @ np.diff(slot, prepend=0) * 18 == pytest.approx(
        run.table("access")["successes"].sum()
    )
    digest = spectrum.Digest(run)
    busy = spectrum.activity(digest, spectrum.Grid.of(digest, None, 1010))["busy"]
    np.testing.assert_allclose(busy.mean(axis=1), np.arange(9, 0, -1) / 10, atol=0.04)


def test_predictions_are_those_of_the_link(ax):
    trace = pd.DataFrame({"link": ["a", "b"] * 100, "rate": np.sin(np.arange(200) / 5)})
    run = crn.predict(trace, column="rate", by="link", models=["ar", "last_value"])
    rows = run.table("predictions").query("link == 'b' and model == 'ar'").tail(20)
    drawn = lines(run.plot.predictions(ax, link="b", steps=20))
    np.testing.assert_allclose(drawn["ar"], rows[["step", "predicted"]].T)
    np.testing.assert_allclose(drawn["actual"], rows[["step", "actual"]].T)
    dots = [bar.lines[0].get_xdata()[0] for bar in run.plot.scores(ax).containers]
    assert dots == run.summary()["ratio"].tolist()


def test_a_sweep_draws_its_summary_or_averages_the_other_keys(ax):
    vary = {"detector.pf": [0.2, 0.1], "detector.signal": ["gaussian", "constant"]}
    study = crn.sweep(crn.Scenario(slots=60, fusion="or"), vary, replications=2, backend="inline")
    rows = study.summary().sort_values("detector.pf")
    one = rows[rows["detector.signal"] == "constant"]
    study.plot.figure("pf", ax=ax, where={"detector.signal": "constant"})
    curve, _, (bars,) = ax.containers[0]
    np.testing.assert_allclose(curve.get_xydata(), one[["detector.pf", "pf"]])
    np.testing.assert_allclose(
        np.array(bars.get_segments())[..., 1], one[["pf_low", "pf_high"]].clip(0, 1)
    )
    dots = study.plot.figure("pf", "detector.signal", ax).containers[1][0].get_xydata()[:, 0]
    np.testing.assert_allclose(dots, rows.groupby("detector.signal")["pf"].mean()[::-1])
    with pytest.raises(crn.InputError, match=r"did you mean 'detector\.pf'"):
        study.plot.figure("pf", "detector.p")


def test_a_point_with_no_result_is_not_taken_for_an_effect(ax):
    vary = {"routing": ["aodv", "informed"], "traffic.packet_bytes": [100, 200]}
    scenario = crn.Scenario(topology={"kind": "grid", "side": 2}, traffic={}, fusion=[], slots=40)
    study = crn.sweep(scenario, vary, replications=1, backend="inline")
    (study.folder.local / "records/point-0001-replication-0000.json").unlink()
    study.plot.figure("overhead", "traffic.packet_bytes", ax)
    assert ax.containers[0][0].get_xydata().tolist() == [[100, 0], [200, 0]]
    study.plot.figure("overhead", "routing", ax)
    assert ax.containers[1][0].get_xydata()[:, 0].tolist() == study.table()["overhead"][:2].tolist()
    assert [name.get_text() for name in ax.get_yticklabels()] == ["aodv", "informed*"]


def test_an_unfinished_run_is_drawn_and_scored_as_far_as_it_got(sensed, tmp_path):
    copy, manifest = shutil.copytree(sensed.path, tmp_path / "run"), sensed.manifest
    manifest["scenario"]["slots"] = 10**6
    (copy / "run.json").write_text(json.dumps(manifest | {"status": "interrupted"}))
    with pytest.warns(UserWarning, match="interrupted"):
        pd.testing.assert_frame_equal(crn.open(copy).summary(), sensed.summary())
    cut, whole = (run.plot.trust(ax=Figure().add_subplot()) for run in (crn.open(copy), sensed))
    np.testing.assert_array_equal(lines(cut)["honest"], lines(whole)["honest"])


def test_a_sweep_of_learners_gives_their_regret():
    scenario = crn.Scenario(topology=CELLS, slots=50, channels=3, fusion=[], access="random")
    study = crn.sweep(scenario, replications=5, precision={"regret": 1e6}, backend="inline")
    assert study.table()["regret"][0] == study.run(0).regret()["regret"][0]


def test_adaptive_links_are_named_for_their_configurator():
    values = {"topology": {"kind": "grid", "side": 2}, "traffic": {"flows": [(0, 1)]}}
    run = crn.run(crn.Scenario(link="exhaustive", fusion=[], slots=20, **values))
    assert run.network().loc[0, ["routing", "knows"]].tolist() == ["exhaustive", "channel"]


def test_a_map_shows_no_metres_that_were_made_up(ax):
    graph = crn.topologies.assign_roles(nx.path_graph(6))
    crn.run(crn.Scenario(topology=graph, slots=5, fusion="or")).plot.map(ax)
    assert "laid out" in ax.texts[0].get_text()
    assert (ax.get_xlabel(), len(ax.get_xticks())) == ("", 0)
    x, role = np.arange(3.0), np.array(["secondary"] * 3)
    maps.draw_map(some := Figure().add_subplot(), x, x, role, [], made_up=x > 1)
    assert (some.texts[0].get_text()[:6], some.get_xlabel()) == ("1 of 3", "x (m)")


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda plot: plot.delay(), "carried no packets"),
        (lambda plot: plot.deals(), "no market"),
        (lambda plot: plot.regret(), "no channel learners"),
        (lambda plot: plot.predictions(), "no predictions"),
        (lambda plot: plot.map(rule="or"), "does not rate"),
        (lambda plot: plot.roc(rules=["svmds"]), "did you mean 'svm_ds'"),
        (lambda plot: plot.spectrum(center=10**6), "center's number"),
        (lambda plot: plot.spectrum(slots=(50, 10)), "first, end"),
    ],
)
def test_a_plot_that_cannot_be_drawn_says_why_and_leaves_no_figure(sensed, ask, message):
    before = plt.get_fignums()
    with pytest.raises(crn.InputError, match=message):
        ask(sensed.plot)
    assert plt.get_fignums() == before
