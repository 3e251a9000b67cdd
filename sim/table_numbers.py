"""Numbers as people write them: with decimal commas, thousands marks, and words for a gap."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

#: What stands for no value, in lower case. The last are the errors of spreadsheets and of old C.
GAPS = [
    *("", "na", "n/a", "nan", "-nan", "<na>", "null", "none", "-"),
    *("#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!", "-1.#ind", "1.#qnan"),
]

#: Raises an error, with this text, for the first of the rows that are marked.
Refuse = Callable[[Any, str], None]

_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_NUMBER = r"^[+-]?(inf|infinity|(\d+|[1-9]\d{{0,2}}([{group}]\d{{3}})+)?({mark}\d*)?(e[+-]?\d+)?)$"
_FORMS = {
    ".": _NUMBER.format(group="," + _SPACES, mark=r"\."),
    ",": _NUMBER.format(group="." + _SPACES, mark=","),
}
_GROUPED = r"^ *(0|-?[1-9]\d{0,2}([.,]\d{3}){0,5}) *$"
_SAMPLE = 1000


def decimal_mark(cells: Iterable[str]) -> str:
    """Return the decimal mark that some cells of a file prove, or nothing if they leave it open."""
    marked = {cell.strip().lower() for cell in cells if "." in cell or "," in cell}
    points, commas = (
        {cell for cell in marked if re.match(form, cell) and re.search(r"\d", cell)}
        for form in _FORMS.values()
    )
    return "." if points > commas else "," if commas > points else ""


def cast(cells: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | None:
    try:
        # Arrow is slow to fail on many cells, so a few go first.
        cells[:_SAMPLE].cast(kind)
        return cells.cast(kind)
    except pa.ArrowException:
        return None


def trimmed(text: Any) -> Any:
    """Fixed-width exports pad a cell with NULs."""
    return pc.utf8_trim_whitespace(pc.utf8_rtrim(text, "\0"))


def grouped_integers(text: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Read whole numbers that are written as in 999, 1.000, 1.001, and not as in 1.000, 2.000."""
    if _all_match(text, _GROUPED) and not _all_match(text, r"[.,]000 *$"):
        return cast(pc.replace_substring_regex(text, r"[., ]", ""), pa.int64())
    return None


def parse(text: pa.ChunkedArray, separator: str, decimal: str, refuse: Refuse) -> pa.ChunkedArray:
    """Read a column of a file whose other cells may have shown its ``decimal`` mark."""
    plain = cast(text, pa.float64())
    if plain is None:
        text = pc.utf8_lower(trimmed(text))
        text = pc.if_else(pc.is_in(text, pa.array(GAPS)), None, text)
        plain = cast(text, pa.float64())
    if plain is None:
        if decimal == "," and not pc.any(pc.match_substring(text, ".")).as_py():
            plain = cast(pc.replace_substring(text, ",", "."), pa.float64())
        return _with_marks(_respelt(text), separator, decimal, refuse) if plain is None else plain
    # Where commas are free to be decimal marks, 1.250 may be a thousand and more.
    if decimal != "." and separator not in ("", ",") and _all_match(text, _GROUPED):
        if decimal == ",":
            return pc.replace_substring_regex(text, r"[. ]", "").cast(pa.float64())
        if not _all_match(text, r"\.|^ *0 *$"):
            doubt = "may have a decimal point or a thousands mark; save it with no thousands marks"
            refuse(_matches(text, r"\.", False), doubt)
    return plain


def _matches(text: pa.ChunkedArray, form: str, if_empty: bool) -> Any:
    return np.asarray(pc.match_substring_regex(text, form).fill_null(if_empty))


def _all_match(text: pa.ChunkedArray, form: str) -> bool:
    return all(_matches(cells, form, True).all() for cells in (text[:_SAMPLE], text))


def _respelt(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Undo full-width digits, the typeset minus, and the negatives (5) and 5- of accountants."""
    if not pc.all(pc.string_is_ascii(text)).as_py():
        # Only those cells, because the same step would make 10² into 102.
        wide = pc.match_substring_regex(text, r"^[ -~\x{ff01}-\x{ff5e}]*$")
        text = pc.if_else(wide, pc.utf8_normalize(text, "NFKC"), text)
        text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    if _matches(text, r"[)-]$", False).any():
        text = pc.replace_substring_regex(text, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
    return text


def _with_marks(
    text: pa.ChunkedArray, separator: str, decimal: str, refuse: Refuse
) -> pa.ChunkedArray:
    """Read numbers that have a decimal comma, or marks between their thousands."""
    digits = _matches(text, r"^[^e]*\d|inf", True)
    points, commas = (digits & _matches(text, form, True) for form in _FORMS.values())
    refuse(~points & ~commas, "is not a number")
    if not points.all() and not commas.all():
        odd = ~max(points, commas, key=np.sum)
        refuse(odd, "has another decimal mark than the rest of its column")
    if not (points.all() and commas.all()):
        decimal = "," if commas.all() else "."
    elif not decimal:
        has_comma = _matches(text, ",", False)
        # Semicolons part the cells where the comma is the decimal mark.
        if separator != ";":
            doubt = "may have a decimal comma or a thousands mark; write it with a decimal point"
            refuse(has_comma, doubt)
        decimal = "," if has_comma.any() else "."
    text = pc.replace_substring_regex(text, f"[{'.' if decimal == ',' else ','}{_SPACES}]", "")
    return pc.replace_substring(text, ",", ".").cast(pa.float64())
