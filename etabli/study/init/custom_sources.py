"""The source models and code that a new study uses: copied into custom/, or pinned."""

import re
import shutil
from pathlib import Path
from typing import Any

from etabli.core import layout
from etabli.core.errors import prefix_errors
from etabli.core.hub import commit_of
from etabli.models.catalogue import CATALOGUE
from etabli.models.libraries import list_named_code
from etabli.settings.sections import Settings


def adopt_sources(params: dict[str, Any]) -> dict[str, Path]:
    """Point each local source model at custom/, and pin each Hub model to a commit.

    Modifies `params`, and returns the folders to copy, by their destination in the study.
    """
    copies = {}
    if text := params["preprocess"].get("text"):
        if (source := Path(text)).is_dir():
            text = (layout.CUSTOM / source.resolve().name).as_posix()
            copies[text] = source
        elif not text.startswith(f"{layout.CUSTOM}/"):
            name, _, revision = text.partition("@")
            with prefix_errors("preprocess.text"):
                text = f"{name}@{commit_of(name, revision or None)}"
        params["preprocess"]["text"] = text
    for name, model in params["models"].items():
        model_params = model.get("params") or {}
        kind = CATALOGUE.get(model["kind"])
        if not (kind and kind.has_source and isinstance(model_params.get("source"), str)):
            continue
        source = Path(model_params["source"])
        if source.is_dir():
            model_params["source"] = (layout.CUSTOM / source.resolve().name).as_posix()
            part = (
                "models" if (source / layout.SELECTION).exists() else ""
            )  # of a study, only its models
            copies[Path(model_params["source"], part).as_posix()] = source / part
        elif not model_params["source"].startswith(f"{layout.CUSTOM}/"):
            with prefix_errors(f"models.{name}.params.source"):
                model_params["revision"] = commit_of(
                    model_params["source"], model_params.get("revision")
                )
    return copies


def is_custom(path: str) -> bool:
    """Return whether an import path names code in custom/."""
    return path.startswith(f"{layout.CUSTOM}.")


def adopt_code(settings: Settings, study: Path) -> None:
    """Copy the modules that the settings name from the working folder into the study's custom/.

    A module that the study already has is left as it is.
    """
    paths = list_named_code(settings)
    for import_path in [*filter(is_custom, paths), *filter(None, [settings.data.environment])]:
        path = import_path.removeprefix(f"{layout.CUSTOM}.")
        name = re.split("[.:]", path)[0]
        for folder in (layout.CUSTOM, Path()) if name != path else ():
            for source in (folder / f"{name}.py", folder / name):
                destination = study / layout.CUSTOM / source.name
                is_code = source.is_file() or (source / "__init__.py").is_file()
                if is_code and not destination.exists():
                    (shutil.copyfile if source.is_file() else shutil.copytree)(source, destination)
