import sys
import types

import pytest
from ray import cloudpickle

import crnsim as crn

NOTEBOOK = """
import functools
import numpy as np
import crnsim as crn
import own_helpers

CUT, WEIGHTS, SETTINGS, calls, energy = 0.0, np.ones(3), {"gain": 1}, [], "unrelated"

@functools.cache
def scale():
    return 2

class Mine(crn.fusion.Rule):
    def score(self, reports):
        calls.append(reports.energy.shape)  # a remark
        total = np.nansum(reports.llr, axis=0) * scale() * WEIGHTS[0] * SETTINGS["gain"]
        return total - CUT - own_helpers.bias()
"""
HELPERS = "OFFSET = 0\nUNUSED = 1\ndef bias():\n    return OFFSET"


@pytest.fixture
def define(monkeypatch):
    """Run the cells, with one edit, where no source file exists."""

    def run(old="", new=""):
        helpers, cells = types.ModuleType("own_helpers"), {"__name__": "own_notebook"}
        exec(HELPERS.replace(old, new), vars(helpers))
        monkeypatch.setitem(sys.modules, "own_helpers", helpers)
        exec(NOTEBOOK.replace(old, new), cells)
        return crn.Scenario(fusion=cells["Mine"](), slots=30)

    return run


@pytest.mark.parametrize(
    "edit",
    [
        ("total - CUT", "total + CUT"),
        ("= 0.0,", "= 0.5,"),
        ("np.ones(3)", "np.zeros(3)"),
        ('"gain": 1', '"gain": 2'),
        ("return 2", "return 3"),
        ("OFFSET = 0", "OFFSET = 1"),
    ],
)
def test_a_run_is_not_resumed_with_other_code(edit, define, tmp_path):
    crn.run(define(), tmp_path)
    with pytest.raises(crn.InputError, match=r"fusion\.0 has other code"):
        crn.run(define(*edit), tmp_path, resume=True)


@pytest.mark.parametrize(
    "edit", [("a remark", "another\n"), ("unrelated", "other"), ("UNUSED = 1", "UNUSED = 2")]
)
def test_what_the_class_does_not_use_may_change(edit, define):
    assert define().describe() == define(*edit).describe()


def test_running_or_travelling_to_a_worker_changes_nothing(define):
    before = (scenario := define("@functools.cache", "")).describe()
    assert cloudpickle.loads(cloudpickle.dumps(scenario)).describe() == before
    crn.run(scenario)
    assert scenario.describe() == before
