"""The refit learns from all labelled rows, answers for the study, and gives no score."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import etabli
from etabli.prediction.opening import open_model
from tests.support import customers, hashes, spending


def test_it_is_the_same_model_on_all_rows(study, tmp_path):
    table, new = spending()[["age", "income", "spent"]], spending(9, 1)[["age", "income"]]
    made = study(table, "spent", "sklearn.linear_model.LinearRegression,baseline").run()
    before = etabli.load(made.folder).predict_table(new, interval=0.9)
    model = etabli.load(made.refit().folder)
    expected = LinearRegression().fit(table[list(new)], table.spent).predict(new)
    after = model.predict_table(new, interval=0.9)
    np.testing.assert_allclose(after.prediction, expected)
    assert not np.allclose(before.prediction, expected, rtol=1e-5)
    np.testing.assert_allclose(after.upper - after.lower, before.upper - before.lower, rtol=0.2)
    assert model.refit_rows == 300 and "refitted on all 300 training and test rows" in repr(model)
    assert etabli.load(made.folder, "baseline").refit_rows is None
    np.testing.assert_array_equal(
        open_model(made.folder, refit=False).predict(new), before.prediction
    )

    shutil.copytree(made.folder / "models", tmp_path / "models")
    np.testing.assert_array_equal(etabli.load(tmp_path).predict(new), after.prediction)
    with pytest.warns(UserWarning, match="deploy.refit is no longer set"):
        assert etabli.load(made.set("deploy={}").folder).refit_rows == 300


@pytest.mark.slow
@pytest.mark.parametrize(
    "setting",
    [
        "seed=0",
        "split.time=age",
        "split.group=age",
        "validation.holdout=0.3",
        "split.duplicates=together",
    ],
)
def test_no_score_comes_from_it_and_every_choice_stays(study, setting):
    settings = [
        setting,
        "evaluate.threshold=f1",
        "models.knn.search={trials: 3}",
        "models.gradient_boosting.params.n_estimators=20",
        "validation.metric=log_loss",
    ]
    plain, refitted = (
        study(customers(), "churn", "knn,gradient_boosting,ensemble", [*settings, *more]).run()
        for more in ([], ["deploy.refit=true"])
    )
    assert hashes(refitted.refit().rescore().folder / "metrics") == hashes(plain.folder / "metrics")
    model, scored = etabli.load(refitted.folder), etabli.load(plain.folder)
    assert (model.name, model.threshold, model.refit_rows) == (scored.name, scored.threshold, 300)
    assert not np.allclose(
        model.predict_proba(customers(9, 1)), scored.predict_proba(customers(9, 1))
    )
    for member in scored.stored.members:
        first, again = (
            refitted.json(f"{home}models/trained/{member}/training.json")
            for home in ("", "models/refit/")
        )
        assert again["params"] == first["params"]


def test_it_learns_the_test_rows_and_a_refit_of_other_choices_is_not_used(study):
    table = customers()
    made = study(table, "churn", "knn", ["models.knn.params.n_neighbors=1"]).run()
    assert (etabli.load(made.folder).predict(table) != table.churn).any()
    assert (etabli.load(made.refit().folder).predict(table) == table.churn).all()
    made.set("evaluate.threshold=0.2").rescore()
    with pytest.warns(UserWarning, match="the refit is not done"):
        assert etabli.load(made.folder).threshold == 0.2


def test_a_class_that_only_the_test_has_is_left_out(study, capsys):
    test = pd.concat([customers(30, 1), customers(2, 2).assign(churn="maybe")])
    made = study(customers(100), "churn", "decision_tree", test=test).run().refit()
    assert etabli.load(made.folder).refit_rows == 130
    assert "leaves out 2 rows of classes that only the test has" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("own", "seeds"), [([], [7, 8]), (["models.gradient_boosting.params.random_state=0"], [0, 1])]
)
def test_boosting_is_refitted_on_every_row_with_the_trees_that_each_fold_found(study, own, seeds):
    settings = ["validation.folds=2", "seed=7", *own]
    made = study(customers(), "churn", "gradient_boosting", settings).run().refit()
    first, again = (
        [one.estimator for one in etabli.Study(made.folder).model(refit=refit).stored.model.members]
        for refit in (False, True)
    )
    found = [one.booster_.num_trees() for one in first]
    assert [one.booster_.num_trees() for one in again] == [round(1.5 * one) for one in found]
    roots = [one.booster_.dump_model()["tree_info"][0]["tree_structure"] for one in again]
    assert [one["internal_count"] for one in roots] == [300, 300]
    assert [one.random_state for one in again] == seeds
