"""An answer comes from one finished run, and says when that run is out of date."""

import shutil
import warnings

import pandas as pd
import pytest

import etabli
from etabli.core.errors import EtabliError
from etabli.settings.loader import read_settings
from pipeline.stages.evaluate import evaluate
from pipeline.stages.select import select
from pipeline.stages.train import train
from tests.stored.archives import stored_study
from tests.support import customers, set_params

NEW = customers(20, 1)


@pytest.fixture
def made(study):
    return study(customers(), "churn", "logistic_regression,knn").run()


def relabelled(made):
    table = customers().replace({"churn": {"yes": "gone", "no": "stayed"}})
    table.to_csv(made.folder / "data/raw/rows.csv", index=False)
    return made.set("data.positive=gone").prepare()


@pytest.mark.slow
def test_old_class_names_are_never_put_on_a_new_model(made):
    before = etabli.load(made.folder).predict(NEW)
    assert (etabli.load(relabelled(made).folder).predict(NEW) == before).all()
    made.run(train)
    with pytest.raises(EtabliError, match=r"stopped halfway.*`etabli run`"):
        etabli.load(made.folder)
    with pytest.raises(EtabliError, match="stopped halfway"):
        made.run(evaluate)
    assert set(etabli.load(made.rescore().folder).predict(NEW)) == {"gone", "stayed"}


def test_new_class_names_are_never_put_on_an_old_model(made):
    with pytest.raises(EtabliError, match="logistic_regression, knn learned from other rows"):
        relabelled(made).run(select)


@pytest.mark.slow
def test_old_scores_are_never_logged_for_a_new_model(made):
    made.set("models.knn.params.n_neighbors=1").run(train, select)
    with pytest.raises(EtabliError, match="the leaderboard does not match the current knn"):
        made.logged()


def test_a_models_folder_on_its_own_answers_without_a_word(made, tmp_path):
    shutil.copytree(made.folder / "models", tmp_path / "models")
    assert warnings_of(tmp_path) == []
    assert (etabli.load(tmp_path).predict(NEW) == etabli.load(made.folder).predict(NEW)).all()


def test_values_far_outside_the_training_range_warn(study):
    table = customers().assign(joined=pd.date_range("2020", periods=300))
    model = etabli.load(study(table, "churn", "knn").run().folder)
    with warnings.catch_warnings(action="error"):
        model.predict(table.assign(age=100))
    with pytest.warns(UserWarning) as caught:
        model.predict(table[:2].assign(income=[3e5, 3000], joined="9999-12-31"))
    income, joined = (str(one.message) for one in caught)
    assert "income: 1 row far outside the training range" in income and "300000" in income
    assert "joined: 2 rows" in joined


def warnings_of(folder):
    with warnings.catch_warnings(record=True, action="always") as caught:
        etabli.load(folder)
    return [str(one.message) for one in caught if "etabli run" in str(one.message)]


@pytest.fixture(params=[1, 2])
def stored(tmp_path_factory, request):
    """With the dvc.lock that DVC itself wrote."""
    return stored_study(tmp_path_factory, request.param, "custom")


def append(file, text):
    file.write_bytes(file.read_bytes() + text.encode())


def swap_a_digit(folder):
    file = next(folder.glob("data/raw/*"))
    file.write_bytes(file.read_bytes().replace(b"1", b"2", 1))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda folder: set_params(folder, "evaluate.threshold=0.9"), "evaluate changed in params"),
        (lambda folder: set_params(folder, "models.more={kind: knn}"), "models changed in params"),
        (swap_a_digit, "data/raw changed"),
        (lambda folder: append(folder / "custom/__init__.py", "# more"), "custom changed"),
        (lambda folder: append(folder / "data/processed/plan.json", " "), "plan.json changed"),
        (lambda folder: (folder / "dvc.lock").unlink(), "not those of this commit"),
        (lambda folder: append(folder / "models/selection.json", " "), "not those of this commit"),
    ],
)
def test_results_that_were_left_behind_warn(stored, change, cause):
    change(stored)
    (warning,) = warnings_of(stored)
    assert cause in warning


def test_what_changes_no_answer_does_not_warn(stored):
    set_params(stored, "compute.jobs=5", "tracking.experiment=other")
    (stored / "data/raw/.DS_Store").write_text("x")
    (stored / "data/raw/notes.bak").write_text("x")
    append(stored / ".dvcignore", "*.bak\n")
    assert warnings_of(stored) == []
    shutil.rmtree(stored / "data")
    assert warnings_of(stored) == []


def test_half_a_run_of_format_1_is_refused(tmp_path_factory):
    folder = stored_study(tmp_path_factory, 1, "reduced")
    lock = (folder / "dvc.lock").read_text()
    start = lock.index("  train@logistic_regression:")
    (folder / "dvc.lock").write_text(lock[:start] + lock[start:].replace("seed: 0", "seed: 1", 1))
    with pytest.raises(EtabliError, match="stopped halfway"):
        etabli.load(folder, "logistic_regression")

    (folder / "dvc.lock").write_text(lock)
    train(read_settings(folder), "logistic_regression")
    with pytest.raises(EtabliError, match="stopped halfway"):
        etabli.load(folder, "logistic_regression")
