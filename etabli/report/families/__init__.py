"""One module for each task, which gives its own figures and the sections of its report."""

from importlib import import_module

from etabli.core.results import Results
from etabli.report.sections import Family
from etabli.settings.declarations import TASKS


def find_family(results: Results) -> Family:
    """Return the report's Family for the study's task, or the one for several targets."""
    task = results.board["task"]
    has_several = TASKS[task].for_several_targets and "targets" in results.board
    family: Family = import_module(
        f"{__name__}.{'several_targets' if has_several else task}"
    ).FAMILY
    return family
