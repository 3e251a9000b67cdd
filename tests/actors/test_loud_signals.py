"""The highest SNRs that parameters allow, whose squares single precision cannot hold."""

import numpy as np
import pytest

import crnsim as crn

TARGETS = [{"kind": k, "pf": 1e-3, "name": f"{k} pf"} for k in ("likelihood_ratio", "svm_ds")]
RULES = ["ds", "equal_gain", "likelihood_ratio", "khan2020", "hausdorff", "em", "svm_ds", *TARGETS]


def run(snr_db=200, **values):
    topology = {"kind": "cells", "users": 12, "snr_db": snr_db}
    return crn.run(crn.Scenario(topology=topology, slots=128, **values), backend="inline")


@pytest.mark.parametrize(
    "values",
    [
        {"detector": {"samples": 10**6}},
        {"detector": {"signal": "constant"}},
        {"snr_knowledge": "estimated", "fusion": ["ds"]},
    ],
)
def test_rules_decide_rightly(values):
    decisions = run(**{"fusion": RULES} | values).table("decisions")
    assert np.isfinite(decisions.score).all()
    wrong = decisions.declared_busy != decisions.pu_active
    assert wrong.groupby(decisions.rule, observed=True).mean().max() < 0.03


def test_liars_keep_up():
    result = run(attacks=[crn.attacks.AlwaysYes(share=1)], fusion=["ds"], log={"reports": True})
    np.testing.assert_allclose(result.table("reports").energy, 50e20, rtol=1e-5)


@pytest.mark.parametrize(
    "attack",
    [
        crn.attacks.FalseSnr(share=0.5, boost_db=150),
        crn.attacks.Emulation(share=0.1, power_dbm=200),
    ],
)
def test_a_sum_of_parameters_beyond_the_limit_is_refused(attack):
    with pytest.raises(crn.InputError, match=r"SNR is 2\d\d\.\d dB, and the limit is 200 dB"):
        run(100, attacks=[attack], fusion=["ds"])


def test_a_loud_primary_and_a_loud_array_are_refused(town):
    town.nodes["tv"].update(power_dbm=200, pos=(3000, 1))
    with pytest.raises(crn.InputError, match="limit is 200 dB"):
        crn.run(crn.Scenario(topology=town, attacks=["always_yes"]), backend="inline")
    with pytest.raises(crn.InputError, match="limit is 200 dB"):
        crn.fusion.fuse_arrays("khan2020", np.ones((2, 3)), 201, crn.sensing.Energy())
