"""The rules that make a cognitive radio network of a graph that has no roles."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeAlias, get_args

from pydantic import BeforeValidator, Field, model_validator

from crnsim.sim.errors import InputError
from crnsim.sim.params import Decibels, Metres, Params, Probability
from crnsim.topologies.topology import require_span

Xy: TypeAlias = Literal["metres", "lon_lat", "lat_lon"]
XY = get_args(Xy)
_Added = Annotated[int, Field(ge=0, le=10_000_000)]


class Pick(Params):
    """Some of a graph's nodes: those that match ``names`` and ``where``, or a part of those."""

    names: list[Any] | None = Field(
        default=None, description="Each is a node's id or, failing that, its label or name"
    )
    where: dict[str, Any] = Field(
        default={}, description="Attributes, each with the value or list of values to match"
    )
    share: Probability | None = Field(default=None, description="Of the nodes that match")
    count: int | None = Field(default=None, ge=0, description="Of the nodes that match")
    by: Literal["random", "degree", "betweenness"] = Field(
        default="random", description="The share or count takes the highest; the seed breaks ties"
    )

    @model_validator(mode="after")
    def _says_how_many(self) -> Self:
        if self.share is not None and self.count is not None:
            raise InputError("give a share or a count, and not both")
        chosen = (self.names is not None or self.where) and self.by == "random"
        if self.share is None and self.count is None and not chosen:
            raise InputError(
                "needs a share or a count" + ", or names or where" * (self.by == "random")
            )
        return self

    def describe(self) -> dict[str, Any]:
        where = {key: list(map(str, listed(value))) for key, value in self.where.items()}
        return super().describe() | {"where": where}


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _pick(value: Any) -> Any:
    if isinstance(value, Mapping):
        return Pick(**value)
    return Pick(names=listed(value)) if isinstance(value, list | tuple | str) else value


def _pick_or_share(value: Any) -> Any:
    if not isinstance(value, int | float):
        return _pick(value)
    if not 0 <= value <= 1:
        raise InputError(f"is a share from 0 to 1, got {value}; for a number, give {{count = 5}}")
    if value == 1 and isinstance(value, int):
        raise InputError("1 may mean one user or all; give {count = 1} or 1.0")
    return Pick(share=value)


class Rules(Params):
    """A node that no rule picks keeps its role or, if it has none, is a secondary user."""

    malicious: Annotated[Pick | None, BeforeValidator(_pick_or_share)] = Field(
        default=None, description="A share of the users, a list of names, or a rule"
    )
    primaries: Annotated[_Added | Pick | None, BeforeValidator(_pick)] = Field(
        default=None,
        description="How many to add, or a list of names or a rule that picks nodes; "
        "by default, one is added on each channel if there is none",
    )
    centers: Annotated[_Added | Pick | None, BeforeValidator(_pick)] = Field(
        default=None,
        description="How many to add, or a list of names or a rule that picks nodes; "
        "by default, one is added for every 20 users if there is none",
    )
    snr_db: Decibels | list[Decibels] | None = Field(
        default=None,
        description="Mean SNR of the users that have none, or a range to draw it from; by default "
        "-15 to -7, unless power_dbm or the graph's own primaries call for path loss",
    )
    power_dbm: Decibels | None = Field(
        default=None, description="Of the primaries that have none; users hear them by path loss"
    )
    range_m: Metres | None = Field(
        default=None, description="Users within this of each other are linked too"
    )
    place: bool | None = Field(
        default=None,
        description="Lay out the nodes that have no position; by default, unless all have roles",
    )

    @model_validator(mode="after")
    def _snr_is_a_range(self) -> Self:
        require_span(self.snr_db)
        return self
