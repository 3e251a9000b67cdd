"""Names and figures as people read them: on a terminal, on a page and in a plot."""

import math
import re
from typing import Any

# Controls, line breaks, marks that reorder text, and what UTF-8 or XML cannot hold.
_UNSAFE = re.compile(
    "[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def plain(value: object, most: int = 1000) -> str:
    """Return a value as one line of at most ``most`` characters, with any control spelt out."""
    text = _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(value)[: most + 1])
    return text if len(text) <= most else text[: most - 1] + "…"


def marked(name: object, knows: object, most: int = 100) -> str:
    """Give a star to an oracle: whatever is told more than a real radio could know."""
    return plain(name, most) + "*" * bool(knows)


def with_interval(row: Any, figure: str, scale: float = 1) -> str:
    """Return a figure, and how far its ``_low`` and ``_high`` reach."""
    value, low, high = (row[figure + end] * scale for end in ("", "_low", "_high"))
    if math.isnan(value):
        return "-"
    reach = max(value - low, high - value)
    if math.isnan(reach):
        return f"{value:.4g}"
    if math.isinf(reach):
        return f"{value:.3f} ±?"
    digits = 3 if reach < 1e-12 else min(8, max(3, 1 - math.floor(math.log10(reach))))
    return f"{value:.{digits}f} ±{reach:.{digits}f}"


def duration(seconds: float) -> str:
    size, unit = (1, "s") if seconds < 120 else (60, "min") if seconds < 7200 else (3600, "h")
    return f"{seconds:.2g} s" if seconds < 1 else f"{seconds / size:,.1f} {unit}"


def size(count: float) -> str:
    return f"{count / 1e6:,.1f} MB" if count < 1e9 else f"{count / 1e9:,.1f} GB"
