"""CPU time of every reader on a made-up file and on one ten times as large, beside a peer.

python benchmarks/readers.py
"""

import json
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import sigmf

import crnsim as crn

RANDOM = np.random.default_rng(3)


def topology(suffix, folder, scale):
    path = folder / f"field.{suffix}"
    crn.topologies.write(crn.topologies.RandomGeometric(users=2300 * scale), path)
    return path


def sweeps(bins, hops, count, repeats_last, folder, scale):
    times = pd.date_range("2024-05-01", periods=count * scale, freq="s").repeat(hops)
    low = np.tile(np.arange(hops), count * scale) * bins * 10_000 + 400_000_000
    levels = RANDOM.normal(-70, 3, (len(low), bins)).round(2)
    head = {"day": times.strftime("%Y-%m-%d"), "time": times.strftime("%X"), "low": low}
    head |= {"high": low + bins * 10_000, "step": 10_000.0, "samples": 20}
    levels = np.column_stack((levels, levels[:, -1])) if repeats_last else levels
    rows = pd.concat([pd.DataFrame(head), pd.DataFrame(levels)], axis=1)
    rows.to_csv(path := folder / "sweeps.csv", header=False, index=False)
    return path


def samples(folder, scale):
    air = RANDOM.normal(0, 0.01, 5_000_000 * scale).astype(np.float32).view(np.complex64)
    recording = sigmf.fromarray(air)
    recording.sample_rate = 1e6
    recording.tofile(folder / "air")
    return folder / "air.sigmf-data"


def reports(folder, scale):
    slot, user = np.divmod(np.arange(370_000 * scale), 37)
    energy = RANDOM.gamma(50, 1 + 0.2 * (slot % 7 < 3)).round(3)
    frame = pd.DataFrame({"slot": slot, "user": user, "energy": energy, "snr_db": -7})
    frame.to_csv(path := folder / "reports.csv", index=False)
    return path


def trace(folder, scale):
    walk = RANDOM.normal(size=(200_000 * scale, 3)).cumsum(axis=0).round(3)
    pd.DataFrame(walk, columns=["rate", "rssi", "noise"]).to_csv(path := folder / "trace.csv")
    return path


def detect(path):
    recording = crn.traces.read_sigmf(path.with_suffix(".sigmf-meta"))
    crn.traces.detect(recording, crn.sensing.Energy(samples=1000), noise_db=-37)


def node_link(path):
    values = json.loads(path.read_bytes())
    nx.node_link_graph(values, edges="links" if "links" in values else "edges")


read, headless = crn.topologies.read, partial(pd.read_csv, header=None)
CASES = {
    "GraphML": (partial(topology, "graphml"), read, nx.read_graphml),
    "GML": (partial(topology, "gml"), read, nx.read_gml),
    "Node-link JSON": (partial(topology, "json"), read, node_link),
    "NetJSON": (partial(topology, "netjson"), read, None),
    "Sites in CSV": (partial(topology, "csv"), read, None),
    "rtl_power": (partial(sweeps, 512, 6, 500, True), crn.traces.read_sweep, headless),
    "hackrf_sweep": (partial(sweeps, 5, 400, 300, False), crn.traces.read_sweep, headless),
    "SigMF, with `detect`": (samples, detect, None),
    "Reports, with `fuse`": (reports, partial(crn.fuse, samples=50), pd.read_csv),
    "A trace, with `predict` by `ar`": (
        trace,
        partial(crn.predict, column="rate", models="ar"),
        pd.read_csv,
    ),
}


def seconds(call, path):
    times = []
    for _ in range(3):
        began = time.process_time()
        call(path)
        times.append(time.process_time() - began)
    return min(times)


def main():
    warnings.simplefilter("ignore")
    print("| File | Larger size | Smaller | Larger | Growth | Peer, on the larger |")
    print("|---" * 6 + "|")
    for name, (make, ours, peer) in CASES.items():
        times = []
        for scale in (1, 10):
            with tempfile.TemporaryDirectory() as folder:
                path = make(Path(folder), scale)
                times.append(seconds(ours, path))
                size = path.stat().st_size
                theirs = f"{seconds(peer, path):.2f} s" if peer and scale == 10 else ""
        cells = f"{size / 1e6:.0f} MB", *(f"{each:.2f} s" for each in times)
        print(
            "|", " | ".join([name, *cells, f"{times[1] / times[0]:.1f}x", theirs]), "|", flush=True
        )


if __name__ == "__main__":
    main()
