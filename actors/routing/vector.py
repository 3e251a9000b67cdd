"""Routers that keep telling their neighbours how far they are from each destination."""

from abc import abstractmethod
from typing import Any, Literal

from pydantic import Field

from crnsim.actors.routing.node import Node, Packet
from crnsim.actors.routing.router import Router
from crnsim.sim.params import Probability

_TURNS_BETWEEN_UPDATES = 16
_ADVERTS_REMEMBERED = 16
# A smaller change of cost waits for the periodic advert. Told at once, it would make adverts
# collide, which changes costs, which makes more adverts.
_NEWS = 0.25


class DistanceVector(Router):
    """Bellman-Ford on adverts. Subclass this and write ``link_cost``.

    Adverts list whole paths, so that no node takes one through itself and counts to infinity. An
    acknowledgement brings back the neighbour's present path, so a way in use is never stale.

    ``memory["heard"]`` holds, by neighbour, when its last advert came, its number, a bit for each
    recent advert that arrived, its ``local`` facts, and its table of (cost, hops, path).
    ``memory["costs"]`` holds each link's cost, renewed by that neighbour's adverts and by the
    node's own periodic ones.
    """

    advert_s: float = Field(default=2, gt=0, le=1e6, description="Between a node's adverts")
    silence_adverts: float = Field(
        default=6, ge=1, description="Missed before a neighbour is dropped"
    )

    @abstractmethod
    def link_cost(self, node: Node, neighbour: int, facts: Any) -> float:
        """Return the cost of the link to a neighbour, given the facts in its last advert."""

    def local(self, node: Node) -> tuple[Any, int]:
        """Return the facts that the node adds to its advert, and their size in bytes."""
        return None, 0

    def extend(self, link: float, onward: float) -> float:
        """Return the cost of a path, from its first link and the rest."""
        return link + onward

    def start(self, node: Node) -> None:
        node.memory |= {"heard": {}, "costs": {}, "table": {}, "adverts": 0, "due": False}
        if node.is_destination:
            node.memory["table"][node.id] = (0.0, 0, ())
            self._trigger(node)
        node.after(self.advert_s * node.random(), "periodic")

    def next_hop(self, node: Node, packet: Packet) -> int | None:
        entry = node.memory["table"].get(packet.destination)
        if node.lures:  # Its table is a lie, and its own packets need a true way.
            entry = self._best(node, packet.destination, node.memory["costs"])
        return entry[2][0] if entry else None

    def acknowledge(self, node: Node, packet: Packet) -> Any:
        return node.memory["table"].get(packet.destination, ())

    def on_acknowledged(self, node: Node, neighbour: int, packet: Packet, note: Any) -> None:
        heard, goal = node.memory["heard"].get(neighbour), packet.destination
        if heard and heard[4].get(goal, ()) != note:
            node.memory["heard"][neighbour] = (*heard[:4], heard[4] | {goal: note})
            self._update(node, [goal], neighbour)

    def on_timer(self, node: Node, tag: Any) -> None:
        memory = node.memory
        if tag == "periodic":
            node.after(self.advert_s * (0.75 + node.random() / 2), tag)
            oldest = node.now - self.silence_adverts * self.advert_s
            for neighbour in [n for n, heard in memory["heard"].items() if heard[0] < oldest]:
                self.on_link_broken(node, neighbour)
            self.reprice(node)
        else:
            memory["due"] = False
        if node.notices:  # The last advert is still waiting for a channel.
            node.notices.clear()
        else:
            memory["adverts"] += 1
        table = dict(memory["table"])
        facts, size = self.local(node)
        size += 8 + sum(6 + 2 * hops for _, hops, _ in table.values())
        node.broadcast((memory["adverts"], facts, table), size)

    def on_message(self, node: Node, sender: int, message: Any) -> None:
        number, facts, table = message
        _, last, arrived, _, old = node.memory["heard"].get(sender, (0, number - 1, 1, None, {}))
        # The leading bit marks where the record of this neighbour begins.
        arrived = arrived << min(max(number - last, 1), _ADVERTS_REMEMBERED) | 1
        if arrived >> _ADVERTS_REMEMBERED:
            arrived = arrived % (1 << _ADVERTS_REMEMBERED) | 1 << _ADVERTS_REMEMBERED
        node.memory["heard"][sender] = (node.now, number, arrived, facts, table)
        costs, cost = node.memory["costs"], self.link_cost(node, sender, facts)
        changed = table.keys() | old.keys()
        if cost == costs.get(sender) and not node.lures:
            changed = {goal for goal in changed if table.get(goal) != old.get(goal)}
        costs[sender] = cost
        self._update(node, sorted(changed), sender)

    def on_link_broken(self, node: Node, neighbour: int) -> None:
        if heard := node.memory["heard"].pop(neighbour, None):
            del node.memory["costs"][neighbour]
            self._update(node, sorted(heard[4]), neighbour)

    def reprice(self, node: Node) -> None:
        """Ask again for the cost of every link, as what the node itself knows may have changed."""
        memory = node.memory
        costs = {n: self.link_cost(node, n, heard[3]) for n, heard in memory["heard"].items()}
        if costs != memory["costs"]:
            memory["costs"] = costs
            self._update(node, sorted(memory["table"]))

    def arrived_share(self, node: Node, neighbour: int) -> float:
        """Return the share of a neighbour's recent adverts that arrived."""
        arrived: int = node.memory["heard"][neighbour][2]
        return (arrived.bit_count() - 1) / (arrived.bit_length() - 1)

    def _best(self, node: Node, goal: int, costs: dict[int, float]) -> Any:
        """Return the cheapest (cost, hops, path) that some neighbours offer, if they offer any."""
        best, most, heard = None, node.max_hops, node.memory["heard"]
        for neighbour, link in costs.items():
            if (onward := heard[neighbour][4].get(goal)) and onward[1] < most:
                offer = self.extend(link, onward[0]), onward[1] + 1, neighbour, onward[2]
                if (best is None or offer < best) and node.id not in onward[2]:
                    best = offer
        return best and (best[0], best[1], (best[2], *best[3]))

    def _update(self, node: Node, goals: list[int], source: int | None = None) -> None:
        """Choose again for some destinations. With a ``source``, no other offer has changed."""
        table, costs, heard = node.memory["table"], node.memory["costs"], node.memory["heard"]
        alone = {source: costs[source]} if source is not None and source in costs else {}
        for goal in goals:
            if goal == node.id:
                continue
            old = table.get(goal)
            if node.lures:  # A black hole claims to be next to every destination that it hears of.
                best = 0.0, 1, (goal,)
            elif source is None:
                best = self._best(node, goal, costs)
            elif not (best := self._best(node, goal, alone)) or (old and best > old):
                if not old or old[2][0] != source:
                    continue
                best = self._best(node, goal, costs)  # The way in use has grown worse.
            if best:
                table[goal] = best
                if node.held and (node.lures or not old):
                    node.release(goal)
            elif old:
                del table[goal]
            news = best and old and best[1] != old[1] and abs(best[0] - old[0]) > _NEWS * old[0]
            if news or (old is None) != (best is None):
                self._trigger(node)
            elif best != old and not ((via := heard.get(old[2][0])) and via[4].get(goal)):
                self._trigger(node)  # The neighbour that lost its way may now take this one.

    def _trigger(self, node: Node) -> None:
        if not node.memory["due"]:
            node.memory["due"] = True
            node.after(_TURNS_BETWEEN_UPDATES * node.turn_s * (0.5 + node.random()), "changed")


class MinHop(DistanceVector):
    """The fewest hops."""

    def link_cost(self, node: Node, neighbour: int, facts: Any) -> float:
        return 1.0


class Etx(DistanceVector):
    """The fewest expected transmissions, from the adverts that arrive in each direction."""

    def local(self, node: Node) -> tuple[Any, int]:
        shares = {other: self.arrived_share(node, other) for other in node.memory["heard"]}
        return shares, 5 * len(shares)

    def link_cost(self, node: Node, neighbour: int, facts: Any) -> float:
        back = self.arrived_share(node, neighbour)
        return float(1 / (back * facts.get(node.id, back)))


class CoolestPath(DistanceVector):
    """The path least blocked by primaries. A link is as hot as the coolest channel it can use."""

    metric: Literal["sum", "highest"] = Field(default="sum", description="Of a path's links")
    hop_cost: float = Field(default=0.01, gt=0, le=1e6, description="Makes a shorter path cooler")
    prior_s: float = Field(
        default=2, gt=0, le=1e6, description="As if every channel had been busy so long beforehand"
    )

    def local(self, node: Node) -> tuple[Any, int]:
        shares = node.busy_shares
        return shares, len(shares)

    def link_cost(self, node: Node, neighbour: int, facts: Any) -> float:
        # Links start hot and cool down, or packets would chase stale offers that look cooler.
        trusted = node.now / (node.now + self.prior_s)
        return 1 - trusted * (1 - float(min(map(max, node.busy_shares, facts))))

    def extend(self, link: float, onward: float) -> float:
        return (link + onward if self.metric == "sum" else max(link, onward)) + self.hop_cost


class QRouting(MinHop):
    """Learns the delay by way of each neighbour from acknowledgements, starting from hop counts."""

    rate: Probability = Field(default=0.3, description="Of learning")
    exploration: Probability = Field(default=0.05, description="Chance of trying another neighbour")
    detour_hops: int = Field(
        default=1, ge=0, description="That one choice may add; each costs its neighbours airtime"
    )

    def _delays(self, node: Node, goal: int) -> dict[int, float]:
        """Return the estimates, in seconds, for the neighbours that offer a way."""
        most = node.memory["table"].get(goal, (0, 0))[1] + self.detour_hops
        return {
            neighbour: node.memory.get((goal, neighbour), (onward[1] + 1) * node.turn_s)
            for neighbour, heard in node.memory["heard"].items()
            if (onward := heard[4].get(goal)) and node.id not in onward[2]
            if onward[1] < most or node.lures
        }

    def next_hop(self, node: Node, packet: Packet) -> int | None:
        delays = self._delays(node, packet.destination)
        if len(delays) > 1:
            delays.pop(packet.previous, None)
        if not delays:
            return None
        node.memory["sent"] = node.now
        if node.random() < self.exploration:
            return list(delays)[int(node.random() * len(delays))]
        return min(delays, key=delays.__getitem__)

    def acknowledge(self, node: Node, packet: Packet) -> Any:
        path = super().acknowledge(node, packet)
        if packet.destination == node.id or node.lures:
            return path, 0.0
        onward = min(self._delays(node, packet.destination).values(), default=self.hold_s)
        return path, onward + len(node.queue) * node.turn_s

    def on_acknowledged(self, node: Node, neighbour: int, packet: Packet, note: Any) -> None:
        super().on_acknowledged(node, neighbour, packet, note[0])
        old = self._delays(node, packet.destination).get(neighbour)
        if old is not None:
            sample = node.now - node.memory["sent"] + note[1]
            node.memory[packet.destination, neighbour] = old + self.rate * (sample - old)
