"""The one progress display of a run. All that the stages print passes through it."""

import json
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

from etabli.core import terminal
from etabli.core.phrases import short

FEWEST_SECONDS_TO_FORETELL = 1


@contextmanager
def fitted_to_the_terminal(is_verbose: bool) -> Iterator[None]:
    if not is_verbose:
        os.environ[terminal.WIDTH] = str(terminal.width())
    try:
        yield
    finally:
        os.environ.pop(terminal.WIDTH, None)


class Display:
    """On a terminal, one line that is redrawn. In a log, a plain line for each stage."""

    def __init__(self, stack: ExitStack, stages: list[str]) -> None:
        self.stack, self.stages, self.columns = stack, stages, int(os.environ[terminal.WIDTH])
        self.stage, self.count, self.inner, self.share, self.left = "", "", "", 0.0, ""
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
        """Once the stages' host is forked, since a fork would take no thread along."""
        if self.screen.isatty() and os.environ.get("TERM") != "dumb":
            from rich.console import Console
            from rich.live import Live

            console = Console(file=self.screen, width=self.columns)
            own: Any = {"redirect_stdout": False, "redirect_stderr": False, "transient": True}
            self.live = self.stack.enter_context(
                Live("", console=console, auto_refresh=False, **own)
            )
        reader = threading.Thread(target=self._read, daemon=True)
        reader.start()
        # A process that a stage left behind may hold the pipe open, so its end is said.
        self.stack.callback(reader.join)
        self.stack.callback(terminal.tell_display, is_over=True)
        self.stack.callback(sys.stdout.flush)

    def _read(self) -> None:
        with os.fdopen(self.pipe, encoding="utf-8", errors="replace") as lines:
            for line in lines:
                text, _, written = line.removesuffix("\n").partition(terminal.EVENT)
                event = {}
                with suppress(ValueError):  # the user's own code may print anything
                    event = dict(json.loads(written))
                with suppress(OSError):  # a closed screen must not block the stages
                    if text or not event:
                        self._print(text if event else text + written)
                    self._follow(**event)
                if event.get("is_over"):
                    return

    def _follow(
        self, stage: str = "", what: str = "", done: int = 0, total: int = 0, **flags: bool
    ) -> None:
        now = time.monotonic()
        if stage:
            place = (
                f"[{self.stages.index(stage) + 1}/{len(self.stages)}] "
                if stage in self.stages
                else "[+] "
            )
            self.stage = place + " ".join(dict.fromkeys(stage.split("@")))
            self.count, self.inner, self.share, self.left, self.last_line = "", "", 0, "", now
            if not self.live:
                self._print(short(self.stage, self.columns))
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
        self.started = self.started if share else now
        self.count, self.inner, self.share, self.left = count, "", share, ""
        if 0 < share < 1 and now - self.started > FEWEST_SECONDS_TO_FORETELL:
            seconds = max(round((now - self.started) * (1 / share - 1)), 1)
            self.left = f"{seconds} s left" if seconds < 120 else f"{seconds // 60} min left"

    def _status(self, columns: int) -> str:
        return short(", ".join(filter(None, [self.count, self.left, self.inner])), columns)

    def _draw(self) -> None:
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        stage, bar = short(self.stage, self.columns // 2 - 7), min(self.columns // 8, 20)
        line = Table.grid(padding=(0, 1))
        status = Text(self._status(self.columns - len(stage) - bar - 2))
        line.add_row(Text(stage, "bold"), ProgressBar(1, self.share, bar), status)
        self.live.update(line, refresh=True)

    def _print(self, text: str) -> None:
        if self.live:
            from rich.text import Text

            self.live.console.print(Text.from_ansi(text), soft_wrap=True)
        else:
            print(text, file=self.screen, flush=True)
