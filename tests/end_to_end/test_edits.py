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


def trained_with(folder, key):
    record = folder / "models/trained/logistic_regression/training.json"
    return json.loads(record.read_bytes())["params"][key]


def test_a_setting_whose_type_changes_is_a_change(folder):
    set_params(
        folder, "models.logistic_regression={kind: decision_tree, params: {max_features: 1}}"
    )
    cli("run", cwd=folder)
    set_params(folder, "models.logistic_regression.params.max_features=1.0")
    assert "out of date" in cli("predict", "../rows.csv", cwd=folder)
    assert "out of date" in cli("promote", cwd=folder, status=1)
    assert "train@logistic_regression" in stages_run(cli("run", cwd=folder))
    assert repr(trained_with(folder, "max_features")) == "1.0"
    assert stages_run(cli("run", cwd=folder)) == []


def test_settings_edited_just_after_a_stage_of_plain_dvc_are_noticed(folder):
    stages, train = (folder / "dvc.yaml").read_text(), "stages.train ${key}"
    edit = f"{train} && sed -i s/10.0/0.001/ params.yaml"
    (folder / "dvc.yaml").write_text(stages.replace(train, edit))
    set_params(folder, "models.logistic_regression.params.C=10.0")
    command("dvc", "repro", "select", cwd=folder)
    assert "0.001" in (folder / "dvc.lock").read_text() and trained_with(folder, "C") == 10
    cli("run", cwd=folder)
    assert trained_with(folder, "C") == 0.001


def test_a_file_of_the_users_among_the_results_is_never_deleted(folder):
    before = (folder / "params.yaml").read_bytes()
    set_params(folder, "models.gone.kind=naive_bayes")
    cli("run", cwd=folder)
    mine = [folder / name for name in ("metrics/figures/mine.png", "models/trained/old/model.pkl")]
    for file in mine:
        file.parent.mkdir(exist_ok=True)
        file.write_text("mine")
    (folder / "params.yaml").write_bytes(before)
    assert "did not write metrics/figures/mine.png" in cli("run", cwd=folder, status=1)
    mine[0].rename(folder / "mine.png")
    cli("run", cwd=folder)
    assert mine[1].read_text() == "mine" and not (folder / "models/trained/gone").exists()
