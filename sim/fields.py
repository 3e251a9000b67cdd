"""A model's parameters in words: unit, default and what is allowed, read from the declarations."""

import html
import inspect
import json
import re
import textwrap
from collections.abc import Iterable
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from crnsim.sim.params import Component, Params

#: A name ends in its unit. The first match counts.
_UNITS = {
    "per_s": "1/s",
    "s": "s",
    "hz": "Hz",
    "db": "dB",
    "dbm": "dBm",
    "m": "m",
    "mps": "m/s",
    "bps": "bit/s",
    **{word: word for word in ("bytes", "slots", "samples", "packets", "hops", "steps")},
}
_SIGNS = {"ge": ">=", "gt": ">", "le": "<=", "lt": "<"}
_TYPES = {int: "integer", float: "number", bool: "true or false", str: "text"}
_MOST_SHOWN = 20


class Parameter(NamedTuple):
    name: str
    default: str
    unit: str
    allowed: str
    meaning: str


def parameters(model: type[Params]) -> list[Parameter]:
    return [
        Parameter(
            name,
            "required"
            if field.is_required()
            else written(field.get_default(call_default_factory=True)),
            _unit(name, field),
            _allowed(field.annotation, field.metadata),
            field.description or "",
        )
        for name, field in model.model_fields.items()
    ]


def purpose(model: type) -> str:
    """Return the first paragraph of a model's docstring, on one line."""
    return " ".join((model.__doc__ or "").partition("\n\n")[0].replace("``", "`").split())


def written(value: Any) -> str:
    """Return a value much as a scenario file would hold it, or cut short if it is long."""
    if isinstance(value, Params):
        given = {name: item for name, item in value if name in value.model_fields_set}
        if isinstance(value, Component):
            return written({"kind": value.kind} | given if given else value.kind)
        value = given
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {written(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        more = [f"… {len(value):,} in all"] * (len(value) > _MOST_SHOWN)
        return "[" + ", ".join([*map(written, value[:_MOST_SHOWN]), *more]) + "]"
    if isinstance(value, float):
        return f"{value:.10g}"
    if isinstance(value, bool | int | str):
        return json.dumps(value, ensure_ascii=False)
    return "unset" if value is None else textwrap.shorten(str(value), 200, placeholder=" …")


def as_html(model: Params) -> str:
    """Return a model as a table for a notebook, in which defaults are faint."""
    rows = [f"<caption>{html.escape(type(model).__name__)}</caption>"]
    for name, _, unit, _, meaning in parameters(type(model)):
        value = getattr(model, name)
        style = "text-align:left" + ";opacity:0.6" * (name not in model.model_fields_set)
        cells = html.escape(name), _value_html(value, unit), html.escape(meaning)
        rows.append(
            "<tr>" + "".join(f'<td style="{style}">{cell}</td>' for cell in cells) + "</tr>"
        )
    # The classes keep MathJax from reading a user's dollar signs.
    return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(rows)}</table>'


def _value_html(value: Any, unit: str) -> str:
    if isinstance(value, Params):
        brief = html.escape(written(value))
        return f"<details><summary>{brief}</summary>{as_html(value)}</details>"
    if isinstance(value, list) and 0 < len(value) <= _MOST_SHOWN and isinstance(value[0], Params):
        return "".join(_value_html(item, unit) for item in value)
    return html.escape(f"{written(value)} {unit * (value is not None)}".strip())


def _unit(name: str, field: FieldInfo) -> str:
    stated = field.json_schema_extra
    if isinstance(stated, dict) and "unit" in stated:
        return str(stated["unit"])
    return next((unit for end, unit in _UNITS.items() if f"_{name}".endswith(f"_{end}")), "")


def _allowed(kind: Any, limits: Iterable[Any] = ()) -> str:
    origin, inner = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _allowed(inner[0], [*inner[1:], *limits])
    if origin is Literal:
        return ", ".join(map(written, inner))
    if origin in (Union, UnionType):
        choices = [_allowed(choice, limits) for choice in inner if choice is not NoneType]
        if len(choices) == 2 and choices[1] == f"list: {choices[0]}":
            return f"{choices[0]}, or a list"
        return "; or ".join(filter(None, dict.fromkeys(choices)))
    if origin in (list, tuple):
        return f"list: {item}" if (item := _allowed(inner[0])) else "list"
    if origin is dict or (inspect.isclass(kind) and issubclass(kind, Params)):
        return "kind" if origin is None and issubclass(kind, Component) else "table"
    return f"{_TYPES.get(kind, '')} {_range(limits) if kind in (int, float) else ''}".strip()


def _range(limits: Iterable[Any]) -> str:
    """Return bounds as an interval, such as ``(0, 1]``, or else as an inequality."""
    flat = [each for limit in limits for each in getattr(limit, "metadata", [limit])]
    bounds = {
        key: f"{getattr(each, key):.7g}" for each in flat for key in _SIGNS if hasattr(each, key)
    }
    if len(bounds) < 2:
        return "".join(f"{_SIGNS[key]} {value}" for key, value in bounds.items())
    low = f"[{bounds['ge']}" if "ge" in bounds else f"({bounds['gt']}"
    high = f"{bounds['le']}]" if "le" in bounds else f"{bounds['lt']})"
    return re.sub(r"e\+?(-?)0*", r"e\1", f"in {low}, {high}")
