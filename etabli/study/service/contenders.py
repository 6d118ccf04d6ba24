"""`etabli compare`: from what the user names to two models."""

import subprocess
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from etabli.core import layout
from etabli.core.errors import EtabliError, choices, located
from etabli.core.terminal import plain_warnings
from etabli.data.modality import NewRows
from etabli.engine.refit import current_refit
from etabli.engine.selection import Selection
from etabli.prediction.comparing.contest import Contender
from etabli.prediction.comparing.verdict import compare_models
from etabli.prediction.pieces import read_options_for
from etabli.settings.loader import read_params
from etabli.settings.sections import BEST, CHAMPION, Settings
from etabli.study.dvc.storage import restore_revision

AT_A_REVISION = (layout.SELECTION, layout.TRAINED, layout.PLAN.parent, layout.TRAIN.parent)
IF_PRESENT = (layout.PARAMS, layout.CUSTOM, layout.REFIT, layout.REFERENCE)


def compare_named(
    study: Path, a: str | None, b: str | None, data: NewRows | None, assignments: list[str]
) -> dict[str, Any]:
    settings, options = read_params(study), read_options_for(assignments, study)
    with ExitStack() as stack, plain_warnings():
        # A refit has learned from the test rows, so it takes part only on other data.
        first, second = (
            _contender(name, settings, data is not None, stack) for name in (a, b or CHAMPION)
        )
        found = compare_models(first, second, settings, data, options)
    if data is None and current_refit(study):
        found["notes"].append("On the test, the study's models are taken from before their refit.")
    return found


def _contender(name: str | None, settings: Settings, refit: bool, stack: ExitStack) -> Contender:
    if name is None or name in (models := [*Selection.load(settings.folder).models, BEST]):
        return Contender.of_study(settings.folder, name, refit)
    if name == CHAMPION:
        return _champion(settings, stack)
    words = ["git", "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"]
    commit = subprocess.run(
        words, cwd=settings.folder, capture_output=True, text=True
    ).stdout.strip()
    if not commit:
        raise EtabliError(
            f"{name!r} is no model and no git revision. {choices(name, [*models, CHAMPION])}"
        )
    folder = Path(stack.enter_context(TemporaryDirectory()))
    with located(name):
        restore_revision(settings.folder, commit, AT_A_REVISION, IF_PRESENT, folder)
        return Contender.of_study(folder, None, refit, f" at {name}")


def _champion(settings: Settings, stack: ExitStack) -> Contender:
    from etabli.tracking.champion import as_contender, champion_version
    from etabli.tracking.store import open_store

    with open_store(settings.tracking, settings.folder) as store:
        if not (version := champion_version(store, settings.tracking)):
            raise EtabliError("there is no champion yet. `etabli promote` makes one.")
        return stack.enter_context(as_contender(version))
