"""Trying a user's rule on its first slots, for two mistakes that would pass as results."""

import copy
import warnings

import numpy as np

from crnsim.actors.fusion.reports import Panel, Reports
from crnsim.actors.fusion.rule import BatchRule
from crnsim.sim.arrays import Floats, State
from crnsim.sim.clock import Block

_CUT, _SLOTS = 7, 24
# Rounding may differ with an array's shape, and now and then tip a threshold within the rule.
_TOLERANCE, _MOST_TIPPED = 1e-3, 0.02


def spare_state(rule: BatchRule, block: Block, state: State) -> State | None:
    """Return a copy of the state to try the rule with, if this is the time to."""
    if block.first or block.length < _SLOTS or type(rule).__module__.startswith("crnsim."):
        return None
    try:
        return copy.deepcopy(state)
    except (TypeError, copy.Error):
        return None


def try_out(rule: BatchRule, values: Floats, panel: Panel, state: State, scores: Floats) -> None:
    """Score the first slots again in two short blocks, which must give the same ``scores``."""
    again = [
        rule.fuse(Reports(values[:, part.first : part.end].copy(), panel, part, state))
        for part in (Block(0, _CUT), Block(_CUT, _SLOTS - _CUT))
    ]
    whole, cut = scores[panel.covered], np.hstack(again)[panel.covered]
    alike = np.isclose(whole[:, :_SLOTS], cut, _TOLERANCE, _TOLERANCE, equal_nan=True)
    if (~alike).sum() > max(1, _MOST_TIPPED * alike.size):
        raise ValueError(
            "its scores change with where a block ends. A slot's score may use only that slot and "
            "earlier ones, so take no mean over a block, update the state slot by slot, and do not "
            "draw from np.random"
        )
    if whole.size and (np.isnan(whole).all() or np.array_equal(np.unique(whole), [0, 1])):
        given = "NaN" if np.isnan(whole).all() else "0 and 1"
        problem = f"{rule.label} begins with no scores but {given}, and so declares every slot busy"
        warnings.warn(f"{problem}; return False or a negative number for idle", stacklevel=1)
