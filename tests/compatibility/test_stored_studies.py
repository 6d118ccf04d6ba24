"""A study that an earlier version stored opens, gives its answers, reruns and promotes."""

import shutil
import sys

import mlflow
import numpy as np
import pandas as pd
import pytest

import etabli
from etabli.core.layout import FORMAT
from etabli.data.learned_rows import LearnedRows
from etabli.prediction.batch import forecast_file, predict_file
from etabli.prediction.bundle import write_bundle
from etabli.settings.sections import ReadOptions
from etabli.study.child_process import in_this_process
from etabli.tasks.forecasting.outlook import Request
from tests.stored.archives import (
    STORED,
    assert_as_stored,
    board,
    has_library_moved,
    new_rows,
    skip_if_library_moved,
    stored_study,
    with_git_and_cache,
)
from tests.support import cli, command, mlflow_runs, set_params, stages_run

# Pickles of another scikit-learn say so, and are held to the stored answers all the same.
pytestmark = pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")

RETRAINED = [(1, "churn"), (1, "custom"), (1, "images"), (2, "joined"), (2, "refit"), (2, "series")]
RETRAINED += [(3, "clustering"), (3, "labels"), (3, "network")]
SCRIPT_OF_THE_USER = "raise SystemExit('the script of the user was imported')"
LOGGED_THEN_STORED = """
import sys, warnings
import pandas as pd
warnings.simplefilter("ignore")
import etabli, mlflow

rows = pd.read_csv("new.csv")
for number, folder in enumerate(sys.argv[1:]):
    mlflow.pyfunc.load_model(folder).predict(rows).to_csv(f"logged-{number}.csv", index=False)
etabli.load(".", "Timid").predict_table(rows).to_csv("loaded.csv", index=False)
"""


def assert_answers_as_stored(model, folder, name, is_retrained=False):
    output = folder / "output.csv"
    if model.plan.supports("sample"):
        model.sample_to(8, output, 0)
    elif model.plan.supports("recommend"):
        model.write_lists(None, new_rows(folder), 10, ReadOptions(), output)
    elif model.plan.supports("forecast"):
        forecast_file(model, None, new_rows(folder), None, Request(), ReadOptions(), output)
        # An earlier release wrote no method, and training again gives the intervals a new shape.
        stored = pd.read_csv(folder / f"answers/{name}.csv")
        if "method" not in stored:
            table = pd.read_csv(output).drop(columns="method")
            table = table.assign(**stored[["lower", "upper"]]) if is_retrained else table
            table.to_csv(output, index=False)
    else:
        predict_file(model, new_rows(folder), output, [], ReadOptions())
    assert list(pd.read_csv(output)) == list(pd.read_csv(folder / f"answers/{name}.csv"))
    answers, stored = pd.read_csv(output), pd.read_csv(folder / f"answers/{name}.csv")
    if is_retrained:  # format 1 left the sign of a component to the machine's rounding
        for column in answers.filter(like="component_"):
            answers[column] *= np.sign(answers[column] @ stored[column])
    assert_as_stored(answers, folder, name)


@pytest.mark.slow
@pytest.mark.parametrize(("format_", "name"), STORED)
def test_each_model_gives_the_answers_that_it_gave(tmp_path_factory, format_, name):
    folder = stored_study(tmp_path_factory, format_, name, with_store=False)
    for model in board(folder)["models"]:
        assert_answers_as_stored(etabli.load(folder, model), folder, model)


def test_a_stored_refit_keeps_its_intervals_and_its_champion_its_hashes(tmp_path_factory):
    folder = stored_study(tmp_path_factory, 2, "refit")
    skip_if_library_moved(folder)
    answers = etabli.load(folder).predict_table(new_rows(folder), interval=0.9)
    assert (answers.lower < answers.prediction).all() and etabli.load(folder).refit_rows == 80
    (hashes,) = folder.glob("mlruns/**/learned_rows.npz")
    stored = etabli.load(folder).stored
    assert LearnedRows.load(hashes).holds(stored.learned_rows(), stored.plan).all()


@pytest.mark.parametrize(("format_", "name"), [one for one in STORED if one[0] < FORMAT])
def test_an_earlier_model_is_sealed_when_it_leaves_its_study(tmp_path_factory, format_, name):
    folder = stored_study(tmp_path_factory, format_, name, with_store=False)
    skip_if_library_moved(folder)
    best = board(folder)["best"]
    bundle = write_bundle(etabli.load(folder, best).stored, tmp_path_factory.mktemp("bundle"))
    shutil.rmtree(folder / "custom")
    assert_answers_as_stored(sealed := etabli.load(bundle.study), folder, best)
    assert sealed.stored.is_sealed and "scikit-learn" in bundle.requirements


def scores(folder):
    return {
        (name, part, metric): value
        for name, entry in board(folder)["models"].items()
        for part in ("validation", "test")
        for metric, value in entry[part].items()
    }


def promoted(folder, model, by_command):
    """The command spends most of its time on imports, which this process has done."""
    if by_command:
        return cli("promote", *(["--model", model] if model else []), cwd=folder)
    with in_this_process():
        return etabli.Study(folder).promote(model)


@pytest.mark.slow
@pytest.mark.parametrize(("format_", "name"), RETRAINED)
def test_it_promotes_reruns_to_its_scores_and_keeps_its_store(tmp_path_factory, format_, name):
    folder = with_git_and_cache(stored_study(tmp_path_factory, format_, name))
    before, best, store = scores(folder), board(folder)["best"], f"sqlite:///{folder}/mlflow.db"
    runs = {run.info.run_id for run in mlflow_runs(store, name)[1]}
    if format_ == 1:  # in the other, it is the upgrade that must find the champion
        assert f"is version 1 of {name}" in promoted(folder, None, name == "churn")
    is_exact = not has_library_moved(folder)

    printed = cli("run", cwd=folder)
    if format_ < FORMAT:  # in today's format, only a change of the code retrains it
        assert f"train@{best}" in stages_run(printed) and "will be trained again" in printed
    after = scores(folder)
    assert before.keys() <= after.keys()
    if is_exact:
        before = {
            key: score for key, score in before.items() if (name, key[2]) != ("series", "coverage")
        }
        assert {key: after[key] for key in before} == pytest.approx(before, rel=1e-3, abs=1e-3)
    assert etabli.load(folder).stored.home == folder  # the champion answers from now on
    assert runs < {run.info.run_id for run in mlflow_runs(store, name)[1]}
    assert f"is version 2 of {name}" in promoted(folder, best, name == "churn")

    mlflow.set_tracking_uri(store)
    for version in (1, 2) if is_exact else ():
        logged = mlflow.pyfunc.load_model(f"models:/{name}/{version}").get_raw_model()
        assert_answers_as_stored(logged, folder, best, is_retrained=version == 2)


@pytest.mark.slow
def test_plain_dvc_trains_a_further_model_from_the_old_files(tmp_path_factory):
    folder = with_git_and_cache(stored_study(tmp_path_factory, 1, "reduced"))
    stages, before = (folder / "dvc.yaml").read_bytes(), scores(folder)
    (folder / "pipeline.py").write_text(SCRIPT_OF_THE_USER)
    set_params(folder, "models.again={kind: logistic_regression}")
    printed = command("dvc", "repro", "evaluate", cwd=folder)
    assert stages_run(printed) == ["train@again", "select", "evaluate"]
    assert (folder / "dvc.yaml").read_bytes() == stages
    after = scores(folder)
    assert {key: after[key] for key in before} == pytest.approx(before)
    assert after["again", "test", "brier"] == pytest.approx(
        before["logistic_regression", "test", "brier"], abs=1e-4
    )


@pytest.mark.slow
def test_a_pipeline_py_of_the_user_hides_nothing(tmp_path_factory):
    folder = stored_study(tmp_path_factory, 1, "churn")
    (folder / "pipeline.py").write_text(SCRIPT_OF_THE_USER)
    code = "import etabli; etabli.load('.').predict_table('new.csv').to_csv('a.csv', index=False)"
    command(sys.executable, "-c", code, cwd=folder)
    assert_as_stored(pd.read_csv(folder / "a.csv"), folder, board(folder)["best"])


@pytest.mark.slow
def test_old_logged_models_load_beside_the_new_code(tmp_path_factory):
    folder = stored_study(tmp_path_factory, 1, "custom")
    skip_if_library_moved(folder)
    logged = {
        next(one.parent.glob("data/study/models/trained/*")).name: one.parent
        for one in folder.glob("mlruns/**/MLmodel")
    }
    assert len(logged) == 4
    command(sys.executable, "-c", LOGGED_THEN_STORED, *logged.values(), cwd=folder)
    for number, name in enumerate(logged):
        assert_as_stored(pd.read_csv(folder / f"logged-{number}.csv"), folder, name)
    assert_as_stored(pd.read_csv(folder / "loaded.csv"), folder, "Timid")
