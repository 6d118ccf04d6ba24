"""Support for the import paths of format 1, which its logged models and custom/ code use.

A model logged in format 1 carries a copy of that release, and MLflow puts the copy first on the
import path. Once imported, the copy would replace the installed package for the rest of the
process. It cannot open current studies, and it would load its own `custom` package instead of
theirs.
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
MARK_OF_A_COPY = "prediction/pyfunc.py"  # A user's own package of that name lacks this file.
ENTRY_POINT = f"{PACKAGE}.prediction"  # MLflow imports this to load a logged model.


class _Format1Importer(Loader):
    """An import hook that redirects the module names of format 1 to the current code."""

    has_custom_code = False  # Whether a study's custom/ code may be running.

    def find_spec(self, name: str, path: Any = None, *_: object, **__: object) -> ModuleSpec | None:
        """Return a spec for a module of format 1, or None to leave the import to Python.

        If a logged model's copy of the top-level package would be imported, return the spec of the
        installed package instead.
        """
        if name == PACKAGE:
            spec = PathFinder.find_spec(name)
            is_copy = spec and spec.origin and (Path(spec.origin).parent / MARK_OF_A_COPY).is_file()
            return PathFinder.find_spec(name, [str(INSTALLED)]) if is_copy else None
        if name not in MODULES or not (self.has_custom_code or name.startswith(ENTRY_POINT)):
            return None
        is_installed_package = (
            Path(sys.modules[PACKAGE].__file__ or "") == INSTALLED / PACKAGE / "__init__.py"
        )
        return ModuleSpec(name, self, is_package=True) if is_installed_package else None

    def exec_module(self, module: ModuleType) -> None:
        """Make the module look up its attributes in the current code."""
        vars(module)["__getattr__"] = partial(_resolve_attribute, module.__name__)


def _resolve_attribute(module: str, name: str) -> Any:
    """Return the submodule, or the current object, that `module.name` meant in format 1."""
    if name.startswith("__"):
        raise AttributeError(name)
    path = f"{module}.{name}"
    return import_module(path) if path in MODULES else resolve_name(current_path(path))


IMPORTER = _Format1Importer()


def install_format_1_importer() -> None:
    """Install the import hook for the module names of format 1, unless it is already there."""
    # It must come first, because a clone that was updated with `git pull` keeps the old folders
    # (with only __pycache__ in them), and Python would import those.
    if IMPORTER not in sys.meta_path:
        sys.meta_path.insert(0, IMPORTER)
