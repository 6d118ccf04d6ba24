"""Messages and progress. They go to standard error, so standard output holds only results."""

import errno
import json
import multiprocessing
import os
import re
import shutil
import sys
import textwrap
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any, TypeVar

from etabli.core.errors import EtabliError, ModelError
from etabli.core.urls import mask_secrets

Step = TypeVar("Step")

MODEL_FAILED, INTERRUPTED = 3, 130  # exit statuses; only a stage exits with the first
ERROR = "Error: "
SECONDS_BETWEEN_LINES, SECONDS_BETWEEN_EVENTS = 5, 0.2
NARROWEST = 80
DISK_IS_FULL = "The disk is full. Nothing is lost: free some space, and run the command again."
# A run that is not verbose sets two environment variables. WIDTH is the width to wrap text to, and
# DISPLAYED says that the progress display reads standard error. The display parses a line that
# starts with EVENT as JSON.
WIDTH, DISPLAYED, EVENT = "ETABLI_WIDTH", "ETABLI_DISPLAYED", "\x1e"
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

# Only one bar is shown at a time. Nested loops and workers report their progress as lines.
_bars: list[str] = []


def printable(text: str) -> str:
    """Escape control characters, so that the user's text can't send commands to the terminal."""
    return CONTROL_CHARACTERS.sub(lambda match: repr(match[0])[1:-1], text)


def width() -> int:
    """Return the width to wrap to: COLUMNS if it is set, else the terminal's width, else 80."""
    return shutil.get_terminal_size((NARROWEST, 0)).columns


def wrap_message(message: str, columns: int) -> str:
    """Wrap a message to this width. Paths and names are never split, so they can be copied."""
    options: Any = {"subsequent_indent": "  ", "break_long_words": False, "break_on_hyphens": False}
    return "\n".join(textwrap.fill(line, columns, **options) for line in message.split("\n"))


def say(message: str) -> None:
    """Print a message to standard error, with secrets masked and control characters escaped."""
    message = printable(mask_secrets(message))
    # An error is not wrapped, since other programs read it as one line.
    if WIDTH in os.environ and not message.startswith(ERROR):
        message = wrap_message(message, int(os.environ[WIDTH]))
    print(message, file=sys.stderr, flush=True)


def say_if_verbose(message: str) -> None:
    """Print a message, except in a non-verbose `etabli run`, which prints it at its end instead."""
    if WIDTH not in os.environ:
        say(message)


def warn(message: str) -> None:
    """Print a message to standard error, after "Warning: "."""
    say(f"Warning: {message}")


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Print Python warnings inside the block as plain messages, without a file or source line."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: warn(str(message))
        yield


def progress(items: Iterable[Step], total: int, what: str) -> Iterator[Step]:
    """Yield the items while showing progress: a bar on a terminal, occasional lines in a log."""
    is_outermost = not _bars and not multiprocessing.parent_process()
    if DISPLAYED in os.environ:
        yield from _report_to_display(items, total, what, is_outermost)
        return
    if sys.stderr.isatty() and is_outermost and find_spec("rich"):  # an exported model lacks rich
        from rich.console import Console
        from rich.progress import track

        # Use no refresh thread, since worker processes are forked while the bar is shown.
        console = Console(stderr=True)
        _bars.append(what)
        try:
            yield from track(
                items, what, total, auto_refresh=False, console=console, transient=True
            )
        finally:
            _bars.pop()
        return
    last_report = time.monotonic()
    for done, item in enumerate(items, 1):
        if time.monotonic() - last_report > SECONDS_BETWEEN_LINES:
            say(f"{what}: {done} of {total}")
            last_report = time.monotonic()
        yield item


def progress_by_share(
    items: Iterable[Step], share_of: Callable[[Step], float], what: str
) -> Iterator[Step]:
    """Yield items of unequal sizes while showing progress. Each is a share of the whole work."""
    done, shown = 0.0, 0
    steps: Any = progress(range(100), 100, what)
    with closing(steps):
        for item in items:
            yield item
            done += 100 * share_of(item)
            while shown < min(int(done), 99):
                shown = next(steps) + 1


def tell_display(**event: Any) -> None:
    """Send an event to the progress display, as a marked line of JSON on standard error."""
    os.write(2, f"{EVENT}{json.dumps(event)}\n".encode())  # one write, as workers write too


def _report_to_display(
    items: Iterable[Step], total: int, what: str, is_outermost: bool
) -> Iterator[Step]:
    """Yield the items while sending progress events to the display."""
    report = partial(tell_display, what=printable(what), total=total, is_inner=not is_outermost)
    last_report = time.monotonic()
    _bars.append(what)
    try:
        report(done=0)
        for done, item in enumerate(items, 1):
            if is_outermost or time.monotonic() - last_report > SECONDS_BETWEEN_EVENTS:
                report(done=done)
                last_report = time.monotonic()
            yield item
    finally:
        _bars.pop()


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Exit with a message instead of a traceback on an EtabliError or OSError in the block.

    On Ctrl-C, exit silently with status 130.
    """
    try:
        yield
    except (EtabliError, OSError) as error:
        is_full = os.strerror(errno.ENOSPC) in str(error)
        say(f"{ERROR}{str(error).rstrip('.')}. {DISK_IS_FULL}" if is_full else f"{ERROR}{error}")
        sys.exit(MODEL_FAILED if isinstance(error, ModelError) else 1)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
