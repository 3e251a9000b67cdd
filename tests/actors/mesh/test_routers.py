import networkx as nx
import numpy as np
import pytest

import crnsim as crn

ROUTERS = ["aodv", "min_hop", "etx", "coolest_path", "q_routing"]
# Every frame goes at once, and interference never spoils one.
CLEAR_AIR = {"kind": "aloha", "probability": 1, "min_sinr_db": -100}
SLOW = {"packets_per_s": 5}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("router", ["min_hop", "coolest_path", "informed"])
def test_with_nothing_to_avoid_paths_are_the_shortest(router, seed, carry, delivered):
    graph = nx.connected_watts_strogatz_graph(20, 4, 0.2, seed=seed)
    routing = {"kind": router} | ({} if router == "informed" else {"advert_s": 0.5})
    run = carry(graph, 4, traffic=SLOW, routing=routing, seed=seed)
    packets = delivered(run, after_s=3)
    assert packets["flow"].nunique() == 4
    for row in packets.itertuples():
        assert row.hops == nx.shortest_path_length(graph, row.source, row.destination)


@pytest.mark.parametrize("seed", range(4))
def test_aodv_finds_the_shortest_path_when_no_request_is_delayed(seed, carry, delivered):
    graph = nx.connected_watts_strogatz_graph(40, 4, 0.1, seed=seed)
    run = carry(graph, [(0, 20)], traffic=SLOW, mac=CLEAR_AIR, slots=800)
    assert set(delivered(run)["hops"]) == {nx.shortest_path_length(graph, 0, 20)}
    assert run.table("access")["control_frames"].sum() > 10


@pytest.mark.parametrize(("loss", "hops"), [(0.05, 2), (0.7, 4)])
@pytest.mark.parametrize("router", [{"kind": "etx", "advert_s": 0.2}, {"kind": "informed"}])
def test_lossy_links_are_weighed_as_dijkstra_weighs_them(
    router, loss, hops, two_ways, carry, delivered
):
    nx.set_edge_attributes(two_ways, {(0, 1): loss, (1, 2): loss}, "loss")
    power = 2 if router["kind"] == "etx" else 1
    best = nx.dijkstra_path(two_ways, 0, 2, lambda a, b, link: (1 - link.get("loss", 0)) ** -power)
    packets = delivered(carry(two_ways, [(0, 2)], routing=router, slots=4000), after_s=4)
    assert (packets["hops"] == len(best) - 1).mean() > 0.85  # ETX rests on noisy counts.
    assert len(best) - 1 == hops


def under_primaries(graph, users):
    """Give each of some users a primary of its own, on a channel of its own, and the rest none."""
    for node in list(graph):
        graph.add_node(node, pos=(1e6, 0))
    for user in users:
        graph.add_node(user, snr_db=10)
        graph.add_node(f"tv {user}", role="primary", pos=(0, 0))
        graph.add_edge(user, f"tv {user}")


class Hot(crn.activity.Activity):
    """Each primary in turn is busy for so many slots in every hundred."""

    slots: tuple[int, ...] | list[int]

    def check(self, channels, slot_s):
        pass

    def start(self, keys, channels):
        return {}

    def demand(self, keys, state, block, timetable):
        place = np.arange(block.first, block.end) % 100
        return (place < np.array(self.slots)[:, None]).astype(np.float32)


@pytest.mark.parametrize(("metric", "combine", "hops"), [("sum", sum, 2), ("highest", max, 4)])
def test_coolest_path_takes_what_enumeration_finds(
    metric, combine, hops, two_ways, carry, delivered
):
    heat = {1: 30, 3: 20, 4: 20, 5: 20}
    best = min(
        nx.all_simple_paths(two_ways, 0, 2),
        key=lambda path: combine(max(heat.get(n, 0) for n in ab) for ab in nx.utils.pairwise(path)),
    )
    under_primaries(two_ways, heat)
    routing = {"kind": "coolest_path", "metric": metric, "advert_s": 0.5}
    run = carry(two_ways, [(0, 2)], routing=routing, primary=Hot(slots=list(heat.values())))
    assert set(delivered(run, after_s=3)["hops"]) == {len(best) - 1} == {hops}


@pytest.mark.parametrize("router", [*ROUTERS, "informed"])
def test_routes_go_round_a_user_that_a_primary_silences(router, two_ways, carry, delivered):
    under_primaries(two_ways, [1])
    run = carry(two_ways, [(0, 2)], routing=router, primary={"busy": 1})
    assert set(delivered(run)["hops"]) == {4}
    assert run.network()["delivery"][0] > 0.95
    assert run.table("access")["primary_hits"].sum() == 0


def test_q_routing_learns_the_quicker_path(carry, delivered):
    two_ways = nx.cycle_graph(5)
    nx.set_edge_attributes(two_ways, {(0, 1): 0.7, (1, 2): 0.7}, "loss")
    mac = {"retries": 1000, "doublings": 0}
    routing = {"kind": "q_routing", "advert_s": 0.3, "silence_adverts": 100}
    learnt = delivered(carry(two_ways, [(0, 2)], routing=routing | {"rate": 0.1}, mac=mac), 3)
    fixed = delivered(carry(two_ways, [(0, 2)], routing=routing | {"rate": 0}, mac=mac), 3)
    assert (learnt["hops"] == 3).mean() > 0.7 > 0.3 > (fixed["hops"] == 3).mean()


def test_delay_and_delivery_over_lossy_links_follow_the_formulas(carry, delivered, assert_rate):
    graph, success = nx.path_graph(4), np.array([0.9, 0.5, 0.7])
    nx.set_edge_attributes(graph, dict(zip(graph.edges, 1 - success, strict=True)), "loss")
    values = {"routing": "informed", "slots": 30_000, "traffic": {"packets_per_s": 16}}
    patient = delivered(carry(graph, [(0, 3)], mac=CLEAR_AIR | {"retries": 99}, **values))
    turns = patient["finished_s"] // 0.0025 - patient["created_s"] // 0.0025
    error = np.sqrt(((1 - success) / success**2).sum() / len(turns))
    assert turns.mean() == pytest.approx((1 / success).sum(), abs=4.5 * error)
    once = carry(graph, [(0, 3)], mac=CLEAR_AIR | {"retries": 0}, **values).network().iloc[0]
    assert_rate(once["delivery"], success.prod(), once["packets"])


@pytest.mark.parametrize("router", [*ROUTERS, "informed"])
@pytest.mark.parametrize("what", [{"node": 1}, {"link": [1, 2]}])
def test_routes_go_round_a_failure(router, what, two_ways, carry, delivered):
    run = carry(two_ways, [(0, 2)], routing=router, failures=[what | {"start_s": 2}])
    assert delivered(run).query("1 < created_s < 1.9")["hops"].mode()[0] == 2
    assert set(delivered(run, after_s=2.5)["hops"]) == {4}
    assert run.network(warmup_slots=1000)["delivery"][0] > 0.95
    assert "hop_limit" not in set(run.table("packets")["fate"])


@pytest.mark.parametrize("router", [*ROUTERS, "informed"])
@pytest.mark.parametrize("what", [{"node": 1}, {"node": 2}, {"link": [0, 1]}])
def test_delivery_resumes_when_the_only_way_returns(router, what, line, carry, delivered):
    failure = what | {"start_s": 1, "end_s": 2}
    run = carry(line(3), [(0, 2)], routing=router, failures=[failure], slots=2600)
    assert not delivered(run)["finished_s"].between(1.01, 2).any()
    assert run.network(warmup_slots=2000)["delivery"][0] > 0.9


def test_a_failed_source_loses_what_it_creates(line, carry):
    failures = [{"node": 0, "start_s": 1, "end_s": 2}]
    packets = carry(line(2), [(0, 1)], failures=failures).table("packets")
    assert ((packets["fate"] == "node_failed") == packets["created_s"].between(1, 2)).all()


@pytest.mark.parametrize("router", [*ROUTERS, "informed", "direct"])
def test_packets_for_an_unreachable_destination_are_logged_as_lost(router, carry):
    routing = {"kind": router, "hold_s": 0.5}
    run = carry(nx.Graph([(0, 1), (2, 3)]), [(0, 3)], traffic=SLOW, routing=routing)
    fates = set(run.table("packets").query("created_s < 4")["fate"])
    assert fates == {"retries" if router == "direct" else "no_route"}


@pytest.mark.parametrize("router", ROUTERS)
def test_moving_users_keep_most_of_their_packets(router, root):
    overrides = ["topology.side=5", "topology.range_m=170", "slots=4000", f"routing.kind={router}"]
    scenario = crn.Scenario.load(root / "scenarios/mesh.toml", overrides)
    run = crn.run(scenario.replace(mobility={"speed_mps": 10}))
    assert run.network()["delivery"][0] > 0.8
    assert "retries" in set(run.table("packets")["fate"])  # Links do break.


class Onwards(crn.routing.Router):
    """Greets its neighbours, and sends to the one with the highest number."""

    def start(self, node):
        node.memory["best"] = node.id
        node.after(0.1 * node.random())

    def on_timer(self, node, tag):
        node.broadcast("hello", size_bytes=10)

    def on_message(self, node, sender, message):
        node.memory["best"] = max(node.memory["best"], sender)

    def next_hop(self, node, packet):
        return node.memory["best"]


def test_a_users_own_router_runs_and_pays_for_its_messages(line, carry, delivered):
    run = carry(line(5), [(0, 4)], routing=Onwards(), traffic={"start_s": 0.2})
    assert set(delivered(run)["hops"]) == {4}
    assert run.table("access")[["control_frames", "control_bytes"]].sum().tolist() == [5, 50]
    assert run.network()["routing"][0] == "onwards"


def test_a_router_cannot_see_the_network_without_saying_so(line, carry):
    class Peeper(crn.routing.Router):
        def next_hop(self, node, packet):
            return node.survey.best_hop(node.id, packet.destination)[0]

    with pytest.raises(crn.RunError, match=r"peeper failed.*declare knows"):
        carry(line(3), [(0, 2)], routing=Peeper())


@pytest.mark.slow
@pytest.mark.parametrize("router", ["etx", "coolest_path"])
def test_adverts_settle_on_a_large_mesh_whose_costs_waver(router):
    scenario = crn.Scenario(
        topology={"kind": "random_geometric", "users": 510, "primaries": 20, "centers": 2},
        primary={"kind": "on_off", "mean_idle_s": 3, "mean_busy_s": 0.7},
        traffic={"flows": 15, "packets_per_s": 3},
        routing=router,
        fusion="ds",
        channels=3,
        slots=2400,
        slot_s=0.004,
        seed=5,
    )
    run = crn.run(scenario, backend="inline")
    late = run.table("access").query("slot >= 1200")["control_frames"].sum()
    assert late < 1.5 * 510 * 4.8 / scenario.routing.advert_s
    assert run.network()["delivery"].item() > 0.9
