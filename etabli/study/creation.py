"""`etabli init`: a folder with git, DVC, the data and the settings, in a first commit."""

import json
import shlex
import shutil
import subprocess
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
from etabli.core.terminal import printable, say
from etabli.data.media.arrays import labels_beside
from etabli.models.catalogue import CATALOGUE
from etabli.settings.loader import read_params
from etabli.study import dvc_file
from etabli.study.custom_sources import adopt_environment, adopt_sources
from etabli.study.examples import Example
from etabli.study.params_file import params_text
from etabli.study.pins import write_pins
from etabli.study.proposal import Request, propose
from etabli.study.rollback import undone_on_failure
from etabli.study.subprocesses import DVC, quietly

CUSTOM_MODULE = (
    '"""Your own estimators. A class here is named in params.yaml as custom.module.Class."""\n'
)
GIT_ATTRIBUTES = (
    "# DVC hashes bytes, so line ends must be the same on every system.\n* text=auto eol=lf\n"
)
STAND_IN_AUTHOR = ["-c", "user.name=Établi", "-c", "user.email=etabli@localhost"]
HIDDEN = shutil.ignore_patterns(".*")
DVC_IGNORE = "__pycache__\n.DS_Store\n*.partial\n"


def create_example(folder: Path, example: Example, request: Request) -> None:
    with TemporaryDirectory() as scratch:
        file, settings = example.written(Path(scratch)), example.settings
        if example.source:
            _check_place(folder, replace(request, data=file))
            source = _trained(example.source, Path(scratch))
            settings = [*settings, f"models.transfer.params.source={json.dumps(str(source))}"]
        kinds = request.kinds or list(filter(None, example.kinds.split(",")))
        # What the example says of a model that --models leaves out must not bring it back.
        absent = tuple(f"models.{kind}." for kind in CATALOGUE if kinds and kind not in kinds)
        settings = [one for one in settings if not one.startswith(absent)] + request.assignments
        request = replace(request, data=file, kinds=kinds, assignments=settings, is_example=True)
        create_study(folder, request)


def _trained(example: Example, scratch: Path) -> Path:
    study = scratch / str(example.file)
    say(f"Training the source, {study.name}.")
    with redirect_stdout(None):
        create_example(study, example, Request(None))
    quietly([*DVC, "repro", "select"], study)
    return study


def create_study(folder: Path, request: Request) -> None:
    _check_place(folder, request)
    # Where an environment of the user's may be.
    allow_custom_code(Path() if layout.CUSTOM.is_dir() else folder)
    sys.path.append(str(Path.cwd()))
    params, explanation = propose(request, folder.resolve().name)
    sources = adopt_sources(params)
    with undone_on_failure(folder):
        _write_files(folder, request, params_text(params))
        for destination, source in sources.items():
            shutil.copytree(source, folder / destination, ignore=HIDDEN)
        adopt_environment(params, folder)
        write_pins(folder, read_params(folder))
        _commit(folder, [layout.RAW.as_posix(), *sources] if request.data else list(sources))
    print(printable("\n".join(explanation)))
    print(f"\nThe study is ready. Look over its {layout.PARAMS}, then:")
    print(f"  cd {shlex.quote(str(folder))} && etabli run")


def _check_place(folder: Path, request: Request) -> None:
    for source in request.files.values():
        if not source.exists():
            raise EtabliError(f"there is no file {source}.")
        if folder.resolve().is_relative_to(source.resolve()):
            raise EtabliError(f"{folder} is inside {source}. Make the study beside the data.")
    if folder.exists() and not folder.is_dir():
        raise EtabliError(f"{folder} is a file. Name a folder for the study.")
    # The stages empty their own folders, so nothing of the user's may be in them.
    ours = [
        layout.PARAMS,
        layout.STAGES,
        layout.LOCK,
        layout.PINS,
        Path(".dvc"),
        *dvc_file.outputs(),
    ]
    ours += [
        Path(destination)
        for destination, source in request.files.items()
        if (folder / destination).exists() and not (folder / destination).samefile(source)
    ]
    if taken := [path.as_posix() for path in ours if (folder / path).exists()]:
        raise EtabliError(f"{folder} already has {listing(taken, 4)}. Choose another folder.")


def _write_files(folder: Path, request: Request, params: str) -> None:
    (folder / layout.RAW).mkdir(parents=True, exist_ok=True)
    for destination, source in request.files.items():
        if not (folder / destination).exists():
            copy = partial(shutil.copytree, copy_function=shutil.copyfile, ignore=HIDDEN)
            (copy if source.is_dir() else shutil.copyfile)(source, folder / destination)
            if labels := labels_beside(source):  # under the same prefix, if the images got one
                shutil.copyfile(labels, folder / destination.replace(source.name, labels.name))
    if not request.data:  # the stages depend on this folder, and git keeps no empty one
        write_text(folder / layout.RAW / ".gitkeep", "")
    write_text(folder / layout.PARAMS, params)
    write_text(folder / layout.STAGES, dvc_file.stages_text())
    if not (folder / layout.CUSTOM / "__init__.py").exists():
        write_text(folder / layout.CUSTOM / "__init__.py", CUSTOM_MODULE)
    ignored = dvc_file.ignored_by_git()
    for name, text in (
        (".gitignore", f"/{layout.RAW.as_posix()}\n{ignored}" if request.data else ignored),
        (".gitattributes", GIT_ATTRIBUTES),
        (".dvcignore", DVC_IGNORE),
    ):
        before = (folder / name).read_bytes() + b"\n" if (folder / name).exists() else b""
        (folder / name).write_bytes(before + text.encode())


def _commit(folder: Path, by_dvc: list[str]) -> None:
    quietly(["git", "init", "--quiet"], folder)
    quietly([*DVC, "init"], folder)
    write_text(folder / ".dvc/config", dvc_file.DVC_CONFIG)
    if by_dvc:
        _refuse_ignored(folder, by_dvc)
        quietly([*DVC, "add", *by_dvc], folder)
    raw = layout.RAW.as_posix()
    files = [".dvc", ".dvcignore", ".gitignore", ".gitattributes"]
    files.append(f"{raw}.dvc" if raw in by_dvc else raw)
    files += map(str, (layout.PARAMS, layout.STAGES, layout.PINS, layout.CUSTOM))
    quietly(["git", "add", "--", *files], folder)
    known = subprocess.run(["git", "var", "GIT_COMMITTER_IDENT"], cwd=folder, capture_output=True)
    stand_in = STAND_IN_AUTHOR if known.returncode else []
    quietly(["git", *stand_in, "commit", "--quiet", "-m", "Start the study", "--", *files], folder)


def _refuse_ignored(folder: Path, by_dvc: list[str]) -> None:
    """DVC's record of the data must be committed, and a rule such as `data/` hides it from git."""
    for record in (f"{path}.dvc" for path in by_dvc):
        words = ["git", "check-ignore", "--verbose", record]
        found = subprocess.run(words, cwd=folder, capture_output=True, text=True).stdout
        if found and not (rule := found.partition("\t")[0]).split(":", 2)[-1].startswith("!"):
            raise EtabliError(
                f"git ignores {record}, which the study must commit, because of {rule}. "
                "Remove that line: the study ignores the data itself."
            )
