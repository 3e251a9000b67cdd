"""The rows of a sweep file as numbers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crnsim.sim.arrays import Bools, Floats, Ints, bounds_of
from crnsim.sim.errors import InputError
from crnsim.sim.table_cells import Table
from crnsim.sim.table_numbers import decimal_mark
from crnsim.sim.traces.lines import HEAD, LAYOUT, Lines
from crnsim.sim.traces.stamps import microseconds

MAX_HOPS = 200_000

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


@dataclass
class RowParser:
    """Numbers the hops and the dates of a file as it meets them, and notes their first lines."""

    name: str
    hops: dict[tuple[float, float, float], tuple[int, int]] = field(default_factory=dict)
    dates: dict[str, tuple[int, int]] = field(default_factory=dict)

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
        coded = dates.dictionary_encode()
        first = _firsts(np.asarray(coded.indices))
        date = self._numbered(self.dates, coded.dictionary.to_pylist(), line[first], "dates")

        is_value = np.ones(len(flat), bool)
        is_value[starts[:, None] + np.arange(HEAD)] = False
        values, filled = self._values(flat.filter(is_value), sizes, line, lines)
        decimal = decimal_mark(flat[2 : HEAD + min(sizes[0], 20)].to_pylist())
        hop = self._hops(tuning, line, lines.separator, decimal)
        return Rows(line, hop, date[coded.indices], time_us, sizes, filled, unended, values)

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

    def _hops(self, tuning: list[pa.Array], line: Ints, separator: str, decimal: str) -> Ints:
        codes = np.zeros(len(line), np.int64)
        for column in tuning:
            codes = codes * len(line) + np.asarray(column.dictionary_encode().indices)
        codes = pd.factorize(codes)[0]
        first, names = _firsts(codes), ["hz_low", "hz_high", "step"]
        cells = {name: column.take(first) for name, column in zip(names, tuning, strict=True)}
        table = self._table(cells, lambda row: line[first[row]], separator, decimal)
        low, high, step = numbers = [table.numbers(name) for name in names]
        for name, values in zip(names, numbers, strict=True):
            table.refuse(~(np.abs(values) < _HIGHEST_HZ), name, "is not a frequency in Hz")
        table.refuse(high - low < 0.01, "hz_high", "is not above hz_low")
        table.refuse(step < 0.01, "step", "is too small for the width of a bin in Hz")
        hops = list(map(tuple, np.column_stack(numbers).round(2).tolist()))
        return np.asarray(self._numbered(self.hops, hops, line[first], "hops")[codes])

    def _table(self, cells: dict[str, Any], line_of: Callable[[int], Any], *marks: str) -> Table:
        header, places = list(cells), {name: place for place, name in enumerate(cells)}
        return Table(
            self.name, pa.table(cells), header, places, lambda row: f"line {line_of(row)}", *marks
        )

    def _numbered(
        self, known: dict[Any, tuple[int, int]], keys: list[Any], line: Ints, what: str
    ) -> Ints:
        pairs = zip(keys, line.tolist(), strict=True)
        numbers = [known.setdefault(key, (len(known), first))[0] for key, first in pairs]
        if len(known) > MAX_HOPS:
            raise InputError(f"has over {MAX_HOPS:,} {what}, the limit for sweeps", self.name)
        return np.array(numbers, np.int32)


def _firsts(codes: Ints) -> Ints:
    """Return where each code first stands, for codes given in order of appearance."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
