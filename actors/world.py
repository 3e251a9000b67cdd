"""A scenario worked out as arrays, before it is cut into regions."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from crnsim.actors.attacks import Emulation
from crnsim.actors.behaviour import checked
from crnsim.actors.failures import Outages
from crnsim.actors.fusion.estimation import first_guess
from crnsim.actors.liars import choose_liars, warn_of_idle
from crnsim.actors.mobility import Motion, MovingSignals
from crnsim.actors.primary import Hearing
from crnsim.actors.scenario import Scenario
from crnsim.actors.secondary import Sensors
from crnsim.sim.arrays import Bools, Floats, Ints, bounds_of, owners, take_runs
from crnsim.sim.clock import TICKS_PER_S, ticks
from crnsim.sim.errors import InputError
from crnsim.sim.limits import require_memory
from crnsim.topologies import Topology
from crnsim.topologies.network import NONE, USERS, Role
from crnsim.topologies.signals import find_emulated, find_signals, require_positions
from crnsim.topologies.trees import Trees

if TYPE_CHECKING:
    from crnsim.actors.mesh.layout import Layout
    from crnsim.actors.negotiation.exchange import Exchange

_BYTES_A_ROW = 200
_PRIMARIES_TOLD_APART = 8


@dataclass(frozen=True)
class Sources:
    """For each of some listeners, the primaries that reach it, in ascending order."""

    bounds: Ints
    primary: Ints
    gain: Floats
    covers: Bools | None = None
    user: Ints | None = None  # who receives each, where users move

    def of(self, listeners: Ints) -> "Sources":
        links, bounds = take_runs(self.bounds, listeners)
        columns = self.primary, self.gain, self.covers, self.user
        return Sources(bounds, *(cast(Any, None if c is None else c[links]) for c in columns))

    def any(self, listeners: Ints) -> Bools:
        return np.asarray(self.bounds[listeners + 1] > self.bounds[listeners])


class World:
    """A group is one channel at one center, and a row is one user in a group.

    Rows are ordered by center, channel and user, so the rows of a group lie together.
    """

    snr: Floats
    near: Sources  # the primaries that each row hears
    heard: Sources  # and the emulators too

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, channels = scenario, scenario.channels
        if isinstance(scenario.topology, Topology):
            self._require_room(scenario.topology.size(channels)[0])
        network, self.games = scenario.network()
        self.network = network
        self._require_room(len(network))
        centers, users = network.having(Role.FUSION), network.users()
        if not len(users):
            raise InputError('has no node with the role "secondary" or "malicious"', "topology")
        if not len(centers) and (scenario.fusion or scenario.log.reports):
            raise InputError('has no fusion center; add a node with the role "fusion"', "topology")

        if not len(centers):  # The users still need rows, to sense for themselves.
            centers = np.array([NONE])
        users = users[np.argsort(network.center[users], kind="stable")]
        cell_bounds = np.searchsorted(network.center[users], np.append(centers, len(network)))
        cell, self.group_channel = np.divmod(np.arange(len(centers) * channels), channels)
        self.group_center = centers[cell]
        members, self.bounds = take_runs(cell_bounds, cell)
        self.row_user, self.row_group = users[members], owners(self.bounds)
        self.trees = Trees.of_groups(network, channels)
        self.outages = Outages.by_node(scenario.failures, network, scenario.slot_s)
        self._check_hierarchy()
        self._check_rules()
        self.motion = self._motion()
        self._wire_primaries()

        strength = np.bincount(self.row_user, self.snr, len(network))
        none = isinstance(scenario.topology, Topology) and scenario.topology.marks_nobody
        self.liars = choose_liars(
            network, scenario.attacks, strength, scenario.seed, none_meant=none
        )
        warn_of_idle(network, self.liars)
        self.claimed_snr = self.snr.copy()
        for index, attack in enumerate(scenario.attacks):
            lying = self.liars.attack[self.row_user] == index
            with attack.blamed(0):
                claimed = attack.claim(self.snr[lying])
                checked(claimed, self.snr[lying].shape, "an SNR for each that it is given")
                self.claimed_snr[lying] = claimed
            if isinstance(attack, Emulation):
                self._wire_emulators(attack, np.flatnonzero(self.liars.attack == index))

    @cached_property
    def center_snr(self) -> Floats:
        """Each row's SNR as its center first takes it to be."""
        if self.scenario.snr_knowledge == "estimated":
            return np.full(len(self.snr), first_guess(self.scenario.detector))
        return self.snr if self.scenario.snr_knowledge == "known" else self.claimed_snr

    def exchange(self, layout: "Layout | None") -> "Exchange | None":
        """Work out the scenario's markets, if it has any."""
        if not self.scenario.market:
            return None
        from crnsim.actors.negotiation.exchange import Exchange

        return Exchange(self, layout.turns if layout else None)

    def _require_room(self, nodes: int) -> None:
        state = sum(rule.bytes_a_row() for rule in self.scenario.fusion)
        require_memory(
            nodes * self.scenario.channels * (_BYTES_A_ROW + state),
            f"{nodes:,} nodes on {self.scenario.channels:,} channel(s)",
            "use fewer nodes, channels or rules",
        )

    def _motion(self) -> Motion | None:
        scenario, network = self.scenario, self.network
        if not scenario.mobility:
            return None
        fixed = {
            "a hierarchy of centers": self.trees.top,
            "a center that fails": (network.role[self.outages.row] == Role.FUSION).any(),
            "emulation": any(isinstance(attack, Emulation) for attack in scenario.attacks),
        }
        for rule in scenario.fusion:
            fixed[rule.label] = set(rule.knows) - {"liars"}
        for what, present in fixed.items():
            if present:
                raise InputError(f"cannot be combined with {what}", "mobility")
        range_m = getattr(scenario.topology, "range_m", None)
        return scenario.mobility.motion(network, scenario.seed, scenario.slot_s, range_m)

    def _check_hierarchy(self) -> None:
        timetable, delay = self.scenario.timetable(1), ticks(self.scenario.control.delay_s)
        top, wait = self.trees.top, timetable.deadline - timetable.sensing
        if (needed := timetable.deadline + top * (wait + delay)) >= timetable.slot:
            raise InputError(
                f"is too short for {top + 1} tiers of centers, whose evidence takes "
                f"{needed / TICKS_PER_S:g} s to go up and come down; "
                "lengthen it, or shorten control.deadline_s and control.delay_s",
                "slot_s",
            )

    def _check_rules(self) -> None:
        for rule in self.scenario.fusion:
            if "positions" in rule.knows:
                require_positions(self.network, self.row_user, f"{rule.label} needs every user's")
            if "links" in rule.knows and not len(self.neighbours[1]):
                raise InputError(
                    f"has no edge between two users, which {rule.label} needs; "
                    "add some to the graph, or give the generator a range_m that reaches",
                    "topology",
                )

    @cached_property
    def neighbours(self) -> tuple[Ints, Ints]:
        """The bounds of each node's neighbours among the users, and those neighbours."""
        user, other = self.network.joined(USERS, USERS)
        sizes = np.bincount(user, minlength=len(self.network))
        return bounds_of(sizes), other[np.lexsort((other, user))]

    def links(self, rows: Ints, bounds: Ints) -> Ints:
        """Return the pairs of places among ``rows``, in one run, whose users share an edge."""
        users, run, nodes = self.row_user[rows], owners(bounds), len(self.network)
        entries, starts = take_runs(self.neighbours[0], users)
        place, keys = owners(starts), run * nodes + users
        wanted = run[place] * nodes + self.neighbours[1][entries]
        other = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        linked = (keys[other] == wanted) & (place < other)
        return np.column_stack((place[linked], other[linked]))

    def primary_snr(self, rows: Ints, bounds: Ints) -> Floats:
        """Return the rows' SNRs by primary, as ``Panel.primaries`` describes them."""
        heard, nodes = self.heard.of(rows), len(self.network)
        place, roots = owners(heard.bounds), self.trees.root[self.row_group[rows]]
        root, roots = roots[place], np.unique(roots)
        covering = self.covering.of(roots)
        covers = roots[owners(covering.bounds)] * nodes + covering.primary
        kept = np.isin(root * nodes + heard.primary, covers)
        place, gain = place[kept], heard.gain[kept]
        pairs = owners(bounds)[place] * nodes + heard.primary[kept]
        pairs, pair = np.unique(pairs, return_inverse=True)
        run, rank = pairs // nodes, np.empty(len(pairs), int)
        order = np.lexsort((-np.bincount(pair, gain), run))
        rank[order] = np.arange(len(run)) - np.searchsorted(run, run)
        column = np.minimum(rank, _PRIMARIES_TOLD_APART - 1)[pair]
        table = np.zeros((len(rows), column.max(initial=0) + 1), "f4")
        np.add.at(table, (place, column), gain)
        return table

    def beneath(self, groups: Ints) -> tuple[Ints, Ints]:
        """Return the rows in and under each of some groups, by user, and their bounds."""
        members, starts = self.trees.members(groups)
        rows, bounds = take_runs(self.bounds, members)
        return rows[np.lexsort((self.row_user[rows], owners(bounds[starts])))], bounds[starts]

    @cached_property
    def row_of(self) -> Ints:
        """The row of each node and channel."""
        row_of = np.full((len(self.network), self.scenario.channels), NONE)
        row_of[self.row_user, self.group_channel[self.row_group]] = np.arange(len(self.row_user))
        return row_of

    def sensors(self, rows: Ints, primaries: Ints) -> Sensors:
        """Return the radios of some rows, which are sent the signals of these primaries."""
        scenario, users = self.scenario, self.row_user[rows]
        return Sensors(
            scenario.seed,
            scenario.detector,
            scenario.propagation,
            scenario.control,
            users,
            self.group_channel[self.row_group[rows]],
            primaries,
            self.hearing(self.heard.of(rows), primaries),
            self.outages.of(users),
        )

    def hearing(self, sources: Sources, primaries: Ints) -> Hearing:
        """Return sources as a listener holds them, given the primaries whose signals it gets."""
        places = np.searchsorted(primaries, sources.primary)
        return Hearing(sources.bounds, places, sources.gain, sources.covers, self._moving(sources))

    def _moving(self, sources: Sources) -> MovingSignals | None:
        if self.motion is None or sources.user is None:
            return None
        ends = sources.user, sources.primary, self.network.power_dbm[sources.primary]
        return MovingSignals(self.motion, self.scenario.propagation, *ends, sources.covers is None)

    def _wire_emulators(self, attack: Emulation, nodes: Ints) -> None:
        """Add to what rows hear, and to nothing that centers know or are judged on."""
        scenario, heard = self.scenario, self.heard
        signals = find_emulated(
            self.network, nodes, attack.power_dbm, scenario.propagation, scenario.seed
        )
        row = np.concatenate((owners(heard.bounds), self.row_of[signals.user, attack.channel]))
        source = np.concatenate((heard.primary, signals.primary))
        gain = np.concatenate((heard.gain, 10 ** (signals.snr_db / 10)), dtype="f4")
        order = np.argsort(row * len(self.network) + source)
        sizes = np.bincount(row[order], minlength=len(self.row_user))
        self.heard = Sources(bounds_of(sizes), source[order], gain[order])

    def _wire_primaries(self) -> None:
        network, scenario, rows = self.network, self.scenario, len(self.row_user)
        signals = find_signals(
            network, scenario.propagation, scenario.seed, self.motion.roam_m if self.motion else 0
        )
        row = self.row_of[signals.user, network.channel[signals.primary]]
        order = np.argsort(row * len(network) + signals.primary)
        row, primary = row[order], signals.primary[order]
        gain = 10 ** (signals.snr_db[order] / 10)
        self.near = self.heard = Sources(
            bounds_of(np.bincount(row, minlength=rows)),
            primary,
            gain.astype("f4"),
            signals.covers[order],
            signals.user[order] if self.motion else None,
        )
        self.snr = np.zeros(rows)
        moving = self._moving(self.near)
        np.maximum.at(self.snr, row, moving(0)[0] if moving else gain)
        if moving:  # A group's truth is then worked out afresh from each of its users.
            ever = signals.covers[order]
            sizes = np.bincount(self.row_group[row[ever]], minlength=len(self.group_center))
            ones = np.ones(ever.sum(), "f4")
            self.covering = Sources(bounds_of(sizes), primary[ever], ones, None, moving.user[ever])
            return

        pairs = np.unique((self.row_group[row] * len(network) + primary)[signals.covers[order]])
        group, primary = np.divmod(pairs, len(network))
        if self.trees.top:
            group, origin = self.trees.upwards(group)
            pairs = np.unique(group * len(network) + primary[origin])
            group, primary = np.divmod(pairs, len(network))
        sizes = np.bincount(group, minlength=len(self.group_center))
        self.covering = Sources(bounds_of(sizes), primary, np.ones(len(pairs), "f4"))

    @property
    def independent_centers(self) -> bool:
        """Whether no center has a parent, and no signal reaches two centers' users."""
        if self.trees.top:
            return False
        center = self.group_center[self.row_group[owners(self.heard.bounds)]]
        reached = np.zeros(len(self.network), center.dtype)
        reached[self.heard.primary] = center
        return bool((reached[self.heard.primary] == center).all())

    def describe(self) -> dict[str, Any]:
        """Return the scenario as plain data."""
        values = self.scenario.describe()
        if not isinstance(self.scenario.topology, Topology):
            from crnsim.topologies.graphs import describe

            values["topology"] = describe(self.network)
        return values
