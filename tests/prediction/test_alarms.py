"""With no criterion, `monitor` raises an alarm for what would make the predictions wrong."""

import numpy as np
import pandas as pd
import pytest

from etabli.core.errors import EtabliError
from etabli.core.phrases import summarise_monitoring
from etabli.report.monitor_page import render_monitor_page
from tests.prediction.test_comparison import compared
from tests.prediction.test_monitoring import monitored
from tests.support import Study, customers, spending

NEW = customers(800, 1)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return Study(tmp_path_factory.mktemp("s"), customers(600), "churn", "logistic_regression").run()


def test_a_fall_in_the_score_though_no_column_has_moved(made):
    assert not monitored(made, NEW)["alarm"]
    found = monitored(made, NEW.assign(churn=NEW.churn.sample(frac=1, random_state=0).array))
    assert found["alarm"] and not found["drifted"] and not found["moved_targets"]
    assert summarise_monitoring(found).startswith("The score has fallen (roc_auc")
    assert found["falls"]["roc_auc"] in render_monitor_page(found)


def test_a_target_that_has_moved(study):
    prices = study(spending(600), "spent", "linear_regression").run()
    found = monitored(prices, spending(500, 1).eval("spent = 1.5 * spent"))
    assert found["moved_targets"] == ["spent"] and "rmse" in found["falls"] and not found["drifted"]
    assert "its values are higher" in render_monitor_page(found)


@pytest.mark.parametrize(
    ("value", "rows", "said"),
    [
        (np.nan, 30, "missing values went from 0%"),
        (999, 1, "impossible values in 1 row"),
        (-3, 30, "impossible values in 30 rows"),
    ],
)
def test_a_few_missing_or_impossible_values(made, value, rows, said):
    found = monitored(made, NEW.assign(age=NEW.age.mask(NEW.index < rows, value)))
    assert found["drifted"] == ["age"] and said in render_monitor_page(found)


def test_the_page_has_the_warnings_and_what_was_not_checked(made, capsys):
    rows = NEW.drop(columns="churn").astype({"age": object})
    rows.loc[3, "age"] = "old"
    page = render_monitor_page(monitored(made, rows))
    assert "is not a number" in capsys.readouterr().err and "is not a number" in page
    assert "Not checked:</strong> the score and the target, since no row has a churn." in page


def test_rows_that_lack_a_column_of_the_filter_are_refused(study):
    settings = ["data.where=region = 'north'", "data.ignore=[region]"]
    made = study(customers(400), "churn", "logistic_regression", settings).run()
    for use in (monitored, lambda one, rows: compared(one, one, rows)):
        with pytest.raises(EtabliError, match="these rows have no 'region'"):
            use(made, NEW.drop(columns="region"))


def test_under_a_split_by_time_a_comparison_is_that_of_the_leaderboard(study):
    table = customers(600).assign(day=pd.date_range("2020", periods=600), code=np.arange(600) % 560)
    settings = ["split.time=day", "data.id=code"]
    made = study(table, "churn", "logistic_regression,decision_tree", settings).run()
    entry = made.models["decision_tree"]["comparison"]["best"]
    for data in (None, table):
        found = compared(made, made, data, a="decision_tree")
        assert found["rows"] == 120 and found["interval"] == pytest.approx(entry["interval"])
        assert entry["verdict"].startswith(found["verdict"])


@pytest.mark.slow
def test_a_new_row_that_looks_like_a_learned_one_is_compared(study):
    table = customers(600)[["plan", "region", "churn"]]
    made = study(table[:300], "churn", "logistic_regression").run()
    assert compared(made, made, table[300:])["rows"] == 300
    named = customers(300).assign(code=[f"c{n}" for n in range(300)])
    made = study(named, "churn", "logistic_regression", ["data.id=code"]).run()
    assert compared(made, made, named.assign(code="new" + named.code))["rows"] == 300
