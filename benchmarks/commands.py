"""Seconds that each command takes as a whole process, the best of three.

python benchmarks/commands.py
"""

import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import readers

# Each has a small form, and a large one if it takes input. A command's --out is made afresh.
COMMANDS = [
    ["--help"],
    ["new new/s.toml"],
    ["kinds"],
    ["run s.toml --out small", "run s.toml --out large --set topology.cells=3000"],
    ["report small", "report large"],
    [
        "sweep s.toml --out w --vary seed=1,2",
        "sweep s.toml --out x --replications 500 --set slots=300",
    ],
    ["report w", "report x"],
    [f"fuse {size}/reports.csv --samples 50 --out f" for size in (1, 10)],
    [f"predict {size}/trace.csv --column rate --out p" for size in (1, 10)],
    ["validate"],
]


def seconds(command, folder):
    words = shlex.split(command)
    made = words[words.index("--out") + 1] if "--out" in words else "new"
    shutil.rmtree(folder / made, ignore_errors=True)
    began = time.perf_counter()
    call = [sys.executable, "-m", "crnsim", *words]
    subprocess.run(call, cwd=folder, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    seconds("new s.toml", folder)
    for scale in (1, 10):
        (folder / str(scale)).mkdir()
        readers.reports(folder / str(scale), scale)
        readers.trace(folder / str(scale), scale)
    for forms in COMMANDS:
        for command in forms:
            best = min(seconds(command, folder) for _ in range(3))
            print(f"{best:6.1f} s  crnsim {command}", flush=True)
