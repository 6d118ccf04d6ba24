"""One package for each family of problems: how its data is prepared, fitted and scored."""

from pkgutil import resolve_name

from etabli.core import layout
from etabli.core.custom_code import allow_custom_code
from etabli.core.errors import prefix_errors
from etabli.data.plan import Plan
from etabli.engine.checks import check_settings
from etabli.engine.task import Task
from etabli.settings.declarations import TASKS
from etabli.settings.sections import Settings


def create_task(study: Settings | Plan) -> Task:
    """Create the `Task` of a study, in its variant for several targets if that is needed."""
    declaration = TASKS[study.task]
    import_path = (
        study.has_several_targets and declaration.for_several_targets
    ) or declaration.path
    task: Task = resolve_name(import_path)()
    return task


def create_checked_task(settings: Settings) -> Task:
    """Return the study's task, after raising an error for any setting that it rejects.

    This also makes the study's custom/ code importable and registers the user's metrics.
    """
    # An estimator, a reducer or an environment may be defined in the study's custom/ folder.
    allow_custom_code(settings.folder)
    task = create_task(settings)
    with prefix_errors(str(layout.PARAMS)):
        check_settings(task, settings)
    return task
