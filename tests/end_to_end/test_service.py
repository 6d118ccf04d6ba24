"""The monthly job of docs/guides/service.md, and the registry that it leaves."""

import json
import re

import mlflow
import numpy as np
import pandas as pd
import pytest

import etabli
from etabli.settings.loader import read_settings
from etabli.tracking.model_registry import promote
from tests.stored.archives import new_rows, skip_if_library_moved, stored_study
from tests.support import AUTHOR, REPOSITORY, cli, command, customers, stages_run

pytestmark = pytest.mark.slow

SIZES = (40, 900, 200)  # so that the second month teaches much, and the third little


def month(number):
    rows, rng = customers(SIZES[number - 1], number), np.random.default_rng(number)
    noise = pd.DataFrame(rng.normal(size=(len(rows), 12))).round(3).add_prefix("x")
    return pd.concat([noise, rows], axis=1)


def test_three_months_as_a_script(tmp_path):
    manual = (REPOSITORY / "docs/guides/service.md").read_text("utf-8")
    job = re.search(r"## A monthly job.*?```sh\n(.*?)```", manual, re.DOTALL)[1]
    for number in (1, 2, 3):
        month(number).to_csv(tmp_path / f"month-{number}.csv", index=False)
    command("git", "init", cwd=tmp_path)  # the study is a folder of a larger repository
    options = "--models=logistic_regression", "--set=deploy.refit=true", "--set=validation.folds=2"
    cli(
        "init",
        "churn",
        "--data=month-1.csv",
        "--target=churn",
        *options,
        "--set=data.positive=yes",
        cwd=tmp_path,
    )
    folder = tmp_path / "churn"
    study, store = etabli.Study(folder), f"sqlite:///{folder}/mlflow.db"
    study.set({"data.path": "data/raw/month-*.csv"})
    first = "etabli run; git add .; git commit -m first; etabli promote --if-better"
    printed = command("bash", "-e", "-c", first, cwd=folder, **AUTHOR)
    assert "refit" in stages_run(printed) and "is version 1 of churn" in printed
    client, learned = mlflow.MlflowClient(store, store), month(1)

    for number, verdict in ((2, "better"), (3, "not distinguishable")):
        script = f"MONTH=../month-{number}.csv\n{job}"
        printed = command("bash", "-c", script, cwd=folder, status=verdict != "better", **AUTHOR)
        test = pd.read_parquet(folder / "data/split/test_features.parquet")
        train = pd.read_parquet(folder / "data/split/train.parquet")
        both = pd.concat([learned, train])[["x0", "income"]]
        fresh = test.merge(both.drop_duplicates(), how="left", indicator=True)._merge == "left_only"
        assert (
            f"Compared on {fresh.sum()} rows of the test" in printed
            and f"A is {verdict}" in printed
        )
        assert fresh.sum() < len(test) and "roc_auc: " in printed
        learned = pd.concat([learned, month(number)])

    champion = client.get_model_version_by_alias("churn", "champion")
    commit = command("git", "rev-parse", "HEAD~1", cwd=folder).strip()
    board = json.loads(command("git", "show", "HEAD~1:./metrics/leaderboard.json", cwd=folder))
    tags = champion.tags
    assert (str(champion.version), tags["commit"], tags["dirty"], tags["refit_rows"]) == (
        "2",
        commit,
        "false",
        "940",
    )
    assert float(tags["test_roc_auc"]) == board["models"]["logistic_regression"]["test"]["roc_auc"]
    assert tags["data_sha256"] != client.get_model_version("churn", "1").tags["data_sha256"]
    logged = client.get_logged_model(champion.source.rpartition("/")[2])
    assert all(metric.key.endswith("_rows_learned") for metric in logged.metrics)  # no score

    later = pd.concat([month(2)[:50], month(3)])
    found = study.compare("HEAD~1", "champion", later, tmp_path / "found.json")
    assert (found["rows"], found["interval"], found["verdict"]) == (
        200,
        [0, 0],
        "not distinguishable",
    )
    assert json.loads((tmp_path / "found.json").read_bytes()) == found
    assert "is not a model, a result of" in cli("compare", "nothing", cwd=folder, status=1)
    assert "is version 1 of churn" in cli("rollback", cwd=folder)
    assert "no champion from before version 1" in cli("rollback", cwd=folder, status=1)

    study.set({"deploy": {}})
    assert stages_run(cli("run", cwd=folder)) == [] and not (folder / "models/refit").exists()
    assert "refit" not in (folder / "dvc.lock").read_text()


def promoted(made, **options):
    return promote(read_settings(made.folder), **{"model": None} | options)


def test_the_gate_refuses_shuffled_labels_the_same_model_and_what_cannot_be_compared(study, capsys):
    table = customers(600)
    champion = study(table, "churn", "logistic_regression").run()
    assert "version 1" in promoted(champion, if_better=True)
    with pytest.raises(ValueError, match="the verdict is not distinguishable"):
        promoted(champion, if_better=True)
    shared = [f"tracking.uri=sqlite:///{champion.folder}/mlflow.db"]
    shuffled = table.assign(churn=table.churn.sample(frac=1, random_state=0).to_numpy())
    challenger = study(shuffled, "churn", "decision_tree", shared).run()
    for data, verdict in ((None, "(not distinguishable|worse)"), (customers(300, 1), "worse")):
        with pytest.raises(ValueError, match=f"the verdict is {verdict}. Version 1 stays"):
            promoted(challenger, model="decision_tree", if_better=True, data=data)

    narrower = study(table.drop(columns="region"), "churn", "decision_tree", shared).run()
    with pytest.raises(
        ValueError, match=r"not promoted. No comparison is possible: .* needs 'region'"
    ):
        promoted(narrower, if_better=True)
    assert "version 2" in promoted(narrower)
    assert "No comparison with the champion is possible" in capsys.readouterr().err

    served = mlflow.pyfunc.load_model("models:/test@champion")
    expected = etabli.load(narrower.folder).predict_table(table[:5], interval=0.9)
    pd.testing.assert_frame_equal(served.predict(table[:5], {"interval": 0.9}), expected)


def test_a_format_1_champion_is_compared_and_what_is_unknown_is_said(tmp_path_factory):
    folder = stored_study(tmp_path_factory, 1, "regression")
    skip_if_library_moved(folder)
    study = etabli.Study(folder)
    found = study.compare()
    assert found["a"] == pytest.approx(found["b"]) and found["verdict"] == "not distinguishable"
    assert any("It is not known which rows the champion" in note for note in found["notes"])
    assert study.monitor(new_rows(folder))["rows"] == 8
    with pytest.raises(ValueError, match="an earlier version trained this model"):
        study.predict(new_rows(folder), interval=0.9)


def test_a_model_is_not_exported_with_other_code_than_it_learned_with(tmp_path_factory):
    folder = stored_study(tmp_path_factory, 2, "joined")
    skip_if_library_moved(folder)
    etabli.Study(folder).export(folder.parent / "before")
    with (folder / "custom/own.py").open("a") as file:
        file.write("logs = lambda rows: rows.assign(log_income=0)\n")
    with (
        pytest.warns(UserWarning, match="with the code of custom/ as it is now"),
        pytest.raises(ValueError, match="custom/ changed since"),
    ):
        etabli.Study(folder).export(folder.parent / "after")
