"""Reading a table's parts back, and refusing those that are not as they were written."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa

from crnsim.sim import manifest
from crnsim.sim.errors import InputError
from crnsim.sim.log_schemas import KEYS, SCHEMAS
from crnsim.sim.seal import Span, stream_of, unseal
from crnsim.sim.storage import Folder, Place

MAX_PART_BYTES = 8 << 30


class Part(NamedTuple):
    """A sound file of a table."""

    table: str
    name: str
    size: int
    span: Span


def _parts(folder: Folder, table: str, expected: dict[str, int] | None) -> list[str]:
    """Return the names of a table's finished parts. A complete run must have them all."""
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
    for name in _parts(folder, table, facts.get("parts", {}).get(table)):
        with reading(folder, table, UnicodeError), folder.child(table).open(name) as stored:
            # A part is gone through twice, and should cross a network only once.
            file = stored if folder.local else pa.BufferReader(stored.read_buffer())
            if sealed and unseal(file) is None:
                raise _damaged(folder, table, f"{name} has changed since it was written")
            reader = stream_of(file)
            same = reader.schema == SCHEMAS[table]
            if not same and not _fits(reader.schema, table):
                raise _damaged(folder, table, f"{name} has other columns")
            for number, batch in enumerate(reader):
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
        span = unseal(file)
        # Readers go by the stream, and pyarrow's datasets by the footer.
        readers = (stream_of(file), pa.ipc.open_file(file)) if span else ()
        for rows in (reader.read_all() for reader in readers):
            rows.validate()
            span = span if rows.schema == SCHEMAS.get(table) else None
    except (pa.ArrowException, OSError, UnicodeError):
        return None
    return None if span is None else Part(table, name, file.size(), span)
