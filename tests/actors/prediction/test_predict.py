import signal
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from pyarrow import dataset

import crnsim as crn
from crnsim import cli


@pytest.fixture
def trace():
    return pd.DataFrame(
        {"time": range(40), "Rate (Mb/s)": np.arange(40.0) ** 2, "ap": ["a", "b"] * 20}
    )


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    def run(frame, *options):
        frame.to_csv(tmp_path / "trace.csv", index=False)
        words = ["predict", str(tmp_path / "trace.csv"), "--out", str(tmp_path / "out"), *options]
        monkeypatch.setattr(sys, "argv", ["crnsim", *words])
        monkeypatch.setattr(signal, "signal", lambda *_: None)
        with warnings.catch_warnings(), pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, "".join(capsys.readouterr())

    return run


def test_links_are_split_apart_and_steps_are_rows_of_the_file(trace, command, tmp_path):
    options = "--by ap --horizon 2 --train 0.75 --model last_value --model ar --set models.1.lags=2"
    status, said = command(trace, "--column", "Rate (Mb/s)", *options.split())
    assert (status, "RMSE" in said) == (0, True)
    table = dataset.dataset(tmp_path / "out/predictions", format="arrow").to_table().to_pandas()
    last = table[table["model"] == "last_value"].sort_values("step")
    assert last["step"].tolist() == list(range(30, 40))
    assert (last["actual"] == last["step"] ** 2).all()
    assert (last["predicted"] == (last["step"] - 4) ** 2).all()
    scores = crn.open(tmp_path / "out").summary().set_index(["link", "model"])
    errors = (last["predicted"] - last["actual"])[last["link"] == "a"]
    assert scores.loc[("a", "last_value"), ["rmse", "mae", "ratio"]].tolist() == pytest.approx(
        [np.sqrt(np.mean(errors**2)), errors.abs().mean(), 1]
    )
    assert scores.loc[("b", "ar"), "ratio"] < 0.01


@pytest.mark.parametrize("form", ["csv", "one column", "parquet", "frame"])
def test_gaps_keep_their_rows_and_are_counted(trace, tmp_path, form):
    trace.iloc[[3, 30, 31], 1] = np.nan
    source = trace if form == "frame" else tmp_path / "trace"
    if form == "parquet":
        trace.to_parquet(source)
    elif form != "frame":
        (trace if form == "csv" else trace.iloc[:, [1]]).to_csv(source, index=False)
    run = crn.predict(source, column="rate_mb_s", models="last_value")
    assert run.table("predictions").set_index("step").loc[32, "predicted"] == 29**2
    assert run.manifest["prediction"]["gaps"] == 3
    assert run.summary().loc[0, ["steps", "gaps"]].tolist() == [10, 2]


def test_a_feature_may_be_words():
    band = np.random.default_rng(0).choice(["low", "high", "mid"], 90)
    trace = pd.DataFrame({"band": band, "rate": [len(word) ** 2 + ord(word[0]) for word in band]})
    assert (
        crn.predict(trace, column="rate", features="band", models="ar").summary()["rmse"][0] < 1e-3
    )


def test_rows_of_units_and_totals_are_no_steps(trace, tmp_path):
    head, body = trace.to_csv(index=False).split("\n", 1)
    (tmp_path / "a.csv").write_text(f"{head}\ns,Mb/s,\n{body}Total,20540,\n")
    read, given = (
        crn.predict(source, column="rate_mb_s", models="last_value").table("predictions")
        for source in (tmp_path / "a.csv", trace)
    )
    pd.testing.assert_frame_equal(read, given)


def test_misspelt_numbers_are_not_taken_for_words(trace):
    with pytest.raises(crn.InputError, match="'-50 dBm' is not a number"):
        crn.predict(trace.assign(rssi="-50 dBm"), column="time", features="rssi")


def test_intervals_cover_the_true_error():
    noise = np.random.default_rng(0).normal(size=(60, 700))
    trace = pd.DataFrame({"rate": noise.cumsum(axis=1).ravel(), "ap": np.arange(60).repeat(700)})
    scores = crn.predict(trace, column="rate", by="ap", models="last_value", horizon=4).summary()
    assert ((scores["rmse_low"] < 2) & (scores["rmse_high"] > 2)).mean() > 0.85
    assert (scores["rmse_high"] - scores["rmse_low"]).median() < 1


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (8, "--column time", "is too short"),
        (0, "--column time", "no rows"),
        (20, "--column time --by ap", "ap 'a': is too short"),
        (40, "--column time --horizon 20", "is too short"),
        (40, "--column speed", "has no column 'speed'; its columns are: time, Rate"),
        (40, "--column time --feature rssi", "has no column 'rssi'"),
        (40, "--column ap", "line 2, column ap: 'a' is not a number"),
        (40, "--column time --feature TIME", "cannot also be an input"),
        (40, "--column time --model elmann", "did you mean 'elman'"),
        (40, "--column time --model ar --model ar", "2 models are called 'ar'"),
        (40, "--column time --train 1", "train: must be less than 1"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(trace, command, tmp_path, rows, options, message):
    status, said = command(trace[:rows], *options.split())
    assert (status, said.count("\n")) == (2, 1)
    assert message in said
    assert not (tmp_path / "out").exists()


def test_a_failing_model_is_named(trace, tmp_path):
    class Careless(crn.prediction.LastValue):
        def apply(self, model, cases):
            return cases.past

    with pytest.raises(crn.RunError, match=r"careless failed.*a finite number for each"):
        crn.predict(trace, tmp_path, column="time", models=Careless())
    assert crn.open(tmp_path).status == "failed"
