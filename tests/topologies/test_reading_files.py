import bz2
import gzip
import json
import lzma
import random
import re
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import crnsim as crn
from crnsim.topologies import read, reading, records
from crnsim.topologies.positions import EARTH_RADIUS_M

PLACES = {"a": (51.31, 12.27), "Zürich": (47.37, 8.54), 7: (51.34, 12.37)}
SAMPLES = {
    "t.graphml": """<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="d0" for="node" attr.name="Latitude" attr.type="double"/>
<key id="d1" for="node" attr.name="Longitude" attr.type="string"/>
<graph edgedefault="directed">
<node id="a"><data key="d0">51.31</data><data key="d1">12.27</data></node>
<node id="Zürich"><data key="d0">47.37</data><data key="d1">8.54</data></node>
<node id="7"><data key="d0">51.34</data><data key="d1"> 12.37 </data></node>
<node id="lost"><data key="d0">NaN</data><data key="d1"/></node>
<edge source="a" target="7"/><edge source="7" target="a"/><edge source="a" target="a"/>
<edge source="Zürich" target="lost"/>
</graph></graphml>""",
    "t.gml": """Creator "igraph" # a comment
graph
[
  directed 1
  node [ id 1 label "a" lat 5131e-2 lon 12.27 ]
  node [ id 2 label "Z&#252;rich" lat 47.37 lon 8.54 ]
  node [ id 3 label "7" lat 51.34 lon 12.37 graphics [ x 10.5 y 20.5 ] ]
  node [ id 4 label "lost" lat NaN lon NaN note "two
lines" ]
  edge [ source 1 target 3 ] edge [ source 1 target 3 ] edge [ source 2 target "4" ]
]""",
    "t.json": """{"nodes": [{"id": "a", "lat": 51.31, "lng": 12.27},
{"id": "Zürich", "location": {"latitude": "47.37", "longitude": "8.54"}},
{"id": 7, "lat": 51.34, "lng": 12.37}, {"id": "lost", "lat": 0, "lng": 0}],
"edges": [{"source": "a", "target": "7"}, ["a", 7.0], {"from": "lost", "to": {"id": "Zürich"}}]}""",
    "t.netjson": """{"type": "NetworkGraph", "metric": null, "nodes": [
{"id": "a", "local_addresses": ["b"], "properties": {"location": {"lat": 51.31, "lng": 12.27}}},
{"id": "Zürich", "properties": {"geometry": {"type": "Point", "coordinates": [8.54, 47.37]}}},
{"id": "7", "location": {"lat": 51.34, "lng": 12.37}}, {"id": "lost"}],
"links": [{"source": "b", "target": "7"}, {"source": "Zürich", "target": "lost"}]}""",
    "t.csv": """Sites of 2024
Name;Latitude (°);LON;linked_to
a;51°18'36"N;12,27;7
Zürich;47.37 N;8,54;lost
7;51,34;12,37;a
lost;n/a;;
""",
}


@pytest.fixture
def load(tmp_path):
    def load(text, name="t.json", **options):
        text = text if isinstance(text, str) else json.dumps(text)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read(tmp_path / name, **options)

    return load


def haversine_m(a, b):
    (lat_a, lon_a), (lat_b, lon_b) = np.radians([a, b])
    across = np.cos(lat_a) * np.cos(lat_b) * np.sin((lon_b - lon_a) / 2) ** 2
    return 2 * EARTH_RADIUS_M * np.arcsin(np.sqrt(np.sin((lat_b - lat_a) / 2) ** 2 + across))


def gap_m(graph, a, b):
    return np.hypot(*np.subtract(graph.nodes[a]["pos"], graph.nodes[b]["pos"]))


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_every_format_gives_the_same_graph(tmp_path, name, pack):
    path = tmp_path / (name if pack is bytes else "unnamed")
    path.write_bytes(pack(SAMPLES[name].replace("\n", "\r\n").encode("utf-8-sig")))
    graph = read(path)
    assert type(graph) is nx.Graph
    assert list(graph) == [*PLACES, "lost"]
    assert list(graph.edges(data=True)) == [("a", 7, {}), ("Zürich", "lost", {})]
    assert "pos" not in graph.nodes["lost"]
    for node in ("Zürich", 7):
        assert gap_m(graph, "a", node) == pytest.approx(
            haversine_m(PLACES["a"], PLACES[node]), 1e-3
        )


def test_gml_with_no_labels_and_an_edge_twice(load):
    edge = "edge [ source 0 target 1 ]"
    graph = load(f"graph [ node [ id 0 ] node [ id 1 ] {edge} {edge} ]", "t.gml")
    assert (list(graph), list(graph.edges)) == ([0, 1], [(0, 1)])


def test_gml_with_a_label_twice_keeps_its_ids(load):
    graph = load('graph [ node [ id 4 label "None" ] node [ id 5 label "None" ] ]', "t.gml")
    assert dict(graph.nodes(data="label")) == {4: "None", 5: "None"}


def test_what_networkx_writes(tmp_path, town, load):
    nx.write_gml(town, tmp_path / "t.gml")
    for graph in (read(tmp_path / "t.gml"), load(nx.node_link_data(town, edges="links"))):
        assert nx.utils.graphs_equal(graph, town)


@pytest.mark.parametrize(
    ("middle", "span", "error"),
    [((51, 12), 0.4, 2e-5), ((-17, 180), 0.4, 2e-5), ((89, 0), 1, 2e-4), ((50, 10), 20, 0.04)],
)
def test_distances_are_those_of_the_haversine_formula(middle, span, error):
    spots = middle + np.random.default_rng(1).uniform(-span, span, (25, 2))
    spots[:, 1] = (spots[:, 1] + 180) % 360 - 180
    graph = read(pd.DataFrame(spots, columns=["lat", "lon"]))
    for a, b in nx.complete_graph(25).edges:
        assert gap_m(graph, a, b) == pytest.approx(haversine_m(spots[a], spots[b]), error, 0.01)


def test_x_is_east_and_y_is_north(load):
    graph = load("id,lat,lon\nhere,-33,179.9\neast,-33,-179.9\nnorth,32.9 S,179.9\n", "t.csv")
    here, east, north = np.array([pos for _, pos in graph.nodes(data="pos")])
    assert east - here == pytest.approx([18_651, 0], abs=30)
    assert north - here == pytest.approx([0, 11_120], abs=30)


@pytest.mark.parametrize("form", [lambda x, y: {"x": x, "y": y}, lambda x, y: {"pos": [x, y]}])
def test_x_and_y_that_may_be_degrees_are_never_guessed(load, form):
    a, b = (51.31, 12.27), (51.31, 12.37)
    mesh = {"nodes": [{"id": 0} | form(*a), {"id": 1} | form(*b)], "links": [[0, 1]]}
    with pytest.raises(crn.InputError, match="may be degrees or metres; set xy"):
        load(mesh)
    wanted = {"lat_lon": haversine_m(a, b), "lon_lat": haversine_m(a[::-1], b[::-1]), "metres": 0.1}
    for xy, metres in wanted.items():
        assert gap_m(load(mesh, xy=xy), 0, 1) == pytest.approx(metres, 1e-5)
    mesh["links"] = [{"source": 0, "target": 1, "source_tq": 0.5, "target_tq": 0.8}]
    assert gap_m(graph := load(mesh), 0, 1) == pytest.approx(wanted["lat_lon"], 1e-5)
    assert graph.edges[0, 1]["loss"] == pytest.approx(0.6)


@pytest.mark.parametrize(
    "rows", ["x,y\n0,0\n30,40", "x,y\n400.5,0\n430.5,40", "X (m),Y (m)\n.5,0\n30.5,40"]
)
def test_x_and_y_that_can_only_be_metres(load, rows):
    assert gap_m(load(rows, "t.csv"), 0, 1) == 50


def test_a_drawing_is_no_map_unless_asked(load):
    yed = """<graphml xmlns:y="http://www.yworks.com/xml/graphml">
    <key id="g" for="node" yfiles.type="nodegraphics"/>
    <key id="r" for="node" attr.name="Role"><default>secondary</default></key>
    <graph><node id="n0"><data key="r">fusion</data><graph><node id="n0::n0"><data key="g">
    <y:ShapeNode><y:Geometry x="300.5" y="700"/><y:NodeLabel>Mast<y:LabelModel/></y:NodeLabel>
    </y:ShapeNode></data></node></graph></node>
    <edge source="n0" target="n0::n0"/></graph></graphml>"""
    graph = load(yed, "t.graphml")
    assert dict(graph.nodes(data="role")) == {"n0": "fusion", "n0::n0": "secondary"}
    assert graph.nodes["n0::n0"]["label"] == "Mast"
    assert not nx.get_node_attributes(graph, "pos")
    assert load(yed, "t.graphml", xy="metres").nodes["n0::n0"]["pos"] == (300.5, 700)
    gephi = "".join(f'<data key="{key}">500.5</data>' for key in ("x", "y", "r", "g", "b", "size"))
    graph = load(f'<graphml><graph><node id="a">{gephi}</node></graph></graphml>', "t.xml")
    assert not {"pos", "x", "y"} & graph.nodes["a"].keys()


@pytest.mark.parametrize(
    ("metric", "costs", "loss"),
    [("ETX", ["INFINITE", "2"], 0.5), ("ETX", [512, 256], None), ("TQ", [2, 2], None)],
)
def test_a_cost_is_a_loss_only_where_its_meaning_is_certain(load, metric, costs, loss):
    links = [{"source": "ab"[i], "target": "ba"[i], "cost": cost} for i, cost in enumerate(costs)]
    graph = load({"type": "NetworkGraph", "metric": metric, "nodes": [], "links": links})
    assert [value for *_, value in graph.edges(data="loss")] == [loss]


def test_links_by_index_and_a_table_of_links(load, tmp_path):
    nodes = [{"name": "a"}, {"name": "007"}, {"name": "7"}]
    graph = load({"nodes": nodes[:2], "links": [{"source": 1, "target": 0}]})
    assert list(graph.edges) == [("a", "007")]
    (tmp_path / "links.csv").write_text("From,To,Loss,kind\n007,7,0.25,wifi\n")
    for graph in (
        load({"nodes": nodes}, links=tmp_path / "links.csv"),
        read(tmp_path / "links.csv"),
    ):
        assert list(graph.edges(data=True)) == [("007", 7, {"loss": 0.25, "kind": "wifi"})]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "id,lat,lon\na,1,2\nb,95,2", "line 3: the latitude is not from -90"),
        ("t.csv", "id,lat,lon\na,1,2\nb,5 E,2", "line 3: '5 E' is not a latitude"),
        ("t.csv", "id,lat,lonn\na,1,2", "line 2: has latitude and no longitude"),
        ("t.csv", "id,x,y\na,1,2\na,1,3", "line 3: there is already a node 'a'"),
        ("t.csv", "id,x,y\na,1,2\nb,one,3", "line 3: x: 'one' is not a number"),
        ("t.csv", "colour,size\nred,3", "has no column 'id'"),
        (
            "t.gml",
            "graph [\nnode [ id 0 ]\nedge [ source 0 target 1 ] ]",
            "line 3: a link ends at 1",
        ),
        ("t.gml", "graph [\nnode [ id 0 ", "line 2: the file ends before this node"),
        ("t.gml", 'graph [\nnode [ label "a ] ]', "line 2: is not GML"),
        ("t.gml", "graph [ " * 10_000, "nested over 32"),
        ("t.json", "[" * 100_000, "nested over 32"),
        ("t.json", '{"nodes": [{"a": ' + "[" * 50 + "]" * 50 + "}]}", "nested over 32"),
        ("t.json", '{"nodes": [1], "adjacency": [[2]]}', "must list the neighbours"),
        ("t.json", '{"nodes": [1], "nodes": [2]}', "the key 'nodes' twice"),
        ("t.json", '{"links": [{"source": 1, "target": 2, "loss": 5}]}', r"links\[0\]: loss is"),
        ("t.json", '{"nodes": []}', "has no nodes"),
        ("t.graphml", "<graphml>" + "<graph><node>" * 10_000, "nested over 32"),
        ("t.graphml", "<gexf/>", "XML but not GraphML"),
        (
            "t.graphml",
            "<graphml>\n<graph><node/></graph></graphml>",
            "line 2: a node's id is missing",
        ),
        ("t.graphml", '<!DOCTYPE g [<!ENTITY a "b">]><graphml>&a;</graphml>', "DOCTYPE"),
        ("t.graphml", '<!DOCTYPE g [<!ENTITY a SYSTEM "t.txt">]><graphml>&a;</graphml>', "DOCTYPE"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_named_with_its_fault(load, name, text, message):
    with pytest.raises(crn.InputError, match=f"{name}.*{message}"):
        load(text, name)


def test_text_is_never_evaluated(load):
    code = "__import__('os').getcwd()"
    assert list(load(f'graph [ node [ id 0 label "{code}" ] ]', "t.gml")) == [code]
    with pytest.raises(crn.InputError, match="is not a number"):
        load({"nodes": [{"id": 0, "pos": "(9**9**9, 1)"}]})


@pytest.mark.parametrize("name", SAMPLES)
def test_the_limits(load, tmp_path, monkeypatch, name):
    monkeypatch.setattr(records, "MAX_RECORDS", 3)
    with pytest.raises(crn.InputError, match="has over 3 entries"):
        load(SAMPLES[name], name)
    monkeypatch.setattr(reading, "MAX_BYTES", 1000)
    (tmp_path / "t.gz").write_bytes(gzip.compress(content := SAMPLES[name].encode() + b" " * 2000))
    with zipfile.ZipFile(tmp_path / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    for packed in ("t.gz", "t.zip"):
        with pytest.raises(crn.InputError, match="is over 1,000 bytes"):
            read(tmp_path / packed)


PIECES = [*"[]{}<>\",;:=&#'\n\0-", "null", "true", "1e999", "NaN", "[[]]", "{}", "9" * 400, "&#0;"]
PIECES += [
    "id",
    "label",
    "pos",
    "loss",
    "role",
    "source",
    "node",
    "graph",
    "\xff",
    "x",
    "y",
    "data",
]


def mutated(text, luck):
    tokens = re.findall(r'"[\w.]*"|[\w.]+|\s+|.', text)
    for _ in range(luck.choice([1, 1, 2, 4])):
        at, piece = luck.randrange(len(tokens)), luck.choice(PIECES)
        swap = [[], [piece], [f'"{piece}"'], [luck.choice(tokens)], [piece, tokens[at]]]
        tokens[at : at + luck.choice([1, 1, 1, 8])] = luck.choice(swap)
    return "".join(tokens).encode(luck.choice(["utf-8"] * 30 + ["latin-1", "utf-16"]))


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("rounds", [100, pytest.param(4000, marks=pytest.mark.slow)])
def test_a_mutated_file_gives_a_graph_or_a_clean_error(tmp_path, name, rounds):
    luck, outcomes = random.Random(f"{name}{rounds}"), set()
    for _ in range(rounds):
        (tmp_path / name).write_bytes(mutated(SAMPLES[name], luck))
        try:
            graph = read(tmp_path / name)
            outcomes.add(type(graph))
            crn.Scenario(topology=crn.topologies.assign_roles(graph))
        except crn.InputError as error:
            outcomes.add(type(error))
    assert outcomes == {nx.Graph, crn.InputError}
