"""Cutting the text of a sweep file into cells, as the tools write it or a spreadsheet saves it."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crnsim.sim.arrays import Bools, Ints
from crnsim.sim.errors import InputError
from crnsim.sim.files import chunks
from crnsim.sim.traces import sweep_limits as limits

LAYOUT = "date, time, hz_low, hz_high, step, samples, dB..."
#: The cells of a row that come before its values.
HEAD = 6

_BATCH_BYTES = 1 << 20
_MOST_TITLES = 1000
_TRUSTED_BYTES, _TRUSTED_LINES = 16 << 20, 400_000  # A longer file is measured before more is read.
_MARK = "\x1f"  # stands for the separator in lines that had quotes
_STAMP = r"\d{4}-\d\d-\d\d, ?\d\d:\d\d:\d\d[.,]"
_FIRST_ROW = re.compile(
    r'(?:"[^"]{1,40}"|[^#,;|\t]{1,40})([,;|\t])[ "]{0,9}\d\d?:\d(?:.{0,40}?\1){5}'
)
# Two of a date, a time and a pair of frequencies. Titles, headers, totals and messages lack them.
_DATE, _TIME, _ENDS = r"^[^#|]*\d[^|]*[|]", r" *\d+:\d", r"[^|]*[|] *\d[^|]*[|] *\d"
_ROW = _DATE + _TIME, _DATE + _ENDS, "^[^#|]*[|]" + _TIME + _ENDS


class Lines(NamedTuple):
    """Some rows of a file."""

    cells: pa.ListArray
    numbers: Ints  # of their lines, from 1
    unended: Bools  # whether each lacks its line end, and so may be cut short
    separator: str
    # Whether any cell may hold one. Both are rare, and slow to look for cell by cell.
    has_hashes: bool
    has_commas: bool


def read_lines(path: Path) -> Iterator[Lines]:
    """Yield the rows in batches, less whatever other text stands among them."""
    separator, seen, size, measured = "", 0, 0, False
    for text in _texts(path):
        lines = pc.split_pattern(pa.array([text.removesuffix("\n")]), "\n").flatten()
        numbers = np.arange(seen + 1, (seen := seen + len(lines)) + 1, dtype=np.int32)
        limits.require(path, seen, limits.MAX_LINES, "lines")
        if not separator:
            top, separator = _first_row(lines[:_MOST_TITLES].to_pylist())
            if not separator and seen > _MOST_TITLES:
                break
            lines, numbers = lines[top:], numbers[top:]
        size += len(text)
        if not measured and (measured := size > _TRUSTED_BYTES or seen > _TRUSTED_LINES):
            limits.survey(path, separator, HEAD)
        if not len(lines):
            continue
        unended, mark = np.zeros(len(lines), bool), separator
        if not text.endswith("\n") or _may_be_glued(text, lines):
            lines, origin, unended = _unglued(lines.to_pylist(), text.endswith("\n"))
            numbers = numbers[origin]
        if '"' in text:
            lines, mark = _unquoted(lines.to_pylist(), numbers, separator, path), _MARK
        pattern = "|".join(form.replace("|", mark) for form in _ROW)
        rows = np.asarray(pc.match_substring_regex(lines, pattern))
        if rows.any():
            cells = pc.split_pattern(lines if rows.all() else lines.filter(rows), mark)
            signs = "#" in text, mark != "," and "," in text
            yield Lines(cells, numbers[rows], unended[rows], separator, *signs)
    if not separator:
        wanted = "CSV in UTF-8, plain or packed by gzip, bzip2, xz or zstd"
        problem = f"has no rows of {LAYOUT}; it must be {wanted}" if seen else "is empty"
        raise InputError(problem, str(path))


def _texts(path: Path) -> Iterator[str]:
    """Yield runs of whole lines, and then any last line that has no end."""
    # Only a title can hold more than ASCII, and titles are not read.
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8")("replace"), True)
    rest = ""
    for chunk in chunks(path, limits.MAX_BYTES, "sweeps"):
        for start in range(0, len(chunk), _BATCH_BYTES):
            text = decoder.decode(chunk[start : start + _BATCH_BYTES]).replace("\ufeff", "")
            if end := text.rfind("\n") + 1:
                yield rest + text[:end]
                rest = ""
            rest += text[end:]
            limits.require(path, len(rest), limits.MAX_LINE_BYTES, "bytes in a line")
    if rest := rest + decoder.decode(b"", True):
        yield rest


def _first_row(lines: list[str]) -> tuple[int, str]:
    """Return where the rows begin, and their separator."""
    for place, line in enumerate(lines):
        if found := _FIRST_ROW.match(line):
            return place, found[1]
    return len(lines), ""


def _may_be_glued(text: str, lines: pa.Array) -> bool:
    """Whether a line may hold a second row. To search every line would take a third of the time."""
    colons = np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord(":"))
    early = pc.match_substring_regex(lines, r"^[\d ,:-]{1,15}" + _STAMP)
    return bool(colons > 2 * len(lines) or pc.any(early).as_py())


def _unglued(lines: list[str], ended: bool) -> tuple[pa.Array, list[int], Bools]:
    """Part the rows that share a line, as they do where a file was cut off and then added to."""
    rows, origin, unended = [], [], []
    for place, line in enumerate(lines):
        pieces = [line] if line.startswith("#") else re.split(f"(?={_STAMP})", line)
        for left, piece in zip(range(len(pieces) - 1, -1, -1), pieces, strict=True):
            unended.append(left > 0 or not ended)
            rows.append(_without_stump(piece) if unended[-1] else piece)
            origin.append(place)
    return pa.array(rows, pa.string()), origin, np.array(unended)


def _without_stump(row: str) -> str:
    """Empty a last value that has lost its decimals: -7 may be all that is left of -72.15."""
    before, _, last = row.rpartition(", ")
    values = [cell for cell in before.split(", ")[HEAD:] if cell[-1:].isdigit()]
    if "." not in last and before and all(re.search(r"\.\d", cell) for cell in values or [before]):
        return f"{before}, "
    return row


def _unquoted(lines: list[str], numbers: Ints, separator: str, path: Path) -> pa.Array:
    rows = []
    for line, number in zip(lines, numbers, strict=True):
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"is not CSV: {error}", f"{path}, line {number}") from None
        rows.append(_MARK.join(cells))
    return pa.array(rows, pa.string())
