import numpy as np
import pandas as pd
import pytest

import crnsim as crn
from crnsim.actors import recorded_sittings
from crnsim.actors.recorded import read_recording
from crnsim.actors.recorded_calibration import calibrate


def long_form(column, values, busy=None):
    """Turn readings shaped [user, slot] into a table, with no row where one is NaN."""
    user, slot = np.nonzero(~np.isnan(values))
    frame = pd.DataFrame({"slot": slot, "user": user, column: values[user, slot]})
    return frame if busy is None else frame.assign(pu_active=busy[slot])


def sensors(shapes, slots, idle_slots, snr, seed=1):
    """Return powers in dB of sensors with unlike gains, and the truth."""
    rng, shapes = np.random.default_rng(seed), np.array(shapes)[:, None]
    busy = (rng.random(slots) < 0.5) & (np.arange(slots) >= idle_slots)
    power = rng.gamma(shapes, (1 + snr * busy) / shapes)
    return 10 * np.log10(power) + rng.uniform(-100, -70, shapes.shape), busy


def calibrated(power, idle_slots):
    found = read_recording(long_form("power_db", power), {}, calibrates=True)
    recording, detector = calibrate(*found, idle_slots)
    energy = np.full(power.shape, np.nan)
    energy[recording.row, recording.slot] = recording.value
    return energy, detector


def test_calibration_takes_the_spread_from_the_data():
    energy, detector = calibrated(sensors([300] * 4, 3000, 1000, 0)[0], 1000)
    assert detector.samples == pytest.approx(300, rel=0.1)
    assert energy.mean(axis=1) == pytest.approx(detector.samples, rel=0.01)


def test_unlike_sensors_get_the_same_false_alarm_rate():
    energy, detector = calibrated(sensors([10, 40, 200, 3000], 6000, 2000, 0)[0], 2000)
    assert (energy[:, 2000:] > detector.threshold).mean(axis=1) == pytest.approx(0.1, abs=0.025)


def test_few_idle_slots_do_not_raise_the_false_alarm_rate():
    energy, detector = calibrated(sensors([50] * 2000, 105, 5, 0)[0], 5)
    assert (energy[:, 5:] > detector.threshold).mean() == pytest.approx(0.1, abs=0.01)


def test_a_latecomer_learns_its_level_while_the_others_hear_nothing():
    power, busy = sensors([50] * 5, 600, 30, 3)
    power[4, :100] = np.nan
    energy, detector = calibrated(power, 30)
    assert np.isnan(energy[4, 100:103]).all()
    assert energy[4, 300:][~busy[300:]].mean() == pytest.approx(detector.samples, rel=0.08)


def test_a_sensor_that_never_hears_an_idle_slot_is_left_out():
    power, busy = sensors([50] * 5, 200, 30, 3)
    power[4, ~busy] = np.nan
    with pytest.warns(UserWarning, match="left out 4"):
        energy, _ = calibrated(power, 30)
    assert np.isnan(energy[4]).all()


def test_idle_slots_with_no_spread_are_refused():
    with pytest.raises(crn.InputError, match="noise spread is unknown"):
        calibrated(np.full((3, 20), -90.0), 10)


def test_calibrated_sensors_detect_and_idle_slots_are_not_scored():
    power, busy = sensors([20, 30, 50, 50, 80, 100, 150, 200], 1000, 12, 0.5)
    power[0, 40::7] = -np.inf
    row = crn.fuse(long_form("power_db", power, busy), idle_slots=12).summary().iloc[0]
    assert row["decisions"] == 988
    assert row["error"] < 0.02


def test_absent_empty_and_minus_infinity_are_all_missing():
    energy = np.random.default_rng(2).gamma(50, 1, (4, 100))
    whole = long_form("energy", energy)
    gone = (whole["user"] > 0) & (whole.index % 3 == 0)
    tables = [whole.assign(energy=whole["energy"].mask(gone, x)) for x in (np.nan, -np.inf)]
    first, *others = (crn.fuse(t, samples=50).table("decisions") for t in [whole[~gone], *tables])
    assert [first.equals(other) for other in others] == [True, True]


def test_an_snr_holds_until_the_next_is_given():
    frame = long_form("energy", np.full((1, 6), 55.0))
    frame["snr_db"] = [np.nan, -10, np.nan, 0, np.nan, -10]
    scores = crn.fuse(frame, samples=50, rules="likelihood_ratio").table("decisions")["score"]
    snr = np.array([0.1, 0.1, 0.1, 1, 1, 0.1])
    np.testing.assert_allclose(scores, 55 * snr / (1 + snr) - 50 * np.log1p(snr), rtol=1e-4)


def test_a_center_is_unaffected_by_the_slots_of_another():
    rng = np.random.default_rng(3)
    one, other = (long_form("energy", rng.gamma(50, 1.1, (4, 90))) for _ in range(2))
    one = one.assign(center=100, slot=2 * one["slot"])
    other = other.assign(center=101, slot=3 * other["slot"], user=other["user"] + 4)
    both = crn.fuse(pd.concat([one, other]), samples=50).table("decisions")
    alone = crn.fuse(one, samples=50).table("decisions")
    assert both[both["center"] == 100].reset_index(drop=True).equals(alone)
    assert len(both) == 180


def test_short_lived_sensors_cost_in_proportion_to_their_reports(monkeypatch):
    slot = np.repeat(np.arange(3000), 2)
    frame = pd.DataFrame({"slot": slot, "user": slot // 2 * 2 + np.tile([0, 1], 3000)})
    frame = frame.assign(energy=np.random.default_rng(4).gamma(50, 1, 6000), snr_db=-5)
    whole = crn.fuse(frame, samples=50, rules=["ds", "svm_ds"])

    monkeypatch.setattr(recorded_sittings, "FREE_CELLS", 0)
    plan = recorded_sittings.sittings(read_recording(frame, {"samples": 50}, calibrates=False)[0])
    cells = sum(len(sitting.rows) * len(sitting.slots) for sitting in plan)
    assert cells < 1.5 * recorded_sittings.CELLS_A_REPORT * len(frame)
    cut = crn.fuse(frame, samples=50, rules=["ds", "svm_ds"])
    assert cut.recording["restarts"] > 0 == whole.recording["restarts"]
    only = {"name": "decisions", "filters": [("rule", "==", "ds")]}
    assert cut.table(**only).equals(whole.table(**only))
    trust = cut.table("trust")
    assert trust["user"].nunique() == 3000
    assert not trust.duplicated(["slot", "user"]).any()


@pytest.mark.parametrize("heading", ["Power (dBm)", "rssi_dbm"])
def test_power_may_name_its_reference(heading):
    slot, user = np.divmod(np.arange(120), 3)
    levels = np.random.default_rng(1).normal(-90 + 3 * (slot >= 30), 1)
    frames = (pd.DataFrame({"slot": slot, "user": user, h: levels}) for h in ("power_db", heading))
    plain, named = (crn.fuse(f, rules=["or"], idle_slots=20).table("decisions") for f in frames)
    pd.testing.assert_frame_equal(named, plain)
