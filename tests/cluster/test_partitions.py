import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crnsim as crn
from crnsim.cluster import plan


@pytest.fixture(scope="module")
def reference(everything):
    return crn.run(crn.Scenario(**everything))


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"block_slots": 1},
        {"block_slots": 7},
        {"block_slots": 64},
        {"placement": "radio", "block_slots": 50},
    ],
)
def test_tables_do_not_depend_on_how_a_run_is_cut(how, everything, reference, assert_same_tables):
    assert_same_tables(reference, crn.run(crn.Scenario(**everything), backend="inline", **how))


def test_many_small_regions_give_the_same_tables(
    everything, reference, assert_same_tables, monkeypatch
):
    monkeypatch.setattr(plan, "_BLOCK_VALUES", 100)
    run = crn.run(crn.Scenario(**everything))
    assert run.manifest["execution"]["regions"] == 3
    assert_same_tables(reference, run)


@settings(max_examples=12)
@given(
    seed=st.integers(0, 1000),
    block=st.integers(2, 90),
    attack=st.sampled_from(["always_no", "mixed", "on_off", "sybil", "adaptive", "shared_fiction"]),
    primary=st.sampled_from(["bernoulli", "markov"]),
    knowledge=st.sampled_from(["known", "estimated"]),
    report=st.sampled_from(["energy", "vote"]),
)
def test_an_actor_for_each_radio_changes_nothing(
    seed, block, attack, primary, knowledge, report, assert_same_tables
):
    rest = {"rest_slots": 5, "patience_slots": 2} if attack == "adaptive" else {}
    scenario = crn.Scenario(
        topology=crn.topologies.Cells(cells=2, users=5),
        seed=seed,
        slots=100,
        primary=primary,
        snr_knowledge=knowledge,
        detector={"report": report},
        control={"loss": 0.1, "delay_s": 0.006},
        attacks=[{"kind": attack, "share": 0.4} | rest],
        fusion=[{"kind": "svm_ds", "pf": 0.1}, "equal_gain"],
        log={"reports": True, "trust_slots": 30},
    )
    apart = crn.run(scenario, backend="inline", placement="radio", block_slots=block)
    assert_same_tables(crn.run(scenario), apart)


def test_rules_and_attacks_leave_the_other_draws_alone(everything, reference):
    plain = crn.run(crn.Scenario(**everything | {"attacks": [], "fusion": "or"}))
    ours, theirs = reference.table("reports"), plain.table("reports")
    honest = reference.table("nodes")["attack"].isna().to_numpy()[ours["user"]]
    assert ours[honest].equals(theirs[honest])
    assert not ours[~honest].equals(theirs[~honest])


def test_radios_channels_and_seeds_draw_independently():
    def energies(seed):
        scenario = crn.Scenario(
            seed=seed, channels=2, slots=5000, primary={"busy": 0}, log={"reports": True}
        )
        return crn.run(scenario).table("reports")["energy"].to_numpy().reshape(5000, -1)

    correlation = np.corrcoef(np.hstack((energies(1), energies(2))).T)
    assert np.abs(correlation - np.eye(40)).max() < 4.5 / np.sqrt(5000)


def through_plain_arrays(state):
    """Save and load a snapshot in a format that refuses pickles."""
    if isinstance(state, dict):
        return {json.loads(json.dumps(key)): through_plain_arrays(v) for key, v in state.items()}
    if not isinstance(state, np.ndarray):
        return json.loads(json.dumps(state))
    file = io.BytesIO()
    np.save(file, state, allow_pickle=False)
    return np.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize("reacts", [False, True])
def test_a_region_can_be_rebuilt_from_plain_arrays(reacts, everything, assert_rebuilds):
    values = everything | {"snr_knowledge": "estimated"}
    if reacts:  # Broadcasts are then in flight when the snapshot is taken.
        attack = {"kind": "adaptive", "share": 0.3, "rest_slots": 9, "patience_slots": 3}
        values |= {"attacks": [attack], "control": {"delay_s": 0.005}}
    scenario = crn.Scenario(**values)
    assert_rebuilds(
        scenario, "trust", block_slots=50, at=150, until=400, through=through_plain_arrays
    )


@pytest.mark.parametrize("primaries", [0, 2])
def test_a_mesh_with_no_center_keeps_time_across_its_borders(primaries, assert_same_tables):
    grid = crn.topologies.Grid(side=4, centers=0, primaries=primaries)
    scenario = crn.Scenario(topology=grid, fusion=[], traffic={"flows": 4}, slots=100)
    whole = crn.run(scenario)
    assert (whole.table("packets")["fate"] == "delivered").any()
    assert_same_tables(whole, crn.run(scenario, regions=2))
