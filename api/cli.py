"""The ``crnsim`` command."""

import atexit
import gc
import io
import signal
import sys
import warnings
from pathlib import Path
from typing import Annotated, Literal

import typer

import crnsim
from crnsim import fusing, listing, options, own_code, predicting, reporting, starting, sweeping
from crnsim.sim.errors import InputError, RunError

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"crnsim {crnsim.__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show it and exit."),
    ] = False,
) -> None:
    """Simulate cognitive radio networks under attack.

    Exit status: 0 for success, 1 for a failed run, 2 for bad input.
    """


@app.command()
@options.resumable()
def run(
    scenario: Annotated[Path, typer.Argument(help="A scenario file, in TOML.")],
    out: options.Out,
    backend: Annotated[
        Literal["auto", "inline", "ray"], typer.Option(help="auto takes Ray for long runs.")
    ] = "auto",
    workers: options.Workers = None,
    placement: options.Placement = "region",
    block_slots: options.BlockSlots = None,
    overrides: options.Overrides = None,
    code: options.Code = None,
    warmup_slots: Annotated[
        int, typer.Option(metavar="N", help="Slots to leave out of the closing table.")
    ] = 0,
    address: options.Address = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue the run that --out holds, if any.")
    ] = False,
    patience_s: options.Patience = 60,
) -> None:
    """Run a scenario, and print its headline figures.

    --set changes the file's values, as in attacks.0.share=0.4.
    """
    from crnsim.analysis.metrics import require_warmup_within
    from crnsim.display import show_run

    own_code.load(code)
    loaded = crnsim.Scenario.load(scenario, overrides or ())
    require_warmup_within(loaded.slots, warmup_slots)
    result = crnsim.run(
        loaded,
        out,
        backend=backend,
        workers=workers,
        placement=placement,
        block_slots=block_slots,
        address=address,
        resume=resume,
        patience_s=patience_s,
    )
    show_run(result, warmup_slots)
    print(f"Wrote {out}")


app.command("sweep")(sweeping.command)
app.command("fuse")(fusing.command)
app.command("predict")(predicting.command)
app.command("report")(reporting.command)
app.command("kinds")(listing.command)
app.command("new")(starting.command)


@app.command()
def validate(seed: Annotated[int, typer.Option(min=0, help="For every case.")] = 1) -> None:
    """Print simulation beside closed-form theory."""
    from crnsim.display import show_checks

    checks = crnsim.validate(seed)
    show_checks(checks)
    if not checks["agrees"].all():
        raise typer.Exit(1)


def main() -> None:
    warnings.showwarning = options.show_warning
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):  # An ASCII locale has no ± sign.
        sys.stdout.reconfigure(errors="replace")
    # Imports make a great many objects that live to the end, and searching them is time lost.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="crnsim")
    except (InputError, RunError) as error:
        options.complain(error)
        sys.exit(2 if isinstance(error, InputError) else 1)
