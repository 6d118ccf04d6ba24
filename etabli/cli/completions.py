"""What the shell offers at a Tab. Typer keeps those that start with what was typed."""

from contextlib import suppress

from etabli.core import layout
from etabli.core.files import load_yaml
from etabli.settings.declarations import TASKS
from etabli.study import interface


def models() -> list[str]:
    with suppress(Exception):  # outside a study, or in one that is being edited
        params = interface.Study.around().folder / layout.PARAMS
        return list(map(str, load_yaml(params.read_bytes())["models"]))
    return []


def contenders() -> list[str]:
    return [*models(), "best", "champion"]


def tasks() -> list[str]:
    return list(TASKS)


def kinds(incomplete: str) -> list[str]:
    from etabli.models.catalogue import CATALOGUE

    before, comma, _ = incomplete.rpartition(",")
    return [before + comma + kind for kind in CATALOGUE]


def examples() -> list[str]:
    return list(interface.examples())
