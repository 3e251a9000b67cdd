"""The tables that the command line prints."""

import sys
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table

from crnsim.analysis import sheets
from crnsim.analysis.digest import Digest
from crnsim.analysis.text import DASH, plain

if TYPE_CHECKING:
    import pandas as pd

    from crnsim.analysis.run import Run

_IN_ASCII = str.maketrans({"±": "+/-", DASH: "-", "…": "..."})


def _printed(text: str) -> str:
    in_unicode = (sys.stdout.encoding or "utf").lower().startswith("utf")
    return plain(text) if in_unicode else plain(text).translate(_IN_ASCII)


def show_table(headings: list[str], rows: list[list[str]], left: int = 1) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for number, heading in enumerate(map(_printed, headings)):
        table.add_column(heading, justify="left" if number < left else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(_printed, row))
    # Users' names stay text, and a pipe gets whole lines.
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    console.print(table)


def show_sheet(sheet: sheets.Sheet) -> None:
    show_table(sheet.headings, sheet.rows, sheet.left)
    for note in sheet.notes:
        print(_printed(note))


def show_summary(summary: "pd.DataFrame") -> None:
    if not summary.empty:
        show_sheet(sheets.rules(summary))


def show_recording(manifest: dict[str, Any]) -> None:
    print(*sheets.recording_notes(manifest), sep="\n")


def show_run(run: "Run", warmup_slots: int = 0) -> None:
    """Print the headline tables of a run, of fused reports or of predictions."""
    for sheet in sheets.of_run(Digest(run, warmup_slots)):
        show_sheet(sheet)


def show_checks(checks: "pd.DataFrame") -> None:
    rows = [
        [
            row["topic"],
            row["case"],
            f"{row['theory']:.6g}",
            f"{row['simulated']:.6g}",
            f"{row['standard_error']:.1e}",
            f"{row['model_error']:.1e}" if row["model_error"] else "",
            "ok" if row["agrees"] else "DIFFERS",
        ]
        for row in checks.to_dict("records")
    ]
    show_table(
        ["topic", "case", "theory", "simulated", "std. error", "model error", ""], rows, left=2
    )
    print(f"{checks['agrees'].sum()} of {len(checks)} agree.")
