"""Models logged in format 1 carry a copy of that release, which MLflow puts first on the path.

Imported, the copy would pass for the installed package from then on: it can't open today's studies,
and would load its own `custom` package in place of theirs.
"""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from etabli.compatibility.names import PACKAGE

INSTALLED = Path(__file__).parents[2]
MARK_OF_A_COPY = "prediction/pyfunc.py"  # which a user's own package of that name lacks


class _InstalledFirst:
    @staticmethod
    def find_spec(name: str, *_: object, **__: object) -> ModuleSpec | None:
        found = PathFinder.find_spec(name) if name == PACKAGE else None
        if found and found.origin and (Path(found.origin).parent / MARK_OF_A_COPY).is_file():
            return PathFinder.find_spec(name, [str(INSTALLED)])
        return None


def prefer_installed_code() -> None:
    if _InstalledFirst not in sys.meta_path:
        sys.meta_path.insert(0, _InstalledFirst)
