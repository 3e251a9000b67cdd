"""What the commands share: options, and the form of a warning."""

import sys
from typing import Annotated, Literal

import typer

Out = Annotated[
    str, typer.Option(metavar="DIR", help="An empty or new folder for the results, or its URI.")
]
Workers = Annotated[
    int | None, typer.Option(metavar="N", help="Ray actors; by default one for each core.")
]
Placement = Annotated[
    Literal["region", "radio"], typer.Option(help="radio gives every node its own actor.")
]
BlockSlots = Annotated[int | None, typer.Option(metavar="N", help="Slots that one event carries.")]
Address = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="A Ray cluster to run on, or auto.")
]
Patience = Annotated[
    float, typer.Option(metavar="S", help="The least wait before a silent worker is replaced.")
]


def show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"crnsim: warning: {message}", file=sys.stderr)
