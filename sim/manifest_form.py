"""What must hold in a ``run.json`` for its run to be read, analysed and resumed."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from crnsim.sim.documents import Form

Status = Literal["running", "complete", "interrupted", "failed"]
Count = Annotated[int, Field(ge=0, lt=1 << 62)]
_Positive = Annotated[int, Field(ge=1, lt=1 << 56)]
#: Stops at the first bad item, as a damaged list may have millions.
FIRST_FAULT = Field(fail_fast=True)
_Words = Annotated[list[str], FIRST_FAULT]
_Table = Annotated[str, Field(pattern="^[a-z_]{1,40}$")]  # It names a folder within the run's.

#: The parts of the scenario that the analysis of a table needs.
_NEEDS = {"packets": ("traffic", "routing"), "markets": ("market",), "access": ("access",)}


class _Behaviour(Form):
    kind: str
    name: str | None
    knows: _Words


class _Traffic(Form):
    packet_bytes: _Positive


class _Detector(Form):
    sensing_s: float = Field(ge=0, le=1e6)
    samples: _Positive


class _Log(Form):
    trust_slots: _Positive
    access_slots: _Positive | None = None


class _Scenario(Form):
    slots: _Positive
    detector: _Detector
    attacks: Annotated[list[_Behaviour], FIRST_FAULT]
    fusion: Annotated[list[_Behaviour], FIRST_FAULT]
    log: _Log
    slot_s: float | None = Field(None, ge=1e-8, le=1e6)
    channels: int | None = Field(None, ge=1, le=1 << 15)
    traffic: _Traffic | None = None
    routing: _Behaviour | None = None
    access: _Behaviour | None = None
    market: _Behaviour | None = None


class _Recording(Form):
    idle_slots: Count
    liars_known: bool


class _Fit(Form):
    link: str | None
    model: str
    chosen: str
    seconds: float


class _Prediction(Form):
    horizon: _Positive
    by: str | None
    fits: Annotated[list[_Fit], FIRST_FAULT]


class _Tally(Form):
    files: Count
    bytes: Count


class RunForm(Form):
    format_version: _Positive
    status: Status
    started: str
    rules: _Words
    tables: Annotated[list[_Table], FIRST_FAULT]
    parts: dict[str, _Tally] = Field({}, max_length=1000)
    resumed: _Words = Field([])
    recoveries: list[Any] = Field([])
    games: Annotated[list[dict[str, Any]], FIRST_FAULT] = Field([])
    independent_centers: bool = False
    # These are absent or whole, and never null.
    scenario: _Scenario = Field(None)  # type: ignore[assignment]
    recording: _Recording = Field(None)  # type: ignore[assignment]
    prediction: _Prediction = Field(None)  # type: ignore[assignment]

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.prediction and self.tables == ["predictions"] and not self.rules:
            return self
        if lacking := {"scenario", "independent_centers"} - self.model_fields_set:
            raise ValueError(f"it has no {min(lacking)}")
        scenario = self.scenario
        if not len(self.rules) == len(set(self.rules)) == len(scenario.fusion):
            raise ValueError("its rules are not those of its scenario")
        if self.recording and self.recording.idle_slots >= scenario.slots:
            raise ValueError("it has more idle slots than slots")
        timed = scenario.slot_s and scenario.channels and scenario.log.access_slots
        for table in _NEEDS.keys() & self.tables:
            if not timed or not all(getattr(scenario, part) for part in _NEEDS[table]):
                raise ValueError(f"its scenario lacks what made the table {table}")
        return self
