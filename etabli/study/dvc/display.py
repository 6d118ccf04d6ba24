"""The progress display of a run. Everything that the stages print passes through it."""

import json
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

from etabli.core import terminal
from etabli.core.phrases import shorten
from etabli.study.files.stage_definitions import describe_stage

FEWEST_SECONDS_TO_FORETELL = 1


@contextmanager
def fit_to_terminal(is_verbose: bool) -> Iterator[None]:
    """Wrap messages to the terminal's width inside the block, unless the run is verbose.

    This also turns on the progress display, in place of DVC's own output.
    """
    if not is_verbose:
        os.environ[terminal.WIDTH] = str(terminal.width())
    try:
        yield
    finally:
        os.environ.pop(terminal.WIDTH, None)


class Display:
    """The progress of a run: one redrawn line on a terminal, or a line for each stage in a log.

    Creating it redirects standard output and standard error to a pipe, until `stack` is closed.
    """

    def __init__(self, stack: ExitStack, stages: list[str]) -> None:
        self.stack, self.stages, self.columns = stack, stages, int(os.environ[terminal.WIDTH])
        self.stage, self.count, self.inner, self.share, self.left = "", "", "", 0.0, ""
        self.description = ""
        self.started = self.last_line = time.monotonic()
        sys.stdout.flush()
        self.screen: IO[str] = stack.enter_context(
            os.fdopen(os.dup(2), "w", encoding=sys.stderr.encoding, errors="backslashreplace")
        )
        self.live: Any = None
        self.pipe, entrance = os.pipe()
        for stream in (1, 2):
            stack.callback(os.close, kept := os.dup(stream))
            stack.callback(os.dup2, kept, stream)
            os.dup2(entrance, stream)
        os.close(entrance)

    def start(self) -> None:
        """Start the thread that reads the stages' output and shows it.

        Call this after the stage hosts are forked, since threads do not survive a fork.
        """
        if self.screen.isatty() and os.environ.get("TERM") != "dumb":
            from rich.console import Console
            from rich.live import Live

            console = Console(file=self.screen, width=self.columns)
            options: Any = {"redirect_stdout": False, "redirect_stderr": False, "transient": True}
            self.live = self.stack.enter_context(
                Live("", console=console, auto_refresh=False, **options)
            )
        reader = threading.Thread(target=self._read, daemon=True)
        reader.start()
        # A process that a stage left behind may keep the pipe open, so an event marks the end.
        self.stack.callback(reader.join)
        self.stack.callback(terminal.tell_display, is_over=True)
        self.stack.callback(sys.stdout.flush)

    def _read(self) -> None:
        """Read the pipe until the run ends, printing ordinary text and handling progress events."""
        with os.fdopen(self.pipe, encoding="utf-8", errors="replace") as lines:
            for line in lines:
                text, _, event_json = line.removesuffix("\n").partition(terminal.EVENT)
                event = {}
                with suppress(ValueError):  # the user's own code may print anything
                    event = dict(json.loads(event_json))
                with suppress(OSError):  # a closed screen must not block the stages
                    if text or not event:
                        self._print(text if event else text + event_json)
                    self._handle_event(**event)
                if event.get("is_over"):
                    return

    def _handle_event(
        self, stage: str = "", what: str = "", done: int = 0, total: int = 0, **flags: bool
    ) -> None:
        """Update the display for one event: the start of a stage, or progress within it."""
        now = time.monotonic()
        if stage:
            position = (
                f"[{self.stages.index(stage) + 1}/{len(self.stages)}] "
                if stage in self.stages
                else "[+] "
            )
            self.stage = position + " ".join(dict.fromkeys(stage.split("@")))
            self.description = describe_stage(stage)
            self.count, self.inner, self.share, self.left, self.last_line = "", "", 0, "", now
            if not self.live:
                line = ": ".join(filter(None, [self.stage, self.description]))
                self._print(shorten(line, self.columns))
        elif what:
            count = f"{what.rpartition(': ')[2].lower()} {done}/{total}"
            if flags["is_inner"]:
                self.inner = count
            else:
                self._advance(count, done / max(total, 1), now)
            if not self.live and now - self.last_line > terminal.SECONDS_BETWEEN_LINES:
                self._print(f"  {self._status(self.columns - 2)}")
                self.last_line = now
        if self.live and self.stage:
            self._draw()

    def _advance(self, count: str, share: float, now: float) -> None:
        """Record the progress of the stage's outer loop, and estimate the time left."""
        self.started = self.started if share else now
        self.count, self.inner, self.share, self.left = count, "", share, ""
        if 0 < share < 1 and now - self.started > FEWEST_SECONDS_TO_FORETELL:
            seconds = max(round((now - self.started) * (1 / share - 1)), 1)
            self.left = f"{seconds} s left" if seconds < 120 else f"{seconds // 60} min left"

    def _status(self, columns: int) -> str:
        """Return the stage's progress and time left, or its description if it reports none."""
        progress = ", ".join(filter(None, [self.count, self.left, self.inner]))
        return shorten(progress or self.description, columns)

    def _draw(self) -> None:
        """Redraw the progress line on the terminal."""
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        stage, bar = shorten(self.stage, self.columns // 2 - 7), min(self.columns // 8, 20)
        line = Table.grid(padding=(0, 1))
        status = Text(self._status(self.columns - len(stage) - bar - 2))
        line.add_row(Text(stage, "bold"), ProgressBar(1, self.share, bar), status)
        self.live.update(line, refresh=True)

    def _print(self, text: str) -> None:
        """Print a line of text, above the progress line if there is one."""
        if self.live:
            from rich.text import Text

            self.live.console.print(Text.from_ansi(text), soft_wrap=True)
        else:
            print(text, file=self.screen, flush=True)
