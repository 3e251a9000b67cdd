import math

import numpy as np
import pytest

import crnsim as crn
from crnsim.actors import optimisation as opt

LEARNERS = ["fuzzy", "case_based", "bayesian_network", "svm", "predicted", "searched"]


def scenario(link, **changes):
    values = {
        "topology": {"kind": "grid", "side": 2},
        "propagation": {"fading": "rayleigh", "bandwidth_hz": 1e6},
        "mac": {"link_snr_db": 22},
        "traffic": {"flows": 1, "kind": "saturated"},
        "fusion": [],
        "slots": 300,
    }
    return crn.Scenario(link=link, **values | changes)


def replay(configurator, snr_db, **options):
    link = opt.Link(configurator=configurator, learn_slots=200, **options)
    return link.replay(link.menu(scenario(link)), snr_db)


def utility(configurator, snr_db, **options):
    return replay(configurator, snr_db, **options)["utility"][200:].mean()


@pytest.mark.parametrize("kind", ["case_based", "bayesian_network", "svm", "predicted"])
def test_a_learner_anticipates_a_channel_that_alternates(kind):
    snr_db = np.tile([12.0, 30.0], 150)
    assert utility(kind, snr_db) > 0.85 * utility("exhaustive", snr_db)
    assert utility(kind, snr_db) > 1.4 * utility("threshold_table", snr_db)


@pytest.mark.parametrize("kind", ["threshold_table", "fuzzy", "searched"])
def test_a_configurator_follows_a_slow_channel(kind):
    snr_db = np.repeat([12.0, 30.0, 12.0, 30.0], 100)
    slots = replay(kind, snr_db, error_db=0)
    assert slots["symbol_bits"][250] < slots["symbol_bits"][350]
    assert slots["utility"][200:].mean() > 0.85 * utility("exhaustive", snr_db)


def test_power_is_saved_on_a_strong_link_unless_it_is_free():
    assert replay("exhaustive", [50.0])["backoff_db"][0] >= 16
    assert replay("exhaustive", [25.0], power_price=0)["backoff_db"][0] == 0


@pytest.mark.parametrize("kind", ["threshold_table", "bayesian_network", "predicted"])
def test_no_choice_depends_on_its_own_slot_or_a_later_one(kind):
    snr_db = np.random.default_rng(0).normal(20, 5, 260)
    for cut in (0, 200, 230):
        changed = np.where(np.arange(260) < cut, snr_db, 45)
        one, other = (replay(kind, series).iloc[: cut + 1, 2:] for series in (snr_db, changed))
        assert one.equals(other)


def test_packets_are_lost_as_bpsk_theory_says(assert_rate):
    link = {"modulations": ["bpsk"], "backoffs_db": [0], "bandwidth_shares": [1]}
    steady = scenario(link, propagation={}, mac={"link_snr_db": 8, "retries": 0})
    fates = crn.run(steady, backend="inline").table("packets")["fate"]
    expected = (1 - math.erfc(math.sqrt(10**0.8)) / 2) ** 4096
    assert_rate((fates == "delivered").mean(), expected, len(fates))


def test_packets_show_how_well_a_link_is_configured():
    def delivered(configurator):
        run = crn.run(scenario({"configurator": configurator}), backend="inline")
        count = (run.table("packets")["fate"] == "delivered").sum()
        assert count == run.table("access")["successes"].sum()
        return count

    reckless = {"kind": "threshold_table", "margin_db": -8}
    assert delivered("exhaustive") > delivered("bayesian_network") > 2 * delivered(reckless)


def busy(kind):
    return scenario(
        {"configurator": kind, "learn_slots": 40, "memory_slots": 50},
        topology={"kind": "grid", "side": 2, "primaries": 1},
        traffic={"flows": 2, "kind": "poisson", "packets_per_s": 500},
        log={"access_slots": 30},
        slots=130,
    )


@pytest.mark.parametrize("kind", [*LEARNERS[:-1], pytest.param("searched", marks=pytest.mark.slow)])
def test_tables_are_the_same_on_any_partition(kind, assert_same_tables):
    whole = crn.run(busy(kind), backend="inline")
    assert {"delivered", "queue_full"} <= set(whole.table("packets")["fate"])
    finest = crn.run(busy(kind), backend="inline", placement="radio", block_slots=7)
    assert_same_tables(whole, finest)


def test_a_learner_survives_a_snapshot_between_lessons(assert_rebuilds):
    assert_rebuilds(busy("case_based"), "packets", block_slots=50, at=100, until=131)


@pytest.mark.parametrize(
    ("link", "changes", "message"),
    [
        ("svm", {"traffic": None, "mac": "csma"}, "link: acts on packets"),
        ("svm", {"routing": "etx"}, "cannot be combined with routing"),
        ("svm", {"traffic": {"flows": [[0, 3]]}}, "traffic.flows.0: has no edge"),
        ("svm", {"traffic": {"packet_bytes": 10**6}}, "slot_s: must hold from 1"),
        ("swm", {}, "did you mean 'svm'"),
        ({"modulations": ["fm"]}, {}, "link.modulations.0"),
    ],
)
def test_a_bad_link_is_refused(link, changes, message):
    with pytest.raises(crn.InputError, match=message):
        crn.run(scenario(link, **changes), backend="inline")


def test_a_rule_that_fails_is_named():
    class Wild(opt.Configurator):
        def learn(self, past):
            return lambda recent: np.full(len(recent), -1)

    with pytest.raises(crn.RunError, match=r"wild failed .* a setting from 0 to 199"):
        replay(Wild(), np.zeros(201))
