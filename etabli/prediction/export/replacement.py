"""The replacement of an earlier export by a new one, in a single step."""

import ctypes
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from etabli.core.errors import EtabliError, listing
from etabli.prediction.export.earlier_export import list_user_entries, write_marker

AT_FDCWD, RENAME_EXCHANGE = -100, 2


@contextmanager
def replacing_export(output: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `output` once the block has succeeded.

    Whatever the user added to an earlier export is carried over. If the process is killed,
    `output` holds the old export or the new one, whole.
    """
    output = output.resolve()
    new, old = (output.parent / f".{output.name}.etabli-{age}" for age in ("new", "old"))
    if old.is_dir() and not output.exists():  # an export was killed between its two renames
        old.rename(output)
    kept = list_user_entries(output)
    for leftover in (new, old):
        shutil.rmtree(leftover, ignore_errors=True)
    new.mkdir(parents=True)
    try:
        yield new
        write_marker(new)
        _link_user_files(kept, output, new)
        if not output.exists():
            new.rename(output)
        elif not _exchanged(new, output):
            output.rename(old)
            new.rename(output)
            shutil.rmtree(old)
    finally:
        shutil.rmtree(new, ignore_errors=True)


def _link_user_files(entries: list[str], output: Path, new: Path) -> None:
    """Link the user's files into the new folder, so that the old folder stays complete meanwhile.

    Refuse a file that the new export would overwrite.
    """
    if clashes := [name for name in entries if (new / name).is_file()]:
        raise EtabliError(
            f"{listing(clashes, 5)} in {output} was edited or added after the last export, and "
            "would be overwritten. Move it away, or export to another folder."
        )
    for name in entries:
        source, target = output / name, new / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_symlink():
            target.symlink_to(source.readlink())
        elif source.is_dir():
            target.mkdir(exist_ok=True)
        else:
            try:
                os.link(source, target)
            except OSError:  # the file system has no hard links
                shutil.copy2(source, target)
    folders = {parent for name in entries for parent in Path(name).parents}
    for folder in {Path(), *folders} if output.exists() else ():
        shutil.copymode(output / folder, new / folder)


def _exchanged(first: Path, second: Path) -> bool:
    """Swap two folders atomically. Return False where the system can't."""
    rename = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    paths = AT_FDCWD, os.fsencode(first), AT_FDCWD, os.fsencode(second)
    return rename is not None and rename(*paths, RENAME_EXCHANGE) == 0
