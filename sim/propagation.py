"""Path loss, shadowing and fading between a primary user and a sensor."""

import math
from typing import Literal

import numpy as np
from pydantic import Field
from scipy import constants, special

from crnsim.sim import laws, shadowing
from crnsim.sim.arrays import Floats, Ints, Keys
from crnsim.sim.clock import Block
from crnsim.sim.draws import fixed_uniform
from crnsim.sim.params import Decibels, Params

_THERMAL_DBM_PER_HZ = 10 * math.log10(constants.k * 290 * 1000)


class Propagation(Params):
    """The radio channel. SNR is received signal power over noise power, per sample."""

    frequency_hz: float = Field(
        default=600e6, ge=1e3, le=1e12, description="Carrier, for the loss to 1 m"
    )
    bandwidth_hz: float = Field(default=6e6, ge=1, le=1e11, description="Width of each channel")
    noise_figure_db: float = Field(default=11, ge=0, le=100, description="Of every receiver")
    exponent: float = Field(default=3, ge=1, le=10, description="Path-loss exponent beyond 1 m")
    shadowing_db: float = Field(
        default=0, ge=0, le=30, description="Standard deviation of shadowing"
    )
    shadowing_distance_m: float = Field(
        default=50,
        ge=0,
        le=1e8,
        description="Where its correlation falls to 1/e; 0 for independent",
    )
    fading: Literal["none", "rayleigh", "rician", "nakagami"] = Field(
        default="none", description="Redrawn for each link and slot, with mean power 1"
    )
    rician_k: float = Field(
        default=4, ge=0, le=1e6, description="Direct over scattered power, linear"
    )
    nakagami_m: float = Field(
        default=2,
        ge=0.5,
        le=1e6,
        description="Shape of Nakagami fading",
        json_schema_extra={"unit": ""},
    )
    protect_snr_db: Decibels = Field(
        default=-20,
        description="A primary covers the users whose SNR before shadowing reaches this",
    )
    floor_snr_db: Decibels = Field(
        default=-35, description="A weaker signal is left out, unless its primary covers the user"
    )

    def snr_db(self, power_dbm: Floats | float, distance_m: Floats | float) -> Floats:
        """Return the mean SNR before shadowing. Distances under 1 m count as 1 m."""
        first_metre_db = 20 * math.log10(4 * math.pi * self.frequency_hz / constants.c)
        noise_dbm = _THERMAL_DBM_PER_HZ + 10 * math.log10(self.bandwidth_hz) + self.noise_figure_db
        beyond_db = 10 * self.exponent * np.log10(np.maximum(distance_m, 1))
        return np.asarray(power_dbm - first_metre_db - beyond_db - noise_dbm)

    def reach_m(self, power_dbm: Floats) -> Floats:
        """Return how far to look for listeners: shadowing can lift a weak signal over the floor."""
        weakest = min(self.protect_snr_db, self.floor_snr_db - 2 * self.shadowing_db)
        return 10 ** ((self.snr_db(power_dbm, 1.0) - weakest) / (10 * self.exponent))

    def shadow_db(self, seed: int, primary: int, users: Ints, x: Floats, y: Floats) -> Floats:
        """Return the shadowing of one primary's signal at the given users and their positions."""
        if self.shadowing_distance_m == 0:
            unit = special.ndtri(fixed_uniform(seed, "shadowing", primary, users))
        else:
            unit = shadowing.field(seed, primary, x, y, self.shadowing_distance_m)
        return np.asarray(self.shadowing_db * unit)

    def fades(self, keys: Keys, block: Block) -> Floats | None:
        """Return power gains shaped [link, slot], or None if there is no fading."""
        match self.fading:
            case "rayleigh":
                return laws.exponential(keys, *block)
            case "nakagami":
                return laws.gamma(keys, *block, self.nakagami_m, 1)
            case "rician":
                gains = laws.noncentral(keys, *block, 1, np.float32(self.rician_k))
                gains *= np.float32(1 / (1 + self.rician_k))
                return gains
        return None
