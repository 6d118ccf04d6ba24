"""Textbook cases, through the product's own code."""

import numpy as np
import pandas as pd
import pytest

from etabli.data.encoders.columns import ColumnEncoder
from etabli.data.plan import TargetColumn
from etabli.engine.selection import Choice
from etabli.metrics.classification import ClassScorer, decide_classes
from etabli.metrics.weighted import score_unweighted
from etabli.models.catalogue import CATALOGUE
from etabli.models.factory import build_estimator
from etabli.tasks.supervised.class_target import ClassTarget
from etabli.tasks.supervised.target import Scored


def probabilities(scores):
    return np.column_stack([1 - np.array(scores, float), scores])


def metrics(actual, scores):
    return score_unweighted(
        ClassScorer(np.array(actual), probabilities(scores), 1, 0.5), len(actual)
    )


def test_min_max_and_the_nearest_neighbour():
    people = pd.DataFrame([(175, 65, 20), (185, 62, 30), (160, 55, 25)], columns=list("hwa"))
    encoder = ColumnEncoder(dict.fromkeys("hwa", "number")).fit(people)
    a, b, c = encoder.transform(people)
    np.testing.assert_allclose([a, b, c], [(0.6, 1, 0), (1, 0.7, 1), (0, 0, 0.5)])
    knn = build_estimator(CATALOGUE["knn"].estimators["classification"], {"n_neighbors": 1}, {})
    knn.fit([b, c], ["B", "C"])
    np.testing.assert_allclose(knn.kneighbors([a], 2)[0], [[1.118, 1.269]], atol=5e-4)
    assert knn.predict([a]) == ["B"]


def test_one_hot_drops_no_column():
    pets = pd.DataFrame({"pet": ["chat", "chien", "autre"]})
    matrix = ColumnEncoder({"pet": "category"}).fit(pets).transform(pets)
    assert matrix.tolist() == [[0, 1, 0], [0, 0, 1], [1, 0, 0]]


def test_a_score_at_the_threshold_is_positive():
    assert decide_classes(probabilities([0.49, 0.5, 0.51]), 1, 0.5).tolist() == [0, 1, 1]
    assert decide_classes(probabilities([0.49, 0.5, 0.51]), 0, 0.5).tolist() == [0, 0, 1]


def test_perfect_and_constant_scorers():
    assert metrics([0, 0, 1, 1], [0.1, 0.2, 0.3, 0.4])["roc_auc"] == 1
    assert metrics([0, 0, 0, 1], [0.3] * 4)["roc_auc"] == 0.5


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ((15, 40, 35, 10), (0.25, 0.75, 0.2727, 0.30, 0.2857)),
        ((15, 2, 35, 48), (0.63, 0.37, 0.8824, 0.30, 0.4478)),
    ],
)
def test_confusion_matrix(counts, expected):
    actual, scores = np.repeat([1, 0, 1, 0], counts), np.repeat([0.9, 0.9, 0.1, 0.1], counts)
    found = metrics(actual, scores)
    names = ("accuracy", "error_rate", "precision", "recall", "f1")
    assert [found[name] for name in names] == pytest.approx(expected, abs=5e-5)

    column = TargetColumn(name="y", classes=["a", "b"], positive="b")
    matrix = ClassTarget(column).details(
        Scored(actual, probabilities(scores), 0.5, {}), Choice(kind="", validation={})
    )["confusion"]
    assert list(matrix["classes"]) == ["b", "a"]
    assert tuple(matrix["counts"].ravel()) == counts


def test_the_majority_answer():
    found = metrics([0] * 79 + [1] * 21, [0.21] * 100)
    assert found["accuracy"] == pytest.approx(0.79)
    assert found["balanced_accuracy"] == 0.5
    assert found["f1"] == found["precision"] == found["recall"] == 0
