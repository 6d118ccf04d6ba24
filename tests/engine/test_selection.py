"""Search, ensembles, thresholds and criteria: all that is chosen on validation."""

import numpy as np
import pandas as pd
import pytest

import etabli
from etabli.cli.summary import print_leaderboard
from etabli.core.errors import EtabliError
from etabli.engine.search import search
from etabli.metrics.ensemble_weights import compute_error_products, greedy_weights
from etabli.metrics.thresholds import choose_threshold
from etabli.models.catalogue import CATALOGUE
from etabli.settings.loader import read_settings
from etabli.settings.sections import Range
from etabli.tracking.model_registry import promote
from tests.support import FIVE_FOLDS, customers, hashes, spending, table_kinds


def noise(rows, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd")).assign(
        y=rng.integers(2, size=rows)
    )


def test_a_search_finds_the_optimum_and_stops_poor_trials():
    def score(trials, step):
        return ["too large" if one["x"] > 9 else (one["x"] - 3) ** 2 for one in trials]

    space = {"x": Range(low=0.0, high=10.0), "shape": [[1], [2, 2]]}
    found = search("toy", space, {"x": 8.0, "shape": [2, 2]}, 40, 5, score, "rmse", seed=0)
    assert found["trials"][0]["params"] == {"x": 8.0, "shape": [2, 2]}
    assert found["trials"][found["best"]]["params"]["x"] == pytest.approx(3, abs=0.3)
    stopped = [one for one in found["trials"] if one["state"] == "pruned"]
    assert len(stopped) >= 10 and {one["steps"] for one in stopped} == {1}
    with pytest.raises(EtabliError, match="every trial of the search failed"):
        search("toy", {"x": [10]}, {}, 3, 5, score, "rmse", seed=0)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [k for k in table_kinds("classification") if CATALOGUE[k].space])
def test_each_kind_has_a_space_that_works(study, kind):
    few = {
        "mlp": "{epochs: 2}",
        "random_forest": "{n_estimators: 5}",
        "extra_trees": "{n_estimators: 5}",
    }
    settings = [
        f"models.{kind}.search={{trials: 4}}",
        f"models.{kind}.params={few.get(kind, '{}')}",
    ]
    made = study(customers(), "churn", kind, [*settings, "validation.folds=2"]).run()
    record = made.json(f"models/trained/{kind}/training.json")
    trials = record["search"]["trials"]
    assert [one["state"] for one in trials] == ["complete"] * 4
    assert trials[record["search"]["best"]]["params"].items() <= record["params"].items()


@pytest.mark.slow
def test_searching_buys_no_rank(study):
    space = "{max_depth: {low: 1, high: 12}, min_samples_leaf: {low: 1, high: 12}}"
    searched, validated = [], []
    for seed in range(20):
        setting = f"models.decision_tree.search={{trials: 20, space: {space}}}"
        made = study(noise(150, seed), "y", "decision_tree", [setting, "validation.folds=3"]).run()
        found = made.json("models/trained/decision_tree/training.json")["search"]
        searched.append(found["trials"][found["best"]]["score"])
        validated.append(made.best["validation"]["roc_auc"])
    # Fresh folds shed the luck of the folds. That of the rows, which they share, remains.
    assert np.mean(validated) < 0.54 and np.mean(searched) > np.mean(validated) + 0.02


def test_greedy_weights_cancel_opposite_errors():
    error = np.random.default_rng(0).normal(size=100)
    weights = greedy_weights(compute_error_products(np.array([error, -3 * error, error + 5])), 20)
    assert weights.tolist() == [0.75, 0.25, 0]


@pytest.mark.slow
def test_an_ensemble_is_not_scored_on_the_rows_that_weighed_it(study):
    trees = ", ".join(
        f"t{n}: {{kind: decision_tree, params: {{max_features: 1, random_state: {n}}}}}"
        for n in range(12)
    )
    made = study(
        noise(120, 0), "y", settings=[f"models={{{trees}, mix: {{kind: ensemble}}}}"]
    ).run()
    mix, truth = made.models["mix"], made.rows("train").y.astype(int)
    saved = {
        name: np.load(made.folder / f"models/trained/{name}/predictions.npz")
        for name in mix["weights"]
    }
    flattered = sum(
        weight * saved[name]["validation"][:, 1] for name, weight in mix["weights"].items()
    )
    assert mix["validation"]["brier"] > np.mean((flattered - truth) ** 2) + 0.005
    assert list(hashes(made.folder / "models/trained/mix")) == ["package.json", "training.json"]

    rows = noise(10, 1)
    members = (
        w * etabli.load(made.folder, n).predict_proba(rows) for n, w in mix["weights"].items()
    )
    np.testing.assert_allclose(etabli.load(made.folder, "mix").predict_proba(rows), sum(members))


@pytest.mark.parametrize(
    ("aim", "expected"),
    [
        (0.3, (0.3, True)),
        ("f1", (0.55, True)),
        ("recall >= 1", (0.15, True)),
        ("precision >= 1", (0.85, True)),
        ("fpr <= 0.25", (0.55, True)),
        ("recall > 1", (0.15, False)),
    ],
)
def test_thresholds(aim, expected):
    is_positive = np.array([0, 1, 0, 0, 0, 1, 1, 0, 1], bool)
    assert choose_threshold(aim, is_positive, np.arange(1, 10) / 10) == pytest.approx(expected)


def test_a_tuned_threshold_is_used_to_predict(study):
    table = customers(600)
    settings = ["evaluate.threshold=recall >= 0.95", "evaluate.beta=2"]
    made = study(table, "churn", "logistic_regression,baseline", settings).run()
    model, threshold = etabli.load(made.folder), made.best["threshold"]
    assert threshold < 0.4 and made.best["validation"]["recall"] >= 0.95
    assert (
        (model.predict(table) == "yes") == (model.predict_proba(table)[:, 1] >= threshold)
    ).all()
    assert made.best["test"]["f_beta"] > made.best["test"]["f1"]
    assert made.models["baseline"]["validation"]["fpr"] == 1


def test_the_best_model_is_one_that_meets_the_criteria(study):
    deep = "{kind: knn, params: {n_neighbors: 25, weights: distance}}"
    models = f"models={{deep: {deep}, stump: {{kind: decision_tree, params: {{max_depth: 1}}}}}}"
    made = study(customers(600), "churn", settings=[models, FIVE_FOLDS]).run()
    assert made.board["best"] == "deep" and made.best["test"]["membership_auc"] > 0.85
    made.set('evaluate.require=["membership_auc < 0.6"]').rescore()
    assert made.board["best"] == "stump"
    assert not made.models["deep"]["criteria"][0]["met_on_validation"]
    made.set('evaluate.require=["f1 > 0.99"]').rescore()
    assert made.board["best"] == "deep" and "No model meets" in made.board["warnings"][0]


def test_groups_may_be_ignored_columns(study):
    settings = [
        "data.ignore=[region]",
        "evaluate.groups=[region, age]",
        'evaluate.require="equalized_odds_gap <= 1"',
    ]
    made = study(customers(), "churn", "logistic_regression", settings).run()
    groups = made.best["groups"]
    sizes = {name: one["size"] for name, one in groups["region"]["values"].items()}
    assert sizes == made.rows("test_labels").region.value_counts().to_dict()
    assert (
        made.best["test"]["demographic_parity_gap"] == groups["age"]["demographic_parity_gap"] > 0.3
    )
    assert made.best["criteria"][0]["met_on_test"]


@pytest.mark.slow
def test_warnings_about_empty_accuracy_and_small_tests(study):
    rare = noise(2000, 0).assign(y=[1] + [0] * 9 + [1, 0, 0, 0, 0, 0, 0, 0, 0, 0] * 199)
    made = study(rare, "y", "logistic_regression").run()
    assert (
        len(made.board["warnings"]) == 1 and "majority answer (0.900)" in made.board["warnings"][0]
    )
    assert made.best["comparison"]["baseline"]["with"] == "the constant answer"
    assert study(customers(2000), "churn", "logistic_regression").run().board["warnings"] == []
    assert "only 60 rows" in study(customers(), "churn", "knn").run().board["warnings"][0]


def test_importance_names_the_columns_that_matter(study):
    made = study(customers(1000), "churn", "logistic_regression").run()
    drops = made.json("metrics/tables.json")["importance"]["columns"]
    assert list(drops) == ["age", "income", "plan", "region"] and abs(drops["region"]) < 0.01


@pytest.mark.slow
def test_criteria_that_leave_only_the_baseline_say_so(study, capsys):
    table = customers().assign(old=lambda rows: rows.age > 50)
    settings = ["evaluate.groups=[old]", 'evaluate.require=["demographic_parity_gap <= 0.01"]']
    made = study(table, "churn", "baseline,logistic_regression", settings).run().draw()
    assert made.board["best"] == "baseline"
    assert (
        "leave nothing better than the baseline: logistic_regression" in made.board["warnings"][0]
    )
    assert "<h1>No model beats guessing" in (made.folder / "metrics/report.html").read_text()
    print_leaderboard(made.folder)
    assert "!!! No model beats guessing" in capsys.readouterr().out
    with pytest.raises(EtabliError, match="only with --model baseline"):
        promote(read_settings(made.folder), None)
    assert "baseline is version 1" in promote(read_settings(made.folder), "baseline")
    assert "best_is_baseline" not in made.set("evaluate.require=[]").rescore().board


@pytest.mark.parametrize(
    ("rows", "every", "verdict"),
    [(10, 2, "not disting"), (50, 2, "not disting"), (300, 20, "not disting"), (300, 2, "better")],
)
def test_few_test_rows_are_never_better_than_the_baseline(study, rows, every, verdict):
    is_rare = np.arange(rows) % every == 0
    table = pd.DataFrame({"x": is_rare + np.linspace(0, 0.1, rows), "y": is_rare})
    made = study(table, "y", "baseline,logistic_regression", ["validation.folds=2"]).run()
    assert made.best["test"]["roc_auc"] == 1
    assert made.best["comparison"]["baseline"]["verdict"].startswith(verdict)


@pytest.mark.slow
def test_no_score_depends_on_the_targets_unit(study):
    kinds = ",".join([*table_kinds("regression"), "sklearn.ensemble.GradientBoostingRegressor"])
    quick = [f"models.{kind}.params.n_estimators=30" for kind in ("random_forest", "extra_trees")]
    quick += ["models.mlp.params.epochs=5", "validation.folds=2"]
    table = spending(200)
    usual, *others = (
        study(table.assign(spent=table.spent * unit), "spent", kinds, quick).run()
        for unit in (1, 1e-15, 1e25)
    )
    for made, unit in zip(others, (1e-15, 1e25), strict=True):
        for name, entry in made.models.items():
            assert entry["test"]["r2"] == pytest.approx(usual.models[name]["test"]["r2"], abs=0.005)
        answers = (
            etabli.load(one.folder, "linear_regression").predict(table) for one in (made, usual)
        )
        assert next(answers) / unit == pytest.approx(next(answers))
