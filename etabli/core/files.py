"""File helpers. Writes are atomic, and the same content always gives the same bytes."""

import itertools
import json
import math
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# Each temporary file gets a new name, since a library may cache what it read under an earlier one.
_scratches = itertools.count()


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, and move that file to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}-{next(_scratches)}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    """Write bytes to a file atomically, creating its folder if needed."""
    with write_atomically(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    """Write text to a file atomically, in UTF-8, creating its folder if needed."""
    write_bytes(path, text.encode())


def to_json_types(value: Any) -> Any:
    """Convert a value for JSON: NumPy to Python types, keys to text, NaN and infinity to None."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): to_json_types(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json_types(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def write_json(path: Path, content: Any, indent: int | None = 2) -> None:
    """Write content to a JSON file atomically. NaN and infinity are written as null."""
    write_text(path, json.dumps(to_json_types(content), indent=indent, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    """Return the parsed content of a JSON file."""
    return json.loads(path.read_bytes())


def load_yaml(content: str | bytes) -> Any:
    """Parse YAML 1.2, as DVC does, using the fast C parser if it is installed."""
    import yaml
    import yamlcore

    return yaml.load(
        content, yamlcore.CCoreLoader if yaml.__with_libyaml__ else yamlcore.CoreLoader
    )


def get_dotted(values: Any, dotted: str) -> Any:
    """Return the value at a dotted key of nested dicts, or None if there is no such key."""
    for key in dotted.split("."):
        values = values.get(key) if isinstance(values, dict) else None
    return values


def empty_folder(path: Path) -> None:
    """Delete everything in a folder, or create the folder if it does not exist."""
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(parents=True, exist_ok=True)


def keep_from_git(folder: Path) -> None:
    """Make git ignore a folder, even in a study whose own .gitignore is older than the folder."""
    write_text(folder / ".gitignore", "*\n")
