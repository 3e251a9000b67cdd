"""Reading GraphML as a stream. networkx's reader expands entities, and ignores keys' defaults."""

from collections.abc import Callable
from itertools import compress
from typing import Any, NamedTuple
from xml.parsers import expat

from crnsim.sim.errors import InputError
from crnsim.topologies.records import MAX_DEPTH, Data, Records, require_room, too_deep

_FLAGS = {"true": True, "false": False, "1": True, "0": False}
_TYPES: dict[str, Callable[[str], Any]] = {
    "boolean": lambda text: _FLAGS[text.strip().lower()],
    **dict.fromkeys(["int", "integer", "long"], int),
    **dict.fromkeys(["float", "double"], float),
}


class _Key(NamedTuple):
    name: str
    convert: Callable[[str], Any]
    owner: str


def parse(data: bytes, name: str) -> Records:
    """The graphs inside nodes become part of the outer one. A group is a node only if linked."""
    entries = sum(map(data.count, (b"<node", b"<edge", b":node", b":edge")))
    require_room(max(entries, data.count(b"<") // 8), name)
    reader = _Reader(name)
    try:
        reader.parser.Parse(data, True)
    except expat.ExpatError as error:
        problem = f"is not well-formed XML: {expat.ErrorString(error.code)}"
        raise InputError(problem, f"{name}, line {error.lineno}") from None
    except LookupError as error:
        raise InputError(str(error), name) from None
    records, lines = reader.records, reader.lines["node"]
    if reader.groups:
        linked = {end for link in records.links for end in link[:2]}
        kept = [id(data) not in reader.groups or node in linked for node, data in records.nodes]
        records.nodes, lines[:] = list(compress(records.nodes, kept)), list(compress(lines, kept))
    return records


class _Reader:
    def __init__(self, name: str) -> None:
        self.name, self.graphs = name, 0
        self.lines: dict[str, list[int]] = {"node": [], "edge": []}
        nodes, edges = self.lines.values()
        self.records = Records(
            lambda i: f"{name}, line {nodes[i]}", lambda i: f"{name}, line {edges[i]}"
        )
        self.keys: dict[str, _Key] = {}
        self.defaults: dict[str, Data] = {"node": {}, "edge": {}}
        self.filled = 0
        self.groups: set[int] = set()  # the id() of the attributes of each node that holds a graph
        # Each open element, with the attributes of what it belongs to.
        self.open: list[tuple[str, Data]] = [("", {})]
        self.key = _Key("", str, "")
        self.inside = 0  # how many elements are open within a <data> or <default>, itself included
        self.text: list[str] = []
        self.parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self.start, self.end
        parser.StartDoctypeDeclHandler = self.doctype
        parser.CharacterDataHandler = self.text.append

    @property
    def here(self) -> str:
        return f"{self.name}, line {self.parser.CurrentLineNumber}"

    def doctype(self, _name: str, _system: Any, _public: Any, declares: int) -> None:
        if declares:  # An outer DTD is harmless, as nothing fetches it.
            raise InputError("has declarations in its DOCTYPE, such as entities", self.here)

    def start(self, tag: str, given: dict[str, str]) -> None:
        tag, (outer, data) = tag.rpartition(":")[2], self.open[-1]
        if not self.inside or tag == "NodeLabel":
            self.text.clear()
        if len(self.open) > MAX_DEPTH:
            raise too_deep(self.here)
        if self.inside:
            self.inside += 1
            self.key = self.key._replace(name="")
            if tag == "Geometry":
                data["graphics"] = given
        elif not outer and tag != "graphml":
            raise InputError(f"is XML but not GraphML: it starts with <{tag[:40]}>", self.here)
        elif tag == "data":
            key = given.get("key", "")
            self.key, self.inside = self.keys.get(key) or _Key(key, str, outer), 1
        elif tag in self.lines:
            data = self.defaults[tag].copy()
            self.filled += len(data)
            if data and self.filled % 100_000 < len(data):
                require_room(self.filled // 10, self.name)
            self.lines[tag].append(self.parser.CurrentLineNumber)
            if tag == "node":
                self.records.nodes.append((given.get("id"), data))
            else:
                self.records.links.append((given.get("source"), given.get("target"), data))
        elif tag == "key":
            key, convert = given.get("id", ""), _TYPES.get(given.get("attr.type", ""), str)
            self.key = _Key(given.get("attr.name", key), convert, given.get("for", "all"))
            self.keys[key] = self.key
        elif tag == "default":
            self.inside = 1
        elif tag == "graph":
            self.graphs += outer == "graphml"
            if outer == "node":
                self.groups.add(id(data))
            data = self.records.about if outer == "graphml" else {}
            if self.graphs > 1:
                raise InputError("holds a second graph; give each a file", self.here)
        elif tag == "hyperedge":
            raise InputError("has a hyperedge, and a link joins exactly two nodes", self.here)
        elif tag == "port":
            data = {}
        self.open.append((tag, data))

    def end(self, _tag: str) -> None:
        tag, data = self.open.pop()
        if not self.inside:
            return
        self.inside -= 1
        if tag == "NodeLabel" and (label := "".join(self.text).strip()):
            data.setdefault("label", label)
        if self.inside or not self.key.name or not (text := "".join(self.text)).strip():
            return
        try:
            value = self.key.convert(text)
        except (ValueError, KeyError):  # If crnsim needs the value, it says what is wrong with it.
            value = text
        if tag == "data":
            data[self.key.name] = value
            return
        for owner, defaults in self.defaults.items():
            if self.key.owner in (owner, "all"):
                defaults[self.key.name] = value
