"""The Python interface, with real DVC, MLflow and Jupyter."""

import os
import threading
import time
from pathlib import Path

import nbformat
import pandas as pd
import psutil
import pytest
from nbclient import NotebookClient
from nbclient.util import run_sync

import etabli
from tests.support import REPOSITORY, cli, command, customers, environment, mlflow_runs, stages_run

pytestmark = pytest.mark.slow
ROWS = customers().assign(
    customer=range(1000, 1300), day=pd.date_range("2020", periods=300), member=[True, False] * 150
)
SETTINGS = {"data.id": "customer", "data.derive.ratio": "income / age", "tracking.experiment": "x"}
STEP = "def step(rows):\n    return rows.assign(extra=rows.age ** {})\n"
METRIC = "def score(actual, predicted):\n    return {} * (actual == predicted).mean()\n"
SLOW = """\
import pathlib, time
from sklearn.dummy import DummyClassifier

class Slow(DummyClassifier):
    def fit(self, X, y):
        pathlib.Path("started").touch()
        time.sleep(0 if pathlib.Path("hurry").exists() else 300)
        return super().fit(X, y)
"""


def test_python_and_the_command_give_the_same_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = Path.cwd(), dict(os.environ)
    study = etabli.init("ours", ROWS, "churn", models=["knn", "naive_bayes"], settings=SETTINGS)
    assert study.run() is study
    assert "version 1 of x" in study.promote()
    assert (Path.cwd(), dict(os.environ)) == before

    ROWS.to_csv("rows.csv", index=False)
    options = [word for pair in SETTINGS.items() for word in ("--set", "=".join(pair))]
    given = ("--data", "rows.csv", "--target", "churn", "--models", "knn,naive_bayes")
    cli("init", "theirs", *given, *options, cwd=tmp_path)
    cli("run", cwd=tmp_path / "theirs")
    folders = study.folder, tmp_path / "theirs"
    assert len({(one / "metrics/leaderboard.json").read_bytes() for one in folders}) == 1
    ours, theirs = (mlflow_runs(f"sqlite:///{one}/mlflow.db", "x")[1] for one in folders)
    scores = [[run.data.metrics | {"training_seconds": 0} for run in one] for one in (ours, theirs)]
    assert scores[0] == scores[1] != []

    cli("predict", "../rows.csv", "-o", "../answers.csv", cwd=tmp_path / "theirs")
    answers = study.predict(ROWS).astype({"customer": int})
    pd.testing.assert_frame_equal(answers, pd.read_csv("answers.csv"), check_dtype=False)

    study.set({"evaluate.require": ["f1 >= 0.999"]})
    with pytest.raises(ValueError, match="check failed") as failure:
        study.check()
    assert "fails f1 >= 0.999" in failure.value.problems[-1]


def test_an_edit_reruns_what_it_reaches(tmp_path, capsys):
    settings = {
        "preprocess.steps": ["custom.steps.step"],
        "evaluate.metrics.mine": {"function": "custom.scores.score"},
        "evaluate.costs": {"fp": 5, "fn": 100},
        "evaluate.resamples": 100,
        "validation": {"metric": "cost", "folds": 2},
        "models.knn.search": {"trials": 2},
    }
    study = etabli.init(
        tmp_path / "s", customers(), "churn", models="knn,naive_bayes", settings=settings
    )
    with pytest.raises(ValueError, match=r"preprocess\.steps: can't import custom\.steps"):
        study.run()
    (study.folder / "custom/steps.py").write_text(STEP.format(2))
    (study.folder / "custom/scores.py").write_text(METRIC.format(1))
    first, answers = study.run().leaderboard, study.model("naive_bayes").predict_proba(customers())

    def retrained():
        stages = stages_run(command("dvc", "repro", "evaluate", cwd=study.folder))
        return [one.removeprefix("train@") for one in stages if one.startswith("train@")]

    study.set({"evaluate.costs.fn": 20})
    with pytest.warns(match="out of date: evaluate changed"):
        assert study.best
    assert retrained() == ["knn"]
    assert study.leaderboard.test_cost["naive_bayes"] < first.test_cost["naive_bayes"]
    study.set({"validation.metric": "roc_auc"}).run().set({"evaluate.costs.fn": 30})
    assert retrained() == []

    (study.folder / "custom/scores.py").write_text(METRIC.format(100))
    (study.folder / "custom/steps.py").write_text(STEP.format(0.25))
    last = study.run().leaderboard
    assert last.test_mine.tolist() == pytest.approx((100 * last.test_accuracy).tolist())
    assert last.validation_mine.tolist() == pytest.approx((100 * last.validation_accuracy).tolist())
    # This process had imported the old step.
    scored = study.predictions("test", "naive_bayes").probability_yes
    again = study.model("naive_bayes").predict_proba(customers())[scored.index - 1, 1]
    assert again == pytest.approx(scored) and again != pytest.approx(answers[scored.index - 1, 1])


def client_for(notebook, folder):
    return NotebookClient(notebook, timeout=300, resources={"metadata": {"path": str(folder)}})


def test_the_example_notebook(tmp_path):
    notebook = nbformat.read(REPOSITORY / "docs/tumours.ipynb", 4)
    client_for(notebook, tmp_path).execute(env=environment())
    first, roc, again, cost, *_ = (one.outputs for one in notebook.cells if one.cell_type == "code")
    told = [one for one in first if one.output_type == "stream"]
    assert len(told) > 5 and "train random_forest" in "".join(one.text for one in told)
    assert "<table" in first[-1].data["text/html"] and "test_roc_auc" in first[-1].data["text/html"]
    assert "image/png" in roc[-1].data and "image/png" in cost[-1].data
    assert "Running stage 'train" not in "".join(one.get("text", "") for one in again)


def test_an_interrupt_stops_the_run_and_leaves_the_kernel(tmp_path):
    study = etabli.init(tmp_path / "s", customers(), "churn", models=["knn", "custom.slow.Slow"])
    (study.folder / "custom/slow.py").write_text(SLOW)
    cells = ["import etabli; study = etabli.Study('s'); study.run()", "print(study.run().best)"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    client = client_for(notebook, tmp_path)
    client.allow_errors = True

    def interrupt():
        deadline = time.monotonic() + 200
        while not (study.folder / "started").exists() and time.monotonic() < deadline:
            time.sleep(0.1)
        run_sync(client.km.interrupt_kernel)()

    with client.setup_kernel(env=environment()):
        threading.Thread(target=interrupt, daemon=True).start()
        stopped = client.execute_cell(notebook.cells[0], 0).outputs
        at_work = [
            one for one in psutil.process_iter(["cwd"]) if one.info["cwd"] == str(study.folder)
        ]
        (study.folder / "hurry").touch()
        finished = "".join(one.text for one in client.execute_cell(notebook.cells[1], 1).outputs)
    assert stopped[-1].ename == "KeyboardInterrupt" and at_work == []
    assert "Traceback" not in "".join(one.get("text", "") for one in stopped)
    assert stages_run(finished)[0] == "train@Slow" and finished.endswith("knn\n")
