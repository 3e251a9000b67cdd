"""The samples of a SigMF recording, decoded by the sigmf library a piece at a time."""

import hashlib
import io
import os
import weakref
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from crnsim.sim.arrays import Array
from crnsim.sim.errors import InputError
from crnsim.sim.files import reading
from crnsim.sim.traces.sigmf_files import Found, find
from crnsim.sim.traces.source import as_path, within_memory

MAX_BYTES = 1 << 40

_PIECE_BYTES = 1 << 21
_DATATYPE = r"^[cr](f32|f64|[iu](8|16|32))(_[lb]e)?$"
_Count = Annotated[int, Field(ge=0, lt=1 << 62)]


class _Core(BaseModel):
    """The keys that reading depends on. Many real files break the full schema in other keys."""

    model_config = ConfigDict(alias_generator="core:{}".format, allow_inf_nan=False)


class _Global(_Core):
    datatype: str = Field(pattern=_DATATYPE)
    sample_rate: float | None = Field(default=None, ge=1e-6)
    num_channels: int = Field(default=1, ge=1, le=4096)
    offset: _Count = 0
    trailing_bytes: _Count = 0
    sha512: str | None = None


class _Capture(_Core):
    sample_start: _Count = 0
    header_bytes: _Count = 0
    frequency: float | None = None


class _Metadata(BaseModel):
    settings: _Global = Field(alias="global")
    captures: list[_Capture] | None = None


class Stretch(NamedTuple):
    """Samples that lie together in the file, all taken at one frequency."""

    start: int
    length: int
    byte: int
    frequency_hz: float


class Samples:
    """One channel of a recording. Samples stay on disk until they are asked for."""

    def __init__(self, path: Path, found: Found, channel: int) -> None:
        from sigmf import SigMFFile

        try:
            parsed = _Metadata.model_validate(found.metadata)
        except ValidationError as error:
            first = error.errors()[0]
            got = "" if first["type"] == "missing" else f", got {first['input']!r:.60}"
            key = ".".join(map(str, first["loc"]))
            raise InputError(f"{key}: {first['msg']}{got}", str(path)) from None
        settings = parsed.settings
        if channel not in range(settings.num_channels):
            raise InputError(f"must be from 0 to {settings.num_channels - 1}", "channel")
        self.path, self.metadata, self.sample_rate_hz = path, found.metadata, settings.sample_rate
        self.is_complex, self.sha512 = settings.datatype[0] == "c", settings.sha512
        self._found, self._channel = found, slice(int(channel), None, settings.num_channels)
        self._decoder = SigMFFile(global_info={"core:datatype": settings.datatype})
        self._size = int(self._decoder.get_sample_size()) * settings.num_channels
        self.stretches = list(self._stretches(settings, parsed.captures or [_Capture()]))
        if not self.stretches:
            raise InputError("has no samples", str(path))

    def __len__(self) -> int:
        return self.stretches[-1].start + self.stretches[-1].length

    def __repr__(self) -> str:
        rate = f" at {self.sample_rate_hz:,.12g} Hz" if self.sample_rate_hz else ""
        return f"<{len(self):,} samples{rate} in {self.path.name}>"

    def read(self, start: int = 0, count: int | None = None) -> Array:
        """Return samples, up to the end by default. Integers are scaled to lie from -1 to 1."""
        if start < 0 or (count or 0) < 0:
            raise InputError("start and count cannot be negative")
        end = len(self) if count is None else min(start + count, len(self))
        with within_memory(self.path):
            out = np.empty(max(end - start, 0), np.complex64 if self.is_complex else np.float32)
        for stretch in self.stretches:
            self._copy(stretch, start, out)
        return out

    def windows(self, length: int) -> Iterator[Array]:
        """Yield batches shaped [window, sample]. No window spans two stretches."""
        step = max(1, _PIECE_BYTES // self._size // length)
        for stretch in self.stretches:
            for done in range(0, stretch.length // length, step):
                count = min(step, stretch.length // length - done)
                out = np.empty(count * length, np.complex64 if self.is_complex else np.float32)
                self._copy(stretch, stretch.start + done * length, out)
                yield out.reshape(count, length)

    def _copy(self, stretch: Stretch, start: int, out: Array) -> None:
        """Fill what a stretch holds of ``out``, which begins at sample ``start``."""
        end, step = (
            min(start + len(out), stretch.start + stretch.length),
            _PIECE_BYTES // self._size,
        )
        for first in range(max(start, stretch.start), end, step):
            count = min(step, end - first)
            piece = self._bytes(
                stretch.byte + (first - stretch.start) * self._size, count * self._size
            )
            self._decoder.set_data_file(data_buffer=io.BytesIO(piece), skip_checksum=True)
            with np.errstate(all="ignore"):
                samples = self._decoder.read_samples()
            out[first - start : first - start + count] = samples[self._channel]

    def _bytes(self, byte: int, count: int) -> bytes:
        with reading(self.path):
            self._found.file.seek(self._found.offset + byte)
            piece = self._found.file.read(count)
        if len(piece) < count:
            raise InputError("ends before its samples do", str(self.path))
        return piece

    def verify(self) -> None:
        """Raise ``InputError`` if the metadata has a checksum that the samples do not match."""
        if not self.sha512:
            return
        digest, size = hashlib.sha512(), self._found.size
        for byte in range(0, size, _PIECE_BYTES):
            digest.update(self._bytes(byte, min(_PIECE_BYTES, size - byte)))
        if digest.hexdigest() != self.sha512.strip().lower():
            problem = "its samples do not match core:sha512; to read them anyway, set verify=False"
            raise InputError(problem, str(self.path))

    def _stretches(self, settings: _Global, captures: list[_Capture]) -> Iterator[Stretch]:
        """Yield the captures, joined where nothing changes, as far as the file holds them."""
        captures = sorted(captures, key=lambda capture: capture.sample_start)
        offset = settings.offset * (captures[0].sample_start >= settings.offset)
        kept = captures[:1]
        for capture in captures[1:]:
            if capture.header_bytes or capture.frequency != kept[-1].frequency:
                kept.append(capture)
        starts = [0, *(capture.sample_start - offset for capture in kept[1:]), MAX_BYTES]
        byte, last = 0, self._found.size - settings.trailing_bytes
        for capture, start, end in zip(kept, starts, starts[1:], strict=False):
            byte += capture.header_bytes
            if (length := min(end - start, (last - byte) // self._size)) > 0:
                hertz = np.nan if capture.frequency is None else capture.frequency
                yield Stretch(start, length, byte, hertz)
            byte += (end - start) * self._size


def read_sigmf(
    path: str | os.PathLike[str], *, channel: int = 0, name: str | None = None, verify: bool = True
) -> Samples:
    """Open a .sigmf-meta and .sigmf-data pair, or a .sigmf archive, which may be compressed.

    ``name`` picks one of several recordings in an archive, and ``channel`` one of its receivers.
    """
    file = as_path(path)
    # Archives, like codecs, have errors of their own.
    with ExitStack() as files, within_memory(file), reading(file, Exception):
        found = find(file, name, files)
        if found.size > MAX_BYTES:
            raise InputError(f"is over {MAX_BYTES:,} bytes, the limit for samples", str(file))
        samples = Samples(file, found, channel)
        if verify:
            samples.verify()
        weakref.finalize(samples, files.pop_all().close)
    return samples
