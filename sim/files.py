"""Opening the files that people bring, compressed or not, within a limit on their size."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import Field, PrivateAttr, field_validator

from crnsim.sim.errors import InputError
from crnsim.sim.params import Params

_CHUNK_BYTES = 1 << 22


@contextmanager
def reading(path: Path, *others: type[Exception]) -> Iterator[None]:
    """Turn a failure to read ``path``, or any of the ``others``, into ``InputError``."""
    expected: tuple[type[Exception], ...] = (OSError, *others)
    try:
        yield
    except InputError:
        raise
    except expected as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0][:200]
        raise InputError(f"cannot read {path}: {cause}") from None


def chunks(path: Path, limit: int, what: str) -> Iterator[bytes]:
    """Yield a file's bytes, unpacking gzip, bzip2, xz or zstd, and refuse it past ``limit``."""
    import xopen

    too_large = InputError(f"is over {limit:,} bytes, the limit for {what}", str(path))
    with reading(path, Exception):  # Each codec, and each build of it, has errors of its own.
        if path.stat().st_size > limit:
            raise too_large
        with xopen.xopen(path, "rb", threads=0) as file:
            while chunk := file.read(_CHUNK_BYTES):
                if (limit := limit - len(chunk)) < 0:
                    raise too_large
                yield chunk


def sha256_of(path: Path) -> str:
    """Return the hash of a file that is known to be of a fit size."""
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class FromFile(Params):
    """A model that reads a file. It does so as it is made, since a worker may lack the file."""

    path: str = Field(description="In a scenario file, it counts from that file's folder")
    _sha256: str = PrivateAttr()  # A subclass sets it as it reads the file.

    @field_validator("path", mode="before")
    @classmethod
    def _as_text(cls, value: Any) -> Any:
        given = isinstance(value, str | os.PathLike)
        return os.path.abspath(os.path.expanduser(value)) if given else value  # noqa: PTH100, PTH111

    def describe(self) -> dict[str, Any]:
        # A run is the same wherever its file lies, and its record should not name a user's folders.
        return super().describe() | {"path": Path(self.path).name, "sha256": self._sha256}
