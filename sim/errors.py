"""The two ways in which a job fails."""

import difflib
import reprlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_SHORT = reprlib.Repr()
_SHORT.maxstring = 80


class InputError(ValueError):
    """Bad input. The message names the cause; the command line exits with status 2."""

    def __init__(self, problem: str, key: str = "") -> None:
        super().__init__(problem, key)
        self.problem, self.key = problem, key

    def __str__(self) -> str:
        return f"{self.key}: {self.problem}" if self.key else self.problem


class RunError(RuntimeError):
    """A run that began and could not finish. The command line exits with status 1."""


@contextmanager
def under(key: str) -> Iterator[None]:
    """Put a dotted key before that of any ``InputError`` that the body raises."""
    try:
        yield
    except InputError as error:
        raise InputError(error.problem, f"{key}.{error.key}".rstrip(".")) from None


def unknown(what: str, word: object, choices: Iterable[str]) -> str:
    """Say that ``word`` is no known ``what``, and name the nearest choice or else all of them."""
    choices = sorted(choices)
    near = difflib.get_close_matches(str(word)[:200].lower(), choices, n=1)
    hint = f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(choices)}"
    return f"unknown {what} {_SHORT.repr(word)}; {hint}"
