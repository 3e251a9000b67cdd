"""What a figure or a table for a paper needs of a sweep."""

import io
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import crnsim as crn
from crnsim.analysis import style, sweep_statistics
from crnsim.analysis.sweep_names import in_words, shortened
from crnsim.analysis.text import with_interval
from crnsim.display import show_table

SHARE = "attacks.0.share"


@pytest.fixture(scope="module")
def study():
    scenario = crn.Scenario(slots=40, attacks=[{"kind": "always_yes"}])
    vary = {SHARE: [0.1, 0.4], "fusion": ["or", "ds"], "topology.snr_db": [[-15, -7], [-9, -5]]}
    return crn.sweep(scenario, vary, replications=2, backend="inline")


def drawn(study, *what, **options):
    ax = study.plot.figure(*what, ax=Figure().add_subplot(), **options)
    return ax, {bars.get_label(): bars[0] for bars in ax.containers}


def test_lists_choose_values_and_rules(study):
    ax, both = drawn(study, "pf", where={"rule": ["or", "ds"], SHARE: [0.1, 0.4]})
    assert ax.get_xlabel() == "Share of users who lie"
    assert [note.get_text() for note in ax.texts] == ["Averaged over: SNR (dB)."]
    assert both["or"].get_marker() != both["ds"].get_marker()
    ax, one = drawn(study, "pf", rules="ds", where={"topology.snr_db": [-9, -5]}, legend=False)
    rows = study.summary().query("rule == 'ds' and `topology.snr_db` == '[-9, -5]'")
    np.testing.assert_allclose(one.pop("ds").get_xydata(), rows[[SHARE, "pf"]])
    assert not (one or ax.texts or ax.get_legend())
    for rules in (["ds", "dss"], []):
        with pytest.raises(crn.InputError, match="no row has rule"):
            drawn(study, rules=rules)


def test_by_gives_each_value_its_line(study):
    ax, lines = drawn(study, "pf", by="topology.snr_db")
    for (rule, snr_db), rows in study.summary().groupby(["rule", "topology.snr_db"]):
        np.testing.assert_allclose(lines[f"{rule}, {snr_db}"].get_xydata(), rows[[SHARE, "pf"]])
    assert len({line.get_marker() for line in lines.values()}) == 4
    assert not ax.texts
    assert list(drawn(study, by="topology.snr_db", rules="or")[1]) == ["[-15, -7]", "[-9, -5]"]
    assert list(drawn(study, by="fusion")[1]) == ["or", "ds"]


def test_common_rules_keep_their_colours_and_no_two_rules_share_one():
    assert style.places(["mine", "ds", "svm_ds"]) == style.places(["svm_ds", "ds", "mine"])[::-1]
    assert style.places(["mine"]) == style.places(["mine", "svm_ds"])[:1]
    assert sorted(style.places([*"abcdefghijklmnopqr", "ds", "oracle"])) == list(range(20))


def test_rules_that_were_only_scored_are_explained():
    values = {"topology": {"kind": "grid", "side": 2}, "traffic": {}, "slots": 40}
    scenario = crn.Scenario(fusion=["or", "ds"], **values)
    study = crn.sweep(scenario, replications=1, backend="inline")
    assert "scored" in drawn(study, "delivery")[0].texts[0].get_text()
    assert not drawn(study, "delivery", rules="or")[0].texts
    with pytest.raises(crn.InputError, match="Vary fusion"):
        drawn(study, "delivery", rules="ds")


def test_a_rule_is_a_baseline_when_fusion_varies(study):
    pd.testing.assert_frame_equal(*(study.differences({key: "ds"}) for key in ("rule", "fusion")))
    with pytest.raises(crn.InputError, match="one value"):
        study.differences({"rule": ["or", "ds"]})
    # With only these two points finished, the share seems to go with the rule too.
    rows = study.table().query("point in (0, 6)")
    with pytest.raises(crn.InputError, match="no other row"):
        sweep_statistics.paired(rows, study.points(), ["pf"], {"rule": "ds"})


def test_keys_are_said_in_words():
    design = {"points": [{"scenario": {"attacks": [{"kind": "mimic"}] * 2}}]}
    words = [in_words(key, design) for key in (SHARE, "control.delay_s", "mac.rate_bps")]
    assert words == ["Share of users in attack 0", "Control delay (s)", "Mac rate (bit/s)"]


def test_long_values_show_what_differs():
    assert list(shortened("topology.path", ["/a/b/x.gml"]).values()) == ["x.gml"]
    assert set(shortened("mesh", ["/a/b1/x.gml", "/a/b2/x.gml"]).values()) == {
        "b1/x.gml",
        "b2/x.gml",
    }
    long = [f'{{"kind": "always_yes", "share": 0.2, "offset": {n}}}' for n in (1, 2)]
    assert shortened("attacks.0", long)[long[1]] == '…"offset": 2}'
    assert not shortened("fusion", ["svm_ds", "svm_ds2", 3])


@pytest.mark.parametrize(
    ("value", "low", "high", "text"),
    [
        (0.506, 0.494, 0.518, "0.506 ±0.012"),
        (0.994, 0.9152, 1, "0.994 (0.915~1)"),
        (0.95, 0.89, 1, "0.950 (0.890~1)"),
        (0.866, 0, 1, "0.866 (0~1)"),
        (1, 0.99981, 1, "1 (0.999~1)"),
        (0, 0, 0.00019, "0 (0~0.00019)"),
        (0.5, 0.49999, 0.50001, "0.500 ±0.001"),
        (0.0123, 0.0121, 0.0125, "0.0123 ±0.0002"),
        (1234.56, 1200, 1269.12, "1235 ±35"),
        (0.6, -0.2, 1, "0.600 (-0.200 to 1)"),
    ],
)
def test_an_interval_claims_no_more_than_it_holds(value, low, high, text):
    row = {"x": value, "x_low": low, "x_high": high}
    assert with_interval(row, "x") == text.replace("~", "\N{EN DASH}")


def test_intervals_are_spelt_out_in_ascii(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(raw := io.BytesIO(), "ascii"))
    show_table(["a", "b"], [["0.5 ±0.1", "1 (0.9\N{EN DASH}1)"]])
    assert b"0.5 +/-0.1" in raw.getvalue()
    assert b"1 (0.9-1)" in raw.getvalue()
