"""Reading back the JSON files that crnsim stores, which may have been damaged or edited."""

import functools
import json
import reprlib
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from crnsim.sim.errors import InputError
from crnsim.sim.storage import Folder

_BYTES_A_LIST = 32


class Form(BaseModel):
    """The keys that readers rely on. A file may hold others."""

    model_config = ConfigDict(strict=True, defer_build=True)


def read(folder: Folder, name: str, form: type[Form], limit: int, version: int = 0) -> Any:
    """Return a file's contents, if it has the form and no later format ``version``.

    A failure to read it is left as ``OSError``.
    """
    where = folder.child(name)
    too_large = InputError(f"{where} is too large for memory")
    with folder.open(name) as file:
        if file.size() > limit:
            raise InputError(f"{where} is over {limit >> 20:,} MB, the limit for such a file")
        try:
            data = bytes(file.read())
        except MemoryError:
            raise too_large from None
    # Parsing takes some hundred bytes for each list or table, however short.
    if data.count(b"[") + data.count(b"{") > (most := limit // _BYTES_A_LIST):
        raise InputError(f"{where} has over {most:,} lists and tables, the limit for such a file")
    try:
        document = json.loads(data)
        stated = document.get("format_version") if isinstance(document, dict) else None
        if not (newer := version and isinstance(stated, int) and stated > version):
            _check(form, data)
    except MemoryError:
        raise too_large from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where} is damaged, or not written by crnsim: {_cause(error)}") from None
    if newer:
        raise InputError(
            f"{folder} has format version {reprlib.repr(stated)}, and this crnsim reads up to "
            f"{version}; upgrade crnsim"
        )
    return document


@functools.lru_cache(1)  # A run's file is read again for each thing that is asked of the run.
def _check(form: type[Form], data: bytes) -> None:
    form.model_validate(json.loads(data))


def _cause(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
    first = error.errors(include_input=False, include_url=False)[0]
    problem = first["msg"].removeprefix("Value error, ").partition(" or instance of")[0]
    key = ".".join(map(str, first["loc"]))[:100]
    return f"{key!r}: {problem.lower()}" if key else problem.lower()
