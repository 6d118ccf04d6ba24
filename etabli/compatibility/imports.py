"""Imports by the names of format 1, which its logged models and its studies' custom/ code make.

Such a logged model carries a copy of that release, which MLflow puts first on the path. Imported,
the copy would pass for the installed package from then on: it can't open today's studies, and
would load its own `custom` package in place of theirs.
"""

import sys
from functools import partial
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from etabli.compatibility.names import MODULES, PACKAGE, current_path

INSTALLED = Path(__file__).parents[2]
MARK_OF_A_COPY = "prediction/pyfunc.py"  # which a user's own package of that name lacks
ENTRY_POINT = f"{PACKAGE}.prediction"  # of a logged model


class _Format1Importer(Loader):
    has_custom_code = False  # whether a study's own code may be running

    def find_spec(self, name: str, path: Any = None, *_: object, **__: object) -> ModuleSpec | None:
        if name == PACKAGE:
            found = PathFinder.find_spec(name)
            is_copy = (
                found and found.origin and (Path(found.origin).parent / MARK_OF_A_COPY).is_file()
            )
            return PathFinder.find_spec(name, [str(INSTALLED)]) if is_copy else None
        if name not in MODULES or not (self.has_custom_code or name.startswith(ENTRY_POINT)):
            return None
        is_ours = Path(sys.modules[PACKAGE].__file__ or "") == INSTALLED / PACKAGE / "__init__.py"
        return ModuleSpec(name, self, is_package=True) if is_ours else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(_attribute, module.__name__)


def _attribute(module: str, name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    path = f"{module}.{name}"
    return import_module(path) if path in MODULES else resolve_name(current_path(path))


IMPORTER = _Format1Importer()


def answer_format_1_imports() -> None:
    # First, since a clone that was pulled keeps the old folders, with only __pycache__ in them.
    if IMPORTER not in sys.meta_path:
        sys.meta_path.insert(0, IMPORTER)
