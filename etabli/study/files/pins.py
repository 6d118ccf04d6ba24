"""pins.txt, the list of versions that the stages depend on instead of the code itself.

When a version that affects the study's results changes, so does the file, and the stages run again.
"""

from pathlib import Path

from etabli.core import layout, versions
from etabli.core.errors import listing
from etabli.core.files import write_text
from etabli.core.fingerprints import files_in
from etabli.core.terminal import say
from etabli.models.catalogue import CATALOGUE
from etabli.models.libraries import find_imported_libraries, find_named_kinds, list_named_code
from etabli.settings.sections import Settings

HEADING = "# The versions that made this study's results. `etabli run` keeps them up to date.\n"
WITHOUT_READER = (".parquet", ".json", ".jsonl", ".gitkeep")


def _libraries_in_use(study: Path, settings: Settings) -> set[str]:
    """Return the libraries that compute this study's results, judging by its settings and files."""
    data, models = settings.data, settings.models.values()
    paths = [*list_named_code(settings), *filter(None, [data.environment])]
    kinds = [CATALOGUE[path] for path in paths if path in CATALOGUE]
    import_paths = [path for path in paths if path not in CATALOGUE]
    kinds += find_named_kinds(import_paths, study) if import_paths else []
    used = {*versions.ALWAYS_COMPUTING, *find_imported_libraries(paths, study)}
    used.update(*(kind.libraries for kind in kinds))
    has_networks = any("networks" in module for kind in kinds for module in kind.imports)
    is_private, suffixes = any(model.privacy for model in models), _data_suffixes(study)
    conditions: dict[tuple[str, ...], object] = {
        ("beautifulsoup4",): suffixes - {*WITHOUT_READER},  # it detects a text's encoding
        versions.READERS: suffixes - {*WITHOUT_READER, ".csv", ".tsv", ".txt"},
        versions.NETWORKS: has_networks or is_private or "torch" in used,
        ("duckdb",): data.query or data.events or data.where or data.derive,
        ("gymnasium", "pygame-ce"): data.environment,
        ("optuna",): any(model.search for model in models),
        ("opacus",): is_private,
        ("fairlearn",): any(model.fairness for model in models),
        ("torch", "transformers"): settings.preprocess.text,
        ("rdkit",): "molecule" in data.types.values(),
        ("networkx",): suffixes & {".graphml", ".gml"} or "graph" in data.types.values(),
    }
    return used.union(*(names for names, is_used in conditions.items() if is_used))


def _data_suffixes(study: Path) -> set[str]:
    """Return the suffixes of the files in data/raw/, using the name of a file that has none."""
    return {file.suffix.lower() or file.name for file in files_in(study / layout.RAW)}


def _current_versions(names: set[str]) -> dict[str, str]:
    """Return the version of Établi, then those of these libraries that are installed."""
    others = versions.installed_versions(sorted(names - {versions.DISTRIBUTION}))
    return {versions.DISTRIBUTION: versions.etabli_version()} | others


def write_pins(study: Path, settings: Settings) -> None:
    """Write the installed versions to pins.txt.

    Libraries that are not in use yet are pinned too, so that adding a model retrains no other.
    """
    pinned = _current_versions({*versions.COMPUTING, *_libraries_in_use(study, settings)})
    lines = [f"{name}=={version}\n" for name, version in pinned.items()]
    write_text(study / layout.PINS, HEADING + "".join(lines))


def read_pins(study: Path) -> dict[str, str]:
    """Return the pinned version of each library, or an empty dict if there is no pins.txt."""
    file = study / layout.PINS
    lines = file.read_text("utf-8").splitlines() if file.exists() else []
    return dict(line.split("==", 1) for line in lines if "==" in line)


def changed_pins(study: Path, settings: Settings) -> list[str]:
    """Return "name old → new" for each library in use whose version differs from its pin."""
    if not (study / layout.PINS).exists():
        return []
    pinned = read_pins(study)
    return [
        f"{name} {pinned.get(name, 'unpinned')} → {version}"
        for name, version in _current_versions(_libraries_in_use(study, settings)).items()
        if pinned.get(name) != version
    ]


def update_pins(study: Path, settings: Settings) -> None:
    """Rewrite pins.txt, and tell the user, if the version of a library in use has changed."""
    if changes := changed_pins(study, settings):
        say(f"The installed versions differ from {layout.PINS}: {listing(changes)}.")
        say("The pins are updated, and the models will be trained again.")
        write_pins(study, settings)
