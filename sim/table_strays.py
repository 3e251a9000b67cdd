"""Rows of a table that are no data: empty ones, the header again, units and totals."""

import re
from contextlib import suppress

import numpy as np
import pyarrow.compute as pc

from crnsim.sim.arrays import Bools
from crnsim.sim.errors import InputError
from crnsim.sim.table_cells import Table, among, is_text
from crnsim.sim.table_numbers import GAPS

_TOTAL = re.compile(r"\W*((grand )?totals?|sum|average|mean)\W*", re.IGNORECASE)


def without_empty_rows(table: Table) -> Table:
    """Drop rows that hold nothing, or the header again, as files that were joined do."""
    vacant = np.ones(len(table), bool)
    for column in table.places:
        if not vacant.any():
            return table
        vacant &= _vacant(table, column)
    return table.only(~vacant)


def _vacant(table: Table, column: str) -> Bools:
    cells, heading = table.cells[column], table.heading(column)
    if not is_text(cells):
        return np.asarray(pc.is_null(cells, nan_is_null=True))
    text = pc.ascii_trim_whitespace(cells).fill_null("")
    return among(text, ["", heading, "\N{BYTE ORDER MARK}" + heading])


def is_units(first: list[str], second: list[str]) -> bool:
    """Whether the first row has text above the numbers of the second, and none above the rest."""
    units = []
    for above, below in zip(map(str.strip, first), map(str.strip, second), strict=False):
        if re.match(r"\W*\d", above) and not above.startswith("1/"):
            return False
        if re.match(r"\W*\d", below):
            units.append(above.lower())
        elif below and not re.fullmatch(r"-?|[(\[].*[)\]]", above):
            return False
    return bool(set(units) - set(GAPS)) or (len(units) > 1 and "-" in units)


def without_total(table: Table, last: list[str]) -> Table:
    """Drop the last row, whose cells these are, if it is headed Total or the like."""
    place = next((place for place, cell in enumerate(last) if cell.strip()), 0)
    if len(table) < 3 or len(last) < 2 or not _TOTAL.fullmatch(last[place]):
        return table
    # In a column that is read, the word may be a name.
    if place in table.places.values() and not any(_adds_up(table, c) for c in table.places):
        return table
    return table.only(np.arange(len(table)) < len(table) - 1)


def _adds_up(table: Table, column: str) -> bool:
    with suppress(InputError), np.errstate(all="ignore"):
        values = table.numbers(column)
        known = values[:-1][np.isfinite(values[:-1])]
        if len(known) and known.min() < known.max():
            return bool(np.isclose(values[-1], [known.sum(), known.mean()], 1e-4, 0).any())
    return False
