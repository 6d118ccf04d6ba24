"""One package for each family of problems: how its data is prepared, fitted and scored."""

from pathlib import Path
from pkgutil import resolve_name

from etabli.core import layout
from etabli.core.custom_code import allow_custom_code
from etabli.core.errors import located
from etabli.engine.task import Task
from etabli.settings.sections import Settings
from etabli.settings.task_names import TASKS


def task_named(name: str) -> Task:
    task: Task = resolve_name(TASKS[name])()
    return task


def checked_task(settings: Settings) -> Task:
    """The study's task, once it has accepted the settings."""
    allow_custom_code(Path())  # an estimator, a reducer or an environment may be the user's own
    task = task_named(settings.task)
    with located(str(layout.PARAMS)):
        task.check(settings)
    return task
