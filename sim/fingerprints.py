"""A hash of what a user's class does, so that a run is never resumed with other code.

It reads compiled code, since a notebook's classes have no source, and follows each name that the
code uses to the user's own constants, functions, classes and modules.
"""

import dis
import functools
import hashlib
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from pydantic import BaseModel

_LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
# A container that was empty when first seen is a cache or a tally, and no setting.
_SCRATCH: dict[int, object] = {}


def fingerprint(model: type) -> str:
    digest = hashlib.sha256()
    for word in _Walk(model.__module__.partition(".")[0]).words(model):
        digest.update(word if isinstance(word, bytes) else f"{word}\0".encode(errors="replace"))
    return digest.hexdigest()


def is_own(module: str | None) -> bool:
    """Whether a module is the user's. One that came to a worker by value is not loaded there."""
    package = (module or "builtins").partition(".")[0]
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    installed = file.startswith(_LIBRARIES) or "-packages" in file
    library = package == "crnsim" or package in sys.stdlib_module_names or installed
    return package == "__main__" or not library


class _Walk:
    def __init__(self, package: str) -> None:
        self._package, self._seen = package, dict[int, object]()

    def _is_own(self, module: str | None) -> bool:
        return (module or "").partition(".")[0] == self._package or is_own(module)

    def words(self, value: Any, names: tuple[str, ...] = ()) -> Iterator[str | bytes]:
        """``names`` are those of the code that refers to the value; a module yields only those."""
        if isinstance(value, bool | int | float | complex | str | bytes | np.generic | None):
            yield repr(value)
        elif isinstance(value, ModuleType):
            for name in names if self._is_own(value.__name__) else ():
                if name in vars(value) and vars(value)[name] is not value:
                    yield from self.words(vars(value)[name], tuple(n for n in names if n != name))
        elif isinstance(value, tuple):
            for item in value:
                yield from self.words(item)
        elif id(value) not in self._seen:
            self._seen[id(value)] = value
            yield from self._within(value)

    def _within(self, value: Any) -> Iterator[str | bytes]:
        if isinstance(value, list | dict | set) and (not value or id(value) in _SCRATCH):
            _SCRATCH[id(value)] = value
        elif isinstance(value, list | Mapping):
            yield from self.words(tuple(value.items() if isinstance(value, Mapping) else value))
        elif isinstance(value, set | frozenset):
            yield from sorted(repr(item) for item in value if isinstance(item, int | float | str))
        elif isinstance(value, np.ndarray):
            yield value.tobytes() if value.dtype != object else repr(value.shape)
        elif isinstance(value, CodeType):
            yield value.co_code
            yield from self.words((value.co_names, value.co_consts))
        elif isinstance(value, FunctionType | type) and not self._is_own(value.__module__):
            yield value.__qualname__
        elif isinstance(value, FunctionType):
            yield from self._function(value)
        elif isinstance(value, type):
            yield from self.words(value.__bases__)
            for name, member in sorted(vars(value).items()):
                if isinstance(member, FunctionType) or not name.startswith(
                    ("__", "_abc", "model_")
                ):
                    yield from self.words((name, member))
        elif isinstance(value, functools.partial):
            yield from self.words((value.func, value.args, tuple(value.keywords.items())))
        elif isinstance(value, BaseModel):
            yield from self.words((type(value), tuple(value)))
        else:  # Static methods, properties, caches and numba's functions each hold a function.
            held = (getattr(value, name, None) for name in ("__wrapped__", "fget", "func"))
            own = self._is_own(type(value).__module__)
            fields = tuple(getattr(value, "__dict__", {}).items()) if own else ()
            yield from self.words(
                (type(value), *(f for f in held if isinstance(f, FunctionType)), fields)
            )

    def _function(self, function: FunctionType) -> Iterator[str | bytes]:
        defaults = function.__defaults__, tuple((function.__kwdefaults__ or {}).items())
        yield from self.words((function.__code__, defaults))
        names, global_names = _names(function.__code__)
        for name in global_names:
            if name in function.__globals__ and not name.startswith("__"):
                yield from self.words(function.__globals__[name], names)
        for cell in function.__closure__ or ():
            try:
                contents = cell.cell_contents
            except ValueError:  # It is not yet bound.
                continue
            yield from self.words(contents, names)


@functools.lru_cache(1024)
def _names(code: CodeType) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return all the names that some code uses, and those of them that are globals."""
    names, steps = list(code.co_names), dis.get_instructions(code)
    loaded = [step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    for inner in (_names(each) for each in code.co_consts if isinstance(each, CodeType)):
        names, loaded = [*names, *inner[0]], [*loaded, *inner[1]]
    return tuple(dict.fromkeys(names)), tuple(dict.fromkeys(loaded))
