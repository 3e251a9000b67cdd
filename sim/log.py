"""How the tables of a run reach the disk, in parts. It also names their columns and readers."""

import contextlib
import functools
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import Field

from crnsim.sim.arrays import Array
from crnsim.sim.log_reading import Part, inspect, read_batches, reading
from crnsim.sim.log_schemas import FATES, KEYS, LABEL, MESSAGE_KINDS, SCHEMAS
from crnsim.sim.params import Params
from crnsim.sim.seal import NO_SPAN, SealedFile, Span
from crnsim.sim.storage import Folder, Place

__all__ = [
    "FATES",
    "FIRST_PART",
    "KEYS",
    "MESSAGE_KINDS",
    "SCHEMAS",
    "Logging",
    "Part",
    "TableWriter",
    "inspect",
    "part_name",
    "read_batches",
    "reading",
    "write_whole",
]

_FIXED_LABELS = {"packets": FATES, "messages": MESSAGE_KINDS}

BATCH_ROWS = 1 << 15
PART_ROWS = 1 << 22
PART_SECONDS = 5.0


class Logging(Params):
    """What a run writes beyond its nodes and decisions."""

    reports: bool = Field(default=False, description="Write every report as its center received it")
    messages: bool = Field(default=False, description="Write every message of the market")
    trust_slots: int = Field(default=256, ge=1, description="Slots between rows of the trust table")
    access_slots: int = Field(
        default=200, ge=1, description="Slots between rows of the access and harm tables"
    )


def part_name(writer: int, number: int) -> str:
    return f"part-{writer:05d}-{number:010d}.arrow"


FIRST_PART = part_name(0, 0)


class TableWriter:
    """Streams rows into parts. A part has a hidden name until it is whole.

    With a ``writer`` number it names and publishes its parts by itself. With None its owner does.
    """

    def __init__(
        self, folder: Place, table: str, writer: int | None, labels: Sequence[str] = ()
    ) -> None:
        self._folder, self._table = Folder(folder).child(table), table
        self._schema, self._writer = SCHEMAS[table], writer
        self.name = part_name(writer or 0, 0)  # of the part being written
        self.muted = False  # whether it drops what is appended
        self._labels = pa.array(_FIXED_LABELS.get(table, labels), pa.string())
        self._waiting: list[tuple[tuple[int, ...], dict[str, Any]]] = []
        self._waiting_rows = self._part_rows = self._parts = 0
        self._part: SealedFile | None = None
        self._draft = contextlib.ExitStack()
        self._published = time.monotonic()

    def append(self, where: Array | None = None, /, **columns: Array | int | str | None) -> None:
        """Add one row for each element of the broadcast columns, or each that ``where`` marks.

        A label is given by its index, or as text if it is the same throughout the table. NaN and
        columns given as None become nulls. The arrays must not change afterwards.
        """
        if self.muted:
            return
        arrays = {name: x for name, x in columns.items() if not isinstance(x, str | None)}
        if where is not None and not where.all():
            where, *whole = np.broadcast_arrays(where, *arrays.values())
            arrays = {name: x[where] for name, x in zip(arrays, whole, strict=True)}
            columns |= arrays
        shape = np.broadcast(*arrays.values())
        self._waiting.append((shape.shape, columns))
        self._waiting_rows += shape.size
        if self._waiting_rows >= BATCH_ROWS:
            self._drain()
        if self._writer and (self.full or time.monotonic() > self._published + PART_SECONDS):
            self.publish()

    @property
    def full(self) -> bool:
        return self._part_rows >= PART_ROWS

    def write(self, batch: pa.RecordBatch) -> None:
        """Add rows that are already in Arrow's form."""
        if self._part is None:
            stream = self._draft.enter_context(self._folder.writing(self.name))
            self._part = SealedFile(stream, self._schema)
        self._part.add(batch)
        self._part_rows += batch.num_rows

    def publish(self, span: Span = NO_SPAN) -> Part | None:
        """Make all rows so far visible to readers. A span with none still gets its part."""
        self._drain()
        if self._part is None and span.regions:
            self.write(_no_rows(self._table))
        self._published = time.monotonic()
        if self._part is None:
            return None
        with self._draft:
            part = Part(self._table, self.name, self._part.finish(span), span)
        self._part, self._part_rows, self._parts = None, 0, self._parts + 1
        self.name = part_name(self._writer or 0, self._parts)
        return part

    def abandon(self) -> None:
        """Delete the unfinished part."""
        with contextlib.suppress(OSError), self._draft:
            raise InterruptedError

    def _drain(self) -> None:
        if self._waiting_rows:
            self.write(pa.record_batch(list(map(self._column, self._schema)), schema=self._schema))
        self._waiting, self._waiting_rows = [], 0

    def _column(self, field: pa.Field) -> pa.Array:
        first = self._waiting[0][1][field.name]
        if first is None:
            return pa.nulls(self._waiting_rows, field.type)
        if isinstance(first, str):
            return pa.DictionaryArray.from_arrays(np.zeros(self._waiting_rows, np.int16), [first])
        labelled = field.type == LABEL
        kind = np.int16 if labelled else field.type.to_pandas_dtype()
        # A yes-or-no column that may hold nulls comes as 1, 0 and NaN.
        unsure = field.type == pa.bool_() and np.asarray(first).dtype.kind == "f"
        values = np.empty(self._waiting_rows, np.float32 if unsure else kind)
        start = 0
        for shape, columns in self._waiting:
            end = start + int(np.multiply.reduce(shape))
            values[start:end].reshape(shape)[...] = columns[field.name]
            start = end
        if labelled:
            return pa.DictionaryArray.from_arrays(values, self._labels, safe=False)
        if unsure:
            return pa.array(values > 0, mask=np.isnan(values))
        return pa.array(values, from_pandas=True)


def write_whole(folder: Place, table: str, rows: pa.RecordBatch | None) -> None:
    """Write a table's first part. With no rows, it still tells any reader the columns."""
    writer = TableWriter(folder, table, 0)
    writer.write(_no_rows(table) if rows is None else rows)
    writer.publish()


@functools.cache
def _no_rows(table: str) -> pa.RecordBatch:
    return pa.RecordBatch.from_pylist([], SCHEMAS[table])
