"""A study's own code and files, kept apart from those of other studies in the same process."""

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
from etabli.core.fingerprints import Stamps, stamps

_study = Path()
_added_paths: list[str] = []
# Kept, so that a study that is at work again has the very classes of its loaded models.
_set_aside: dict[Path, dict[str, ModuleType]] = {}
_imported_from: dict[Path, Stamps] = {}


def study_at_work() -> Path:
    return _study.resolve()


def in_study(path: str | Path) -> Path:
    """A path from params.yaml, in the study whose model is at work."""
    return _study / path


def allow_custom_code(study: Path) -> None:
    """Make this study's `custom.module` and `module` importable, the latter behind all else."""
    global _study
    study = study.resolve()
    if study != _study:
        _withdraw()
        sys.modules.update(_set_aside.pop(study, {}))
        _study = study
    if (study / layout.CUSTOM).is_dir():
        IMPORTER.has_custom_code = True
        new = [str(one) for one in (study, study / layout.CUSTOM) if str(one) not in sys.path]
        sys.path += new
        _added_paths.extend(new)
        if _Package not in sys.meta_path:
            sys.meta_path.insert(0, _Package)


def forget_edited_code(study: Path) -> None:
    """A notebook outlives the edits of custom/, and would go on with what it first imported."""
    study = study.resolve()
    now = stamps(study / layout.CUSTOM)
    if _imported_from.setdefault(study, now) != now:
        if study == _study:
            _withdraw()
        _set_aside.pop(study, None)
        _imported_from[study] = now


def imported(path: str) -> Any:
    """What an import path in the settings names."""
    module, _, name = path.rpartition(".")
    try:
        return getattr(importlib.import_module(module), name)
    except (
        Exception,
        SystemExit,
    ) as error:  # the module may be the user's own, and fail in any way
        raise EtabliError(
            f"can't import {path} ({described(error)}). Install its package, "
            f"or put your module in custom/ and write custom.module.{name}."
        ) from None


def described(error: BaseException) -> str:
    """The fault, with the last line of the user's own code that it passed through."""
    places = [(one.filename, one.lineno) for one in traceback.extract_tb(error.__traceback__)]
    message = str(error)
    if isinstance(error, SyntaxError):
        places, message = [*places, (str(error.filename), error.lineno)], error.msg
    folder = study_at_work() / layout.CUSTOM
    own = [
        f"{Path(file).resolve().relative_to(folder.parent).as_posix()}, line {line}: "
        for file, line in places
        if Path(file).resolve().is_relative_to(folder)
    ]
    return f"{''.join(own[-1:])}{type(error).__name__}: {message}"


class _Package:
    """Finds `custom` in the study at work, though Python was started in another's folder."""

    @staticmethod
    def find_spec(name: str, *_: object, **__: object) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [str(_study)]) if name == layout.CUSTOM.name else None


def _withdraw() -> None:
    """Every study's package is called `custom`, so the last one's would pass for the next one's."""
    folder = f"{_study / layout.CUSTOM}{os.sep}"
    own = [name for name, module in list(sys.modules.items()) if _is_own(name, module, folder)]
    _set_aside[_study] = {name: sys.modules.pop(name) for name in own}
    sys.path[:] = [entry for entry in sys.path if entry not in _added_paths]
    _added_paths.clear()
    importlib.invalidate_caches()


def _is_own(name: str, module: ModuleType, folder: str) -> bool:
    # Through `__dict__`, since asking a lazy module for an attribute would import it.
    file = str(getattr(module, "__dict__", {}).get("__file__"))
    package = name.partition(".")[0]
    return package == layout.CUSTOM.name or file.startswith(folder)
