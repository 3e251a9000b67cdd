"""Honest secondary users: they sense, and report what they measured."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crnsim.actors.actor import DECISION, Actor, Life, Stage
from crnsim.actors.failures import NO_OUTAGES, Outages
from crnsim.actors.primary import Hearing, PrimaryUsers
from crnsim.actors.sensing import Detector
from crnsim.actors.sensing.detector import check_snr
from crnsim.sim.arrays import Floats, Ints, Keys, State, owners
from crnsim.sim.clock import Block, ticks
from crnsim.sim.control import Control, carry
from crnsim.sim.draws import streams, substreams, uniform_at
from crnsim.sim.messages import Route
from crnsim.sim.propagation import Propagation


@dataclass(frozen=True)
class Sensors:
    """Some users' radios, with one row for each user and channel."""

    seed: int
    detector: Detector
    propagation: Propagation
    control: Control
    user: Ints
    channel: Ints
    primaries: Ints  # the nodes whose signals they receive
    hearing: Hearing
    outages: Outages = NO_OUTAGES

    def __post_init__(self) -> None:
        check_snr(self.hearing.gain)

    def streams(self, purpose: str) -> Keys:
        return streams(self.seed, purpose, self.user, self.channel)

    @cached_property
    def _noise_keys(self) -> Keys:
        return self.streams("noise")

    @cached_property
    def _link_keys(self) -> Keys:
        listener = self.user[owners(self.hearing.bounds)]
        return streams(self.seed, "fading", listener, self.primaries[self.hearing.source])

    def sense(self, signals: Floats, block: Block, *, whole: bool) -> Floats:
        """Return each row's statistic. ``whole`` promises that no signal fills part of a window."""
        fades = self.propagation.fades(self._link_keys, block)
        if not whole and (partial := (signals > 0) & (signals < 1)).any():
            link, slot = np.nonzero(partial[self.hearing.source])
            filled = signals[self.hearing.source[link], slot].astype(float)
            draws = uniform_at(substreams(self._link_keys[link], 2), block.first + slot)
            if fades is None:
                fades = np.ones((len(self._link_keys), block.length), np.float32)
            fades[link, slot] *= self.detector.partial_share(filled, draws) / filled
        hearing = self.hearing.at(block.first)
        if hearing is not self.hearing:
            check_snr(hearing.gain)
        return self.detector.measure(hearing.power(signals, fades), self._noise_keys, block)


class SecondaryUsers(Actor):
    """Sense at the start of each slot, and send the result to their centers."""

    topic = "report"

    def __init__(self, rows: Ints, sensors: Sensors) -> None:
        super().__init__(rows)
        self.sensors = sensors
        #: To their own radios, where no center decides for them.
        self.own_routes: list[Route] = []

    def correspondents(self) -> list[int]:
        return [route.receiver for route in self.routes + self.own_routes]

    def start(self) -> State:
        return {}

    def live(self, stage: Stage, first_slot: int) -> Life:
        sensors, control, timetable = self.sensors, self.sensors.control, stage.timetable
        keys, delay = sensors.streams("report"), ticks(control.delay_s)
        wait = timetable.deadline - timetable.sensing
        missing = control.missing(wait)
        span = None if sensors.detector.report == "vote" else sensors.detector.span
        for block in timetable.blocks(first_slot):
            yield stage.until(block, timetable.sensing)
            signals = self.receive(stage, PrimaryUsers.topic, len(sensors.primaries), block)
            energy = sensors.sense(signals, block, whole=timetable.sensing == 1)
            if self.own_routes:
                self.send(stage, sensors.detector.vote(energy), 1, self.own_routes, DECISION)
            sent = sensors.outages.blank(self.tell(stage, energy, signals, block), block)
            if delay <= wait:
                self.send(
                    stage, carry(sent, keys, block.first, missing, control.corruption, span), delay
                )
            del signals, energy, sent  # or every waiting region would hold on to its last block

    def tell(self, stage: Stage, energy: Floats, signals: Floats, block: Block) -> Floats:
        """Return what to report."""
        return self.sensors.detector.send(energy)
