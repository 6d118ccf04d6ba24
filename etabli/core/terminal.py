"""Messages and progress. They go to standard error, which leaves standard output to results."""

import multiprocessing
import re
import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TypeVar

from etabli.core.errors import EtabliError, ModelError
from etabli.core.tracking_uri import without_password

Step = TypeVar("Step")

MODEL_FAILED, INTERRUPTED = 3, 130  # exit statuses; the first is only that of a stage
ERROR = "Error: "
SECONDS_BETWEEN_LINES = 5
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

_bars: list[str] = []  # one bar at a time: inside it, and in workers, progress is told in lines


def printable(text: str) -> str:
    """Keep control codes in users' text from driving the terminal."""
    return CONTROL_CHARACTERS.sub(lambda match: repr(match[0])[1:-1], text)


def say(message: str) -> None:
    print(printable(without_password(message)), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"Warning: {message}")


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Print Python's warnings as ours, without a file and a line of code."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: warn(str(message))
        yield


def progress(items: Iterable[Step], total: int, what: str) -> Iterator[Step]:
    """Show a bar on a terminal, and a line now and then in a log."""
    is_first = not _bars and not multiprocessing.parent_process()
    if sys.stderr.isatty() and is_first and find_spec("rich"):  # an exported model does without
        from rich.console import Console
        from rich.progress import track

        # No refresh thread: worker processes are forked while the bar is up.
        console = Console(stderr=True)
        _bars.append(what)
        try:
            yield from track(
                items, what, total, auto_refresh=False, console=console, transient=True
            )
        finally:
            _bars.pop()
        return
    last = time.monotonic()
    for done, item in enumerate(items, 1):
        if time.monotonic() - last > SECONDS_BETWEEN_LINES:
            say(f"{what}: {done} of {total}")
            last = time.monotonic()
        yield item


@contextmanager
def plain_failures() -> Iterator[None]:
    """End the program with a message, not a traceback, on a fault that is not ours."""
    try:
        yield
    except (EtabliError, OSError) as error:
        say(f"{ERROR}{error}")
        sys.exit(MODEL_FAILED if isinstance(error, ModelError) else 1)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
