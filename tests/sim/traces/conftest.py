import json

import numpy as np
import pytest


@pytest.fixture(scope="session")
def rows():
    """Return a maker of the rows of a sweep file, as lists of cells, for dB by [sweep, bin]."""

    def make(levels, hops=1, low=100e6, step=1e5, repeat=True, interval_s=10, day="2024-03-25"):
        made, bins = [], np.shape(levels)[1] // hops
        for sweep, values in enumerate(levels):
            time = np.datetime64(f"{day}T12:00:00") + sweep * interval_s
            for hop in range(hops):
                own = [f"{value:.2f}" for value in values[hop * bins : (hop + 1) * bins]]
                ends = (f"{low + (hop + side) * bins * step:.0f}" for side in (0, 1))
                made.append([*str(time).split("T"), *ends, f"{step:.2f}", "20", *own])
                made[-1] += own[-1:] * repeat
        return made

    return make


@pytest.fixture
def save(tmp_path):
    """Return a writer of text, or of rows of cells."""

    def write(content, separator=", ", name="sweeps.csv"):
        if not isinstance(content, str | bytes):
            content = "".join(separator.join(row) + "\n" for row in content)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture
def levels():
    return np.random.default_rng(1).normal(-60, 5, (4, 12)).round(2).astype(np.float32)


@pytest.fixture
def pair(tmp_path):
    """Return a writer of a SigMF pair, whose global keys are given without ``core:``."""

    def write(data, datatype="cf32_le", captures=({"sample_start": 0},), **keys):
        def core(values):
            return {f"core:{key}": value for key, value in values.items()}

        keys = {"datatype": datatype, "sample_rate": 1000, "version": "1.2.0"} | keys
        metadata = {"global": core(keys), "captures": list(map(core, captures)), "annotations": []}
        (tmp_path / "air.sigmf-meta").write_text(json.dumps(metadata))
        (tmp_path / "air.sigmf-data").write_bytes(bytes(data))
        return tmp_path / "air.sigmf-meta"

    return write
