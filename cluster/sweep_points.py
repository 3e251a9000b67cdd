"""The points of a sweep: the scenario of each, and the seeds of its replications."""

import hashlib
import inspect
import itertools
import json
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

from crnsim.actors.scenario import Scenario
from crnsim.cluster.sweep_edits import edited
from crnsim.sim import settings
from crnsim.sim.errors import InputError, unknown
from crnsim.sim.params import Component, Params

MOST_RUNS = 1_000_000

Source: TypeAlias = Scenario | str | os.PathLike[str] | Callable[..., Scenario]
Vary: TypeAlias = Mapping[str, Iterable[Any]] | Iterable[Mapping[str, Any]]


def replication_seed(seed: int, replication: int) -> int:
    """Return the seed itself for the first replication, and a hash of both for the others.

    Counting up from the seed would make the sweeps of seeds 42 and 43 share nearly every run.
    The hash has 48 bits, so it survives a column of floats.
    """
    digest = hashlib.blake2b(f"{seed}/replication/{replication}".encode(), digest_size=6).digest()
    return int.from_bytes(digest) if replication else seed


@dataclass(frozen=True)
class Point:
    number: int
    labels: dict[str, Any]  # the varied values, as they stand in tables
    scenario: Scenario
    rebuild: Callable[..., Scenario] | None  # the user's function, if it wants each seed

    def seed(self, replication: int) -> int:
        return replication_seed(self.scenario.seed, replication)

    def replicated(self, replication: int) -> Scenario:
        seed = self.seed(replication)
        scenario = self.rebuild(seed=seed) if self.rebuild and replication else self.scenario
        return scenario.model_copy(update={"seed": seed})


@contextmanager
def blamed(labels: Mapping[str, Any]) -> Iterator[None]:
    """Name the point in any complaint about its input."""
    try:
        yield
    except InputError as error:
        where = ", ".join(f"{key}={value}" for key, value in labels.items())
        problem = f"{error.problem} (at the point {where})" if where else error.problem
        raise InputError(problem, error.key) from None


def points(
    source: Source, vary: Vary | None, overrides: Sequence[str], seed: int | None
) -> list[Point]:
    """Build every point's scenario. A varied value wins over ``overrides`` and ``seed``."""
    if isinstance(source, str | os.PathLike):
        base: Any = settings.read_toml(source)
        for override in overrides:
            settings.override(base, override)
    elif not isinstance(source, Scenario) and not callable(source):
        kind = type(source).__name__
        raise InputError(f"expected a Scenario, a file's path or a function, got {kind}")
    elif overrides:
        raise InputError("apply to a scenario file only", "overrides")
    else:
        base = source
    found, chosen = [], expand(vary)
    for number, (values, labels) in enumerate(zip(chosen, _labels(chosen), strict=True)):
        values = ({} if seed is None else {"seed": seed}) | values
        with blamed(labels):
            built = _called(base, values) if callable(base) else (edited(base, values), None)
        found.append(Point(number, labels, *built))
    return found


def expand(vary: Vary | None) -> list[dict[str, Any]]:
    """Return the points of a grid, in which the last key changes fastest, or of a list."""
    if vary is None:
        return [{}]
    if isinstance(vary, Mapping):
        axes = [_listed(values, key) for key, values in vary.items()]
        if (count := math.prod(map(len, axes))) > MOST_RUNS:
            raise InputError(f"makes {count:,} points; the limit is {MOST_RUNS:,}", "vary")
        vary = [dict(zip(vary, values, strict=True)) for values in itertools.product(*axes)]
    listed = _listed(vary, "vary")
    for point in listed:
        if not isinstance(point, Mapping) or not all(isinstance(key, str) for key in point):
            raise InputError(f"a point must map names to values, got {point!r}", "vary")
    return [dict(point) for point in listed]


def _listed(values: Any, key: str) -> list[Any]:
    if isinstance(values, str | Mapping | Params) or not isinstance(values, Iterable):
        raise InputError(f"needs a list of values, got {values!r}", key)
    if isinstance(values, set | frozenset):
        raise InputError("needs a list, as the order of a set may change on resuming", key)
    if not (listed := list(values)):
        raise InputError("has no values", key)
    return listed


def _called(
    function: Callable[..., Scenario], values: dict[str, Any]
) -> tuple[Scenario, Callable[..., Scenario] | None]:
    """Return the function's scenario, and the function itself if it takes a ``seed``."""
    signature, values = inspect.signature(function), dict(values)
    seed, wants = values.pop("seed", None), signature.parameters.get("seed")
    if wants:
        default = wants.default if isinstance(wants.default, int) else 0
        seed = values["seed"] = default if seed is None else seed
    try:
        signature.bind(**values)
    except TypeError as error:
        takes_any = any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())
        strange = set() if takes_any else values.keys() - signature.parameters.keys()
        problem = unknown("argument", min(strange), signature.parameters) if strange else error
        raise InputError(f"does not fit the function: {problem}", "vary") from None
    scenario = function(**values)
    if not isinstance(scenario, Scenario):
        raise InputError(f"the function must return a Scenario, got {type(scenario).__name__}")
    if seed is not None:
        scenario = scenario.replace(seed=seed)
    return scenario, partial(function, **values) if wants else None


def _labels(chosen: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the points as plain values. Objects that would read alike, as graphs may, differ."""
    seen: dict[tuple[str, str], dict[int, int]] = {}

    def label(key: str, value: Any) -> Any:
        plain = _plain(value)
        if isinstance(plain, _Opaque):
            alike = seen.setdefault((key, plain), {})
            number = alike.setdefault(id(value), len(alike) + 1)
            return f"{plain} #{number}" if number > 1 else str(plain)
        return json.dumps(plain) if isinstance(plain, list | dict) else plain

    labels = [{key: label(key, value) for key, value in point.items()} for point in chosen]
    distinct: set[frozenset[Any]] = set()
    for point in labels:
        if (entry := frozenset(point.items())) in distinct:
            with blamed(point):
                raise InputError("holds the same point twice", "vary")
        distinct.add(entry)
    return labels


class _Opaque(str):
    """The name of an object that has no plain form."""


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist") and not isinstance(value, type):
        value = value.tolist()
    if isinstance(value, Params):
        given = {name: getattr(value, name) for name in sorted(value.model_fields_set)}
        if isinstance(value, Component):
            return _plain({"kind": value.kind} | given) if given else value.kind
        value = given
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, bool | int | float | str | None):
        return value
    for name in (getattr(value, "__name__", None), getattr(value, "name", None), str(value)):
        if isinstance(name, str) and name and " at 0x" not in name:  # An address would not resume.
            return _Opaque(name)
    return _Opaque(type(value).__name__)
