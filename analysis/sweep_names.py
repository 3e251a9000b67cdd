"""A sweep's varied keys and values, as its plots and tables name them."""

import os
import re
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

from crnsim.analysis.text import LONGEST

_WORDS = {
    "topology.malicious": "Share of users who are malicious",
    "topology.cells": "Cells",
    "topology.users": "Users",
    "topology.side": "Users along a side",
    "topology.snr_db": "SNR (dB)",
    "topology.path": "Topology",
    "detector.pf": "A sensor's false-alarm probability",
    "detector.samples": "Samples in a report",
    "primary.busy": "Share of time a primary is busy",
    "control.loss": "Share of control messages lost",
    "traffic.flows": "Flows",
    "fusion": "Fusion rule",
    "slot_s": "Length of a slot (s)",
    "attacks.0": "Attack",
}
_NO_LIES = {"black_hole", "grey_hole", "emulation"}
_UNITS = {"per_s": "1/s", "mps": "m/s", "bps": "bit/s", "bytes": "bytes"}
_UNITS |= {"s": "s", "m": "m", "hz": "Hz", "db": "dB", "dbm": "dBm"}
_MEASURED = re.compile(f"(.+?)_({'|'.join(_UNITS)})")


def in_words(key: str, design: dict[str, Any]) -> str:
    """Return the name of a key for an axis, with its unit."""
    scenarios = [point["scenario"] for point in design["points"]]
    if found := re.fullmatch(r"attacks\.(\d+)\.share", key):
        if any(len(scenario["attacks"]) > 1 for scenario in scenarios):
            return f"Share of users in attack {found[1]}"
        kinds = {attack["kind"] for scenario in scenarios for attack in scenario["attacks"]}
        return f"Share of users who {'attack' if kinds & _NO_LIES else 'lie'}"
    if key == "topology.users" and all(each["topology"]["kind"] == "cells" for each in scenarios):
        return "Users in a cell"
    if key in _WORDS:
        return _WORDS[key]
    name, unit = found.groups() if (found := _MEASURED.fullmatch(key)) else (key, "")
    name = re.sub("[._]", " ", name.removeprefix("varied_"))
    return name[:1].upper() + name[1:] + (f" ({_UNITS[unit]})" if unit else "")


def shortened(key: str, values: Iterable[Any]) -> dict[Any, str]:
    """Return short forms of a key's values, if they are paths, or are long and start alike."""
    texts = {value for value in values if isinstance(value, str)}
    start = os.path.commonprefix(list(texts))  # noqa: RUF071 (not all are paths)
    if key.endswith(("path", "links")) or start.startswith("/"):
        names = {text: PurePath(text).name or text for text in texts}
        if len(set(names.values())) == len(texts):
            return names
        return {text: text[start.rfind("/") + 1 :] for text in texts}
    if len(texts) < 2 or max(map(len, texts)) <= LONGEST:
        return {}
    # The last few words in common often name what differs.
    cut = max(0, len(start) - LONGEST // 2)
    cut += len(start[cut:].partition(" ")[0]) + 1 if " " in start[cut:] else 0
    return {text: "…" + text[cut:] for text in texts if len(start) > LONGEST // 2}
