"""Malicious secondary users: they sense like the honest ones, and report what suits them."""

import numpy as np

from crnsim.actors.actor import Stage
from crnsim.actors.attacks import Attack, Readings
from crnsim.actors.center import FusionCenters
from crnsim.actors.primary import Hearing
from crnsim.actors.secondary import SecondaryUsers, Sensors
from crnsim.actors.sensing.detector import check_snr
from crnsim.sim.arrays import Bools, Floats, Ints, Keys, State
from crnsim.sim.clock import Block
from crnsim.sim.control import carry
from crnsim.sim.draws import streams


class MaliciousUsers(SecondaryUsers):
    """The users of a region that follow one attack."""

    def __init__(
        self,
        rows: Ints,
        sensors: Sensors,
        attack: Attack,
        clique: Ints,
        snr: Floats,
        truth: Hearing | None,
    ) -> None:
        super().__init__(rows, sensors)
        self._attack, self._clique, self._truth = attack, clique, truth
        check_snr(snr)
        self._snr = snr.astype(np.float32)[:, None]
        self._keys: dict[tuple[str, bool], Keys] = {}

    def start(self) -> State:
        with self._attack.blamed(0):
            memory = self._attack.start(len(self.subjects))
        return {"attack": memory, "decision": np.full(self._snr.shape, np.nan, np.float32)}

    def tell(self, stage: Stage, energy: Floats, signals: Floats, block: Block) -> Floats:
        sensors, memory = self.sensors, self.state["attack"]
        if sensors.hearing.moving:
            claimed = self._attack.claim(sensors.hearing.at(block.first).strongest())
            self._snr = claimed.astype(np.float32)[:, None]
        readings = Readings(
            energy, self._snr, sensors.detector, sensors.propagation, block, memory, self._streams
        )
        if self._truth is not None:
            readings._pu_active = self._truth.at(block.first).any_active(signals)
        if "decisions" in self._attack.knows:
            readings._last_decision = self._listen(stage)
        with self._attack.blamed(block.first):
            return self._attack.report(readings)

    def _streams(self, purpose: str, shared: bool) -> Keys:
        if (purpose, shared) not in self._keys:
            who = self._clique if shared else self.sensors.user
            name = f"attack/{self._attack.label}/{purpose}"
            self._keys[purpose, shared] = streams(
                self.sensors.seed, name, who, self.sensors.channel
            )
        return self._keys[purpose, shared]

    def _listen(self, stage: Stage) -> Floats:
        """Take in the centers' broadcasts, and return the newest decision that each row has."""
        control, newest = self.sensors.control, self.state["decision"]
        for message in stage.mail.collect(self.address, FusionCenters.topic, stage.now):
            keys = self._streams("broadcast received", False)[message.rows]
            slot = message.tick // stage.timetable.slot
            heard = carry(message.values, keys, slot, control.loss, control.corruption, None)
            heard = self.sensors.outages.of(message.rows).blank(heard, Block(slot, 1))
            newest[message.rows] = np.where(np.isnan(heard), newest[message.rows], heard)
        return np.array(newest)


def claimed_snr(hearing: Hearing, liars: list[tuple[Bools, Attack]], slot: int) -> Floats:
    """Return each row's SNR in a slot, as the given rows of liars, and the others, report it."""
    snr = hearing.at(slot).strongest()
    for rows, attack in liars:
        snr[rows] = attack.claim(snr[rows])
    return snr
