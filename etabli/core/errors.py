"""Errors that the user can fix, and helpers that word their messages."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from etabli.core.urls import mask_secrets


class EtabliError(ValueError):
    """An error shown without a traceback. Its message says what is wrong and how to fix it."""

    def __init__(self, message: str, option: str | None = None) -> None:
        """Store the message, with the secrets in any URL masked.

        `option` names the reading option, such as `decimal`, that would fix the error.
        """
        super().__init__(mask_secrets(message))
        self.option = option


class ModelError(EtabliError):
    """The failure of one model. The run goes on to train the other models."""


class NoRowsError(EtabliError):
    """An error for a table with no rows, which is allowed only among a query's new files."""


class IncompleteError(EtabliError):
    """An error for settings that only the user can fill in.

    `etabli init` still creates the study, and lists these settings.
    """


class WrongCallError(EtabliError):
    """An error for arguments that are invalid, or invalid together, whatever the files hold."""


class CheckError(EtabliError):
    """A failed `etabli check`. `problems` has a sentence for each difference or failure."""

    problems: list[str]


def listing(values: Iterable[object], most: int = 20) -> str:
    """Join the first `most` values with commas, and end with "and N more" if there are more."""
    names = [str(value) for value in values]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def choices(wrong: object, valid: Iterable[str]) -> str:
    """Return sentences that suggest the valid choice closest to `wrong` and list the choices."""
    by_lower_case = {name.lower(): name for name in valid}
    closest = difflib.get_close_matches(str(wrong).lower(), by_lower_case, n=1, cutoff=0.5)
    hint = f"Did you mean {by_lower_case[closest[0]]!r}? " if closest else ""
    return f"{hint}Choose from: {listing(by_lower_case.values(), 30)}."


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Return a number with its noun, in the singular or plural: "1 row", "1,200 rows"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


@contextmanager
def prefix_errors(where: str) -> Iterator[None]:
    """Put "`where`: " before the message of any EtabliError that is raised inside the block."""
    try:
        yield
    except EtabliError as error:
        is_kept = isinstance(error, IncompleteError | NoRowsError)
        error_type = type(error) if is_kept else EtabliError
        raise error_type(f"{where}: {error}", error.option) from error.__cause__
