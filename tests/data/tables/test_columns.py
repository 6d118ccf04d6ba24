"""Column types, targets, and what the encoder makes of them."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import etabli
from etabli.core.errors import EtabliError
from etabli.data.encoders.columns import ColumnEncoder
from tests.support import customers

MANY = [str(number) for number in range(100, 160)]


@pytest.mark.parametrize(
    ("cells", "type_", "values"),
    [
        (["1e3", "3504.", ".5", "+2", "Inf"], "number", [1000, 3504, 0.5, 2, None]),
        (["$1,200", "$3", "-$4.50"], "number", [1200, 3, -4.5]),
        (["45%", "7.5 %"], "number", [45, 7.5]),
        (["1,00,000", "12"], "number", [100_000, 12]),
        (["1.5", "2,5"], "number", [1.5, 2.5]),
        (["007", "120"], "category", ["007", "120"]),
        (["2", "3", "5more"], "category", ["2", "3", "5more"]),
        (["3 kg", "4 lb"], "category", ["3 kg", "4 lb"]),
        (["1.2.10", "1.3.11"], "category", ["1.2.10", "1.3.11"]),
        (["EU", "NA", "None", "?"], "category", ["EU", "NA", "None", None]),
        (["TRUE", "false", "TRUE", "true"], "boolean", ["TRUE", "false", "TRUE", "TRUE"]),
        (["f", "m"], "category", ["f", "m"]),
    ],
)
def test_types_and_values(column, cells, type_, values):
    assert column(cells)[:2] == (type_, values)


def test_dates_take_one_order_and_one_zone(column):
    assert [day.month for day in column(["01/02/2024", "13/03/2024"])[1]] == [2, 3]
    assert [day.month for day in column(["01/02/2024", "03/13/2024"])[1]] == [1, 3]
    first, second = column(["2024-01-01T12:00:00Z", "2024-01-01 17:30:00+05:30"])[1]
    assert first == second == pd.Timestamp("2024-01-01 12:00")


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("Dec-2011", "2011-12-01"),
        ("01JAN2020", "2020-01-01"),
        ("Tue Feb 24 11:35:52 +0000 2015", "2015-02-24 11:35:52"),
        ("15/03/55", "1955-03-15"),
        ("17:24:00", "1970-01-01 17:24"),
    ],
)
def test_other_spellings_of_dates(column, cell, moment):
    assert column([cell])[:2] == ("date", [pd.Timestamp(moment)])


def test_a_test_file_may_spell_yes_and_no_otherwise(study):
    test = customers(100, 1).replace({"churn": {"yes": "1", "no": "0"}})
    made = study(customers(), "churn", "logistic_regression", test=test).run()
    assert made.best["test"]["accuracy"] > 0.7 and made.audit["findings"] == []


def test_numbers_become_dates_only_when_that_is_stated(column, study):
    cells = ["45322", "20240131", "1706659200", "1706659200000"]
    assert column(cells, types={"a": "date"})[1] == [pd.Timestamp("2024-01-31")] * 4
    days = np.arange(300) // 2
    rows = customers().assign(day=20_000 + days, joined=45_000 + days, rent=20_000 + days)
    notes = study(rows, "churn").prepare().audit["notes"]
    assert [note.split()[0] for note in notes if "may be dates" in note] == ["day", "joined"]


def test_a_word_among_numbers_is_named(column):
    type_, values, notes = column([*MANY, "about 12"])
    assert (type_, values[-1]) == ("number", None)
    assert "line 62" in notes and "'about 12' is not a number" in notes


def test_settings_overrule(column):
    assert column(["1", "2"], types={"a": "category"})[:2] == ("category", ["1", "2"])
    assert column(["007", "12"], types={"a": "number"})[1] == [7, 12]
    assert column(["-200.0", "5"], missing=[-200])[1] == [None, 5]
    assert column(["Unknown", "p"], missing=["unknown"])[1] == [None, "p"]
    assert column(["01/02/2024", "03/04/2024"], ignore=["a"])[0] == "category"
    with pytest.raises(EtabliError, match="'red' is not a number"):
        column(["red", "blue"], types={"a": "number"})


def encoded(type_, train, new, **settings):
    encoder = ColumnEncoder({"a": type_}, **settings).fit(pd.DataFrame({"a": train}))
    return encoder.transform(pd.DataFrame({"a": new}))


def test_gaps_and_values_out_of_range():
    found = encoded("number", [0, 2, 10, np.nan], [np.nan, 20, -10])
    assert found.tolist() == [[0.2, 1], [2, 0], [-1, 0]]
    assert encoded("number", [1.0, 3.0], [3.0], scale="standard").tolist() == [[1]]
    assert encoded("number", [1.0, 3.0], [3.0], scale="none").tolist() == [[3]]


def test_categories_are_capped_and_may_be_unseen():
    assert encoded("category", ["a", "b"], ["B.", "new", None]).tolist() == [[0, 1], [0, 0], [0, 0]]
    capped = encoded("category", ["a", "a", "b", "c", "d"], ["a", "d", "new"], max_categories=2)
    assert capped.tolist() == [[1, 0], [0, 1], [0, 1]]
    assert encoded("category", ["020", "120"], ["20"]).tolist() == [[1, 0]]
    assert encoded("boolean", ["no", "yes"], ["True", "0"]).tolist() == [[0, 1], [1, 0]]


def test_text_stays_sparse():
    matrix = encoded("text", ["red fox", "red hen", "你好"], ["RED wolf", None, "好"])
    assert sparse.issparse(matrix)
    assert matrix.getnnz(axis=1).tolist() == [1, 0, 1]


def test_a_model_learns_the_weekday_from_a_date(study):
    days = pd.date_range("2020-01-01", periods=400)
    table = pd.DataFrame({"day": days.strftime("%d/%m/%Y"), "open": days.day_of_week != 2})
    assert study(table, "open", "decision_tree").run().best["test"]["accuracy"] == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "labels",
    [
        ("None", "some"),
        ("NA", "EU"),
        ("true", "false"),
        ("1", "2"),
        ("-1", "1"),
        ("01", "02"),
        ("0.0", "1.0"),
        ("no", "On"),
    ],
)
def test_labels_come_back_as_written(study, labels):
    table = customers(80)
    table["churn"] = np.where(table.age > 50, *labels)
    made = study(table, "churn", "decision_tree").run()
    answers = etabli.load(made.folder).predict_table(table)
    assert set(answers.prediction.astype(str)) == set(labels)
    assert (answers.prediction.astype(str) == table.churn).mean() > 0.9
    assert set(answers) == {"prediction", *(f"probability_{label}" for label in labels)}


def test_na_as_a_gap_or_a_class_is_not_guessed(study):
    table = customers(90).astype({"age": str})
    table.loc[0, "age"] = "NA"
    table["churn"] = ["EU", "NA", "AS"] * 30
    with pytest.raises(EtabliError, match=r"data\.not_missing"):
        study(table, "churn")
    for setting, classes in (("data.missing=[NA]", 2), ("data.not_missing=[NA]", 3)):
        made = study(table, "churn", settings=[setting]).prepare()
        assert len(made.json("data/processed/plan.json")["targets"][0]["classes"]) == classes


@pytest.mark.parametrize(
    ("change", "target", "settings", "message"),
    [
        ({}, "chrun", [], "Did you mean 'churn'"),
        ({"churn": "yes"}, "churn", [], "only one class"),
        ({"churn": None}, "churn", [], "missing in every row"),
        ({}, "churn", ["data.positive=maybe"], "no class 'maybe'"),
        ({}, "churn", ["data.ignore=[age, income, plan, region]"], "no column is left"),
        ({}, "plan", ["data.limits.classes=2"], "data.limits.classes"),
        ({}, "income", ["task=classification"], "task: regression"),
        ({}, "plan", ["task=regression"], "is not a number"),
        ({}, "churn", ["validation.folds=200"], "can't fill 200 folds"),
        ({}, "churn", ["models.knn.params.n_neighbors=70"], "more than the 32 rows"),
    ],
)
def test_clear_errors(study, change, target, settings, message):
    with pytest.raises(EtabliError, match=message):
        study(customers(80).assign(**change), target, "knn", settings).run()
