"""The network that `init` writes: numbers as sines, and a running mean of the weights."""

import numpy as np
import pytest
from scipy import sparse

from etabli.estimators import MLPClassifier, MLPRegressor
from etabli.models.catalogue.portfolio import WAVY


def ripples(seed):
    X = np.random.default_rng(seed).uniform([1000, 0, 0, 0], [1100, 1, 1, 1], (1200, 4))
    X[:, 3] = X[:, 3] > 0.5
    return X, np.sin(X[:, 0] / 6) + X[:, 3]


def test_it_follows_ripples_that_a_plain_network_misses():
    scores = [
        MLPRegressor(epochs=15, random_state=0, **params).fit(*ripples(0)).score(*ripples(1))
        for params in ({}, WAVY)
    ]
    assert scores[1] > 0.95 > scores[0]


def test_it_answers_as_it_did_at_its_best_epoch(monkeypatch):
    """NumPy, with every scale folded in, against the loss that torch measured."""
    sides = np.arange(1000), np.arange(1000, 1200)
    monkeypatch.setattr("etabli.estimators.networks.mlp.hold_out", lambda *_: sides)
    X, y = ripples(0)
    model = MLPRegressor(epochs=4, random_state=0, **WAVY).fit(X, y)
    loss = np.mean((model.predict(X) - y)[1000:] ** 2) / model.spread_**2
    assert loss == pytest.approx(min(model.loss_curve_["validation"]), rel=1e-4)
    np.testing.assert_allclose(model.predict(sparse.csr_matrix(X)), model.predict(X))


@pytest.mark.parametrize("share", [0, 0.15])
def test_it_needs_no_number_and_no_hold_out(share):
    X = np.random.default_rng(0).integers(2, size=(200, 3)).astype(float)
    model = MLPClassifier(epochs=10, validation_fraction=share, random_state=0, **WAVY)
    assert model.fit(X, X[:, 0]).score(X, X[:, 0]) == 1


def test_a_number_that_is_already_standardised_has_its_waves():
    X, y = ripples(0)
    X[:, 1], X[:, 2] = np.resize([-1, 1], len(X)), 7  # a spread of exactly 1, and a constant
    model = MLPRegressor(epochs=1, random_state=0, **WAVY).fit(X, y)
    assert model.layers()[1].columns.tolist() == [0, 1]
