"""What a run's folder says about the reports that the run kept."""

import os
import warnings
from collections import deque
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from crnsim.actors.fusion.reports import Panel
from crnsim.sim import log, manifest
from crnsim.sim.arrays import Ints
from crnsim.sim.errors import InputError
from crnsim.topologies.network import ROLE_NAMES, Role


@dataclass(frozen=True)
class Origin:
    """The run that wrote the reports. Its nodes are numbered from 0 with no gaps."""

    scenario: dict[str, Any]
    independent_centers: bool
    nodes: pa.Table
    edges: pa.Table

    @property
    def facts(self) -> set[str]:
        """What it can tell a rule that ``knows`` more than the reports."""
        placed = self.nodes["x"].null_count < len(self.nodes)
        return {"liars", "links", *["positions"] * placed}

    @cached_property
    def centers(self) -> Ints:
        roles = np.asarray(self.nodes["role"].cast(pa.string()))
        return np.flatnonzero(roles == ROLE_NAMES[Role.FUSION])

    @property
    def has_tiers(self) -> bool:
        return bool(self.nodes["center"].take(self.centers).null_count < len(self.centers))

    def inform(self, panel: Panel, wanted: set[str]) -> Panel:
        """Return a panel that also holds the wanted facts."""
        users = self.nodes.take(panel.user)
        return replace(
            panel,
            _liars=np.asarray(users["attack"].is_valid()),
            _positions=np.column_stack((users["x"], users["y"])) if "positions" in wanted else None,
            _links=self._links(panel) if "links" in wanted else None,
        )

    @cached_property
    def _adjacency(self) -> Any:
        ends, nodes = tuple(map(np.asarray, self.edges.columns)), len(self.nodes)
        one_way = sparse.csr_array((np.ones(len(self.edges), bool), ends), (nodes, nodes))
        return one_way + one_way.T

    def _links(self, panel: Panel) -> Ints:
        links = [np.zeros((0, 2), np.int64)]
        for rows, group in panel.singles:
            within = sparse.triu(self._adjacency[group.user][:, group.user], 1)
            links.append(np.column_stack(within.nonzero()) + rows.start)
        return np.asarray(np.unique(np.concatenate(links), axis=0))


def find_run(path: Path) -> tuple[Path, Origin | None]:
    """Return where the reports are, and their run if the path is a run or its reports folder."""
    folder = path.parent if path.name == "reports" and os.path.isdir(path) else path  # noqa: PTH112
    if not os.path.isfile(folder / manifest.NAME):  # noqa: PTH113  # Path's may raise.
        return path, None
    facts = manifest.read(folder)
    if "reports" not in facts["tables"]:
        raise InputError("kept no reports; set log.reports = true in its scenario", str(folder))
    deque(log.read_batches(folder, "reports"), 0)  # Refuses parts that are lost or damaged.
    nodes, edges = (
        pa.Table.from_batches(log.read_batches(folder, name), log.SCHEMAS[name])
        for name in ("nodes", "edges")
    )
    origin = Origin(facts["scenario"], facts["independent_centers"], nodes, edges)
    if origin.has_tiers or origin.scenario.get("failures"):
        warnings.warn(
            f"{folder} had tiers of centers or failures; here every center decides alone and "
            "never fails, so decisions may differ from the run's",
            stacklevel=2,
        )
    return folder / "reports", origin
