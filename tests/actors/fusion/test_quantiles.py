"""Thresholds for a target Pf, against closed forms and against listing every outcome."""

import itertools

import numpy as np
import pytest
from scipy import stats

from crnsim.actors.fusion.quantiles import upper_quantiles
from crnsim.actors.sensing import Energy


def cut(terms, chances, tail):
    terms, bounds = np.ascontiguousarray(terms, np.float32), np.array([0, len(terms)])
    return upper_quantiles(terms, np.array(chances, float), bounds, np.ones(1, bool), tail)[0]


@pytest.mark.parametrize("tail", [0.9, 0.1, 1e-3, 1e-7])
@pytest.mark.parametrize(("users", "samples"), [(2, 50), (3, 1), (50, 50), (33, 1), (3000, 5)])
def test_a_sum_of_energies_is_gamma(users, samples, tail):
    values, chances = Energy(samples=samples).idle_values()
    found = cut(np.tile(values, (users, 1)), chances, tail)
    assert stats.gamma.sf(found, users * samples) == pytest.approx(tail, rel=0.04)


def test_one_loud_term_among_many_faint_ones_keeps_its_shape():
    values, chances = Energy(samples=1).idle_values()
    weights = np.append(np.full(500, 1e-4), 1)
    found = cut(np.outer(weights, values), chances, 1e-3)
    assert np.exp(0.05 - found) == pytest.approx(1e-3, rel=0.08)


@pytest.mark.parametrize("tail", [0.3, 1e-4])
@pytest.mark.parametrize(("users", "yes"), [(1, 0.1), (10, 0.1), (77, 0.99), (100_000, 0.1)])
def test_counts_of_votes_are_exact(users, yes, tail):
    found = cut(np.tile([-0.5, 0.5], (users, 1)), [1 - yes, yes], tail)
    assert found + users / 2 == pytest.approx(stats.binom.isf(tail, users, yes) + 0.5)


@pytest.mark.parametrize("tail", [0.5, 0.05, 1e-3])
@pytest.mark.parametrize("yes", [1e-3, 0.1, 0.9])
def test_a_few_weighted_votes_stay_just_under_the_tail(yes, tail):
    terms = np.random.default_rng(1).uniform(0.1, 2, (10, 2)).astype(np.float32) * [-1, 1]
    votes = np.array(list(itertools.product([0, 1], repeat=len(terms))))
    sums, chances = terms[range(10), votes].sum(axis=1), np.where(votes, yes, 1 - yes).prod(axis=1)
    found = cut(terms, [1 - yes, yes], tail)
    assert chances[sums >= found].sum() <= tail < chances[sums >= found - 0.03].sum()


def test_many_weighted_votes_meet_the_tail():
    gaps, users = (1, 2**0.5), 20_000
    found = cut(np.outer(np.tile(gaps, users), [0, 1]), [0.9, 0.1], 0.01)
    law, first = stats.binom(users, 0.1), np.arange(users + 1)
    tail = law.pmf(first) @ law.sf((found - gaps[0] * first) / gaps[1])
    assert tail == pytest.approx(0.01, rel=0.02)


def test_an_atom_among_other_values_is_not_split():
    terms, chances = [[-1, -0.5, np.nan, 0.5, 1]], [0.1, 0.1, 0.6, 0.1, 0.1]
    assert 0 < cut(terms, chances, 0.7) < 0.5


def test_groups_that_are_empty_constant_or_unwanted():
    terms = np.array([[3, 3], [0, 1]], np.float32)
    bounds, wanted = np.array([0, 0, 1, 2]), np.array([True, True, False])
    empty, constant, unwanted = upper_quantiles(terms, np.array([0.5, 0.5]), bounds, wanted, 0.1)
    assert 0 < empty < 1e-5
    assert 3 < constant < 3 + 1e-5
    assert unwanted == 0
