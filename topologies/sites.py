"""Tables of sites and of links, and the CSV that crnsim writes."""

import csv
import io
import json
import re
import warnings
from collections import Counter
from contextlib import suppress
from typing import Any

from crnsim.sim.errors import InputError
from crnsim.sim.tables import Source, Table, read_table
from crnsim.topologies.positions import SPELLINGS
from crnsim.topologies.records import Data, Records, letters, number, require_room

_IDS = "id", "nodeid", "siteid", "stationid", "node", "site", "station", "name", "sitename", "label"
_ENDS = ("source", "target"), ("from", "to"), ("src", "dst"), ("source", "destination")
_NAMES = {*_IDS, *(end for ends in _ENDS for end in ends), "parent", "reportsto", "linkedto"}
_NUMBERS = {"channel", "powerdbm", "snrdb", "loss"}
_KNOWN = sorted({*_NAMES, *_NUMBERS, *SPELLINGS, "role", "attack"})
_MOST_COLUMNS = 1000
# Where a spreadsheet that expects semicolons or tabs would start another cell.
_BREAK = r"[;\t\r\n]"
# What a spreadsheet would take for a formula or a number, and what reading would change.
_UNSAFE = re.compile(
    rf"""(?:^|{_BREAK})[=+\-@'"#\s\uff0b\uff0d\uff1d\uff20]|\s$"""
    r"|^(?:[\d.,\s]*+(?:e[+-]?\d+)?|nan|inf(?:inity)?)$",
    re.IGNORECASE,
)


def parse(source: Source) -> Records:
    """Read a table of sites. One of links alone gives the sites that its links name."""
    table, rows = _rows(source)
    records = _located(table)
    columns = {letters(key): key for key in {key: None for row in rows for key in row}}
    ids = next((columns[key] for key in _IDS if key in columns), None)
    if not SPELLINGS & columns.keys() and "role" not in columns:
        if any(set(ends) <= columns.keys() for ends in _ENDS):
            return parse_links(source)
        if not ids:
            table.require("id", "name", "latitude", "x")
    for at, row in enumerate(rows):
        records.nodes.append((node := row.pop(ids, None) if ids else at, row))
        for other, loss in _neighbours(row.pop(columns.get("linkedto", ""), "")).items():
            records.links.append((node, other, {"loss": loss, "row": at}))
    origin = [data.pop("row") for *_, data in records.links]
    records.link_at = lambda link: records.node_at(origin[link])
    return records


def parse_links(source: Source) -> Records:
    table, rows = _rows(source)
    records, columns = _located(table), {letters(key): _unguarded(key) for key in table.header}
    ends = next((ends for ends in _ENDS if set(ends) <= columns.keys()), None)
    if ends is None:
        raise InputError("needs the columns source and target, or from and to", table.name)
    a, b = (columns[end] for end in ends)
    records.links = [(row.pop(a, None), row.pop(b, None), row) for row in rows]
    return records


def _located(table: Table) -> Records:
    def at(row: int) -> str:
        return f"{table.name}, {table.locate(row)}"

    return Records(at, at)


def _rows(source: Source) -> tuple[Table, list[Data]]:
    """Read every column, as rules may choose sites by any. The first pass finds the header."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*is not read; did you mean")
        table = read_table(source, _KNOWN)
        if not table.cells.num_columns:
            table.require("id", "name", "latitude", "source")
        if len(table.header) > _MOST_COLUMNS:
            raise InputError(f"has over {_MOST_COLUMNS:,} columns, the limit for sites", table.name)
        require_room(len(table) * (1 + len(table.header) // 10), table.name)
        count = Counter(map(letters, table.header))
        headings = {letters(key): key for key in table.header if count[letters(key)] == 1}
        headings.pop("", None)
        if headings.keys() - set(_KNOWN):
            table = read_table(source, list(headings))
    if not len(table):
        raise InputError("has no rows", table.name)
    rows: list[Data] = [{} for _ in range(len(table))]
    for column, heading in headings.items():
        key = _unguarded(heading)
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
    if column in _NAMES:
        if all(cell is None or re.fullmatch(r"\d+(\.0+)?", cell) for cell in cells):
            return [cell and cell.partition(".")[0] for cell in cells]
    elif column in _NUMBERS or not any(cell and cell[0] == "'" for cell in cells):
        try:
            whole = column not in SPELLINGS
            values = table.numbers(column).tolist()
            if column in _NUMBERS or not whole or not any(map(_is_code, cells)):
                return [int(value) if whole and value.is_integer() else value for value in values]
        except InputError:
            if column in _NUMBERS:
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
