import csv
import json
import re

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pytest

import crnsim as crn
from crnsim.sim.maps import draw_map
from crnsim.sim.placing import place
from crnsim.topologies import Cells, File, Grid, assign_roles, draw, read, write
from crnsim.topologies.graphs import describe, from_graph

FORMATS = ["graphml", "gml", "json", "netjson", "csv"]
NAMES = [
    "<script>",
    "=1+1",
    "+1",
    "-x",
    "@a",
    "\tb",
    "'q'",
    '"',
    "a,b;c",
    "a;=1;'",
    "b\n=2",
    "two\r\nlines",
    " pad ",
]
NAMES += [
    "007",
    "1.0",
    "1e3",
    "NA",
    "nan",
    "",
    "id",
    "#1",
    "&amp;",
    "[]",
    "$\\x{$",
    "東京",
    -3,
    (1, 2),
]


@pytest.fixture
def awkward():
    graph = nx.MultiDiGraph(name="=x", id=3)
    graph.add_nodes_from(["top", "=hub"], role="fusion")
    graph.nodes["=hub"].update({"parent": "top", "=key": "=value", "id": 9, "label": "Hub"})
    graph.add_node("tv", role="primary", channel=np.int64(1), power_dbm=np.float32(3.3), x=0.1, y=1)
    for at, name in enumerate(NAMES):
        graph.add_node(name, role="malicious", snr_db=-at / 3, reports_to="=hub", attack="-a")
        graph.add_edge(name, NAMES[at - 1], loss=1.0, tags=["a", 1])
        graph.add_edge(NAMES[at - 1], name, loss=at / len(NAMES))
    graph.add_edge("tv", "tv")
    return graph


@pytest.mark.parametrize("suffix", [*FORMATS, "csv.gz", "gml.xz"])
def test_awkward_names_and_values_come_back(tmp_path, awkward, suffix):
    write(awkward, path := tmp_path / f"t.{suffix}")
    assert [str(node) for node in read(path)] == [str(node) for node in awkward]
    assert describe(File(path=path).build(5, 2)) == describe(from_graph(awkward, 2))


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(
    "generator",
    [
        Cells(cells=2, users=4, heads=2),
        Grid(side=3, primaries=2, centers=3, parents=1),
        Grid(side=2),
    ],
)
def test_a_generated_topology_runs_the_same_from_its_file(
    tmp_path, generator, suffix, assert_same_tables
):
    scenario = crn.Scenario(topology=generator, seed=3, channels=2, slots=10, fusion="ds")
    write(scenario, path := tmp_path / "t", format=suffix)
    assert_same_tables(crn.run(scenario), crn.run(scenario.replace(topology=File(path=path))))


def test_no_cell_of_a_csv_is_a_formula(tmp_path, awkward):
    write(awkward, path := tmp_path / "t.csv")
    with path.open(newline="", encoding="utf-8") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert "'=1+1'" in cells
    assert not re.search("[;\n]=", path.read_text(encoding="utf-8"))
    for cell in cells:
        assert not cell.startswith(tuple("=+-@\t\r")) or float(cell) <= 0


def test_networkx_reads_what_is_written(tmp_path, town):
    for suffix in FORMATS[:3]:
        write(town, tmp_path / f"t.{suffix}")
    data = json.loads((tmp_path / "t.json").read_text())
    graphs = nx.read_graphml(tmp_path / "t.graphml"), nx.read_gml(tmp_path / "t.gml")
    for graph in (*graphs, nx.node_link_graph(data, edges="links")):
        assert nx.is_isomorphic(graph, town)
        assert graph.nodes["hub"] == {"role": "fusion", "x_m": 3000, "y_m": 0}


@pytest.mark.parametrize(
    ("nodes", "name", "message"),
    [
        ([0, "0"], "t.json", "two nodes are called '0'"),
        (["\x01"], "t.graphml", "GraphML cannot hold"),
        (["\ud800"], "t.csv", "cannot hold the character"),
        ([0], "t.dot", "unknown format 'dot'"),
    ],
)
def test_a_refusal_leaves_the_old_file(tmp_path, nodes, name, message):
    (path := tmp_path / name).write_text("old")
    with pytest.raises(crn.InputError, match=message):
        write(nx.empty_graph(nodes), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_failed_write_leaves_nothing(tmp_path, town):
    (tmp_path / "t.gml").mkdir()
    with pytest.raises(crn.InputError, match="cannot write"):
        write(town, tmp_path / "t.gml")
    assert [file.name for file in tmp_path.iterdir()] == ["t.gml"]


def test_a_drawing_shows_roles_links_and_names_as_text():
    ax = draw(assign_roles(nx.path_graph(["$\\x{$", "b", "c"]), malicious=["b"], place=False))
    ax.figure.canvas.draw()
    keys = [text.get_text() for text in ax.get_legend().get_texts()]
    assert keys == ["secondary (2)", "malicious (1)", "fusion (1)", "primary (1)"]
    assert len(ax.collections[0].get_segments()) == 2
    assert all(np.isfinite(each.get_offsets()).all() for each in ax.collections)
    assert {"$\\x{$", "3 of 5 nodes have no position, and are laid out"} <= {
        t.get_text() for t in ax.texts
    }
    plt.close(ax.figure)


def test_a_large_map_is_thinned_and_says_so():
    x, y = np.random.default_rng(0).random((2, 40_000))
    x[0], role = 1e6, np.repeat(["fusion", "secondary"], [10, 39_990])
    figure, ax = plt.subplots()
    draw_map(ax, x, y, role, np.empty((0, 2)), colour=y, colour_label="Trust")
    sizes = [len(each.get_offsets()) for each in ax.collections[1:]]
    assert sizes == [pytest.approx(30_000, abs=10), 10]
    assert f"{sum(sizes):,} of 40,000 nodes are drawn" in ax.texts[0].get_text()
    assert ax.get_xlim()[1] < 10
    assert figure.axes[1].get_ylabel() == "Trust"
    plt.close(figure)


def test_laying_out_keeps_neighbours_near_and_known_positions_as_they_are():
    parts = [nx.path_graph(4), nx.grid_2d_graph(20, 20), nx.cycle_graph(9), nx.empty_graph(5)]
    edges = np.array(nx.disjoint_union_all(parts).edges)
    x, y = np.full((2, 418), np.nan)
    x[:2], y[:2] = [0, 30], 0
    spots = place(x, y, edges)
    assert spots[:2].tolist() == [[0, 0], [30, 0]]
    assert len(np.unique(spots, axis=0)) == 418
    assert np.hypot(*(spots[edges[:, 0]] - spots[edges[:, 1]]).T).max() < 90
