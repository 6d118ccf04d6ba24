import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from etabli.core.errors import EtabliError
from etabli.data.partition import SplitConstraints, ValidationFolds, choose_test, make_validation
from tests.support import customers


@given(
    sizes=st.lists(st.integers(1, 80), min_size=2, max_size=5).filter(lambda s: sum(s) > 30),
    seed=st.integers(0, 99),
)
def test_each_class_is_split_in_proportion(sizes, seed):
    strata = np.repeat(range(len(sizes)), sizes)
    constraints = SplitConstraints(strata, np.arange(len(strata)))
    is_test = choose_test(constraints, 0.25, seed)
    assert is_test.sum() == np.ceil(len(strata) / 4)
    tested = np.bincount(strata[is_test], minlength=len(sizes))
    assert (np.abs(tested - np.array(sizes) / 4) <= 2).all() and (tested < sizes).all()
    counts = pd.crosstab(strata, make_validation(constraints, 5, seed).folds.number)
    assert (counts.max(axis=1) - counts.min(axis=1) <= 1).all()


def test_the_seed_decides():
    constraints = SplitConstraints(np.arange(100) % 2, np.arange(100))
    assert (choose_test(constraints, 0.2, 1) == choose_test(constraints, 0.2, 1)).all()
    assert (choose_test(constraints, 0.2, 1) != choose_test(constraints, 0.2, 2)).any()


def every_fold(made):
    validation = ValidationFolds.from_arrays(np.load(made.folder / "data/split/folds.npz"))
    assert (validation.folds.number != validation.search_folds.number).any()
    for folds in (validation.folds, validation.search_folds):
        assert len(folds) == 2
        yield from (folds.rows(fold) for fold in range(2))


def test_groups_stay_on_one_side_of_the_test_and_of_each_fold(study):
    table = customers().assign(family=np.random.default_rng(7).integers(60, size=300))
    made = study(table, "churn", "logistic_regression", ["split.group=family"]).run()
    family = made.rows("train").family
    assert not set(family) & set(made.rows("test_labels").family)
    assert "family" not in made.rows("test_features")
    assert 50 <= made.board["rows"]["test"] <= 70
    for train, validation in every_fold(made):
        assert not set(family.iloc[train]) & set(family.iloc[validation])


@pytest.mark.slow
def test_the_future_is_never_learnt_from(study):
    days = pd.Timestamp("2024") + pd.to_timedelta(
        np.random.default_rng(7).integers(40, size=300), "D"
    )
    kinds = "logistic_regression,gradient_boosting,ensemble"
    made = study(customers().assign(day=days), "churn", kinds, ["split.time=day"]).run()
    day = made.rows("train").day
    assert day.max() < made.rows("test_features").day.min()
    for train, validation in every_fold(made):
        assert day.iloc[train].max() < day.iloc[validation].min()
    assert made.best["validation"]["roc_auc"] > 0.8


def test_a_time_must_have_an_order_and_no_gap(study):
    with pytest.raises(EtabliError, match="has no order"):
        study(customers(), "churn", settings=["split.time=plan"])
    with pytest.raises(EtabliError, match="first on line 2"):
        study(customers().assign(day=[None, *range(299)]), "churn", settings=["split.time=day"])
