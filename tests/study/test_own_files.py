import contextlib
from pathlib import Path

import pytest

from etabli.core.errors import EtabliError
from etabli.study.files.own_files import refuse_own_file

FILES = ["params.yaml", "dvc.yaml", "data/raw/rows.csv", "custom/table.csv", "mine.csv"]


@pytest.fixture
def here(tmp_path):
    for file in (tmp_path / study / name for study in ("a", "b") for name in FILES):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    (tmp_path / "far.csv").touch()
    (tmp_path / "a/data/raw/far.csv").symlink_to(tmp_path / "far.csv")
    (tmp_path / "alias").symlink_to(tmp_path / "a/data")
    with contextlib.chdir(tmp_path / "a"):
        yield


@pytest.mark.parametrize(
    "output",
    [
        "data/raw/rows.csv",
        "custom/table.csv",
        "metrics/leaderboard.json",
        "metrics/listings/new.csv",
        "models/selection.json",
        "models/trained/knn/training.json",
        "data/split/train.parquet",
        "../b/metrics/../models/selection.json",
        "../alias/raw/rows.csv",
        "../far.csv",
    ],
)
def test_a_studys_own_file_is_refused(here, output):
    with pytest.raises(EtabliError, match="own files"):
        refuse_own_file(Path(output).absolute(), Path())


@pytest.mark.parametrize("output", ["mine.csv", "data/raw/new.csv", "metrics/a.csv", "../out.csv"])
def test_any_other_is_free(here, output):
    assert refuse_own_file(Path(output).absolute(), Path()) is None
