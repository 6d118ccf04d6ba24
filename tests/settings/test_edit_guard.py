"""A stage fails on an edit of its own inputs, and of no others."""

import contextlib
from pathlib import Path

import pytest

from etabli.core.errors import EtabliError
from etabli.settings.data_files import require_seen_by_dvc
from etabli.settings.edit_guard import guard_against_edits
from etabli.settings.loader import read_settings
from etabli.study.files.stage_definitions import stages_text
from etabli.study.files.upgrade import upgrade
from tests.support import customers, set_params


@pytest.fixture
def here(study):
    folder = study(customers(), "churn", "knn,svm").folder
    (folder / "dvc.yaml").write_text(stages_text(), "utf-8")
    (folder / "custom/__pycache__").mkdir(parents=True)
    with contextlib.chdir(folder):
        yield folder


@pytest.mark.parametrize(
    ("stage", "edit", "named"),
    [
        (["train", "knn"], lambda: set_params(Path(), "models.knn.max_rows=50"), "models.knn"),
        (["train", "knn"], lambda: Path("custom/new.py").touch(), "custom/new.py"),
        (["ingest"], lambda: Path("data/raw/rows.csv").write_text("a"), "data/raw/rows.csv"),
        (["select"], lambda: Path("params.yaml").write_text("{"), "seed"),
    ],
)
def test_an_edit_of_its_inputs_fails_it(here, stage, edit, named):
    with (
        pytest.raises(EtabliError, match=f"{named} changed while"),
        guard_against_edits(here, *stage),
    ):
        edit()


def test_other_edits_pass(here):
    with guard_against_edits(here, "train", "knn"):
        set_params(here, "models.svm.max_rows=50", "compute.jobs=3", "evaluate.beta=2")
        Path("custom/__pycache__/a.pyc").touch()
        Path("data/raw/next.csv").touch()
    assert read_settings(here).evaluate.beta == 2


def test_linked_folders(here, tmp_path):
    Path("data/raw/images").mkdir()
    Path("data/raw/images/cats").symlink_to(tmp_path)
    set_params(here, "data.path=data/raw/images")
    with pytest.raises(EtabliError, match="data/raw/images/cats is a link to a folder"):
        require_seen_by_dvc(read_settings(here))

    set_params(here, "data.path=data/raw/rows.csv", "split.test_path=data/raw/images/cats")
    upgrade(here)
    require_seen_by_dvc(read_settings(here))
    set_params(here, "split={}")
    upgrade(here)
    assert Path("dvc.yaml").read_text("utf-8") == stages_text()
