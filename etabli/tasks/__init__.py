"""One package for each family of problems: how its data is prepared, fitted and scored."""

from pkgutil import resolve_name

from etabli.core import layout
from etabli.core.custom_code import allow_custom_code
from etabli.core.errors import located
from etabli.data.plan import Plan
from etabli.engine.checks import check_settings
from etabli.engine.task import Task
from etabli.settings.declarations import TASKS
from etabli.settings.sections import Settings


def task_of(study: Settings | Plan) -> Task:
    declared = TASKS[study.task]
    path = (study.has_several_targets and declared.for_several_targets) or declared.path
    task: Task = resolve_name(path)()
    return task


def checked_task(settings: Settings) -> Task:
    """The study's task, once it has accepted the settings."""
    allow_custom_code(
        settings.folder
    )  # an estimator, a reducer or an environment may be the user's own
    task = task_of(settings)
    with located(str(layout.PARAMS)):
        check_settings(task, settings)
    return task
