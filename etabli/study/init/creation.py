"""`etabli init`: creating a folder with the data, the settings, git and DVC."""

import json
import os
import shlex
import shutil
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from etabli.core import layout
from etabli.core.custom_code import allow_custom_code
from etabli.core.errors import EtabliError, listing
from etabli.core.files import write_text
from etabli.core.private_files import write_private
from etabli.core.terminal import printable, say
from etabli.data.media.arrays import find_labels_file
from etabli.models.catalogue import CATALOGUE
from etabli.settings.loader import read_params
from etabli.settings.sections import BEST, RESERVED_NAME
from etabli.study.dvc.storage import save_database_url
from etabli.study.files import stage_definitions
from etabli.study.files.params_file import params_text
from etabli.study.files.pins import write_pins
from etabli.study.init.ci_files import ci_file
from etabli.study.init.custom_sources import adopt_code, adopt_sources
from etabli.study.init.examples import Example
from etabli.study.init.proposal import propose
from etabli.study.init.repository import Repository
from etabli.study.init.request import Request
from etabli.study.init.undo import undo_on_failure
from etabli.study.subprocesses import DVC, run_quietly

CUSTOM_MODULE = (
    '"""Your own steps, metrics and estimators. params.yaml names one as custom.module.name."""\n'
)
GIT_ATTRIBUTES = (
    "# DVC hashes bytes, so line ends must be the same on every system.\n* text=auto eol=lf\n"
)
# A team's .gitignore often excludes these paths, but the study must commit files in each.
NOT_IGNORED = """\
!/custom/
!/data/
!/data/*.dvc
!/dvc.lock
!/metrics/
!/metrics/**/*.json
!/models/
!/pins.txt
"""
HIDDEN = shutil.ignore_patterns(".*")
DVC_IGNORE = "__pycache__\n.DS_Store\n*.partial\n"


def create_example(folder: Path, example: Example, request: Request) -> None:
    """Create a study of an example. The request's settings and models override the example's."""
    with TemporaryDirectory() as scratch:
        files, settings = list(filter(None, [example.written(Path(scratch))])), example.settings
        if example.source:
            _check_folder(folder, replace(request, data=files))
            source = _train_source(example.source, Path(scratch))
            settings = [*settings, f"models.transfer.params.source={json.dumps(str(source))}"]
        kinds = request.kinds or list(filter(None, example.kinds.split(",")))
        # Drop the example's settings for models that --models leaves out, or they would be added.
        absent_prefixes = tuple(
            f"models.{kind}." for kind in CATALOGUE if kinds and kind not in kinds
        )
        settings = [
            assignment for assignment in settings if not assignment.startswith(absent_prefixes)
        ] + request.assignments
        edges = Path(scratch, example.edges) if example.edges else None
        request = replace(
            request, edges=edges, data=files, kinds=kinds, assignments=settings, is_example=True
        )
        create_study(folder, request)


def _train_source(example: Example, scratch: Path) -> Path:
    """Create and train an example study inside `scratch`, and return its folder."""
    study = scratch / str(example.file)
    say(f"Training {study.name}, the source study for transfer learning.")
    with redirect_stdout(None):
        create_example(study, example, Request([]))
    run_quietly([*DVC, "repro", "select"], study)
    return study


def create_study(folder: Path, request: Request) -> None:
    """Propose settings for the data, write the study's files, and print what was decided.

    If anything fails, the folder is left as it was.
    """
    _check_folder(folder, request)
    # Make the user's code importable, since it may define the reinforcement learning environment.
    allow_custom_code(Path() if layout.CUSTOM.is_dir() else folder)
    sys.path.append(str(Path.cwd()))
    params, explanation = propose(request, folder.resolve().name)
    if BEST in params["models"]:
        raise EtabliError(RESERVED_NAME)
    _check_folder(folder, request)  # again, with the files that the data's cells name
    sources = adopt_sources(params)
    repository, workflows = Repository.around(folder), {}
    if request.ci:
        workflows = dict(
            [ci_file(request.ci, repository.root, repository.folder, bool(request.data))]
        )
    with undo_on_failure(folder, [repository.index, *workflows]):
        _write_files(folder, request, params_text(params), repository.is_shared)
        for destination, source in sources.items():
            shutil.copytree(source, folder / destination, ignore=HIDDEN)
        for path, text in workflows.items():
            write_text(path, text)
        adopt_code(settings := read_params(folder), folder)
        write_pins(folder, settings)
        raw = [layout.RAW.as_posix()] if request.data else []
        repository.start([*raw, *sources], list(workflows))
        if request.database_url:
            save_database_url(folder, request.database_url)
        if request.store_uri:
            write_private(folder / layout.PRIVATE_STORE, request.store_uri)
            explanation.append(
                f"The password of tracking.uri is in {layout.PRIVATE_STORE}, which git ignores."
            )
    for path in workflows:
        explanation.append(f"Wrote {os.path.relpath(path)}. Its first lines say what it needs.")
        if path.parent == repository.folder and path.name[0] != ".":
            explanation.append("To use it, list it under `include:` in .gitlab-ci.yml.")
    if repository.has_commits:
        explanation.append("The study's files are staged in your repository. Nothing is committed.")
    print(printable("\n".join(explanation)))
    print(f"\nThe study is ready. Look over its {layout.PARAMS}, then:")
    print(f"  cd {shlex.quote(str(folder))} && etabli run")


def _check_folder(folder: Path, request: Request) -> None:
    """Raise EtabliError if a data file is missing, or the study can't safely go in `folder`."""
    for source in request.files.values():
        if not source.exists():
            raise EtabliError(f"there is no file {source}.")
        if folder.resolve().is_relative_to(source.resolve()):
            raise EtabliError(f"{folder} is inside {source}. Make the study beside the data.")
    if folder.exists() and not folder.is_dir():
        raise EtabliError(f"{folder} is a file. Name a folder for the study.")
    # The stages empty their own folders, so nothing of the user's may be in them.
    reserved = [
        layout.PARAMS,
        layout.STAGES,
        layout.LOCK,
        layout.PINS,
        Path(".dvc"),
        *stage_definitions.outputs(),
    ]
    copies = dict(request.files)
    for destination, source in request.files.items():
        if labels := find_labels_file(source):
            copies[_labels_destination(destination, source, labels)] = labels
    reserved += [
        Path(destination)
        for destination, source in copies.items()
        if (folder / destination).exists() and not (folder / destination).samefile(source)
    ]
    if taken := [path.as_posix() for path in reserved if (folder / path).exists()]:
        raise EtabliError(f"{folder} already has {listing(taken, 4)}. Choose another folder.")


def _labels_destination(destination: str, images: Path, labels: Path) -> str:
    """Return the path for the copy of a labels file, with the same prefix as its images' copy."""
    return destination.replace(images.name, labels.name)


def _write_files(folder: Path, request: Request, params: str, is_shared: bool) -> None:
    """Copy the data into the study, and write params.yaml, dvc.yaml, custom/ and the git rules."""
    (folder / layout.RAW).mkdir(parents=True, exist_ok=True)
    for destination, source in request.files.items():
        if not (folder / destination).exists():
            (folder / destination).parent.mkdir(parents=True, exist_ok=True)
            copy = partial(shutil.copytree, copy_function=shutil.copyfile, ignore=HIDDEN)
            (copy if source.is_dir() else shutil.copyfile)(source, folder / destination)
            if labels := find_labels_file(source):
                shutil.copyfile(labels, folder / _labels_destination(destination, source, labels))
    if not request.data:  # the stages depend on this folder, and git keeps no empty one
        write_text(folder / layout.RAW / ".gitkeep", "")
    write_text(folder / layout.PARAMS, params)
    write_text(folder / layout.STAGES, stage_definitions.stages_text())
    if not (folder / layout.CUSTOM / "__init__.py").exists():
        write_text(folder / layout.CUSTOM / "__init__.py", CUSTOM_MODULE)
    ignored = stage_definitions.gitignore_text()
    ignored = f"/{layout.RAW.as_posix()}\n{ignored}" if request.data else ignored
    for name, text in (
        (".gitignore", NOT_IGNORED + ignored if is_shared else ignored),
        (".gitattributes", GIT_ATTRIBUTES),
        (".dvcignore", DVC_IGNORE),
    ):
        before = (folder / name).read_bytes() + b"\n" if (folder / name).exists() else b""
        (folder / name).write_bytes(before + text.encode())
