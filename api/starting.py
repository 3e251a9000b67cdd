"""The command ``crnsim new``, which writes a scenario to start from."""

import shlex
from importlib import resources
from pathlib import Path
from typing import Annotated, Literal

import typer

from crnsim.sim.errors import InputError


def command(
    file: Annotated[Path, typer.Argument(help="The scenario file to write. It must not exist.")],
    study: Annotated[
        Literal["sensing", "mesh", "market", "learning"],
        typer.Option(help="Liars against fusion rules, packets, leases, or channel learners."),
    ] = "sensing",
) -> None:
    """Write a starter scenario, with comments."""
    text = resources.files("crnsim.starters").joinpath(f"{study}.toml").read_bytes()
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("xb") as new:
            new.write(text)
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from None
    name, out = shlex.quote(str(file)), shlex.quote(f"runs/{file.stem}")
    print(f"Wrote {file}. Next:\n  crnsim run {name} --out {out}\n  crnsim report {out}")
