"""Measured spectrum: sweeps, their occupancy and models of it, and SigMF samples.

``crnsim.activity.Recording`` makes a scenario's primaries follow the sweeps.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from crnsim.sim.traces.occupancy import noise_floor, occupancy
from crnsim.sim.traces.samples import Samples, read_sigmf
from crnsim.sim.traces.sweeps import read_sweep

if TYPE_CHECKING:
    from crnsim.actors.activity_fit import fit
    from crnsim.actors.sampled import detect

__all__ = ["Samples", "detect", "fit", "noise_floor", "occupancy", "read_sigmf", "read_sweep"]

# These need numba, which takes longer to load than most files do to read.
_LATER = {"detect": "crnsim.actors.sampled", "fit": "crnsim.actors.activity_fit"}


def __getattr__(name: str) -> Any:
    if name not in _LATER:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LATER[name]), name)


def __dir__() -> list[str]:
    return __all__
