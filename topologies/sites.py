"""Tables of sites and of links, and the CSV that crnsim writes."""

import csv
import io
import json
import re
from collections import Counter
from contextlib import suppress
from typing import Any

import pandas as pd

from crnsim.sim.errors import InputError
from crnsim.sim.tables import Source, Table, read_table
from crnsim.topologies.coordinates import suspects
from crnsim.topologies.headings import heading, is_coordinate, words
from crnsim.topologies.network import ROLE_NAMES
from crnsim.topologies.records import Data, Records, letters, number, require_room

_IDS = "id", "nodeid", "siteid", "stationid", "node", "site", "station", "name", "sitename", "label"
# What pandas calls an index with no name: in Parquet, in CSV, and after reading that CSV.
_INDEX = "__index_level_0__"
_INDEXES = _INDEX, "", "Unnamed: 0"
_ENDS = [("source", "target"), ("from", "to"), ("src", "dst"), ("source", "destination")]
_ENDS += [("src", "dest"), ("origin", "destination"), ("u", "v")]
# These name a link's ends only with another word, as in node1 or tx_id.
_VAGUE_ENDS = [("1", "2"), ("a", "b"), ("tx", "rx"), ("start", "end")]
_END = re.compile(r"((?:node|site|station|id)?)(.+?)((?:node|site|station)?(?:id|name)?)")
_NAMES = {*_IDS, *(end for ends in _ENDS for end in ends), "parent", "reportsto", "linkedto"}
_NUMBERS = {"channel", "powerdbm", "snrdb", "loss"}
# The header is the line that has these. Other columns are read too.
_KNOWN = [*sorted(_NAMES | _NUMBERS), "role", "attack", "pos", "x", "y", "xm", "ym"]
_KNOWN += ["lat", "latitude", "lon", "lng", "long", "longitude", "easting", "northing"]
_MOST_COLUMNS = 1000
# Where a spreadsheet that expects semicolons or tabs would start another cell.
_BREAK = r"[;\t\r\n]"
# What a spreadsheet would take for a formula or a number, and what reading would change.
_UNSAFE = re.compile(
    rf"""(?:^|{_BREAK})[=+\-@'"#\s\uff0b\uff0d\uff1d\uff20]|\s$"""
    r"|^(?:[\d.,\s]*+(?:e[+-]?\d+)?|nan|inf(?:inity)?)$",
    re.IGNORECASE,
)


def parse(source: Source, links: Records | None = None) -> Records:
    """Read a table of sites. One of links alone gives the sites that its links name."""
    table, rows = _rows(source)
    records = _located(table)
    columns = {letters(key): key for key in {key: None for row in rows for key in row}}
    ours = "linkedto" in columns or any(row.get("role") in ROLE_NAMES for row in rows)
    if not ours and (ends := _ends(columns)):
        if places := [key for key in suspects(rows) if heading(key) or letters(key) == "pos"]:
            raise InputError(
                f"has both a link's ends, {ends[0]!r} and {ends[1]!r}, and a position, "
                f"{places[0]!r}; give it as links beside a table of sites, or rename the ends if "
                "its rows are sites",
                table.name,
            )
        return _links(table, rows)
    linked = [_neighbours(row.pop(columns.get("linkedto", ""), "")) for row in rows]
    named = {other for others in linked for other in others}
    named |= {str(end) for link in (links.links if links else []) for end in link[:2]}
    for key in columns.keys() & {"parent", "reportsto"}:
        named |= {str(row[columns[key]]) for row in rows if columns[key] in row}
    ids = _ids(columns, rows, named)
    known = columns.keys() & {*_IDS, "role", "pos"} or any(map(is_coordinate, columns.values()))
    if not ids and not known and not suspects(rows):
        table.require("id", "name", "latitude", "source")
    for at, (row, others) in enumerate(zip(rows, linked, strict=True)):
        records.nodes.append((node := row.pop(ids, None) if ids else at, row))
        row.pop(_INDEX, None)
        records.links += [(node, other, {"loss": loss}) for other, loss in others.items()]
    origin = [at for at, others in enumerate(linked) for _ in others]
    records.link_at = lambda link: records.node_at(origin[link])
    return records


def _ids(columns: dict[str, str], rows: list[Data], named: set[str]) -> str | None:
    """Return the column whose names the links use, or else the first that tells sites apart."""
    usual = [columns[key] for key in (*_IDS, letters(_INDEX)) if key in columns]
    if usual and letters(usual[0]) in ("id", "nodeid"):
        return usual[0]

    def distinct(key: str) -> bool:
        seen: dict[str, Data] = {}
        return all(key in row and seen.setdefault(str(row[key]), row) == row for row in rows)

    others = [key for key in columns.values() if words(key)[-1:] == ["id"] and distinct(key)]
    # An index that only counts the rows says less than a column such as cell_id.
    counts = all(str(row.get(_INDEX)) == str(at) for at, row in enumerate(rows))
    keys = sorted(usual + others, key=lambda key: counts and key == _INDEX)
    used = (key for key in keys if any(str(row.get(key)) in named for row in rows))
    return next(used, None) or next((key for key in keys if named or distinct(key)), None)


def _ends(columns: dict[str, str]) -> tuple[str, str] | None:
    """Find a link's ends, also as in from_node and to_node."""
    for key in sorted(columns, key=len):
        before, end, after = found.groups() if (found := _END.fullmatch(key)) else ("", "", "")
        for first, second in _ENDS + _VAGUE_ENDS * bool(before or after.removesuffix("name")):
            if end == first and (other := before + second + after) in columns:
                return columns[key], columns[other]
    return None


def parse_links(source: Source) -> Records:
    return _links(*_rows(source))


def _links(table: Table, rows: list[Data]) -> Records:
    records = _located(table)
    ends = _ends({letters(key): _unguarded(key) for key in table.header})
    if ends is None:
        raise InputError("needs the columns source and target, or from and to", table.name)
    for row in rows:
        row.pop(_INDEX, None)
        records.links.append((row.pop(ends[0], None), row.pop(ends[1], None), row))
    return records


def _located(table: Table) -> Records:
    def at(row: int) -> str:
        return f"{table.name}, {table.locate(row)}"

    return Records(at, at)


def _rows(source: Source) -> tuple[Table, list[Data]]:
    """Read every column, as rules may choose sites by any."""
    frame = source if isinstance(source, pd.DataFrame) else pd.DataFrame()
    if frame.index.names == [None] and not frame.index.equals(pd.RangeIndex(len(frame))):
        source = frame.rename_axis(_INDEX)
    table = read_table(source, _KNOWN, others=True)
    if len(table.header) > _MOST_COLUMNS:
        raise InputError(f"has over {_MOST_COLUMNS:,} columns, the limit for sites", table.name)
    if any(re.fullmatch(r"-?\d+\.\d+", key) for key in table.header) and not any(
        map(heading, table.header)
    ):  # A row with a word such as "station" was the likeliest header.
        raise InputError("has no header that is understood; head one column id or name", table.name)
    require_room(len(table) * (1 + len(table.header) // 10), table.name)
    if not len(table):
        raise InputError("has no rows", table.name)
    rows: list[Data] = [{} for _ in range(len(table))]
    for column in table.places:
        key = _INDEX if column in _INDEXES else _unguarded(table.heading(column))
        for row, value in zip(rows, _values(table, column), strict=True):
            if value is not None and value == value:  # NaN is an empty cell.
                row[key] = value
    return table, rows


def _values(table: Table, column: str) -> list[Any]:
    cells = table.cells[column].to_pylist()
    if not any(isinstance(cell, str) for cell in cells):
        return [
            cell if isinstance(cell, int | float | list | None) else str(cell) for cell in cells
        ]
    cells = [(cell and cell.strip()) or None for cell in cells]
    if column in _NAMES or column in _INDEXES:
        if all(cell is None or re.fullmatch(r"\d+(\.0+)?", cell) for cell in cells):
            return [cell and cell.partition(".")[0] for cell in cells]
    elif column in _NUMBERS or not any(cell and cell[0] == "'" for cell in cells):
        try:
            whole = not is_coordinate(column)
            values = table.numbers(column).tolist()
            if column in _NUMBERS or not whole or not any(map(_is_code, cells)):
                return [int(value) if whole and value.is_integer() else value for value in values]
        except InputError:
            if column in _NUMBERS - {"channel"}:  # An access point's may be "auto".
                raise
    return [cell and _unguarded(cell) for cell in cells]


def _is_code(cell: str | None) -> bool:
    """Whether digits would change as a number: a postcode with a leading zero, a long serial."""
    return (
        cell is not None
        and cell.isdecimal()
        and len(cell) > 1
        and (cell[0] == "0" or len(cell) > 15)
    )


def _neighbours(cell: Any) -> dict[Any, Any]:
    """Read names with semicolons between them, or a JSON object of each name's loss."""
    if str(cell).startswith("{"):
        with suppress(ValueError, RecursionError):
            return dict(json.loads(cell))
    return dict.fromkeys(filter(None, map(str.strip, str(cell).split(";"))))


def _unguarded(text: str) -> str:
    text = text.strip()
    quoted = len(text) > 1 and text[0] == text[-1] == "'"
    return re.sub(f"({_BREAK})'", r"\1", text[1:-1]) if quoted else text


def _guarded(value: Any) -> Any:
    """Put text in single quotes if it would not stay as it is."""
    if not isinstance(value, str) or not _UNSAFE.search(value):
        return value
    return "'" + re.sub(f"({_BREAK})", r"\1'", value) + "'"


def to_csv(nodes: dict[Any, Data], links: list[tuple[Any, Any, Data]]) -> bytes:
    """Return a table of sites. Each link stands with the end that has fewer."""
    degree, linked = Counter(end for link in links for end in link[:2]), dict[Any, Data]()
    for a, b, data in links:
        a, b = (a, b) if degree[a] <= degree[b] else (b, a)
        linked.setdefault(a, {})[str(b)] = number(data.get("loss"), "loss") or 0
    keys = list({key: None for data in nodes.values() for key in data})
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(["id", *map(_guarded, keys), *["linked_to"] * bool(links)])
    for node, data in nodes.items():
        last = [json.dumps(linked[node]).replace(";", r"\u003b") if node in linked else ""] * bool(
            links
        )
        writer.writerow([_guarded(node), *(_guarded(data.get(key)) for key in keys), *last])
    return out.getvalue().encode()
