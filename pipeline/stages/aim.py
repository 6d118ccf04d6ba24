"""The `aim` stage: write each model's tuning objective and its share of the time budget.

Each model has its own file, so DVC retrains only the models whose file changes.
"""

from etabli.core import layout
from etabli.core.errors import prefix_errors
from etabli.core.files import empty_folder, read_json, write_json
from etabli.settings.aims import select_search_settings
from etabli.settings.sections import Settings
from pipeline.stages import run


def aim(settings: Settings) -> None:
    """Write a file for each model with the `evaluate` settings that its search optimises for.

    With a time budget, the file also has the model's settings, adjusted to that budget. No model
    is trained on a feature that reads the future: the run stops here.
    """
    study = settings.folder
    if read_json(study / layout.PLAN).get("future_features"):
        from etabli.data.audit.looking_ahead import refuse_future_features
        from etabli.data.plan import Plan

        refuse_future_features(Plan.load(study), settings.evaluate.accept)
    if settings.validation.budget:
        settings = _fit_to_budget(settings)
    empty_folder(study / layout.AIMS)
    for name, model in settings.models.items():
        model_aim = select_search_settings(name, settings).model_dump(exclude_defaults=True)
        if settings.validation.budget:
            model_aim["model"] = model.model_dump(exclude_defaults=True)
        write_json(study / layout.AIMS / f"{name}.json", model_aim)


def _fit_to_budget(settings: Settings) -> Settings:
    """Return the settings with each model's work adjusted to `validation.budget`."""
    from etabli.engine.budget import apply_budget
    from etabli.engine.checks import check_models
    from etabli.engine.training_set import TrainingSet
    from etabli.tasks import create_checked_task

    task, training = create_checked_task(settings), TrainingSet.load(settings.folder)
    with prefix_errors(str(layout.PARAMS)):
        check_models(task, settings, training)  # estimating the cost needs valid parameters
        return apply_budget(settings, training)


if __name__ == "__main__":
    run(aim)
