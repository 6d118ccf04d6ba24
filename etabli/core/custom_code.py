"""Importing a study's custom/ code, kept apart from that of other studies in the process."""

import importlib
import os
import sys
import traceback
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from etabli.compatibility.imports import IMPORTER
from etabli.core import layout
from etabli.core.errors import EtabliError
from etabli.core.fingerprints import Stamps, stat_files

_study = Path()
_added_paths: list[str] = []
# The modules of inactive studies are kept, so that a study that becomes active again has the same
# class objects as its loaded models.
_set_aside: dict[Path, dict[str, ModuleType]] = {}
_imported_from: dict[Path, Stamps] = {}


def active_study() -> Path:
    """Return the folder of the active study, whose custom/ code can be imported."""
    return _study.resolve()


def path_in_study(path: str | Path) -> Path:
    """Return a path from params.yaml, joined to the folder of the active study."""
    return _study / path


def allow_custom_code(study: Path) -> None:
    """Make this the active study, so that the modules in its custom/ can be imported.

    Both `custom.module` and plain `module` work. The plain name is searched last, so it never hides
    an installed package.
    """
    global _study
    study = study.resolve()
    if study != _study:
        _unload_custom_modules()
        sys.modules.update(_set_aside.pop(study, {}))
        _study = study
    if (study / layout.CUSTOM).is_dir():
        IMPORTER.has_custom_code = True
        new_paths = [
            str(folder) for folder in (study, study / layout.CUSTOM) if str(folder) not in sys.path
        ]
        sys.path += new_paths
        _added_paths.extend(new_paths)
        if _Package not in sys.meta_path:
            sys.meta_path.insert(0, _Package)


def forget_edited_code(study: Path) -> None:
    """Drop the imported modules of custom/ if its files have changed since the last call.

    Otherwise a notebook would keep running the code that it first imported.
    """
    study = study.resolve()
    current_stamps = stat_files(study / layout.CUSTOM)
    if _imported_from.setdefault(study, current_stamps) != current_stamps:
        if study == _study:
            _unload_custom_modules()
        _set_aside.pop(study, None)
        _imported_from[study] = current_stamps


def import_object(path: str) -> Any:
    """Import and return the object that a dotted path names. Raise EtabliError if that fails."""
    module, _, name = path.rpartition(".")
    try:
        return getattr(importlib.import_module(module), name)
    except (
        Exception,
        SystemExit,
    ) as error:  # the module may be the user's own, and fail in any way
        raise EtabliError(
            f"can't import {path} ({describe_error(error)}). Install its package, "
            f"or put your module in custom/ and write custom.module.{name}."
        ) from None


def describe_error(error: BaseException) -> str:
    """Return an error's type and message, after the last line of custom/ in its traceback."""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    message = str(error)
    if isinstance(error, SyntaxError):
        places, message = [*places, (str(error.filename), error.lineno)], error.msg
    folder = active_study() / layout.CUSTOM
    custom_places = [
        f"{Path(file).resolve().relative_to(folder.parent).as_posix()}, line {line}: "
        for file, line in places
        if Path(file).resolve().is_relative_to(folder)
    ]
    return f"{''.join(custom_places[-1:])}{type(error).__name__}: {message}"


class _Package:
    """An import finder that looks for `custom` in the active study, not the working folder."""

    @staticmethod
    def find_spec(name: str, *_: object, **__: object) -> ModuleSpec | None:
        """Return the spec of the active study's `custom` package, or None for other names."""
        return PathFinder.find_spec(name, [str(_study)]) if name == layout.CUSTOM.name else None


def _unload_custom_modules() -> None:
    """Set aside the active study's custom modules, and remove its folders from `sys.path`.

    Every study's package is called `custom`, so the next study would otherwise get this one's code.
    """
    folder = f"{_study / layout.CUSTOM}{os.sep}"
    custom_modules = [
        name
        for name, module in list(sys.modules.items())
        if _is_custom_module(name, module, folder)
    ]
    _set_aside[_study] = {name: sys.modules.pop(name) for name in custom_modules}
    sys.path[:] = [entry for entry in sys.path if entry not in _added_paths]
    _added_paths.clear()
    importlib.invalidate_caches()


def _is_custom_module(name: str, module: ModuleType, folder: str) -> bool:
    """Return whether a module belongs to the `custom` package or was loaded from `folder`."""
    # Read `__dict__` directly, since asking a lazy module for an attribute would import it.
    file = str(getattr(module, "__dict__", {}).get("__file__"))
    package = name.partition(".")[0]
    return package == layout.CUSTOM.name or file.startswith(folder)
