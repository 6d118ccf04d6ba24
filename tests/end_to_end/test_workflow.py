"""One study through its life, with the real commands, DVC and MLflow."""

import io
import json
import shutil

import mlflow
import numpy as np
import pandas as pd
import pytest

import etabli
from tests.support import cli, command, customers, hashes, mlflow_runs, set_params, stages_run

AFTER_TRAINING = ["select", "evaluate", "plot", "track"]
CUSTOM = """
from sklearn.tree import DecisionTreeClassifier

class Stump(DecisionTreeClassifier):
    def __init__(self, max_depth=1, random_state=None):
        super().__init__(max_depth=max_depth, random_state=random_state)
"""
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def first_results(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    customers().to_csv(home / "my $rows.csv", index=False, sep=";", decimal=",")
    printed = cli(
        *("init", "my study", "--data", "my $rows.csv", "--target", "churn"),
        *(
            "--models",
            "logistic_regression,custom.trees.Stump",
            "--set",
            "tracking.experiment=churn",
        ),
        cwd=home,
        HOME=str(home),  # git knows no user there
        GIT_CONFIG_NOSYSTEM="1",
    )
    assert "Task: classification (inferred" in printed and "Positive class: yes" in printed
    folder = home / "my study"
    assert command("git", "status", "--porcelain", cwd=folder) == ""
    (folder / "custom/trees.py").write_text(CUSTOM)
    (folder / "pipeline.py").write_text("raise SystemExit('the script of the user was imported')")
    for key, value in (("user.name", "Test"), ("user.email", "test@example.org")):
        command("git", "config", key, value, cwd=folder)
    assert "Best: logistic_regression" in cli("run", cwd=folder)
    command("git", "add", ".", cwd=folder)
    command("git", "commit", "-m", "First results", cwd=folder)
    return folder


@pytest.fixture
def folder(first_results, tmp_path):
    return shutil.copytree(first_results, tmp_path / first_results.name)


def runs(folder):
    return mlflow_runs(f"sqlite:///{folder}/mlflow.db", "churn")[1]


def names(folder):
    return sorted(run.info.run_name for run in runs(folder))


def test_a_second_run_does_nothing(folder):
    assert "up to date" in command("dvc", "repro", cwd=folder)
    assert names(folder) == ["Stump", "logistic_regression"]


def test_check_passes_and_changes_nothing(folder):
    before = hashes(folder)
    assert "The results reproduce" in cli("check", cwd=folder)
    assert hashes(folder) == before


def test_without_any_cache_the_same_bytes_come_back(folder):
    lock = (folder / "dvc.lock").read_bytes()
    for path in (
        ".dvc/cache",
        ".dvc/tmp",
        "data/interim",
        "data/processed",
        "data/split",
        "models",
        "metrics",
    ):
        shutil.rmtree(folder / path)
    (folder / "dvc.lock").unlink()
    assert len(stages_run(command("dvc", "repro", cwd=folder))) == 10
    assert (folder / "dvc.lock").read_bytes() == lock
    assert len(runs(folder)) == 2


def test_an_experiment_in_a_temporary_copy_reaches_mlflow(folder):
    setting = "models.logistic_regression.params.C=0.5"
    command("dvc", "exp", "run", "--temp", "-S", setting, cwd=folder)
    assert names(folder) == ["Stump", "logistic_regression", "logistic_regression"]
    assert runs(folder)[0].data.params["params.C"] == "0.5"
    assert "test_f1" in command("dvc", "exp", "show", "--csv", cwd=folder)
    few = command("dvc", "exp", "show", "--csv", "--drop", ".*", "--keep", "^best_", cwd=folder)
    shown = pd.read_csv(io.StringIO(few)).dropna()
    assert list(shown) == ["best_model", "best_validation_roc_auc", "best_test_roc_auc"]
    assert shown.best_validation_roc_auc.nunique() == 2 and "logistic_regression" in few


def test_one_changed_parameter_retrains_that_model_alone(folder):
    output = command(
        "dvc", "exp", "run", "-S", "models.logistic_regression.params.C=0.01", cwd=folder
    )
    assert stages_run(output) == ["aim", "train@logistic_regression", *AFTER_TRAINING]
    assert names(folder) == [
        "Stump",
        "logistic_regression",
        "logistic_regression (earlier, C=10.0)",
    ]
    assert "logistic_regression.json" in command("dvc", "metrics", "diff", cwd=folder)
    plots = json.loads(command("dvc", "plots", "diff", "--json", cwd=folder))
    assert not plots.get("errors") and len(plots["data"]) == 3
    assert all(len(one[0]["revisions"]) == 2 for one in plots["data"].values())


def test_a_threshold_and_a_failed_criterion_retrain_nothing(folder):
    set_params(folder, "evaluate.threshold=f1", 'evaluate.require=["f1 >= 0.999"]')
    assert "out of date" in cli("promote", cwd=folder, status=1)
    output = cli("run", cwd=folder)
    assert stages_run(output) == ["aim", *AFTER_TRAINING] and "FAILED" in output
    current = [run.data.tags for run in runs(folder) if run.data.tags["current"] == "true"]
    assert {tags["criteria"] for tags in current} == {"failed"}
    assert "not promoted" in cli("promote", cwd=folder, status=1)


def test_check_names_a_failed_criterion_and_an_edited_figure(folder):
    set_params(folder, 'evaluate.require=["f1 >= 0.999"]')
    scores = folder / "metrics/scores/Stump.json"
    scores.write_text(json.dumps(json.loads(scores.read_text()) | {"test_f1": 0.99}))
    printed = cli("check", cwd=folder, status=1)
    assert "fails f1 >= 0.999" in printed and "Stump.json: test_f1 is recorded as 0.99" in printed


def test_a_removed_model_leaves_every_output(folder):
    kept = (folder / "params.yaml").read_text("utf-8")
    set_params(folder, "models={Stump: {kind: custom.trees.Stump}}")
    assert "logistic_regression" in kept
    assert stages_run(cli("run", cwd=folder)) == ["aim", *AFTER_TRAINING]
    files = [folder / "dvc.lock", *folder.glob("models/**/*"), *folder.glob("metrics/**/*")]
    files.remove(folder / "metrics/history/section.js")  # which lists the earlier results
    assert not [
        f for f in files if "logistic" in f.name or (f.is_file() and b"logistic" in f.read_bytes())
    ]


def test_a_deleted_store_is_rebuilt_without_training(folder):
    shutil.rmtree(folder / "mlruns")
    assert stages_run(command("dvc", "repro", cwd=folder)) == ["track"]


def test_a_moved_study_predicts_and_promotes(folder, tmp_path):
    moved = folder.rename(tmp_path / "ailleurs é")
    (moved / "mlflow.db").unlink()
    assert stages_run(cli("run", cwd=moved)) == ["track"]
    moved = moved.rename(tmp_path / "again")
    assert "version 1 of churn" in cli("promote", cwd=moved)
    assert "version 1 of churn" in cli("promote", cwd=moved)

    new = customers(10, 3)
    new.to_csv(moved / "data/new.csv", index=False)
    cli("predict", "new.csv", "-o", "out.csv", "--keep", "age", cwd=moved / "data")
    written = pd.read_csv(moved / "data/out.csv")
    mlflow.set_tracking_uri(f"sqlite:///{moved}/mlflow.db")
    registered = mlflow.pyfunc.load_model("models:/churn@champion").predict(new)
    assert written.prediction.tolist() == registered.prediction.tolist()
    np.testing.assert_allclose(written.probability_yes, etabli.load(moved).predict_proba(new)[:, 1])


def test_other_versions_rerun_the_stages(folder):
    pins = folder / "pins.txt"
    pins.write_text(pins.read_text("utf-8").replace("pandas==", "pandas==0."), "utf-8")
    assert "ingest" in command("dvc", "status", cwd=folder)
    assert "pandas 0." in cli("run", cwd=folder)
    assert "pandas==0." not in pins.read_text("utf-8")
