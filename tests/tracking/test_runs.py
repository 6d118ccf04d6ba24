"""Runs in a real `mlflow server`, and its UI in a real browser."""

import sys

import mlflow
import numpy as np
import pandas as pd
import pytest

import etabli
from tests.support import (
    BIN,
    Study,
    cli,
    command,
    customers,
    free_port,
    mlflow_runs,
    serving,
    stages_run,
)

pytestmark = pytest.mark.slow

IDENTITY = "-c", "user.name=Test", "-c", "user.email=test@example.org"
NEW = customers(12, 9).assign(plan=["gold", None, *["plus"] * 10])


def track(folder, status=0, **variables):
    return command(
        sys.executable, "-m", "pipeline.stages.track", cwd=folder, status=status, **variables
    )


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    table = customers().replace({"churn": {"yes": ">50K (a+b)", "no": "<=50K"}})
    settings = [
        "models.knn.search={trials: 3}",
        "evaluate.threshold=f1",
        "tracking.experiment=churn",
    ]
    study = Study(
        tmp_path_factory.mktemp("study"),
        table,
        "churn",
        "logistic_regression,knn,ensemble",
        settings,
    )
    command("git", "init", cwd=study.folder)
    command("git", *IDENTITY, "commit", "--allow-empty", "-m", "Start", cwd=study.folder)
    return study.run().draw()


@pytest.fixture(scope="module")
def server(made, tmp_path_factory):
    port = free_port()
    words = (
        BIN / "mlflow",
        "server",
        "--port",
        port,
        "--workers",
        1,
        "--backend-store-uri",
        "sqlite:///a.db",
    )
    with serving(*words, cwd=tmp_path_factory.mktemp("server"), port=port):
        uri = f"http://127.0.0.1:{port}"
        assert "Logged 3 new runs" in track(made.folder, MLFLOW_TRACKING_URI=uri)
        yield uri


def by_name(uri):
    client, runs = mlflow_runs(uri, "churn")
    return client, {run.info.run_name: run for run in runs}


def test_a_run_holds_all_that_is_needed_to_compare_it(made, server):
    client, runs = by_name(server)
    run, entry = runs["logistic_regression"], made.models["logistic_regression"]
    for part in ("validation", "test"):
        assert {name: run.data.metrics[f"{part}_{name}"] for name in entry[part]} == entry[part]
    assert {
        "params.C": "10.0",
        "seed": "0",
        "preprocess.scale": "minmax",
    }.items() <= run.data.params.items()
    assert (
        run.data.tags["mlflow.source.git.commit"]
        == command("git", "rev-parse", "HEAD", cwd=made.folder).strip()
    )
    assert run.data.tags["data_sha256"] == made.json("data/interim/source.json")["sha256"]
    curve = sorted(
        (m.step, m.value) for m in client.get_metric_history(run.info.run_id, "test_roc_curve")
    )
    assert np.trapezoid([tpr for _, tpr in curve], dx=0.01) == pytest.approx(
        entry["test"]["roc_auc"], abs=0.01
    )
    files = {
        one.path
        for folder in (None, "figures")
        for one in client.list_artifacts(run.info.run_id, folder)
    }
    assert {"report.html", "audit.json", "figures/roc.png", "figures/confusion.png"} <= files
    parents = {
        name: one.data.tags.get("mlflow.parentRunId")
        for name, one in runs.items()
        if "trial" in name
    }
    assert parents == {f"knn trial {number}": runs["knn"].info.run_id for number in (1, 2, 3)}


def test_repeats_add_nothing_and_an_interrupted_run_is_replaced(made, server):
    assert "Logged 0 new runs" in track(made.folder, MLFLOW_TRACKING_URI=server)
    client, runs = by_name(server)
    client.update_run(runs["knn"].info.run_id, "RUNNING")
    assert "Logged 1 new run " in track(made.folder, MLFLOW_TRACKING_URI=server)
    assert [run.info.status for run in mlflow_runs(server, "churn")[1]] == ["FINISHED"] * 6


@pytest.mark.filterwarnings("ignore:.*not seen in training")
def test_the_logged_model_gives_the_same_answers(made, server):
    uri = f"runs:/{by_name(server)[1]['logistic_regression'].info.run_id}/model"
    expected = etabli.load(made.folder, "logistic_regression").predict_table(NEW)
    mlflow.set_tracking_uri(server)
    loaded = mlflow.pyfunc.load_model(uri)
    pd.testing.assert_frame_equal(loaded.predict(NEW), expected)
    assert sorted(loaded.metadata.metadata["types"]) == ["age", "income", "plan", "region"]
    assert loaded.metadata.signature.outputs.input_names() == list(expected)


def test_a_colleague_pulls_retrains_nothing_and_fills_the_shared_server(server, tmp_path):
    customers().to_csv(tmp_path / "rows.csv", index=False)
    given = "--data", "rows.csv", "--target", "churn", "--models", "knn,decision_tree"
    cli("init", "team", *given, cwd=tmp_path)
    mine, theirs = tmp_path / "team", tmp_path / "theirs"
    cli("run", cwd=mine)
    command("dvc", "remote", "add", "--default", "shelf", tmp_path / "shelf", cwd=mine)
    command("dvc", "push", cwd=mine)
    command("git", "add", ".", cwd=mine)
    command("git", *IDENTITY, "commit", "-m", "Results", cwd=mine)

    command("git", "clone", mine, theirs, cwd=tmp_path)
    command("dvc", "pull", cwd=theirs)
    assert stages_run(command("dvc", "repro", cwd=theirs, MLFLOW_TRACKING_URI=server)) == ["track"]
    assert command("git", "status", "--porcelain", cwd=theirs) == ""
    assert "Logged 0 new runs" in cli("run", cwd=mine, MLFLOW_TRACKING_URI=server)
    names = sorted(run.info.run_name for run in mlflow_runs(server, "team")[1])
    assert names == ["decision_tree", "knn"]


def test_a_server_that_is_down_is_a_clear_error_without_the_password(made):
    output = track(made.folder, 1, MLFLOW_TRACKING_URI=f"http://me:s3cret@127.0.0.1:{free_port()}")
    assert "The results are kept" in output and "s3cret" not in output
