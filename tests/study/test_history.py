"""Quick runs, the history of results, and restoring one, with real git and DVC."""

import json

import numpy as np
import pandas as pd
import pytest

import etabli
from etabli.study.history import snapshot
from etabli.study.history.git_log import GitLog
from etabli.study.history.results import check_name
from tests.support import cli, command, customers, hashes, set_params, stages_run

MODEL = "models.logistic_regression"


def started(folder, table, *options):
    table.to_csv(folder / "rows.csv", index=False)
    given = "--data=rows.csv", "--target=churn", "--models=logistic_regression"
    cli("init", "churn", *given, "--set=validation.folds=2", *options, cwd=folder)
    return folder / "churn"


def history(folder):
    cli("history", "-o", folder.parent / "history.json", cwd=folder)
    return json.loads((folder.parent / "history.json").read_bytes())


def test_the_log_keeps_any_bytes_under_any_name(tmp_path):
    command("git", "init", "-q", cwd=tmp_path)
    (tmp_path / ".gitattributes").write_text("* text eol=lf")
    (study := tmp_path / 'é "x"').mkdir()
    log, files = GitLog(study), {"a\nb.py": b"x\r\n", "custom/é.bin": bytes(range(256)), "c": b""}
    assert log.read() == []
    first = log.append({"name": "é\n<b>"}, files, None)
    second = log.append({"name": None}, {}, first)
    assert log.read() == [{"name": "é\n<b>", "commit": first}, {"name": None, "commit": second}]
    assert (log.files(first), log.files(second), GitLog(tmp_path).read()) == (files, {}, [])


@pytest.mark.parametrize("name", ["", "12", "best", "a\nb", " a", "x" * 61, 3])
def test_a_name_that_could_not_be_found_again_is_refused(name):
    with pytest.raises(ValueError, match="name: "):
        check_name(name)


def test_the_interval_of_a_difference_is_paired(study):
    made = study(customers(600), "churn", "logistic_regression")

    def result(*settings):
        made.set(*settings).run()
        return {snapshot.VALIDATION: (made.folder / "models/validation.json").read_bytes()}

    first, close = result(), result(f"{MODEL}.params.C=9")
    blind, other_rows = result(f"{MODEL}.ignore=[age]"), result("seed=1")
    same = snapshot.compare_on_validation(first, close)
    alone = np.std(json.loads(first[snapshot.VALIDATION])["resampled"])
    assert same["verdict"] == "too close to tell" and np.ptp(same["interval"]) < alone / 3
    assert snapshot.compare_on_validation(first, blind)["verdict"] == "worse"
    assert snapshot.compare_on_validation(blind, first)["verdict"] == "better"
    assert snapshot.compare_on_validation(blind, other_rows)["verdict"] == "not comparable"


@pytest.mark.slow
def test_an_afternoon_of_experiments(tmp_path, browser):
    command("git", "init", "-q", cwd=tmp_path)  # the study is a folder of a larger repository
    folder = started(tmp_path, customers(600))
    (folder / "custom/notes.py").write_bytes(b"first = 1\r\n")
    command("git", "add", "rows.csv", cwd=tmp_path)

    def git_state():
        return command("bash", "-c", "git ls-files --stage; git show-ref --heads", cwd=tmp_path)

    before = git_state()
    assert "This is result 1 " in cli("run", cwd=folder)
    first = {name: hashes(folder / name) for name in ("models", "custom", "data")}
    report = (folder / "metrics/report.html").read_bytes()

    set_params(folder, f"{MODEL}.ignore=[age]", "models.guess={kind: baseline}")
    printed = cli("run", "--quick", "--name", "<b>no age</b>", cwd=folder)
    assert stages_run(printed)[-1] == "select" and "Worse: the validation roc_auc" in printed
    assert f"added the model guess, {MODEL}.ignore: none → " in printed
    assert not any(name.startswith("test") for name in etabli.Study(folder).leaderboard)
    assert "probability_yes" in cli("predict", tmp_path / "rows.csv", cwd=folder)
    for words in (["promote"], ["export", "-o", tmp_path / "out"], ["check"]):
        assert "needs a full run" in cli(*words, cwd=folder, status=1)

    # Work that no run has seen: settings, code and data.
    (folder / "params.yaml").write_text("this: [is broken")
    (folder / "custom/idea.py").write_text("idea = 2\n")
    customers(90, 4).to_csv(folder / "data/raw/rows.csv", index=False)
    edited = {name: hashes(folder / name) for name in ("custom", "data/raw")}
    assert "`etabli restore 3` brings them back" in cli("restore", 1, cwd=folder)
    assert first == {name: hashes(folder / name) for name in first}
    assert (folder / "metrics/report.html").read_bytes() == report
    command("dvc", "status", "--quiet", cwd=folder)
    assert stages_run(cli("run", cwd=folder)) == []
    listed = history(folder)
    assert [(one["number"], one["current"], one["test_looks"]) for one in listed] == [
        (1, True, 1),
        (2, False, 0),
        (3, False, 0),
    ]
    assert listed[1]["validation"] < listed[0]["validation"] and listed[2]["best"] is None
    assert "A is better than B" in cli("compare", 1, "<b>no age</b>", cwd=folder)
    assert "looked at 2 times" in cli("history", cwd=folder)

    page = browser.new_page()
    page.goto((folder / "metrics/report.html").as_uri())
    page.locator("#history polyline.roc").nth(1).wait_for(state="attached")
    assert page.locator("#history circle").count() == 2
    assert "2 <b>no age</b>" in page.locator("#history table").inner_text()

    cli("restore", 3, cwd=folder)
    assert edited == {name: hashes(folder / name) for name in edited}
    assert (folder / "params.yaml").read_text() == "this: [is broken"
    cli("restore", "<b>no age</b>", cwd=folder)
    assert stages_run(cli("run", cwd=folder)) == ["evaluate", "plot", "track"]
    assert len(history(folder)) == 3 and git_state() == before

    # Without the earlier result's files, nothing may be left half restored.
    command("dvc", "gc", "--workspace", "--force", cwd=folder)
    present = hashes(folder / "models"), (folder / "params.yaml").read_bytes()
    assert "The study is as it was" in cli("restore", 1, cwd=folder, status=1)
    assert present == (hashes(folder / "models"), (folder / "params.yaml").read_bytes())
    assert "no result '9'" in cli("restore", 9, cwd=folder, status=1)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["random", "hash"])
def test_new_labels_do_not_redraw_the_test(tmp_path, method):
    table = customers(500)
    partial = table.assign(churn=table.churn.where(table.index < 150))
    folder = started(tmp_path, partial, f"--set=split.method={method}")
    cli("run", "--quick", cwd=folder)
    test = pd.read_parquet(folder / "data/split/test_features.parquet")
    trained = len(pd.read_parquet(folder / "data/split/train.parquet"))
    cli("predict", "data/raw/rows.csv", "--uncertain", 40, "-o", tmp_path / "next.csv", cwd=folder)
    picked = pd.read_csv(tmp_path / "next.csv").line - 2
    assert len(picked) == 40 and picked.min() >= 150
    partial.loc[picked, "churn"] = table.churn[picked]
    partial.to_csv(folder / "data/raw/rows.csv", index=False)
    printed = cli("run", "--quick", cwd=folder)
    assert "Wrote split.test_rows" in printed and "Not comparable" in printed
    assert pd.read_parquet(folder / "data/split/test_features.parquet").equals(test)
    assert len(pd.read_parquet(folder / "data/split/train.parquet")) == trained + 40
