"""Reading a topology from a file of any of the formats."""

import io
import os
import re
import reprlib
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import networkx as nx

from crnsim.sim.errors import InputError, unknown
from crnsim.sim.files import chunks, reading
from crnsim.topologies import gml, graphml, node_link, positions
from crnsim.topologies.records import (
    MAX_BYTES,
    Data,
    Records,
    letters,
    node_id,
    number,
    number_if_any,
    require_room,
)
from crnsim.topologies.rules import XY, Xy

if TYPE_CHECKING:
    from crnsim.sim.tables import Source

_OURS = {
    letters(key): key
    for key in ("role", "attack", "parent", "reports_to", "channel", "power_dbm", "snr_db", "loss")
}
_BY_SUFFIX = {
    ".gml": gml.parse,
    ".graphml": graphml.parse,
    ".json": node_link.parse,
    ".netjson": node_link.parse,
}


def read(path: "Source", *, links: "Source | None" = None, xy: Xy | None = None) -> "nx.Graph[Any]":
    """Return the graph in a GraphML, GML, node-link JSON or NetJSON file, or a table of sites.

    Nodes keep their attributes, and have a ``pos`` in metres if the file gives a position.
    ``links`` is a table of more links. ``xy`` says what a plain x and y are, where they might be
    degrees: "metres", "lon_lat" or "lat_lon".
    """
    if xy is not None and xy not in XY:
        raise InputError(unknown("meaning", xy, XY), "xy")
    name = str(path) if isinstance(path, str | os.PathLike) else "the DataFrame"
    try:
        with reading(Path(name), ValueError):  # Python refuses a number of thousands of digits.
            parts = [_parse(path)]
            if links is not None:
                _survey(links)
                parts.append(_table(links, of_links=True))
            return _assemble(parts, xy, name)
    except MemoryError:
        raise InputError("is too large for the memory that is left", name) from None


def _survey(source: "Source") -> tuple[bytes, int]:
    """Return a file's start and its count of lines. Refusing a bomb takes little memory."""
    if not isinstance(source, str | os.PathLike):
        return b"", 0
    path, head, lines = Path(source).expanduser(), b"", 0
    if path.exists() and not path.is_file():
        raise InputError("is not a regular file", str(path))
    for chunk in chunks(path, MAX_BYTES, "a topology"):
        head, lines = head or chunk, lines + chunk.count(b"\n")
    if head.startswith(b"PK\x03\x04"):
        with (
            reading(path, zipfile.BadZipFile, NotImplementedError),
            zipfile.ZipFile(path) as archive,
        ):
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(
                    f"is over {MAX_BYTES:,} bytes, the limit for a topology", str(path)
                )
    return head, lines


def _parse(source: "Source") -> Records:
    if not isinstance(source, str | os.PathLike):
        return _table(source)
    path = Path(source).expanduser()
    head, lines = _survey(path)
    if not head:
        raise InputError("is empty", str(path))
    parse = _parser(head, [suffix.lower() for suffix in path.suffixes[-2:]])
    if parse is None:
        require_room(lines, str(path))
        return _table(path)
    content = io.BytesIO()
    content.writelines(chunks(path, MAX_BYTES, "a topology"))
    return parse(content.getvalue(), str(path))


def _table(source: "Source", of_links: bool = False) -> Records:
    from crnsim.topologies import sites  # It loads pandas, which the other formats do without.

    return sites.parse_links(source) if of_links else sites.parse(source)


def _parser(head: bytes, suffixes: list[str]) -> Callable[[bytes, str], Records] | None:
    """Return None for a table. The content comes first, as .gml stands for several formats."""
    start = head[:65536].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if {".csv", ".tsv"} & set(suffixes[-1:]):
        return None
    if start.startswith(b"<"):
        return graphml.parse
    if start.startswith(b"{"):
        return node_link.parse
    if re.search(rb"(?im)^[ \t]{0,80}graph\s{0,80}\[", start):
        return gml.parse
    return next((_BY_SUFFIX[suffix] for suffix in suffixes if suffix in _BY_SUFFIX), None)


def _assemble(parts: list[Records], xy: str | None, name: str) -> "nx.Graph[Any]":
    graph: nx.Graph[Any] = nx.Graph()
    records, nodes, rows = parts[0], dict[Any, Data](), []
    for row, (given, data) in enumerate(records.nodes):
        try:
            node, data = node_id(given), _tidied(data)
            if node not in nodes:
                rows.append(row)
            if nodes.setdefault(node, data) != data:
                raise InputError(f"there is already a node {reprlib.repr(node)}, with other values")
        except InputError as error:
            raise InputError(str(error), records.node_at(row)) from None
    tq = any("source_tq" in data for *_, data in records.links)
    positions.locate(list(nodes.values()), xy, tq, name, lambda row: records.node_at(rows[row]))
    graph.add_nodes_from(nodes.items())
    for part in parts:
        _link(graph, part, listed=bool(nodes))
    if not len(graph):
        raise InputError("has no nodes", name)
    about = records.about.items()
    graph.graph.update({key: value for key, value in about if isinstance(value, str | int | float)})
    for key in ("directed", "multigraph"):
        graph.graph.pop(key, None)
    return graph


def _tidied(data: Data) -> Data:
    """Drop empty attributes, and give crnsim's own their spelling and their type."""
    tidy: Data = {}
    for key, value in data.items():
        if value is None or value == "" or value != value:
            continue
        if (ours := _OURS.get(letters(key))) and (key == ours or ours not in data):
            key = ours
            if key in ("role", "attack"):
                value = value.strip() if isinstance(value, str) else value
            elif key in ("parent", "reports_to"):
                value = node_id(value)
            elif key == "channel":  # A mesh's own may be anything. It matters only on a primary.
                value = node_id(value) if isinstance(value, str | float) else value
            elif (value := number(value, key)) is None:
                continue
        tidy[key] = value
    return tidy


def _link(graph: "nx.Graph[Any]", records: Records, listed: bool) -> None:
    """Add links with no direction. Of repeated ones, that with the least loss is kept."""
    best: dict[tuple[Any, Any], Data] = {}
    _loss_from_tq([data for *_, data in records.links if "source_tq" in data])
    for row, (source, target, data) in enumerate(records.links):
        try:
            a, b, data = node_id(source), node_id(target), _tidied(data)
            for end in (a, b):
                if end not in graph:
                    if listed:
                        raise InputError(f"a link ends at {reprlib.repr(end)}, which is not a node")
                    graph.add_node(end)
            if not 0 <= (loss := data.get("loss", 0)) <= 1:
                raise InputError(f"loss is a share of frames, from 0 to 1, got {loss:g}")
        except InputError as error:
            raise InputError(str(error), records.link_at(row)) from None
        ends = (b, a) if (b, a) in best else (a, b)
        if a != b and (ends not in best or loss < best[ends].get("loss", 0)):
            best[ends] = data
    graph.add_edges_from((a, b, data) for (a, b), data in best.items())


def _loss_from_tq(links: list[Data]) -> None:
    """batman-adv rates each direction from 0 to 1, and a frame and its acknowledgement need both.

    Maps give 0 for a direction that nobody measured, so that says nothing.
    """
    pairs = [[number_if_any(data.get(key)) for key in ("source_tq", "target_tq")] for data in links]
    if all(0 <= tq <= 1 for both in pairs for tq in both):
        for data, (forth, back) in zip(links, pairs, strict=True):
            if 0 < forth * back < 1:
                data.setdefault("loss", 1 - forth * back)
