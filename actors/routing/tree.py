"""A router whose link costs come from a decision tree that each node grows from its own packets."""

from typing import Any

import numpy as np
from pydantic import Field

from crnsim.actors.routing.node import Node, Packet
from crnsim.actors.routing.vector import Etx
from crnsim.sim.params import Probability


class DecisionTree(Etx):
    """Learns how many turns a hop really takes for each transmission that ETX expects of it.

    The tree splits on the link's ETX, on how often primaries block each end, and on which
    neighbour it is. A node with no tree yet routes as ``Etx`` does.
    """

    depth: int = Field(default=3, ge=1, le=32, description="Of a tree, at most")
    leaf_hops: int = Field(default=4, ge=1, le=10**6, description="Examples in a leaf, at least")
    refit_hops: int = Field(default=16, ge=1, le=10**6, description="Examples between trees")
    memory_hops: int = Field(default=256, ge=1, le=10**6, description="Examples that a node keeps")
    broken_turns: float = Field(
        default=50, ge=0, le=1e6, description="Added to the time of a hop that failed"
    )
    exploration: Probability = Field(
        default=0.02, description="Chance of trying any neighbour whose way is no longer"
    )

    def start(self, node: Node) -> None:
        node.memory |= {"examples": [], "hops": 0, "tree": []}
        super().start(node)

    def local(self, node: Node) -> tuple[Any, int]:
        shares, size = super().local(node)
        return (shares, min(node.busy_shares)), size + 1

    def _features(self, node: Node, neighbour: int, facts: Any) -> list[float]:
        etx = super().link_cost(node, neighbour, facts[0])
        return [etx, facts[1], min(node.busy_shares), neighbour]

    def link_cost(self, node: Node, neighbour: int, facts: Any) -> float:
        features, tree, place = self._features(node, neighbour, facts), node.memory["tree"], 0
        while tree:
            feature, threshold, left, right, slowness = tree[place]
            if left < 0:
                return float(features[0] * slowness)
            place = left if features[feature] <= threshold else right
        return features[0]

    def next_hop(self, node: Node, packet: Packet) -> int | None:
        hop, goal, heard = super().next_hop(node, packet), packet.destination, node.memory["heard"]
        if hop not in heard:
            return hop
        if not node.lures and node.random() < self.exploration:
            hops = node.memory["table"][goal][1]
            ways = {other: said[4].get(goal) for other, said in heard.items()}
            able = [n for n, way in ways.items() if way and way[1] < hops and node.id not in way[2]]
            hop = able[int(node.random() * len(able))] if able else hop
        assert hop is not None
        node.memory["sent"] = hop, node.now, self._features(node, hop, heard[hop][3])
        return hop

    def on_acknowledged(self, node: Node, neighbour: int, packet: Packet, note: Any) -> None:
        self._record(node, neighbour, 0)
        super().on_acknowledged(node, neighbour, packet, note)

    def on_link_broken(self, node: Node, neighbour: int) -> None:
        self._record(node, neighbour, self.broken_turns)
        super().on_link_broken(node, neighbour)

    def _record(self, node: Node, neighbour: int, penalty: float) -> None:
        memory = node.memory
        if memory.get("sent", (None,))[0] != neighbour:
            return
        _, sent_s, features = memory.pop("sent")
        slowness = (max(1, (node.now - sent_s) / node.turn_s) + penalty) / features[0]
        memory["examples"] = [*memory["examples"], [*features, slowness]][-self.memory_hops :]
        memory["hops"] += 1
        if memory["hops"] % self.refit_hops == 0:
            memory["tree"] = self._grow(memory["examples"])
            self.reprice(node)

    def _grow(self, examples: list[list[float]]) -> list[tuple[Any, ...]]:
        """Return a tree as plain data: each node's feature, threshold, children and value."""
        from sklearn.tree import DecisionTreeRegressor

        table = np.array(examples)
        model = DecisionTreeRegressor(
            max_depth=self.depth, min_samples_leaf=self.leaf_hops, random_state=0
        )
        tree = model.fit(table[:, :-1], table[:, -1]).tree_
        columns = tree.feature, tree.threshold, tree.children_left, tree.children_right
        return list(zip(*(c.tolist() for c in (*columns, tree.value.ravel())), strict=True))
