"""Write what each model's search steers by, and its share of the budget.

DVC retrains only those whose file changes.
"""

from etabli.core import layout
from etabli.core.errors import located
from etabli.core.files import empty_folder, write_json
from etabli.settings.aims import aim_of
from etabli.settings.sections import Settings
from pipeline.stages import run


def aim(settings: Settings) -> None:
    study = settings.folder
    if settings.validation.budget:
        settings = _within_budget(settings)
    empty_folder(study / layout.AIMS)
    for name, model in settings.models.items():
        stated = aim_of(name, settings).model_dump(exclude_defaults=True)
        if settings.validation.budget:
            stated["model"] = model.model_dump(exclude_defaults=True)
        write_json(study / layout.AIMS / f"{name}.json", stated)


def _within_budget(settings: Settings) -> Settings:
    from etabli.engine.budget import within_budget
    from etabli.engine.checks import check_models
    from etabli.engine.training_set import TrainingSet
    from etabli.tasks import checked_task

    task, training = checked_task(settings), TrainingSet.load(settings.folder)
    with located(str(layout.PARAMS)):
        check_models(task, settings, training)  # only sound parameters can be counted
        return within_budget(settings, training)


if __name__ == "__main__":
    run(aim)
