"""Reading GML. networkx refuses too much of what exists: repeated edges, UTF-8, 1e-05."""

import re
from typing import Any

from networkx.readwrite import gml

from crnsim.sim.errors import InputError
from crnsim.topologies.records import MAX_DEPTH, Data, Records, node_id, require_room, too_deep

_GAP = r"(?:\s++|#[^\r\n]*+)*+"
# A key with its value, a closing bracket, the end, or else something wrong.
_STEP = re.compile(
    rf"{_GAP}(?:(?P<key>[^\W\d][\w.-]*+){_GAP}(?:"
    r'(?P<open>\[)|"(?P<text>[^"]*+)"|(?P<whole>[+-]?[0-9]{1,30}+)(?![^\s\]])'
    r"|(?P<real>(?i:[+-]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[+-]?\d++)?|inf|nan)))(?![^\s\]])"
    r'|(?P<word>[^\s\[\]"]++))|(?P<close>\])|(?P<end>\Z)|(?P<wrong>\S))'
)
# networkx marks a list of one value so.
_LIST_MARK = "_networkx_list_start"


def parse(data: bytes, name: str) -> Records:
    """Nodes are named by their labels if each has one of its own, and otherwise by their ids."""
    require_room(data.count(b"["), name)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError("is not UTF-8 text; save it as UTF-8", f"{name}, line {line}") from None

    def at(offset: int) -> str:
        line = text.count("\n", 0, offset) + 1
        return f"{name}, line {line}"

    starts: dict[str, list[int]] = {"node": [], "edge": []}
    records = Records(lambda i: at(starts["node"][i]), lambda i: at(starts["edge"][i]))
    top: Data = {}
    stack: list[tuple[str, int, Data]] = [("", 0, top)]
    for step in _STEP.finditer(text):
        kind, key = step.lastgroup or "", step["key"]
        value: Any = step[kind]
        if kind == "open":
            if len(stack) > MAX_DEPTH:
                raise too_deep(at(step.end()))
            stack.append((key.lower(), step.start("key"), {}))
            continue
        if kind == "close" and len(stack) > 1:
            key, start, value = stack.pop()
            if key in starts and len(stack) == 2 and stack[1][0] == "graph":
                starts[key].append(start)
                if key == "node":
                    records.nodes.append((value.pop("id", None), value))
                else:
                    records.links.append(
                        (value.pop("source", None), value.pop("target", None), value)
                    )
                continue
        elif kind == "end":
            break
        elif kind in ("wrong", "close"):
            found = text[step.start(kind) :][:30].splitlines()[0]
            problem = f"is not GML: expected a key and its value, found {found!r}"
            raise InputError(problem, at(step.start(kind)))
        elif kind == "text":
            value = gml.unescape(value) if "&" in value else value  # type: ignore[no-untyped-call]
        elif kind != "word":
            value = int(value) if kind == "whole" else float(value)
        _add(stack[-1][2], key, value)
    if len(stack) > 1:
        raise InputError(f"the file ends before this {stack[-1][0]} does", at(stack[-1][1]))
    if not isinstance(top.get("graph"), dict):
        raise InputError("must hold exactly one graph [ ... ]", name)
    records.about = top["graph"]
    _name_by_label(records)
    return records


def _add(block: Data, key: str, value: Any) -> None:
    """A key that comes again makes a list."""
    if key not in block:
        block[key] = [] if value == _LIST_MARK else value
    elif isinstance(block[key], list):
        block[key].append(value)
    else:
        block[key] = [block[key], value]


def _name_by_label(records: Records) -> None:
    try:
        names = {node_id(node): node_id(data.get("label")) for node, data in records.nodes}
        links = [(names[node_id(a)], names[node_id(b)], data) for a, b, data in records.links]
    except (InputError, KeyError):  # Whatever is wrong is reported in terms of the ids.
        return
    if len(set(names.values())) == len(records.nodes):
        records.nodes = [(data.pop("label"), data) for _, data in records.nodes]
        records.links = links
