import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_iris, load_wine

from tests.support import PENGUINS, customers, spending


def test_identifiers_and_constants_are_left_out(study):
    rng = np.random.default_rng(0)
    table = customers().assign(
        counter=range(300),
        customer_id=rng.permutation(10**6)[:300],
        token=[f"k{number:x}z" for number in rng.permutation(10**6)[:300]],
        price=rng.permutation(10**6)[:300],
        shop="Paris",
        blank=None,
    )
    made = study(table, "churn").prepare()
    assert made.flagged("identifier") == ["counter", "customer_id", "token"]
    assert made.flagged("constant") == ["shop", "blank"]
    assert list(made.rows("test_features")) == ["age", "income", "plan", "region", "price"]
    assert "counter" in made.set("data.types.counter=number").prepare().rows("test_features")


def test_leaks_are_flagged_even_in_pairs(study, capsys):
    table = customers(600)
    noisy = table.churn.where(np.arange(600) % 50 > 0, "no")
    assert study(table.assign(refund=noisy), "churn").prepare().flagged("leak") == ["refund"]
    assert "!!! LEAK: refund" in capsys.readouterr().err
    twice = table.assign(a=table.churn, b=(table.churn == "yes") * 10.5)
    assert study(twice, "churn").prepare().flagged("leak") == ["a", "b"]


def test_leaks_of_a_rare_class_and_through_mere_presence(study):
    is_churn = np.arange(3000) % 100 == 0
    table = customers(3000).assign(churn=is_churn, refund=is_churn * np.linspace(1, 999, 3000))
    assert study(table, "churn").prepare().flagged("leak") == ["refund"]
    table = customers(200)
    table["ticket"] = pd.Series([f"T{n}" for n in range(200)]).where(table.churn == "yes")
    assert study(table, "churn").prepare().flagged("leak") == ["ticket"]


def test_identifiers_are_told_from_measurements(study):
    numbers = np.random.default_rng(0).permutation(10**7)[:280].reshape(4, 70)
    named = dict(
        zip(["userid", "CustomerNumber", "amount_paid", "Reynolds number"], numbers, strict=True)
    )
    table = customers(70).assign(year=range(1950, 2020), **named)
    assert study(table, "churn").prepare().flagged("identifier") == ["userid", "CustomerNumber"]


def test_a_leak_of_a_quantity(study):
    table = spending().drop(columns="income")
    assert study(table.assign(tax=table.spent * 0.2), "spent").prepare().flagged("leak") == ["tax"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer, "species", "sex"])
def test_no_alarm_on_clean_data(study, load, seed):
    data, target = (
        (PENGUINS, load) if isinstance(load, str) else (load(as_frame=True).frame, "target")
    )
    made = study(data, target, settings=[f"seed={seed}"]).prepare()
    assert made.flagged("leak") + made.flagged("identifier") == []


def test_duplicates_are_counted_and_can_be_kept_together(study):
    table = pd.concat([customers(200)] * 2).assign(id=range(400))
    made = study(
        table, "churn", "random_forest", ["models.random_forest.params={n_estimators: 30}"]
    ).run()
    train, test = made.rows("train"), made.rows("test_features")
    assert made.findings("duplicate_rows")[0]["rows"] == test.income.isin(train.income).sum() > 40
    flattered = made.best["validation"]["roc_auc"]

    made.set("split.duplicates=together").run()
    assert not made.rows("test_features").income.isin(made.rows("train").income).any()
    assert not made.findings("duplicate_rows")
    assert made.best["validation"]["roc_auc"] < flattered - 0.02


def test_copies_in_a_test_file_can_be_left_out(study):
    train = customers(200)
    made = study(train, "churn", test=pd.concat([train[:30], customers(50, 1)])).prepare()
    assert made.findings("duplicate_rows")[0]["rows"] == 30
    assert len(made.set("split.duplicates=together").prepare().rows("test_labels")) == 50


def test_drift(study):
    later = customers(300, 1)
    assert study(customers(), "churn", test=later).prepare().flagged("drift") == []
    shifted = later.assign(income=later.income + 900, region="north")
    assert study(customers(), "churn", test=shifted).prepare().flagged("drift") == [
        "income",
        "region",
    ]


def test_missing_targets_rare_classes_and_spellings(study):
    table = customers(120)
    table.loc[:4, "churn"] = ["", "", "?", "once", "YES."]
    kinds = "baseline,logistic_regression,svm,naive_bayes,gradient_boosting,mlp,ensemble"
    made = study(table, "churn", kinds).run()
    assert made.findings("missing_target")[0]["message"] == "3 rows have no churn and are left out."
    assert "'once' has 1 training row" in made.findings("rare_class")[0]["message"]
    assert "'YES.' as 'yes'" in " ".join(made.audit["notes"])
    assert sum(made.board["rows"].values()) == 117
    assert made.board["classes"] == ["no", "once", "yes"]


def test_a_class_that_only_the_test_has_counts_as_an_error(study):
    test = customers(50, 1).assign(churn="other")
    made = study(customers(), "churn", "logistic_regression", test=test).run().draw()
    assert any("No model can predict it" in one["message"] for one in made.findings("rare_class"))
    assert made.best["test"]["accuracy"] == 0
    assert made.best["test"]["roc_auc"] is None
