"""The functions that run a scenario and open the result."""

import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal

import pandas as pd

from crnsim.analysis.run import Run
from crnsim.analysis.sweep import Sweep, is_sweep
from crnsim.sim.errors import InputError
from crnsim.sim.storage import Folder, Place

if TYPE_CHECKING:
    from crnsim.actors.scenario import Scenario


def run(
    scenario: "Scenario | str | os.PathLike[str]",
    out: "Place | None" = None,
    *,
    backend: Literal["auto", "inline", "ray"] = "auto",
    workers: int | None = None,
    placement: Literal["region", "radio"] = "region",
    block_slots: int | None = None,
    regions: int | None = None,
    address: str | None = None,
    resume: bool = False,
    patience_s: float = 60,
    progress: bool | None = None,
) -> Run:
    """Run a scenario, or a scenario file, and return the result.

    ``out`` is a path or a ``pyarrow.fs`` URI. It must be empty or absent, unless ``resume``
    continues the run that it holds. With none, the log lasts as long as the returned object.
    ``address`` names a Ray cluster. A worker that is silent for ``patience_s`` is replaced.
    ``backend``, ``workers``, ``placement``, ``block_slots`` and ``regions`` change the speed and
    never the tables. ``progress`` shows a bar; by default, only on a terminal.
    """
    from crnsim.actors.scenario import Scenario
    from crnsim.cluster.plan import Execution
    from crnsim.cluster.runner import execute

    how = Execution(
        backend=backend,
        workers=workers,
        placement=placement,
        block_slots=block_slots,
        regions=regions,
        address=address,
        resume=resume,
        patience_s=patience_s,
    )
    if resume and out is None:
        raise InputError("needs the folder of the run, as out", "resume")
    if isinstance(scenario, str | os.PathLike):
        scenario = Scenario.load(scenario)
    if not isinstance(scenario, Scenario):
        raise InputError(f"expected a Scenario or a file's path, got {type(scenario).__name__}")
    return run_into(out, progress, lambda folder, advance: execute(scenario, folder, how, advance))


def run_into(
    out: "Place | None",
    progress: bool | None,
    job: Callable[[Folder, Callable[[float], None]], None],
) -> Run:
    """Do a job in ``out``, or in a folder that lasts as long as the result."""
    folder = Folder(tempfile.mkdtemp(prefix="crnsim-") if out is None else out)
    try:
        with progress_bar(progress) as advance:
            job(folder, advance)
    except BaseException:
        if out is None:
            shutil.rmtree(folder.path, ignore_errors=True)
        raise
    result = Run(folder)
    if out is None:
        weakref.finalize(result, shutil.rmtree, folder.path, ignore_errors=True)
    return result


def open(path: Place) -> Run | Sweep:
    """Open a stored run or sweep, finished or not, by its path or ``pyarrow.fs`` URI."""
    folder = Folder(path, "path")
    return Sweep(folder) if is_sweep(folder) else Run(folder)


def validate(seed: int = 1) -> pd.DataFrame:
    """Simulate cases that have closed forms, and return both side by side."""
    from crnsim.actors.scenario import Scenario
    from crnsim.analysis import validation

    return validation.validate(
        lambda values: run(Scenario(**values), backend="inline", progress=False), seed
    )


@contextmanager
def progress_bar(shown: bool | None) -> Iterator[Callable[[float], None]]:
    if not (sys.stderr is not None and sys.stderr.isatty() if shown is None else shown):
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Setting up", total=None)
        yield lambda share: bar.update(task, description="Running", total=1, completed=share)
