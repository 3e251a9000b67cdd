"""Detectors on recorded samples."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import crnsim as crn
from crnsim.traces import detect

LENGTH, WINDOWS = 64, 4000
ON = np.arange(WINDOWS) >= WINDOWS // 2


def air(snr_db, coloured=False):
    """Noise of -40 dB throughout, and BPSK with a pilot in the second half."""
    chance, count = np.random.default_rng(8), LENGTH * WINDOWS
    noise = chance.normal(0, 0.5**0.5, 2 * count).view(complex)
    if coloured:  # as a receiver's filter and its offset leave it
        noise = 0.8 * noise + 0.55 * np.roll(noise, 1) + 0.24
    data = chance.choice([-1, 1], count // 4).repeat(4)
    signal = 0.8 * data + 0.6 * np.exp(2j * np.pi * 1.5 / 8 * np.arange(count))
    return (0.01 * (noise + 10 ** (snr_db / 20) * signal * ON.repeat(LENGTH))).astype("c8")


@pytest.mark.parametrize("windows", [200, WINDOWS // 2])
@pytest.mark.parametrize(
    "kind",
    [
        *("energy", "matched_filter", "cyclostationary", "entropy"),
        pytest.param("eigenvalue", marks=pytest.mark.slow),
    ],
)
def test_the_false_alarm_rate_holds_in_coloured_noise(kind, windows, pair, assert_rate):
    path = pair(air(15, coloured=True).tobytes())
    found = detect(path, {"kind": kind, "samples": LENGTH}, idle_s=(0, windows * LENGTH / 1000))
    assert_rate(found["busy"][~ON].mean(), 0.1, windows)
    assert found["busy"][ON].mean() > 0.4
    assert found.attrs["noise_db"] == pytest.approx(-40, abs=0.2)


@pytest.mark.parametrize("pf", [0.1, 0.005])
def test_the_noise_is_found_between_bursts(pf, pair, assert_rate):
    found = detect(pair(air(6).tobytes()), crn.sensing.Energy(samples=LENGTH, pf=pf))
    assert_rate(found["busy"][~ON].mean(), pf, WINDOWS // 2)
    assert found["busy"][ON].all()
    assert_allclose(found["time_s"], np.arange(WINDOWS) * LENGTH / 1000)


def test_the_noise_is_found_under_frequent_bursts_unless_windows_are_too_short(pair):
    chance = np.random.default_rng(7)
    on = chance.random(2000) < 0.9
    samples = chance.normal(0, 0.01, (2000, 16)).view(complex) * np.where(on, 4, 1)[:, None]
    path = pair(samples.astype("c8").tobytes())
    assert detect(path, {"samples": 8}).attrs["noise_db"] == pytest.approx(-37, abs=0.4)
    with pytest.raises(crn.InputError, match="lengthen the windows"):
        detect(path, {"samples": 2})


def test_known_noise_gives_the_detectors_own_statistic_and_threshold(pair):
    samples, detector = air(-3), crn.sensing.MatchedFilter(samples=LENGTH)
    found = detect(pair(samples.tobytes()), detector, noise_db=-40)
    statistic = detector.statistic(100 * samples.reshape(-1, LENGTH))
    assert_allclose(found["statistic"], statistic, rtol=1e-5)
    assert_array_equal(found["busy"], statistic > detector.threshold)


def test_real_samples_get_the_law_of_real_samples(pair, assert_rate):
    path = pair(air(-99).view("f4").tobytes(), "rf32_le")
    found = detect(path, {"samples": LENGTH}, noise_db=-43.01)
    assert_rate(found["busy"].mean(), 0.1, 2 * WINDOWS)


def test_no_window_spans_a_change_of_frequency(pair):
    captures = [{"sample_start": at, "frequency": hz} for at, hz in ((0, 5), (30, 5), (120, 7))]
    found = detect(pair(air(0)[:230].tobytes(), captures=captures), noise_db=-40)
    assert found["sample"].tolist() == [0, 50, 120, 170]
    assert found["frequency_hz"].tolist() == [5, 5, 7, 7]


@pytest.mark.parametrize(
    "change, options, message",
    [
        (lambda x: x[-9999:], {}, "steady power.* give idle_s"),
        (lambda x: x * ON.repeat(LENGTH), {}, "often all zeros"),
        (lambda x: np.append(x[:50], np.full(50, np.nan, "c8")), {}, "from sample 50 holds NaN"),
        (lambda x: x[:9], {}, "makes 0 windows"),
        (lambda x: x, {"idle_s": (0, 0.1)}, "has 2 idle windows"),
        (lambda x: x, {"idle_s": (0, 9), "noise_db": -40}, "not both"),
        (lambda x: x, {"detector": "perfect"}, "does not work on samples"),
    ],
)
def test_what_cannot_be_calibrated_is_named(change, options, message, pair):
    with pytest.raises(crn.InputError, match=message):
        detect(pair(change(air(10)).tobytes()), **options)
