"""The command ``crnsim report``. The rest loads when it is called."""

from typing import Annotated

import typer

import crnsim
from crnsim.sim.errors import InputError


def command(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A run or a sweep, or its URI.")],
    out: Annotated[
        str | None,
        typer.Option(metavar="PLACE", help="Another folder for the page, or a file ending .html."),
    ] = None,
    warmup_slots: Annotated[
        int, typer.Option(metavar="N", help="Slots of a run to leave out of its figures.")
    ] = 0,
) -> None:
    """Write DIR/report.html, one page that works offline."""
    result = crnsim.open(folder)
    if isinstance(result, crnsim.Run):
        print(f"Wrote {result.report(out, warmup_slots)}")
    elif warmup_slots:
        raise InputError("was fixed when the sweep ran; give it to crnsim sweep", "warmup_slots")
    else:
        print(f"Wrote {result.report(out)}")
