"""A folder that stands alone, with its own requirements and a script."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from etabli.core import layout
from etabli.core.errors import EtabliError
from etabli.core.files import write_text
from etabli.core.fingerprints import files_in
from etabli.core.versions import installed_versions
from etabli.prediction.bundle import copy_package, write_bundle
from etabli.prediction.stored_model import StoredModel
from etabli.settings.sections import Settings

SCRIPT, REQUIREMENTS = "predict.py", "requirements.txt"
FOR_FILES = ("liac-arff", "xlsxwriter")  # the small libraries of formats that no request comes in
ANSWERS = "new.csv -o answers.csv", "`model.predict(rows)` or `model.predict_table(rows)`"
FORECASTS = "[--history newer.csv] [--future known.csv] -o next.csv", "`model.forecast()`"
SCRIPT_TEXT = '''\
"""A model that was exported from an Établi study.

    pip install -r requirements.txt
    python predict.py {}

From Python: `from predict import model`, then {}.
"""

from pathlib import Path

import etabli

model = etabli.load(Path(__file__).parent / "study")

if __name__ == "__main__":
    from etabli.prediction.export.script import main

    main(model)
'''


def export_folder(stored: StoredModel, settings: Settings, output: Path) -> None:
    """An earlier export is renewed. What was added to it, such as an environment, stays."""
    script = output / SCRIPT
    is_earlier = script.is_file() and (output / "study" / layout.SELECTION).is_file()
    if output.is_file() or (not is_earlier and files_in(output)):
        raise EtabliError(
            f"-o {output} is taken. Name a new or empty folder, or an earlier export."
        )
    output.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=output.parent, prefix=".export-") as scratch:
        bundle = write_bundle(stored, settings, Path(scratch))
        for package in bundle.packages:
            copy_package(package, Path(scratch))
        libraries = {*bundle.libraries, *FOR_FILES, *stored.plan.modality.libraries_for_files}
        versions = installed_versions(sorted(libraries))
        lines = [f"{name}=={version}\n" for name, version in versions.items()]
        write_text(Path(scratch, REQUIREMENTS), "".join(lines))
        use = FORECASTS if stored.plan.modality.has_history else ANSWERS
        write_text(Path(scratch, SCRIPT), SCRIPT_TEXT.format(*use))
        for new in list(Path(scratch).iterdir()):
            if (old := output / new.name).is_dir():
                shutil.rmtree(old)
            shutil.move(new, old)
