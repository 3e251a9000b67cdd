"""Reading the files of rtl_power, hackrf_sweep and soapy_power."""

import os

import numpy as np
import pandas as pd

from crnsim.sim.arrays import Floats, Ints, bounds_of
from crnsim.sim.errors import InputError
from crnsim.sim.traces import sweep_limits as limits
from crnsim.sim.traces.hops import MOST_SPARE, Bins, bins_of, sweep_starts
from crnsim.sim.traces.lines import LAYOUT, read_lines
from crnsim.sim.traces.rows import RowParser, Rows
from crnsim.sim.traces.source import as_path, within_memory
from crnsim.sim.traces.stamps import days

_SAME_BIN = 0.05  # of a bin's width


def read_sweep(path: str | os.PathLike[str], *, day_first: bool | None = None) -> pd.DataFrame:
    """Return dB, with a row for each sweep and a column for each bin, ascending, in Hz.

    Rows keep the file's order, under the time of their first hop. A cell with no reading is NaN.
    ``day_first`` is needed only if a spreadsheet left dates such as 01/02/2024.
    """
    file = as_path(path)
    parser, batches, cells, count = RowParser(str(file)), [], 0, 0
    with within_memory(file):
        for lines in read_lines(file):
            if rows := parser.parse(lines):
                batches.append(rows)
                cells, count = cells + len(rows.values), count + len(rows.hop)
                limits.require_room(parser.name, cells, count)
        if not batches:
            raise InputError(f"has no whole row of {LAYOUT}", parser.name)
        low, high, step = np.array(list(parser.hops)).T
        bins = bins_of(low, high, step, _longest(batches, len(low)))
        for rows in batches:
            _check_counts(rows, bins, parser)
        words = [word for word, _ in parser.dates]
        dates = days(words, day_first, lambda place: parser.at(parser.dates[place][1]))
        stamp = np.concatenate([dates[rows.date] + rows.time_us for rows in batches])
        starts = sweep_starts(np.concatenate([rows.hop for rows in batches]), low, high, stamp)
        times = pd.DatetimeIndex(stamp[starts], name="time")
        del stamp

        width = int(bins.sizes.sum(dtype=float))
        if len(times) * width > max(limits.SMALL_CELLS, limits.MAX_SPARSENESS * cells):
            problem = f"its {len(times):,} sweeps of {width:,} bins would be almost all missing"
            raise InputError(f"{problem}; give each range a file of its own", parser.name)
        limits.require_room(parser.name, len(times) * width, count)
        order = np.argsort(bins.first_hz, kind="stable")
        columns = bounds_of(bins.sizes[order])[np.argsort(order)]
        table = np.full((len(times), width), np.nan, np.float32)
        _fill(table, batches, np.cumsum(starts, dtype=np.int32) - 1, columns, bins.sizes)
        table, hertz = _merged(table, *bins.frequencies(order))
        return pd.DataFrame(table, times, pd.Index(hertz, name="frequency_hz"), copy=False)


def _longest(batches: list[Rows], hops: int) -> Ints:
    most = np.zeros(hops, np.int32)
    for rows in batches:
        np.maximum.at(most, rows.hop, rows.filled)
    return most


def _check_counts(rows: Rows, bins: Bins, parser: RowParser) -> None:
    count, steps = bins.sizes[rows.hop], bins.steps[rows.hop]
    # One overlong row makes the others of its hop look short.
    short = (rows.sizes < count) & (count < steps + MOST_SPARE) & ~rows.unended
    last = bounds_of(rows.sizes)[:-1] + np.maximum(rows.filled, 1) - 1
    with np.errstate(over="ignore"):
        doubled = (rows.filled > 2 * steps) & (abs(rows.values[last] - rows.values[last - 1]) > 0.1)
    if (wrong := short | doubled | (rows.filled > steps + MOST_SPARE)).any():
        row = wrong.argmax()
        low, high, step = list(parser.hops)[rows.hop[row]]
        problem = (
            f"has {rows.filled[row]:,} values, but {low:.12g} to {high:.12g} Hz in steps of "
            f"{step:.12g} Hz makes {(high - low) / step:,.0f} bins"
        )
        hint = "; decimal commas need another separator" if doubled[row] else ""
        raise InputError(problem + hint, parser.at(rows.line[row]))


def _fill(table: Floats, batches: list[Rows], sweep: Ints, columns: Ints, counts: Ints) -> None:
    """Move the batches' values into the table, and let go of each batch."""
    flat, end = table.reshape(-1), len(sweep)
    while batches:
        rows = batches.pop()
        own, end = sweep[end - len(rows.hop) : end].astype(np.int64), end - len(rows.hop)
        sizes = np.minimum(rows.sizes, counts[rows.hop])
        bounds = bounds_of(sizes)
        steps = np.arange(bounds[-1])
        source = np.repeat(bounds_of(rows.sizes)[:-1] - bounds[:-1], sizes) + steps
        target = np.repeat(own * table.shape[1] + columns[rows.hop] - bounds[:-1], sizes) + steps
        flat[target] = rows.values[source]


def _merged(table: Floats, hertz: Floats, width: Floats) -> tuple[Floats, Floats]:
    """Sort the bins of overlapping hops. Of two at one frequency, keep the higher reading.

    A receiver's filter rolls off towards the edge of a hop, so the lower is the less true.
    """
    order = np.argsort(hertz, kind="stable")
    hertz, width = hertz[order], width[order]
    apart = np.diff(hertz) > _SAME_BIN * np.minimum(width[1:], width[:-1])
    if apart.all() and (np.diff(order) == 1).all():
        return table, hertz
    firsts = np.flatnonzero(np.append(True, apart))
    merged, step = np.empty((len(table), len(firsts)), np.float32), 1 + (1 << 20) // len(order)
    for top in range(0, len(table), step):
        merged[top : top + step] = np.fmax.reduceat(table[top : top + step, order], firsts, axis=1)
    return merged, hertz[firsts]
