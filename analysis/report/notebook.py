"""A run or a sweep as the output of a notebook's cell. Only a small one has its tables read."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from crnsim.analysis import sheets, sweep_sheets
from crnsim.analysis.digest import Digest
from crnsim.analysis.report import facts
from crnsim.analysis.report.parts import DAMAGE, Heading, templates

if TYPE_CHECKING:
    from crnsim.analysis.run import Run
    from crnsim.analysis.sweep import Sweep

MOST_LOG_BYTES, MOST_RUNS = 50_000_000, 500


def of_run(run: "Run") -> str:
    def tables() -> Iterable[sheets.Sheet]:
        logged = facts.log_bytes(run.manifest)
        small = run.folder.local and logged and logged <= MOST_LOG_BYTES
        return sheets.of_run(Digest(run)) if small and run.status == "complete" else ()

    return _cell(str(run.folder), lambda: facts.of_run(run.folder, run.manifest), tables)


def of_sweep(sweep: "Sweep") -> str:
    def heading() -> Heading:
        return facts.of_sweep(sweep.folder, sweep.manifest, sweep.varied)

    def tables() -> Iterable[sheets.Sheet]:
        design = sweep.manifest["design"]
        small = sweep.folder.local and len(design["points"]) * design["replications"] <= MOST_RUNS
        done = small and sweep.status == "complete"
        return [sweep_sheets.means(sweep, sweep.table())] if done else ()

    return _cell(str(sweep.folder), heading, tables)


def _cell(
    place: str, heading: Callable[[], Heading], tables: Callable[[], Iterable[sheets.Sheet]]
) -> str:
    """Displaying never raises. A folder that is gone or damaged shows what can be said of it."""
    template = templates().get_template("notebook.html")
    html = template.render(place=place, heading=None, sheets=[])
    with suppress(*DAMAGE):
        html = template.render(place=place, heading=(found := heading()), sheets=[])
        html = template.render(place=place, heading=found, sheets=list(tables()))
    return html
