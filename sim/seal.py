"""A part's seal: an empty last batch, which says what the part holds and proves it whole."""

import json
import zlib
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

_LARGE, _PIECE = 1 << 12, 1 << 18
_MAGIC_BYTES = 8


class Span(NamedTuple):
    """The rows of one table that some regions log from slot ``first`` up to slot ``end``."""

    regions: list[int]
    first: int
    end: int


#: Of a part that no region wrote.
NO_SPAN = Span([], 0, 0)


class SealedFile:
    """Writes an Arrow IPC file to a stream."""

    def __init__(self, stream: Any, schema: pa.Schema) -> None:
        self._sink = _SummingSink(stream)
        self._writer = pa.ipc.new_file(pa.PythonFile(self._sink, "w"), schema)

    def add(self, batch: pa.RecordBatch) -> None:
        self._writer.write_batch(batch)
        self._no_rows = batch.slice(0, 0)

    def finish(self, span: Span) -> int:
        """End the file, which must hold a batch, and return its size."""
        self._sink.flush()
        text = json.dumps([*span, self._sink.size])
        seal = {"span": text, "checksum": str(_checksum(self._sink.sum, text))}
        self._writer.write_batch(self._no_rows, custom_metadata=seal)
        self._writer.close()
        self._sink.flush()
        return self._sink.size


class _SummingSink:
    closed = False

    def __init__(self, stream: Any) -> None:
        self._stream, self._waiting, self.sum, self.size = stream, bytearray(), 0, 0

    def write(self, data: bytes | pa.Buffer) -> None:
        """Take bytes from Arrow. Small pieces are gathered, and the stream gets whole words."""
        if len(data) < _LARGE or len(self._waiting) % 8:
            self._waiting += memoryview(data)
            return
        self.flush()
        view, whole = memoryview(data), len(data) & ~7
        self._pass_on(view[:whole])
        self._waiting += view[whole:]

    def flush(self) -> None:
        if self._waiting:
            self._pass_on(self._waiting)
            self._waiting = bytearray()

    def _pass_on(self, data: memoryview | bytearray) -> None:
        self._stream.write(data)
        self.sum += _sum_of_words(data)
        self.size += len(data)


def unseal(file: Any) -> Span | None:
    """Return the span of an open part, or None if it has no seal or is not as it was sealed."""
    try:
        reader = pa.ipc.open_file(file)
        last, seal = reader.get_batch_with_custom_metadata(reader.num_record_batches - 1)
        text = seal["span"].decode()
        regions, first, end, size = json.loads(text)
        if last.num_rows or not 0 <= size <= file.size():
            return None
        pieces = (file.read_at(min(_PIECE, size - at), at) for at in range(0, size, _PIECE))
        whole = _checksum(sum(map(_sum_of_words, pieces)), text) == int(seal["checksum"])
        return Span(regions, first, end) if whole else None
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError, RecursionError):
        return None


def stream_of(file: Any) -> Any:
    """Return a reader that goes from the start of a part, since no seal covers its footer."""
    file.seek(_MAGIC_BYTES)
    return pa.ipc.open_stream(file)


def _sum_of_words(data: memoryview | bytearray | bytes) -> int:
    # Ten times as fast as a CRC, which would slow a run that logs much by several percent.
    return int(np.frombuffer(data, "<u8", len(data) // 8).sum())


def _checksum(sum_of_words: int, text: str) -> int:
    return (sum_of_words + zlib.crc32(text.encode())) % (1 << 64)
