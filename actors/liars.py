"""Choosing which users follow which attack."""

import warnings
from typing import NamedTuple

import numpy as np

from crnsim.actors.attacks import Attack
from crnsim.sim.arrays import Array, Ints
from crnsim.sim.draws import fixed_uniform
from crnsim.sim.errors import InputError, unknown
from crnsim.topologies.network import NONE, Network, Role


class Liars(NamedTuple):
    """By node."""

    attack: Ints  # its index in the scenario, or NONE
    clique: Ints  # the first node among those that have the same shared draws


def choose_liars(
    network: Network, attacks: list[Attack], strength: Array, seed: int, *, none_meant: bool
) -> Liars:
    """Give out the attacks. ``strength`` ranks the nodes as sensors.

    Attacks with no share are dealt in turn to the nodes marked malicious. Then each share is drawn
    from every center's other users, marked ones first, so that a larger share keeps the same liars.
    An attack that is dealt no node is an error, unless the user asked that none be marked.
    """
    chosen, clique = np.full(len(network), NONE, np.int16), np.arange(len(network))
    if not attacks:
        return Liars(chosen, clique)
    _deal_to_marked(network, attacks, chosen, none_meant)
    users = network.users()
    size = np.bincount(network.center[users] + 1)
    for index, attack in enumerate(attacks):
        if attack.share is not None:
            free = users[chosen[users] == NONE]
            luck = fixed_uniform(seed, "liars", free)
            order, place = _rank(network, free, luck)
            if attack.placement == "strongest":
                order, place = _rank(network, free, luck, -strength[free])
            elif attack.placement == "cluster":
                order, place = _rank(network, free, luck, _from_first(network, free, order, place))
            count = np.floor(attack.share * size[network.center[free[order]] + 1] + 0.5 + 1e-9)
            chosen[free[order[place < count]]] = index
        members = np.flatnonzero(chosen == index)
        order, place = _rank(network, members)
        behind = place % attack.clique if attack.clique else place
        clique[members[order]] = members[order[np.arange(len(order)) - behind]]
    return Liars(chosen, clique)


def warn_of_idle(network: Network, liars: Liars) -> None:
    if ((network.role == Role.MALICIOUS) & (liars.attack == NONE)).any():
        problem = "some nodes marked malicious have no attack, and so report honestly"
        warnings.warn(f"{problem}; an attack with no share would take them all", stacklevel=1)


def _rank(network: Network, users: Ints, *keys: Array) -> tuple[Ints, Ints]:
    """Order users by center, marked first, then by the last key. Also give each one's place."""
    order = np.lexsort((*keys, network.role[users] != Role.MALICIOUS, network.center[users]))
    center = network.center[users[order]]
    return order, np.arange(len(users)) - np.searchsorted(center, center)


def _from_first(network: Network, users: Ints, order: Ints, place: Ints) -> Array:
    """Return each user's distance from the first-ranked user of its center."""
    first = np.empty_like(users)
    first[order] = users[order[np.arange(len(order)) - place]]
    distance = np.hypot(*(network.positions(users) - network.positions(first)).T)
    if np.isnan(distance).any():
        raise InputError('the placement "cluster" needs a pos for every user', "attacks")
    return np.asarray(distance)


def _deal_to_marked(
    network: Network, attacks: list[Attack], chosen: Ints, none_meant: bool
) -> None:
    labels = [attack.label for attack in attacks]
    for node, label in (network.attacks or {}).items():
        if label not in labels:
            raise InputError(f"node {network.name(node)!r}: {unknown('attack', label, labels)}")
        chosen[node] = labels.index(label)
    shareless = [index for index, attack in enumerate(attacks) if attack.share is None]
    if shareless:
        waiting = np.flatnonzero((network.role == Role.MALICIOUS) & (chosen == NONE))
        unclaimed = [index for index in shareless if index not in chosen]
        chosen[waiting] = np.resize(unclaimed or shareless, len(waiting))
    for index in shareless:
        if index not in chosen and not none_meant:
            problem = 'is required, as no node with the role "malicious" is left for this attack'
            raise InputError(problem, f"attacks.{index}.share")
