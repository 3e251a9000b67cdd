"""``crnsim.sweep`` and the command ``crnsim sweep``. The rest loads when one is called."""

import os
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from crnsim import options, own_code
from crnsim.sim.errors import InputError, RunError

if TYPE_CHECKING:
    import pandas as pd

    from crnsim.analysis.sweep import Sweep
    from crnsim.cluster.sweep_points import Source, Vary


def sweep(
    scenario: "Source",
    vary: "Vary | None" = None,
    out: str | os.PathLike[str] | None = None,
    *,
    replications: int = 1,
    precision: Mapping[str, float] | None = None,
    seed: int | None = None,
    warmup_slots: int = 0,
    overrides: Sequence[str] = (),
    dry_run: bool = False,
    backend: Literal["auto", "inline", "ray"] = "auto",
    workers: int | None = None,
    placement: Literal["region", "radio"] = "region",
    block_slots: int | None = None,
    address: str | None = None,
    resume: bool = False,
    patience_s: float = 60,
    progress: bool | None = None,
) -> "Sweep | pd.DataFrame":
    """Run a scenario at several points, each with the same seeds, and return a ``Sweep``.

    ``scenario`` is a ``Scenario``, a file, or a function that returns a ``Scenario``. ``vary`` is a
    grid, ``{key: values}``, or a list of points, ``[{key: value}, ...]``. A key is a dotted path or
    one of the function's arguments. A function with an argument ``seed`` is called for each run.

    With ``precision``, such as ``{"error": 0.01}``, a point stops once those figures' 95% intervals
    reach no further from their means, and ``replications`` is the most that it gets. ``seed``
    replaces the scenario's, and ``overrides`` edit a file as in ``Scenario.load``. Every figure
    leaves out the slots before ``warmup_slots``. The other arguments are as for ``run``.

    A run that fails gives a warning and a row in ``failures()``. With ``dry_run`` nothing is
    written, and the result is a DataFrame of each point's estimated time, memory and disk.
    """
    from crnsim.analysis.sweep import Sweep
    from crnsim.cluster.plan import Execution
    from crnsim.cluster.sweep_points import points
    from crnsim.study import Design, conduct, estimate

    how = Execution(
        backend=backend,
        workers=workers,
        placement=placement,
        block_slots=block_slots,
        address=address,
        resume=resume,
        patience_s=patience_s,
    )
    design = Design(replications=replications, precision=precision, warmup_slots=warmup_slots)
    if out is None and resume:
        raise InputError("needs the folder of the sweep in out", "resume")
    chosen = points(scenario, vary, overrides, seed)
    if dry_run:
        return estimate(chosen, design, tempfile.gettempdir() if out is None else out, how)
    place = tempfile.mkdtemp(prefix="crnsim-") if out is None else out
    try:
        failed = conduct(chosen, design, place, how, progress)
    except BaseException:
        if out is None:
            shutil.rmtree(place, ignore_errors=True)
        raise
    result = Sweep(place)
    if out is None:
        weakref.finalize(result, shutil.rmtree, place, ignore_errors=True)
    if failed:
        warnings.warn(f"{failed:,} run(s) failed; failures() lists them", stacklevel=2)
    return result


@options.resumable()
def command(
    scenario: Annotated[Path, typer.Argument(help="A scenario file, in TOML.")],
    out: options.Out,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B,C", help="An axis of the grid. Repeatable."),
    ] = None,
    point: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,OTHER=B", help="A point, crossed with the grid. Repeatable."),
    ] = None,
    replications: Annotated[
        int, typer.Option(metavar="N", help="Runs of each point; with --precision, the most.")
    ] = 1,
    precision: Annotated[
        list[str] | None,
        typer.Option(metavar="FIGURE=WIDTH", help="Stop a point at this ±, as in error=0.01."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Estimate time, memory and disk, and write nothing.")
    ] = False,
    overrides: options.Overrides = None,
    code: options.Code = None,
    warmup_slots: Annotated[
        int, typer.Option(metavar="N", help="Slots to leave out of every figure.")
    ] = 0,
    backend: Annotated[
        Literal["auto", "inline", "ray"], typer.Option(help="auto takes Ray for long sweeps.")
    ] = "auto",
    workers: options.Workers = None,
    placement: options.Placement = "region",
    block_slots: options.BlockSlots = None,
    address: options.Address = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Do only the runs that --out still lacks.")
    ] = False,
    patience_s: options.Patience = 60,
) -> None:
    """Run a scenario at several points, and print means over replications."""
    from crnsim.analysis.sweep import Sweep
    from crnsim.cluster.sweep_options import read_options, read_precision
    from crnsim.sweep_display import show_estimate, show_failures, show_sweep

    own_code.load(code)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r".*(failures\(\) lists them|covers its finished runs)")
        result = sweep(
            scenario,
            read_options(vary or (), point or ()),
            out,
            replications=replications,
            precision=read_precision(precision or ()),
            warmup_slots=warmup_slots,
            overrides=overrides or (),
            dry_run=dry_run,
            backend=backend,
            workers=workers,
            placement=placement,
            block_slots=block_slots,
            address=address,
            resume=resume,
            patience_s=patience_s,
        )
        if not isinstance(result, Sweep):
            show_estimate(result)
            return
        show_sweep(result)
    print(f"Wrote {result.folder}")
    if len(failures := result.failures()):
        show_failures(failures)
        raise RunError(f"{len(failures):,} run(s) failed; --resume tries those again")
