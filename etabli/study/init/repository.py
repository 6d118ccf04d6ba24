"""A new study's place in git and DVC: a repository of its own, or a folder of the team's."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from etabli.core import layout
from etabli.core.errors import EtabliError
from etabli.core.files import write_text
from etabli.study.files.stage_definitions import DVC_CONFIG
from etabli.study.subprocesses import DVC, quietly

STAND_IN_AUTHOR = ["-c", "user.name=Établi", "-c", "user.email=etabli@localhost"]
GIT_AND_DVC = (".dvc", ".dvcignore", ".gitignore", ".gitattributes")


def _git(folder: Path, *words: str) -> str | None:
    """What it prints, or None if it says no."""
    if not shutil.which("git"):
        raise EtabliError("git is not installed, and a study needs it.")
    done = subprocess.run(["git", *words], cwd=folder, capture_output=True, text=True)
    return None if done.returncode else done.stdout.removesuffix("\n")


@dataclass
class Repository:
    folder: Path  # the study's
    root: Path
    index: Path
    users_own: list[str]  # what was there before, and is not the study's to add
    has_commits: bool = False

    @classmethod
    def around(cls, folder: Path) -> Self:
        """Call it before anything is written."""
        folder = folder.resolve()
        nearest = next(one for one in (folder, *folder.parents) if one.is_dir())
        top = _git(nearest, "rev-parse", "--show-toplevel")
        # A home folder under git often ignores all but a few files.
        if top is None or (Path(top) != folder and _git(nearest, "check-ignore", f"{folder}/")):
            return cls(folder, folder, folder / ".git/index", [])
        index = nearest / str(_git(nearest, "rev-parse", "--git-path", "index"))
        own = [name for name in (*GIT_AND_DVC, str(layout.CUSTOM)) if (folder / name).exists()]
        return cls(
            folder, Path(top), index, own, bool(_git(nearest, "rev-parse", "--verify", "HEAD"))
        )

    @property
    def is_shared(self) -> bool:
        return self.root != self.folder

    def start(self, by_dvc: list[str], more: list[Path]) -> None:
        """Stage the study's own files, and commit them only where there is no commit yet."""
        folder, raw = self.folder, layout.RAW.as_posix()
        if not (self.root / ".git").exists():
            quietly(["git", "init", "--quiet"], folder)
        quietly([*DVC, "init", *(["--subdir"] if self.is_shared else [])], folder)
        write_text(folder / ".dvc/config", DVC_CONFIG)
        if by_dvc:
            self._refuse_ignored(by_dvc)
            quietly([*DVC, "add", *by_dvc], folder)
        files = [*GIT_AND_DVC, f"{raw}.dvc" if raw in by_dvc else f"{raw}/.gitkeep"]
        files += map(str, (layout.PARAMS, layout.STAGES, layout.PINS, layout.CUSTOM, *more))
        files = [name for name in files if name not in self.users_own]
        quietly(["git", "--literal-pathspecs", "add", "--", *files], folder)
        if not self.has_commits:
            stand_in = [] if _git(folder, "var", "GIT_COMMITTER_IDENT") else STAND_IN_AUTHOR
            words = ["commit", "--quiet", "-m", "Start the study", "--", *files]
            quietly(["git", "--literal-pathspecs", *stand_in, *words], folder)

    def _refuse_ignored(self, by_dvc: list[str]) -> None:
        """DVC's record of the data must be committed, and a rule such as `data/` hides it."""
        for record in (f"{path}.dvc" for path in by_dvc):
            found = _git(self.folder, "check-ignore", "--verbose", record)
            if found and not (rule := found.partition("\t")[0]).split(":", 2)[-1].startswith("!"):
                raise EtabliError(
                    f"git ignores {record}, which the study must commit, because of {rule}. "
                    "Remove that line: the study ignores the data itself."
                )
