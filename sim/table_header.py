"""Which columns of a table are wanted, and how large a table may be."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from crnsim.sim.errors import InputError
from crnsim.sim.limits import require_memory

MAX_ROWS = 100_000_000
MAX_COLUMNS = 20_000
MAX_BYTES = 8 << 30

_BYTES_A_CELL = 24


def letters(heading: str) -> str:
    """Return what tells headings apart: ``Power (dB)`` and ``power_db`` are both ``powerdb``."""
    return re.sub(r"[\W_]+", "", heading.casefold())


@dataclass(frozen=True)
class Wanted:
    """What is asked of the table called ``name``. The rest is as for ``read_table``."""

    name: str
    known: Collection[str]
    others: bool
    gaps: bool
    aliases: Mapping[str, str]

    def places(self, header: list[str]) -> dict[str, int]:
        """Return where each wanted column stands in a header."""
        if len(header) > MAX_COLUMNS:
            raise InputError(f"has over {MAX_COLUMNS:,} columns, the limit for a table", self.name)
        # A heading that is just the name goes before one such as "rate (%)" for rate.
        exact = {column.strip().casefold(): column for column in self.known}
        meant = [exact.get(heading.strip().casefold()) for heading in header]
        spelt = list(map(letters, header))
        for names in ({c: c for c in self.known}, *({a: c} for a, c in self.aliases.items())):
            found = set(meant)
            sought = {letters(name): c for name, c in names.items() if c not in found}
            meant = [column or sought.get(word) for column, word in zip(meant, spelt, strict=True)]
        places: dict[str, int] = {}
        for place, heading in enumerate(header):
            column = meant[place] or (heading.strip() if self.others else "")
            is_index = self.others and place == 0  # pandas gives it no heading.
            if (column or is_index) and places.setdefault(column, place) != place:
                raise InputError(f"has two columns called {column!r}", self.name)
        return places

    def check_size(self, rows: int, columns: int, size: float = 0) -> None:
        """Refuse so many rows and columns, whose cells hold ``size`` bytes, if they cannot fit."""
        if rows > MAX_ROWS:
            raise InputError(f"has over {MAX_ROWS:,} rows, the limit for a table", self.name)
        self.check_bytes(size)
        needed = max(rows * columns * _BYTES_A_CELL, 2 * size)
        require_memory(needed, f"{rows:,} rows of {self.name}", "split the file")

    def check_bytes(self, size: float) -> None:
        if size > MAX_BYTES:
            raise InputError(f"is over {MAX_BYTES:,} bytes, the limit for a table", self.name)
