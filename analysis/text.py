"""Names and figures as people read them: on a terminal, on a page and in a plot."""

import math
import re
from typing import Any

# Controls, line breaks, marks that reorder text, and what UTF-8 or XML cannot hold.
_UNSAFE = re.compile(
    "[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
#: Characters of a name in a plot.
LONGEST = 28
DASH = "\N{EN DASH}"


def plain(value: object, most: int = 1000) -> str:
    """Return a value as one line of at most ``most`` characters, with any control spelt out."""
    text = _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(value)[: most + 1])
    return text if len(text) <= most else text[: most - 1] + "…"


def marked(name: object, knows: object, most: int = 100) -> str:
    """Give a star to an oracle: whatever is told more than a real radio could know."""
    return plain(name, most) + "*" * bool(knows)


def with_interval(row: Any, figure: str, scale: float = 1) -> str:
    """Return a figure with ±, or with both ends if its interval is lopsided or cut off."""
    value, low, high = (row[figure + end] * scale for end in ("", "_low", "_high"))
    if math.isnan(value):
        return "-"
    reach = max(value - low, high - value)
    if math.isnan(reach):
        return f"{value:.4g}"
    if math.isinf(reach):
        return f"{value:.3f} ±?"
    if reach < 1e-12:
        return f"{value:.3f} ±0"
    # Two digits of the reach, but past three decimals only as far as three digits of the figure.
    size = max(abs(value), reach)
    needed, most = 1 - math.floor(math.log10(reach)), 2 - math.floor(math.log10(size))
    digits = max(3 * (size < 10), min(needed, max(3, most), 8))
    step = 10.0**-digits
    if low != 0 and high != 1 and min(value - low, high - value) > 0.75 * reach:
        return f"{value:.{digits}f} ±{max(reach, step):.{digits}f}"
    ends = math.floor(low / step + 1e-6) * step, math.ceil(high / step - 1e-6) * step
    middle, first, last = (f"{x:.{0 if x in (0, 1) else digits}f}" for x in (value, *ends))
    return f"{middle} ({first}{' to ' if low < 0 else DASH}{last})"


def duration(seconds: float) -> str:
    size, unit = (1, "s") if seconds < 120 else (60, "min") if seconds < 7200 else (3600, "h")
    return f"{seconds:.2g} s" if seconds < 1 else f"{seconds / size:,.1f} {unit}"


def size(count: float) -> str:
    return f"{count / 1e6:,.1f} MB" if count < 1e9 else f"{count / 1e9:,.1f} GB"
