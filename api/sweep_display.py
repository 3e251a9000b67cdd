"""The tables that ``crnsim sweep`` prints."""

import sys

import pandas as pd

from crnsim.analysis import sweep_sheets
from crnsim.analysis.sweep import Sweep
from crnsim.analysis.text import duration, plain, size
from crnsim.display import show_sheet, show_table


def show_sweep(sweep: Sweep) -> None:
    if (sheet := sweep_sheets.means(sweep, sweep.table())).rows:
        show_sheet(sheet)


def show_failures(failures: pd.DataFrame) -> None:
    sheet = sweep_sheets.failures(failures)
    for point, *values, which, failure in sheet.rows:
        pairs = zip(sheet.headings[1:], values, strict=False)
        where = "".join(f", {plain(key)}={plain(value)}" for key, value in pairs)
        print(f"Point {point}{where}, replication {which}: {plain(failure)}", file=sys.stderr)


def show_estimate(costs: pd.DataFrame) -> None:
    varied, workers = list(costs.columns[1:-4]), costs.attrs["workers"]
    values = sweep_sheets.value_cells(costs, [*varied, "runs"])
    rows = [
        [
            *cells,
            duration(row["core_s"]),
            size(row["memory_bytes"]),
            size(row["disk_bytes"]),
        ]
        for row, cells in zip(costs.to_dict("records"), values, strict=True)
    ]
    show_table([*varied, "runs", "core time", "memory a run", "disk"], rows, left=len(varied))
    runs = costs["runs"].sum()
    print(
        f"{runs:,} run(s) on {workers:,} worker(s) would take about "
        f"{duration(costs.attrs['wall_s'])}, "
        f"{size(min(workers, runs) * costs['memory_bytes'].max())} of memory and "
        f"{size(costs['disk_bytes'].sum())} of disk. Nothing was written."
    )
