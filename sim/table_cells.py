"""A table that has been read, whose columns are asked for as numbers, flags or labels."""

import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crnsim.sim.arrays import Bools, Floats, Ints
from crnsim.sim.errors import InputError
from crnsim.sim.table_numbers import GAPS, cast, grouped_integers, parse, trimmed

# Spreadsheets save true and false in their own language.
_YES = ["true", "t", "yes", "y", "1", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"]
_NO = ["false", "f", "no", "n", "0", "falsch", "faux", "falso", "onwaar"]
_WHOLE = r"^(0|-?[1-9]\d{0,17})(\.0+)?$"


class Labels(NamedTuple):
    """A column of ids. ``names`` ascend, as integers if all are whole numbers, or else as text."""

    codes: Ints
    names: pa.Array

    def families(self) -> Ints:
        """Number the names, alike if they differ only in case, width or a full stop at the end."""
        folded = pc.utf8_lower(pc.utf8_normalize(self.names.cast(pa.string()), "NFKC"))
        return np.asarray(pc.utf8_rtrim(folded, ".").dictionary_encode().indices)


def _by_row(row: int) -> str:
    return f"row {row} (counting from 0)"


@dataclass(frozen=True)
class Table:
    """The wanted columns of a table. Only a text file has a separator and a decimal mark."""

    name: str
    cells: pa.Table
    header: list[str]
    places: Mapping[str, int]  # of each column in the header
    locate: Callable[[int], str] = _by_row
    separator: str = ""
    decimal: str = ""

    def __len__(self) -> int:
        return int(self.cells.num_rows)

    def __contains__(self, column: str) -> bool:
        """Whether the column is there, with something in it."""
        return column in self.places and self.cells[column].null_count < len(self)

    def heading(self, column: str) -> str:
        """Return a column's name as the table spells it."""
        return self.header[self.places[column]].strip()

    def only(self, kept: Bools) -> "Table":
        """Return the marked rows, whose errors still name their places in the file."""
        if kept.all():
            return self
        return replace(
            self,
            cells=self.cells.filter(kept),
            locate=lambda row: self.locate(int(np.flatnonzero(kept)[row])),
        )

    def require(self, *choices: str) -> str:
        """Return the first of some columns that has values."""
        for column in choices:
            if column in self:
                return column
        wanted = " or ".join(map(repr, choices))
        if not self.places.keys() & choices:
            found = " ".join(", ".join(self.header[:30])[:300].split())
            raise InputError(f"has no column {wanted}; its columns are: {found}", self.name)
        raise InputError(f"column {wanted} is empty" if len(self) else "has no rows", self.name)

    def refuse(self, wrong: Any, column: str, problem: str) -> None:
        """Raise ``InputError`` for the first row that ``wrong`` marks, if there is one."""
        marks = np.asarray(wrong)
        if marks.any():
            raise self.error(int(marks.argmax()), column, problem)

    def error(self, row: int, column: str, problem: str) -> InputError:
        place = f"{self.name}, {self.locate(row)}, column {self.heading(column)}"
        return InputError(f"{self.shown(row, column)} {problem}", place)

    def shown(self, row: int, column: str) -> str:
        try:
            value = self.cells[column][row].as_py()
        except (OverflowError, ValueError, LookupError):  # A date that Python cannot hold.
            return f"a {self.cells[column].type}"
        if value is not None and pa.types.is_temporal(self.cells[column].type):
            return f"the time {value}"
        return "an empty cell" if value is None else reprlib.repr(value)

    def numbers(self, column: str) -> Floats:
        """Return a column with NaN for its empty cells."""
        cells = self.cells[column]
        if is_text(cells):
            cells = parse(
                cells,
                self.separator,
                self.decimal,
                lambda wrong, problem: self.refuse(wrong, column, problem),
            )
        elif pa.types.is_temporal(cells.type) or cast(cells[:0], pa.float64()) is None:
            raise self.error(0, column, "is not a number")
        return np.asarray(cells.cast(pa.float64(), safe=False))

    def integers(self, column: str) -> Ints:
        cells = self.cells[column]
        if not cells.null_count and (pa.types.is_integer(cells.type) or is_text(cells)):
            whole = cast(cells, pa.int64())
            if whole is None and is_text(cells):
                whole = grouped_integers(cells)
            if whole is not None:
                return np.asarray(whole)
        values = self.numbers(column)
        self.refuse(values != np.rint(values), column, "is not a whole number")
        self.refuse(np.abs(values) > 2**53, column, "is too large")
        return values.astype(np.int64)

    def flags(self, column: str) -> Floats:
        """Return 1 for yes, 0 for no, and NaN for an empty cell."""
        cells = self.cells[column]
        if pa.types.is_boolean(cells.type):
            return np.asarray(cells.cast(pa.float32()))
        codes, words = self.words(column)
        words = pc.utf8_lower(pc.utf8_normalize(words, "NFKC"))
        words = pc.replace_substring_regex(words, r"^([01])[.,]0+$", r"\1")
        meanings = [among(words, _YES), among(words, _NO), among(words, GAPS)]
        values = np.select(meanings, [1, 0, np.nan], -1).astype(np.float32)[codes]
        self.refuse(values < 0, column, "is not 1, 0, true or false")
        return values

    def labels(self, column: str) -> Labels:
        codes, words = self.words(column)
        self.refuse(among(words, [""])[codes], column, "names nothing")
        if pc.all(pc.match_substring_regex(words, _WHOLE)).as_py():
            words = pc.replace_substring_regex(words, _WHOLE, r"\1").cast(pa.int64())
        names = words.unique().sort()
        return Labels(np.asarray(pc.index_in(words, names))[codes], names)

    def words(self, column: str) -> tuple[Ints, pa.Array]:
        """Return each row's place among the column's values, and those as trimmed text."""
        try:
            coded = self.cells[column].dictionary_encode("encode").combine_chunks()
            values = coded.dictionary
            if pa.types.is_floating(values.type):
                values = pc.if_else(pc.is_nan(values), None, values)
                values = values if (whole := cast(values, pa.int64())) is None else whole
            words = values.cast(pa.string())
        except pa.ArrowException:
            raise self.error(0, column, "is neither text nor a number") from None
        # An accent may be part of its letter, or a character of its own.
        return np.asarray(coded.indices), pc.utf8_normalize(trimmed(words.fill_null("")), "NFC")


def is_text(cells: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def among(words: Any, choices: list[str]) -> Bools:
    return np.asarray(pc.is_in(words, pa.array(choices)))
