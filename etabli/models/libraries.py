"""The libraries that a study's models need."""

import re
from collections.abc import Iterable
from pathlib import Path

from etabli.compatibility.names import MEMBERS
from etabli.core import layout
from etabli.core.versions import imports_in, libraries_of
from etabli.models.catalogue import CATALOGUE, Kind
from etabli.models.factory import unwrap_chain
from etabli.settings.sections import ModelSettings, Reduce, Settings, Step

Part = ModelSettings | Reduce | Step

# Every model needs these to read a table or a data file, and to predict.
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


def list_model_parts(names: Iterable[str], settings: Settings) -> list[Part]:
    """List the settings of the named models, then those of the preprocessing steps and reducer."""
    preprocessing: list[Part] = [
        *settings.preprocess.steps,
        *filter(None, [settings.preprocess.reduce]),
    ]
    return [*(unwrap_chain(settings.models[name], settings.task) for name in names), *preprocessing]


def list_named_code(settings: Settings) -> list[str]:
    """List the kind or the import path of every model, step, reducer and custom metric."""
    kinds = [part.kind for part in list_model_parts(settings.models, settings)]
    return kinds + [metric.function for metric in settings.evaluate.metrics.values()]


def may_use_custom(parts: list[Part]) -> bool:
    """Tell whether any part may use the study's custom/ folder.

    Any import path may lead there, and so may a parameter such as `source`.
    """
    return any(part.kind not in CATALOGUE or _names_custom(part.params) for part in parts)


def _names_custom(value: object) -> bool:
    """Tell whether a value, or any value nested in it, is a path under custom/."""
    if isinstance(value, dict | list):
        return any(map(_names_custom, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and value.startswith(f"{layout.CUSTOM}/")


def find_imported_libraries(paths: Iterable[str], study: Path) -> list[str]:
    """List the libraries that these import paths use, directly or through the code in custom/."""
    modules = {path for path in paths if path not in CATALOGUE}
    custom_modules = {
        layout.CUSTOM.name,
        *(entry.stem for entry in (study / layout.CUSTOM).glob("*")),
    }
    if any(module.partition(".")[0].partition(":")[0] in custom_modules for module in modules):
        modules |= imports_in(study / layout.CUSTOM)
    return libraries_of(modules)


def list_prediction_libraries(parts: list[Part], study: Path) -> list[str]:
    """List, in alphabetical order, the libraries that a model needs in order to predict.

    `parts` are its estimators, reducer and steps. Imports of the study's custom/ code count too.
    """
    libraries = {*FOR_PREDICTION, *find_imported_libraries((part.kind for part in parts), study)}
    kinds = [CATALOGUE[part.kind] for part in parts if part.kind in CATALOGUE]
    if len(kinds) < len(parts):  # an import path may name or use one of Établi's estimators
        kinds += find_named_kinds([part.kind for part in parts], study)
    return sorted(libraries.union(*(kind.libraries for kind in kinds)))


def find_named_kinds(texts: Iterable[str], study: Path | None) -> list[Kind]:
    """List the kinds whose estimator class is named in these texts or in the study's custom/."""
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
