"""Fusion centers: they wait for reports, decide, and write down how each rule did."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from crnsim.actors.actor import DECISION, Actor, Life, Stage
from crnsim.actors.fusion.fuser import Fuser
from crnsim.actors.minutes import Minutes
from crnsim.actors.primary import Hearing, PrimaryUsers
from crnsim.actors.secondary import SecondaryUsers
from crnsim.sim.arrays import Bools, Floats, Ints, State
from crnsim.sim.clock import Block


class FusionCenters(Actor):
    """Score every rule on the same reports, and broadcast what the first one decides."""

    topic = DECISION

    def __init__(
        self,
        groups: Ints,
        fuser: Fuser,
        minutes: Minutes,
        primaries: Ints,
        truth: Hearing,
        delay: int,
        snr_at: Callable[[int], Floats] | None = None,
    ) -> None:
        super().__init__(groups)
        self._fuser, self._minutes, self._delay = fuser, minutes, delay
        self._primaries, self._truth = primaries, truth
        self._snr_at, self._seen = snr_at, truth.gain

    def start(self) -> State:
        return self._fuser.start()

    def live(self, stage: Stage, first_slot: int) -> Life:
        for block in stage.timetable.blocks(first_slot):
            yield stage.until(block, stage.timetable.deadline)
            self._decide(stage, block)

    def _decide(self, stage: Stage, block: Block) -> None:
        values = self.receive(stage, SecondaryUsers.topic, len(self._minutes.panel.user), block)
        hearing = self._truth.at(block.first)
        if hearing.gain is not self._seen:  # Users have moved.
            self._seen, fuser = hearing.gain, self._fuser
            fuser.assume(
                self._snr_at(block.first) if self._snr_at else fuser.panel.snr,
                hearing.strongest() > 0,
            )
            self._minutes = replace(self._minutes, panel=fuser.panel)
        truth, declared = self._pu_active(stage, block), []
        for spell in self._fuser.fuse(values, block, self.state):
            columns = spell.block.columns_in(block)
            self._minutes.write(stage.tables, spell, values[columns], truth[columns])
            declared += [found.scores >= 0 for found in spell.verdicts[:1] if self.routes]
        if declared:
            self.send(stage, np.hstack(declared, dtype=np.float32), self._delay)

    def _pu_active(self, stage: Stage, block: Block) -> Bools:
        """Return the truth, which goes into the log and never to a rule."""
        signals = self.receive(stage, PrimaryUsers.topic, len(self._primaries), block)
        return self._truth.at(block.first).any_active(signals)
