"""Turning sections into one file of bounded size, and putting it in its place."""

import base64
import os
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from markupsafe import Markup

from crnsim.analysis.digest import AbsentError
from crnsim.analysis.report.export import as_csv
from crnsim.analysis.report.parts import DAMAGE, Heading, Listing, Section, templates
from crnsim.analysis.report.pictures import picture
from crnsim.analysis.sheets import Sheet
from crnsim.analysis.text import plain
from crnsim.sim.errors import InputError
from crnsim.sim.storage import Folder, Place

NAME = "report.html"
#: For all images and downloads. The text, whose own limits are in ``parts``, is under 4 MB.
ROOM_BYTES = 6_000_000
_MOST_DOWNLOAD_BYTES, _MOST_BLOCKS, _MOST_LINES = 600_000, 40, 30


class _Attachments:
    """Makes files part of the page, while there is room for them."""

    def __init__(self) -> None:
        self._room = ROOM_BYTES

    def embed(self, media_type: str, data: bytes) -> Markup | None:
        address = f"data:{media_type};base64,{base64.b64encode(data).decode()}"
        if len(address) > self._room:
            return None
        self._room -= len(address)
        return Markup(address)

    def table(self, sheet: Sheet) -> dict[str, Any]:
        data, rows = as_csv(sheet.frame, _MOST_DOWNLOAD_BYTES)
        return {
            "sheet": sheet,
            "address": self.embed("text/csv;charset=utf-8", data),
            "file_name": sheet.title.lower().replace(" ", "_") + ".csv",
            "part": f", first {rows:,} rows" if rows < len(sheet.frame) else "",
        }

    def listing(self, listing: Listing) -> dict[str, Any]:
        data = listing.text.encode(errors="backslashreplace")
        whole = len(data) <= _MOST_DOWNLOAD_BYTES
        blocks = [block.split("\n") for block in listing.text.strip().split("\n\n")]
        shown = [
            [plain(line, 100) for line in lines[:_MOST_LINES]] + ["…"] * (len(lines) > _MOST_LINES)
            for lines in blocks[:_MOST_BLOCKS]
        ]
        address = self.embed("application/toml", data) if whole else None
        return listing._asdict() | {"address": address, "blocks": shown, "cut": shown != blocks}

    def section(self, section: Section) -> dict[str, Any]:
        plots = []
        for plot in section.plots:
            with suppress(AbsentError):
                plots.append(plot._asdict() | {"address": self.embed(*picture(plot))})
        return vars(section) | {
            "plots": plots,
            "sheets": [self.table(sheet) for sheet in section.sheets if sheet.rows],
            "details": [self.table(sheet) for sheet in section.details if sheet.rows],
            "listing": section.listing and self.listing(section.listing),
        }


def _html(heading: Heading, sections: list[Section]) -> str:
    parts = "sheets", "plots", "details", "facts", "listing"
    made = map(_Attachments().section, sections)
    shown = [section for section in made if any(section[part] for part in parts)]
    return templates().get_template("page.html").render(heading=heading, sections=shown)


def _destination(out: Place) -> tuple[Folder, str]:
    """Return the folder and the name of the page. A URI may end in options."""
    text = os.fspath(out) if isinstance(out, str | os.PathLike) else ""
    if file := re.fullmatch(r"(?is)(.*[/\\])?([^/\\?]+\.html?)(\?.*)?", text):
        return Folder((file[1] or ".") + (file[3] or "")), file[2]
    return Folder(out), NAME


def publish(
    source: Folder, out: "Place | None", compose: Callable[[], tuple[Heading, list[Section]]]
) -> Path | str:
    """Write the page of the job in ``source``. Readers see the old page or the new one."""
    folder, name = _destination(source if out is None else out)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*this covers its finished")  # The page says so.
            html = _html(*compose())
    except InputError:
        raise
    except DAMAGE as error:
        cause = f"{type(error).__name__}: {plain(error, 200)}"
        raise InputError(f"{source} is damaged, or not written by crnsim ({cause})") from error
    try:
        folder.write(name, html.encode())
    except OSError as error:
        problem = f"cannot write to {folder}: {folder.explain(error)}"
        raise InputError(f"{problem}; name another place with --out") from None
    page = folder.child(name)
    return page.local or str(page)
