"""Refusing a job, before it starts, that the machine cannot hold."""

import contextlib
import functools
import gc
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil

from crnsim.sim.errors import InputError
from crnsim.sim.storage import Folder, Place


@functools.cache
def memory_bytes() -> int:
    """Return the memory that this process may use: the machine's, or less if it is capped."""
    limits = [psutil.virtual_memory().total]
    for path in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    if sys.platform != "win32":
        import resource

        caps = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
        limits += [cap for cap in caps if cap != resource.RLIM_INFINITY]
    return min(limits)


def require_memory(needed: float, what: str, remedy: str) -> None:
    """Raise ``InputError`` if ``what`` needs more bytes than there are."""
    limit = memory_bytes()
    if needed > limit:
        raise InputError(
            f"the job is too large for memory: {what} need about {_size(needed)}, "
            f"and this process may use {_size(limit)}; {remedy}"
        )


def require_disk(needed: float, place: Place, remedy: str) -> None:
    """Raise ``InputError`` if a log of so many bytes cannot fit in a folder on this machine."""
    if (folder := Folder(place).local) is None:
        return
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    free = shutil.disk_usage(existing).free
    if needed > free:
        raise InputError(
            f"the job is too large for the disk: its log needs about {_size(needed)}, "
            f"and {existing} has {_size(free)} free; {remedy}"
        )


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """For making millions of lists, which the garbage collector would scan again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB"
