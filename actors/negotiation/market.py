"""What every mechanism shares: its parameters, its two sides and its calendar."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, field_validator, model_validator

from crnsim.actors.behaviour import Behaviour
from crnsim.actors.negotiation.cheats import Cheat, Reputation
from crnsim.sim.arrays import Ints
from crnsim.sim.clock import Block
from crnsim.sim.errors import InputError
from crnsim.sim.log import MESSAGE_KINDS
from crnsim.sim.params import Metres, Probability, Seconds

if TYPE_CHECKING:
    from crnsim.actors.negotiation.sides import Buying, Selling

CALL, TELL, QUOTE, BID, OFFER, ACCEPT, DECLINE, GRANT, REFUSE, ACK = range(len(MESSAGE_KINDS))
SILENCE = -1

Money = Annotated[float, Field(ge=0, le=1e12)]


def _reputation(value: Any) -> Any:
    if isinstance(value, bool):
        return Reputation() if value else None
    return Reputation(**value) if isinstance(value, Mapping) else value


class Market(Behaviour):
    """Each period, every buyer seeks one channel until the period's end.

    ``sell`` and ``buy`` are called at step 0, when a message arrives, after a step in which that
    side spoke, and at the steps that it asked to be woken at.
    """

    #: Whether one auctioneer acts for all the sellers of a market.
    central: ClassVar[bool] = False
    #: Whether a buyer's first message states what the channel is worth to it.
    sealed: ClassVar[bool] = False
    #: The messages, one after another, that the quickest deal takes.
    least_steps: ClassVar[int] = 3

    lease_s: float = Field(default=1.0, gt=0, le=1e6, description="A period, in whole slots")
    value: Money | list[Money] | Literal["queue"] | None = Field(
        default=None,
        description="Of a whole period to a buyer: a number, a range to draw from, or queue; "
        "by default queue with traffic, and otherwise [0, 1]",
    )
    values: dict[Any, Money] = Field(default={}, description="Fixed values of some buyers, by id")
    per_channel: bool = Field(default=False, description="Draw a value for each channel")
    cost: Money | list[Money] = Field(
        default=0.0, description="Of a lease to its seller: a number, or a range to draw from"
    )
    busy_cost: Money = Field(
        default=0.0, description="Added if the seller wants to send as the period opens"
    )
    buyers: Literal["all", "evicted"] = Field(
        default="all",
        description="With evicted, only users who lacked a channel, or held a lease, last period",
    )
    conflict_m: Metres | None = Field(
        default=None, description="Buyers this near conflict; by default, those who share a link"
    )
    exclusive: bool = Field(
        default=True, description="Other users keep off a leased channel, except to acknowledge"
    )
    deadline_s: Seconds | None = Field(
        default=None, description="Talks end this long into a period; by default they may fill it"
    )
    retries: int = Field(default=3, ge=0, le=20, description="Of a message with no acknowledgement")
    duplicates: Probability = Field(default=0, description="Chance that a message arrives twice")
    message_bytes: int = Field(default=32, ge=1, le=1 << 20, description="Sets a message's airtime")
    exact_links: int = Field(
        default=200,
        ge=0,
        description="Most pairs of a buyer and a channel, in one connected conflict graph, "
        "for which the exact optimum is sought",
    )
    cheats: list[Annotated[Cheat, BeforeValidator(Cheat.parse)]] = Field(
        default=[], description="Buyers and sellers who break the rules"
    )
    reputation: Annotated[Reputation | None, BeforeValidator(_reputation)] = Field(
        default=None, description="true, or its parameters; with none, nobody remembers"
    )

    @classmethod
    def default_kind(cls) -> str:
        return "vcg"

    @field_validator("value", "cost")
    @classmethod
    def _is_a_range(cls, span: Any) -> Any:
        if isinstance(span, list) and (len(span) != 2 or span[0] > span[1]):
            raise InputError(f"must be one number or [lowest, highest], got {span}")
        return span

    @model_validator(mode="after")
    def _shares_fit(self) -> Self:
        for sells in (False, True):
            if (total := sum(c.share for c in self.cheats if c.sells == sells)) > 1 + 1e-9:
                raise InputError(f"the shares add up to {total:g}, which is more than 1", "cheats")
        return self

    @property
    def ceiling(self) -> float:
        """The highest value that a buyer can have, which everyone knows."""
        drawn = 1.0 if self.value is None or self.value == "queue" else np.max(self.value)
        return float(max([drawn, *self.values.values()]))

    def check(self, largest_graph: int) -> None:
        """Raise ``InputError`` if a connected conflict graph of so many links is too large."""

    @abstractmethod
    def most_steps(self, channels: int) -> int:
        """Return the messages, one after another, to allow for if none is lost."""

    @abstractmethod
    def sell(self, sellers: "Selling") -> None:
        """Take the sellers' turn in a step."""

    @abstractmethod
    def buy(self, buyers: "Buying") -> None:
        """Take the buyers' turn in a step."""


@dataclass(frozen=True)
class Calendar:
    """When talks happen. A period opens with them, in steps that each carry one message."""

    period_slots: int
    periods: int
    slot: int  # ticks
    step: int  # ticks
    steps: int
    patience: int  # steps in which a message and its retries can arrive
    airtime: int  # ticks of a user's radio that a message takes
    joined: bool  # whether leases act on sensing or packets

    def opening_in(self, block: Block) -> Ints:
        """Return the whole periods that open in a block."""
        first, end = (-(-slot // self.period_slots) for slot in (block.first, block.end))
        return np.arange(first, min(end, self.periods))

    def tick(self, period: Ints, step: Ints | int) -> Ints:
        return period * (self.period_slots * self.slot) + step * np.int64(self.step)

    def slot_from(self, period: Ints, step: Ints) -> Ints:
        """Return the first slot that starts at or after a step."""
        return -(-self.tick(period, step) // self.slot)
