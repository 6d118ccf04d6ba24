"""DVC parses and writes all of dvc.lock after each stage. This redoes only the stage's own part."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from etabli.core import layout
from etabli.core.files import write_text

Dumper = Callable[[Any, io.StringIO], object]


class LockWriter:
    def __init__(self, usual: Callable[..., Any]) -> None:
        self.usual = usual
        self.last: tuple[str, Any] = "", {}  # what it wrote, and from what
        self.parts: dict[str, str] = {}

    @contextmanager
    def __call__(self, path: str, parser: Any, dumper: Dumper, fs: Any = None) -> Iterator[Any]:
        file = Path(path)
        if file.name != layout.LOCK.name:
            with self.usual(path, parser, dumper, fs=fs) as data:
                yield data
            return
        text = file.read_text("utf-8") if file.exists() else ""
        (written, data), self.last = self.last, ("", {})
        if text != written:
            data = parser(text, path) if text else {}
        yield data
        is_plain = list(data) == ["schema", "stages"] and data["stages"] and "#" not in text
        text = self._by_stage(data, dumper) if is_plain else _text(data, dumper)
        write_text(file, text)
        self.last = text, data

    def _by_stage(self, data: Any, dumper: Dumper) -> str:
        lines = [_text({"schema": data["schema"]}, dumper), "stages:\n"]
        for name, stage in data["stages"].items():
            if (key := repr((name, stage))) not in self.parts:
                self.parts[key] = _text({"stages": {name: stage}}, dumper).partition("\n")[2]
            lines.append(self.parts[key])
        return "".join(lines)


def _text(data: Any, dumper: Dumper) -> str:
    dumper(data, text := io.StringIO())
    return text.getvalue()
