"""One module for each family: its opening words, its own figures and its report's sections."""

from importlib import import_module

from etabli.core.results import Results
from etabli.report.sections import Family
from etabli.settings.declarations import TASKS


def family_of(results: Results) -> Family:
    task = results.board["task"]
    has_several = TASKS[task].for_several_targets and "targets" in results.board
    family: Family = import_module(
        f"{__name__}.{'several_targets' if has_several else task}"
    ).FAMILY
    return family
