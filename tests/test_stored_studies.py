"""A study that an earlier version stored opens, predicts and reruns. The tests run in order."""

import json
import tarfile
from pathlib import Path

import mlflow
import pandas as pd
import pytest

import etabli
from etabli.core.layout import FORMAT
from tests.support import cli, mlflow_runs, set_params, stages_run


@pytest.fixture(scope="module", params=range(1, FORMAT + 1))
def folder(request, tmp_path_factory):
    home = tmp_path_factory.mktemp("stored")
    with tarfile.open(Path(__file__).with_name("stored") / f"format-{request.param}.tar.xz") as tar:
        tar.extractall(home, filter="data")
    return home / "churn"


def board(folder):
    return json.loads((folder / "metrics/leaderboard.json").read_bytes())


def assert_as_stored(answers, folder, name):
    stored = pd.read_csv(folder / f"answers/{name}.csv")
    pd.testing.assert_frame_equal(answers, stored, check_dtype=False, atol=1e-5)


def test_each_model_gives_the_answers_that_it_gave(folder):
    for name in board(folder)["models"]:
        answers = etabli.load(folder, name).predict_table(folder / "new.csv")
        assert_as_stored(answers, folder, name)


@pytest.mark.slow
def test_it_reruns_to_its_scores_and_keeps_its_store(folder):
    before, store = board(folder), f"sqlite:///{folder}/mlflow.db"
    runs = {run.info.run_id for run in mlflow_runs(store, "churn")[1]}
    set_params(folder, "models.tree={kind: decision_tree}")
    (folder / "dvc.lock").unlink()
    assert "train@mlp" in stages_run(cli("run", cwd=folder))
    for name in set(before["models"]) - {"ensemble"}:
        found, stored = (one["models"][name]["test"]["log_loss"] for one in (board(folder), before))
        assert found == pytest.approx(stored, abs=1e-3)
    assert runs < {run.info.run_id for run in mlflow_runs(store, "churn")[1]}
    mlflow.set_tracking_uri(store)
    champion = mlflow.pyfunc.load_model("models:/churn@champion")
    assert_as_stored(champion.predict(pd.read_csv(folder / "new.csv")), folder, before["best"])
