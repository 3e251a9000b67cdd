"""Parameters: declared once, checked at once, and named alike in Python and TOML."""

import inspect
import re
import reprlib
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from crnsim.sim.errors import InputError, unknown
from crnsim.sim.fingerprints import fingerprint

Probability = Annotated[float, Field(ge=0, le=1)]
Decibels = Annotated[float, Field(ge=-200, le=200)]
Seconds = Annotated[float, Field(ge=0, le=1e6)]
Metres = Annotated[float, Field(gt=0, le=1e8)]
_MOST_BITS = {"seed": 256}


class Params(BaseModel):
    """An immutable set of checked values. A bad one raises ``InputError``."""

    # Strict, because the lax mode would read `slots = true` as 1.
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        strict=True,
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        defer_build=True,
    )

    def __init__(self, /, *unnamed: Any, **values: Any) -> None:
        if unnamed:
            names = ", ".join(name for name in type(self).model_fields if name != "name")
            raise InputError(f"give each value by name, from: {names}", type(self).__name__)
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise _explain(type(self), error) from None

    @field_validator("*", mode="before")
    @classmethod
    def _plain(cls, value: Any, info: Any) -> Any:
        """Accept NumPy's numbers, tuples for lists, and 1e6 for a count."""
        value, wanted = _builtin(value), str(cls.model_fields[info.field_name].annotation)
        counts = re.search(r"\bint\b", wanted) and "float" not in wanted
        if counts and isinstance(value, float) and value.is_integer():
            value = int(value)
        if (
            counts
            and isinstance(value, int)
            and value.bit_length() > _MOST_BITS.get(info.field_name, 62)
        ):
            raise InputError(f"is too large, at {value.bit_length()} binary digits")
        return value

    if not TYPE_CHECKING:

        def __setattr__(self, name: str, value: Any) -> None:
            if not name.startswith("_"):
                raise AttributeError(
                    f"cannot set {name!r}, as a {type(self).__name__} never changes. Declare a "
                    "parameter in the class, as in `limit: float = 1`; keep memory in the state "
                    "that the model is handed; and get a changed copy from replace()"
                )
            super().__setattr__(name, value)

    def replace(self, **changes: Any) -> Self:
        """Return a checked copy with some values changed."""
        given = {name: getattr(self, name) for name in self.model_fields_set}
        return type(self)(**given | changes)

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        return ((name, value) for name, value in self if name in self.model_fields_set)

    def _repr_html_(self) -> str:
        from crnsim.sim.fields import as_html

        return as_html(self)

    def describe(self) -> dict[str, Any]:
        """Return every value, defaults included, as plain data for JSON."""
        return {name: _describe(getattr(self, name)) for name in type(self).model_fields}


class Component(Params):
    """One of several interchangeable models. Class ``SvmDs`` is ``kind = "svm_ds"`` in a file."""

    kind: ClassVar[str]
    #: A module with more kinds of the family, too slow to load unless one of them may be meant.
    more_kinds: ClassVar[str | None] = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.kind = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", cls.__name__).lower()
        if not _is_built_in(cls):
            _check_names(cls)

    @classmethod
    def kinds(cls) -> dict[str, type[Self]]:
        """Return every usable model of this family. A user's class never hides a built-in one."""
        found = [] if inspect.isabstract(cls) or Component in cls.__bases__ else [cls]
        for child in cls.__subclasses__():
            found += child.kinds().values()
        return {model.kind: model for model in sorted(found, key=_is_built_in)}

    @classmethod
    def parse(cls, value: object) -> Self:
        """Return the model given as an instance, a kind, or a table with a ``kind``."""
        if isinstance(value, cls):
            return value
        if isinstance(value, str):
            value = {"kind": value}
        if isinstance(value, type) and issubclass(value, cls):
            raise InputError(f"give an instance, {value.__name__}(), and not the class")
        if not isinstance(value, Mapping):
            raise InputError(f"expected a {cls.__name__} or its kind, got {reprlib.repr(value)}")
        values, kinds = dict(value), cls.kinds()
        kind = values.pop("kind", cls.default_kind())
        if cls.more_kinds and not _is_built_in(kinds.get(str(kind), object)):
            import_module(cls.more_kinds)
            kinds = cls.kinds()
        if kind is None:
            raise InputError(f"is required; choose from {', '.join(sorted(kinds))}", "kind")
        if not isinstance(kind, str) or kind not in kinds:
            raise InputError(unknown("kind", kind, kinds), "kind")
        return kinds[kind](**values)

    @classmethod
    def default_kind(cls) -> str | None:
        """Return the kind meant by a table that names none."""
        return None

    def describe(self) -> dict[str, Any]:
        values = {"kind": self.kind} | super().describe()
        if not _is_built_in(type(self)):
            values["class"] = f"{type(self).__module__}.{type(self).__qualname__}"
            values["source_sha256"] = fingerprint(type(self))
        return values


def _builtin(value: Any) -> Any:
    """Turn NumPy's and pandas' values into Python's. A tuple inside a list may be a node's id."""
    value = value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else value
    if isinstance(value, list | tuple):
        return [item.item() if isinstance(item, np.generic) else item for item in value]
    return value


def _is_built_in(model: object) -> bool:
    return model.__module__.startswith("crnsim.")


def _check_names(model: type) -> None:
    for name in inspect.get_annotations(model):
        method = getattr(model.__mro__[1], name, None)
        if inspect.isfunction(method) and _is_built_in(method):
            problem = f"the parameter {name!r} would hide the method of that name; rename it"
            raise InputError(problem, model.__name__)


def one_or_many(value: Any) -> Any:
    """Let one model or kind stand for a list of them."""
    return [value] if isinstance(value, str | Mapping | Params | type) else value


def _describe(value: Any) -> Any:
    if isinstance(value, Params):
        return value.describe()
    if isinstance(value, list):
        return [_describe(item) for item in value]
    return value if isinstance(value, bool | int | float | str | None) else repr(value)


def _explain(model: type[Params], error: ValidationError) -> InputError:
    """Reduce pydantic's list of complaints to one sentence about one dotted key."""

    def telling(complaint: Any) -> tuple[bool, bool]:
        # A misspelt key also goes missing, and a union complains once for each of its types.
        return complaint["type"] != "extra_forbidden", complaint["type"].endswith("_type")

    first = min(error.errors(), key=telling)
    path = [*first["loc"][:1], *(part for part in first["loc"][1:] if isinstance(part, int))]
    cause = first.get("ctx", {}).get("error")
    if isinstance(cause, InputError):
        problem, path = cause.problem, [*path, cause.key]
    elif first["type"] == "extra_forbidden":
        problem = unknown("key", path[0], model.model_fields)
    elif first["type"] == "missing":
        problem = "is required"
    else:
        wanted = re.sub(r"^(Input|List|String) should", "must", first["msg"])
        problem = f"{wanted}, got {reprlib.repr(first['input'])}"
    return InputError(problem, ".".join(str(part) for part in path if part != ""))
