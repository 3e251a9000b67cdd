"""A folder on this machine, or anywhere that ``pyarrow.fs`` reaches."""

import contextlib
import copy
import os
import re
import reprlib
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import fs

from crnsim.sim.errors import InputError

Place: TypeAlias = "str | os.PathLike[str] | Folder"

_DRAFT = ".partial"


class Folder:
    """Need not exist yet. It can be sent to a worker, and as text it shows no credentials.

    A bad ``place`` raises ``InputError`` about ``key``. All other failures are ``OSError``.
    """

    def __init__(self, place: Place, key: str = "out") -> None:
        self.filesystem: Any
        self.path: str  # as the filesystem knows it
        self._shown: str
        self._secrets: list[str] = []
        if isinstance(place, Folder):
            vars(self).update(vars(place))
            return
        text = os.fspath(place) if isinstance(place, str | os.PathLike) else None
        if not isinstance(text, str):
            raise InputError(f"must be a path or a URI, got {type(place).__name__}", key)
        if not text or re.search("[\0\ud800-\udfff]", text):
            raise InputError("must be a path or a URI, in UTF-8 and with no NUL", key)
        if re.match(r"[\w+.-]+://", text):
            self._shown, self._secrets = _without_credentials(text)
            try:
                self.filesystem, self.path = fs.FileSystem.from_uri(text)
            except (pa.ArrowException, OSError, ValueError, ImportError) as error:
                reason = self.explain(error).replace(text, self._shown)
                raise InputError(f"cannot open {self}: {reason}", key) from None
            return
        try:
            self.path = self._shown = Path(text).expanduser().absolute().as_posix()
        except (RuntimeError, OSError):
            raise InputError(f"cannot find the folder {reprlib.repr(text)}", key) from None
        self.filesystem = fs.LocalFileSystem()

    @property
    def local(self) -> Path | None:
        """Its path, if it is on a disk of this machine."""
        return Path(self.path) if isinstance(self.filesystem, fs.LocalFileSystem) else None

    def child(self, name: str) -> "Folder":
        """Return a folder within this one."""
        inner = copy.copy(self)
        inner.path, inner._shown = self.path_of(name), f"{self._shown.rstrip('/')}/{name}"
        return inner

    def path_of(self, name: str) -> str:
        return f"{self.path.rstrip('/')}/{name}"

    def make(self) -> None:
        self.filesystem.create_dir(self.path)

    def list(self) -> dict[str, int | None]:
        """Return each entry's size, or None for a folder, by name. An absent folder has none."""
        found = self.filesystem.get_file_info(fs.FileSelector(self.path, allow_not_found=True))
        return dict(sorted((entry.base_name, entry.size) for entry in found))

    def open(self, name: str) -> Any:
        """Return a file for reading in any order."""
        if self.local and (self.local / name).is_fifo():  # Opening it would wait for ever.
            raise OSError(f"{name} is a pipe, and not a file")
        return self.filesystem.open_input_file(self.path_of(name))

    def read(self, name: str) -> bytes:
        with self.open(name) as file:
            return bytes(file.read())

    def write(self, name: str, data: bytes) -> None:
        """Make or replace a file. Readers see all of it or none."""
        with self.writing(name) as file:
            file.write(data)

    @contextlib.contextmanager
    def writing(self, name: str) -> Iterator[Any]:
        """Yield a stream to a hidden file, which takes the name if the body ends well."""
        draft = f".{name}.{secrets.token_hex(4)}{_DRAFT}"
        try:
            try:
                stream = self.filesystem.open_output_stream(self.path_of(draft), compression=None)
            except FileNotFoundError:
                self.make()
                stream = self.filesystem.open_output_stream(self.path_of(draft), compression=None)
            with stream:
                yield stream
            self.filesystem.move(self.path_of(draft), self.path_of(name))
        except BaseException:
            with contextlib.suppress(OSError):
                self.remove(draft)
            raise

    def remove(self, name: str) -> None:
        """Delete a file, if it is there."""
        with contextlib.suppress(FileNotFoundError):
            self.filesystem.delete_file(self.path_of(name))

    def remove_drafts(self) -> None:
        """Delete what killed writers left unfinished."""
        for name in filter(is_draft, self.list()):
            self.remove(name)

    def remove_all(self) -> None:
        """Delete the folder and all that it holds, if it is there."""
        with contextlib.suppress(FileNotFoundError):
            self.filesystem.delete_dir(self.path)

    def explain(self, error: BaseException) -> str:
        """Return an error's cause, with no credential in it."""
        number = getattr(error, "errno", None)
        text = os.strerror(number) if number else str(error)
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text

    def __str__(self) -> str:
        return self._shown

    def __repr__(self) -> str:
        return f"Folder({self._shown!r})"


def is_draft(name: str) -> bool:
    return name.startswith(".") and name.endswith(_DRAFT)


def _without_credentials(uri: str) -> tuple[str, list[str]]:
    """Return a URI without its user, password and options, and the texts to keep out of sight."""
    scheme, rest = uri.split("://", 1)
    # A password may hold any character, even where that makes the URI invalid.
    login = re.match(r"([^/?:]*)(?::(.*))?@", rest, re.DOTALL)
    place, _, options = rest[login.end() if login else 0 :].partition("?")
    hidden = [*(login.groups() if login else ()), options]
    hidden += re.findall(r"(?:key|secret|token|sig|password)\w*=([^&]+)", options, re.IGNORECASE)
    forms = {form for text in hidden if text for form in (text, unquote(text))}
    return f"{scheme}://{place}", sorted(forms, key=len, reverse=True)
