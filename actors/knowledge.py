"""Facts that a rule or an attack may read only if its class declares that it knows them."""

from typing import TypeVar

Fact = TypeVar("Fact")


def declared(value: Fact | None, fact: str, attribute: str) -> Fact:
    """Return what a behaviour was handed, or say how to ask for it."""
    if value is None:
        raise AttributeError(f'declare knows = ("{fact}",) in the class to read {attribute}')
    return value
