"""Edits that DVC alone would not see: during a stage, just after one, and behind a link."""

import json

import pytest

from tests.support import cli, command, customers, set_params, stages_run

pytestmark = pytest.mark.slow

EDITS_ITS_SETTINGS = """
from pathlib import Path
from sklearn.linear_model import LogisticRegression

class Editing(LogisticRegression):
    def fit(self, X, y):
        params = Path("params.yaml")
        if "C: 10.0" in (text := params.read_text()):
            params.write_text(text.replace("C: 10.0", "C: 0.001"))
        return super().fit(X, y)
"""


@pytest.fixture
def folder(tmp_path):
    customers(400).to_csv(tmp_path / "rows.csv", index=False)
    given = "--data", "rows.csv", "--target", "churn", "--models", "logistic_regression"
    cli("init", "study", *given, "--set", "compute.jobs=1", cwd=tmp_path)
    return tmp_path / "study"


def rows_read(folder):
    return json.loads((folder / "metrics/audit.json").read_bytes())["rows"]


def test_settings_edited_during_a_stage_fail_it(folder):
    (folder / "custom/editing.py").write_text(EDITS_ITS_SETTINGS)
    set_params(folder, "models.logistic_regression.kind=custom.editing.Editing")
    printed = cli("run", cwd=folder, status=1)
    assert "params.yaml: models.logistic_regression changed while train was running" in printed
    assert "train@logistic_regression" in stages_run(cli("run", cwd=folder))
    record = folder / "models/trained/logistic_regression/training.json"
    assert json.loads(record.read_bytes())["params"]["C"] == 0.001


def test_data_edited_just_as_it_has_been_read_is_read_again(folder):
    stages = (folder / "dvc.yaml").read_text()
    once = "stages.ingest && (! mkdir once || tail -n 80 ../rows.csv >> data/raw/rows.csv)"
    (folder / "dvc.yaml").write_text(stages.replace("stages.ingest", once))
    assert "the data changed after it was read" in command("dvc", "repro", cwd=folder, status=255)
    cli("run", cwd=folder)
    assert rows_read(folder) == 480
    assert stages_run(cli("run", cwd=folder)) == []


def test_data_behind_a_link_is_seen_to_change(folder):
    (folder.parent / "shelf").mkdir()
    customers(300).to_csv(shelved := folder.parent / "shelf/rows.csv", index=False)
    (folder / "data/raw/shelf").symlink_to(shelved.parent)
    set_params(folder, "data.path=data/raw/shelf/rows.csv")
    assert "`etabli run` adds that" in command("dvc", "repro", cwd=folder, status=255)
    assert "ingest now depends on ${data.path}" in cli("run", cwd=folder)

    customers(350).to_csv(shelved, index=False)
    assert "out of date: data/raw/shelf/rows.csv changed" in cli("predict", shelved, cwd=folder)
    assert "own files" in cli("predict", "../rows.csv", "-o", shelved, cwd=folder, status=1)
    command("dvc", "repro", "preprocess", cwd=folder)
    assert rows_read(folder) == 350
