"""A budget decides the work by counting, and `init` fits its models to a table's size."""

from dataclasses import replace

import pytest

from etabli.core.errors import EtabliError
from etabli.engine import budget
from etabli.engine.costs import estimate_study_seconds, measure_size
from etabli.engine.training_set import TrainingSet
from etabli.settings.loader import read_settings
from pipeline.stages.aim import aim
from tests.support import FIVE_FOLDS, Study, customers, example_study, hashes, spending, wishes

KINDS = "logistic_regression,random_forest,gradient_boosting,mlp"


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    return Study(
        tmp_path_factory.mktemp("study"), customers(), "churn", KINDS, [FIVE_FOLDS]
    ).prepare()


@pytest.fixture
def afforded(prepared, monkeypatch):
    """As if the table had 30,000 rows."""
    training = TrainingSet.load(prepared.folder)
    size = replace(measure_size(training, read_settings(prepared.folder)), rows=30_000, columns=14)
    monkeypatch.setattr(budget, "measure_size", lambda *_: size)

    def within(seconds):
        settings = read_settings(prepared.set(f"validation.budget={seconds}").folder)
        paced = budget.apply_budget(settings, training)
        return (
            paced.models,
            estimate_study_seconds(paced, size),
            budget.budget_warnings(settings, training),
        )

    return within


@pytest.mark.parametrize("seconds", [30, 45, 60, 100, 180, 600, 2000])
def test_most_of_a_budget_is_spent_and_no_more(afforded, seconds):
    _, counted, warnings = afforded(seconds)
    assert 0.6 * seconds <= counted <= seconds and not warnings


def test_a_larger_budget_buys_trees_and_epochs_and_then_trials(afforded):
    quick, thorough = afforded(30)[0], afforded(600)[0]
    for name, key in (("random_forest", "n_estimators"), ("mlp", "epochs")):
        assert quick[name].params[key] < 200 < thorough[name].params[key]
    rates = [one["gradient_boosting"].params["learning_rate"] for one in (quick, thorough)]
    assert rates[0] > 0.05 > rates[1]
    assert not any(one.search for one in quick.values())
    assert thorough["gradient_boosting"].search.trials >= 4 and not thorough["random_forest"].search


def test_a_budget_that_is_too_small_says_the_least(afforded):
    _, counted, (warning,) = afforded(2)
    assert f"about {counted:.0f} seconds. Remove a model" in warning


@pytest.mark.slow
def test_the_models_are_trained_as_afforded_whatever_the_jobs(study):
    models, given = "random_forest,sklearn.svm.SVC", ["validation.budget=9.8", "validation.folds=2"]
    made = study(customers(), "churn", models, given).run()
    assert made.json("models/trained/random_forest/training.json")["params"]["n_estimators"] < 200
    assert any("can't count the work of SVC" in one for one in made.board["warnings"])
    before = hashes(made.folder / "models")
    assert hashes(made.set("compute.jobs=2").run().folder / "models") == before


def test_a_model_is_retrained_when_another_takes_its_share(study):
    made = study(customers(), "churn", "random_forest,knn", ["validation.budget=12"]).prepare()
    before = hashes(made.run(aim).folder / "models/aims")
    made.set("models.more={kind: extra_trees, params: {n_estimators: 900}}").run(aim)
    after = hashes(made.folder / "models/aims")
    assert before["knn.json"] == after["knn.json"]
    assert before["random_forest.json"] != after["random_forest.json"]


@pytest.mark.slow
def test_it_is_refused_where_nothing_can_be_counted(study, tmp_path):
    with pytest.raises(
        EtabliError, match=r"validation\.budget: this is not supported for clustering"
    ):
        study(customers(), task="clustering", settings=["validation.budget=60"])
    with pytest.raises(EtabliError, match=r"validation\.budget: this is not supported for images"):
        example_study(tmp_path, "digit-images", "validation.budget=60")


def written(made):
    return read_settings(made.folder).models


def test_init_writes_the_portfolio_that_a_budget_affords_and_says_how_long(study):
    quick, usual, thorough = (
        study(customers(), "churn", settings=[f"validation.budget={one}", FIVE_FOLDS])
        for one in (12, "null", 300)
    )
    assert set(written(quick)) < set(written(usual)) < set(written(thorough))
    assert {"gradient_boosting", "ensemble"} <= set(written(quick))
    assert "A run should take about 10 seconds with 1 job." in quick.explanation[-1]
    assert "about 5 minutes" in thorough.explanation[-1]


def test_init_fits_boosting_and_forests_to_a_regressions_size(study):
    small, large = (written(study(spending(rows), "spent")) for rows in (300, 13_000))
    assert [one["gradient_boosting"].params["num_leaves"] for one in (small, large)] == [16, 64]
    assert small["gradient_boosting"].params["linear_start"]
    assert "linear_start" not in small["random_boosting"].params
    assert small["random_boosting"].params["extra_trees"] and large["mlp"].params["waves"]
    assert "mlp" not in small and "gaussian_process" in small.keys() - large.keys()
    assert small["random_forest"].bagging and large["mlp"].params["epochs"] < 200


def test_what_the_user_names_is_left_as_its_kind_has_it(study):
    own = "models.random_forest.params.min_samples_leaf=3"
    for made in (
        study(spending(), "spent", "random_forest"),
        study(spending(), "spent", settings=[own]),
        study(spending(), "spent", settings=["split.time=age"]),
        study(wishes(), ["churn", "reads"]),
    ):
        forest = written(made)["random_forest"]
        assert forest.params["n_estimators"] == 200 and forest.bagging is None
