"""Tables that people bring: CSV (also compressed), Parquet, Arrow and DataFrames.

A reader names the columns that it knows, and then asks for each as numbers, whole numbers, flags
or labels. Whatever cannot be read so raises ``InputError`` with its line or row, column and value.
"""

import difflib
import os
import re
import tempfile
import warnings
import zipfile
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa

from crnsim.sim import files, table_header
from crnsim.sim.errors import InputError
from crnsim.sim.table_arrow import MAGIC, from_frame, from_parts
from crnsim.sim.table_cells import Labels, Table
from crnsim.sim.table_header import Wanted, letters
from crnsim.sim.table_text import from_text

__all__ = ["Labels", "Source", "Table", "read_table"]

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame

_ZIP = b"PK\x03\x04"


def read_table(
    source: Source,
    known: Collection[str],
    *,
    others: bool = False,
    gaps: bool = False,
    aliases: Mapping[str, str] | None = None,
) -> Table:
    """Read the ``known`` columns, however spelt, of a file, folder of parts or DataFrame.

    With ``others``, every other column that has a heading is kept too, under that heading, and so
    is a first column with none, under ``""``. With ``gaps``, a row that is empty in the known
    columns is kept, unless it is a blank line. A known column that is absent is read from the
    first of its ``aliases`` that is there.
    """
    if isinstance(source, pd.DataFrame):
        name = "the DataFrame"
        with files.reading(Path(name), pa.ArrowException):
            table = from_frame(source, Wanted(name, known, others, gaps, aliases or {}))
    elif isinstance(source, str | os.PathLike):
        path = Path(os.path.expanduser(source))  # noqa: PTH111  # Path's raises for ~nobody.
        with files.reading(path, pa.ArrowException, UnicodeError):
            try:
                table = _from_path(path, Wanted(str(path), known, others, gaps, aliases or {}))
            except MemoryError:
                raise InputError("is too large for memory; split the file", str(path)) from None
    else:
        raise InputError(f"expected a file's path or a DataFrame, got {type(source).__name__}")
    if not others and not gaps:
        _point_out_slips(table, known)
    return table


def _point_out_slips(table: Table, known: Collection[str]) -> None:
    absent = {letters(column): column for column in known if column not in table.places}
    read = set(table.places.values())
    unread = {letters(h): h for place, h in enumerate(table.header) if place not in read}
    for sought, column in absent.items():
        for near in difflib.get_close_matches(sought, unread, n=1, cutoff=0.65):
            hint = f"{table.name}: column {unread[near]!r} is not read; did you mean {column!r}?"
            warnings.warn(hint, stacklevel=3)


def _from_path(path: Path, wanted: Wanted) -> Table:
    if path.is_dir():
        parts = sorted(p for p in path.iterdir() if p.suffix in (".arrow", ".parquet"))
        if not (parts := [part for part in parts if part.is_file() and part.name[0] != "."]):
            raise InputError("is a folder with no Arrow or Parquet files", wanted.name)
        return from_parts(parts, wanted)
    rest = files.chunks(path, table_header.MAX_BYTES, "a table")
    head = next(rest, b"")
    if head.startswith(_ZIP):
        rest = _only_member(path, wanted)
        head = next(rest, b"")
    with ExitStack() as stack:
        if not _starts_with(path, head[:16]):  # Unpacking goes to disk, to stay within memory.
            path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="crnsim-")), "table")
            rest = _copied(chain([head], rest), path)
            next(rest)
        if not head.startswith(MAGIC):
            return from_text(path, head, rest, wanted)
        deque(rest, 0)
        return from_parts([path], wanted)


def _starts_with(path: Path, start: bytes) -> bool:
    if not path.is_file():  # A pipe can be read only once.
        return False
    with path.open("rb") as file:
        return file.read(len(start)) == start


def _copied(pieces: Iterable[bytes], path: Path) -> Iterator[bytes]:
    with path.open("wb") as copy:
        for piece in pieces:
            copy.write(piece)
            yield piece


def _only_member(path: Path, wanted: Wanted) -> Iterator[bytes]:
    with files.reading(path, Exception), zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if not re.match(r"__MACOSX/|.*/$", m.filename)]
        if len(members) != 1:
            problem = "is a workbook or an archive of several files; save one as CSV"
            raise InputError(problem, wanted.name)
        wanted.check_bytes(members[0].file_size)
        with archive.open(members[0]) as member:
            while piece := member.read(1 << 22):
                yield piece
