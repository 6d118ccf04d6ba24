"""The folder of a study's secrets, which git ignores and only its owner can read."""

from pathlib import Path

from etabli.core.files import keep_from_git, write_text


def write_private(file: Path, text: str) -> None:
    """Write a secret to a file, in a folder that git ignores and that is created owner-only."""
    file.parent.mkdir(0o700, exist_ok=True)
    keep_from_git(file.parent)
    write_text(file, f"{text}\n")
