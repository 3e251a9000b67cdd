"""Finding the metadata and the samples of a SigMF recording, within limits and within its folder.

The sigmf library's own openers follow ``core:dataset`` anywhere, unpack archives into memory, and
may pair one recording's metadata with another's samples.
"""

import json
import re
import shutil
import tarfile
import tempfile
import zipfile
from collections import deque
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from crnsim.sim.errors import InputError
from crnsim.sim.files import chunks

MAX_METADATA_BYTES = 32 << 20
MAX_UNPACKED_BYTES = 4 << 30
MAX_MEMBERS = 10_000

_META, _DATA = ".sigmf-meta", ".sigmf-data"
_PACKED = "a compressed SigMF archive; unpack it first"


class Found(NamedTuple):
    metadata: Any
    file: IO[bytes]
    offset: int  # of the dataset in the file
    size: int


def find(path: Path, name: str | None, files: ExitStack) -> Found:
    """Open a pair, given either half or their stem, or an archive. ``files`` will close it."""
    lower = path.name.lower()
    if lower.endswith(".zip"):
        return _in_zip(path, name, files)
    if lower.endswith((".gz", ".xz", ".bz2", ".zst")):
        deque(chunks(path, MAX_UNPACKED_BYTES, _PACKED), maxlen=0)  # Before any disk is filled.
        plain = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        plain.writelines(chunks(path, MAX_UNPACKED_BYTES, _PACKED))
        plain.seek(0)
        return _in_tar(path, plain, name)
    if lower.endswith((".sigmf", ".tar")):
        return _in_tar(path, files.enter_context(path.open("rb")), name)
    if not lower.endswith(_META):
        stem = path.stem if lower.endswith(_DATA) else path.name
        path = path.with_name(stem + _META)
    metadata = _parsed(b"".join(chunks(path, MAX_METADATA_BYTES, "SigMF metadata")), path)
    data = path.with_name(_dataset(metadata, path.name, path))
    if not data.is_file():
        raise InputError(f"its samples are missing: there is no file {data}", str(path))
    if data != path.with_suffix(_DATA) and data.resolve().parent != path.parent.resolve():
        raise InputError("core:dataset is a link that leads out of its folder", str(path))
    return Found(metadata, files.enter_context(data.open("rb")), 0, data.stat().st_size)


def _in_tar(path: Path, file: IO[bytes], name: str | None) -> Found:
    with tarfile.open(fileobj=file, mode="r:") as archive:
        listed = list(islice(archive, MAX_MEMBERS + 1))
    if len(listed) > MAX_MEMBERS:
        raise InputError(f"has over {MAX_MEMBERS:,} files, the limit for an archive", str(path))
    members = {each.name: each for each in listed if each.isfile() and not each.issparse()}
    meta = members[_choose(members, name, path)]
    _check_size(meta.size, MAX_METADATA_BYTES, "SigMF metadata", path)
    file.seek(meta.offset_data)
    metadata = _parsed(file.read(meta.size), path)
    data = members[_beside(members, meta.name, metadata, path)]
    return Found(metadata, file, data.offset_data, data.size)


def _in_zip(path: Path, name: str | None, files: ExitStack) -> Found:
    with zipfile.ZipFile(path) as archive:
        meta = archive.getinfo(_choose(archive.namelist(), name, path))
        _check_size(meta.file_size, MAX_METADATA_BYTES, "SigMF metadata", path)
        with archive.open(meta) as packed:
            metadata = _parsed(packed.read(meta.file_size), path)
        data = archive.getinfo(_beside(archive.namelist(), meta.filename, metadata, path))
        _check_size(data.file_size, MAX_UNPACKED_BYTES, _PACKED, path)
        plain = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        with archive.open(data) as packed:
            shutil.copyfileobj(packed, plain)
    return Found(metadata, plain, 0, plain.tell())


def _check_size(size: int, limit: int, what: str, path: Path) -> None:
    if not 0 <= size <= limit:
        raise InputError(f"holds a file of over {limit:,} bytes, the limit for {what}", str(path))


def _choose(members: Iterable[str], name: str | None, path: Path) -> str:
    """Return the metadata file of the recording that is asked for, or of the only one."""
    # macOS adds a file of attributes, named ._ and so on, beside each real one.
    metas = [each for each in members if each.endswith(_META) and not re.search(r"(^|/)\._", each)]
    names = {each: (each.removesuffix(_META), PurePosixPath(each).stem) for each in metas}
    chosen = [each for each in metas if name is None or name in names[each]]
    if len(chosen) == 1:
        return chosen[0]
    listing = ", ".join(repr(full) for full, _ in names.values())[:300]
    problem = (
        f"holds the recordings {listing}; choose one with name" if metas else f"has no {_META}"
    )
    raise InputError(problem, str(path))


def _beside(members: Iterable[str], meta: str, metadata: Any, path: Path) -> str:
    folder, slash, name = meta.rpartition("/")
    for wanted in (_dataset(metadata, name, path), name.removesuffix(_META) + _DATA):
        if folder + slash + wanted in members:
            return folder + slash + wanted
    raise InputError(f"its samples are missing: it has no file {wanted!r}", str(path))


def _parsed(text: bytes, path: Path) -> Any:
    try:
        metadata = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"its metadata is not valid JSON: {error}", str(path)) from None
    if not isinstance(metadata, dict) or not isinstance(metadata.get("global"), dict):
        raise InputError('is not SigMF metadata, as it has no "global" object', str(path))
    return metadata


def _dataset(metadata: Any, meta_name: str, path: Path) -> str:
    name = metadata["global"].get("core:dataset")
    if not name:
        return meta_name[: -len(_META)] + _DATA
    if not isinstance(name, str) or re.search(r"[/\\\0]|^\.\.?$|^.:", name):
        problem = f"core:dataset must name a file beside the metadata, got {name!r:.100}"
        raise InputError(problem, str(path))
    return name
