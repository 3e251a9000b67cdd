"""Replay a measured band, fit a model to it, and see whether a learner can tell them apart.

    python examples/measured_spectrum.py [SWEEP_FILE]

The file is one of rtl_power, hackrf_sweep or soapy_power. Without one, this makes up its own.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import crnsim as crn

CHANNELS = 4


def made_up(path: Path) -> Path:
    """Write an hour of rtl_power rows, in which four senders keep timetables of their own."""
    second = np.arange(3600)[:, None]
    sending = (second + np.array([0, 20, 45, 70])) % [60, 90, 120, 200] < [40, 45, 50, 60]
    levels = np.random.default_rng(1).normal(-70, 1, (3600, 32)) + 20 * sending.repeat(8, axis=1)
    with path.open("w") as file:
        for time, row in zip(pd.date_range("2024-03-25", None, 3600, "s"), levels, strict=True):
            values = ", ".join(f"{level:.2f}" for level in (*row, row[-1]))
            file.write(f"{time:%Y-%m-%d, %H:%M:%S}, 433000000, 433800000, 25000.00, 64, {values}\n")
    return path


with tempfile.TemporaryDirectory() as folder:
    sweeps = crn.traces.read_sweep(sys.argv[1] if sys.argv[1:] else made_up(Path(folder, "a.csv")))

edges = np.linspace(sweeps.columns[0], sweeps.columns[-1] + 1, CHANNELS + 1)
busy = crn.traces.occupancy(sweeps, bands_hz=np.column_stack((edges[:-1], edges[1:])))
print(f"{len(sweeps):,} sweeps, noise floor {crn.traces.noise_floor(sweeps).median():.1f} dB")
print("busy shares:", *(f"{share:.2f}" for share in busy.mean()))

replay = crn.activity.Recording(sweeps=busy)
primaries = {
    "recording": replay,
    "on_off fit": crn.traces.fit(busy),
    "bernoulli fit": crn.traces.fit(busy, "bernoulli"),
}
scenario = crn.Scenario(
    topology=crn.topologies.Cells(cells=10, users=1),
    channels=CHANNELS,
    slots=len(sweeps),
    slot_s=replay.duration_s / len(sweeps),
    detector="perfect",
    fusion=[],
)
print(f"{'successes a slot':18}{'random':>8}{'greedy':>8}{'myopic':>8}")
for name, primary in primaries.items():
    runs = (
        crn.run(scenario.replace(primary=primary, access=access), backend="inline")
        for access in (crn.learning.Random(), crn.learning.Greedy(), crn.learning.MyopicBelief())
    )
    print(f"{name:18}" + "".join(f"{run.regret()['successes'][0]:8.2f}" for run in runs))
