"""What attacks and fusion rules have in common."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from crnsim.sim.arrays import Floats
from crnsim.sim.errors import InputError, RunError
from crnsim.sim.fingerprints import is_own
from crnsim.sim.params import Component


class Behaviour(Component):
    """A model that acts on what its radio could know, and on whatever more it declares."""

    #: The extra knowledge that it needs. It is handed nothing that it does not list here.
    knows: ClassVar[tuple[str, ...]] = ()

    name: str | None = Field(
        default=None, min_length=1, description="Its label in tables; else its kind"
    )

    @property
    def label(self) -> str:
        return self.name or self.kind

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"knows": list(self.knows)}

    @contextmanager
    def blamed(self, slot: int) -> Iterator[None]:
        """Name this behaviour in any error that the body raises."""
        try:
            yield
        except (InputError, RunError):
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}{_own_line(error)}"
            raise RunError(f"{self.label} failed in the block from slot {slot}: {cause}") from error


def _own_line(error: Exception) -> str:
    """Say where in the user's code an error arose, as a sweep keeps no traceback."""
    lines = [
        f" ({Path(frame.f_code.co_filename).name}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if is_own(frame.f_globals.get("__name__", "__main__"))
    ]
    return "".join(lines[-1:])


def checked(result: Any, shape: tuple[int, ...], meaning: str) -> Floats:
    """Return what a behaviour computed, in single precision, if it has the shape asked for."""
    if np.shape(result) != shape:
        got = "None" if result is None else f"shape {np.shape(result)}"
        raise ValueError(f"it must return {meaning}, shape {shape}, and returned {got}")
    return np.ascontiguousarray(result, np.float32)
