import subprocess
import sys

import networkx as nx
import pytest
from pydantic import Field
from typer.testing import CliRunner

import crnsim as crn
from crnsim import catalogue
from crnsim.cli import app
from crnsim.sim.params import Component


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def built_in(family):
    return {k: m for k, m in family.models().items() if m.__module__.startswith("crnsim.")}


def test_every_built_in_kind_is_in_a_family_and_is_explained():
    listed = {model for family in catalogue.FAMILIES for model in built_in(family).values()}

    def descendants(model):
        return [model, *(each for child in model.__subclasses__() for each in descendants(child))]

    usable = {model for each in descendants(Component)[1:] for model in each.kinds().values()}
    ours = {m for m in usable if m.__module__.startswith("crnsim.") and m.kind[0] != "_"}
    assert ours <= listed
    for model in listed:
        assert model.__doc__, model
        assert all(field.description for field in model.model_fields.values()), model


def test_a_parameter_has_its_unit_default_and_range():
    rows = crn.kinds("primary.on_off").set_index("parameter")
    assert list(rows.loc["mean_idle_s", ["default", "unit"]]) == ["1", "s"]
    assert rows.loc["mean_idle_s", "allowed"] == "number in [1e-12, 1e7], or a list"
    units = crn.kinds("propagation").set_index("parameter")["unit"]
    assert list(units[["shadowing_distance_m", "nakagami_m", "frequency_hz"]]) == ["m", "", "Hz"]


def test_a_name_finds_its_kind_in_every_family_and_in_any_case():
    assert set(crn.kinds("on_off")["family"]) == {"primary", "attacks"}
    assert set(crn.kinds("SvmDs")["kind"]) == {"svm_ds"}
    with pytest.raises(crn.InputError, match="did you mean 'svm_ds'"):
        crn.kinds("svn_ds")


def test_a_class_of_the_users_is_listed():
    class Listed(crn.fusion.Ds):
        """Mine."""

        wait_s: float = Field(default=2, gt=0)

    assert crn.kinds("listed").iloc[-1].tolist()[2:6] == ["wait_s", "2", "s", "number > 0"]


def test_the_command_lists_kinds_and_parameters():
    assert "matched_filter" in command("kinds")
    shown = command("kinds", "routing")
    assert shown.count("hold_s = 5") == 1
    assert 'kind = "aodv"' in shown


def test_the_reference_page_is_what_the_command_writes(root):
    # In a process of its own, which has none of the classes that tests define.
    call = [sys.executable, "-X", "utf8", "-m", "crnsim", "kinds", "--markdown"]
    page = subprocess.run(call, capture_output=True, check=True).stdout
    assert page == (root / "docs/reference.md").read_bytes(), "run make docs"


@pytest.mark.parametrize("study", ["sensing", "mesh", "market", "learning"])
def test_each_starter_runs(study, tmp_path):
    file = tmp_path / "new/my study.toml"
    assert "crnsim run" in command("new", file, "--study", study)
    run = crn.run(crn.Scenario.load(file, ["slots=200"]), backend="inline")
    table = {"sensing": "decisions", "mesh": "packets", "market": "deals", "learning": "access"}
    assert len(run.table(table[study]))


def test_a_starter_overwrites_nothing(tmp_path):
    (file := tmp_path / "mine.toml").write_text("seed = 5")
    with pytest.raises(crn.InputError, match="exists"):
        command("new", file)
    assert file.read_text() == "seed = 5"


def test_a_scenario_shows_what_was_set_and_keeps_text_as_text():
    graph = nx.star_graph(3)
    nx.set_node_attributes(graph, "secondary", "role")
    graph.nodes[0]["role"], graph.name = "fusion", "<b>"
    scenario = crn.Scenario(topology=graph, fusion=[crn.fusion.Ds(name="<script>")], slot_s=0.5)
    page = scenario._repr_html_()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "<b>" not in page
    assert "0.5 s" in page
    assert repr(crn.Scenario(slots=5, fusion="ds")) == "Scenario(slots=5, fusion=[Ds()])"


def test_a_parameter_that_would_hide_a_method_is_refused():
    with pytest.raises(crn.InputError, match="'memory' would hide the method"):

        class Forgetful(crn.fusion.Rule):
            memory: int = 5
