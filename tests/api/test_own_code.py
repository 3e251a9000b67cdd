import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import crnsim as crn
from crnsim.cli import app

MINE = """
import crnsim as crn

class FromAFile(crn.fusion.BatchRule):
    def fuse(self, reports):
        return reports.total(reports.llr)
"""


def test_a_command_runs_a_class_from_a_file_that_it_is_given(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.toml").write_text('slots = 50\nfusion = ["from_a_file", "likelihood_ratio"]')

    def run(name, text):
        (tmp_path / name).write_text(text)
        CliRunner().invoke(app, f"run s.toml --out out --code {name}", catch_exceptions=False)

    with pytest.raises(crn.InputError, match=r"broken_rule.py, line 2: NameError"):
        run("broken_rule.py", "\nnonsense")
    with pytest.raises(crn.InputError, match="name of another module"):
        run("json.py", MINE)
    run("rule_from_a_file.py", MINE)
    mine, ours = crn.open("out").summary()["error"]
    assert mine == ours


def test_a_rule_that_looks_ahead_within_a_block_fails():
    class Peeking(crn.fusion.Rule):
        def score(self, reports):
            return (reports.energy - reports.energy.mean(axis=1, keepdims=True)).sum(axis=0)

    with pytest.raises(crn.RunError, match="change with where a block ends"):
        crn.run(crn.Scenario(fusion=Peeking(), slots=100))


def test_scores_of_0_and_1_are_pointed_out():
    class Integers(crn.fusion.Rule):
        def score(self, reports):
            return (np.nansum(reports.llr, axis=0) > 0).astype(int)

    with pytest.warns(UserWarning, match="declares every slot busy"):
        crn.run(crn.Scenario(fusion=Integers(), slots=100))


def test_a_failure_names_the_users_line():
    class Slipping(crn.fusion.Rule):
        def score(self, reports):
            return np.concatenate([])

    with pytest.raises(crn.RunError, match=r"\(test_own_code.py, line \d+\)"):
        crn.run(crn.Scenario(fusion=Slipping(), slots=10))


def test_first_guesses_are_put_right(town):
    with pytest.raises(crn.InputError, match="by name, from: share"):
        crn.attacks.AlwaysYes(0.3)
    with pytest.raises(crn.InputError, match='"kind": "file"'):
        crn.Scenario(topology="mesh.json")
    with pytest.raises(AttributeError, match="replace"):
        crn.Scenario().slots = 5
    with pytest.warns(UserWarning, match="marked malicious have no attack"):
        crn.run(crn.Scenario(topology=town, slots=5))


def test_a_sweep_resumes_with_more_replications_and_not_with_fewer(tmp_path):
    scenario = crn.Scenario(fusion="ds", slots=30)
    crn.sweep(scenario, out=tmp_path, replications=2)
    more = crn.sweep(scenario, out=tmp_path, replications=3, resume=True)
    assert more.table().equals(crn.sweep(scenario, replications=3).table())
    with pytest.raises(crn.InputError, match="replications was 3 and is 2"):
        crn.sweep(scenario, out=tmp_path, replications=2, resume=True)
