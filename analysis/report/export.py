"""Tables as CSV that a spreadsheet can open safely."""

import csv
import io
import math
import re
from typing import Any

import pandas as pd

from crnsim.analysis.text import plain

# Where a formula could begin: at the start of a cell, or after a semicolon, at which a spreadsheet
# in many countries splits a line whatever its quotes say. The last four signs are full-width.
_FORMULA = re.compile('(^|;)(?=[\\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])')


def _cell(value: Any) -> Any:
    if isinstance(value, int | float):
        # A spreadsheet would take -inf for a formula.
        return value if isinstance(value, int) or math.isfinite(value) else None
    return None if value is None or value is pd.NA else _FORMULA.sub(r"\1'", plain(value))


def as_csv(frame: pd.DataFrame, most_bytes: int) -> tuple[bytes, int]:
    """Return as many of a table's rows as fit, and their number. No text reads as a formula."""
    text, rows = io.StringIO(), 0
    writer = csv.writer(text)
    writer.writerow(map(_cell, frame.columns))
    data = bytearray(text.getvalue().encode("utf-8-sig"))  # Excel needs the mark to read UTF-8.
    for row in frame.head(most_bytes // max(1, frame.shape[1])).itertuples(index=False, name=None):
        text.seek(0)
        text.truncate()
        writer.writerow(map(_cell, row))
        if len(data) + len(line := text.getvalue().encode()) > most_bytes:
            break
        data += line
        rows += 1
    return bytes(data), rows
