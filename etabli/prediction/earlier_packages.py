"""The package of a model of format 1 or 2, inferred from its files since it has no package.json."""

import pickletools
from pathlib import Path

from etabli.core import layout
from etabli.core.files import read_json
from etabli.core.sealed_code import code_digest
from etabli.core.versions import imports_in, installed_versions, libraries_of
from etabli.data.plan import Plan
from etabli.engine.package import Package, build_model_plan, list_file_libraries
from etabli.engine.trained import RECORD
from etabli.models.catalogue import CATALOGUE
from etabli.models.held_rows import WITHOUT_ROWS, data_travels_with_models
from etabli.models.libraries import FOR_PREDICTION, find_named_kinds

PLAIN_PACKAGES = (
    "builtins.",
    "collections.",
    "copyreg.",
    "etabli.",
    "numpy.",
    "pandas.",
    "pipeline.",
    "scipy.",
)


def infer_earlier_package(folder: Path, plan: Plan, study: Path, rows: int) -> Package:
    """Infer the `Package` of the model in `folder` from its training record and its pickles.

    `rows` is the number of its training rows, and `study` has the custom/ code that it may use.
    """
    record, (modules, texts) = read_json(folder / RECORD), _scan_pickles(folder)
    custom_modules = {
        layout.CUSTOM.name,
        *(entry.stem for entry in (study / layout.CUSTOM).glob("*")),
    }
    uses_custom = any(name.partition(".")[0] in custom_modules for name in modules) or any(
        text.startswith(f"{layout.CUSTOM}/") for text in texts
    )
    kinds = find_named_kinds([record["kind"], *texts], study if uses_custom else None)
    kinds += [CATALOGUE[record["kind"]]] if record["kind"] in CATALOGUE else []
    imports = modules | (imports_in(study / layout.CUSTOM) if uses_custom else set())
    libraries = {
        *FOR_PREDICTION,
        *libraries_of(imports),
        *list_file_libraries(folder, plan),
        "regex",
    }
    libraries.update(*(kind.libraries for kind in kinds))
    libraries.update(["torch", "transformers"] if "SentenceEncoder" in texts else [])
    is_unknown = any(
        not f"{module}.".startswith((*WITHOUT_ROWS, *PLAIN_PACKAGES)) for module in modules
    )
    holds_rows = data_travels_with_models(plan) or is_unknown or any(k.holds_rows for k in kinds)
    return Package(
        name=folder.name,
        kind=record["kind"],
        plan=build_model_plan(plan, record),
        requirements=installed_versions(sorted(libraries)),
        code=code_digest(study) if uses_custom else None,
        rows=rows if holds_rows else 0,
    )


def _scan_pickles(folder: Path) -> tuple[set[str], set[str]]:
    """Return the modules that a model's pickles import and their strings, without unpickling."""
    modules, texts = set[str](), set[str]()
    for file in folder.glob("model*.pkl"):
        memo: list[object] = []
        pushed: list[object] = [None, None]
        for operation, argument, _ in pickletools.genops(file.read_bytes()):
            if operation.name == "MEMOIZE":
                memo.append(pushed[-1])
            elif operation.name != "FRAME":
                if operation.name == "STACK_GLOBAL":
                    modules.add(str(pushed[0]))
                value = memo[argument or 0] if operation.name.endswith("GET") else argument
                pushed = [pushed[1], value]
                texts.update([value] if isinstance(value, str) else [])
    return modules, texts
