"""A study's pins stand in for the code: when a version changes, the stages run again."""

from pathlib import Path

from etabli.core import layout
from etabli.core.errors import listing
from etabli.core.files import write_text
from etabli.core.terminal import say
from etabli.core.versions import installed_versions, required_libraries
from etabli.models.catalogue import CATALOGUE
from etabli.models.libraries import code_named, foreign_libraries
from etabli.settings.sections import Settings

HEADING = "# The versions that made this study's results. `etabli run` keeps them up to date.\n"


def _versions(study: Path, settings: Settings) -> dict[str, str]:
    paths = code_named(settings)
    paths += filter(None, [settings.data.environment])
    extras = [name for path in paths if path in CATALOGUE for name in CATALOGUE[path].libraries]
    extras += ["transformers"] if settings.preprocess.text else []
    extras += ["rdkit"] if "molecule" in settings.data.types.values() else []
    return installed_versions([*required_libraries(), *foreign_libraries(paths, study), *extras])


def write_pins(study: Path, settings: Settings) -> None:
    lines = [f"{name}=={version}\n" for name, version in _versions(study, settings).items()]
    write_text(study / layout.PINS, HEADING + "".join(lines))


def changed_pins(study: Path, settings: Settings) -> list[str]:
    if not (study / layout.PINS).exists():
        return []
    lines = (study / layout.PINS).read_text("utf-8").splitlines()
    pinned = dict(line.split("==", 1) for line in lines if "==" in line)
    return [
        f"{name} {pinned.get(name, 'unpinned')} → {version}"
        for name, version in _versions(study, settings).items()
        if pinned.get(name) != version
    ]


def update_pins(study: Path, settings: Settings) -> None:
    if changes := changed_pins(study, settings):
        say(f"The installed versions differ from {layout.PINS}: {listing(changes)}.")
        say("The pins are updated, and the models will be trained again.")
        write_pins(study, settings)
