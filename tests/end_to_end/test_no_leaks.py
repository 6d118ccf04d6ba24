"""With the schema and the partition fixed, test rows change nothing that is fitted or chosen."""

import numpy as np
import pandas as pd
import pytest

from tests.support import customers, hashes, spending, table_kinds


def with_everything(table):
    rng = np.random.default_rng(1)
    words = rng.choice(["slow", "fast", "kind", "rude", "dear", "cheap"], (len(table), 6))
    return table.assign(
        income=table.income.where(rng.random(len(table)) > 0.1),
        joined=pd.Timestamp("2020") + pd.to_timedelta(rng.integers(900, size=len(table)), "D"),
        remark=[" ".join(row) for row in words],
    )


def everything_chosen(made):
    files = hashes(made.folder / "models", "*.pkl") | hashes(made.folder / "models", "*.json")
    folds = {
        path.parent.name: np.load(path)["validation"].tobytes()
        for path in made.folder.glob("models/trained/*/predictions.npz")
    }
    return files, folds, hashes(made.folder / "data/processed")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "table", "target", "settings"),
    [
        ("classification", customers(150), "churn", ["evaluate.threshold=f1"]),
        ("regression", spending(150), "spent", []),
    ],
    ids=["classification", "regression"],
)
def test_changing_the_test_rows_changes_no_fit_and_no_choice(study, task, table, target, settings):
    table = with_everything(table)
    woods = "random_forest", "extra_trees", "gradient_boosting"
    quick = [f"models.{kind}.params.n_estimators=10" for kind in woods]
    quick += ["models.mlp.params.epochs=3", "models.decision_tree.search={trials: 5}"]
    made = study(
        table, target, ",".join(table_kinds(task)), [*settings, *quick, "validation.folds=3"]
    ).run()
    before, scores = everything_chosen(made), made.best["test"]

    tested = made.rows("test_labels").index - 2  # from lines of the file to rows
    table.loc[tested, ["age", "income", "plan", "remark"]] = [
        900,
        -1e7,
        "unheard of",
        "all new words stand here now",
    ]
    table.loc[tested, "joined"] = pd.Timestamp("1950")
    if task == "regression":  # a class is part of the stratified partition; see the next test
        table.loc[tested, target] *= 5
    table.to_csv(made.folder / "data/raw/rows.csv", index=False)

    assert everything_chosen(made.run()) == before
    assert made.best["test"] != scores


def test_changing_the_test_labels_changes_no_fit_and_no_choice(study):
    test = customers(100, 1)
    kinds = "logistic_regression,knn,ensemble"
    made = study(customers(), "churn", kinds, ["evaluate.threshold=f1"], test=test).run()
    before, auc = everything_chosen(made), made.best["test"]["roc_auc"]
    test["churn"] = test.churn.map({"yes": "no", "no": "yes"})
    test.to_csv(made.folder / "data/raw/test.csv", index=False)
    assert everything_chosen(made.run()) == before
    assert made.best["test"]["roc_auc"] == pytest.approx(1 - auc)


def test_a_fold_is_scored_by_an_encoder_that_never_saw_it(study):
    table = customers()
    made = study(table, "churn", "knn").run()
    path = made.folder / "models/trained/knn/predictions.npz"
    before = np.load(path)["validation"]
    fold = np.load(made.folder / "data/split/folds.npz")["folds"]
    outlier, *neighbours = np.flatnonzero(fold == 0)
    table.loc[made.rows("train").index[outlier] - 2, "income"] = 12_000  # which is not clipped
    table.to_csv(made.folder / "data/raw/rows.csv", index=False)
    made.run()
    after = np.load(path)["validation"]
    assert (after[neighbours] == before[neighbours]).all()
    assert (after[fold == 1] != before[fold == 1]).any()
