"""The stored studies of every format, unpacked."""

import io
import json
import lzma
import tarfile
from collections import defaultdict
from functools import cache
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest

from etabli.core.layout import FORMAT
from tests.stored.studies import RECIPES
from tests.support import command

STORED = [(1, "churn")] + [
    (n, name) for name, recipe in RECIPES.items() for n in range(recipe.since, FORMAT + 1)
]


@cache
def _archived(format_):
    """Give each stored study's files, by their paths. Unpacking them all would take long."""
    archives = list(Path(__file__).parent.glob(f"format-{format_}[.-]*xz"))
    assert archives, f"format {format_} has no stored studies: python -m tests.stored.make families"
    studies = defaultdict(list)
    for archive in archives:
        tar = tarfile.TarFile(fileobj=io.BytesIO(lzma.decompress(archive.read_bytes())))
        for member in tar:
            studies[member.name.partition("/")[0]].append((tar, member))
    return studies


def stored_study(tmp_path_factory, format_, name, with_store=True):
    """Unpack a copy, which a test may change. The logged models are most of its files."""
    home = tmp_path_factory.mktemp("stored")
    for tar, member in _archived(format_)[name]:
        if with_store or "/mlruns/" not in member.name:
            if member.isfile() or member.islnk():
                (home / member.name).parent.mkdir(parents=True, exist_ok=True)
                (home / member.name).write_bytes(tar.extractfile(member).read())
            elif member.isdir():
                (home / member.name).mkdir(parents=True, exist_ok=True)
    return home / name


def with_git_and_cache(folder):
    """As its user had it: the archive leaves both out."""
    command("git", "init", "--quiet", cwd=folder)
    command("dvc", "commit", "--force", "--with-deps", "evaluate", cwd=folder)
    return folder


def has_library_moved(folder):
    """Its pickled trees may then not load, and a retraining is announced."""
    return (
        f"scikit-learn=={version('scikit-learn')}" not in (folder / "pins.txt").read_text().split()
    )


def skip_if_library_moved(folder):
    if has_library_moved(folder):
        pytest.skip("its logged models ask for another scikit-learn")


def board(folder):
    return json.loads((folder / "metrics/leaderboard.json").read_bytes())


def new_rows(folder):
    return next(folder.glob("new*"))


def assert_as_stored(answers, folder, model):
    stored = pd.read_csv(folder / f"answers/{model}.csv")[list(answers)]
    pd.testing.assert_frame_equal(answers, stored, check_dtype=False, atol=1e-5)
