"""``crnsim.fuse`` on measured reports. benchmarks/real_data.py runs this.

The files are sensing/powder_april.csv (University of Utah) and sensing/usrp_*.dat (Šolc et al.).
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import crnsim as crn
from crnsim.actors.recorded import read_recording

Figure = tuple[str, object, object]

USRP_IDLE_SLOTS = 500
#: The detection rates of the raw energies, at a threshold that a tenth of the idle ones pass.
USRP_PD = {-90: 0.36, -86: 0.92}
#: Assumed: the files do not say, and this is a window that their authors used with the USRP.
USRP_SAMPLES = 25_000


def powder(path: Path) -> Iterator[Figure]:
    run = crn.fuse(path, idle_slots=12)
    busy = run.table("decisions")["pu_active"]
    yield "POWDER: slots", len(busy), 835
    yield "POWDER: idle slots", int((~busy).sum()), 24
    yield "POWDER: idle slots among the first 12", int((~busy[:12]).sum()), 12
    # The usual range; five of the file's slots list 13.
    sensors = np.bincount(read_recording(path, {}, calibrates=True)[0].slot)
    usual = np.mean((sensors >= 10) & (sensors <= 12))
    yield "POWDER: share of slots with 10 to 12 sensors", round(usual, 3), ">= 0.99"
    found = run.summary().iloc[0]
    yield "POWDER, svm_ds, 12 idle slots: Pd", round(found["pd"], 3), ">= 0.95"
    yield "POWDER, svm_ds, 12 idle slots: Pf", round(found["pf"], 3), "<= 0.15"


def usrp(folder: Path) -> Iterator[Figure]:
    """One sensor's own vote, set for a Pf of 0.1 on half of the idle energies."""
    idle = np.loadtxt(folder / "usrp_off.dat")
    yield "USRP, off: energies", len(idle), 1000
    for dbm, stated in USRP_PD.items():
        name, busy = f"USRP at {dbm} dBm", np.loadtxt(folder / f"usrp_{dbm}dbm.dat")
        yield f"{name}: energies", len(busy), 1000
        slot = np.arange(len(idle) + len(busy))
        reports = pd.DataFrame({"slot": slot, "user": "usrp", "energy": np.append(idle, busy)})
        reports["pu_active"] = slot >= len(idle)

        # The idle energies come twice, so that all of them are scored after calibration.
        twice = pd.concat(
            [reports[: len(idle)].assign(slot=slot[: len(idle)] - len(idle)), reports]
        )
        roc = crn.fuse(twice.assign(snr_db=-15), rules="equal_gain", idle_slots=len(idle)).roc()
        detected = roc["pd"][roc["pf"] <= 0.1].max()
        yield f"{name}: Pd at an empirical Pf of 0.1", round(detected, 2), stated

        run = crn.fuse(reports, rules="or", idle_slots=USRP_IDLE_SLOTS, detector={"pf": 0.1})
        found, near = run.summary().iloc[0], f"{stated - 0.05:.2f} to {stated + 0.05:.2f}"
        yield f"{name}: Pd of its calibrated vote", round(found["pd"], 3), near
    yield "USRP, idle slots held back: Pf", round(found["pf"], 3), "0.07 to 0.13"
    fitted = run.manifest["scenario"]["detector"]["samples"] ** -0.5
    ratio = fitted / (idle.std() / idle.mean())
    yield "USRP: fitted over measured idle spread", round(ratio, 3), "0.9 to 1.1"
    yield "USRP: idle spread over that of independent samples", round(fitted * USRP_SAMPLES**0.5), 3


def figures(data: Path) -> Iterator[Figure]:
    yield from powder(data / "sensing" / "powder_april.csv")
    yield from usrp(data / "sensing")
