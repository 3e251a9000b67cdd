import pickle

import networkx as nx
import pytest

import crnsim as crn
from crnsim.topologies import File, assign_roles, reading, write

SCENARIO = """
slots = 400
attacks = "always_yes"
fusion = ["svm_ds", "ds"]
traffic = { flows = 2 }
topology = { kind = "file", path = "mesh.gml", malicious = 0.25 }
"""


def having(graph, role):
    return {node for node, its in graph.nodes(data="role") if its == role}


@pytest.fixture
def mesh():
    """Two cliques, joined through node 20, with attributes that mean nothing to crnsim."""
    graph = nx.barbell_graph(20, 1)
    for node, data in graph.nodes(data=True):
        data.update(role="gateway" if node < 3 else "client", label=f"n{node}", SNR="good")
    return graph


@pytest.fixture
def scenario_file(tmp_path):
    write(nx.grid_2d_graph(5, 8), tmp_path / "mesh.gml")
    (tmp_path / "s.toml").write_text(SCENARIO)
    return tmp_path / "s.toml"


@pytest.mark.parametrize(
    ("rule", "nodes"),
    [
        ([3, "4", "n5"], {3, 4, 5}),
        ({"where": {"Role": "Gateway"}}, {0, 1, 2}),
        ({"where": {"label": ["n0", "n9"], "role": "client"}}, {9}),
        ({"count": 2, "by": "degree"}, {19, 21}),
        ({"count": 1, "by": "betweenness"}, {20}),
        (0, set()),
    ],
)
def test_a_rule_picks_its_nodes(mesh, rule, nodes):
    graph = assign_roles(mesh, malicious=rule)
    assert having(graph, "malicious") == nodes
    assert mesh.nodes[0]["role"] == graph.nodes[0]["file_role"] == "gateway"
    crn.Scenario(topology=graph)


def test_a_share_is_drawn_from_the_seed_and_a_larger_one_keeps_the_same_nodes(mesh):
    few, many, other = (
        having(assign_roles(mesh, malicious=share, seed=seed, centers=[20]), "malicious")
        for share, seed in [(0.1, 1), (0.5, 1), (0.5, 2)]
    )
    assert (len(few), len(many), len(other)) == (4, 20, 20)
    assert few < many != other


def test_what_is_lacking_is_added(mesh):
    graph = assign_roles(mesh, channels=3)
    assert sorted(nx.get_node_attributes(graph, "channel").values()) == [0, 1, 2]
    assert graph.number_of_edges() == mesh.number_of_edges()
    nodes = crn.run(crn.Scenario(topology=graph, channels=3, slots=1, fusion="ds")).table("nodes")
    assert sorted(nodes["center"].value_counts()) == [20, 21]
    assert nodes["snr_db"].dropna().between(-15, -7).sum() == 41
    assert nodes["x"].notna().all()


def test_each_center_hears_one_primary_on_each_channel(mesh):
    graph = assign_roles(mesh, channels=2, primaries=6, centers=3)
    for center in having(graph, "fusion"):
        assert sorted(graph.nodes[node]["channel"] for node in graph[center]) == [0, 1]


def test_a_power_or_a_graphs_own_primary_means_path_loss(town):
    assert nx.utils.graphs_equal(assign_roles(town), town)
    town.add_edge("new", 0)
    graph = assign_roles(town)
    assert set(graph) == set(town) and graph.nodes["new"]["laid_out"]
    for each in (graph, assign_roles(nx.path_graph(5), power_dbm=0)):
        assert not nx.get_node_attributes(each, "snr_db")
        run = crn.run(crn.Scenario(topology=each, slots=50, fusion="ds"))
        assert run.table("decisions")["pu_active"].any()


def test_a_graph_in_degrees_is_linked_by_range():
    graph = nx.Graph()
    graph.add_nodes_from((at, {"Latitude": 50 + at / 1000, "Longitude": 8.0}) for at in range(4))
    assert sorted(assign_roles(graph, range_m=112).edges) == [(0, 1), (1, 2), (2, 3)]
    assert not assign_roles(graph, range_m=110).edges


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"malicious": 5}, "malicious: is a share from 0 to 1"),
        ({"malicious": ["n99"]}, "malicious.names: no node is called 'n99'"),
        ({"malicious": [1], "centers": [1]}, "node 1 already has another role"),
        ({"malicious": {"count": 42}}, "malicious.count: is 42, and only 41"),
        ({"malicious": {"by": "degree"}}, "needs a share or a count"),
        ({"centers": {"where": {"role": "gatway"}}}, "did you mean 'gateway'"),
        ({"centers": {"where": {"lable": 1}}}, "did you mean 'label'"),
        ({"centers": 50}, "centers: is 50, and there are only 41 users"),
        ({"primaries": {"share": 1}}, "no node is left"),
        ({"range_m": 10}, "range_m: needs positions"),
        ({"liars": 0.1}, "unknown key 'liars'"),
    ],
)
def test_a_bad_rule_is_named(mesh, rules, message):
    with pytest.raises(crn.InputError, match=message):
        assign_roles(mesh, **rules)


def test_a_scenario_file_runs_sensing_and_packets_without_its_file(scenario_file):
    sent = pickle.dumps(crn.Scenario.load(scenario_file))
    scenario_file.with_name("mesh.gml").unlink()
    run = crn.run(pickle.loads(sent))
    error = run.summary().set_index("rule")["error"]
    assert error["svm_ds"] < 0.2 and error["ds"] > 0.3
    assert (run.table("nodes")["attack"] == "always_yes").sum() == 10
    assert (run.table("packets")["fate"] == "delivered").mean() > 0.7
    assert run.manifest["scenario"]["topology"]["path"] == "mesh.gml"


def test_a_sweep_reads_its_file_once_and_a_changed_file_is_read_again(scenario_file, monkeypatch):
    reads, read = [], reading.read
    monkeypatch.setattr(reading, "read", lambda *a, **k: reads.append(a) or read(*a, **k))
    vary = {"topology.malicious": [0.1, 0.2, 0.3], "slots": [5]}
    assert len(crn.sweep(scenario_file, vary, backend="inline").summary()) == 6
    assert len(reads) == 1
    write(nx.path_graph(3), path := scenario_file.with_name("mesh.gml"))
    assert File(path=path).size(1) == (3, 2)


def test_a_table_of_links_lies_beside_the_sites(tmp_path):
    (tmp_path / "sites.csv").write_text("id,x,y\na,0,0\nb,500,0\n")
    hashes = set()
    for loss in (0.1, 0.2):
        (tmp_path / "links.csv").write_text(f"source,target,loss\na,b,{loss}\n")
        topology = File(path=tmp_path / "sites.csv", links="links.csv")
        assert topology.build(0, 1).edge_loss.tolist() == [loss]
        hashes.add(topology.describe()["links_sha256"])
    assert len(hashes) == 2


@pytest.mark.slow
def test_a_sweep_on_ray_needs_no_file(scenario_file):
    scenario = crn.Scenario.load(scenario_file)
    scenario_file.with_name("mesh.gml").unlink()
    inline, on_ray = (
        crn.sweep(scenario, {"seed": [1, 2]}, backend=backend).summary()["error"].tolist()
        for backend in ("inline", "ray")
    )
    assert inline == on_ray
