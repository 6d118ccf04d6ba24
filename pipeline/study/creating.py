"""`etabli init`: a folder with git, DVC, the data and the settings, in a first commit."""

import shlex
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.core import layout
from pipeline.core.errors import EtabliError, listing
from pipeline.core.files import write_text
from pipeline.core.terminal import printable
from pipeline.study import template
from pipeline.study.examples import Example
from pipeline.study.pins import write_pins
from pipeline.study.processes import DVC, quietly
from pipeline.study.proposing import Request, propose

CUSTOM_MODULE = (
    '"""Your own estimators. A class here is named in params.yaml as custom.module.Class."""\n'
)
GIT_ATTRIBUTES = (
    "# DVC hashes bytes, so line ends must be the same on every system.\n* text=auto eol=lf\n"
)
DVC_IGNORE = "__pycache__\n.DS_Store\n*.partial\n"


def create_example(folder: Path, example: Example, request: Request) -> None:
    with TemporaryDirectory() as scratch:
        file = Path(scratch, example.file)
        example.write(file)
        create_study(
            folder, replace(request, data=file, assignments=example.settings + request.assignments)
        )


def create_study(folder: Path, request: Request) -> None:
    _check_place(folder, request)
    params, explanation = propose(request, folder.resolve().name)
    is_new = not folder.exists()
    try:
        _write_files(folder, request, template.params_text(params))
        _commit(folder)
    except BaseException:
        if is_new:
            shutil.rmtree(folder, ignore_errors=True)
        raise
    print(printable("\n".join(explanation)))
    print(f"\nThe study is ready. Look over its {layout.PARAMS}, then:")
    print(f"  cd {shlex.quote(str(folder))} && etabli run")


def _check_place(folder: Path, request: Request) -> None:
    for source in request.files.values():
        if not source.exists():
            raise EtabliError(f"there is no file {source}.")
    if folder.exists() and not folder.is_dir():
        raise EtabliError(f"{folder} is a file. Name a folder for the study.")
    # The stages empty their own folders, so nothing of the user's may be in them.
    ours = [
        layout.PARAMS,
        layout.STAGES,
        layout.LOCK,
        layout.PINS,
        Path(".dvc"),
        *template.outputs(),
    ]
    ours += [
        Path(place)
        for place, source in request.files.items()
        if (folder / place).exists() and not (folder / place).samefile(source)
    ]
    if taken := [path.as_posix() for path in ours if (folder / path).exists()]:
        raise EtabliError(f"{folder} already has {listing(taken, 4)}. Choose another folder.")


def _write_files(folder: Path, request: Request, params: str) -> None:
    (folder / layout.RAW).mkdir(parents=True, exist_ok=True)
    for place, source in request.files.items():
        if not (folder / place).exists():
            shutil.copyfile(source, folder / place)
    write_text(folder / layout.PARAMS, params)
    write_text(folder / layout.STAGES, template.study_stages())
    write_pins(folder)
    if not (folder / layout.CUSTOM / "__init__.py").exists():
        write_text(folder / layout.CUSTOM / "__init__.py", CUSTOM_MODULE)
    for name, text in (
        (".gitignore", template.ignored_by_git()),
        (".gitattributes", GIT_ATTRIBUTES),
        (".dvcignore", DVC_IGNORE),
    ):
        before = (folder / name).read_bytes() + b"\n" if (folder / name).exists() else b""
        (folder / name).write_bytes(before + text.encode())


def _commit(folder: Path) -> None:
    quietly(["git", "init", "--quiet"], folder)
    quietly([*DVC, "init", "--quiet"], folder)
    write_text(folder / ".dvc/config", template.DVC_CONFIG)
    quietly([*DVC, "add", "--quiet", layout.RAW.as_posix()], folder)
    files = [".dvc", ".dvcignore", ".gitignore", ".gitattributes", f"{layout.RAW.as_posix()}.dvc"]
    files += map(str, (layout.PARAMS, layout.STAGES, layout.PINS, layout.CUSTOM))
    quietly(["git", "add", "--", *files], folder)
    known = subprocess.run(["git", "var", "GIT_COMMITTER_IDENT"], cwd=folder, capture_output=True)
    stand_in = ["-c", "user.name=Établi", "-c", "user.email=etabli@localhost"] * bool(
        known.returncode
    )
    quietly(["git", *stand_in, "commit", "--quiet", "-m", "Start the study", "--", *files], folder)
