"""Primary users that follow a recording of the spectrum."""

import hashlib
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, PrivateAttr, field_validator

from crnsim.actors.demand import Continuous
from crnsim.sim.arrays import Floats, Ints, Keys, State
from crnsim.sim.clock import TICKS_PER_S, Timetable, ticks
from crnsim.sim.draws import substreams
from crnsim.sim.errors import InputError
from crnsim.sim.fastmath import f32
from crnsim.sim.files import FromFile, sha256_of
from crnsim.sim.jit import inline, kernel
from crnsim.sim.params import Decibels

_LONGEST_S = 2e9  # With a run's own length, it still fits 64-bit ticks.
_COUNTED_CELLS = 1 << 20


class Recording(Continuous, FromFile):
    """A channel's primaries send while a recording shows its band busy, sweep after sweep."""

    path: str = Field(
        default="",
        description="A file of rtl_power, hackrf_sweep or soapy_power. In a scenario file, it "
        "counts from that file's folder",
    )
    sweeps: Any = Field(
        default=None,
        repr=False,
        description="From Python, in place of path: a DataFrame of dB, or of occupancy",
    )
    bands_hz: list[list[float]] | None = Field(
        default=None, description="Low and high frequency of each channel; else each bin is one"
    )
    threshold_db: Decibels | None = Field(
        default=None, description="A band is busy above it; else it is set from the noise floor"
    )
    interval_s: float | None = Field(
        default=None, ge=1e-9, le=1e7, description="That each sweep lasts; else as recorded"
    )
    start_s: float = Field(
        default=0, ge=0, le=_LONGEST_S, description="How far into the replay the run begins"
    )
    repeat: bool = Field(default=False, description="Whether to go round again at the end")
    stagger: bool = Field(
        default=False, description="Whether each primary begins at a random place, and goes round"
    )
    missing: Literal["hold", "busy", "idle"] = Field(
        default="hold", description="What a sweep with no reading of a band counts as"
    )
    day_first: bool | None = Field(
        default=None, description="The order of dates such as 01/02/2024, if the file has them"
    )
    # The busy sweeps before each one, [channel, sweep + 1]. As bytes, so that models compare.
    _counts: bytes = PrivateAttr()
    _shape: tuple[int, int] = PrivateAttr()
    _interval: int = PrivateAttr()

    @field_validator("bands_hz", mode="before")
    @classmethod
    def _pairs(cls, value: Any) -> Any:
        from crnsim.sim.traces.occupancy import as_bands

        return value if value is None else as_bands(value).tolist()

    def model_post_init(self, context: Any) -> None:
        from crnsim.sim.traces.stamps import pace

        busy = self._occupancy()
        self._interval = ticks(pace(busy.index, self.interval_s)[0])
        if len(busy) * self._interval > _LONGEST_S * TICKS_PER_S:
            raise InputError(f"makes a replay of over {_LONGEST_S:g} s", "interval_s")
        if (unread := busy.count().to_numpy() == 0).any() and self.missing == "hold":
            problem = f"channel {unread.argmax()} has no reading in any sweep"
            raise InputError(f'{problem}; leave it out, or set missing = "busy"', "bands_hz")
        hold = self.missing == "hold"
        busy = busy.ffill().bfill() if hold else busy.fillna(float(self.missing == "busy"))
        counts = np.zeros((busy.shape[1], len(busy) + 1), np.int32)
        np.cumsum(busy.to_numpy(bool).T, axis=1, out=counts[:, 1:])
        self._counts, self._shape = counts.tobytes(), (busy.shape[1], len(busy))
        if self.path:
            self._sha256 = sha256_of(Path(self.path))
        else:
            self._sha256 = hashlib.sha256(self._counts + b"%d" % self._interval).hexdigest()

    def _occupancy(self) -> Any:
        import pandas as pd

        from crnsim.sim.traces import occupancy, sweeps

        if bool(self.path) == (self.sweeps is not None):
            raise InputError("give the path of a recording or, from Python, sweeps; not both")
        frame = sweeps.read_sweep(self.path, day_first=self.day_first) if self.path else self.sweeps
        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"must be a DataFrame, got {type(frame).__name__}", "sweeps")
        if self.threshold_db is None and self.bands_hz is None and occupancy.is_occupancy(frame):
            return pd.DataFrame(occupancy.readings(frame, "sweeps"), frame.index)
        return occupancy.occupancy(frame, self.threshold_db, self.bands_hz)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recording) and self.describe() == other.describe()

    def describe(self) -> dict[str, Any]:
        shown = None if self.path else "a DataFrame"
        return super().describe() | {"sweeps": shown}

    @property
    def duration_s(self) -> float:
        """How long the replay lasts."""
        return self._shape[1] * self._interval / TICKS_PER_S

    @property
    def in_step(self) -> bool:
        return not self.stagger

    def check(self, channels: int, slot_s: float) -> None:
        if (found := self._shape[0]) != channels:
            what = "bands" if self.bands_hz else "bins"
            problem = f"the recording has {found:,} {what}, and the scenario {channels} channels"
            raise InputError(f"{problem}; give one band for each channel", "primary.bands_hz")

    def check_length(self, slots: int, slot_s: float) -> None:
        start, count, interval = self._start, self._shape[1], self._interval
        end, pace = start + slots * ticks(slot_s), f"{interval / TICKS_PER_S:g} s"
        if end > count * interval and not self.repeat:
            left = max(count * interval - start, 0) // ticks(slot_s)
            problem = f"the recording's {count:,} sweeps of {pace} last for {left:,} slots"
            raise InputError(f"{problem}, not {slots:,}; shorten the run or set repeat", "primary")
        if self.interval_s is None and start // interval == (end - 1) // interval:
            problem = f"a sweep lasts {pace}, so the whole run would see just one"
            remedy = f"lengthen the run, or set interval_s ({slot_s:g} plays a sweep a slot)"
            raise InputError(f"{problem}; {remedy}", "primary")

    @property
    def _start(self) -> int:
        return round(self.start_s * TICKS_PER_S)

    def start(self, keys: Keys, channels: Ints) -> State:
        sweeps = (substreams(keys, 0) % np.uint64(self._shape[1])).astype(np.int64) * self.stagger
        return {"channel": channels.astype(np.int64), "lead": self._start + sweeps * self._interval}

    def filled(self, keys: Keys, state: State, starts: Ints, length: int) -> Floats:
        counts = np.frombuffer(self._counts, np.int32).reshape(self._shape[0], -1)
        return _replay(counts, self._interval, state["channel"], state["lead"], starts, length)

    def busy_shares(self, timetable: Timetable, offset: int, length: int) -> Floats | None:
        if self.stagger:  # Primaries that begin anywhere are stationary.
            return None
        keys, busy = np.zeros(self._shape[0], np.uint64), np.zeros(self._shape[0])
        state, step = self.start(keys, np.arange(len(keys))), 1 + _COUNTED_CELLS // len(keys)
        for first in range(0, timetable.slots, step):
            slots = np.arange(first, min(first + step, timetable.slots))
            busy += (self.filled(keys, state, slots * timetable.slot + offset, length) > 0).sum(1)
        return busy / timetable.slots


@inline
def _busy_until(counts: Ints, interval: int, tick: int) -> int:
    """Return the busy ticks before a tick of a replay that goes round and round."""
    laps, sweep = divmod(tick // interval, len(counts) - 1)
    before, during = counts[sweep], counts[sweep + 1] - counts[sweep]
    return int((laps * counts[-1] + before) * interval + during * (tick % interval))


@kernel
def _replay(
    counts: Ints, interval: int, channel: Ints, lead: Ints, starts: Ints, length: int
) -> Floats:
    out = np.empty((len(channel), len(starts)), f32)
    for row in range(len(channel)):
        own, ends, busy = counts[channel[row]], 0, 0
        for i, start in enumerate(starts):
            tick = start + lead[row]
            if tick >= ends:
                sweep = tick // interval
                place, ends = sweep % (len(own) - 1), (sweep + 1) * interval
                busy = own[place + 1] - own[place]
            if tick + length <= ends:
                out[row, i] = busy
            else:
                before = _busy_until(own, interval, tick)
                out[row, i] = (_busy_until(own, interval, tick + length) - before) / length
    return out
