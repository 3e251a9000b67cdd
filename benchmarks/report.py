"""The time, memory and size of reports: python benchmarks/report.py

It needs 2 GB of temporary disk. Each report is made in a new process, whose start counts.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import crnsim as crn

PAIRS = {"topology": {"kind": "cells", "cells": 100, "users": 2}, "fusion": ["or", "ds"]}
RUNS = {
    "scenarios/attacked.toml": Path(__file__).parent.parent / "scenarios/attacked.toml",
    "ten million decisions": crn.Scenario(slots=50_000, **PAIRS),
    "a hundred million decisions": crn.Scenario(slots=500_000, **PAIRS),
    "a million nodes": crn.Scenario(
        topology={"kind": "cells", "cells": 20_000, "users": 50}, slots=100
    ),
    "2,000 rules": crn.Scenario(
        slots=100, fusion=[{"kind": "ds", "name": f"r{n}"} for n in range(2000)]
    ),
}
# The peak of this process alone: getrusage would count the parent's too.
REPORT = """
import sys, time, crnsim
size = crnsim.open(sys.argv[1]).report().stat().st_size
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
print(f"{time.process_time():.1f} s of CPU, {int(peak) / 1e3:.0f} MB peak, {size / 1e6:.1f} MB")
"""

for name, scenario in RUNS.items():
    with tempfile.TemporaryDirectory() as folder:
        crn.run(scenario, folder, backend="inline")
        print(name, end=": ", flush=True)
        subprocess.run([sys.executable, "-c", REPORT, folder], check=True)
