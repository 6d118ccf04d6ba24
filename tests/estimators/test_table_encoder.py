import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import etabli
from etabli.estimators import TableEncoder
from tests.support import customers


def messy():
    return customers().assign(
        income=lambda rows: rows.income.map("{:,.2f} €".format).mask(rows.age < 22),
        since=[f"{13 + n % 16}/{1 + n % 12}/2020" for n in range(300)],
        remark=lambda rows: "a customer of " + rows.age.astype(str) + " years from " + rows.region,
    )


def test_it_gives_the_matrix_that_a_study_gives(study):
    table = messy()
    made = study(table, "churn", "logistic_regression").run()
    train = table.iloc[made.rows("train").index - 2].drop(columns="churn")
    theirs = etabli.load(made.folder)._model.encoder
    ours = TableEncoder().fit(train)
    expected = theirs.transform(made.rows("train")).toarray()
    assert (ours.transform(train.iloc[:, ::-1].assign(extra=1)).toarray() == expected).all()
    assert list(ours.get_feature_names_out()) == list(theirs.get_feature_names_out())
    assert list(dict.fromkeys(ours.source_columns_)) == list(train)


def test_names_follow_the_columns_of_the_matrix():
    rows = pd.DataFrame(
        {
            "code": pd.Categorical([1, 1, 2, 3, 4]),
            "pet": ["Cat", None, "cat", "Cat", None],
            "day": pd.to_datetime(["2024-01-01", None, "2024-02-01", "2024-02-01", "2024-01-01"]),
            "pet_cat": [0, 1, 2, 3, 4],
        }
    )
    found = TableEncoder(max_categories=3).set_output(transform="pandas").fit_transform(rows[::-1])
    assert list(found.index) == [4, 3, 2, 1, 0]
    assert found.loc[1].to_dict() == {
        "code_1": 1,
        "code_2": 0,
        "code_infrequent": 0,
        "pet_missing": 1,
        "pet_cat": 0,
        "day_days": 0.5,
        "day_missing": 1,
        "day_month": 0.5,
        "day_weekday": 0.5,
        "pet_cat.1": 0.25,
    }


@pytest.mark.slow
def test_it_works_in_a_search_over_a_pipeline_and_pickles():
    rows = messy()
    labels = rows.pop("churn")
    pipeline = make_pipeline(TableEncoder(), LogisticRegression())
    grid = {"tableencoder__scale": ["minmax", "standard"], "tableencoder__max_words": np.array([5])}
    search = GridSearchCV(pipeline, grid, scoring="roc_auc", cv=2, error_score="raise")
    assert search.fit(rows, labels).best_score_ > 0.8
    assert (pickle.loads(pickle.dumps(search)).predict(rows) == search.predict(rows)).all()


def test_doubts_and_mistakes_are_named():
    days = pd.DataFrame({"day": ["01/02/2024", "03/04/2024"]})
    with pytest.raises(ValueError, match="date_order"):
        TableEncoder().fit(days)
    assert TableEncoder(date_order="day_first").fit(days).types_ == {"day": "date"}
    with pytest.raises(ValueError, match="scale: this should be 'minmax'"):
        TableEncoder(scale="max").fit(days)
    with pytest.raises(NotFittedError):
        TableEncoder().transform(days)
    encoder = TableEncoder(missing=["-999"]).fit(pd.DataFrame({"a": [0, 2, -999, 4]}))
    with pytest.warns(UserWarning, match="'many' is not a number"):
        found = encoder.transform(pd.DataFrame({"a": ["4", "1", "many"]}))
    assert found.tolist() == [[1, 0], [0.25, 0], [0.5, 1]]
    with pytest.raises(ValueError, match="missing: 'a'"):
        encoder.transform(days)


@pytest.mark.slow
def test_a_model_is_not_disturbed_by_a_wish_for_dataframes(study):
    model = etabli.load(study(customers(), "churn", "naive_bayes").run().folder)
    expected = model.predict_proba(customers())
    with config_context(transform_output="pandas"):
        assert (model.predict_proba(customers()) == expected).all()


@pytest.mark.parametrize("form", ["%Y, %B", "%Y %b", "%Y-%b", "%B, %Y", "%b/%Y", "%Y-%b-%d"])
def test_a_year_and_a_named_month_are_a_date(form):
    months = pd.date_range("1987-01-01", periods=30, freq="MS")
    written, plain = (pd.DataFrame({"when": months.strftime(one)}) for one in (form, "%Y-%m-%d"))
    assert (TableEncoder().fit_transform(written) == TableEncoder().fit_transform(plain)).all()
