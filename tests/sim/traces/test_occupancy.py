import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import crnsim as crn
from crnsim.traces import fit, noise_floor, occupancy


def timed(values, interval_s=1.0):
    steps = pd.to_timedelta(np.arange(len(values)) * interval_s, unit="s")
    return pd.DataFrame(values, pd.Timestamp("2024-03-25") + steps)


@pytest.mark.parametrize("share", [0, 0.3, 0.8])
@pytest.mark.parametrize("averaged", [1, 4, 1000])
def test_the_default_threshold_parts_signals_from_noise_of_any_roughness(averaged, share):
    chance = np.random.default_rng(2)
    truth = chance.random((300, 64)) < share
    power = chance.gamma(averaged, 1 / averaged, truth.shape) + 1000 * truth
    frame = pd.DataFrame(10 * np.log10(power) - 90, columns=1e8 + 1e5 * np.arange(64))
    assert (occupancy(frame) != truth).mean(axis=None) < 0.002
    assert_allclose(noise_floor(frame), 10 * np.log10(np.median(power[~truth])) - 90, atol=0.2)


def crowded(averaged, snr_db, bins, duty, slope_db=0):
    """Return sweeps in which a noise-like signal fills the first bins, and where it is."""
    chance = np.random.default_rng(6)
    truth = (chance.random((300, 1)) < duty) & (np.arange(100) < bins)
    power = chance.gamma(averaged, 1 / averaged, truth.shape) * (1 + truth * 10 ** (snr_db / 10))
    levels = 10 * np.log10(power) + np.linspace(0, slope_db, 100)
    return pd.DataFrame(levels, columns=1e6 * np.arange(100)), truth


@pytest.mark.parametrize("slope_db", [0, 10])
@pytest.mark.parametrize("bins, duty", [(60, 0.7), (90, 1)])
@pytest.mark.parametrize("averaged, snr_db", [(1, 20), (1, 40), (4, 10), (10, 6), (1000, 6)])
def test_the_floor_is_found_under_a_crowded_band(averaged, snr_db, bins, duty, slope_db):
    frame, truth = crowded(averaged, snr_db, bins, duty, slope_db)
    busy = occupancy(frame).to_numpy()
    assert busy[truth].mean() > 0.88
    assert busy[~truth].mean() < 0.01


def test_signals_lost_in_rough_noise_are_refused_until_bins_are_averaged():
    frame, truth = crowded(1, 8, 60, 0.7)
    with pytest.raises(crn.InputError, match=r"too rough .* bands_hz, or give threshold_db"):
        occupancy(frame)
    busy = occupancy(frame, bands_hz=[(0, 20e6), (70e6, 90e6)])
    assert (busy != truth[:, [0, 70]]).mean(axis=None) < 0.01


@pytest.mark.parametrize("averaged", [10, 1000])
def test_the_drooping_edges_of_hops_are_not_the_floor(averaged):
    frame, _ = crowded(averaged, 0, 0, 0)
    frame += np.tile([-7, -5, -3, -1, *[0] * 18, -2, -4, -7], 4)
    assert occupancy(frame).mean(axis=None) < 0.001


def test_the_floor_follows_a_receiver_across_a_wide_range_but_not_a_steady_signal():
    hertz = np.arange(1000) * 1e6
    truth = np.broadcast_to((hertz >= 500e6) & (hertz < 540e6), (20, 1000))
    levels = np.random.default_rng(3).normal(-80 + hertz / 5e7, 0.5, truth.shape) + 12 * truth
    assert_array_equal(occupancy(pd.DataFrame(levels, columns=hertz)), truth)


def test_a_band_has_the_mean_power_of_its_bins_that_have_a_reading():
    levels = [[-50, -90, -90, -50], [np.nan, -52, np.nan, -np.inf], [-54, -54, -90, -90]]
    frame = pd.DataFrame(levels, columns=[10, 20, 30, 40])
    bands = [(10, 30), (30, 40), (10, 50)]
    assert_array_equal(occupancy(frame, -53.1, bands), [[1, 0, 1], [1, np.nan, 1], [0, 0, 0]])
    assert_array_equal(occupancy(frame.iloc[:, ::-1], -52.9, (10, 30)), [[0], [1], [0]])


@pytest.mark.parametrize(
    "options, message",
    [
        ({"bands_hz": [(88, 108)]}, "88 to 108 Hz holds no bin; .* 100,000,000 to 101,100,000 Hz"),
        ({"bands_hz": [(2e8, 1e8)]}, "low end first"),
        ({"bands_hz": [1, 2, 3]}, "bands_hz: must be pairs"),
        ({"threshold_db": np.nan}, "threshold_db"),
        ({"threshold_db": "-60"}, "threshold_db"),
    ],
)
def test_bad_options_are_named(options, message, rows, save, levels):
    with pytest.raises(crn.InputError, match=message):
        occupancy(save(rows(levels)), **options)


def on_off(idle_s, busy_s, interval_s, sweeps, copies=1):
    """Sample an on-off process, made from its periods."""
    chance, columns = np.random.default_rng(4), []
    for _ in range(copies):
        count = int(1.5 * sweeps * interval_s / (idle_s + busy_s)) + 100
        changes = chance.exponential((idle_s, busy_s), (count, 2)).cumsum()
        columns.append(changes.searchsorted(np.arange(sweeps) * interval_s) % 2)
    return timed(np.column_stack(columns).astype(float), interval_s)


@pytest.mark.parametrize("interval_s", [0.1, 1])
def test_periods_are_recovered_even_if_many_fall_between_sweeps(interval_s):
    busy = on_off(3, 1, interval_s, 20_000, copies=20)
    busy = busy.mask(np.random.default_rng(5).random(busy.shape) < 0.1)
    model = fit(busy)
    for found, truth in ((model.mean_idle_s, 3), (model.mean_busy_s, 1)):
        assert np.mean(found) == pytest.approx(truth, abs=4.5 * np.std(found) / np.sqrt(20))
        assert np.std(found) < 0.1 * truth


@pytest.mark.parametrize("slot_s", [0.01, 0.5, 2])
def test_a_chain_is_rescaled_to_the_slot(slot_s):
    model = fit(on_off(3, 1, 0.5, 20_000, copies=20), "markov", slot_s=slot_s)
    moved = 1 - np.exp(-slot_s * (1 / 3 + 1))
    for found, truth in ((model.idle_to_busy, moved / 4), (model.busy_to_idle, 3 * moved / 4)):
        assert np.mean(found) == pytest.approx(truth, abs=4.5 * np.std(found) / np.sqrt(20))


def test_pauses_and_clock_changes_are_not_transitions():
    busy = on_off(30, 10, 1, 4000)
    moved = busy.set_axis(busy.index + pd.to_timedelta(np.arange(4000) // 1000 % 2, unit="h"))
    assert fit(moved).mean_idle_s == pytest.approx(fit(busy).mean_idle_s, rel=0.03)


def test_the_interval_is_found_when_sweeps_share_their_stamps():
    busy = on_off(3, 1, 0.25, 4001)
    assert fit(busy.set_axis(busy.index.floor("s"))) == fit(busy)


@pytest.mark.parametrize("kind", ["bernoulli", "markov", "on_off"])
def test_a_fitted_model_runs_with_the_recorded_shares(kind, assert_rate):
    columns = np.zeros(400), np.ones(400), np.arange(400) % 2, np.arange(400) // 10 % 4 == 0
    model = fit(timed(np.column_stack(columns)), kind, slot_s=0.01)
    cells = crn.topologies.Cells(cells=2000, users=1)
    scenario = crn.Scenario(topology=cells, primary=model, channels=4, slots=1, fusion="or")
    truth = crn.run(scenario).table("decisions").groupby("channel")["pu_active"].mean()
    for found, share in zip(truth, (0, 1, 0.5, 0.25), strict=True):
        assert_rate(found, share, 2000)


@pytest.mark.parametrize(
    "busy, options, message",
    [
        (timed([-60.0, -50.0]), {}, "as occupancy"),
        (timed([np.nan, np.nan]), {}, "column 0 has no reading"),
        (timed([1, np.nan, 0]), {}, "two sweeps running"),
        (timed([1, 0]), {"kind": "markov"}, "slot_s: is required"),
        (timed([1, 0]), {"kind": "queue"}, "kind"),
        (pd.DataFrame([1, 0]), {}, "interval_s: is required"),
    ],
)
def test_what_cannot_be_fitted_is_named(busy, options, message):
    with pytest.raises(crn.InputError, match=message):
        fit(busy, **options)


def test_a_few_rough_readings_of_noise_are_idle():
    sweeps = 10 * np.log10(np.random.default_rng(8).exponential(1, (20, 1, 20)))
    assert np.mean([occupancy(pd.DataFrame(one)).mean(axis=None) for one in sweeps]) < 0.04
