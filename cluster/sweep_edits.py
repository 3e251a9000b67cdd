"""Changing a scenario, or the values of its file, at dotted keys."""

from typing import Any

from crnsim.actors.scenario import Scenario
from crnsim.sim import settings
from crnsim.sim.errors import under
from crnsim.sim.params import Component, Params


class _Opened(dict[str, Any]):
    """The values of a model, open to change, so that several changes are checked together."""

    def __init__(self, model: Params) -> None:
        super().__init__({name: getattr(model, name) for name in model.model_fields_set})
        self.model = model


def edited(base: Scenario | dict[str, Any], changes: dict[str, Any]) -> Scenario:
    """Return a scenario with new values at dotted keys. ``base`` stays as it is."""
    root = _opened(base)
    for key, value in changes.items():
        *path, last = key.split(".")
        holder = root
        for step in path:
            if isinstance(holder, _Opened) and step in type(holder.model).model_fields:
                holder.setdefault(step, getattr(holder.model, step))
                if holder[step] is None:
                    del holder[step]
            try:
                place = _place(holder, step)
                holder[place] = _opened(holder[place])
            except (LookupError, TypeError, ValueError):
                break
            holder = holder[place]
        # An override checks the path, and makes what is missing of it.
        settings.override(root, f"{key}=0")
        holder = root
        for step in path:
            holder = holder[_place(holder, step)]
        holder[_place(holder, last)] = value
    return Scenario(**{key: _closed(value, key) for key, value in root.items()})


def _place(holder: Any, step: str) -> Any:
    return int(step) if isinstance(holder, list) else step


def _opened(value: Any) -> Any:
    if isinstance(value, Params):
        return _Opened(value)
    return value.copy() if type(value) in (dict, list) else value


def _closed(value: Any, key: str) -> Any:
    if isinstance(value, list):
        return [_closed(item, f"{key}.{index}") for index, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    values = {name: _closed(item, f"{key}.{name}") for name, item in value.items()}
    if not isinstance(value, _Opened) or (isinstance(value.model, Component) and "kind" in value):
        return values
    with under(key):
        return type(value.model)(**values)
