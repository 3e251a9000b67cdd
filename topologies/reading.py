"""Reading a topology from a file of any of the formats."""

import io
import math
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
from crnsim.sim.limits import collector_paused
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
_IN_DEGREES = re.compile(r"epsg:+4326|crs84|proj=longlat", re.IGNORECASE)
_MOST_TQ = 1.05  # Maps round a perfect link to a little over 1.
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
        # Python refuses a number of thousands of digits.
        with reading(Path(name), ValueError), collector_paused():
            more = None if links is None else _links(links)
            return _assemble([_parse(path, more), *filter(None, [more])], xy, name)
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


def _parse(source: "Source", links: Records | None) -> Records:
    if not isinstance(source, str | os.PathLike):
        return _sites(source, links)
    path = Path(source).expanduser()
    head, lines = _survey(path)
    if not head:
        raise InputError("is empty", str(path))
    parse = _parser(head, [suffix.lower() for suffix in path.suffixes[-2:]])
    if parse is None:
        require_room(lines, str(path))
        return _sites(path, links)
    content = io.BytesIO()
    content.writelines(chunks(path, MAX_BYTES, "a topology"))
    return parse(content.getvalue(), str(path))


def _sites(source: "Source", links: Records | None) -> Records:
    from crnsim.topologies import sites  # It loads pandas, which the other formats do without.

    return sites.parse(source, links)


def _links(source: "Source") -> Records:
    from crnsim.topologies import sites

    _survey(source)
    return sites.parse_links(source)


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
    if xy is None and _IN_DEGREES.search(str(records.about.get("crs"))):
        xy = "lon_lat"
    positions.locate(list(nodes.values()), xy, tq, name, lambda row: records.node_at(rows[row]))
    graph.add_nodes_from(nodes.items())
    best: dict[tuple[Any, Any], Data] = {}
    for part in parts:
        _link(graph, part, best, listed=bool(nodes))
    graph.add_edges_from((a, b, data) for (a, b), data in best.items())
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


def _link(
    graph: "nx.Graph[Any]", records: Records, best: dict[tuple[Any, Any], Data], listed: bool
) -> None:
    """Add links to ``best``. Of repeated ones, that with the least measured loss is kept."""
    for row, (source, target, data) in enumerate(records.links):
        try:
            a, b, data = node_id(source), node_id(target), _tidied(data)
            for end in (a, b):
                if end not in graph:
                    if listed:
                        raise InputError(f"a link ends at {reprlib.repr(end)}, which is not a node")
                    graph.add_node(end)
            if "loss" not in data and ("source_tq" in data or "target_tq" in data):
                _loss_from_tq(data)
            if not 0 <= (loss := data.get("loss", 0)) <= 1:
                raise InputError(f"loss is a share of frames, from 0 to 1, got {loss:g}")
        except InputError as error:
            raise InputError(str(error), records.link_at(row)) from None
        ends = (b, a) if (b, a) in best else (a, b)
        if a != b and (
            ends not in best or ("loss" in data and loss < best[ends].get("loss", math.inf))
        ):
            best[ends] = data


def _loss_from_tq(data: Data) -> None:
    """batman-adv rates each direction from 0 to 1, and a frame and its acknowledgement need both.

    Maps give 0 for a direction that nobody measured, which is taken to be like the other.
    """
    measured = []
    for key in ("source_tq", "target_tq"):
        if not 0 <= (tq := number_if_any(data.get(key))) <= _MOST_TQ:
            raise InputError(f"{key} is {tq:g}; scale it to lie from 0 to 1, or give a loss")
        measured += [min(tq, 1.0)] if tq else []
    if measured:
        data["loss"] = 1 - measured[0] * measured[-1]
