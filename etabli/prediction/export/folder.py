"""The export of a model as a self-contained folder, with its requirements and its scripts."""

import sys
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
FOR_REASONS, FOR_SERVING = ("shap",), ("fastapi", "uvicorn")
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
SERVER_TEXT = '''\
"""An HTTP server for the model in this folder: `python serve.py --help`."""

from pathlib import Path

from etabli.prediction.serving.script import main

if __name__ == "__main__":
    main(Path(__file__).parent / "study", version="{}")
'''
DOCKERFILE = """\
# docker build --tag model . && docker run --publish 8000:8000 --env ETABLI_TOKEN model
FROM python:{}.{}-slim
# LightGBM needs OpenMP.
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 \\
    && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home --uid 10001 model
WORKDIR /model
COPY requirements.txt .
RUN pip install --no-cache-dir --requirement requirements.txt
COPY --chown=model . .
USER 10001
EXPOSE 8000
CMD ["python", "serve.py", "--host", "0.0.0.0"]
"""


def export_folder(model: LoadedModel, output: Path) -> None:
    """Write the export folder, or replace an earlier export and keep what the user added to it."""
    stored = model.stored
    with replacing_export(output) as folder:
        bundle = write_bundle(stored, folder)
        write_hashes(stored, bundle.study / LEARNED)
        for package in bundle.packages:
            copy_package(package, folder)
        libraries = [*FOR_FILES, *stored.plan.modality.libraries_for_files]
        if stored.plan.supports("explain") and not stored.choice.privacy:
            libraries += FOR_REASONS
        if stored.plan.supports("serve"):
            libraries += FOR_SERVING
            write_text(folder / "serve.py", SERVER_TEXT.format(stored.version))
            write_text(folder / "Dockerfile", DOCKERFILE.format(*sys.version_info))
        versions = installed_versions(libraries) | bundle.requirements
        lines = [f"{name}=={version}\n" for name, version in sorted(versions.items())]
        write_text(folder / REQUIREMENTS, "".join(lines))
        command = f"    python predict.py {model.command}\n" if model.command else ""
        write_text(folder / SCRIPT, SCRIPT_TEXT.format(command, model.calls))
