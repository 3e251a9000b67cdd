"""Centers that answer to other centers, that fail, or whose users decide without them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crnsim.actors.actor import Life, Stage
from crnsim.actors.center import FusionCenters
from crnsim.actors.failures import Outages
from crnsim.actors.fusion.additive import Additive
from crnsim.actors.fusion.fuser import Fuser, Verdicts
from crnsim.actors.fusion.reports import Panel, Reports, add_runs
from crnsim.actors.fusion.rule import BatchRule
from crnsim.actors.fusion.soft import EqualGain
from crnsim.actors.minutes import Minutes
from crnsim.actors.primary import Hearing
from crnsim.actors.secondary import SecondaryUsers
from crnsim.sim.arrays import Bools, Floats, Ints, State
from crnsim.sim.clock import Block, ticks
from crnsim.sim.control import Control, carry
from crnsim.sim.draws import streams
from crnsim.sim.fastmath import f32
from crnsim.sim.messages import Route, assemble

_EVIDENCE = "evidence"


class Bar(NamedTuple):
    """What a rule takes from a group's evidence to make its score. Both are shaped [group, 1]."""

    fixed: Floats
    each_report: Floats

    def at(self, reports: Floats) -> Floats:
        return np.asarray(self.fixed + self.each_report * reports)


def bar(rule: BatchRule, model: State, panel: Panel, *, knows_snr: bool) -> Bar:
    """Return the part of a rule's score that depends on a group as a whole, and so does not add."""
    fixed, each_report = np.zeros((2, len(panel.covered), 1), f32)
    if not isinstance(rule, Additive) or not len(panel.user):
        return Bar(fixed, each_report)
    with rule.blamed(0):
        if rule.pf is None:
            fixed[:] = rule.threshold()
        elif knows_snr:
            fixed[:] = rule.thresholds(panel, rule.start(panel, model), rule.pf)
        if isinstance(rule, EqualGain) and knows_snr:
            idle = panel.moments[0][:, None]
            each_report[panel.group] = -rule.terms(Reports(idle, panel, Block(0, 1), {}))
    return Bar(fixed, each_report)


@dataclass(frozen=True)
class Tier:
    """Where some groups stand in their hierarchies. All have the same height."""

    height: int  # steps down to the furthest head
    top: int  # the greatest height in the network
    children: Ints  # the bounds of each group's heads in the table of evidence
    covered: Bools  # whether a primary covers a user of the group, or beneath it
    bars: list[tuple[Bar, Bar]]  # by rule: for its own users, and for all beneath it too


@dataclass(frozen=True)
class Peers:
    """The rules that users run among themselves. A center only lends its name to their rows."""

    places: list[int]  # among the scenario's rules
    fuser: Fuser  # over all the users beneath each center
    own: Ints  # which of its rows report to the center itself


class LinkedCenters(FusionCenters):
    """Add the heads' evidence to their own, decide, pass the sum up, and pass decisions down."""

    def __init__(
        self,
        plain: tuple[Ints, Fuser, Minutes, Ints, Hearing],
        tier: Tier,
        peers: Peers | None,
        outages: Outages,
        control: Control,
        seed: int,
    ) -> None:
        super().__init__(*plain, ticks(control.delay_s))
        self.uplinks: list[Route] = []
        self._tier, self._peers, self._control, minutes = tier, peers, control, self._minutes
        self._down = outages.of(minutes.center)
        self._deaf = self._down.of(minutes.panel.group)
        self._up_keys = streams(seed, "evidence", minutes.center, minutes.channel)
        self._down_keys = streams(seed, "relayed decision", minutes.center, minutes.channel)

    def correspondents(self) -> list[int]:
        return [route.receiver for route in self.routes + self.uplinks]

    def start(self) -> State:
        return self._fuser.start() | ({"peers": self._peers.fuser.start()} if self._peers else {})

    def live(self, stage: Stage, first_slot: int) -> Life:
        timetable, tier, delay = stage.timetable, self._tier, self._delay
        wait = timetable.deadline - timetable.sensing
        for block in timetable.blocks(first_slot):
            yield stage.until(block, timetable.deadline + tier.height * wait)
            scores, evidence = self._score(stage, block)
            if self.uplinks and delay <= wait:
                self._forward(stage, evidence, block, self._control.missing(wait))
            descent = (tier.top - tier.height) * delay
            yield stage.until(block, timetable.deadline + tier.top * wait + descent)
            if scores:
                self.send(stage, self._relay(stage, scores[0], block), delay)

    def _score(self, stage: Stage, block: Block) -> tuple[list[Floats], Floats]:
        """Return each rule's scores, and the evidence, shaped [group, count or rule, slot]."""
        panel, peers = self._minutes.panel, self._peers
        rows = len(peers.fuser.panel.user if peers else panel.user)
        sent = self.receive(stage, SecondaryUsers.topic, rows, block)
        values = self._deaf.blank(sent[peers.own] if peers else sent, block)
        spells = list(self._fuser.fuse(values, block, self.state))
        scores = _join([spell.verdicts for spell in spells])
        evidence = np.empty(0, f32)
        if self._tier.top:
            scores, evidence = self._combine(stage, values, scores, block)
        scores = [self._down.blank(score, block, np.inf) for score in scores]
        if peers:
            agreed = peers.fuser.fuse(sent, block, self.state["peers"])
            for place, score in zip(peers.places, _join([s.verdicts for s in agreed]), strict=True):
                scores.insert(place, score)
                for spell in spells:
                    spell.verdicts.insert(place, Verdicts(score, np.empty(0, int), np.empty(0)))

        truth = self._pu_active(stage, block)
        for spell in spells:
            columns = spell.block.columns_in(block)
            for rule, score in enumerate(scores):
                spell.verdicts[rule] = spell.verdicts[rule]._replace(scores=score[columns])
            self._minutes.write(stage.tables, spell, values[columns], truth[columns])
        return scores, evidence

    def _combine(
        self, stage: Stage, values: Floats, scores: list[Floats], block: Block
    ) -> tuple[list[Floats], Floats]:
        tier = self._tier
        count = add_runs((values == values).astype(f32), self._minutes.panel.bounds)
        sums = [
            np.where(count > 0, score + own.at(count), 0)
            for score, (own, _) in zip(scores, tier.bars, strict=True)
        ]
        evidence = np.stack([count, *sums], axis=1, dtype=f32)
        if tier.height:
            arrived = stage.mail.collect(self.address, _EVIDENCE, stage.now)
            heads = assemble(arrived, tier.children[-1], evidence[0].size)
            with np.errstate(invalid="ignore"):
                evidence += add_runs(heads, tier.children).reshape(evidence.shape)
            count, *sums = evidence.swapaxes(0, 1)
            scores = [
                np.where((count > 0) & (total == total), total - whole.at(count), 0)
                for total, (_, whole) in zip(sums, tier.bars, strict=True)
            ]
        return [np.where(tier.covered[:, None], score, -np.inf) for score in scores], evidence

    def _forward(self, stage: Stage, evidence: Floats, block: Block, missing: float) -> None:
        """Send one message for each group and slot, which arrives whole or not at all."""
        count = self._down.blank(np.ascontiguousarray(evidence[:, 0]), block)
        arrives = carry(count, self._up_keys, block.first, missing, 0, None) > 0
        values = np.where(arrives[:, None], evidence, np.nan).reshape(len(evidence), -1)
        self.send(stage, values, self._delay, self.uplinks, _EVIDENCE)

    def _relay(self, stage: Stage, scores: Floats, block: Block) -> Floats:
        """Return the parent's decision where it arrived, and elsewhere the center's own."""
        control, decision = self._control, (scores >= 0).astype(f32)
        if self.uplinks:
            told = self.receive(stage, self.topic, len(self.subjects), block)
            told = carry(told, self._down_keys, block.first, control.loss, control.corruption, None)
            decision = np.where(np.isnan(told), decision, told)
        needs_no_center = self._peers and self._peers.places[0] == 0
        return decision if needs_no_center else self._down.blank(decision, block)


def _join(spells: list[list[Verdicts]]) -> list[Floats]:
    """Return each rule's scores over consecutive spells."""
    return [np.hstack([found.scores for found in rule]) for rule in zip(*spells, strict=True)]
