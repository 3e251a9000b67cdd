"""Running a rule over blocks of reports, inside a simulation or without one."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from crnsim.actors.behaviour import checked
from crnsim.actors.fusion import estimation, probation
from crnsim.actors.fusion.reports import Panel, Reports
from crnsim.actors.fusion.rule import BatchRule
from crnsim.actors.sensing import Detector
from crnsim.actors.sensing.detector import check_snr
from crnsim.sim.arrays import Bools, Floats, Ints, State
from crnsim.sim.clock import Block, windows
from crnsim.sim.errors import InputError
from crnsim.sim.fastmath import ZERO, f32
from crnsim.sim.jit import kernel

_SNRS_TO_TRAIN_ON = 2000
_KEPT_FREE_BYTES = 16 << 20
# Minus infinity is kept for the groups that no primary covers.
_LOWEST_SCORE = f32(-1e38)


class Verdicts(NamedTuple):
    """What a rule made of a block."""

    scores: Floats  # [group, slot]; 0 or more is busy
    rated_slots: Ints  # the last slot of each window that ended
    trust: Floats  # [window, row]


class Spell(NamedTuple):
    """Some slots, the SNRs that the center assumed in them, and each rule's verdicts."""

    block: Block
    snr: Floats
    verdicts: list[Verdicts]


def train(rule: BatchRule, detector: Detector, snr: Floats) -> State:
    """Return a rule's model for a network whose users have these SNRs."""
    check_snr(snr)
    heard = snr[snr > 0] if snr.any() else np.zeros(1)
    with rule.blamed(0):
        return rule.train(detector, heard[:: -(-len(heard) // _SNRS_TO_TRAIN_ON)])


class Fuser:
    """Applies rules to the same reports, and settles the cases that no rule decides."""

    def __init__(
        self,
        rules: list[tuple[BatchRule, State]],
        panel: Panel,
        slots: int,
        trust_slots: int,
        *,
        estimates_snr: bool,
    ) -> None:
        self._rules, self._slots, self._trust_slots = rules, slots, trust_slots
        self._estimates_snr = estimates_snr and len(panel.user) > 0
        self._know(panel)

    def _know(self, panel: Panel) -> None:
        check_snr(panel.snr)
        self._informed, self.panel = panel, replace(panel, _liars=None)

    def assume(self, snr: Floats, covered: Bools | None = None) -> None:
        """Take these as the rows' SNRs, and as the groups that primaries cover, from now on."""
        covered = self.panel.covered if covered is None else covered
        self._know(replace(self._informed, snr=snr, covered=covered))

    def _panel_for(self, rule: BatchRule) -> Panel:
        return self._informed if "liars" in rule.knows else self.panel

    def start(self) -> State:
        # glibc keeps twice as much free memory as the largest block that was ever freed. Without
        # this one, it would return a rule's working arrays to the system after every block.
        np.empty(_KEPT_FREE_BYTES // 2, np.uint8)
        state: State = {"rules": {}}
        for rule, model in self._rules:
            with rule.blamed(0):
                state["rules"][rule.label] = rule.start(self._panel_for(rule), model)
        return state | {"estimates": estimation.start(self.panel)} if self._estimates_snr else state

    def fuse(self, values: Floats, block: Block, state: State) -> Iterator[Spell]:
        """Score a block of reports, shaped [row, slot], in spells over which the SNRs stand."""
        if not self._estimates_snr:
            yield self._spell(values, block, state)
            return
        estimates = state["estimates"]
        for part, ends in estimation.spells(block):
            if self.panel.snr is not estimates["snr"]:
                self.assume(estimates["snr"])
            reports = np.ascontiguousarray(values[part.columns_in(block)])
            yield self._spell(reports, part, state)
            estimation.observe(self.panel, reports, part, estimates)
            if ends:
                estimates["snr"] = estimation.estimate(self.panel, estimates)

    def _spell(self, values: Floats, block: Block, state: State) -> Spell:
        found = [
            self._apply(rule, values, block, state["rules"][rule.label]) for rule, _ in self._rules
        ]
        return Spell(block, self.panel.snr, found)

    def _apply(self, rule: BatchRule, values: Floats, block: Block, state: State) -> Verdicts:
        panel, rates = self._panel_for(rule), rule.rates_users
        scores = np.empty((len(panel.covered), block.length), f32)
        rated_slots, trust, spare = [], [], probation.spare_state(rule, block, state)
        with rule.blamed(block.first):
            for part in windows(block, self._trust_slots) if rates else [block]:
                span = part.columns_in(block)
                scored = rule.fuse(Reports(np.ascontiguousarray(values[span]), panel, part, state))
                scores[span] = checked(scored, scores[span].shape, "scores by group and slot")
                if rates and (part.end % self._trust_slots == 0 or part.end == self._slots):
                    rated_slots.append(part.end - 1)
                    trust.append(np.array(rule.rate(panel, state), f32))
            if spare is not None:
                probation.try_out(rule, values, panel, spare, scores)
        _settle(scores, values, panel.bounds, panel.covered)
        shape = len(trust), len(panel.user)
        return Verdicts(scores, np.array(rated_slots, int), np.array(trust, f32).reshape(shape))


@kernel
def _settle(scores: Floats, values: Floats, bounds: Ints, covered: Bools) -> None:
    """With no primary to protect, declare idle. With no report or no score, declare busy."""
    heard = np.empty(values.shape[1], np.int32)
    for group in range(len(scores)):
        heard[:] = 0
        for row in range(bounds[group], bounds[group + 1]):
            silent = 0
            for i in range(len(heard)):
                heard[i] |= values[row, i] == values[row, i]
                silent += heard[i] == 0
            if not silent:
                break
        for i in range(len(heard)):
            score = scores[group, i]
            score = score if (heard[i] != 0) & (score == score) else ZERO
            scores[group, i] = max(score, _LOWEST_SCORE) if covered[group] else -np.inf


def fuse_arrays(
    rule: BatchRule | str, energy: ArrayLike, snr_db: ArrayLike | None, detector: Detector
) -> Floats:
    """Return a rule's score in each slot for one center's reports, shaped [user, slot].

    With None for ``snr_db``, the SNRs are estimated from the reports.
    """
    rule, values = BatchRule.parse(rule), np.ascontiguousarray(energy, f32)
    if values.ndim != 2 or not values.size:
        raise InputError(f"must be shaped [user, slot], got shape {values.shape}", "energy")
    users, slots = values.shape
    if snr_db is None:
        snr = np.full(users, estimation.first_guess(detector))
    elif np.shape(snr_db) not in ((), (users,)) or np.isnan(snr_db).any():
        raise InputError(f"must be one number, or one for each of the {users} users", "snr_db")
    else:
        snr = 10 ** (np.full(users, snr_db, float) / 10)
    panel = Panel(detector, np.array([0, users]), np.arange(users), snr, np.array([True]))
    rules = [(rule, train(rule, detector, snr))]
    fuser = Fuser(rules, panel, slots, slots, estimates_snr=snr_db is None)
    spells = fuser.fuse(values, Block(0, slots), fuser.start())
    return np.concatenate([spell.verdicts[0].scores[0] for spell in spells])
