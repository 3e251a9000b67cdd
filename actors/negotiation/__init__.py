"""Markets in which primary users lease their channels, and the negotiators who trade in them."""

from crnsim.actors.negotiation.auctions import Greedy, Vcg
from crnsim.actors.negotiation.bargaining import AlternatingOffers
from crnsim.actors.negotiation.cheats import Breach, Cheat, FalseBids, Reputation, Ring
from crnsim.actors.negotiation.contract_net import ContractNet
from crnsim.actors.negotiation.market import Market
from crnsim.actors.negotiation.negotiators import (
    Boulware,
    Conceder,
    Linear,
    Negotiator,
    Rubinstein,
    Talks,
    TitForTat,
)
from crnsim.actors.negotiation.pricing import Bertrand, Cartel, Posted, Stackelberg

__all__ = [
    "AlternatingOffers",
    "Bertrand",
    "Boulware",
    "Breach",
    "Cartel",
    "Cheat",
    "Conceder",
    "ContractNet",
    "FalseBids",
    "Greedy",
    "Linear",
    "Market",
    "Negotiator",
    "Posted",
    "Reputation",
    "Ring",
    "Rubinstein",
    "Stackelberg",
    "Talks",
    "TitForTat",
    "Vcg",
]
