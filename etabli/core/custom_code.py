"""A study's own code and files, kept apart from those of other studies in the same process."""

import importlib
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from etabli.core import layout

_study = Path()
_added_paths: list[str] = []
# Kept, so that a study that is at work again has the very classes of its loaded models.
_set_aside: dict[Path, dict[str, ModuleType]] = {}


def study_at_work() -> Path:
    return _study.resolve()


def in_study(path: str) -> Path:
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
        new = [str(one) for one in (study, study / layout.CUSTOM) if str(one) not in sys.path]
        sys.path += new
        _added_paths.extend(new)
        if _Package not in sys.meta_path:
            sys.meta_path.insert(0, _Package)


class _Package:
    """Finds `custom` in the study at work, though Python was started in another's folder."""

    @staticmethod
    def find_spec(name: str, *_: object, **__: object) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [str(_study)]) if name == layout.CUSTOM.name else None


def _withdraw() -> None:
    """Every study's package is called `custom`, so the last one's would pass for the next one's."""
    own = [name for name, module in list(sys.modules.items()) if _is_own(name, module)]
    _set_aside[_study] = {name: sys.modules.pop(name) for name in own}
    sys.path[:] = [entry for entry in sys.path if entry not in _added_paths]
    _added_paths.clear()
    importlib.invalidate_caches()


def _is_own(name: str, module: ModuleType) -> bool:
    # Through `__dict__`, since asking a lazy module for an attribute would import it.
    file = str(getattr(module, "__dict__", {}).get("__file__"))
    package = name.partition(".")[0]
    return package == layout.CUSTOM.name or file.startswith(f"{_study / layout.CUSTOM}{os.sep}")
