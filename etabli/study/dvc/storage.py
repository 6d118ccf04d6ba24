"""A study's secrets and earlier revisions, through DVC's configuration and file system."""

from collections.abc import Sequence
from pathlib import Path

from etabli.core import layout
from etabli.core.errors import EtabliError
from etabli.study.subprocesses import quietly


def keep_database_url(study: Path, url: str) -> None:
    """In DVC's own place for secrets, which git ignores."""
    from dvc.config import Config

    (study / ".dvc/config.local").touch(0o600)
    with Config(str(study / ".dvc")).edit("local") as config:
        config["db"][layout.SNAPSHOT.stem] = {"url": url}


def local_database_url(study: Path) -> str | None:
    from dvc.config import Config

    url: str | None = (
        Config(str(study / ".dvc")).get("db", {}).get(layout.SNAPSHOT.stem, {}).get("url")
    )
    return url


def restore_revision(
    study: Path, commit: str, needed: Sequence[Path], optional: Sequence[Path], folder: Path
) -> None:
    """Copy what git, and DVC's cache or remote, have of the study at that commit."""
    from dvc.api import DVCFileSystem
    from dvc.exceptions import DvcException

    # At a revision, DVC starts from git's root, of which the study may be a folder.
    inside = "/" + quietly(["git", "rev-parse", "--show-prefix"], study).removesuffix("\n")
    try:
        files = DVCFileSystem(str(study), rev=commit, subrepos=True)
        for path in (*needed, *(one for one in optional if files.exists(inside + one.as_posix()))):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            files.get(inside + path.as_posix(), str(folder / path), recursive=True)
    except (OSError, DvcException):
        raise EtabliError(
            f"DVC has no trained models for this revision. It needs their {layout.LOCK} in the "
            "commit, and their files in its cache or remote (`dvc fetch --all-commits`)."
        ) from None
