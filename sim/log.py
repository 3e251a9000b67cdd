"""The tables of a run: their columns, and how their parts reach the disk."""

import contextlib
import functools
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import Field

from crnsim.sim import manifest
from crnsim.sim.arrays import Array
from crnsim.sim.errors import InputError
from crnsim.sim.params import Params
from crnsim.sim.seal import NO_SPAN, SealedFile, Span, unseal
from crnsim.sim.storage import Folder, Place

_LABEL = pa.dictionary(pa.int16(), pa.string())
_NODE = pa.int32()

SCHEMAS = {
    "nodes": pa.schema(
        {
            "node": _NODE,
            "name": pa.string(),
            "role": _LABEL,
            "center": _NODE,
            "x": pa.float64(),
            "y": pa.float64(),
            "attack": _LABEL,
            "channel": pa.int16(),
            "power_dbm": pa.float64(),
            "snr_db": pa.float64(),
        }
    ),
    "edges": pa.schema({"source": _NODE, "target": _NODE}),
    "decisions": pa.schema(
        {
            "slot": pa.int64(),
            "center": _NODE,
            "channel": pa.int16(),
            "rule": _LABEL,
            "pu_active": pa.bool_(),
            "declared_busy": pa.bool_(),
            "score": pa.float32(),
        }
    ),
    "trust": pa.schema(
        {
            "slot": pa.int64(),
            "user": _NODE,
            "rule": _LABEL,
            "trust": pa.float32(),
            "flagged": pa.bool_(),
        }
    ),
    "reports": pa.schema(
        {
            "slot": pa.int64(),
            "center": _NODE,
            "user": _NODE,
            "channel": pa.int16(),
            "energy": pa.float32(),
            "snr_db": pa.float64(),
            "pu_active": pa.bool_(),
            "covered": pa.bool_(),
            "detector": _LABEL,
        }
    ),
    "packets": pa.schema(
        {
            "packet": pa.int64(),
            "flow": pa.int32(),
            "source": _NODE,
            "destination": _NODE,
            "created_s": pa.float64(),
            "finished_s": pa.float64(),
            "hops": pa.int16(),
            "fate": _LABEL,
        }
    ),
    "access": pa.schema(
        {"slot": pa.int64(), "user": _NODE}
        | dict.fromkeys(
            (
                "successes",
                "collisions",
                "primary_hits",
                "handoffs",
                "control_frames",
                "control_bytes",
            ),
            pa.int64(),
        )
    ),
    "harm": pa.schema(
        {"slot": pa.int64(), "primary": _NODE, "busy_s": pa.float64(), "harmed_s": pa.float64()}
    ),
    "deals": pa.schema(
        {"deal": pa.int64(), "slot": pa.int64(), "seller": _NODE, "buyer": _NODE}
        | {"channel": pa.int16()}
        | dict.fromkeys(("value", "cost", "price", "paid"), pa.float64())
        | dict.fromkeys(("start_s", "heard_s", "end_s", "used"), pa.float64())
        | {"breached": pa.bool_()}
    ),
    "markets": pa.schema(
        {"slot": pa.int64(), "market": _NODE}
        | dict.fromkeys(("buyers", "deals", "messages"), pa.int64())
        | dict.fromkeys(("welfare", "optimum", "spent", "revenue", "waited_s"), pa.float64())
    ),
    "messages": pa.schema(
        {"slot": pa.int64(), "step": pa.int32(), "sender": _NODE, "receiver": _NODE}
        | {"channel": pa.int16(), "duplicate": pa.bool_(), "kind": _LABEL}
        | dict.fromkeys(("price", "sent_s", "arrived_s"), pa.float64())
    ),
    "predictions": pa.schema(
        {"step": pa.int64(), "model": _LABEL}
        | dict.fromkeys(("actual", "predicted", "last_value"), pa.float64())
        | {"link": pa.string()}
    ),
    # Only where recorded reports were fused.
    "slots": pa.schema({"slot": pa.int64()}),
    "channels": pa.schema({"channel": pa.int16(), "name": pa.string()}),
}

#: The columns that identify a row, in the order that tables are sorted by.
KEYS = {
    "nodes": ["node"],
    "edges": ["source", "target"],
    "decisions": ["slot", "center", "channel", "rule"],
    "trust": ["slot", "user", "rule"],
    "reports": ["slot", "user", "channel"],
    "packets": ["packet"],
    "access": ["slot", "user"],
    "harm": ["slot", "primary"],
    "deals": ["deal"],
    "markets": ["slot", "market"],
    "messages": ["slot", "step", "sender", "receiver", "channel", "duplicate"],
    "predictions": ["step", "model"],
    "slots": ["slot"],
    "channels": ["channel"],
}

#: How a packet can end. All but the first two are causes of loss.
FATES = (
    *("delivered", "in_flight", "queue_full", "no_route", "retries", "hop_limit"),
    *("node_failed", "black_hole", "grey_hole"),
)
#: What traders say to each other.
MESSAGE_KINDS = (
    *("call", "tell", "quote", "bid", "offer"),
    *("accept", "decline", "grant", "refuse", "ack"),
)
_FIXED_LABELS = {"packets": FATES, "messages": MESSAGE_KINDS}

BATCH_ROWS = 1 << 15
PART_ROWS = 1 << 22
PART_SECONDS = 5.0
MAX_PART_BYTES = 8 << 30


class Logging(Params):
    """What a run writes beyond its nodes and decisions."""

    reports: bool = Field(default=False, description="Write every report as its center received it")
    messages: bool = Field(default=False, description="Write every message of the market")
    trust_slots: int = Field(default=256, ge=1, description="Slots between rows of the trust table")
    access_slots: int = Field(
        default=200, ge=1, description="Slots between rows of the access and harm tables"
    )


class Part(NamedTuple):
    """A sound file of a table."""

    table: str
    name: str
    size: int
    span: Span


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
        labelled = field.type == _LABEL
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


def parts(place: Place, table: str) -> list[str]:
    """Return the names of a table's finished parts. A complete run must have them all."""
    folder = Folder(place)
    expected = manifest.read(folder).get("parts", {}).get(table)
    with reading(folder, table):
        sizes = manifest.part_sizes(folder, table)
    if expected and expected != (found := manifest.tally(sizes)):
        raise _damaged(
            folder,
            table,
            f"it has {found['files']:,} parts of {found['bytes']:,} bytes, and was written as "
            f"{expected['files']:,} parts of {expected['bytes']:,}",
        )
    if max(sizes.values(), default=0) > MAX_PART_BYTES:
        raise _damaged(folder, table, f"a part is over {MAX_PART_BYTES >> 30} GB, the limit")
    return list(sizes)


def _damaged(folder: Folder, table: str, problem: str) -> InputError:
    remedy = "resuming the run repairs it"
    return InputError(f"the table {table} of {folder} is damaged: {problem}; {remedy}")


@contextlib.contextmanager
def reading(folder: Folder, table: str, *also: type[Exception]) -> Iterator[None]:
    """Turn a failure to read a table into ``InputError``."""
    try:
        yield
    except (OSError, pa.ArrowException, *also) as error:
        problem = f"cannot read the table {table} of {folder}: {folder.explain(error)}"
        raise InputError(problem) from None


def read_batches(place: Place, table: str) -> Iterator[pa.RecordBatch]:
    """Yield a table's rows, a batch at a time, from parts that are as they were written."""
    folder = Folder(place)
    facts = manifest.read(folder)
    sealed, rules = "parts" in facts or "cut" in facts, pa.array(facts["rules"], pa.string())
    for name in parts(folder, table):
        with reading(folder, table, UnicodeError), folder.child(table).open(name) as stored:
            # A part is gone through twice, and should cross a network only once.
            file = stored if folder.local else pa.BufferReader(stored.read_buffer())
            reader = pa.ipc.open_file(file)
            if sealed and unseal(file, reader) is None:
                raise _damaged(folder, table, f"{name} has changed since it was written")
            same = reader.schema == SCHEMAS[table]
            if not same and not _fits(reader.schema, table):
                raise _damaged(folder, table, f"{name} has other columns")
            for number, batch in enumerate(map(reader.get_batch, range(reader.num_record_batches))):
                if not batch.num_rows and number:  # which leaves out the seal
                    continue
                batch.validate(full=not sealed)
                batch = batch if same else _conformed(batch, table)
                if batch.num_rows and not _agrees(batch, table, rules, facts):
                    raise InputError(
                        f"{folder.child(manifest.NAME)} does not fit the table {table}"
                    )
                yield batch


def _fits(schema: pa.Schema, table: str) -> bool:
    """Releases may add columns to a table, and never change one."""
    found = dict(zip(schema.names, schema.types, strict=True))
    alike = all(found.get(field.name, field.type) == field.type for field in SCHEMAS[table])
    return alike and len(found) == len(schema) and found.keys() >= set(KEYS[table])


def _conformed(batch: pa.RecordBatch, table: str) -> pa.RecordBatch:
    columns = [
        batch[field.name] if field.name in batch.column_names else pa.nulls(len(batch), field.type)
        for field in SCHEMAS[table]
    ]
    return pa.record_batch(columns, schema=SCHEMAS[table])


def _agrees(batch: pa.RecordBatch, table: str, rules: pa.Array, facts: dict[str, Any]) -> bool:
    if table == "slots":
        return bool(len(batch) == facts["scenario"]["slots"])
    return "rule" not in KEYS[table] or bool(batch["rule"].dictionary.equals(rules))


def inspect(folder: Folder, table: str, name: str) -> Part | None:
    """Read a whole part, and return None if it is damaged. A failure to read is no damage."""
    with folder.child(table).open(name) as stored:
        if stored.size() > MAX_PART_BYTES:
            return None
        file = pa.BufferReader(stored.read_buffer())
    try:
        reader = pa.ipc.open_file(file)
        for number in range(reader.num_record_batches):
            reader.get_batch(number).validate()
        span = unseal(file, reader) if reader.schema == SCHEMAS.get(table) else None
    except (pa.ArrowException, OSError, UnicodeError):
        return None
    return None if span is None else Part(table, name, file.size(), span)


def write_whole(folder: Place, table: str, rows: pa.RecordBatch | None) -> None:
    """Write a table's first part. With no rows, it still tells any reader the columns."""
    writer = TableWriter(folder, table, 0)
    writer.write(_no_rows(table) if rows is None else rows)
    writer.publish()


@functools.cache
def _no_rows(table: str) -> pa.RecordBatch:
    return pa.RecordBatch.from_pylist([], SCHEMAS[table])
