"""Writing files whole or not at all, with the same bytes every time."""

import itertools
import json
import math
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_scratches = itertools.count()  # a library may remember what it found under a name


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch path that takes the place of `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}-{next(_scratches)}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def plain(value: Any) -> Any:
    """Turn NumPy values into Python's, and undefined numbers into None, as JSON needs."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def write_json(path: Path, content: Any, indent: int | None = 2) -> None:
    write_text(path, json.dumps(plain(content), indent=indent, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def load_yaml(content: str | bytes) -> Any:
    """YAML 1.2, as DVC reads it, by the C parser where there is one."""
    import yaml
    import yamlcore

    return yaml.load(
        content, yamlcore.CCoreLoader if yaml.__with_libyaml__ else yamlcore.CoreLoader
    )


def at_key(values: Any, dotted: str) -> Any:
    """None where there is no such key."""
    for key in dotted.split("."):
        values = values.get(key) if isinstance(values, dict) else None
    return values


def empty_folder(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(parents=True, exist_ok=True)


def keep_from_git(folder: Path) -> None:
    """Make git ignore a folder, even in a study whose own .gitignore is older than the folder."""
    write_text(folder / ".gitignore", "*\n")
