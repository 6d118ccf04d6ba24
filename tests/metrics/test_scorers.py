"""Our metrics against scikit-learn's and Fairlearn's, and their intervals by simulation."""

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as reference

from benchmarks.coverage import coverage
from etabli.data.value_bands import fit_value_bands
from etabli.metrics.bootstrap import compare, interval, resample
from etabli.metrics.classification import ClassScorer
from etabli.metrics.groups import GroupRates
from etabli.metrics.membership import make_membership_scorer
from etabli.metrics.regression import make_regression_scorer
from etabli.metrics.weighted import score_unweighted


@settings(max_examples=30)
@given(seed=st.integers(0, 10**6), classes=st.integers(2, 4), threshold=st.sampled_from([0.3, 0.5]))
def test_classification_agrees_with_scikit_learn(seed, classes, threshold):
    rng = np.random.default_rng(seed)
    actual = np.append(np.arange(classes), rng.integers(classes, size=60))
    votes = rng.integers(1, 5, (len(actual), classes))  # few levels, so that scores tie
    probabilities, weights = (
        votes / votes.sum(axis=1, keepdims=True),
        rng.integers(1, 4, len(actual)),
    )
    is_binary, weighted = classes == 2, {"sample_weight": weights}
    predicted = (
        (probabilities[:, 1] >= threshold) * 1 if is_binary else probabilities.argmax(axis=1)
    )
    scores, truth = (
        (probabilities[:, 1], actual) if is_binary else (probabilities, np.eye(classes)[actual])
    )
    averaged = weighted | {"average": "binary" if is_binary else "macro", "zero_division": 0}
    expected = {
        "roc_auc": reference.roc_auc_score(truth, scores, **weighted),
        "average_precision": reference.average_precision_score(truth, scores, **weighted),
        "accuracy": reference.accuracy_score(actual, predicted, **weighted),
        "balanced_accuracy": reference.balanced_accuracy_score(actual, predicted, **weighted),
        "precision": reference.precision_score(actual, predicted, **averaged),
        "recall": reference.recall_score(actual, predicted, **averaged),
        "f1": reference.f1_score(actual, predicted, **averaged),
        "f_beta": reference.fbeta_score(actual, predicted, beta=2, **averaged),
        "log_loss": reference.log_loss(actual, probabilities, **weighted),
        "brier": reference.brier_score_loss(actual, scores, **weighted),
    }
    scorer = ClassScorer(actual, probabilities, 1 if is_binary else None, threshold, beta=2)
    found = scorer(weights[:, None].astype(float))
    assert {name: found[name][0] for name in expected} == pytest.approx(expected)


def test_regression_agrees_with_scikit_learn():
    actual, predicted = np.random.default_rng(0).normal(1e9, 5, (2, 50))
    assert score_unweighted(make_regression_scorer(actual, predicted), 50) == pytest.approx(
        {
            "rmse": reference.root_mean_squared_error(actual, predicted),
            "mae": reference.mean_absolute_error(actual, predicted),
            "r2": reference.r2_score(actual, predicted),
        }
    )


def test_groups_agree_with_fairlearn():
    rng = np.random.default_rng(0)
    groups, actual = pd.Series(rng.choice(list("abc"), 500)), rng.random(500) < 0.4
    selected = rng.random(500) < 0.2 + 0.4 * actual + 0.2 * (groups == "a").to_numpy()
    rates, ones = GroupRates(groups, actual, selected), np.ones((500, 1))
    given = {"y_true": actual * 1, "y_pred": selected * 1, "sensitive_features": groups}
    measures = {
        "selection_rate": fair.selection_rate,
        "tpr": fair.true_positive_rate,
        "fpr": fair.false_positive_rate,
        "accuracy": reference.accuracy_score,
    }
    for name, expected in fair.MetricFrame(metrics=measures, **given).by_group.items():
        np.testing.assert_allclose(rates(ones)[name][:, 0], expected)
    assert score_unweighted(rates.gaps, 500) == pytest.approx(
        {
            "demographic_parity_gap": fair.demographic_parity_difference(**given),
            "equalized_odds_gap": fair.equalized_odds_difference(**given),
        }
    )


def test_numbers_are_grouped_by_the_training_quartiles():
    names = fit_value_bands(pd.Series(np.arange(101.0)))(pd.Series([10, 25, 26, 99]))
    assert names.tolist() == ["up to 25", "up to 25", "over 25, up to 50", "over 75"]


def test_membership_is_the_auc_of_the_loss():
    members, unseen = np.random.default_rng(0).poisson([[2], [3]], (2, 80))
    expected = reference.roc_auc_score([1] * 80 + [0] * 80, -np.append(members, unseen))
    found = score_unweighted(make_membership_scorer(members, unseen), 80)
    assert found["membership_auc"] == pytest.approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "least", "most"),
    [
        ("independent rows", 0.915, 0.985),
        ("near a perfect score", 0.92, 1),
        ("errors that last", 0.9, 0.99),
    ],
)
def test_intervals_cover_the_truth_about_95_times_in_100(name, least, most):
    shares = coverage(name, tests=400, resamples=200)
    assert all(least <= share <= most for share in shares.values()), shares


def test_whole_groups_are_resampled():
    errors = np.repeat(np.random.default_rng(0).normal(size=40), 25)
    scorer = {"model": make_regression_scorer(np.arange(1000.0), np.arange(1000.0) + errors)}
    by_row, by_group = (
        np.ptp(interval(resample(scorer, units, 500, 0)["model"]["mae"]))
        for units in (np.arange(1000), np.arange(1000) // 25)
    )
    assert 4 < by_group / by_row < 6


@pytest.mark.parametrize(
    ("metric", "differences", "verdict"),
    [
        ("f1", [0.1, 0.2], "better than forest"),
        ("rmse", [0.1, 0.2], "worse than forest"),
        ("f1", [-0.1, 0.2], "not distinguishable from forest"),
        ("f1", [0.0, 0.0], "not distinguishable from forest"),
    ],
)
def test_comparisons_in_words(metric, differences, verdict):
    assert compare(metric, 0, np.array(differences), "forest")["verdict"] == verdict


def test_threads_change_no_resample():
    rng = np.random.default_rng(0)
    actual, answers = rng.integers(2, size=20_000), rng.dirichlet([1, 1], (3, 20_000))
    scorers = {str(n): ClassScorer(actual, one, 1, 0.5) for n, one in enumerate(answers)}
    alone, shared = (resample(scorers, np.arange(20_000), 120, 0, threads) for threads in (1, 2))
    np.testing.assert_equal(shared, alone)
    assert len(set(alone["2"]["roc_auc"])) == 120
