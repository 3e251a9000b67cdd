"""Tables in text: finding the header and the separator, and reading the wanted columns."""

import csv
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from crnsim.sim.errors import InputError
from crnsim.sim.table_cells import Table
from crnsim.sim.table_header import MAX_COLUMNS, Wanted, letters
from crnsim.sim.table_numbers import decimal_mark
from crnsim.sim.table_strays import is_units, without_empty_rows, without_total

MAX_LINE_BYTES = 1 << 20

_HEAD_LINES, _SAMPLE_CELLS, _WITNESSES = 100, 5000, 3
_SEPARATORS = ",;\t| "
_NOTES = "#", "```"
_NOT_TEXT = "is not UTF-8 text, Parquet or Arrow; save it as CSV in UTF-8"


class _Layout(NamedTuple):
    separator: str
    header: list[str]
    above: int  # lines before the first row
    rows: list[list[str]]  # a few of the first


def from_text(path: Path, head: bytes, rest: Iterable[bytes], wanted: Wanted) -> Table:
    """Read the file at ``path``, which is whole once its ``rest`` has been gone through."""
    layout = _layout(head, wanted)
    separator, header = layout.separator, layout.header
    places = wanted.places(header)
    if not places:
        return Table(wanted.name, pa.table({}), header, places)
    read = dict(places)
    if wanted.gaps:  # A cell in another column, such as the time, tells a gap from a blank line.
        spare = sorted(set(range(_named(header))) - set(places.values()))
        read |= {f"\0{place}": place for place in spare[:_WITNESSES]}
    tail = _survey(chain([head], rest), layout, read.values(), wanted)

    table = _parse(path, layout, read, wanted.name)
    if not wanted.gaps or len(header) > 1:
        table = without_empty_rows(table)
    decimal = decimal_mark(chain(*layout.rows))
    table = replace(table, cells=table.cells.select(list(places)), places=places, decimal=decimal)
    ends = tail.decode(errors="replace").rstrip(f"` \t\r\n{separator}").splitlines()[-1:]
    return without_total(table, _split("".join(ends), separator))


def _split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=separator != " "), [])
    except csv.Error:  # A cell is over its limit, as a wide line is with the wrong separator.
        return line.split(separator)


def _named(header: list[str]) -> int:
    """Count the columns up to the last that has a heading."""
    return max((place + 1 for place, heading in enumerate(header) if heading.strip()), default=0)


def _layout(head: bytes, wanted: Wanted) -> _Layout:
    cut = head[:MAX_LINE_BYTES].splitlines()
    whole = cut[:-1] if len(head) > MAX_LINE_BYTES else cut
    if cut and not whole:
        raise _too_long(wanted.name)
    try:
        lines = [line.decode("utf-8-sig") for line in whole[:_HEAD_LINES]]
    except UnicodeDecodeError:
        raise InputError(_NOT_TEXT, wanted.name) from None
    if not any(line.strip() for line in lines):
        raise InputError("is empty", wanted.name)
    top, separator = _find_header(lines, wanted.known)
    if "\0" in lines[top].rstrip("\0"):
        raise InputError(_NOT_TEXT, wanted.name)
    header = _split(lines[top], separator)
    if len(header) == 1 and _has_commas_in_numbers(lines[top + 1 :]):
        separator = "\t"
    below = [
        (number, _split(line, separator))
        for number, line in enumerate(lines[top + 1 :], top + 2)
        if _is_row(line, separator)
    ][: 2 + _SAMPLE_CELLS // max(len(header), 1)]
    above = top + 1
    if len(below) > 1 and is_units(below[0][1], below[1][1]):
        above = below.pop(0)[0]
    return _Layout(separator, header, above, [row for _, row in below])


def _has_commas_in_numbers(lines: list[str]) -> bool:
    """Whether commas stand between digits, and not after a count of the rows."""
    found = (re.fullmatch(r"\W*?(\d[\d.]*),\d[\d.,eE+-]*\s*", line) for line in lines)
    before = [match[1] for match in found if match and '"' not in match[0]]
    counts = (list(map(str, range(start, start + len(before)))) for start in (0, 1))
    return before not in counts


def _is_row(line: str, separator: str) -> bool:
    return bool(line.strip(f" \t\0\x1a{separator}")) and not line.startswith(_NOTES)


def _find_header(lines: list[str], known: Collection[str]) -> tuple[int, str]:
    """Return the first line, and its separator, to give three known columns or else the most."""
    sought = set(map(letters, known))

    def merit(choice: tuple[int, str]) -> tuple[int, bool, int]:
        line, separator = lines[choice[0]], choice[1]
        # A title may mention the columns too.
        if separator == " " and any(mark in line for mark in _SEPARATORS[:-1]):
            return 0, False, -choice[0]
        cells = _split(line, separator)
        named = sought.intersection(map(letters, set(cells[:MAX_COLUMNS])))
        return min(len(named), 3), len(cells) > 1, -choice[0]

    merits: dict[tuple[int, str], tuple[int, bool, int]] = {}
    for at in range(len(lines)):
        merits |= {(at, mark): merit((at, mark)) for mark in _SEPARATORS}
        if any(merits[at, mark][:2] == (min(len(sought), 3), True) for mark in _SEPARATORS):
            break  # No later line can do better.
    return max(merits, key=merits.__getitem__)


def _too_long(name: str) -> InputError:
    problem = f"has a line of over {MAX_LINE_BYTES:,} bytes, the limit for a table"
    return InputError(f"{problem}, or a quotation mark that is never closed", name)


def _survey(
    pieces: Iterable[bytes], layout: _Layout, places: Collection[int], wanted: Wanted
) -> bytes:
    """Refuse a file as soon as it shows itself too large, and else return its last bytes."""
    sizes = [(len(cell) + 1, at) for row in layout.rows for at, cell in enumerate(row)]
    places = set(places)
    share = sum(n for n, at in sizes if at in places) / max(sum(n for n, _ in sizes), 1)
    rows, size, before, last = -layout.above, 0, b"", b""
    for piece in pieces:
        data = np.frombuffer(piece, np.uint8)
        lines = np.count_nonzero(data == ord("\n")) or np.count_nonzero(data == ord("\r"))
        if not lines and len(piece) > MAX_LINE_BYTES:
            raise _too_long(wanted.name)
        rows, size, before, last = rows + int(lines), size + len(piece), last, piece
        wanted.check_size(rows, len(places), size * share)
    return (before[-(1 << 16) :] + last[-(1 << 16) :])[-(1 << 16) :]


def _parse(path: Path, layout: _Layout, places: dict[str, int], name: str) -> Table:
    separator, header, above, rows = layout
    # The header and the rows may differ in a separator at the end of the line.
    below = rows[0] if rows else header
    fits = len(below) >= _named(header) and not "".join(below[len(header) :]).strip()
    columns = [str(place) for place in range(len(below) if fits else len(header))]
    wanted = [columns[place] for place in places.values()]
    skipped: list[int] = []
    ragged: list[Any] = []

    def judge(row: Any) -> str:
        if _is_row(row.text, separator):
            ragged.append(row)
            return "error"
        skipped.append(row.number)
        return "skip"

    try:
        with pa.OSFile(str(path)) as file:
            cells = pyarrow.csv.read_csv(
                file,
                pyarrow.csv.ReadOptions(
                    use_threads=False,
                    block_size=MAX_LINE_BYTES,
                    skip_rows=above,
                    column_names=columns,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=judge,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(wanted, pa.string()),
                    include_columns=wanted,
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
    except pa.ArrowInvalid as error:
        if ragged:
            row = ragged[0]
            problem = f"has {row.actual_columns} cells, and the header has {len(header)}"
            raise InputError(f"{row.text[:80]!r} {problem}", f"{name}, line {row.number}") from None
        if "straddl" in str(error):
            raise _too_long(name) from None
        if "utf8" in str(error).lower().replace("-", ""):
            raise InputError(_NOT_TEXT, name) from None
        raise error if rows else InputError("has no rows", name) from None

    def by_line(row: int) -> str:
        line = above + 1 + row
        for gap in skipped:
            line += gap <= line
        return f"line {line}"

    return Table(name, cells.rename_columns(list(places)), header, places, by_line, separator)
