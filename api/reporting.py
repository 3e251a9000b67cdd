"""The command ``crnsim report``. The rest loads when it is called."""

from typing import Annotated

import typer

import crnsim


def command(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A run or a sweep, or its URI.")],
) -> None:
    """Write DIR/report.html, one page that works offline."""
    print(f"Wrote {crnsim.open(folder).report()}")
