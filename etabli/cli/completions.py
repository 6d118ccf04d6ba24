"""The words that the shell offers when Tab is pressed. Typer filters them by what was typed."""

from contextlib import suppress

from etabli.core import layout
from etabli.core.files import load_yaml
from etabli.settings.declarations import TASKS
from etabli.study import interface


def models() -> list[str]:
    """List the models of the current study, or none if its params.yaml can't be read."""
    with suppress(Exception):  # outside a study, or in one that is being edited
        params = interface.Study.around().folder / layout.PARAMS
        return list(map(str, load_yaml(params.read_bytes())["models"]))
    return []


def contenders() -> list[str]:
    """List what --model accepts: the study's models, best and champion."""
    return [*models(), "best", "champion"]


def tasks() -> list[str]:
    """List the names of the tasks."""
    return list(TASKS)


def kinds(incomplete: str) -> list[str]:
    """List the ways to complete a comma-separated list of kinds with one more kind."""
    from etabli.models.catalogue import CATALOGUE

    before, comma, _ = incomplete.rpartition(",")
    return [before + comma + kind for kind in CATALOGUE]


def examples() -> list[str]:
    """List the names of the examples."""
    return list(interface.examples())
