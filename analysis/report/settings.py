"""The scenario in a manifest, as a file that runs again."""

import ast
import json
import re
from collections import defaultdict
from typing import Any

import tomli_w

from crnsim.analysis.report.facts import listed
from crnsim.analysis.report.parts import DAMAGE, Listing

# A manifest describes these, and a scenario file does not set them.
_DESCRIPTIONS = "knows", "class", "source_sha256", "sha256", "links_sha256"
# A value with no plain form stands in a manifest as its repr.
_REPR = re.compile(r"[\w.]*[(<{]|a DataFrame$")
_LONGEST_LITERAL = 100_000


def _literal(text: str) -> Any:
    """Return the dictionary or tuple that a repr stands for, if TOML can hold it. No code runs."""
    if len(text) > _LONGEST_LITERAL:
        return None
    try:
        value = json.loads(json.dumps(ast.literal_eval(text)))
        tomli_w.dumps({"value": value})
    except (SyntaxError, MemoryError, *DAMAGE):
        return None
    return value


def _settable(value: Any, key: str, doubts: dict[str, list[str]]) -> Any:
    """Return what TOML can set. ``doubts`` gains the keys that need Python, by cause."""
    if isinstance(value, list):
        return [_settable(item, f"{key}.{n}", doubts) for n, item in enumerate(value)]
    if isinstance(value, dict):
        if key.endswith(".where"):  # Its keys are the user's own.
            return value
        if "class" in value:
            doubts["is a class of your own, which must be imported first"].append(key)
        return {
            name: _settable(item, f"{key}.{name}".lstrip("."), doubts)
            for name, item in value.items()
            if item is not None and name not in _DESCRIPTIONS
        }
    named = key.rpartition(".")[2] in ("name", "path", "links", "source", "column", "by")
    if value is None or (isinstance(value, str) and not named and _REPR.match(value)):
        if (literal := _literal(str(value))) is not None:
            return literal
        doubts["is a Python object, shown as text"].append(key)
        return str(value)
    return value


def of_scenario(scenario: dict[str, Any]) -> Listing:
    doubts: dict[str, list[str]] = defaultdict(list)
    if not scenario["traffic"]:  # These act on packets, and so stand at their defaults.
        idle = "mac", "routing", *(["access"] if scenario["access"]["kind"] == "change" else [])
        scenario = {key: value for key, value in scenario.items() if key not in idle}
    if scenario["topology"]["kind"] == "graph":
        doubts["is a graph, which the tables nodes and edges describe"].append("topology")
    text = tomli_w.dumps(_settable(scenario, "", doubts))
    notes = [f"To run it again, use Python: {listed(keys)} {why}." for why, keys in doubts.items()]
    notes = notes or ["To run it again: crnsim run scenario.toml --out DIR"]
    parts = [part for part in scenario.values() if isinstance(part, dict)]
    files = [part.get(key) for part in parts for key in ("path", "links")]
    if names := listed(name for name in files if isinstance(name, str)):
        notes += [f"(It needs {names} beside it.)"]
    return Listing(text, "scenario.toml", notes)


def of_job(settings: dict[str, Any]) -> Listing:
    """Return the settings of ``fuse`` or ``predict``, which take no scenario file."""
    text = tomli_w.dumps(_settable(settings, "", defaultdict(list)))
    return Listing(text, "settings.toml", [])
