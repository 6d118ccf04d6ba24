"""Setting up git and DVC for a new study, in its own repository or inside an existing one."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from etabli.core import layout
from etabli.core.errors import EtabliError
from etabli.core.files import write_text
from etabli.study.files.stage_definitions import DVC_CONFIG
from etabli.study.subprocesses import DVC, run_quietly

STAND_IN_AUTHOR = ["-c", "user.name=Établi", "-c", "user.email=etabli@localhost"]
GIT_AND_DVC = (".dvc", ".dvcignore", ".gitignore", ".gitattributes")


def _run_git(folder: Path, *arguments: str) -> str | None:
    """Run git and return its output, or None if it exits with an error."""
    if not shutil.which("git"):
        raise EtabliError("git is not installed, and a study needs it. Install it first.")
    process = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)
    return None if process.returncode else process.stdout.removesuffix("\n")


@dataclass
class Repository:
    """The git repository that a new study will be in, which may not exist yet."""

    folder: Path  # the study's folder
    root: Path
    index: Path
    users_own: list[str]  # files that existed before, which `init` must not stage
    has_commits: bool = False

    @classmethod
    def around(cls, folder: Path) -> Self:
        """Return the repository that contains `folder`, or a new one at `folder` if none does.

        Call this before any of the study's files is written.
        """
        folder = folder.resolve()
        nearest = next(parent for parent in (folder, *folder.parents) if parent.is_dir())
        top = _run_git(nearest, "rev-parse", "--show-toplevel")
        # A folder that git ignores gets its own repository. This is common in a home folder that
        # is under git.
        if top is None or (Path(top) != folder and _run_git(nearest, "check-ignore", f"{folder}/")):
            return cls(folder, folder, folder / ".git/index", [])
        index = nearest / str(_run_git(nearest, "rev-parse", "--git-path", "index"))
        existing = [name for name in (*GIT_AND_DVC, str(layout.CUSTOM)) if (folder / name).exists()]
        return cls(
            folder,
            Path(top),
            index,
            existing,
            bool(_run_git(nearest, "rev-parse", "--verify", "HEAD")),
        )

    @property
    def is_shared(self) -> bool:
        """Whether the study is a subfolder of a larger repository."""
        return self.root != self.folder

    def start(self, by_dvc: list[str], more: list[Path]) -> None:
        """Set up git and DVC, stage the study's files, and commit if there is no commit yet.

        DVC tracks the paths in `by_dvc`. `more` lists further files to stage.
        """
        folder, raw = self.folder, layout.RAW.as_posix()
        if not (self.root / ".git").exists():
            run_quietly(["git", "init", "--quiet"], folder)
        run_quietly([*DVC, "init", *(["--subdir"] if self.is_shared else [])], folder)
        write_text(folder / ".dvc/config", DVC_CONFIG)
        if by_dvc:
            self._refuse_ignored(by_dvc)
            run_quietly([*DVC, "add", *by_dvc], folder)
        files = [*GIT_AND_DVC, f"{raw}.dvc" if raw in by_dvc else f"{raw}/.gitkeep"]
        files += map(str, (layout.PARAMS, layout.STAGES, layout.PINS, layout.CUSTOM, *more))
        files = [name for name in files if name not in self.users_own]
        run_quietly(["git", "--literal-pathspecs", "add", "--", *files], folder)
        if not self.has_commits:
            fallback_author = (
                [] if _run_git(folder, "var", "GIT_COMMITTER_IDENT") else STAND_IN_AUTHOR
            )
            commit_arguments = ["commit", "--quiet", "-m", "Start the study", "--", *files]
            run_quietly(["git", "--literal-pathspecs", *fallback_author, *commit_arguments], folder)

    def _refuse_ignored(self, by_dvc: list[str]) -> None:
        """Raise EtabliError if a rule such as `data/` makes git ignore one of the .dvc files."""
        for record in (f"{path}.dvc" for path in by_dvc):
            match = _run_git(self.folder, "check-ignore", "--verbose", record)
            if match and not (rule := match.partition("\t")[0]).split(":", 2)[-1].startswith("!"):
                raise EtabliError(
                    f"git ignores {record}, which the study must commit, because of {rule}. "
                    "Remove that line: the study ignores the data itself."
                )
