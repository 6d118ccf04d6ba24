import re
import subprocess
import sys
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB
from sklearn.utils.estimator_checks import check_estimator

import etabli
from etabli.core.errors import EtabliError
from etabli.estimators.boosting import BoostingRegressor
from etabli.estimators.naive_bayes import MixedNaiveBayes
from etabli.models.catalogue import CATALOGUE, is_ensemble
from etabli.models.factory import build_estimator
from tests.support import customers, hashes, spending, table_kinds

SUPERVISED = {"classification": (customers, "churn"), "regression": (spending, "spent")}
OURS = sorted(
    {path for kind in CATALOGUE.values() for path in kind.estimators.values() if "etabli" in path}
)
# These take no matrix of features, except transfer, which needs a source.
OTHERS = "agents|forecasters|recommenders|identity|gnn|transfer"
ON_MATRICES = [path for path in OURS if not re.search(OTHERS, resolve_name(path).__module__)]
ON_TABLES = [(t, kind) for t in SUPERVISED for kind in table_kinds(t)]


@pytest.mark.slow
@pytest.mark.parametrize(("task", "kind"), ON_TABLES)
def test_every_kind_learns_and_predicts_what_was_scored(study, task, kind):
    make, target = SUPERVISED[task]
    table, kinds = make(), f"{kind},knn" if is_ensemble(kind) else kind
    fewer = [f"models.{kind}.params.n_estimators=20"] * kind.endswith(("forest", "trees"))
    made = study(table, target, kinds, fewer).run()
    tested = table.iloc[made.rows("test_labels").index - 2]
    predicted, entry = etabli.load(made.folder, kind).predict(tested), made.models[kind]
    assert set(entry["validation"]) == set(entry["test"]) == set(entry["interval"])
    if task == "classification":
        assert (predicted == tested.churn).mean() == pytest.approx(entry["test"]["accuracy"])
        assert (
            entry["test"]["roc_auc"] == 0.5
            if kind == "baseline"
            else entry["test"]["roc_auc"] > 0.7
        )
    else:
        assert (predicted - tested.spent).abs().mean() == pytest.approx(entry["test"]["mae"])
        assert entry["test"]["r2"] <= 0 if kind == "baseline" else entry["test"]["r2"] > 0.75


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("path", ON_MATRICES)
def test_our_estimators_follow_scikit_learn(path):
    estimator = build_estimator(path, {}, {})
    quick = {"epochs": 20, "n_estimators": 30, "max_items": 2, "steps": 2}
    if "CNN" in path:
        quick |= {"channels": [4], "hidden": [], "epochs": 4, "learning_rate": 0.05}
    estimator.set_params(**{k: v for k, v in quick.items() if k in estimator.get_params()})
    known = {"check_clustering": "it has 3 clusters in 2 dimensions"} if "Moment" in path else {}
    # As scikit-learn's own forests and SVC do.
    if re.search("Boosting|MLP|CNN|SupportVector|GaussianProcess", path):
        cause = "a repeated row may fall on both sides of an inner split"
        known |= {
            f"check_sample_weight_equivalence_on_{x}_data": cause for x in ("dense", "sparse")
        }
    results = check_estimator(estimator, expected_failed_checks=known, on_fail=None, on_skip=None)
    assert [
        (one["check_name"], one["exception"]) for one in results if one["status"] == "failed"
    ] == []


@pytest.mark.slow
def test_learners_import_without_the_heavy_libraries():
    code = "import sys, etabli.estimators; print(*{'dvc', 'mlflow', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_naive_bayes_uses_the_right_likelihood_for_each_column():
    rng = np.random.default_rng(0)
    y, level, counts = (
        rng.integers(3, size=200),
        rng.integers(4, size=200),
        rng.poisson(1, (200, 5)),
    )
    numbers = rng.normal(y[:, None], 1, (200, 2))
    for likelihood, ours, theirs, reference in [
        ("gaussian", numbers, numbers, GaussianNB()),
        ("categorical", np.eye(4)[level], level[:, None], CategoricalNB()),
        ("bernoulli", (level > 1)[:, None], (level > 1)[:, None], CategoricalNB()),
        ("multinomial", counts, counts, MultinomialNB(alpha=0.1)),
    ]:
        model = MixedNaiveBayes(var_smoothing=1e-9, likelihoods=[(likelihood, ours.shape[1])])
        expected = reference.fit(theirs, y).predict_proba(theirs)
        np.testing.assert_allclose(model.fit(ours, y).predict_proba(ours), expected, atol=1e-6)


@pytest.mark.parametrize("task", SUPERVISED)
def test_a_large_svm_says_that_it_approximates(study, task, capsys):
    make, target = SUPERVISED[task]
    made = study(make(), target, "svm", ["models.svm.params.max_exact_rows=100"]).run()
    assert "kernel is approximated" in capsys.readouterr().err
    assert made.best["test"].get("roc_auc", made.best["test"].get("r2")) > 0.8


def test_an_svm_is_calibrated_on_a_sorted_file(study):
    table = customers(600).sort_values(["churn", "age"], ascending=[True, False])
    table["year"] = (
        table.groupby("churn").cumcount() * 3 // table.groupby("churn").age.transform("size")
    )
    assert study(table, "churn", "svm").run().best["validation"]["log_loss"] < 0.4


def test_the_network_stops_early_and_takes_a_named_cost(study):
    params = "models.mlp.params={optimizer: sgd, loss: huber, learning_rate: 0.05, epochs: 500}"
    made = study(spending(), "spent", "mlp", [params, "validation.folds=2"]).run()
    curves = made.json("models/trained/mlp/training.json")["loss_curve"]
    assert len(curves["validation"]) < 500 and curves["training"][-1] < curves["training"][0] / 3
    assert made.best["test"]["r2"] > 0.9


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind", ["logistic_regression", "svm", "naive_bayes", "gradient_boosting", "mlp"]
)
def test_class_weights_by_label_raise_that_class(study, kind):
    made = study(customers(), "churn", kind, ["validation.folds=2"]).run()
    plain = made.best["validation"]["recall"]
    made.set(f"models.{kind}.params.class_weight={{yes: 8}}").run()
    assert made.best["validation"]["recall"] > plain + 0.05


@pytest.mark.parametrize(
    "path", ["sklearn.svm.LinearSVC", "sklearn.ensemble.HistGradientBoostingClassifier"]
)
def test_any_estimator_works_by_its_path_even_on_text(study, path):
    table = customers(200)
    table["remark"] = [
        f"a {c} customer of age {a} from the {r}"
        for c, a, r in table[["churn", "age", "region"]].to_numpy()
    ]
    assert study(table, "churn", path, ["validation.folds=2"]).run().best["test"]["roc_auc"] > 0.95


@pytest.mark.parametrize(
    ("numbers", "flags", "asked", "used"),
    [(10, 0, None, 1023), (10, 400, None, 1023), (400, 0, None, 250), (400, 0, 500, 500)],
)
def test_boosting_bounds_the_bins_of_a_wide_table(numbers, flags, asked, used):
    rng = np.random.default_rng(0)
    X = np.hstack([rng.normal(size=(1000, numbers)), rng.integers(2, size=(1000, flags))])
    model = BoostingRegressor(n_estimators=2, validation_fraction=0, max_bin=asked).fit(X, X[:, 0])
    assert model.booster_.params["max_bin"] == used


def test_a_model_that_fails_is_named(study):
    made = study(
        customers(),
        "churn",
        "logistic_regression",
        ["models.logistic_regression.params.dual=true"],
    )
    with pytest.raises(EtabliError, match=r"'logistic_regression' failed: ValueError: .*lbfgs"):
        made.run()


@pytest.mark.slow
def test_the_number_of_jobs_changes_no_byte(study):
    table = pd.concat(
        [customers(150), pd.Series(["a few words", "more words"] * 75, name="t")], axis=1
    )
    settings = ["data.types.t=text", "validation.folds=3", "models.mlp.params.epochs=5"]
    settings += ["models.random_forest.params.n_estimators=10", "models.svm.search={trials: 10}"]
    kinds = "logistic_regression,svm,random_forest,gradient_boosting,mlp,ensemble"
    one, three = (
        study(table, "churn", kinds, [*settings, f"compute.jobs={n}"]).run() for n in (1, 3)
    )
    for folder in ("models", "metrics"):
        assert hashes(one.folder / folder) == hashes(three.folder / folder)
