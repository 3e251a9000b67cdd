"""Each rival's kernels against a plain statement of its formula."""

import numpy as np
import pytest
from scipy import stats

from crnsim import fusion
from crnsim.actors.fusion import Panel, Reports, ranking
from crnsim.actors.sensing import Energy
from crnsim.sim.clock import Block

USERS, SLOTS = 21, 192
RNG = np.random.default_rng(3)
SNR = 10 ** (RNG.uniform(-10, -3, USERS) / 10)
PANEL = Panel(
    Energy(), np.array([0, USERS]), np.arange(USERS), SNR, np.ones(1, bool), np.arange(USERS) < 5
)
GAMMA = SNR[:, None]
FULL = RNG.gamma(50, size=(USERS, SLOTS)) * (1 + GAMMA * (RNG.random(SLOTS) < 0.5))
FULL[:3] += 25
FULL[3:5] = 50 * (2 + GAMMA[3:5]) - FULL[3:5]
FULL = FULL.astype(np.float32)
GAPPY = np.where(RNG.random(FULL.shape) < 0.1, np.float32(np.nan), FULL)
UNIT = np.sqrt(50) * (1 + GAMMA / 2)
REACH = (25 * GAMMA / UNIT)[:, 0]
UNCLIPPED = {"limit": 1000}


def llr(energy):
    return stats.gamma.logpdf(energy, 50, scale=1 + GAMMA) - stats.gamma.logpdf(energy, 50)


def deviations(energy):
    return (energy - 50 * (1 + GAMMA / 2)) / UNIT


def run(rule, energy, panel=PANEL):
    state = rule.start(panel, {})
    return rule.fuse(Reports(energy, panel, Block(0, energy.shape[1]), state))[0], state


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3)


def running_means(values, memory):
    out = np.full(values.shape, np.nan)
    for row, series in enumerate(values):
        mean = 0
        for count, slot in enumerate(np.flatnonzero(~np.isnan(series)), 1):
            mean = out[row, slot] = mean + (series[slot] - mean) / min(count, memory)
    return out


def assert_screens(rule, keep, features=None, terms=None):
    """``keep`` takes the features of the users heard in a slot, and says who passes."""
    terms = llr(GAPPY) if terms is None else terms
    means = [running_means(part, rule.memory) for part in features or [deviations(GAPPY)]]
    passed = np.zeros(GAPPY.shape, bool)
    for slot, heard in enumerate(~np.isnan(GAPPY.T)):
        passed[heard, slot] = keep(*(part[heard, slot] for part in means))
    assert 0 < passed.sum() < np.isfinite(GAPPY).sum()
    scores, state = run(rule, GAPPY)
    assert_close(scores, np.sum(terms, axis=0, where=passed))
    assert_close(rule.rate(PANEL, state), passed.sum(axis=1) / np.isfinite(GAPPY).sum(axis=1))
    assert np.isnan(rule.rate(PANEL, state)).all()


def test_keys_sort_each_group_by_value_and_then_by_row():
    values = np.array([[3, np.nan, -2.5, 3, 1e30, -1, -1e30]], np.float32).T
    bounds = np.array([0, 4, 4, 7])
    keys = ranking.ranked_means(values, bounds, 1, np.zeros((2, 7), np.float32))
    runs = [ranking.arrived(keys, bounds, group, 0) for group in range(3)]
    assert [[ranking.row_of(key) for key in run] for run in runs] == [[2, 0, 3], [], [6, 5, 4]]
    assert [ranking.value_of(key) for key in runs[0]] == [-2.5, 3, 3]


@pytest.mark.parametrize(("trim", "kept"), [(0, 21), (0.2, 13), (0.5, 1)])
def test_trimmed_mean_is_scipys_for_alike_users(trim, kept):
    panel = Panel(Energy(), PANEL.bounds, PANEL.user, np.full(USERS, 0.1), PANEL.covered)
    energy = np.rint(FULL)  # with ties
    scores = run(fusion.TrimmedMean(trim=trim, memory=1, **UNCLIPPED), energy, panel)[0]
    assert_close(scores, kept * stats.trim_mean(panel.law.llr(energy, panel.snr), trim))


@pytest.mark.parametrize("memory", [1, 20])
def test_gesd(memory):
    def keep(x):
        n, left, kept = len(x), np.ones(len(x), bool), np.ones(len(x), bool)
        for i in range(1, int(0.3 * n) + 1):
            deviate = np.where(left, abs(x - x[left].mean()) / x[left].std(ddof=1), 0)
            t = stats.t.ppf(1 - 0.1 / (2 * (n - i + 1)), n - i - 1)
            left[deviate.argmax()] = False
            if deviate.max() > (n - i) * t / np.sqrt((n - i - 1 + t * t) * (n - i + 1)):
                kept = left.copy()
        return kept

    assert_screens(fusion.Gesd(significance=0.1, most=0.3, memory=memory, **UNCLIPPED), keep)


def test_sigma_test():
    rule = fusion.SigmaTest(sigmas=1.5, robust=False, memory=1, **UNCLIPPED)
    assert_screens(rule, lambda x: abs(stats.zscore(x, ddof=1)) <= 1.5)


def test_robust_sigma_test():
    def keep(x):
        gaps = abs(x - np.median(x))
        return gaps <= 2 * np.quantile(gaps, 0.5, method="higher") / stats.norm.ppf(0.75)

    assert_screens(fusion.SigmaTest(sigmas=2, memory=5, **UNCLIPPED), keep)


@pytest.mark.parametrize(("discount", "memory"), [(False, 1), (True, 10)])
def test_hausdorff(discount, memory):
    def keep(belief, plausibility):
        distance = np.maximum(*(abs(end - end[:, None]) for end in (belief, plausibility)))
        support = (1 - distance).sum(axis=1)
        return support >= 0.8 * support.max()

    busy = stats.norm.cdf(GAPPY, 50 * (1 + GAMMA), np.sqrt(50) * (1 + GAMMA))
    idle = stats.norm.sf(GAPPY, 50, np.sqrt(50))
    lost = 1 - REACH[:, None] / REACH.max() if discount else 0
    terms = fusion.combine_masses([busy], [idle], lost).score
    rule = fusion.Hausdorff(similarity=0.8, discount=discount, memory=memory, **UNCLIPPED)
    assert_screens(rule, keep, [busy, 1 - idle], terms)


def test_the_limit_clips_energies_and_their_ratios():
    rule = fusion.TrimmedMean(trim=0, limit=0.5)
    high = (1 + GAMMA) * (50 + 0.5 * np.sqrt(50))
    terms = llr(FULL.clip(50 - 0.5 * np.sqrt(50), high)).clip(-2.5, 2.5)
    assert_close(run(rule, FULL)[0], terms.sum(axis=0))


@pytest.mark.parametrize("recenter", [False, True])
def test_beta_reputation(recenter):
    rule = fusion.BetaReputation(memory=50, cut=0.55, ramp=0.3, recenter=recenter, **UNCLIPPED)
    agreed, judged, usual, expected = np.zeros((2, USERS)), np.zeros((2, USERS)), 0, []
    for column in llr(GAPPY).T:
        reputation = ((agreed + 1) / (judged + 2)).mean(axis=0)
        expected.append(np.nansum(np.clip(0.5 + (reputation - 0.55) / 0.3, 1e-3, 1) * column))
        busy, heard = int(expected[-1] >= usual), ~np.isnan(column)
        usual += recenter * (expected[-1] - usual) / 64
        agreed[busy, heard] = np.exp(-1 / 50) * agreed[busy, heard] + ((column > 0) == busy)[heard]
        judged[busy, heard] = np.exp(-1 / 50) * judged[busy, heard] + 1
    assert_close(run(rule, GAPPY)[0], expected)


def test_wsprt():
    rule = fusion.Wsprt(pf=1e-3, miss=1e-2, grace=5.51, cap=30, **UNCLIPPED)
    reputation, expected = np.zeros(USERS), []
    for column in llr(GAPPY).T:
        heard = ~np.isnan(column)
        weights = np.maximum(reputation[heard] + 5.51, 0) / (reputation[heard].max() + 5.51)
        walk = np.cumsum(weights * column[heard])
        crossed = (walk >= np.log(0.99 / 1e-3)) | (walk <= np.log(1e-2 / 0.999))
        expected.append(walk[crossed.argmax() if crossed.any() else -1])
        reputation[heard] += np.where((column[heard] > 0) == (expected[-1] >= 0), 1, -1)
        reputation = reputation.clip(-30, 30)
    scores, state = run(rule, GAPPY)
    assert_close(scores, expected)
    np.testing.assert_array_equal(state["reputation"], reputation)


def test_k_means_leans_to_the_cluster_that_leaves_the_least_sum_of_squares():
    def squares(second):
        parts = deviations(GAPPY)[second], deviations(GAPPY)[~second]
        return sum(np.nansum((part - np.nanmean(part, axis=0)) ** 2) for part in parts)

    odd, users = np.arange(USERS) % 2 == 1, np.eye(USERS, dtype=bool)
    scores, state = run(fusion.KMeans(window=SLOTS, **UNCLIPPED), GAPPY)
    assert_close(state["lean"], [squares(odd & ~user) - squares(odd | user) for user in users])
    assert_close(scores, np.nansum(llr(GAPPY), axis=0))


def ridge(z, state, variance, doubt):
    """Return the gains and offsets that best fit z = offset + gain * reach * state."""
    covariance = (z - z.mean(axis=1, keepdims=True)) @ state
    gain = (REACH * covariance + doubt**-2) / (REACH**2 * variance + doubt**-2)
    return gain, (z.sum(axis=1) - gain * REACH * state.sum()) / (SLOTS + 4)


def test_a_step_of_em():
    z = deviations(FULL)
    mean = np.tanh((2 * REACH[:, None] * z).clip(-1, 1).sum(axis=0) / 2)
    gain, offset = ridge(z, mean, SLOTS * (1 - mean.mean() ** 2), doubt=2)
    slope, centered = (gain * REACH)[:, None], z - offset[:, None]
    squares = (1 + mean) / 2 * (centered - slope) ** 2 + (1 - mean) / 2 * (centered + slope) ** 2
    noise = np.maximum((squares.sum(axis=1) + 4 * (1 + offset**2)) / (SLOTS + 4), 1)[:, None]
    ratio = stats.norm.logpdf(centered, slope, noise**0.5)
    ratio -= stats.norm.logpdf(centered, -slope, noise**0.5)
    scores = run(fusion.Em(window=SLOTS, doubt=2, **UNCLIPPED), np.tile(FULL, 2))[0]
    assert_close(scores[SLOTS:], ratio.sum(axis=0))


def test_trusted_sensors_regress_the_others_on_the_anchors():
    z = deviations(FULL)
    state = run(fusion.TrustedSensors(window=SLOTS, doubt=2, anchors=4, **UNCLIPPED), FULL)[1]
    anchor = state["anchor"]
    mean = np.tanh(REACH[anchor] @ z[anchor])
    gain, offset = ridge(z, mean, SLOTS * mean.var(), doubt=2)
    assert_close(state["gain"], np.where(anchor, 1, gain))
    assert_close(state["offset"], np.where(anchor, 0, offset))


def test_spectral_weights_settle_on_the_leading_eigenvector():
    covariance = np.cov(deviations(FULL))
    np.fill_diagonal(covariance, 0)
    leading = np.linalg.eigh(covariance)[1][:, -1]
    rule = fusion.Spectral(window=SLOTS, memory=1, doubt=1000, **UNCLIPPED)
    weights = run(rule, np.tile(FULL, 20))[1]["gain"] * REACH
    assert_close(weights / np.linalg.norm(weights), leading * np.sign(leading.sum()))
