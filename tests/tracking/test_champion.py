"""The champion is what answers, and `promote` and `rollback` move it truthfully."""

import shutil
import sys

import pytest

import etabli
from etabli.core.errors import EtabliError
from etabli.settings.loader import read_params
from etabli.study.child_process import in_this_process
from etabli.tracking.model_registry import promote, roll_back
from etabli.tracking.promotions import HISTORY
from tests.support import (
    AUTHOR,
    Study,
    cli,
    command,
    customers,
    free_port,
    mlflow_runs,
    set_params,
    visits,
)

KINDS = "logistic_regression", "knn", "decision_tree"
NEW = customers(150, 1)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    settings = ["validation.folds=2", "models.decision_tree.params.max_depth=1"]
    made = Study(tmp_path_factory.mktemp("s"), customers(), "churn", ",".join(KINDS), settings)
    made.run().logged()
    assert made.board["best"] == KINDS[0]
    return made.folder


@pytest.fixture
def folder(trained, tmp_path):
    with in_this_process():
        yield shutil.copytree(trained, tmp_path / "study")


def promoted(folder, *names, force=True, **options):
    return [promote(read_params(folder), name, force, **options) for name in names]


def rolled_back(folder):
    return roll_back(read_params(folder))


@pytest.mark.slow
def test_every_use_follows_promote_and_rollback(folder, tmp_path, capsys):
    study = etabli.Study(folder)
    with pytest.raises(EtabliError, match="there is no champion yet"):
        etabli.load(folder, "champion")
    promoted(folder, "knn", "decision_tree")
    assert etabli.load(folder).name == "decision_tree"
    rolled_back(folder)
    assert "Withdrew version 2 (decision_tree)" in capsys.readouterr().err
    expected = {name: study.predict(NEW, model=name) for name in ("knn", KINDS[0])}
    explained = study.explain(NEW[:2], model="knn")
    assert study.predict(NEW, model="best").equals(expected[KINDS[0]])
    watched = study.monitor(NEW, model="knn")

    for gone in ("models", "data", "metrics"):  # the champion needs nothing of the study's
        shutil.rmtree(folder / gone)
    assert study.predict(NEW).equals(expected["knn"])
    assert "Using the champion, version 1 of test (knn)" in capsys.readouterr().err
    assert study.predict(NEW, model="champion").equals(expected["knn"])
    assert study.explain(NEW[:2]).equals(explained)
    assert study.monitor(NEW) == watched and watched["test_scores"] and watched["predictions"]
    assert etabli.load(study.export(tmp_path / "exported") / "study").name == "knn"


@pytest.mark.slow
def test_rollback_walks_back_through_every_promotion(folder):
    promoted(folder, *KINDS, KINDS[1])
    earlier = shutil.copytree(folder, folder.with_name("earlier"))
    assert [rolled_back(folder).split()[3] for _ in range(3)] == ["3", "2", "1"]
    with pytest.raises(EtabliError, match="no champion from before version 1"):
        rolled_back(folder)
    # A registry of format 2 has only each version's tag, which here leads in a circle.
    mlflow_runs(f"sqlite:///{earlier}/mlflow.db", "test")[0].delete_registered_model_tag(
        "test", HISTORY
    )
    assert [rolled_back(earlier).split()[3] for _ in range(2)] == ["3", "1"]


@pytest.mark.slow
def test_a_worse_model_is_promoted_only_by_force(folder):
    promoted(folder, None)
    with pytest.raises(EtabliError, match=r"worse than the champion.*--force"):
        promoted(folder, "decision_tree", force=False, data=customers(1_000, 2))
    assert etabli.load(folder).name == KINDS[0]
    assert "version 2" in promoted(folder, "decision_tree", data=customers(1_000, 2))[0]


@pytest.mark.slow
def test_a_registry_that_cannot_be_reached_is_never_passed_over(folder, tmp_path):
    promoted(folder, "knn")
    moved = folder.rename(tmp_path / "moved")
    assert etabli.load(moved).name == "knn"
    (moved / "mlflow.db").unlink()
    for setting in ("seed=0", f"tracking.uri=http://127.0.0.1:{free_port()}"):
        set_params(moved, setting)
        with pytest.raises(EtabliError, match=r"registry can't be reached.*--model best"):
            etabli.load(moved)
    assert etabli.load(moved, "best").name == KINDS[0] and not (moved / "mlflow.db").exists()
    shutil.copytree(moved / "models", tmp_path / "copy/models")
    assert etabli.load(tmp_path / "copy").name == KINDS[0]


@pytest.mark.slow
def test_loading_imports_no_mlflow_and_leaves_the_environment_alone(folder):
    script = (
        "import os, sys, etabli, sklearn; before = dict(os.environ); print(etabli.load('.').name);"
        "assert 'mlflow' not in sys.modules and before == dict(os.environ)"
    )
    assert KINDS[0] in command(sys.executable, "-c", script, cwd=folder)
    promoted(folder, "knn")
    assert command(sys.executable, "-c", script, cwd=folder).endswith("knn\n")


@pytest.mark.slow
def test_rows_of_a_learned_group_are_left_out_of_a_comparison(study):
    table = visits(120).assign(patient=lambda rows: "p" + rows.patient.astype(str))
    made = study(table[:270], "state", "logistic_regression", ["split.group=patient"]).run()
    promoted(made.folder, "logistic_regression")
    later = table.assign(x0=table.x0 + 0.001)
    with in_this_process():
        found = etabli.Study(made.folder).compare(data=later)
    assert found["learned_rows"] == len(made.rows("train")) and found["rows"] >= 90


@pytest.mark.slow
def test_a_version_records_the_commit_that_holds_it(tmp_path):
    customers().to_csv(tmp_path / "rows.csv", index=False)
    words = "init", "s", "--data=rows.csv", "--target=churn", f"--models={KINDS[0]}"
    assert "can't be named best" in cli(
        *words, "--set=models.best.kind=knn", cwd=tmp_path, status=1
    )
    cli(*words, cwd=tmp_path)
    set_params(folder := tmp_path / "s", "seed=1")
    cli("run", cwd=folder)
    assert "No commit holds this model yet" in cli("promote", cwd=folder)
    client, _ = mlflow_runs(f"sqlite:///{folder}/mlflow.db", "s")
    assert "commit" not in client.get_model_version("s", "1").tags
    command("bash", "-c", "git add . && git commit -m results", cwd=folder, **AUTHOR)
    assert "is version 1" in cli("promote", cwd=folder)
    tags, head = (
        client.get_model_version("s", "1").tags,
        command("git", "rev-parse", "HEAD", cwd=folder),
    )
    assert (tags["commit"], tags["dirty"]) == (head.strip(), "false")
    assert command("git", "status", "--porcelain", cwd=folder) == ""
