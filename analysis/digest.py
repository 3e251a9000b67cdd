"""What tables and plots need of one run. Whatever several of them share is read once."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from crnsim.analysis import regret
from crnsim.analysis.metrics import check_warmup
from crnsim.sim import log
from crnsim.sim.arrays import Ints
from crnsim.sim.errors import InputError

if TYPE_CHECKING:
    from crnsim.analysis.run import Run


class AbsentError(InputError):
    """The run has nothing for a plot to show."""


class Digest:
    def __init__(self, run: "Run", warmup_slots: int = 0) -> None:
        self.run, self.warmup_slots, self.manifest = run, warmup_slots, run.manifest
        self.rules: list[str] = self.manifest["rules"]
        self.tables: list[str] = self.manifest["tables"]
        self.scenario: dict[str, Any] = self.manifest.get("scenario", {})
        self.has_learners = regret.has_learners(run)
        if self.scenario:
            check_warmup(run, warmup_slots)
        elif warmup_slots:
            raise InputError("does not apply to predictions, which have no slots", "warmup_slots")

    def require(self, table: str, problem: str) -> None:
        if table not in self.tables:
            raise AbsentError(problem)

    def knows(self, rule: int) -> list[str]:
        return list(self.scenario["fusion"][rule]["knows"])

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self.run.summary(self.warmup_slots)

    @cached_property
    def network(self) -> pd.DataFrame:
        return self.run.network(self.warmup_slots)

    @cached_property
    def fates(self) -> pd.DataFrame:
        return self.run.fates(self.warmup_slots)

    @cached_property
    def flows(self) -> pd.DataFrame:
        return self.run.flows(self.warmup_slots)

    @cached_property
    def nodes(self) -> pd.DataFrame:
        """The table ``nodes``, less the names, which may be long."""
        self.require("nodes", "this run has no nodes")
        return self.run.table("nodes", ["node", "role", "x", "y", "laid_out", "attack", "channel"])

    @cached_property
    def centers(self) -> int:
        return int((self.nodes["role"] == "fusion").sum())

    def names(self, nodes: Ints) -> dict[int, str]:
        found: dict[int, str] = {}
        for batch in log.read_batches(self.run.folder, "nodes"):
            rows = batch.filter(pa.array(np.isin(batch["node"].to_numpy(), nodes)))
            found |= zip(rows["node"].to_pylist(), rows["name"].to_pylist(), strict=True)
        return found

    @cached_property
    def raters(self) -> list[int]:
        """The numbers of the rules that rated any user."""
        rated = np.zeros(len(self.rules), bool)
        if "trust" in self.tables:
            for rule, trust in self.run.arrays("trust", "rule", "trust"):
                rated[rule[~np.isnan(trust)]] = True
        return list(np.flatnonzero(rated).tolist())

    @cached_property
    def _recorded(self) -> Ints | None:
        """A recording's own slot numbers, unless they simply count from 0."""
        if "slots" not in self.tables:
            return None
        slots = self.run.table("slots")["slot"].to_numpy()
        return None if np.array_equal(slots, np.arange(len(slots))) else slots

    def place(self, slot: Ints) -> Ints:
        """Count slots from 0. A recording's own numbers may start anywhere, and have gaps."""
        return slot if self._recorded is None else np.searchsorted(self._recorded, slot)

    @property
    def slot_label(self) -> str:
        return "Slot" if self._recorded is None else "Slot, counted from the first recorded"
