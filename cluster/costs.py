"""Rough costs of a run, which decide where it runs and whether it fits, and never its tables."""

import math
from typing import TYPE_CHECKING

import numpy as np

from crnsim.actors.learning.learner import Learner
from crnsim.actors.sensing import Energy
from crnsim.actors.world import World
from crnsim.topologies.network import Role

if TYPE_CHECKING:
    from crnsim.actors.mesh.layout import Layout

# On one core.
_REPORT_S, _RULE_S, _SAMPLE_S, _NODE_S, _FRAME_S = 5e-9, 8e-9, 1e-8, 2e-9, 1e-5
_BYTES_A_LOG_ROW = {
    "decisions": 20.25,
    "trust": 18.2,
    "reports": 32.5,
    "packets": 40,
    "access": 60,
    "harm": 28,
    "deals": 91,
    "markets": 76,
    "messages": 49,
}


class Costs:
    """A world's mesh and market, and the work and the log that they come to."""

    def __init__(self, world: World) -> None:
        layout = None
        if world.scenario.traffic:
            from crnsim.actors.mesh.layout import Layout

            layout = Layout(world)
        market = world.exchange(layout)
        self.layout, self.market = layout, market
        self.log_rows = _expected_rows(world, layout) | (market.log_rows() if market else {})
        self.log_bytes = sum(n * _BYTES_A_LOG_ROW[table] for table, n in self.log_rows.items())

        # A row's work grows with the signals that it hears.
        row_load = np.maximum(np.diff(world.heard.bounds) / 2, 1)
        if market and not market.calendar.joined:  # Nothing happens but talks, once a period.
            row_load = row_load * 2 / market.calendar.period_slots
        #: Each node's work, that of all, and that of the largest part which holds together.
        self.load = np.bincount(world.row_user, row_load, len(world.network))
        self.total = max(1.0, row_load.sum())
        together = layout.island if layout else world.network.roots()
        self.largest = np.bincount(together, self.load).max(initial=1)
        self.divides = bool(self.largest < 0.6 * self.total)
        self.seconds_a_slot = _seconds_a_slot(world, layout, self.total)
        self.seconds_a_slot += market.seconds_a_slot if market else 0


def _seconds_a_slot(world: World, layout: "Layout | None", reports: float) -> float:
    scenario = world.scenario
    samples = 0 if isinstance(scenario.detector, Energy) else scenario.detector.samples
    sensing = reports * (_REPORT_S + _RULE_S * len(scenario.fusion) + _SAMPLE_S * samples)
    if not layout:
        return sensing
    sensing *= bool(scenario.fusion or len(world.near.primary))
    # About one node in ten can send at once, however much is offered.
    turns, users = layout.turns.each_slot / layout.turns.slots_each, len(layout.users)
    frames = _packets_a_slot(layout) * layout.max_hops / 6
    return sensing + turns * users * _NODE_S + min(frames, turns * users / 10) * _FRAME_S


def _packets_a_slot(layout: "Layout") -> float:
    if layout.traffic.kind == "saturated":
        return len(layout.flows) * layout.turns.each_slot / layout.turns.slots_each / 10
    return sum(flow.rate for flow in layout.flows) * layout.world.scenario.slot_s


def _expected_rows(world: World, layout: "Layout | None") -> dict[str, float]:
    scenario = world.scenario
    raters = sum(rule.rates_users for rule in scenario.fusion)
    windows = math.ceil(scenario.slots / scenario.log.trust_slots)
    rows: dict[str, float] = {
        "decisions": scenario.slots * len(world.group_center) * len(scenario.fusion),
        "trust": windows * raters * len(world.row_user) // scenario.channels,
    }
    if scenario.log.reports:
        rows["reports"] = scenario.slots * len(world.row_user)
    if layout:
        rows["packets"] = _packets_a_slot(layout) * scenario.slots
    if layout or isinstance(scenario.access, Learner):
        windows = math.ceil(scenario.slots / scenario.log.access_slots)
        rows["access"] = windows * len(world.row_user) // scenario.channels
        rows["harm"] = windows * len(world.network.having(Role.PRIMARY))
    return rows
