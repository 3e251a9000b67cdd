import numpy as np
import pytest

import crnsim as crn

MESH = {
    "slots": 600,
    "topology": {"kind": "grid", "side": 3, "primaries": 2},
    "primary": {"busy": 0.8},
    "traffic": {"flows": 5, "packets_per_s": 100},
    "control": {"delay_s": 0.001},
}
PAIR = {
    "slots": 400,
    "channels": 1,
    "cells": 1,
    "users": 2,
    "primary": {"busy": 1.0},
    "access": {"database": "only"},
    "traffic": {"flows": [[2, 3], [3, 2]], "kind": "saturated"},
    "routing": "direct",
    "log": {"access_slots": 1},
}


def delivered(run):
    return (run.table("packets")["fate"] == "delivered").sum()


def in_lease(slots, deals, since):
    starts = np.asarray(slots)[:, None] * 0.01 + 1e-10
    return (starts >= deals[since].to_numpy()) & (starts < deals["end_s"].to_numpy())


def test_a_lease_silences_its_seller_unless_it_cheats(trade):
    market = {"kind": "posted", "price": 0.8, "lease_s": 0.2}
    market["cheats"] = [{"kind": "breach", "share": 1, "chance": 0.3}]
    run = trade(market, cells=1, channels=1, periods=6, fusion="or", primary={"busy": 1.0})
    deals, decisions = run.table("deals"), run.table("decisions")
    assert 0 < deals["breached"].sum() < len(deals) < 29
    silent = in_lease(decisions["slot"], deals[~deals["breached"]], "start_s").any(axis=1)
    np.testing.assert_array_equal(decisions["pu_active"], ~silent)


def test_only_a_buyer_who_has_heard_of_its_lease_sends(trade):
    market = {"kind": "vcg", "lease_s": 0.1, "value": [0, 1], "retries": 0}
    run = trade(market, **PAIR, control={"delay_s": 0.005, "loss": 0.3})
    deals, access = run.table("deals"), run.table("access")
    assert deals["heard_s"].isna().any()
    holds = access["user"].to_numpy()[:, None] == deals["buyer"].to_numpy()
    may_send = (in_lease(access["slot"], deals, "heard_s") & holds).any(axis=1)
    sent = access["successes"] + access["collisions"]
    assert sent[may_send].mean() > 1 and not sent[~may_send].any()
    assert delivered(run) > 0 and not access["primary_hits"].any()
    assert not run.table("harm")["harmed_s"].any()


def test_talking_takes_airtime_from_data(trade):
    def carried(size):
        return delivered(trade({"kind": "vcg", "value": 1, "message_bytes": size}, **PAIR))

    assert carried(32) > 1.1 * carried(20_000) > 0


@pytest.mark.parametrize("kind", ["greedy", "contract_net"])
def test_leasing_delivers_more_than_sensing_alone_in_a_congested_mesh(trade, kind):
    assert delivered(
        trade({"kind": kind, "lease_s": 0.2, "exact_links": 0}, **MESH)
    ) > 1.1 * delivered(trade(None, **MESH))


def test_only_evicted_users_with_a_queue_buy_and_they_move_to_their_lease(trade):
    values = PAIR | {"channels": 2, "users": 3, "traffic": {"flows": [[3, 4]], "kind": "saturated"}}
    values |= {"access": "stay", "detector": {"samples": 100_000, "pf": 1e-6}}
    market = {"kind": "contract_net", "buyers": "evicted", "busy_cost": 1}
    assert trade(market, **values | {"primary": {"busy": 0.0}}).table("deals").empty
    evicted = values | {"primary": {"busy": [0.0, 1.0]}}
    run = trade(market, **evicted)
    deals = run.table("deals")
    assert deals[["slot", "buyer", "channel"]].to_numpy().tolist() == [[100, 3, 0]]
    assert run.table("access")["handoffs"].sum() == 1
    assert delivered(run) > 100 and not delivered(trade(None, **evicted))


MOVING = MESH | {
    "slots": 60,
    "topology": {"kind": "grid", "side": 3, "primaries": 4, "power_dbm": -22},
    "mobility": {"speed_mps": 150, "step_s": 0.1},
    "control": {"delay_s": 0.001, "loss": 0.2},
    "log": {"access_slots": 30, "messages": True},
}


def test_a_moving_user_buys_from_the_primary_that_it_has_come_to(trade):
    values = MOVING | {"traffic": None, "log": {}, "slots": 2000, "channels": 1}
    deals = trade({"kind": "greedy", "lease_s": 0.2, "exact_links": 0}, **values).table("deals")
    assert (deals.groupby("buyer")["seller"].nunique() > 1).all()


@pytest.mark.parametrize(
    ("market", "values"),
    [
        ({"kind": "contract_net", "buyers": "evicted"}, MOVING),
        ({"kind": "vcg", "value": [0, 1], "busy_cost": 0.1}, MESH | {"slots": 90, "fusion": "or"}),
    ],
)
def test_a_leased_mesh_is_the_same_on_any_partition(trade, market, values, assert_same_tables):
    market = market | {"lease_s": 0.2}
    usual = trade(market, **values)
    assert len(usual.table("deals")) and delivered(usual)
    for how in ({"placement": "radio"}, {"regions": 3, "block_slots": 7}):
        assert_same_tables(usual, trade(market, how=how, **values))


@pytest.mark.parametrize("slot", [20, 30])
def test_a_market_restarts_from_its_snapshot(slot, assert_rebuilds):
    market = {"kind": "greedy", "lease_s": 0.2, "reputation": True, "busy_cost": 0.1}
    values = MESH | {"slots": 100, "channels": 2, "fusion": []}
    scenario = crn.Scenario(**values, market=market | {"cheats": ["false_bids"]})
    assert_rebuilds(scenario, "deals", block_slots=10, at=slot, until=101)
