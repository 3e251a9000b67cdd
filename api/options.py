"""What the commands share: options, and the form of a warning."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from crnsim.sim.errors import InputError, unknown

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
Code = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="FILE.py", help="Import your own classes, to name their kinds. Repeatable."
    ),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change the value at a dotted key. Repeatable."
    ),
]


def overridden(values: dict[str, Any], overrides: list[str] | None) -> dict[str, Any]:
    """Apply ``--set`` to a command's values, to which it may add no key."""
    from crnsim.sim.settings import override

    keys = set(values)
    for assignment in overrides or ():
        override(values, assignment)
    if strange := values.keys() - keys:
        raise InputError(unknown("key", min(strange), keys), "--set")
    return values


@contextmanager
def resumable() -> Iterator[None]:
    """Say how to go on after Ctrl-C."""
    try:
        yield
    except KeyboardInterrupt:
        complain("interrupted; the same command with --resume continues from here")
        raise


def complain(message: object) -> None:
    """Print a message, in which a name from a file cannot steer the terminal."""
    from crnsim.analysis.text import plain

    lines = [plain(line, 5000) for line in str(message).split("\n")]
    print("crnsim:", "\n".join(lines), file=sys.stderr)


def show_warning(message: Warning | str, *_: object, **__: object) -> None:
    complain(f"warning: {message}")
