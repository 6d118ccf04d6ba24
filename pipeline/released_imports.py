"""Modules that exist only in the library's table of released names."""

import sys
from functools import partial
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from etabli.compatibility.names import MEMBERS, MODULES, current_path, is_released


class _Importer(Loader):
    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if is_released(name) else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(_attribute, module.__name__)


def _attribute(module: str, name: str) -> Any:
    path = f"{module}.{name}"
    if name == "__all__":
        return _public_names(module)
    if name.startswith("__"):
        raise AttributeError(path)
    return import_module(path) if is_released(path) else resolve_name(current_path(path))


def _public_names(module: str) -> list[str]:
    renamed = [path.rpartition(".") for path in MEMBERS]
    names = [*vars(import_module(MODULES[module])), *(n for m, _, n in renamed if m == module)]
    return [name for name in names if not name.startswith("_")]


def answer_released_imports() -> None:
    # First, since a clone that was pulled keeps the old folders, with only __pycache__ in them.
    sys.meta_path.insert(0, _Importer())
