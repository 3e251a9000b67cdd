"""Making the actors of each region, and the routes between them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from crnsim.actors.actor import Actor
from crnsim.actors.attacks import Emulation
from crnsim.actors.center import FusionCenters
from crnsim.actors.fusion import BatchRule, Panel
from crnsim.actors.fusion.fuser import Fuser, train
from crnsim.actors.hierarchy import LinkedCenters, Peers, Tier, bar
from crnsim.actors.learning.learner import Learner
from crnsim.actors.malicious import MaliciousUsers, claimed_snr
from crnsim.actors.mesh.casting import MeshMaker
from crnsim.actors.mesh.radios import Border, MeshRadios
from crnsim.actors.mesh.receivers import PrimaryReceivers
from crnsim.actors.minutes import Minutes
from crnsim.actors.primary import Hearing, PrimaryTransmitters, PrimaryUsers
from crnsim.actors.secondary import SecondaryUsers
from crnsim.actors.world import World
from crnsim.sim.arrays import Floats, Ints, State, split_by, take_runs
from crnsim.sim.clock import ticks
from crnsim.sim.messages import Route
from crnsim.topologies.network import NONE, Role

if TYPE_CHECKING:
    from crnsim.actors.mesh.layout import Layout
    from crnsim.actors.negotiation.exchange import Exchange

#: Who listens to which primaries, by region.
Listeners: TypeAlias = defaultdict[int, list[tuple[Actor, Ints]]]


def cast(
    world: World, layout: "Layout | None", region_of: Ints, exchange: "Exchange | None" = None
) -> list[list[Actor]]:
    """Return the actors of each region, given every node's region.

    A primary whose region is ``NONE`` is copied into each region that hears it, and so is
    the transmitter of every emulator.
    """
    return _Casting(world, layout, region_of).regions(exchange)


class _Casting:
    def __init__(self, world: World, layout: "Layout | None", region_of: Ints) -> None:
        self.mesh = MeshMaker(layout) if layout else None
        self.world, self.scenario, self.region_of = world, world.scenario, region_of
        self.actors: list[Actor] = []
        self.members: defaultdict[int, list[Actor]] = defaultdict(list)
        self.listeners: Listeners = defaultdict(list)
        self.rules = [
            (rule, train(rule, self.scenario.detector, world.center_snr))
            for rule in self.scenario.fusion
        ]

    def regions(self, exchange: "Exchange | None") -> list[list[Actor]]:
        world, attacks = self.world, self.scenario.attacks
        reporter, decider = np.empty_like(world.row_group), np.empty_like(world.group_center)
        watchers = []
        # One label for each pair of a region and an attack, or honesty.
        labels: Ints = (
            self.region_of[world.row_user] * (len(attacks) + 1) + world.liars.attack[world.row_user]
        )
        reported = bool(self.scenario.fusion or self.scenario.log.reports)
        sensing: Ints = np.arange(len(labels) if reported else 0)
        if self.mesh and self.mesh.listens and not reported:
            sensing = np.flatnonzero(self.mesh.watchful[world.row_user])
        for label, some in split_by(labels[sensing] + 1).items():
            (region, kind), rows = divmod(label, len(attacks) + 1), sensing[some]
            users = self._users(region, rows, kind - 1)
            reporter[rows] = users.address
            if kind and self.scenario.fusion and "decisions" in attacks[kind - 1].knows:
                watchers.append(users)
        tiers = world.trees.top + 1
        labels = (
            self.region_of[world.group_center] * tiers + world.trees.height
            if reported
            else sensing[:0]
        )
        for label, groups in split_by(labels).items():
            centers, rows = self._centers(label // tiers, groups)
            decider[groups] = centers.address
            self._connect(centers, rows, reporter[rows])
        if tiers > 1 and reported:
            self._join_tiers(decider)
        for users in watchers:
            groups = world.row_group[users.subjects]
            self._connect(users, groups, decider[groups])
        if self.mesh and self.scenario.link:
            from crnsim.actors.optimisation.hops import adaptive_links

            for region, links in adaptive_links(self.mesh.layout, self.region_of):
                self._add(region, links)
                self.listeners[region].append((links, links.subjects))
        if isinstance(self.scenario.access, Learner):
            self._learners()
        self._primaries(self.listeners, PrimaryUsers)
        if self.mesh and not self.scenario.link:
            self._packets(self.mesh, reporter, decider)
        if exchange:
            from crnsim.actors.negotiation.casting import MarketMaker

            MarketMaker(exchange, self.actors, self._add).open(self.region_of)
        return [self.members[region] for region in sorted(self.members)]

    def _add(self, region: int, actor: Actor) -> None:
        actor.address = len(self.actors)
        self.actors.append(actor)
        self.members[region].append(actor)

    def _connect(self, receiver: Actor, wanted: Ints, senders: Ints) -> None:
        for address, route in self._routes(receiver, wanted, senders):
            self.actors[address].routes.append(route)

    def _routes(self, receiver: Actor, wanted: Ints, senders: Ints) -> Iterator[tuple[int, Route]]:
        """Route each wanted subject from its sender to its place in the receiver's table."""
        for address, places in split_by(senders).items():
            sender = self.actors[address]
            everything = np.array_equal(wanted[places], sender.subjects)
            take = None if everything else np.searchsorted(sender.subjects, wanted[places])
            yield address, Route(receiver.address, take, places)

    def _join_tiers(self, decider: Ints) -> None:
        trees = self.world.trees
        linked = {a.address: a for a in self.actors if isinstance(a, LinkedCenters)}
        for centers in linked.values():
            heads = trees.children(centers.subjects)[0]
            for address, route in self._routes(centers, heads, decider[heads]):
                linked[address].uplinks.append(route)
            parents = trees.parent[centers.subjects]
            led = np.flatnonzero(parents != NONE)
            for address, route in self._routes(centers, parents[led], decider[parents[led]]):
                linked[address].routes.append(route._replace(rows=led[route.rows]))

    def _users(self, region: int, rows: Ints, attack_index: int) -> SecondaryUsers:
        world, scenario, groups = self.world, self.scenario, self.world.row_group[rows]
        attack = None if attack_index == NONE else scenario.attacks[attack_index]
        heard = world.heard.of(rows)
        covering = world.covering.of(groups) if attack and "truth" in attack.knows else None
        primaries = np.union1d(heard.primary, (covering or heard).primary)
        sensors = world.sensors(rows, primaries)
        if attack is None:
            users = SecondaryUsers(rows, sensors)
        else:
            truth = None if covering is None else world.hearing(covering, primaries)
            clique, snr = world.liars.clique[sensors.user], world.claimed_snr[rows]
            users = MaliciousUsers(rows, sensors, attack, clique, snr, truth)
        self._add(region, users)
        self.listeners[region].append((users, primaries))
        return users

    def _panel(self, groups: Ints, rows: Ints, bounds: Ints) -> Panel:
        world, users = self.world, self.world.row_user[rows]
        knows = {fact for rule in self.scenario.fusion for fact in rule.knows}
        return Panel(
            self.scenario.detector,
            bounds,
            users,
            world.center_snr[rows],
            world.covering.any(groups),
            world.liars.attack[users] != NONE,
            _positions=world.network.positions(users) if "positions" in knows else None,
            _links=world.links(rows, bounds) if "links" in knows else None,
            _primaries=world.primary_snr(rows, bounds) if "primaries" in knows else None,
        )

    def _fuser(self, rules: list[tuple[BatchRule, State]], panel: Panel) -> Fuser:
        scenario, estimates = self.scenario, self.scenario.snr_knowledge == "estimated"
        return Fuser(
            rules, panel, scenario.slots, scenario.log.trust_slots, estimates_snr=estimates
        )

    def _centers(self, region: int, groups: Ints) -> tuple[Actor, Ints]:
        """Return the actor of some groups of one height, and the rows whose reports it takes."""
        world, scenario = self.world, self.scenario
        rows, bounds = take_runs(world.bounds, groups)
        panel, covering = self._panel(groups, rows, bounds), world.covering.of(groups)
        minutes = Minutes(panel, world.group_center[groups], world.group_channel[groups])
        primaries, delay = np.unique(covering.primary), ticks(scenario.control.delay_s)
        truth = world.hearing(covering, primaries)
        plain = not world.trees.top and all(rule.needs_center for rule in scenario.fusion)
        if plain and not len(world.outages.of(minutes.center).row):
            fuser = self._fuser(self.rules, panel)
            centers = FusionCenters(
                groups, fuser, minutes, primaries, truth, delay, self._snr_at(rows)
            )
        else:
            centers, rows = self._linked_centers(groups, rows, minutes, primaries, truth)
        self._add(region, centers)
        self.listeners[region].append((centers, primaries))
        return centers, rows

    def _snr_at(self, rows: Ints) -> Callable[[int], Floats] | None:
        """Return how a center keeps up with its users' SNRs as they move, if it is told them."""
        world, scenario = self.world, self.scenario
        if not world.motion or scenario.snr_knowledge == "estimated":
            return None
        near, attack = world.near.of(rows), world.liars.attack[world.row_user[rows]]
        hearing = world.hearing(near, np.unique(near.primary))
        claims = [(attack == index, each) for index, each in enumerate(scenario.attacks)]
        return partial(claimed_snr, hearing, claims * (scenario.snr_knowledge == "reported"))

    def _linked_centers(
        self, groups: Ints, rows: Ints, minutes: Minutes, primaries: Ints, truth: Hearing
    ) -> tuple[LinkedCenters, Ints]:
        world, scenario, trees = self.world, self.scenario, self.world.trees
        all_rows, all_bounds = world.beneath(groups)
        whole = self._panel(groups, all_rows, all_bounds)
        # A head weighs its reports whenever a center above it has a primary to protect.
        matters = world.covering.any(trees.root[groups]) & (np.diff(minutes.panel.bounds) > 0)
        own = replace(minutes.panel, covered=matters)
        central = [(rule, model) for rule, model in self.rules if rule.needs_center]
        known = scenario.snr_knowledge != "estimated"
        bars = [
            (bar(rule, model, own, knows_snr=known), bar(rule, model, whole, knows_snr=known))
            for rule, model in (central if trees.top else ())
        ]
        height, children = int(trees.height[groups[0]]), trees.children(groups)[1]
        tier, peers = Tier(height, trees.top, children, whole.covered, bars), None
        if places := [place for place, rule in enumerate(scenario.fusion) if not rule.needs_center]:
            fuser = self._fuser([self.rules[place] for place in places], whole)
            peers, rows = Peers(places, fuser, np.flatnonzero(np.isin(all_rows, rows))), all_rows
        plain = groups, self._fuser(central, own), minutes, primaries, truth
        parts = tier, peers, world.outages, scenario.control, scenario.seed
        return LinkedCenters(plain, *parts), rows

    def _learners(self) -> None:
        from crnsim.actors.learning.casting import data_period, learning_users

        listeners: Listeners = defaultdict(list)
        for region, users in learning_users(self.world, self.region_of):
            self._add(region, users)
            self.listeners[region].append((users, users.sensors.primaries))
            listeners[region].append((users, users.subjects))
        self._primaries(listeners, partial(PrimaryTransmitters, data_period(self.scenario)))

    def _packets(self, mesh: MeshMaker, reporter: Ints, decider: Ints) -> None:
        users, turns, scenario = mesh.layout.users, mesh.layout.turns, self.scenario
        listeners: Listeners = defaultdict(list)
        regions: dict[int, MeshRadios] = {}
        for region, some in split_by(self.region_of[users]).items():
            radios, heeded = mesh.radios(users[some])
            self._add(region, radios)
            regions[region] = radios
            listeners[region].append((radios, radios.subjects))
            if mesh.heeds_centers:
                self._connect(radios, heeded, decider[heeded])
            else:
                for address, route in self._routes(radios, heeded, reporter[heeded]):
                    sensors = self.actors[address]
                    assert isinstance(sensors, SecondaryUsers)
                    sensors.own_routes.append(route)
        # A primary's receiver is in the primary's region, or else in the first that disturbs it.
        home = self.region_of.copy()
        for region, radios in regions.items():
            home[radios.subjects[home[radios.subjects] == NONE]] = region
            for other in np.unique(self.region_of[radios.stack.local]).tolist():
                if other != region:
                    watched = np.isin(regions[other].stack.local, radios.stack.local)
                    regions[other].borders.append(Border(radios.address, watched))
        heard, receiver = np.unique(self.world.near.primary), np.empty(len(home), int)
        for region, some in split_by(home[heard]).items():
            receivers = PrimaryReceivers(
                heard[some], turns, scenario.access.limit_db, scenario.log.access_slots
            )
            self._add(region, receivers)
            listeners[region].append((receivers, heard[some]))
            receiver[heard[some]] = receivers.address
        for radios in regions.values():
            for address, take in split_by(receiver[radios.subjects]).items():
                rows = np.searchsorted(self.actors[address].subjects, radios.subjects[take])
                radios.routes.append(Route(address, take, rows))
        self._primaries(listeners, partial(PrimaryTransmitters, turns))

    def _primaries(self, by_region: Listeners, make: Callable[..., PrimaryUsers]) -> None:
        world, network, scenario = self.world, self.world.network, self.scenario
        speaker = np.empty(len(network), int)
        home = np.where(network.role == Role.PRIMARY, self.region_of, NONE)

        def place(region: int, senders: Ints) -> None:
            for index, some in split_by(world.liars.attack[senders]).items():
                nodes = senders[some]
                activity, channels = scenario.primary, network.channel[nodes]
                if index != NONE and isinstance(attack := scenario.attacks[index], Emulation):
                    activity, channels = attack.activity, np.full(len(nodes), attack.channel)
                actor = make(scenario.seed, activity, nodes, channels, world.outages)
                self._add(region, actor)
                speaker[nodes] = actor.address

        primaries = network.having(Role.PRIMARY)
        for region, some in split_by(self.region_of[primaries]).items():
            if region != NONE:
                place(region, primaries[some])
        for region, listeners in by_region.items():
            wanted = np.unique(np.concatenate([nodes for _, nodes in listeners]))
            if len(copied := wanted[home[wanted] == NONE]):
                place(region, copied)
            for listener, nodes in listeners:
                self._connect(listener, nodes, speaker[nodes])
