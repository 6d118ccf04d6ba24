"""An unchanged population raises no alarm, and a changed column is named."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, roc_auc_score

import etabli
from etabli.core.errors import EtabliError
from etabli.data.tables.readers import chunks
from etabli.prediction.monitoring import new_scores
from etabli.prediction.monitoring.findings import monitor_rows
from etabli.settings.loader import read_params
from etabli.settings.sections import ReadOptions
from tests.support import Study, customers, mlflow_runs, visits

pytestmark = pytest.mark.filterwarnings("ignore:.*not seen in training")


def population(rows, seed):
    rng, table = np.random.default_rng([seed, 1]), customers(rows, seed)
    return table.assign(
        bonus=np.where(rng.random(rows) < 0.06, rng.lognormal(6, 1, rows).round(), 0),
        balance=rng.lognormal(7, 1.5, rows).round(2),
        town=[f"t{n}" for n in rng.zipf(1.3, rows) % 500],
        visits=pd.Series(rng.poisson(1, rows)).mask(rng.random(rows) < 0.1),
        since=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 700, rows), "D"),
    )


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("study"), ["evaluate.require=['roc_auc >= 0.75']"]
    return Study(folder, population(1_500, 0), "churn", "logistic_regression", settings).run()


def monitored(made, rows):
    return monitor_rows(etabli.load(made.folder), rows, read_params(made.folder), ReadOptions())


@pytest.mark.slow
def test_a_hundred_unchanged_samples_raise_under_two_alarms(made):
    samples = (population([50, 300, 1_000, 5_000][seed % 4], seed) for seed in range(1, 101))
    assert sum(monitored(made, rows)["alarm"] for rows in samples) < 2


CHANGES = {
    "income": (lambda c: c + c.std() / 2, "its values are higher"),
    "age": (lambda c: c - c.std() / 2, "its values are lower"),
    "balance": (lambda c: c * 100, "its values are higher"),
    "bonus": (lambda c: c * 100, "its values other than 0 are higher"),
    "visits": (lambda c: c.mask(c.index % 4 == 0), "missing values went from"),
    "plan": (lambda c: c.mask(c.index % 10 == 0, "gold"), "10% of the rows have a new category"),
    "town": (lambda c: c.str.replace("t", "town "), "100% of the rows have a new category"),
    "region": (lambda c: c.mask(c.index % 2 == 0, "north"), "went from"),
    "since": (lambda c: c - pd.Timedelta(days=400), "its values are earlier"),
}


@pytest.mark.parametrize("column", CHANGES)
def test_a_changed_column_is_named_and_no_other(made, column):
    rows, (change, words) = population(400, 1).drop(columns="churn"), CHANGES[column]
    found = monitored(made, rows.assign(**{column: change(rows[column])}))
    assert found["drifted"] == [column] and found["alarm"] and found["scores"] == {}
    assert words in " ".join(found["columns"][column]["changes"])
    assert list(found["columns"])[:2] == ["age", "income"]


def test_a_small_sure_change_and_the_passing_of_time_are_no_alarm(made):
    rows = population(20_000, 1).drop(columns="churn")
    found = monitored(
        made, rows.assign(age=rows.age + 5, since=rows.since + pd.Timedelta(days=800))
    )
    assert found["drifted"] == [] and found["columns"]["age"]["beyond_chance"]
    assert found["columns"]["since"]["changes"] == ["its values are later, as time goes on"]


def test_predictions_drift_where_only_the_columns_ties_have_changed(made):
    rows = population(2_000, 1).drop(columns="churn")
    together = rows.assign(age=np.sort(rows.age), income=np.sort(rows.income)[::-1])
    found = monitored(made, together)
    assert found["drifted"] == [] and found["predictions"]["drifted"] and found["alarm"]


def test_scores_are_scikit_learns_and_a_failed_criterion_is_an_alarm(made):
    rows, model = population(500, 1), etabli.load(made.folder)
    found = monitored(made, rows.assign(churn=(rows.churn == "yes").mask(rows.index >= 400)))
    known = rows[:400]
    expected = roc_auc_score(known.churn, model.predict_proba(known)[:, 1])
    assert found["scores"]["roc_auc"] == pytest.approx(expected) and not found["alarm"]
    assert found["scores"]["f1"] == pytest.approx(
        f1_score(known.churn, model.predict(known), pos_label="yes")
    )
    assert found["intervals"]["roc_auc"][0] < expected < found["intervals"]["roc_auc"][1]
    found = monitored(made, rows.assign(churn=rows.churn[::-1].to_numpy()))
    assert (
        found["alarm"]
        and not found["drifted"]
        and "fails roc_auc >= 0.75" in found["failed_criteria"][0]
    )
    assert "learned from 1,200 rows of these" in " ".join(
        monitored(made, population(1_500, 0))["notes"]
    )


@pytest.mark.slow
def test_a_file_in_pieces_gives_what_it_gives_whole(made, tmp_path, monkeypatch):
    rows = population(3_000, 1)
    rows.assign(income=rows.income + 500).to_csv(file := tmp_path / "new.csv", index=False)
    whole = monitored(made, file)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 30_000)
    assert len(list(etabli.load(made.folder).read(file, ReadOptions()))) > 3
    pieces = monitored(made, file)
    assert pieces["scores"] == pytest.approx(whole["scores"])
    assert [one["bands"] for one in pieces["columns"].values()] == [
        one["bands"] for one in whole["columns"].values()
    ]
    monkeypatch.setattr(new_scores, "MOST_ROWS", 1_000)
    assert "a sample of 1,000 of 3,000 rows" in monitored(made, file)["notes"][0]


def test_rows_outside_the_study_and_a_refit_are_no_drift(study):
    made = (
        study(
            customers(1_000),
            "churn",
            "decision_tree",
            ["data.where=age >= 45", "models.decision_tree.params.max_depth=1"],
        )
        .run()
        .refit()
    )
    found = monitored(made, customers(1_000, 1))
    assert not found["alarm"] and "outside data.where" in found["notes"][0]


@pytest.mark.slow
def test_rows_of_one_group_count_for_less_only_where_they_are_alike(study):
    table = visits(24, 60).assign(own=np.random.default_rng(0).normal(size=1440))
    made = study(table[table.patient < 12], "state", "baseline", ["split.group=patient"]).run()
    others = table[table.patient >= 12]
    found = monitored(made, others)
    assert not found["alarm"] and "the rows of one patient say little more" in found["notes"][0]
    assert monitored(made, others.assign(own=others.own + 0.5))["drifted"] == ["own"]
    assert monitored(made, others.assign(x0=np.nan))["columns"]["x0"]["distance"] == 1


def test_other_tasks_are_watched_or_refused(study):
    flagged = study(
        customers(),
        None,
        "isolation_forest",
        ["models.isolation_forest.params.n_estimators=5"],
        task="anomaly",
    ).run()
    assert monitored(flagged, customers(200, 1).eval("age = age + 20"))["drifted"] == ["age"]
    drawn = study(
        customers(80), None, "gan", ["models.gan.params={steps: 2, hidden: [4]}"], task="generation"
    ).run()
    with pytest.raises(EtabliError, match="monitoring is not supported for generation"):
        monitored(drawn, customers(9))


@pytest.mark.slow
def test_months_line_up_in_mlflow_and_the_page_keeps_text_as_text(made, tmp_path, browser):
    study, tag = etabli.Study(made.folder), "<img src=x onerror=alert(1)>"
    months = [population(300, seed) for seed in (1, 2)]
    months[1] = months[1].assign(income=months[1].income * 100, plan=tag)
    for rows in (*months, months[0]):
        found = study.monitor(rows, tmp_path / "found.json")
    assert json.loads((tmp_path / "found.json").read_bytes()) == found
    client, (run,) = mlflow_runs(f"sqlite:///{made.folder}/mlflow.db", "test")
    history = sorted(
        client.get_metric_history(run.info.run_id, "drift/income"), key=lambda m: m.step
    )
    assert [(one.step, one.value > 0.9) for one in history] == [(1, False), (2, True)]
    assert len(client.get_metric_history(run.info.run_id, "monitor/roc_auc")) == 2

    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto(f"file://{study.monitor(months[1], tmp_path / 'page.html')['page']}")
    assert "Drift in income, plan, and in the predictions." in page.inner_text("#verdict")
    assert page.locator("img").count() == 0 and "<img src=x" in page.inner_text("#columns")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
