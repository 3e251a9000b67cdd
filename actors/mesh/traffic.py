"""Flows of packets between secondary users."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from crnsim.sim.arrays import Ints
from crnsim.sim.clock import TICKS_PER_S
from crnsim.sim.draws import fixed_uniform, scalar_uniform, streams
from crnsim.sim.errors import InputError, under
from crnsim.sim.params import Params, Seconds
from crnsim.topologies.network import USERS, Network

Rate = Annotated[float, Field(ge=0, le=1e9)]


class Flow(Params):
    """One flow. Each end is an id in the graph; failing that, a number in the nodes table."""

    source: Any = Field(description="The user that creates its packets")
    destination: Any = Field(description="The user that they go to")
    packets_per_s: Rate | None = Field(default=None, description="By default, that of all flows")


def _flows(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    flows = []
    for index, flow in enumerate(value if isinstance(value, list | tuple) else ()):
        if isinstance(flow, list | tuple) and len(flow) == 2:
            flow = {"source": flow[0], "destination": flow[1]}
        with under(str(index)):
            if not isinstance(flow, Mapping | Flow):
                raise InputError(f"must be [source, destination] or a table, got {flow!r}")
            flows.append(flow if isinstance(flow, Flow) else Flow(**flow))
    return flows or value


class Source(NamedTuple):
    """A flow as its source runs it."""

    source: int
    destination: int
    rate: float
    key: int


class Traffic(Params):
    """What the users want to send."""

    flows: Annotated[
        Annotated[int, Field(ge=0, le=10**7)] | list[Flow], BeforeValidator(_flows)
    ] = Field(default=1, description="How many random pairs of connected users, or a list of flows")
    kind: Literal["constant", "poisson", "saturated"] = Field(
        default="constant", description="A saturated flow always has one packet at its source"
    )
    packets_per_s: Rate = Field(default=4, description="Of each flow")
    packet_bytes: int = Field(default=512, ge=1, le=1 << 30, description="Of every data packet")
    burst_packets: float = Field(
        default=1, ge=1, le=1e6, description="Mean of the geometric number that arrive together"
    )
    start_s: Seconds = Field(default=0, description="No packet is created before this")
    stop_s: Seconds | None = Field(default=None, description="Or from this on")

    @model_validator(mode="after")
    def _stops_after_it_starts(self) -> Self:
        if self.stop_s is not None and self.stop_s <= self.start_s:
            problem = f"must be after start_s, {self.start_s:g}, got {self.stop_s:g}"
            raise InputError(problem, "stop_s")
        return self

    def sources(self, network: Network, component: Ints, seed: int) -> list[Source]:
        """Return the flows, given the connected component of every node."""
        if isinstance(self.flows, int):
            ends = _random_pairs(network.users(), component, self.flows, seed).tolist()
            rates = [self.packets_per_s] * self.flows
        else:
            ends = [_ends(network, flow, index) for index, flow in enumerate(self.flows)]
            given = (flow.packets_per_s for flow in self.flows)
            rates = [self.packets_per_s if rate is None else rate for rate in given]
        keys = streams(seed, "traffic", np.arange(len(ends))).tolist()
        return [
            Source(a, b, rate, key) for (a, b), rate, key in zip(ends, rates, keys, strict=True)
        ]

    def arrival(self, flow: Source, count: int, last: int) -> tuple[int, int] | None:
        """Return the tick and the size of a flow's burst, given how many came before and when."""
        start, size = round(self.start_s * TICKS_PER_S), 1
        if self.kind == "saturated":
            tick = max(start, last + 1) if count else start
        elif not flow.rate:
            return None
        else:
            gap = min(self.burst_packets / flow.rate, 1e10) * TICKS_PER_S
            if self.kind == "constant":
                tick = start + int((count + scalar_uniform(flow.key, 0)) * gap)
            else:
                tick = max(start, last) + int(-math.log(scalar_uniform(flow.key, 2 * count)) * gap)
            if self.burst_packets > 1:
                draw = scalar_uniform(flow.key, 2 * count + 1)
                size += int(math.log(draw) / math.log1p(-1 / self.burst_packets))
        return (
            None if self.stop_s is not None and tick >= self.stop_s * TICKS_PER_S else (tick, size)
        )


def _ends(network: Network, flow: Flow, index: int) -> list[int]:
    ends = []
    for end in ("source", "destination"):
        try:
            ends.append(network.number(getattr(flow, end)))
            if network.role[ends[-1]] not in USERS:
                raise InputError(f"node {getattr(flow, end)!r} is not a secondary user")
            if ends[1:] == ends[:1]:
                raise InputError("is the flow's own source")
        except InputError as error:
            raise InputError(error.problem, f"traffic.flows.{index}.{end}") from None
    return ends


def _random_pairs(users: Ints, component: Ints, count: int, seed: int) -> Ints:
    """Each pair lies in one component. If no two users are connected, any pair will do."""
    if len(users) < 2 and count:
        raise InputError("need two secondary users, and the topology has one", "traffic.flows")
    label = component[users]
    linked = np.bincount(label)[label] > 1
    users, label = (users[linked], label[linked]) if linked.any() else (users, np.zeros_like(label))
    order = np.argsort(label, kind="stable")
    users, label = users[order], label[order]
    draws = fixed_uniform(seed, "flows", np.arange(count)[:, None], np.arange(3))
    # Evenly spaced picks give each component its share of the flows, to within one.
    picked = label[((np.arange(count) + draws[:1, 0]) * len(users) / max(count, 1)).astype(int)]
    first = np.searchsorted(label, picked)
    size = np.searchsorted(label, picked, side="right") - first
    source = (draws[:, 1] * size).astype(int)
    destination = (source + 1 + (draws[:, 2] * (size - 1)).astype(int)) % size
    return np.asarray(users[first[:, None] + np.column_stack((source, destination))])
