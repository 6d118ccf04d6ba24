"""Mistakes that the user can mend, and the wording that helps them do it."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from etabli.core.urls import masked


class EtabliError(ValueError):
    """A refusal that is shown without a traceback: what is wrong, where, and what to write."""

    def __init__(self, message: str, option: str | None = None) -> None:
        """`option` is the way to read a file, such as `decimal`, that would settle it."""
        super().__init__(masked(message))
        self.option = option


class ModelError(EtabliError):
    """A fault of one model, which is no reason to leave the others untrained."""


class NoRowsError(EtabliError):
    """A table with none, which only a query's new files may be."""


class IncompleteError(EtabliError):
    """Settings that only the user can fill in. `etabli init` makes the study and shows them."""


class WrongCallError(EtabliError):
    """Arguments that make no sense together, whatever the files hold."""


class CheckError(EtabliError):
    """Results that do not reproduce, or that miss a criterion."""

    problems: list[str]


def listing(values: Iterable[object], most: int = 20) -> str:
    names = [str(value) for value in values]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def choices(wrong: object, valid: Iterable[str]) -> str:
    """Name the valid choice nearest to `wrong`, then all of them."""
    by_lower_case = {name.lower(): name for name in valid}
    near = difflib.get_close_matches(str(wrong).lower(), by_lower_case, n=1, cutoff=0.5)
    hint = f"Did you mean {by_lower_case[near[0]]!r}? " if near else ""
    return f"{hint}Choose from: {listing(by_lower_case.values(), 30)}."


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


@contextmanager
def located(where: str) -> Iterator[None]:
    """Say where a refusal raised inside the block comes from."""
    try:
        yield
    except EtabliError as error:
        kind = IncompleteError if isinstance(error, IncompleteError) else EtabliError
        raise kind(f"{where}: {error}", error.option) from error.__cause__
