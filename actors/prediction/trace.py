"""Reading a trace: a column to predict, its features, and the links that share the file."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crnsim.sim.arrays import Floats, Ints, split_by
from crnsim.sim.errors import InputError
from crnsim.sim.table_header import letters
from crnsim.sim.table_numbers import GAPS
from crnsim.sim.tables import Labels, Source, Table, read_table

_MOST_WORDS = 32
_NO_WORD = set(GAPS) - {"none"}


@dataclass(frozen=True)
class Trace:
    """Columns with NaN for their gaps. A feature of words holds a code for each."""

    name: str
    values: Floats
    features: list[Floats]
    worded: list[bool]
    links: dict[str | None, Ints]  # the rows of each

    def features_of(self, rows: Ints, taught: int) -> Floats:
        """Return [row, feature], with a column for each word in the first ``taught`` rows."""
        columns: list[Floats] = [np.zeros((len(rows), 0))]
        for feature, worded in zip(self.features, self.worded, strict=True):
            column = feature[rows, None]
            if worded:
                words = pd.Series(column[:taught, 0]).dropna().unique()
                column = np.where(np.isnan(column), np.nan, column == words)
            columns.append(column)
        return np.hstack(columns)


def read_trace(source: Source, column: str, features: list[str], by: str | None) -> Trace:
    """Read the named columns. The order of the rows is the order of time."""
    names = [column, *features, *([] if by is None else [by])]
    keys = [name.strip().casefold() for name in names]
    for place, name in enumerate(names):
        if not letters(name):
            raise InputError(f"a column's name needs a letter or a digit, got {name!r}")
        if place and keys[place] == keys[0]:
            raise InputError(f"{name!r} is the column to predict, so it cannot also be an input")
        if keys[place] in keys[:place]:
            raise InputError(f"the column {name!r} is named twice")
    table = read_table(source, names, gaps=True)
    for name in names:
        table.require(name)

    links: dict[str | None, Ints] = {None: np.arange(len(table))}
    if by is not None:
        codes, labels = table.labels(by)
        called = labels.to_pylist()
        links = {str(called[code]): rows for code, rows in split_by(codes).items()}
    read = [_feature(table, name) for name in features]
    values, worded = [values for values, _ in read], [worded for _, worded in read]
    return Trace(table.name, _numbers(table, column), values, worded, links)


def _numbers(table: Table, column: str) -> Floats:
    values = table.numbers(column)
    values = np.where(np.isinf(values), np.nan, values)
    table.refuse(np.abs(values) > 1e100, column, "is too large")
    return values


def _feature(table: Table, column: str) -> tuple[Floats, bool]:
    """Return a column's numbers, or else codes if it holds a few words."""
    try:
        return _numbers(table, column), False
    except InputError:
        codes, spellings = table.words(column)
        words = {word.lower() for word in spellings[: 10 * _MOST_WORDS].to_pylist()} - _NO_WORD
        # Words such as -50 dBm are numbers that were written wrongly.
        numeric = [word for word in words if re.match(r"\W{0,2}\d", word)]
        bare = any(re.fullmatch(r"[\W\d]+", word) for word in numeric)
        many = len(words) > _MOST_WORDS or len(spellings) > 10 * _MOST_WORDS
        if many or bare or 2 * len(numeric) > len(words):
            raise
        gap = np.array([word.lower() in _NO_WORD for word in spellings.to_pylist()])
        return np.where(gap, np.nan, Labels(codes, spellings).families())[codes], True
