"""A study's pins stand in for the code: when a version changes, the stages run again."""

from pathlib import Path

from etabli.core import layout
from etabli.core.errors import listing
from etabli.core.files import write_text
from etabli.core.terminal import say
from etabli.core.versions import installed_versions

HEADING = "# The versions that made this study's results. `etabli run` keeps them up to date.\n"


def write_pins(study: Path) -> None:
    lines = [f"{name}=={version}\n" for name, version in installed_versions().items()]
    write_text(study / layout.PINS, HEADING + "".join(lines))


def changed_pins(study: Path) -> list[str]:
    if not (study / layout.PINS).exists():
        return []
    lines = (study / layout.PINS).read_text("utf-8").splitlines()
    pinned = dict(line.split("==", 1) for line in lines if "==" in line)
    return [
        f"{name} {pinned.get(name, 'unpinned')} → {version}"
        for name, version in installed_versions().items()
        if pinned.get(name) != version
    ]


def update_pins(study: Path) -> None:
    if changes := changed_pins(study):
        say(f"The installed versions differ from {layout.PINS}: {listing(changes)}.")
        say("The pins are updated, and the models will be trained again.")
        write_pins(study)
