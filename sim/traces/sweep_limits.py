"""How large a sweep file may be."""

from pathlib import Path

import numpy as np

from crnsim.sim.errors import InputError
from crnsim.sim.files import chunks
from crnsim.sim.limits import require_memory

MAX_BYTES = 4 << 30
MAX_LINES = 50_000_000
MAX_LINE_BYTES = 32 << 20
MAX_CELLS = 500_000_000
MAX_HOPS = 200_000
#: A table of over ``SMALL_CELLS`` may have this many cells for each value in its file.
MAX_SPARSENESS, SMALL_CELLS = 100, 10_000_000

_BYTES_A_CELL, _BYTES_A_LINE = 8, 70


def require(name: object, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"has over {limit:,} {what}, the limit for sweeps", str(name))


def require_room(name: object, cells: int, lines: int) -> None:
    require(name, lines, MAX_LINES, "lines")
    require(name, cells, MAX_CELLS, "cells")
    needed = cells * _BYTES_A_CELL + lines * _BYTES_A_LINE
    require_memory(needed, f"the sweeps of {name}", "split the file")


def survey(path: Path, separator: str, head: int) -> None:
    """Refuse a file that is too large by counting marks, which is far quicker than parsing it."""
    if not path.is_file():  # A pipe can be read only once.
        return
    marks = lines = cells = 0
    for chunk in chunks(path, MAX_BYTES, "sweeps"):
        codes = np.frombuffer(chunk, np.uint8)
        lines += int(np.count_nonzero(codes == ord("\n" if b"\n" in chunk else "\r")))
        marks += int(np.count_nonzero(codes == ord(separator or ",")))
        cells = max(marks - (head - 1) * lines, 0)
        if lines > MAX_LINES or cells > MAX_CELLS:
            break
    require_room(path, cells, lines)
