"""Getting at the bytes of a recording, which may be far larger than other files."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crnsim.sim.errors import InputError
from crnsim.sim.files import chunks

_TRUSTED_BYTES = 32 << 20


def as_path(value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"expected a file's path, got {type(value).__name__}")
    return Path(os.path.expanduser(value))  # noqa: PTH111


def measured_chunks(path: Path, limit: int, what: str) -> Iterator[bytes]:
    """As ``chunks``, but a large compressed file is measured before much work is spent on it."""
    taken, measured = 0, False
    for chunk in chunks(path, limit, what):
        taken += len(chunk)
        if not measured and path.is_file() and taken > max(_TRUSTED_BYTES, path.stat().st_size):
            deque(chunks(path, limit, what), maxlen=0)
            measured = True
        yield chunk


@contextmanager
def within_memory(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise InputError("is too large for memory; split the file", str(path)) from None
