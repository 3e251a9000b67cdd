"""The rows of a sweep file as numbers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crnsim.sim.arrays import Bools, Floats, Ints, bounds_of
from crnsim.sim.errors import InputError
from crnsim.sim.table_cells import Table
from crnsim.sim.table_numbers import decimal_mark
from crnsim.sim.traces import sweep_limits as limits
from crnsim.sim.traces.lines import HEAD, LAYOUT, Lines
from crnsim.sim.traces.stamps import microseconds

_HIGHEST_HZ = 1e13
_NO_READING = r"^[+-]?1[.,]#\w*$"  # what old Windows builds print for an infinity or a NaN


class Rows(NamedTuple):
    """A batch. Row ``r`` has ``sizes[r]`` values, which follow those of the row before."""

    line: Ints
    hop: Ints
    date: Ints
    time_us: Ints
    sizes: Ints
    filled: Ints  # values up to the last that is not an empty cell
    unended: Bools
    values: Floats


class _Spellings:
    """The distinct texts of a column, so that each is parsed once however often it comes round."""

    def __init__(self, what: str) -> None:
        self._what, self._known = what, pa.array([], pa.string())

    def place(self, texts: pa.Array, name: str) -> tuple[Ints, Ints]:
        """Number texts in order of appearance. Also return the rows that first show a new one."""
        before = len(self._known)
        coded = pa.concat_arrays([self._known, texts]).dictionary_encode()
        self._known, codes = coded.dictionary, np.asarray(coded.indices)[before:].copy()
        limits.require(name, len(self._known), limits.MAX_HOPS, self._what)
        highest = np.maximum.accumulate(np.append(before - 1, codes))
        return codes, np.flatnonzero(np.diff(highest))


class RowParser:
    """Numbers the hops and the dates of a file as it meets them."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.hops: dict[tuple[float, ...], int] = {}  # by their low end, high end and step
        self.dates: list[tuple[str, int]] = []  # each with its first line
        self._dates, self._tunings = _Spellings("dates"), _Spellings("hops")
        self._hop_of = np.empty(0, np.int32)

    def at(self, line: Any) -> str:
        return f"{self.name}, line {line}"

    def parse(self, lines: Lines) -> Rows | None:
        """Return the rows of a batch, if it has any that reach their first value."""
        cells, line, unended = lines.cells, lines.numbers, lines.unended
        if not (whole := np.diff(cells.offsets) > HEAD).all():
            if (short := ~whole & ~unended).any():
                raise InputError(f"is too short for {LAYOUT}", self.at(line[short][0]))
            if not whole.any():
                return None
            cells, line, unended = cells.filter(whole), line[whole], unended[whole]
        starts, flat = np.asarray(cells.offsets), pc.ascii_trim_whitespace(cells.values)
        sizes, starts = np.diff(starts) - HEAD, starts[:-1]
        dates, times, *tuning = (flat.take(starts + place) for place in range(HEAD - 1))

        if ((time_us := microseconds(times)) < 0).any():
            row = int(time_us.argmin())
            shown = times[row].as_py()[:40]
            raise InputError(f"{shown!r} is not a time such as 23:59:00", self.at(line[row]))
        date, first = self._dates.place(dates, self.name)
        self.dates += zip(dates.take(first).to_pylist(), line[first].tolist(), strict=True)
        spelling, first = self._tunings.place(pc.binary_join_element_wise(*tuning, "\n"), self.name)
        if len(first):
            decimal = decimal_mark(flat[2 : HEAD + min(sizes[0], 20)].to_pylist())
            self._add_hops([each.take(first) for each in tuning], line[first], lines, decimal)

        is_value = np.ones(len(flat), bool)
        is_value[starts[:, None] + np.arange(HEAD)] = False
        values, filled = self._values(flat.filter(is_value), sizes, line, lines)
        return Rows(line, self._hop_of[spelling], date, time_us, sizes, filled, unended, values)

    def _values(self, text: pa.Array, sizes: Ints, line: Ints, lines: Lines) -> tuple[Floats, Ints]:
        bounds, filled = bounds_of(sizes), sizes
        if (empty := np.asarray(pc.binary_length(text)) == 0).any():
            ends = np.maximum.reduceat(np.where(empty, 0, np.arange(len(text)) + 1), bounds[:-1])
            filled = np.maximum(ends - bounds[:-1], 0).astype(sizes.dtype)
        if lines.has_hashes:
            empty |= np.asarray(pc.match_substring_regex(text, _NO_READING))
        if empty.any():
            text = pc.if_else(empty, None, text)
        if lines.has_commas:  # No level in dB has thousands.
            text = pc.replace_substring(text, ",", ".")
        table = self._table({"dB": text}, lambda cell: line[bounds.searchsorted(cell, "right") - 1])
        with np.errstate(over="ignore"):
            values = table.numbers("dB").astype(np.float32)
        values[np.isinf(values)] = np.nan
        return values, filled

    def _add_hops(self, tuning: list[pa.Array], line: Ints, lines: Lines, decimal: str) -> None:
        names = ["hz_low", "hz_high", "step"]
        cells = dict(zip(names, tuning, strict=True))
        table = self._table(cells, lambda row: line[row], lines.separator, decimal)
        low, high, step = numbers = [table.numbers(name) for name in names]
        for name, values in zip(names, numbers, strict=True):
            table.refuse(~(np.abs(values) < _HIGHEST_HZ), name, "is not a frequency in Hz")
        table.refuse(high - low < 0.01, "hz_high", "is not above hz_low")
        table.refuse(step < 0.01, "step", "is too small for the width of a bin in Hz")
        hops = map(tuple, np.column_stack(numbers).round(2).tolist())
        found = [self.hops.setdefault(hop, len(self.hops)) for hop in hops]
        self._hop_of = np.append(self._hop_of, np.array(found, np.int32))

    def _table(self, cells: dict[str, Any], line_of: Callable[[int], Any], *marks: str) -> Table:
        header, places = list(cells), {name: place for place, name in enumerate(cells)}
        return Table(
            self.name, pa.table(cells), header, places, lambda row: f"line {line_of(row)}", *marks
        )
