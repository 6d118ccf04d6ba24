"""One module for each family of problems: how its data is prepared, fitted, chosen and scored."""

import importlib

from pipeline.config.settings import Settings
from pipeline.core import layout
from pipeline.core.errors import located
from pipeline.tasks.base import Task


def task_named(name: str) -> Task:
    task: Task = importlib.import_module(f"{__name__}.{name}").TASK
    return task


def checked_task(settings: Settings) -> Task:
    """The study's task, once it has accepted the settings."""
    task = task_named(settings.task)
    with located(str(layout.PARAMS)):
        task.check(settings)
    return task
