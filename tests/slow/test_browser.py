"""The report in headless Chromium, loaded from a file with the network off."""

import shutil

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import crnsim as crn

FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
FLAGS += ["--disable-component-update", "--disable-sync"]
NAMES = ["<script>alert(1)</script>", '"><img src=x onerror=alert(1)>', "=1+1", "$x^$", "{{7*7}}"]
NAMES += ["[bold]", "无线电"]
PLOTS = {
    "attacked": {"Map", "The whole run", "Errors", "ROC curves", "Trust under svm_ds"},
    "attacked_mesh": {"Map", "The whole run", "Trust under svm_ds", "Fates", "Delivery", "Delay"},
    "bandits": {"Map", "Use of the channels", "Regret", "Outcomes"},
    "market": {"Map", "Use of the channels", "Deals", "Welfare"},
    "mesh": {"Map", "Fates", "Delivery", "Delay"},
    "sensing": {"Map", "The whole run", "Errors", "ROC curves"},
}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def visit(browser):
    """Open a job's report, check what must hold of every page, and return it with its plots."""
    context, trouble = browser.new_context(offline=True), []

    def opened(job):
        path, page = job.report(), context.new_page()
        own = path.as_uri(), "data:"
        page.on("request", lambda ask: ask.url.startswith(own) or trouble.append(ask.url))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.goto(path.as_uri())
        assert path.stat().st_size < 10_000_000
        assert page.locator("script").count() == 0
        assert page.evaluate("[...document.images].every(i => i.complete && i.naturalWidth > 0)")
        assert page.locator("nav a").all_inner_texts() == page.locator("h2").all_inner_texts()
        assert "no room left" not in page.inner_text("body")
        for width in (360, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert trouble == []
        return page, set(page.evaluate("[...document.images].map(i => i.alt)"))

    yield opened
    context.close()


@pytest.mark.parametrize("name", PLOTS)
def test_each_scenario_shows_what_it_has_and_runs_again(
    visit, root, tmp_path, name, assert_same_tables
):
    run = crn.run(root / f"scenarios/{name}.toml", backend="inline")
    page, plots = visit(run)
    assert plots >= PLOTS[name]
    with page.expect_download() as download:
        page.get_by_role("link", name="scenario.toml").click()
    download.value.save_as(tmp_path / "again.toml")
    assert_same_tables(run, crn.run(tmp_path / "again.toml", backend="inline"))


def test_hostile_names_are_shown_as_text(visit):
    graph = nx.path_graph(NAMES)
    nx.set_node_attributes(graph, {name: (3000, 40 * n) for n, name in enumerate(NAMES)}, "pos")
    nx.set_node_attributes(graph, "secondary", "role")
    graph.add_node("hub", role="fusion", pos=(3040, 0))
    graph.add_node("tv", role="primary", pos=(0, 0), power_dbm=30, channel=0)
    scenario = crn.Scenario(
        topology=graph,
        fusion=[{"kind": "svm_ds", "name": name} for name in [*NAMES, "W" * 1_000_000]],
        attacks=[{"kind": "always_yes", "share": 0.2, "name": NAMES[1]}],
        traffic={"flows": [(NAMES[0], NAMES[2])]},
        routing={"kind": "aodv", "name": NAMES[0]},
        games=[{"kind": "power_game", "name": NAMES[1]}],
        slots=400,
    )
    page, _ = visit(crn.run(scenario, backend="inline"))
    assert set(NAMES) <= set(page.locator("td").all_inner_texts())
    with page.expect_download() as download:
        page.locator('[download="fusion_rules.csv"]').click()
    assert pd.read_csv(download.value.path())["rule"][2] == "'=1+1"


def test_fused_reports_with_no_truth_and_odd_numbers(visit):
    index = [np.arange(400) * 60 + 1_700_000_000, NAMES, [21, 40]]
    reports = pd.MultiIndex.from_product(index, names=["slot", "user", "channel"]).to_frame(False)
    reports["energy"] = np.random.default_rng(1).gamma(50, 1 + reports["slot"] // 600 % 2 / 2)
    page, plots = visit(crn.fuse(reports, samples=50))
    assert plots == {"The whole run", "The last 150 slots", "Trust under svm_ds"}
    assert set(NAMES) <= set(page.locator("td").all_inner_texts())


def test_predictions(visit):
    trace = pd.DataFrame({NAMES[0]: NAMES * 60, NAMES[3]: np.sin(np.arange(420) / 30)})
    page, plots = visit(crn.predict(trace, column=NAMES[3], by=NAMES[0], models="ar"))
    assert len(plots & set(NAMES)) == 4
    assert set(NAMES) <= set(page.locator("td").all_inner_texts())


def test_a_sweep_over_files_fits_the_page(visit, town, tmp_path):
    paths = [str(tmp_path / f"{name}.graphml") for name in ("leipzig", "ninux")]
    for path in paths:
        crn.topologies.write(town, path)
    values = {"attacks": [{"kind": "always_yes"}], "traffic": {"flows": 2}, "slots": 100}
    scenario = crn.Scenario(topology={"kind": "file", "path": paths[0]}, **values)
    vary = {"topology.path": paths, "attacks.0.share": [0.3], "fusion": ["svm_ds", "ds"]}
    page, _ = visit(crn.sweep(scenario, vary, replications=2, backend="inline"))
    assert "ninux.graphml" in page.locator("td").all_inner_texts()
    assert page.locator(".sheet .scroll").evaluate("box => box.scrollWidth <= box.clientWidth")


def test_a_sweep(visit):
    vary = {"fusion.0.name": NAMES, "detector.pf": [0.01, 0.1]}
    study = crn.sweep(crn.Scenario(slots=50, fusion="or"), vary, replications=2, backend="inline")
    page, plots = visit(study)
    assert plots == {"error", "pd", "pf"}
    assert page.locator("img").count() == 6
    assert set(NAMES) <= set(page.locator("td").all_inner_texts())


@pytest.mark.parametrize(
    "values",
    [
        {"topology": {"kind": "cells", "cells": 4000}, "slots": 20},
        {"topology": {"kind": "grid", "side": 2, "primaries": 50}, "channels": 10_000, "slots": 20},
        {"fusion": [{"kind": "ds", "name": f"r{n}"} for n in range(1000)], "slots": 20},
        {"topology": {"kind": "grid", "side": 8}, "traffic": {"flows": 2000}, "slots": 50},
    ],
)
def test_large_runs_fit(visit, values):
    _, plots = visit(crn.run(crn.Scenario(**values), backend="inline"))
    assert {"Map", "The whole run"} <= plots
