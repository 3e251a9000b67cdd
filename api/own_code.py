"""Loading a user's own classes for a command, so that a scenario file can name their kinds."""

import importlib
import sys
import traceback
from pathlib import Path

from crnsim.sim.errors import InputError


def load(files: list[Path] | None) -> None:
    """Import each file as a script beside it would. Only ``--code`` leads here, and no scenario."""
    for file in files or ():
        if file.suffix != ".py" or not file.is_file():
            raise InputError(f"{file} is not a Python file", "--code")
        sys.path.append(str(file.resolve().parent))
        try:
            found = importlib.import_module(file.stem).__file__
        except Exception as error:
            lines = [
                f.lineno
                for f in traceback.extract_tb(error.__traceback__)
                if Path(f.filename).name == file.name
            ]
            where = f"{file}, line {lines[-1]}" if lines else str(file)
            raise InputError(f"{type(error).__name__}: {error}", where) from None
        if not found or not file.samefile(found):
            raise InputError(f"{file} has the name of another module; rename it", "--code")
