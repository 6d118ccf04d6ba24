"""data.derive and data.where."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import etabli
from etabli.core.errors import EtabliError
from tests.support import Study, customers

ROWS = customers().assign(
    since=pd.date_range("2020", periods=300, freq="5D"), member=["yes", "no", "no"] * 100
)
DERIVED = {
    "decade": "age // 10",
    "per_year": "income / (age - 18)",
    "is_north": "region = 'north' AND member = 'yes'",
    "label": "plan || ': ' || (age % 2)",
    "waited": "TIMESTAMP '2025-01-01' - since",
    "again": "CASE WHEN is_north THEN decade ELSE 0 END",
}


@pytest.fixture(scope="module")
def derived(tmp_path_factory):
    settings = [f"data.derive.{name}={sql}" for name, sql in DERIVED.items()]
    settings += ["data.ignore=[age, region, member]"]
    return Study(tmp_path_factory.mktemp("s"), ROWS, "churn", "logistic_regression", settings).run()


def test_the_values_and_their_types(derived):
    rows = pd.read_parquet(derived.folder / "data/interim/rows.parquet").reset_index(drop=True)
    is_north = (ROWS.region == "north") & (ROWS.member == "yes")
    assert (rows.again == (ROWS.age // 10).where(is_north, 0)).all()
    assert (rows.per_year.isna() == (ROWS.age == 18)).all() and rows.per_year.isna().any()
    assert (rows.label == ROWS.plan + ": " + (ROWS.age % 2).astype(str)).all()
    assert (rows.waited == (pd.Timestamp("2025") - ROWS.since).dt.total_seconds()).all()
    assert derived.audit["columns"]["is_north"] == {
        "type": "boolean",
        "missing": 0,
        "role": "feature",
    }


@pytest.mark.slow
def test_they_travel_with_the_model_which_asks_for_their_sources(derived, tmp_path):
    model, tested = etabli.load(derived.folder), ROWS.iloc[derived.rows("test_labels").index - 2]
    assert model.features == list(ROWS.drop(columns="churn"))
    scored = etabli.Study(derived.folder).predictions("test").probability_yes
    np.testing.assert_allclose(model.predict_proba(tested)[:, 1], scored)
    respelt = tested.assign(
        region=tested.region.str.upper(), member=tested.member == "yes", decade=0
    )
    np.testing.assert_allclose(model.predict_proba(respelt)[:, 1], scored)
    tested.to_csv(tmp_path / "bare.csv", index=False, header=False)
    with pytest.warns(match="No header"):
        np.testing.assert_allclose(model.predict_proba(tmp_path / "bare.csv")[:, 1], scored)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=6)
@given(st.lists(st.sampled_from([18, 25, 37.5, 61, None]), min_size=2, max_size=4))
def test_a_rows_answer_never_depends_on_its_batch(derived, ages):
    model, rows = etabli.load(derived.folder), ROWS[: len(ages)].assign(age=ages)
    alone = [model.predict_proba(rows[n : n + 1])[0] for n in range(len(rows))]
    np.testing.assert_allclose(model.predict_proba(rows), alone)


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("income - avg(income)", r"avg\(\) is an aggregate"),
        ("geomean(income)", r"geomean\(\) is an aggregate"),
        ("count(*)", "aggregate"),
        ("rank() OVER (ORDER BY income)", "a window"),
        ("income / (SELECT max(income) FROM rows)", "a subquery"),
        ("income + random()", r"random\(\)"),
        ("now() - since", r"now\(\)"),
        ("age(since)", r"age\(\)"),
        ("CHURN = 'yes'", "'churn' is the target"),
        ("churn.upper()", "'churn' is the target"),
        ("list_transform([1], lambda x: churn)[1]", "'churn' is the target"),
        ("COLUMNS('ch.*')", "one value"),
        ("rows", "no column 'rows'"),
        ("age FROM rows", "one expression"),
        ("age, income", "one expression"),
        ("annual income", "double quotes"),
        ("incom * 2", "Did you mean 'income'"),
        ("region IN ('North', 'east')", "region holds 'north', and never 'North'"),
        ("age +", "syntax error"),
        ("plan * 2", "No function matches"),
        ("string_split(plan, 'a')", "a cell holds one value"),
    ],
)
def test_what_would_leak_or_not_repeat_is_refused(study, sql, message):
    with pytest.raises(EtabliError, match=rf"(?s)data\.derive\.x: .*{message}"):
        study(ROWS, "churn", "knn", [f"data.derive.x={sql}"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["data.derive.Age=age + 1"], "there is a column 'age' already"),
        (["data.derive.old=age > 50", "data.target=old"], "'old' is derived"),
        (["data.where=income > (SELECT avg(income) FROM rows)"], "data.where: a subquery"),
        (["data.where=age > 200"], "data.where: no row meets age > 200"),
    ],
)
def test_other_refusals(study, settings, message):
    with pytest.raises(EtabliError, match=message):
        study(ROWS, "churn", "knn", settings)


@pytest.mark.slow
def test_where_chooses_the_rows_of_both_files_and_prediction_answers_all(study):
    table, settings = ROWS.assign(churn=(ROWS.churn == "yes") * 1), ["data.derive.half=age / 2"]
    settings += ["data.where=half >= 15 AND churn >= 0", "data.ignore=[half]"]
    made = study(table[:200], "churn", "knn", settings, test=table[200:]).run()
    sides = [(part.age >= 30).sum() for part in (table[:200], table[200:])]
    assert list(made.board["rows"].values()) == sides
    assert len(etabli.load(made.folder).predict(table)) == 300


@pytest.mark.slow
def test_neither_moves_a_row_to_the_other_side(study):
    made = study(ROWS, "churn", "knn", ["split.method=hash"]).prepare()
    before = made.rows("test_features")
    made.set("data.derive.x=age * 2", "data.where=age > 40").prepare()
    assert list(made.rows("test_features").index) == list(before.index[before.age > 40])


@pytest.mark.slow
def test_a_derived_column_may_group_and_weigh(study):
    settings = ["data.derive={year: year(since), w: age / 10}", "split.group=year", "data.weight=w"]
    made = study(ROWS, "churn", "baseline", [*settings, "validation.folds=2"]).run()
    assert not set(made.rows("train").year) & set(made.rows("test_labels").year)


def test_a_ratio_lifts_a_linear_model(study):
    rng = np.random.default_rng(0)
    income = rng.lognormal(10, 2, 3000)
    burden = rng.lognormal(-1, 0.5, 3000)
    loans = pd.DataFrame({"income": income, "debt": income * burden})
    loans["default"] = burden + rng.normal(0, 0.04, 3000) > 0.45
    made = study(loans, "default", "logistic_regression").run()
    assert made.best["test"]["roc_auc"] < 0.95
    assert made.set("data.derive.burden=debt / income").run().best["test"]["roc_auc"] > 0.95
