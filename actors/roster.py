"""The tables that say who takes part in a run: its nodes and its edges."""

import numpy as np
import pyarrow as pa

from crnsim.actors.world import World
from crnsim.sim.arrays import Ints
from crnsim.sim.log import SCHEMAS
from crnsim.topologies.network import NONE, ROLE_NAMES, Role


def node_table(world: World) -> pa.RecordBatch:
    def optional(values: Ints) -> pa.Array:
        return pa.array(values, mask=values == NONE)

    network, attack = world.network, world.liars.attack
    attacks = [each.label for each in world.scenario.attacks]
    node = pa.array(np.arange(len(network), dtype=np.int32))
    role = np.where(attack == NONE, network.role, Role.MALICIOUS).astype(np.int16)
    labels = list(dict.fromkeys(attacks))
    label = np.array([*map(labels.index, attacks), NONE], np.int16)[attack]
    columns = {
        "node": node,
        "name": pa.array(network.names) if network.names else node.cast(pa.string()),
        "role": pa.DictionaryArray.from_arrays(role, ROLE_NAMES),
        "center": optional(network.center),
        "attack": pa.DictionaryArray.from_arrays(optional(label), pa.array(labels, pa.string())),
        "channel": optional(network.channel),
        "laid_out": np.zeros(len(network), bool) if network.laid_out is None else network.laid_out,
    }
    for name in ("x", "y", "power_dbm", "snr_db"):
        columns[name] = pa.array(getattr(network, name), from_pandas=True)
    return pa.RecordBatch.from_pydict(columns, schema=SCHEMAS["nodes"])


def edge_table(world: World) -> pa.RecordBatch:
    ends = [np.ascontiguousarray(end) for end in world.network.edges.T]
    return pa.record_batch(ends, schema=SCHEMAS["edges"])
