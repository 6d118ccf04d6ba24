import re

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_iris, load_wine

from benchmarks import simulated_tables
from benchmarks.audit import outcomes
from etabli.data.audit.repeated_entities import find_repeated_entity
from tests.support import PENGUINS, customers, spending, visits


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer, "species", "sex"])
def test_no_alarm_on_clean_data(study, load, seed):
    data, target = (
        (PENGUINS, load) if isinstance(load, str) else (load(as_frame=True).frame, "target")
    )
    made = study(data, target, settings=[f"seed={seed}"]).prepare()
    assert made.flagged("leak") + made.flagged("identifier") == []


@pytest.mark.slow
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


@pytest.mark.slow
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


NEW_KINDS = ("repeated_entity", "time_order", "placeholder", "outlier", "mostly_missing")


def kinds(made):
    return [(one["kind"], one["column"]) for one in made.audit["findings"]]


@pytest.mark.slow
@pytest.mark.parametrize("times", [3, 6])
def test_a_patient_on_both_sides_is_named_and_is_no_leak(study, capsys, times):
    made = study(visits(300, times), "state", "knn").prepare()
    assert kinds(made) == [("repeated_entity", "patient")]
    assert "set split.group: patient." in capsys.readouterr().err
    assert kinds(made.set("data.ignore=[patient]").prepare()) == [("repeated_entity", "patient")]
    assert kinds(made.set("split.group=patient").prepare()) == []


def test_near_copies_are_found_where_no_column_ties_them(study):
    made = study(visits().drop(columns="patient"), "state", "knn").prepare()
    assert kinds(made) == [("repeated_entity", None)]
    first, second = re.findall(r"lines (\d+) and (\d+)", made.audit["findings"][0]["message"])[0]
    assert (int(first) - 2) // 3 == (int(second) - 2) // 3


def test_a_real_leak_is_still_found_beside_a_repeated_patient(study):
    table = visits()
    made = study(table.assign(treated=table.state), "state", "knn", ["split.group=patient"])
    assert kinds(made.prepare()) == [("leak", "treated")]


def test_entities_and_times_are_measured_on_training_rows_alone(study):
    train, test = visits(), visits(50)
    before = study(train, "state", "knn", test=test).prepare().findings("repeated_entity")
    after = study(train, "state", "knn", test=test.assign(state="ill", x0=0)).prepare()
    assert before and after.findings("repeated_entity") == before


def sales(noise, step=1.0):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"day": pd.date_range("2022", periods=500), "price": rng.normal(size=500)})
    level = step * rng.normal(0.3, 1, 500).cumsum()
    return table.assign(sales=level + noise * (rng.normal(size=500) - table.price))


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0.1, 10])
@pytest.mark.parametrize("order", ["in time", "shuffled", "numbered"])
def test_a_drifting_series_is_named_and_is_no_leak(study, noise, order):
    table = sales(noise).sample(frac=1, random_state=0) if order == "shuffled" else sales(noise)
    table = table.assign(day=range(500)) if order == "numbered" else table
    made = study(table, "sales", "knn").prepare()
    assert kinds(made) == [("time_order", "day")]
    assert "set split.time: day." in made.audit["findings"][0]["message"]
    assert kinds(made.set("split.time=day").prepare()) == []


def test_a_date_that_tells_nothing_and_a_birthday_are_no_times(study):
    assert kinds(study(sales(1, step=0), "sales", "knn").prepare()) == []
    assert kinds(study(sales(20).rename(columns={"day": "born"}), "sales", "knn").prepare()) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("column", "values", "kind", "setting"),
    [
        ("income", [999999], "placeholder", "999999"),
        ("age", [-200] * 9, "placeholder", "-200"),
        ("age", [-1] * 4, "placeholder", "-1"),
        ("age", [998, 999, -999], None, "-999, 998, 999"),
        ("rating", [99] * 12, "placeholder", "99"),
        ("income", [314159.2], "outlier", "314159.2"),
        ("income", [-412000, -520000], "outlier", "-520000, -412000"),
        ("joined", ["31/12/9999"] * 30, "placeholder", '"9999-12-31"'),
        ("joined", ["01/01/1900"], "placeholder", '"1900-01-01"'),
    ],
)
def test_a_value_that_stands_apart_is_named_with_a_setting_that_works(
    study, column, values, kind, setting
):
    days = pd.date_range("2020", periods=300).strftime("%d/%m/%Y")
    table = customers().assign(rating=np.arange(300) % 5 + 1, joined=days).astype(object)
    table.loc[5 : 4 + len(values), column] = values
    made = study(table, "churn", "knn").prepare()
    found = [one for one in made.audit["findings"] if one["kind"] in NEW_KINDS]
    assert {one["column"] for one in found} == {column}
    assert sum(one["rows"] for one in found) == len(values)
    if kind:
        (finding,) = found
        assert finding["kind"] == kind and re.search(r"\(lines? 7\b", finding["message"])
        assert f"write data.missing: {{{column}: [{setting}]}}" in finding["message"]
    made.set(f"data.missing={{{column}: [{setting}]}}").prepare()
    assert not set(NEW_KINDS) & {one["kind"] for one in made.audit["findings"]}
    assert made.audit["columns"][column]["missing"] == len(values)


def test_a_column_that_is_mostly_missing(study):
    table = customers()
    rare, usual = table.income.where(table.index % 10 == 0), table.age.where(table.index % 3 > 0)
    made = study(table.assign(rare=rare, usual=usual), "churn", "knn").prepare()
    assert made.flagged("mostly_missing") == ["rare"] and "rare" in made.rows("test_features")


@pytest.mark.slow
def test_honest_tables_seldom_get_a_finding():
    assert sum(bool(one.written) for one in outcomes(simulated_tables.honest, range(300, 320))) <= 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "values", "is_kept"),
    [
        ("weight", lambda rng: 2500 + rng.permutation(300), True),
        ("x7", lambda rng: rng.permutation(300), True),
        ("dose", lambda rng: np.arange(300), True),
        ("index", lambda rng: 100 * rng.permutation(10**4)[:300], True),
        ("revenue", lambda rng: rng.integers(10**9, 10**10, 300), True),
        ("phone_minutes", lambda rng: rng.integers(10**6, 10**7, 300), True),
        ("No", lambda rng: rng.permutation(300), False),
        ("entry", lambda rng: np.arange(300), False),
        ("Phone", lambda rng: rng.integers(10**6, 10**7, 300), False),
        (
            "day_phone",
            lambda rng: [f"212 555 {n}" for n in 100 + rng.permutation(900)[:300]],
            False,
        ),
        ("caller", lambda rng: rng.integers(2 * 10**9, 10**10, 300), False),
        ("x8", lambda rng: [f"+33{n}" for n in rng.integers(10**8, 10**9, 300)], False),
    ],
)
def test_a_measurement_is_kept_and_a_code_is_not(study, name, values, is_kept):
    table = customers().assign(**{name: values(np.random.default_rng(1))})
    made = study(table, "churn", "knn").prepare()
    assert (name in made.rows("test_features")) == is_kept


def test_a_telephone_number_that_repeats_is_a_label(study):
    table = customers().assign(mobile=612345000 + np.arange(300) % 40)
    assert study(table, "churn", "knn").prepare().audit["columns"]["mobile"]["type"] == "category"


def test_a_series_of_settings_is_kept_unless_the_file_is_merely_sorted(study):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": range(200), "other": rng.normal(size=200)})
    table["y"] = np.sin(table.x / 20) + rng.normal(0, 0.3, 200)
    assert study(table, "y", "knn").prepare().flagged("identifier") == []
    ranked = table.sort_values("y").assign(x=range(200))
    assert study(ranked, "y", "knn").prepare().flagged("identifier") == ["x"]


@pytest.mark.parametrize("drift", [0, 60_000])
def test_a_counter_that_tells_of_the_target_is_measured_and_stays_out(study, drift):
    table = spending(600).assign(order_id=np.arange(600))
    table["spent"] += drift * np.sin(table.order_id / 100)
    made = study(table.sample(frac=1, random_state=0), "spent", "baseline").prepare()
    (finding,) = made.findings("identifier")
    assert ("a small forest has an R² of" in finding["message"]) == bool(drift)
    assert "order_id" not in made.json("data/processed/plan.json")["features"]


@pytest.mark.parametrize("seed", range(12))
def test_rows_of_a_small_table_that_are_close_by_chance_are_not_copies(seed):
    rows = spending(70, seed).astype({"age": float})
    types = {"age": "number", "income": "number", "plan": "category", "region": "category"}
    assert find_repeated_entity(rows, types, "spent", None) is None
