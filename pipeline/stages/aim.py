"""Write what each model's search steers by. DVC retrains only those whose file changes."""

from etabli.core import layout
from etabli.core.files import empty_folder, write_json
from etabli.settings.aims import aim_of
from etabli.settings.sections import Settings
from pipeline.stages import run


def aim(settings: Settings) -> None:
    empty_folder(layout.AIMS)
    for name in settings.models:
        stated = aim_of(name, settings).model_dump(exclude_defaults=True)
        write_json(layout.AIMS / f"{name}.json", stated)


if __name__ == "__main__":
    run(aim)
