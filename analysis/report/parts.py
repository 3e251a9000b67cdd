"""What a page is made of, and the templates that turn it into HTML."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import resources
from typing import TYPE_CHECKING, Any, NamedTuple

import jinja2
from markupsafe import Markup

from crnsim.analysis.sheets import Sheet
from crnsim.analysis.text import plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: A table shows no more rows, columns or characters than these.
MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 200, 24, 30_000
_LONGEST_CELL, _LONGEST_TEXT = 300, 600
#: What reading a manifest or a table raises if it does not hold what crnsim writes.
DAMAGE = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


class Plot(NamedTuple):
    title: str
    caption: str
    draw: Callable[["Axes"], None]
    wide: bool = False
    height: float = 3.5  # inches


class Listing(NamedTuple):
    """Settings as TOML."""

    text: str
    file_name: str
    notes: list[str]


@dataclass
class Section:
    """One with no table, plot, fact or listing is left out."""

    title: str
    lead: str = ""
    sheets: list[Sheet] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)
    details: list[Sheet] = field(default_factory=list)  # after the plots
    facts: dict[str, str] = field(default_factory=dict)
    listing: Listing | None = None


class Heading(NamedTuple):
    kind: str
    name: str
    status: str
    notice: str  # on what an unfinished job's figures cover
    facts: dict[str, str]


def _fitted(sheet: Sheet, most_rows: int = MOST_ROWS) -> Sheet:
    """Return as much of a table as a page has room for. Columns of names give way first."""
    surplus = max(0, len(sheet.headings) - _MOST_COLUMNS)
    left = max(1, sheet.left - surplus)

    def cells(row: list[str]) -> list[str]:
        kept = row[:left] + row[sheet.left :]
        return [plain(cell, _LONGEST_CELL) for cell in kept[:_MOST_COLUMNS]]

    rows, room = [], _MOST_CHARACTERS
    for row in map(cells, sheet.rows[:most_rows]):
        if (room := room - sum(map(len, row))) < 0:
            break
        rows.append(row)
    notes = sheet.notes[:12]
    if len(rows) < len(sheet.rows):
        notes = [f"These are the first {len(rows):,} of {len(sheet.rows):,} rows.", *notes]
    if surplus:
        notes = [f"{surplus:,} columns are left out.", *notes]
    return sheet._replace(headings=cells(sheet.headings), rows=rows, notes=notes, left=left)


def _printed(value: Any) -> Any:
    """Whatever a template prints is short and free of controls, and is then escaped."""
    return value if isinstance(value, Markup) else plain(value, _LONGEST_TEXT)


@functools.cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(
            lambda name: (resources.files(__package__) / name).read_text("utf-8")
        ),
        autoescape=True,
        finalize=_printed,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["fitted"] = _fitted
    return environment
