"""The installed versions of Établi and of libraries."""

import ast
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

DISTRIBUTION = "etabli"
EXTRAS = ("transformers",)
# Looking any other up reads the file list of every installed package.
ALWAYS_THERE = {
    *sys.stdlib_module_names,
    "custom",
    "etabli",
    "pipeline",
    "numpy",
    "pandas",
    "scipy",
    "sklearn",
}


def required_libraries() -> list[str]:
    required = [one for one in metadata.requires(DISTRIBUTION) or [] if "extra ==" not in one]
    names = [DISTRIBUTION, *sorted(re.split(r"[^\w.-]", one)[0] for one in required)]
    return names + [name for name in EXTRAS if find_spec(name)]


def installed_versions(names: Iterable[str] | None = None) -> dict[str, str]:
    versions = {}
    for name in required_libraries() if names is None else names:
        with suppress(metadata.PackageNotFoundError):  # an extra
            # A local part, such as torch's +cpu, names a build that no index has under that name.
            versions[name] = metadata.version(name).partition("+")[0]
    return versions


def libraries_of(modules: Iterable[str]) -> list[str]:
    """The installed distributions that hold these modules."""
    tops = {re.split("[.:]", module)[0] for module in modules} - ALWAYS_THERE
    names = (name for top in tops for name in _distributions().get(top, []))
    return sorted({re.sub(r"[-_.]+", "-", name).lower() for name in names})


def imports_in(folder: Path) -> set[str]:
    """The modules that its code names, read without running it."""
    modules: set[str] = set()
    for file in folder.rglob("*.py"):
        with suppress(SyntaxError, ValueError):  # the stage that imports it says what is wrong
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.Import):
                    modules |= {alias.name for alias in node.names}
                elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                    modules.add(node.module)
    return modules


@cache
def _distributions() -> dict[str, list[str]]:
    return dict(metadata.packages_distributions())
