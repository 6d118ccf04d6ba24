"""The libraries that a study's models need."""

import re
from collections.abc import Iterable
from pathlib import Path

from etabli.compatibility.names import MEMBERS
from etabli.core import layout
from etabli.core.versions import imports_in, libraries_of
from etabli.models.catalogue import CATALOGUE, Kind
from etabli.models.factory import unchained
from etabli.settings.sections import ModelSettings, Reduce, Settings, Step

Part = ModelSettings | Reduce | Step

# For any model to read a table or a file of one, and to answer.
FOR_PREDICTION = (
    "beautifulsoup4",
    "numpy",
    "pandas",
    "pyarrow",
    "pydantic",
    "python-calamine",
    "pyyaml",
    "scikit-learn",
    "scipy",
    "threadpoolctl",
    "yamlcore",
)


def parts_of(names: Iterable[str], settings: Settings) -> list[Part]:
    """These models, and the steps and the reducer in front of them."""
    before: list[Part] = [*settings.preprocess.steps, *filter(None, [settings.preprocess.reduce])]
    return [*(unchained(settings.models[name], settings.task) for name in names), *before]


def code_named(settings: Settings) -> list[str]:
    """The kind or the import path of every model, step, reducer and metric."""
    kinds = [part.kind for part in parts_of(settings.models, settings)]
    return kinds + [metric.function for metric in settings.evaluate.metrics.values()]


def may_use_custom(parts: list[Part]) -> bool:
    """An import path may lead there, and so may a parameter such as a source."""
    return any(part.kind not in CATALOGUE or _names_custom(part.params) for part in parts)


def _names_custom(value: object) -> bool:
    if isinstance(value, dict | list):
        return any(map(_names_custom, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and value.startswith(f"{layout.CUSTOM}/")


def foreign_libraries(paths: Iterable[str], study: Path) -> list[str]:
    """Those that these import paths lead to, directly or through the user's own code."""
    modules = {path for path in paths if path not in CATALOGUE}
    own = {layout.CUSTOM.name, *(one.stem for one in (study / layout.CUSTOM).glob("*"))}
    if any(module.partition(".")[0].partition(":")[0] in own for module in modules):
        modules |= imports_in(study / layout.CUSTOM)
    return libraries_of(modules)


def to_predict_with(parts: list[Part], study: Path) -> list[str]:
    libraries = {*FOR_PREDICTION, *foreign_libraries((part.kind for part in parts), study)}
    kinds = [CATALOGUE[part.kind] for part in parts if part.kind in CATALOGUE]
    if len(kinds) < len(parts):  # an import path may lead to an estimator of ours, or build on one
        kinds += kinds_named([part.kind for part in parts], study)
    return sorted(libraries.union(*(kind.libraries for kind in kinds)))


def kinds_named(texts: Iterable[str], study: Path | None) -> list[Kind]:
    """List the kinds whose estimators these texts name, or the code in the study's custom/."""
    files = (study / layout.CUSTOM).rglob("*.py") if study else ()
    code = [file.read_text("utf-8", "replace") for file in files]
    words = set(re.findall(r"\w+", " ".join([*code, *texts])))
    words |= {
        new.rpartition(".")[2] for old, new in MEMBERS.items() if old.rpartition(".")[2] in words
    }
    return [
        kind
        for kind in CATALOGUE.values()
        if any(path.rpartition(".")[2] in words for path in kind.estimators.values())
    ]
