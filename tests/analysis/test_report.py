import base64
import csv
import io
import json
import re
import shutil
import subprocess
import sys
import tomllib
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import crnsim as crn
from crnsim.analysis.report import page, parts, settings
from crnsim.analysis.report.export import as_csv
from crnsim.analysis.sheets import Sheet
from crnsim.display import show_run
from crnsim.sweep_display import show_failures, show_sweep

SCRIPT = "<script>alert(1)</script>"
NAMES = [SCRIPT, "=1+1", "$x^$", "{{7*7}}", "[bold]", "\x1b[31m\u202e", "无线电"]
SHOWN = [*NAMES[:5], r"\x1b[31m\u202e", NAMES[6]]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.files = set(), [], {}
        self.feed(html if isinstance(html, str) else html.read_text("utf-8"))
        self.text = " ".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        given = dict(attributes)
        address = given.get("src") or given.get("href") or "#"
        assert address.startswith(("#", "data:"))
        if name := given.get("download") or given.get("alt"):
            self.files[name] = base64.b64decode(address.partition(",")[2])

    def handle_data(self, data):
        self.texts.append(data.strip())


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    graph = nx.star_graph(["hub", *NAMES])
    nx.set_node_attributes(graph, {name: (3000, 40 * n) for n, name in enumerate(graph)}, "pos")
    nx.set_node_attributes(graph, "secondary", "role")
    graph.nodes["hub"]["role"] = "fusion"
    graph.add_node("tv", role="primary", pos=(0, 0), power_dbm=30, channel=0)
    rules = [{"kind": "or", "name": name} for name in NAMES] + ["svm_ds", "oracle"]
    attacks = [{"kind": "always_yes", "share": 0.2, "name": SCRIPT}]
    scenario = crn.Scenario(topology=graph, fusion=rules, attacks=attacks, slots=120)
    return crn.run(scenario, tmp_path_factory.mktemp("hostile") / "run")


@pytest.fixture(scope="module")
def report(hostile):
    before = plt.get_fignums()
    with matplotlib.rc_context({"text.usetex": True}):
        path = hostile.report()
        assert matplotlib.rcParams["text.usetex"]
        assert matplotlib.rcParams["svg.fonttype"] == "path"
    assert plt.get_fignums() == before
    assert path == hostile.path / "report.html"
    return Page(path)


@pytest.fixture
def bare(tmp_path):
    """A run with one plot, whose report is quick to make."""
    return crn.run(crn.Scenario(slots=10, fusion=[]), tmp_path / "bare")


def test_names_stay_text_in_the_page_and_its_plots(report):
    assert "script" not in report.tags
    assert set(SHOWN) <= set(report.texts)
    assert "oracle*" in report.texts
    for plot in ("Errors", "ROC curves"):
        words = {text.strip() for text in ElementTree.fromstring(report.files[plot]).itertext()}
        assert {*SHOWN, "oracle*"} <= words
    assert {"Map", "The whole run", "Trust under svm_ds"} <= report.files.keys()
    assert "topology is a graph" in report.text


def test_exported_tables_hold_the_figures_and_no_formula(report, hostile):
    rules = pd.read_csv(io.BytesIO(report.files["fusion_rules.csv"]))
    assert rules["rule"].tolist()[:2] == [SCRIPT, "'=1+1"]
    np.testing.assert_allclose(rules["error_high"], hostile.summary()["error_high"])
    users = pd.read_csv(io.BytesIO(report.files["least_trusted_users.csv"]))
    assert "'=1+1" in users["name"].tolist()
    np.testing.assert_allclose(users["trust"], hostile.users()["trust"].sort_values())


@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_is_a_formula_however_a_spreadsheet_splits_the_line(separator):
    texts = ["=1", "+1", "-1+1", "@A1", " =1", "\t=1", "a\r=1", "a;=1;", '";"=1', "a,=1", "\uff1d1"]
    frame = pd.DataFrame({"=head": texts, "low": -np.inf, "+mixed": [*texts[1:], 3]})
    data, rows = as_csv(frame, 10_000)
    cells = csv.reader(io.StringIO(data.decode("utf-8-sig")), delimiter=separator)
    assert rows == len(texts)
    assert not [cell for row in cells for cell in row if re.match(r"\s*[-=+@\uff1d]", cell)]
    assert as_csv(pd.DataFrame({"x": [-0.5] * 100}), 20) == (
        b"\xef\xbb\xbfx\r\n-0.5\r\n-0.5\r\n",
        2,
    )


def test_names_stay_text_on_a_terminal_and_in_a_notebook(hostile, capsys):
    show_run(hostile, 0)
    printed, cell = capsys.readouterr().out, Page(hostile._repr_html_())
    assert "\x1b" not in printed
    assert all(name in printed and name in cell.texts for name in SHOWN)
    assert "script" not in cell.tags


@pytest.mark.parametrize("name", ["attacked", "attacked_mesh", "bandits", "market", "mesh", "link"])
def test_the_scenario_on_the_page_is_the_one_that_ran(root, name):
    if name == "link":
        values = {"topology": {"kind": "grid"}, "traffic": {"flows": [(0, 1)]}, "link": "predicted"}
        scenario = crn.Scenario(**values)
    else:
        scenario = crn.Scenario.load(root / f"scenarios/{name}.toml")
    listing = settings.of_scenario(scenario.describe())
    assert crn.Scenario(**tomllib.loads(listing.text)).describe() == scenario.describe()
    assert "crnsim run" in listing.notes[0]


def test_a_scenario_that_reads_a_file_runs_again_beside_it(town, tmp_path):
    crn.topologies.write(town, tmp_path / "town.graphml")
    scenario = crn.Scenario(topology={"kind": "file", "path": tmp_path / "town.graphml"})
    listing = settings.of_scenario(scenario.describe())
    (tmp_path / "again.toml").write_text(listing.text)
    assert crn.Scenario.load(tmp_path / "again.toml").describe() == scenario.describe()
    assert "town.graphml" in listing.notes[1]
    assert "town.graphml" in Page(crn.run(scenario.replace(slots=5))._repr_html_()).text


def test_the_page_goes_where_it_is_told_and_leaves_the_run_whole(bare, tmp_path):
    assert bare.report(tmp_path / "a/b.html") == tmp_path / "a/b.html"
    assert not (bare.path / "report.html").exists()
    assert crn.open(bare.path.as_uri()).report().read_text() == (tmp_path / "a/b.html").read_text()
    manifest = bare.manifest
    assert crn.run(crn.Scenario(slots=10, fusion=[]), bare.path, resume=True).manifest == manifest
    with pytest.raises(crn.InputError, match=r"cannot write.*--out"):
        bare.report(tmp_path / "a/b.html/c")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("lost", [["decisions", "trust"], ["decisions", "trust", "nodes", "edges"]])
def test_a_run_that_failed_early_has_a_page_that_says_so(hostile, tmp_path, lost):
    copy = shutil.copytree(hostile.path, tmp_path / "run", ignore=lambda *_: lost)
    manifest = hostile.manifest | {"status": "failed", "error": SCRIPT + "\x1b" * 10**5}
    del manifest["parts"]
    (copy / "run.json").write_text(json.dumps(manifest))
    run = crn.open(copy)
    for shown in (Page(run.report()), Page(run._repr_html_())):
        assert f"The error: {SCRIPT}" in shown.text
        assert "script" not in shown.tags
        assert len(shown.text) < 20_000
    shutil.rmtree(copy)
    assert "cannot be read" in run._repr_html_()


def test_a_damaged_manifest_is_bad_input(bare):
    manifest = bare.manifest
    manifest["scenario"]["topology"] = [SCRIPT]
    (bare.path / "run.json").write_text(json.dumps(manifest))
    with pytest.raises(crn.InputError, match="damaged"):
        crn.open(bare.path).report()


def test_a_sweep_with_failures_shows_them_as_text(tmp_path, capsys):
    class Fails(crn.attacks.AlwaysYes):
        def falsify(self, *_, **__):
            raise ValueError(SCRIPT + "\x1b")

    def build(**values):
        attacks = [Fails(share=0.5)] * (values["=key"] == SCRIPT)
        return crn.Scenario(slots=30, fusion="oracle", attacks=attacks, primary={"busy": 0})

    with pytest.warns(UserWarning):
        study = crn.sweep(build, {"=key": NAMES}, tmp_path, replications=1, backend="inline")
        show_sweep(study)
    show_failures(study.failures())
    shown, printed = Page(study.report()), "".join(capsys.readouterr())
    assert "\x1b" not in printed
    assert all(name in printed and name in shown.texts for name in SHOWN)
    assert {"6 finished, 1 failed", "oracle*", "Against =key"} <= set(shown.texts)
    assert shown.files["failed_runs.csv"].decode().splitlines()[0].split(",")[1] == "'=key"
    assert "script" not in shown.tags | Page(study._repr_html_()).tags


@pytest.mark.slow
def test_no_content_makes_the_page_pass_its_limit(monkeypatch):
    monkeypatch.setattr(page, "picture", lambda plot: ("image/png", bytes(1_000_000)))
    long = "&" * 2000
    frame = pd.DataFrame({"name": [long] * 700})
    sheet = Sheet("Table", frame, [long] * 50, [["&" * 9] * 50] * 300, [long] * 99, 50)
    plots, listing = (
        [parts.Plot(long, long, print)] * 72,
        parts.Listing((f"{long}\n" * 40 + "\n") * 50, "x", []),
    )
    sections = [parts.Section(long, long, [sheet] * 8, plots, listing=listing)]
    html = page._html(parts.Heading("Run", long, long, long, {}), sections)
    assert len(html.encode()) < 10_000_000
    assert "no room left" in html


@pytest.mark.slow
def test_the_command_needs_neither_pyplot_nor_the_simulator(bare, tmp_path):
    code = "import sys, crnsim.cli\ntry: crnsim.cli.main()\nfinally: print(*sys.modules)"
    command = [sys.executable, "-c", code, "report", bare.path, "--out", tmp_path / "elsewhere"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert f"Wrote {tmp_path / 'elsewhere/report.html'}" in printed
    assert not {"matplotlib.pyplot", "crnsim.actors", "ray"} & set(printed.split())
