"""`etabli compare`: find the two models that the user names, and compare them."""

import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from etabli.core import layout
from etabli.core.errors import EtabliError, choices, prefix_errors
from etabli.core.terminal import plain_warnings
from etabli.data.modality import NewRows
from etabli.engine.refit import load_current_refit
from etabli.engine.selection import Selection
from etabli.prediction.comparing.contest import Contender
from etabli.prediction.comparing.verdict import compare_models
from etabli.prediction.pieces import make_read_options
from etabli.settings.loader import read_params
from etabli.settings.sections import BEST, CHAMPION, Settings
from etabli.study.dvc.storage import restore_revision
from etabli.study.history.restoring import open_history
from etabli.study.history.results import History
from etabli.study.history.wording import name_result

AT_A_REVISION = (layout.SELECTION, layout.TRAINED, layout.PLAN.parent, layout.TRAIN.parent)
IF_PRESENT = (layout.PARAMS, layout.CUSTOM, layout.REFIT, layout.REFERENCE)


def compare_named(
    study: Path, a: str | None, b: str | None, data: NewRows | None, assignments: list[str]
) -> dict[str, Any]:
    """Compare two named models, by default the best and the champion, and return the result."""
    settings, options = read_params(study), make_read_options(assignments, study)
    with ExitStack() as stack, plain_warnings():
        # A refitted model was trained on the test rows, so it is used only when `data` is given.
        first, second = (
            _load_contender(name, settings, data is not None, stack) for name in (a, b or CHAMPION)
        )
        comparison = compare_models(first, second, settings, data, options)
    if data is None:
        with suppress(EtabliError):  # a folder outside git has no history
            History(study).count_look()
    if data is None and load_current_refit(study):
        comparison["notes"].append(
            "The refit was trained on the test rows, so the study's models are compared as they "
            "were before it. To compare the refit, pass newer rows with --data."
        )
    return comparison


def _load_contender(
    name: str | None, settings: Settings, refit: bool, stack: ExitStack
) -> Contender:
    """Load the model that a name stands for: the study's, the champion, or an earlier best.

    Any temporary files are kept until `stack` is closed.
    """
    if name is None or name in (models := [*Selection.load(settings.folder).models, BEST]):
        return Contender.of_study(settings.folder, name, refit)
    if name == CHAMPION:
        return _load_champion(settings, stack)
    command = ["git", "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"]
    commit = subprocess.run(
        command, cwd=settings.folder, capture_output=True, text=True
    ).stdout.strip()
    where = f" at {name}"
    with suppress(EtabliError):
        if (entry := open_history(settings.folder).find(name)) and entry["best"]:
            commit, where = entry["commit"], f" of {name_result(entry)}"
    if not commit:
        raise EtabliError(
            f"{name!r} is not a model, a result of `etabli history` or a git revision. "
            + choices(name, [*models, CHAMPION])
        )
    folder = Path(stack.enter_context(TemporaryDirectory()))
    with prefix_errors(name):
        restore_revision(settings.folder, commit, AT_A_REVISION, IF_PRESENT, folder)
        return Contender.of_study(folder, None, refit, where)


def _load_champion(settings: Settings, stack: ExitStack) -> Contender:
    """Download and load the champion. Raise EtabliError if there is none."""
    from etabli.tracking.champion import champion_version, open_as_contender
    from etabli.tracking.store import open_store

    with open_store(settings.tracking, settings.folder) as store:
        if not (version := champion_version(store, settings.tracking)):
            raise EtabliError("there is no champion yet. `etabli promote` makes one.")
        return stack.enter_context(open_as_contender(version))
