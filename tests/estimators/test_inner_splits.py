"""Early stopping and calibration hold out whole groups, or the latest rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import etabli
from etabli import estimators
from etabli.estimators import calibration, inner_splits
from etabli.estimators.inner_splits import hold_out, make_folds_with_every_class
from tests.support import stripes, visits

ROWS = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 12)), min_size=2, max_size=60)


@given(ROWS, st.sampled_from([0, 0.15, 0.9]), st.integers(0, 99))
def test_no_group_and_no_later_time_stands_on_the_training_side(rows, share, seed):
    strata, marks = np.array(rows).T
    for kind in ("groups", "times"):
        train, validation = hold_out(strata, share, seed, **{kind: marks})
        assert len(train) and not set(train) & set(validation)
        folds = make_folds_with_every_class(
            np.unique(strata, return_inverse=True)[1], 3, **{kind: marks}
        )
        if kind == "groups":
            assert len(train) + len(validation) == len(rows)
            assert not any(set(marks[a]) & set(marks[b]) for a, b in [(train, validation), *folds])
        elif len(set(marks)) > 1:
            assert marks[train].max() <= marks[validation].min(initial=99)
            assert all(marks[a].max() < marks[b].min() for a, b in folds)


def test_rows_of_one_time_stay_together_unless_they_are_most_of_the_rows():
    strata = np.zeros(100)
    assert hold_out(strata, 0.15, 0, times=np.arange(100) // 10)[1].tolist() == [*range(80, 100)]
    train, validation = hold_out(strata, 0.15, 0, times=np.arange(100) >= 10)
    assert len(train) == 85 and validation.min() >= 10


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["BoostingClassifier", "MLPClassifier"])
def test_a_class_that_begins_among_the_latest_rows_is_learned(kind):
    rng = np.random.default_rng(0)
    y = np.append(rng.integers(0, 2, 540), rng.integers(0, 3, 60))
    X = np.eye(3)[y] + rng.normal(0, 0.1, (600, 3))
    model = getattr(estimators, kind)(random_state=0).fit(X, y, times=np.arange(600))
    assert model.predict_proba(np.eye(3)).diagonal().min() > 0.9


def test_groups_of_one_row_change_nothing():
    strata = np.arange(50) % 2
    free, alone = (
        hold_out(strata, 0.2, 0, groups)[1] for groups in (None, [*range(48), None, None])
    )
    assert free.tolist() == alone.tolist()


def test_boosting_grows_few_trees_on_the_noise_of_repeated_patients(study):
    made = study(visits(), "state", "gradient_boosting", ["split.group=patient"]).run()
    folds = etabli.load(made.folder)._model.members
    assert max(fold.estimator.booster_.num_trees() for fold in folds) < 100
    assert made.best["validation"]["log_loss"] < 0.72 and made.best["test"]["log_loss"] < 0.72


@pytest.fixture
def constraints(monkeypatch):
    """Those of every inner split that is drawn."""
    seen, real = [], inner_splits.find_split_constraints
    monkeypatch.setattr(
        inner_splits, "find_split_constraints", lambda *given: seen.append(real(*given)) or seen[-1]
    )
    return seen


@pytest.mark.slow
@pytest.mark.parametrize("split", ["group=patient", "time=patient", "duplicates=together"])
@pytest.mark.parametrize(
    ("kind", "target", "settings"),
    [
        ("gradient_boosting", "x0", ["models.gradient_boosting.search={trials: 1}"]),
        ("mlp", "state", ["models.mlp.params.epochs=1", "models.mlp.max_rows=40"]),
        ("svm", "state", ["models.svm.params.max_exact_rows=10"]),
        ("sklearn.svm.LinearSVC", "state", []),
        ("knn", "state", ["preprocess.reduce={kind: autoencoder, params: {epochs: 1}}"]),
        ("autoencoder", None, ["task=reduction", "models.autoencoder.params.epochs=1"]),
    ],
)
def test_the_split_of_the_study_reaches_every_inner_one(
    study, constraints, split, kind, target, settings
):
    table = pd.concat([visits(20)] * 2)
    study(table, target, kind, [f"split.{split}", "validation.folds=2", *settings]).run()
    assert constraints and None not in constraints
    assert all((one.times is not None) == split.startswith("time") for one in constraints)


def test_a_convolutional_network_takes_groups(constraints):
    x, y = stripes(30)
    network = estimators.CNNClassifier([2], epochs=1, input_shape=(1, 12, 12))
    network.fit(x.reshape(30, -1), y, groups=np.arange(30) // 3)
    assert len(set(constraints[0].groups)) == 10


def test_calibration_is_not_sure_of_new_groups():
    from sklearn.svm import SVC

    table = visits()
    X, known = table.filter(like="x").to_numpy(), table.patient < 200
    spreads = [
        calibration.PlattCalibratedClassifier(SVC(C=100))
        .fit(X[known], table.state[known], groups)
        .predict_proba(X[~known])[:, 0]
        .std()
        for groups in (None, table.patient[known])
    ]
    assert spreads[0] > 0.3 and spreads[1] < 0.1


@pytest.mark.slow
def test_the_ensemble_of_a_hold_out_is_weighed_on_other_groups(study):
    trees = ", ".join(
        f"t{n}: {{kind: decision_tree, params: {{max_features: 1, random_state: {n}}}}}"
        for n in range(20)
    )
    table = visits(60).loc[lambda rows: rows.index.repeat(3)]
    settings = ["split.group=patient", "validation.holdout=0.3"]
    made = study(
        table, "state", settings=[*settings, f"models={{{trees}, mix: {{kind: ensemble}}}}"]
    )
    assert made.run().models["mix"]["validation"]["brier"] > 0.23  # 0.25 is a constant's
