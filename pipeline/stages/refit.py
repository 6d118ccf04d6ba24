"""The `refit` stage: once the best model is scored, fit it again on all labelled rows."""

from etabli.core import layout
from etabli.core.files import empty_folder
from etabli.core.phrases import name_refitted_model
from etabli.core.terminal import say
from etabli.engine.refit import refit_best
from etabli.settings.sections import Settings
from etabli.tasks import create_checked_task
from pipeline.stages import run


def refit(settings: Settings) -> None:
    """Refit the best model on the training and test rows, if `deploy.refit` is set.

    Otherwise, empty models/refit/.
    """
    task = create_checked_task(settings)
    if not settings.deploy.refit:
        empty_folder(settings.folder / layout.REFIT)
        return
    say(f"Predictions now come from {name_refitted_model(*refit_best(task, settings))}.")


if __name__ == "__main__":
    run(refit)
