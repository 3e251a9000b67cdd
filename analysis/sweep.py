"""What ``crnsim.sweep`` returns, and ``crnsim.open`` for a sweep's folder."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from crnsim.analysis import sweep_statistics
from crnsim.analysis.run import Run
from crnsim.analysis.sweep_figures import LABELS
from crnsim.analysis.sweep_ledger import MANIFEST, Ledger
from crnsim.analysis.text import plain
from crnsim.sim.errors import InputError
from crnsim.sim.storage import Folder, Place

if TYPE_CHECKING:
    from crnsim.analysis.sweep_plots import SweepPlots

_OWN_COLUMNS = {
    *("point", "replication", "replications", "seed", "rule", "failure", *LABELS),
    *("runs", "core_s", "memory_bytes", "disk_bytes"),
}


def is_sweep(place: Place) -> bool:
    try:
        return MANIFEST in Folder(place, "path").list()
    except OSError:
        return False


def point_table(values: list[dict[str, Any]]) -> pd.DataFrame:
    """Number the points. A key that has the name of a sweep's own column starts ``varied_``."""
    frame = pd.DataFrame(values)
    frame = frame.rename(columns=lambda key: f"varied_{key}" if key in _OWN_COLUMNS else key)
    return frame.rename_axis("point").reset_index()


class Sweep:
    """A stored sweep, finished or not. Reading never runs code from the folder."""

    def __init__(self, place: Place) -> None:
        self.folder = Folder(place, "path")
        self._ledger = Ledger(self.folder)
        self._design = self._ledger.manifest()["design"]

    @property
    def manifest(self) -> dict[str, Any]:
        """The contents of ``sweep.json``, as they are now."""
        return self._ledger.manifest()

    @property
    def status(self) -> str:
        """One of running, complete, interrupted and failed. A killed sweep stays at running."""
        return str(self.manifest["status"])

    def points(self) -> pd.DataFrame:
        """Return each ``point`` and its varied values."""
        return point_table([point["values"] for point in self._design["points"]])

    @property
    def varied(self) -> list[str]:
        """The varied keys, as they head the columns of its tables."""
        return list(self.points().columns[1:])

    def table(self) -> pd.DataFrame:
        """Return a row for each point, replication and rule: the figures of that one run."""
        rows = [
            {key: record[key] for key in ("point", "replication", "seed")} | row
            for record in self._ledger.records()
            for row in record.get("rows", ())
        ]
        return self._with_points(rows, ["replication", "seed", "rule"])

    def summary(self, confidence: float = 0.95) -> pd.DataFrame:
        """Return a row for each point and rule: means over replications, with their intervals."""
        return self.means_of(self.table(), confidence)

    def differences(self, baseline: Mapping[str, Any], confidence: float = 0.95) -> pd.DataFrame:
        """Return what ``summary`` does, less a baseline such as ``{"rule": "ds"}``.

        The keys of ``baseline`` are ``rule``, ``point`` and those varied. Each run is compared with
        the baseline's run of the same seed, which cancels the luck that they share.
        """
        if not isinstance(baseline, Mapping) or not baseline:
            raise InputError(f"must be like {{'rule': 'ds'}}, got {baseline!r}", "baseline")
        rows = self.table()
        pairs = sweep_statistics.paired(rows, self.points(), _figures(rows), baseline)
        return self.means_of(pairs, confidence, signed=True)

    def failures(self) -> pd.DataFrame:
        """Return a row for each run that failed, with its error in ``failure``."""
        failed = [record for record in self._ledger.records() if "failure" in record]
        return self._with_points(failed, ["replication", "seed", "failure"])

    def run(self, point: int, replication: int = 0) -> Run:
        """Open one run, with all of its tables."""
        run = Run(self._ledger.run_folder(point, replication))
        vars(run)["_sweep"] = self  # A temporary folder lasts as long as its Sweep.
        return run

    @property
    def plot(self) -> "SweepPlots":
        """Figures: ``sweep.plot.figure("error", "attacks.0.share")``."""
        from crnsim.analysis.sweep_plots import SweepPlots

        return SweepPlots(self)

    def report(self, out: "Place | None" = None) -> Path | str:
        """Write one page that works offline, and return its path or URI.

        It is ``report.html`` in the sweep's folder, unless ``out`` names a folder or an HTML file.
        """
        from crnsim.analysis.report import page, sweep_page

        return page.publish(self.folder, out, lambda: sweep_page.compose(self))

    def _repr_html_(self) -> str:
        from crnsim.analysis.report import notebook

        return notebook.of_sweep(self)

    def _with_points(self, rows: list[dict[str, Any]], least: list[str]) -> pd.DataFrame:
        frame = pd.DataFrame(rows or None, columns=None if rows else ["point", *least])
        points = self.points()
        # A varied key says more than the figure of its name, such as routing, would.
        frame = frame.drop(columns=list(points)[1:], errors="ignore")
        return points.merge(frame.astype({"point": int}), on="point")

    def means_of(
        self, rows: pd.DataFrame, confidence: float, *, signed: bool = False
    ) -> pd.DataFrame:
        """Return what ``summary`` does, for rows like those of ``table`` or their differences."""
        if self.status != "complete":
            message = f"the status of {self.folder} is {self.status}; this covers its finished runs"
            warnings.warn(plain(message), stacklevel=3)
        found = sweep_statistics.means(rows, ["point", "rule"], _figures(rows), confidence)
        found = found if signed else sweep_statistics.within_range(found)
        return self.points().merge(found, on="point")

    def __repr__(self) -> str:
        return f"<Sweep {self.folder}: {len(self._design['points'])} points, {plain(self.status)}>"


def _figures(rows: pd.DataFrame) -> list[str]:
    return [figure for figure in LABELS if figure in rows]
