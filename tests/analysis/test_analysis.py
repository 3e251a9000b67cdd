import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import stats

import crnsim as crn
from crnsim.analysis import theory


@pytest.fixture(scope="module")
def run():
    attacks = [crn.attacks.AlwaysYes(share=0.2), crn.attacks.Mimic(share=0.1, name="_$x^$")]
    cells = crn.topologies.Cells(cells=3, users=20)
    return crn.run(crn.Scenario(topology=cells, attacks=attacks, fusion=["svm_ds", "or", "ds"]))


def test_the_summary_is_what_pandas_computes_from_the_tables(run):
    summary = run.summary(warmup_slots=300).set_index("rule")
    assert summary.index.tolist() == ["svm_ds", "or", "ds"]
    for rule, rows in run.table("decisions").query("slot >= 300").groupby("rule"):
        said, busy = rows["declared_busy"], rows["pu_active"]
        expected = [len(rows), said[busy].mean(), said[~busy].mean(), (said != busy).mean()]
        assert summary.loc[rule, ["decisions", "pd", "pf", "error"]].tolist() == pytest.approx(
            expected
        )
    trust = run.table("trust").query("slot >= 300")
    lies = run.table("nodes")["attack"].notna().to_numpy()[trust["user"]]
    assert summary["caught"]["svm_ds"] == pytest.approx(trust["flagged"][lies].mean())
    assert summary["wronged"]["svm_ds"] == pytest.approx(trust["flagged"][~lies].mean())
    assert run.users(300)["trust"].tolist() == pytest.approx(
        trust.groupby("user")["trust"].mean().tolist()
    )
    assert summary["attackers_know"]["ds"] == "truth"


def test_the_roc_counts_exactly_at_its_thresholds(run):
    decisions = run.table("decisions")
    for rule, curve in run.roc().groupby("rule"):
        rows = decisions[decisions["rule"] == rule]
        reached = rows["score"].to_numpy() >= curve["threshold"].to_numpy()[:, None]
        np.testing.assert_allclose(curve["pd"], reached[:, rows["pu_active"]].mean(axis=1))
        np.testing.assert_allclose(curve["pf"], reached[:, ~rows["pu_active"]].mean(axis=1))
        assert curve[["pf", "pd"]].iloc[[0, -1]].to_numpy().tolist() == [[0, 0], [1, 1]]


@pytest.mark.parametrize(
    ("cells", "primary"),
    [
        (1, {"kind": "bernoulli"}),
        (1, {"kind": "markov", "idle_to_busy": 0.03, "busy_to_idle": 0.03}),
        (12, {}),
    ],
)
def test_95_percent_intervals_cover_the_truth_about_95_percent_of_the_time(cells, primary):
    # With twelve cells, SNRs differ from seed to seed, and the truth is the mean over them.
    span = [-12, -6] if cells > 1 else [-9, -9]
    snr = 10 ** ((np.linspace(*span, 2001)[:-1] + np.ptp(span) / 4000) / 10)
    pd = stats.gamma.sf(stats.gamma.isf(0.1, 50), 50, scale=1 + snr).mean()
    truth = {"pd": pd, "pf": 0.1, "error": (1 - pd + 0.1) / 2}
    topology, runs, covered = crn.topologies.Cells(cells=cells, users=1, snr_db=span), 200, 0
    for seed in range(runs):
        scenario = crn.Scenario(
            topology=topology, primary=primary, slots=4000, fusion="or", seed=seed
        )
        row = crn.run(scenario).summary().iloc[0]
        covered += np.array([row[f"{k}_low"] <= v <= row[f"{k}_high"] for k, v in truth.items()])
    assert (np.abs(covered / runs - 0.95) <= 3 * np.sqrt(0.95 * 0.05 / runs)).all(), covered


def test_an_event_never_seen_still_gets_an_interval():
    row = crn.run(crn.Scenario(fusion="and", primary={"busy": 0})).summary().iloc[0]
    assert row["pf"] == row["pf_low"] == 0 < row["pf_high"] < 0.01
    assert np.isnan(row["pd"])


def test_plots_draw_the_tables(run):
    assert [text.get_text() for text in run.plot.roc().get_legend().texts] == run.rules
    bars = [bar.get_width() for bar in run.plot.errors().patches]
    assert bars == run.summary()["error"].tolist()
    axes = run.plot.trust()
    axes.figure.canvas.draw()
    assert len(axes.get_legend().texts) == 3
    plt.close("all")


def test_the_trust_plot_finds_users_whose_numbers_have_gaps():
    cell = crn.Scenario(
        slots=300, attacks=[crn.attacks.AlwaysYes(share=0.2)], log={"reports": True}
    )
    reports = crn.run(cell).table("reports", ["slot", "user", "energy", "snr_db"])
    fused = crn.fuse(reports.assign(user=100 * reports["user"]), samples=50)
    assert [text.get_text() for text in fused.plot.trust("svm_ds").get_legend().texts] == [
        "all users"
    ]
    plt.close("all")


def test_a_table_takes_columns_and_filters(run):
    part = run.table("decisions", ["score"], [("rule", "==", "ds"), ("slot", "<", 10)])
    assert (
        part["score"].tolist()
        == run.table("decisions").query("rule == 'ds' and slot < 10")["score"].tolist()
    )


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda run: run.table("decision"), "did you mean 'decisions'"),
        (lambda run: run.table("reports"), "log.reports"),
        (lambda run: run.table("trust", ["trusts"]), "unknown column"),
        (lambda run: run.summary(1000), "warmup_slots"),
        (lambda run: run.plot.trust("ds"), "does not rate"),
        (lambda run: crn.open(run.path / "nodes"), "is not a run"),
    ],
)
def test_a_bad_request_is_explained(run, ask, message):
    with pytest.raises(crn.InputError, match=message):
        ask(run)


def test_theory_gives_the_published_values():
    assert theory.energy_threshold(100, 0.1, real=True) == pytest.approx(118.498, abs=1e-3)
    assert theory.energy_pd(100, 0.1, 0.1) == pytest.approx(0.380376, abs=1e-6)
    fading = [theory.nakagami_pd(5, 2, 0.1, m) for m in (0.5, 1, 2, 3)]
    assert fading == pytest.approx([0.590912, 0.701713, 0.790786, 0.830526], abs=1e-6)
    assert theory.rician_pd(5, 2, 0.1, 1e-9) == pytest.approx(0.701713, abs=1e-6)
    assert 10 * np.log10(theory.snr_wall(1)) == pytest.approx(-3.33, abs=0.005)
    assert theory.k_of_n(4, [0.7] * 10) == pytest.approx(0.989408, abs=1e-6)
    error = theory.chair_varshney_error([0.9, 0.8, 0.7, 0.6, 0.55], [0.05, 0.1, 0.2, 0.3, 0.4])
    assert error == pytest.approx(0.0538, abs=5e-5)
    on_off = list(theory.on_off(3, 1, 0.5).values())
    assert on_off == pytest.approx([0.25, np.exp(-2 / 3), 0.878354, 0.153518, 0.067531], abs=1e-6)


def test_simulation_agrees_with_theory():
    checks = crn.validate()
    assert checks[~checks["agrees"]].to_dict("records") == []
    assert (checks["theory"] == 1e-5).any()


def test_a_title_stands_clear_of_the_legend(town):
    ax = crn.run(crn.Scenario(topology=town, fusion=["ds", "or"], slots=50)).plot.roc()
    title = ax.set_title("Mine")
    ax.figure.draw_without_rendering()
    assert title.get_window_extent().ymin >= ax.get_legend().get_window_extent().ymax - 1
