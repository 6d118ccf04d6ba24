"""Messages and progress. They go to standard error, which leaves standard output to results."""

import json
import multiprocessing
import os
import re
import shutil
import sys
import textwrap
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any, TypeVar

from etabli.core.errors import EtabliError, ModelError
from etabli.core.urls import masked

Step = TypeVar("Step")

MODEL_FAILED, INTERRUPTED = 3, 130  # exit statuses; the first is only that of a stage
ERROR = "Error: "
SECONDS_BETWEEN_LINES, SECONDS_BETWEEN_EVENTS = 5, 0.2
NARROWEST = 80
# In the environment of a run that is not verbose: the columns to fit, and whether a display reads
# standard error. It takes a line that starts with EVENT for JSON.
WIDTH, DISPLAYED, EVENT = "ETABLI_WIDTH", "ETABLI_DISPLAYED", "\x1e"
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

_bars: list[str] = []  # one bar at a time: inside it, and in workers, progress is told in lines


def printable(text: str) -> str:
    """Keep control codes in users' text from driving the terminal."""
    return CONTROL_CHARACTERS.sub(lambda match: repr(match[0])[1:-1], text)


def width() -> int:
    """COLUMNS, or the terminal's; in a log, that of the narrowest."""
    return shutil.get_terminal_size((NARROWEST, 0)).columns


def wrapped(message: str, columns: int) -> str:
    """A path or a name is never cut, so that it can be copied."""
    options: Any = {"subsequent_indent": "  ", "break_long_words": False, "break_on_hyphens": False}
    return "\n".join(textwrap.fill(line, columns, **options) for line in message.split("\n"))


def say(message: str) -> None:
    message = printable(masked(message))
    if WIDTH in os.environ and not message.startswith(ERROR):  # which programs read by the line
        message = wrapped(message, int(os.environ[WIDTH]))
    print(message, file=sys.stderr, flush=True)


def say_if_verbose(message: str) -> None:
    """What `etabli run` says at its end instead."""
    if WIDTH not in os.environ:
        say(message)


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
    if DISPLAYED in os.environ:
        yield from _as_events(items, total, what, is_first)
        return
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


def tell_display(**event: Any) -> None:
    os.write(2, f"{EVENT}{json.dumps(event)}\n".encode())  # in one piece, as workers write too


def _as_events(items: Iterable[Step], total: int, what: str, is_first: bool) -> Iterator[Step]:
    tell = partial(tell_display, what=printable(what), total=total, is_inner=not is_first)
    last = time.monotonic()
    _bars.append(what)
    try:
        tell(done=0)
        for done, item in enumerate(items, 1):
            if is_first or time.monotonic() - last > SECONDS_BETWEEN_EVENTS:
                tell(done=done)
                last = time.monotonic()
            yield item
    finally:
        _bars.pop()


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
