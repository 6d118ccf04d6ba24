"""Access to a study's database URL and earlier revisions, through DVC."""

from collections.abc import Sequence
from pathlib import Path

from etabli.core import layout
from etabli.core.errors import EtabliError
from etabli.study.subprocesses import run_quietly


def save_database_url(study: Path, url: str) -> None:
    """Save a database URL, with its password, in DVC's local configuration, which git ignores."""
    from dvc.config import Config

    (study / ".dvc/config.local").touch(0o600)
    with Config(str(study / ".dvc")).edit("local") as config:
        config["db"][layout.SNAPSHOT.stem] = {"url": url}


def local_database_url(study: Path) -> str | None:
    """Return the database URL saved in DVC's local configuration, or None if there is none."""
    from dvc.config import Config

    url: str | None = (
        Config(str(study / ".dvc")).get("db", {}).get(layout.SNAPSHOT.stem, {}).get("url")
    )
    return url


def restore_revision(
    study: Path, commit: str, needed: Sequence[Path], optional: Sequence[Path], folder: Path
) -> None:
    """Copy files of the study at a commit into `folder`, from git and DVC's cache or remote.

    Raise EtabliError if a `needed` path is missing. An `optional` path is copied if it exists.
    """
    from dvc.api import DVCFileSystem
    from dvc.exceptions import DvcException

    # At a revision, DVC starts from git's root, of which the study may be a folder.
    prefix = "/" + run_quietly(["git", "rev-parse", "--show-prefix"], study).removesuffix("\n")
    try:
        files = DVCFileSystem(str(study), rev=commit, subrepos=True)
        for path in (
            *needed,
            *(path for path in optional if files.exists(prefix + path.as_posix())),
        ):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            files.get(prefix + path.as_posix(), str(folder / path), recursive=True)
    except (OSError, DvcException):
        raise EtabliError(
            f"DVC has no trained models for this revision. It needs their {layout.LOCK} in the "
            "commit, and their files in its cache or remote (`dvc fetch --all-commits`)."
        ) from None
