"""Anomalies, reduction, and what holds for every task with no target."""

import numpy as np
import pandas as pd
import pytest
from sklearn import manifold
from sklearn.datasets import load_digits

import etabli
from etabli.core.errors import EtabliError
from etabli.estimators import PrincipalComponents
from etabli.metrics.row_scores import trustworthiness
from etabli.models.catalogue import kinds_for
from tests.support import customers, hashes


def with_outliers(rows=500):
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(rows, 1))
    table = pd.DataFrame(shared + rng.normal(0, 0.3, (rows, 5)), columns=list("abcde"))
    odd = np.arange(rows) % 25 == 0
    for index in np.flatnonzero(odd):
        table.iloc[index, rng.permutation(5)[:2]] += rng.choice([-1, 1], 2) * rng.uniform(5, 9, 2)
    return table.assign(label=np.where(odd, "odd", "usual"))


@pytest.mark.slow
@pytest.mark.parametrize("kind", kinds_for("anomaly"))
def test_a_higher_score_is_stranger(study, kind):
    table = with_outliers()
    settings = ["evaluate.contamination=0.04", "validation.folds=3"]
    made = study(table, "label", kind, settings, task="anomaly").run()
    assert made.board["positive"] == "odd" and made.best["test"]["roc_auc"] > 0.97
    assert made.best["validation"]["flagged_share"] == pytest.approx(0.04, abs=0.003)
    answers = etabli.load(made.folder).predict_table(table)
    assert list(answers) == ["prediction", "score"]
    assert (answers.prediction == (answers.score >= made.best["threshold"])).all()
    assert (answers.prediction == (table.label == "odd")).mean() > 0.97


@pytest.mark.slow
def test_the_strangest_row_is_listed_with_its_reason(study):
    table = with_outliers().drop(columns="label")
    table.loc[7, "c"] = 90
    settings = ["models.lof.params.contamination=0.1", "evaluate.groups=[a]"]
    made = study(table, None, "lof,isolation_forest", settings, task="anomaly").run().draw()
    assert (made.board["best"], made.board["metric"]) == ("lof", None)
    assert made.best["validation"] == {"flagged_share": pytest.approx(0.1, abs=0.003)}
    first = pd.read_csv(made.folder / "metrics/listings/strangest.csv").iloc[0]
    assert first.line == 9 and first["set apart by"].startswith("c = 90 (usually")
    assert "the first one listed is used" in (made.folder / "metrics/report.html").read_text(
        "utf-8"
    )
    with pytest.raises(EtabliError, match="no metric ranks"):
        made.set("models.lof.search={trials: 2}").run()


@pytest.mark.slow
def test_an_autoencoder_rebuilds_digits_better_than_pca(study):
    digits = load_digits(as_frame=True).frame
    settings = ["validation.folds=2", "models.autoencoder.params.epochs=40"]
    made = study(digits, "target", settings=settings, task="reduction").run().draw()
    assert made.board["best"] == "autoencoder"
    assert made.models["pca"]["comparison"]["best"]["verdict"] == "worse than autoencoder"
    assert list(etabli.load(made.folder).predict_table(digits)) == ["component_1", "component_2"]
    assert etabli.load(made.folder, "pca").predict(digits).shape == (1797, 2)


def test_trustworthiness_agrees_with_scikit_learn():
    points = np.random.default_rng(0).normal(size=(120, 5))
    expected = manifold.trustworthiness(points, points[:, :2])
    assert trustworthiness(points, points[:, :2]).mean() == pytest.approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    "reduce",
    [
        "{kind: pca, params: {n_components: 5}}",
        "{kind: autoencoder, params: {n_components: 5, epochs: 30}}",
    ],
)
def test_a_reducer_in_front_of_another_task(study, reduce):
    table = customers()
    settings = [f"preprocess.reduce={reduce}", "validation.folds=2"]
    made = study(table, "churn", "logistic_regression,naive_bayes", settings).run()
    assert made.best["test"]["roc_auc"] > 0.8
    assert etabli.load(made.folder, "logistic_regression")._model.estimator.n_features_in_ == 5

    # One row of a fold changes; its fold's other rows are scored by a reducer that never saw it.
    path = made.folder / "models/trained/logistic_regression/predictions.npz"
    before, fold = (
        np.load(path)["validation"],
        np.load(made.folder / "data/split/folds.npz")["folds"],
    )
    changed, *others = np.flatnonzero(fold == 0)
    table.loc[made.rows("train").index[changed] - 2, ["age", "income"]] = 50, 3000
    table.to_csv(made.folder / "data/raw/rows.csv", index=False)
    made.run()
    after = np.load(path)["validation"]
    assert (after[others] == before[others]).all() and (after[fold == 1] != before[fold == 1]).any()


@pytest.mark.parametrize(
    ("reduce", "message"),
    [
        ("{kind: pcb}", "Did you mean 'pca'"),
        ("{kind: pca, params: {n_components: 50}}", "at most 7"),
    ],
)
def test_a_wrong_reducer(study, reduce, message):
    with pytest.raises(EtabliError, match=f"preprocess.reduce.*{message}"):
        study(customers(), "churn", settings=[f"preprocess.reduce={reduce}"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "kinds", "criterion"),
    [
        ("clustering", "kmeans,kmedoids", "adjusted_rand > 0.2"),
        ("anomaly", "lof,isolation_forest", "roc_auc > 0.8"),
        ("reduction", "pca", "trustworthiness > 0.5"),
    ],
)
def test_neither_labels_nor_test_rows_reach_a_fit_or_the_choice(study, task, kinds, criterion):
    def chosen():
        thresholds = [one.get("threshold") for one in made.models.values()]
        return (
            hashes(made.folder / "models", "*.pkl"),
            list(made.models),
            made.board["best"],
            thresholds,
        )

    table = with_outliers(150)
    settings = ["validation.folds=2", f"evaluate.require={criterion}"]
    made = study(table, "label", kinds, settings, task=task).run()
    before, scores = chosen(), made.best["test"]
    table["label"] = np.random.default_rng(0).choice(["odd", "usual", None], 150)
    table.loc[made.rows("test_labels").index - 2, "a"] *= 50
    table.to_csv(made.folder / "data/raw/rows.csv", index=False)
    made.run()
    assert chosen() == before and made.best["test"] != scores


@pytest.mark.parametrize("solver", ["full", "covariance_eigh", "arpack"])
def test_rounding_does_not_decide_the_sign_of_a_component(solver):
    rng = np.random.default_rng(0)
    side = rng.integers(2, size=200)
    X = np.column_stack([side, 1 - side, rng.random((200, 2))])
    for seed in range(8):
        nudged = X + np.random.default_rng(seed).normal(0, 1e-12, X.shape)
        pca = PrincipalComponents(2, svd_solver=solver, random_state=0)
        codes = pca.fit_transform(nudged)
        assert pca.components_[0, 0] > 0
        np.testing.assert_allclose(codes, pca.transform(nudged), atol=1e-9)
