"""The figures that the readers of measured spectrum give on public recordings.

The data folder holds sweeps/ (rtl_power and soapy_power) and sigmf/ (a DMR call, off the air).
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import crnsim as crn


def figures(data: Path) -> Iterator[tuple[str, object, object]]:
    """Yield what was measured, its value, and the right value."""
    yield from _sweeps(data / "sweeps")
    samples = crn.traces.read_sigmf(data / "sigmf/dmr_call_48k.sigmf-meta")
    yield "dmr_call_48k: datatype", samples.metadata["global"]["core:datatype"][:4], "cf32"
    yield "dmr_call_48k: samples", len(samples.read()), 81_600
    found = crn.traces.detect(samples, crn.sensing.Energy(samples=480, pf=1e-6))
    yield "dmr_call_48k: % of 480-sample blocks on", round(100 * found["busy"].mean()), 61


def _sweeps(folder: Path) -> Iterator[tuple[str, object, object]]:
    sweeps = crn.traces.read_sweep(folder / "one_hop.csv")
    yield "one_hop.csv: sweeps, bins", sweeps.shape, (299, 128)

    sweeps = crn.traces.read_sweep(folder / "with_nan.csv.gz")
    hops = len(_rows(folder / "with_nan.csv.gz")) // len(sweeps)
    yield "with_nan.csv.gz: sweeps", len(sweeps), 6
    yield "with_nan.csv.gz: hops", hops, 358
    yield "with_nan.csv.gz: bins a hop", sweeps.shape[1] / hops, 32
    yield "with_nan.csv.gz: has missing cells", bool(sweeps.isna().any(axis=None)), True

    sweeps = crn.traces.read_sweep(folder / "two_hours.csv.gz")
    rows = _rows(folder / "two_hours.csv.gz")
    hops, width = len(rows) // len(sweeps), np.median(np.diff(sweeps.columns))
    yield "two_hours.csv.gz: sweeps", len(sweeps), 720
    yield "two_hours.csv.gz: hops", hops, 6
    yield "two_hours.csv.gz: bins a hop, and the repeat", sweeps.shape[1] / hops + 1, 411
    yield "two_hours.csv.gz: steps a hop", round((rows[3][0] - rows[2][0]) / width), 409

    sweeps = crn.traces.read_sweep(folder / "soapy.csv")
    yield "soapy.csv: sweeps, bins", sweeps.shape, (1, 1068)
    yield "soapy.csv: timestamps", _rows(folder / "soapy.csv")[1].nunique(), 2


def _rows(path: Path) -> pd.DataFrame:
    """Return the time and the ends of each row, as pandas reads them."""
    return pd.read_csv(path, header=None, usecols=[1, 2, 3])
