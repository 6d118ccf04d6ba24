"""data.weight reaches every fit, metric, threshold and interval."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

import etabli
from etabli.core.errors import EtabliError
from etabli.core.files import to_json_types
from etabli.data.plan import TargetColumn
from etabli.engine.selection import Choice
from etabli.metrics.weighted import score_unweighted
from etabli.settings.sections import Evaluate
from etabli.tasks.supervised.class_target import ClassTarget
from etabli.tasks.supervised.number_target import NumberTarget
from etabli.tasks.supervised.target import Scored
from tests.support import customers, spending, table_kinds

DEAF = ("knn", "self_training", "label_spreading")
TWO = Evaluate(
    beta=2,
    costs={"fp": 5, "fn": 100, "tp": 1},
    top=0.3,
    metrics={"mcc": {"function": "sklearn.metrics.matthews_corrcoef"}},
)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([0, 2, 3]))
def test_whole_weights_give_the_metrics_of_repeated_rows(seed, classes):
    rng = np.random.default_rng(seed)
    counts, groups = rng.integers(0, 4, 60), pd.Series(rng.choice(["a", "b"], 60))
    if classes:
        column = TargetColumn(
            name="y", classes=list("pqr"[:classes]), positive="q" if classes == 2 else None
        )
        target = ClassTarget(column, TWO if classes == 2 else Evaluate())
        actual, outputs = rng.integers(classes, size=60), rng.dirichlet([1] * classes, 60).round(1)
    else:
        own = {"worst": {"function": "sklearn.metrics.max_error"}}  # which takes no weights
        target = NumberTarget(TargetColumn(name="y"), Evaluate(metrics=own))
        actual, outputs = rng.normal(size=(2, 60))
    again = np.repeat(np.arange(60), counts)
    weighted = Scored(actual, outputs, 0.4, {"g": groups}, counts.astype(float))
    repeated = Scored(actual[again], outputs[again], 0.4, {"g": groups[again]})

    def results(scored):
        rows, choice = len(scored.actual), Choice(kind="", validation={}, cheapest_threshold=0.2)
        found = score_unweighted(target.scorer(scored), rows)
        if classes == 2:
            found |= target.details(scored, choice)["costs"]
            found |= {
                aim: target.threshold(aim, scored, np.zeros(rows))[0] for aim in ("f1", "cost")
            }
            tables = target.tables(scored, lambda: scored)
            found |= dict(enumerate([*tables["roc"]["tpr"], *tables["gains"]["found"]]))
        return found, to_json_types(target.details(scored, choice).get("confusion"))

    assert results(weighted)[0] == pytest.approx(results(repeated)[0], nan_ok=True)
    assert results(weighted)[1] == results(repeated)[1]


def test_a_studys_scores_are_those_of_its_test_rows_repeated(study):
    table = customers(500).assign(w=np.random.default_rng(1).integers(0, 5, 500))
    settings = ["data.weight=w", "evaluate.threshold=f1", "evaluate.groups=[region]"]
    made = study(table, "churn", "logistic_regression,knn,ensemble", settings).run()
    rows = etabli.Study(made.folder).predictions("test")
    rows = rows.loc[rows.index.repeat(table.w[rows.index - 2])]
    test, is_yes = made.best["test"], rows.actual == "yes"
    assert test["roc_auc"] == pytest.approx(metrics.roc_auc_score(is_yes, rows.probability_yes))
    assert test["log_loss"] == pytest.approx(metrics.log_loss(is_yes, rows.probability_yes))
    assert test["f1"] == pytest.approx(metrics.f1_score(is_yes, rows.prediction == "yes"))
    assert np.sum(made.best["confusion"]["counts"]) == len(rows)
    assert "w" not in etabli.load(made.folder).features
    assert [one for one in made.board["warnings"] if one.startswith("knn: this kind takes no")]


def two_worlds(task):
    """Most rows follow one rule, and the few that weigh follow its opposite."""
    rng = np.random.default_rng(0)
    x, is_heavy = rng.normal(size=600), np.arange(600) % 3 == 0
    y = np.where(is_heavy, x, -x) + rng.normal(0, 0.1, 600)
    y = y if task == "regression" else np.where(y > 0, "up", "down")
    return pd.DataFrame({"x": x, "w": np.where(is_heavy, 500, 1), "y": y})


@pytest.mark.slow
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_every_kind_learns_from_the_weights_or_says_that_it_does_not(study, task):
    kinds = [kind for kind in table_kinds(task) if kind != "baseline"]
    settings = ["data.weight=w", "validation.folds=2"]
    settings += [
        f"models.{kind}.params.n_estimators=20" for kind in ("random_forest", "extra_trees")
    ]
    # A small leaf may hold no row that weighs.
    trees = ("decision_tree", "random_forest", "extra_trees")
    settings += [f"models.{kind}.params.min_samples_leaf=20" for kind in trees]
    made = study(two_worlds(task), "y", ",".join(kinds), settings).run()
    metric, floor = ("r2", 0.6) if task == "regression" else ("roc_auc", 0.9)
    failing = [name for name, entry in made.models.items() if entry["test"][metric] < floor]
    (warning,) = (one for one in made.board["warnings"] if "takes no weights" in one)
    assert (
        sorted(failing)
        == sorted(warning.split(":")[0].split(", "))
        == sorted(set(DEAF) & set(kinds))
    )
    low, high = made.best["interval"][metric]
    assert floor < low <= made.best["test"][metric] <= high


@pytest.mark.slow
def test_the_unit_of_the_weights_changes_nothing(study):
    table = spending().assign(w=np.random.default_rng(1).random(300))
    first, second = (
        study(table.assign(w=table.w * unit), "spent", "linear_regression", ["data.weight=w"]).run()
        for unit in (1e-4, 1e6)
    )
    assert first.best["test"] == pytest.approx(second.best["test"])


@pytest.mark.parametrize(
    ("weights", "settings", "message"),
    [
        ([1, None, 2], [], "'w' is missing in 100 rows, first on line 3"),
        ([1, 2, -1], [], "negative in 100 rows, first on line 4"),
        (["a", "b", "c"], [], "read as category"),
        ([0, 0, 0], [], "is 0 in all"),
        (
            [1, 2, 0.5],
            ["evaluate.metrics.m={function: sklearn.metrics.max_error}"],
            "no sample_weight",
        ),
    ],
)
def test_refusals(study, weights, settings, message):
    with pytest.raises(EtabliError, match=message):
        study(spending().assign(w=weights * 100), "spent", "knn", ["data.weight=w", *settings])
