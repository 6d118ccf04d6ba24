"""One package for each family of problems: how its data is prepared, fitted and scored."""

from pathlib import Path
from pkgutil import resolve_name

from etabli.core import layout
from etabli.core.custom_code import allow_custom_code
from etabli.core.errors import located
from etabli.data.plan import Plan
from etabli.engine.task import Task
from etabli.settings.sections import Settings
from etabli.settings.task_names import FOR_SEVERAL_TARGETS, TASKS


def task_of(study: Settings | Plan) -> Task:
    paths = TASKS | (FOR_SEVERAL_TARGETS if study.has_several_targets else {})
    task: Task = resolve_name(paths[study.task])()
    return task


def checked_task(settings: Settings) -> Task:
    """The study's task, once it has accepted the settings."""
    allow_custom_code(Path())  # an estimator, a reducer or an environment may be the user's own
    task = task_of(settings)
    with located(str(layout.PARAMS)):
        task.check(settings)
    return task
