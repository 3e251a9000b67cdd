"""What the readers of recordings share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crnsim.sim.errors import InputError


def as_path(value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"expected a file's path, got {type(value).__name__}")
    return Path(os.path.expanduser(value))  # noqa: PTH111


@contextmanager
def within_memory(path: Path) -> Iterator[None]:
    """Turn a lack of memory into ``InputError``, also where a read has hidden it."""
    try:
        yield
    except (MemoryError, InputError) as error:
        if not isinstance(error, MemoryError) and not isinstance(error.__context__, MemoryError):
            raise
        raise InputError("is too large for memory; split the file", str(path)) from None
