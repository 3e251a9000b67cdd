"""Tables whose columns have types: Parquet, Arrow and DataFrames."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crnsim.sim.errors import InputError
from crnsim.sim.table_cells import Table
from crnsim.sim.table_header import Wanted
from crnsim.sim.table_numbers import cast
from crnsim.sim.table_strays import without_empty_rows

_PARQUET, _ARROW_FILE, _ARROW_STREAM = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"
MAGIC = _PARQUET, _ARROW_FILE, _ARROW_STREAM

_FRAME_MAGIC = 0xFD2FB528, 0x184D2204  # Of zstd and LZ4.
_BEST_RATIO = 1 << 16


def from_frame(frame: pd.DataFrame, wanted: Wanted) -> Table:
    levels = [level for level in frame.index.names if level and level not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    header, columns = list(map(str, frame.columns)), {}
    places = wanted.places(header)
    wanted.check_size(len(frame), len(places))
    for column, place in places.items():
        series = frame.iloc[:, place]
        try:
            columns[column] = pa.array(series, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError):  # Its cells are of several types.
            columns[column] = pa.array(series.astype(object).map(str, "ignore"), from_pandas=True)
    return _gathered([pa.table(columns)], header, places, wanted)


def from_parts(paths: list[Path], wanted: Wanted) -> Table:
    """Read files that have the same columns as one table."""
    header = _Part(paths[0], wanted).header
    places = wanted.places(header)

    def pieces() -> Iterator[pa.Table]:
        for path in paths:
            part = _Part(path, wanted)
            if missing := places.keys() - part.places.keys():
                raise InputError(f"has no column {min(missing)!r}, as {paths[0]} has", str(path))
            yield from part.pieces(list(places))

    return _gathered(pieces() if places else [pa.table({})], header, places, wanted)


class _Part:
    """One file, whose size is checked by what it says of itself before anything is unpacked."""

    def __init__(self, path: Path, wanted: Wanted) -> None:
        self._path, self._wanted, self._file = path, wanted, pa.OSFile(str(path))
        self._start = self._file.read_at(len(_ARROW_FILE), 0)
        self._file.seek(0)
        if self._start.startswith(_PARQUET):
            from pyarrow import parquet

            self._reader: Any = parquet.ParquetFile(self._file)
            self.header: list[str] = self._reader.schema_arrow.names
        else:
            self.header = self._arrow().schema.names
        self.places = wanted.places(self.header)

    def _arrow(self, **options: Any) -> Any:
        self._file.seek(0)
        opener = pa.ipc.open_file if self._start == _ARROW_FILE else pa.ipc.open_stream
        return opener(self._file, options=pa.ipc.IpcReadOptions(**options))

    def pieces(self, columns: list[str]) -> Iterator[pa.Table]:
        names = [self.header[self.places[column]] for column in columns]
        with self._file:
            read = self._from_parquet if self._start.startswith(_PARQUET) else self._from_arrow
            for piece in read(names):
                piece.validate(full=True)
                yield pa.table(piece.select(names).columns, columns)

    def _from_parquet(self, names: list[str]) -> Iterator[pa.Table]:
        from pyarrow import parquet

        facts = self._reader.metadata
        # What it says of each column is not asked, as pyarrow aborts where that is damaged.
        groups = list(map(facts.row_group, range(facts.num_row_groups)))
        self._wanted.check_bytes(sum(group.total_byte_size for group in groups))
        self._wanted.check_size(sum(group.num_rows for group in groups), len(names))
        schema = self._reader.schema_arrow
        flat = [name for name in names if not schema.field(name).type.num_fields]
        for column in self.places.keys() & self._wanted.known:
            if schema.field(self.places[column]).type.num_fields:  # A list may be of any length.
                raise InputError(f"column {column!r} holds lists or records", self._wanted.name)
        # Text stays coded until it is known how large it grows.
        coded = parquet.ParquetFile(self._file, metadata=facts, read_dictionary=flat)
        try:
            cells = coded.read(names, use_threads=False)
        except (OSError, pa.ArrowNotImplementedError):  # Text in a delta encoding cannot stay so.
            cells = self._reader.read(names, use_threads=False)
        yield cells

    def _from_arrow(self, names: list[str]) -> Iterator[Any]:
        self._wanted.check_bytes(_unpacked_size(self._path))
        fields = sorted(map(self.header.index, names))
        reader = self._arrow(included_fields=fields, use_threads=False)
        yield reader.schema.empty_table()
        if self._start == _ARROW_FILE:
            yield from map(reader.get_batch, range(reader.num_record_batches))
        else:
            yield from reader


def _unpacked_size(path: Path) -> int:
    """Add up the lengths that stand before an Arrow file's compressed buffers.

    pyarrow tells them only by unpacking, when a small file may already have filled the memory.
    """
    total, most = 0, path.stat().st_size * _BEST_RATIO
    with path.open("rb") as file:
        while len(words := np.fromfile(file, "<i8", 1 << 20)) > 1:
            lengths = words[:-1][np.isin(words.view("<u4")[2::2], _FRAME_MAGIC)]
            total += sum(lengths[(lengths > 0) & (lengths < most)].tolist())
    return total


def _gathered(
    pieces: Iterable[pa.Table], header: list[str], places: dict[str, int], wanted: Wanted
) -> Table:
    kept, rows, size = [], 0, 0
    for piece in pieces:
        rows, size = rows + len(piece), size + sum(map(_decoded_size, piece.columns))
        wanted.check_size(rows, len(places), size)
        kept.append(pa.table(list(map(_decoded, piece.columns)), piece.column_names))
    cells = pa.concat_tables(kept, promote_options="permissive")
    table = Table(wanted.name, cells, header, places)
    return table if wanted.gaps else without_empty_rows(table)


def _is_bytes(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def _decoded_size(cells: pa.ChunkedArray) -> int:
    if not pa.types.is_dictionary(cells.type) or not _is_bytes(cells.type.value_type):
        return int(cells.nbytes)
    lengths = (pc.binary_length(chunk.dictionary).take(chunk.indices) for chunk in cells.chunks)
    return sum(pc.sum(length).as_py() or 0 for length in lengths)


def _decoded(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if _is_bytes(cells.type) or pa.types.is_string_view(cells.type):
        return cells if (text := cast(cells, pa.large_string())) is None else text
    return cells
