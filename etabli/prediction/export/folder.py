"""The export of a model as a self-contained folder, with its requirements and a script."""

from pathlib import Path

from etabli.core.files import write_text
from etabli.core.versions import installed_versions
from etabli.engine.reference import LEARNED
from etabli.prediction.bundle import copy_package, write_bundle, write_hashes
from etabli.prediction.export.earlier_export import REQUIREMENTS, SCRIPT
from etabli.prediction.export.replacement import replacing_export
from etabli.prediction.loaded_model import LoadedModel

# Small libraries for file formats. An export needs them, but a served model gets no such files.
FOR_FILES = ("liac-arff", "xlsxwriter")
SCRIPT_TEXT = '''\
"""A model that was exported from an Établi study.

    pip install -r requirements.txt
{}
From Python: `from predict import model`, then {}.
"""

from pathlib import Path

import etabli

model = etabli.load(Path(__file__).parent / "study")

if __name__ == "__main__":
    from etabli.prediction.export.script import main

    main(model)
'''


def export_folder(model: LoadedModel, output: Path) -> None:
    """Write the export folder, or replace an earlier export and keep what the user added to it."""
    stored = model.stored
    with replacing_export(output) as folder:
        bundle = write_bundle(stored, folder)
        write_hashes(stored, bundle.study / LEARNED)
        for package in bundle.packages:
            copy_package(package, folder)
        for_files = installed_versions([*FOR_FILES, *stored.plan.modality.libraries_for_files])
        versions = for_files | bundle.requirements
        lines = [f"{name}=={version}\n" for name, version in sorted(versions.items())]
        write_text(folder / REQUIREMENTS, "".join(lines))
        command = f"    python predict.py {model.command}\n" if model.command else ""
        write_text(folder / SCRIPT, SCRIPT_TEXT.format(command, model.calls))
