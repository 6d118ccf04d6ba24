"""The installed versions of Établi and of libraries."""

import ast
import hashlib
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from etabli.core.fingerprints import files_in

DISTRIBUTION = "etabli"
# The code and the libraries that can change a model or a score. Others only print, log or draw.
COMPUTING_CODE = (
    *(f"etabli/{part}" for part in ("compatibility", "core", "settings", "data", "execution")),
    *(f"etabli/{part}" for part in ("metrics", "estimators", "models", "engine", "tasks")),
)
ALWAYS_COMPUTING = ("lightgbm", "numpy", "pandas", "pyarrow", "regex", "scikit-learn", "scipy")
READERS = ("beautifulsoup4", "liac-arff", "pillow", "pyreadstat", "python-calamine", "soundfile")
NETWORKS = ("safetensors", "torch")
COMPUTING = (*ALWAYS_COMPUTING, *READERS, *NETWORKS, "duckdb", "optuna")
COMPUTING_EXTRAS = (
    "chronos-forecasting",
    "fairlearn",
    "gymnasium",
    "implicit",
    "networkx",
    "opacus",
    "rdkit",
    "statsforecast",
    "torch-geometric",
    "transformers",
)
# These modules need no lookup. Looking up any other reads the file list of every installed package.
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


def installed_versions(names: Iterable[str]) -> dict[str, str]:
    """Return the version of each of these distributions, leaving out those not installed."""
    versions = {}
    for name in names:
        with suppress(metadata.PackageNotFoundError):  # an optional library may be absent
            # A local part, such as torch's +cpu, names a build that no index has under that name.
            versions[name] = metadata.version(name).partition("+")[0]
    return versions


def _source_digest(*folders: str) -> str:
    """Return a hash of the source files in these folders of Établi, ignoring line endings."""
    root, total = Path(__file__).parents[2], hashlib.sha256()
    for file in files_in(*(root / folder for folder in folders)):
        if file.suffix in (".py", ".html", ".css"):
            total.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return total.hexdigest()[:12]


@cache
def etabli_version() -> str:
    """Return Établi's version, followed by "+" and a hash of the code that computes results."""
    return f"{metadata.version(DISTRIBUTION)}+{_source_digest(*COMPUTING_CODE, 'pipeline/stages')}"


def computing_versions() -> dict[str, str]:
    """Return the versions of Établi and of each installed library that can change a result."""
    return {DISTRIBUTION: etabli_version()} | installed_versions([*COMPUTING, *COMPUTING_EXTRAS])


def drawing_digest() -> str:
    """Return a text that changes whenever the code or the libraries of the report change."""
    return "-".join(
        [_source_digest("etabli/report"), *installed_versions(["jinja2", "matplotlib"]).values()]
    )


def libraries_of(modules: Iterable[str]) -> list[str]:
    """Return the installed distributions that provide these modules, except ALWAYS_THERE."""
    packages = {re.split("[.:]", module)[0] for module in modules} - ALWAYS_THERE
    names = (name for package in packages for name in _distributions().get(package, []))
    return sorted({re.sub(r"[-_.]+", "-", name).lower() for name in names})


def imports_in(folder: Path) -> set[str]:
    """Return the modules that the Python files in a folder import, without running the files."""
    modules: set[str] = set()
    for file in folder.rglob("*.py"):
        with suppress(SyntaxError, ValueError):  # the stage that imports it reports the error
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.Import):
                    modules |= {alias.name for alias in node.names}
                elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                    modules.add(node.module)
    return modules


@cache
def _distributions() -> dict[str, list[str]]:
    """Return, for each top-level module, the installed distributions that provide it."""
    return dict(metadata.packages_distributions())
