"""What holds of every mesh, however it is configured and however it is cut."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crnsim as crn
from crnsim.sim.log import FATES

ROUTERS = ["aodv", "min_hop", "etx", "coolest_path", "q_routing", "informed", "direct"]
RATE = 60


def flat_mesh(seed):
    graph = nx.connected_watts_strogatz_graph(16, 4, 0.2, seed=seed)
    nx.set_node_attributes(graph, "secondary", "role")
    nx.set_node_attributes(graph, 0, "snr_db")
    nx.set_edge_attributes(graph, 0.1, "loss")
    graph.add_node("hub", role="fusion")
    graph.add_node("tv", role="primary")
    return graph


@st.composite
def meshes(draw, slots):
    """Sixteen users, numbered from 0, with any mixture of what can befall a packet."""

    def one_of(*choices):
        return draw(st.sampled_from(choices))

    seed, shape = draw(st.integers(0, 1000)), one_of("grid", "scattered", "flat", "moving")
    field = {"primaries": 2, "centers": 2}
    topology = {"kind": "grid", "side": 4} | field
    if shape == "scattered":  # Wide enough that a region's halo is not the whole mesh.
        topology = {"kind": "random_geometric", "users": 16, "side_m": 700, "range_m": 230} | field
    failures = [
        {"node": 5, "start_s": 0.1, "end_s": 0.2},
        {"node": 10, "start_s": 0.15},
        {"link": [1, 2], "start_s": 0.05, "end_s": 0.3},
    ]
    holes = [{"kind": "black_hole", "share": 0.1}, {"kind": "grey_hole", "share": 0.2}]
    routing = {"kind": one_of(*ROUTERS), "trust": draw(st.booleans())}
    values = {
        "seed": seed,
        "slots": slots,
        "slot_s": one_of(0.0025, 0.006, 0.001),
        "channels": one_of(1, 2),
        "topology": flat_mesh(seed) if shape == "flat" else topology,
        "primary": {"kind": "on_off", "mean_idle_s": 0.2, "mean_busy_s": 0.04},
        "detector": {"sensing_s": one_of(0, 1e-4), "pf": 0.01},
        "propagation": {"fading": one_of("none", "rician")},
        "fusion": one_of([], ["ds"]),
        "attacks": one_of([], holes),
        "failures": one_of([], failures),
        "traffic": {"flows": 5, "packets_per_s": RATE, "kind": one_of("constant", "saturated")},
        "mac": {
            "kind": one_of("csma", "aloha", "tdma"),
            "queue_packets": one_of(3, 64),
            "retries": one_of(1, 7),
            "floor_snr_db": one_of(-10, 5),
        },
        "access": {
            "kind": one_of("change", "stay", "proactive", "myopic"),
            "underlay": draw(st.booleans()),
            "switch_s": one_of(0, 0.005),
        },
        "routing": routing | {"hold_s": 0.2, "watch_s": 0.02, "shun_s": 0.2},
        "log": {"access_slots": 70},
    }
    if shape == "moving":
        values["mobility"] = {"speed_mps": 200, "step_s": 0.05, "roam_m": 60}
    return crn.Scenario(**values)


@settings(max_examples=40)
@given(meshes(slots=400))
def test_every_packet_is_accounted_for_and_none_is_too_fast(scenario):
    run, end_s = crn.run(scenario, backend="inline"), scenario.slots * scenario.slot_s
    packets, access = run.table("packets"), run.table("access")
    assert set(packets["fate"]) <= set(FATES)
    assert packets["flow"].nunique() == 5
    for flow, rows in packets.groupby("flow"):
        assert rows["packet"].tolist() == list(range(flow, 5 * len(rows), 5))
        if scenario.traffic.kind == "constant":
            expected = np.arange(rows["created_s"].iloc[0], end_s, 1 / RATE)
            np.testing.assert_allclose(rows["created_s"], expected, atol=1e-8)
            assert expected[0] < 1 / RATE
    assert (packets["finished_s"].isna() == (packets["fate"] == "in_flight")).all()
    assert packets["hops"].sum() == access["successes"].sum()

    done = packets.dropna()
    airtime_s = 8 * 512 / 2e6 + 1e-4 + (32 * 9e-6 if scenario.mac.kind == "csma" else 0)
    assert (done["finished_s"] - done["created_s"] >= done["hops"] * airtime_s - 2e-9).all()
    assert (done["finished_s"] <= end_s).all()
    if not scenario.mobility:
        links = nx.Graph(run.table("edges").query("target < 16").to_numpy().tolist())
        arrived = done[done["fate"] == "delivered"].groupby(["source", "destination"])["hops"]
        for ends, hops in arrived.min().items():
            assert hops >= nx.shortest_path_length(links, *ends)
    harm = run.table("harm")
    assert (harm["harmed_s"] <= harm["busy_s"]).all()


@settings(max_examples=25)
@given(
    scenario=meshes(slots=150),
    cut=st.sampled_from([{}, {"regions": 2}, {"regions": 3}, {"placement": "radio"}]),
    block=st.integers(3, 90),
)
def test_tables_do_not_depend_on_how_a_mesh_is_cut(scenario, cut, block, assert_same_tables):
    apart = crn.run(scenario, backend="inline", block_slots=block, **cut)
    assert_same_tables(crn.run(scenario, backend="inline"), apart)


@pytest.mark.parametrize(
    "overrides",
    [
        ["topology.side=14", "traffic.packets_per_s=30"],
        ["topology.side=4", "topology.copies=3", "mac.kind=tdma"],
    ],
)
def test_wide_and_separate_meshes_can_be_cut_too(overrides, root, assert_same_tables):
    scenario = crn.Scenario.load(root / "scenarios/attacked_mesh.toml", ["slots=300", *overrides])
    whole = crn.run(scenario, backend="inline", regions=1)
    assert (whole.table("packets")["fate"] == "delivered").any()
    assert_same_tables(whole, crn.run(scenario, backend="inline", regions=3, block_slots=1))


def is_plain(value):
    if isinstance(value, dict):
        return all(map(is_plain, [*value, *value.values()]))
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype != object
    return isinstance(value, int | float | str | None)


@settings(max_examples=10)
@given(scenario=meshes(slots=200))
def test_a_region_with_a_mesh_can_be_rebuilt_from_its_snapshot(scenario, assert_rebuilds):
    def checked(snapshot):
        assert is_plain(snapshot)
        return snapshot

    assert_rebuilds(scenario, "packets", block_slots=50, at=100, until=201, through=checked)
