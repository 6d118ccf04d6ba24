"""A table from an event log: every feature from before its cut-off, every label from after it."""

import shlex

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import etabli
from etabli.core.errors import EtabliError
from etabli.data.events.building import build_training_table
from etabli.engine.training_set import TrainingSet
from etabli.prediction.comparing.contest import Contender
from etabli.prediction.comparing.verdict import compare_models
from etabli.prediction.monitoring.findings import monitor_rows
from etabli.settings.loader import read_params, validate_section
from etabli.settings.sections import Data, ReadOptions
from tests.events import CHURN, files, order_log
from tests.support import FIVE_FOLDS, Study

CUSTOMERS, WHOLE = order_log(days=460)
ORDERS = WHOLE[WHOLE.ordered_at < "2024-12-31"]
LINEAR = "baseline,logistic_regression"
QUESTION = {
    "entity": "customer",
    "time": "ordered_at",
    "horizon": "60 days",
    "label": "count(*) = 0",
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    given = [
        *CHURN,
        "data.events.active=90 days",
        "data.events.features.largest=max(amount)",
        FIVE_FOLDS,
    ]
    return Study(
        tmp_path_factory.mktemp("study"), files(CUSTOMERS, ORDERS), "churned", LINEAR, given
    ).run()


def save(folder, **tables):
    folder.mkdir(exist_ok=True)
    for name, rows in tables.items():
        rows.to_csv(folder / f"{name}.csv", index=False)
    return folder


def built(folder, tables, ignore=(), **question):
    paths = [save(folder, **tables) / f"{name}.csv" for name in tables]
    given = {
        "path": "data/raw/any",
        "target": "y",
        "ignore": list(ignore),
        "events": QUESTION | question,
    }
    table = build_training_table(paths, validate_section(Data, given))[0]
    return table.cells.assign(cutoff=pd.to_datetime(table.cells.cutoff)).set_index(
        ["cutoff", "customer"]
    ), table.notes


def test_the_features_and_the_label_are_what_their_names_say(made):
    cutoff, day = pd.Timestamp("2024-06-01"), pd.Timedelta(days=1)
    rows = made.rows("train").query("cutoff == @cutoff").set_index("customer")
    past = ORDERS[ORDERS.ordered_at < cutoff].assign(
        age=lambda rows: (cutoff - rows.ordered_at) / day
    )
    each, recent = past.groupby("customer"), past[past.age <= 90].groupby("customer")
    assert list(rows.index) == list(recent.groups)
    month, before = (
        past[past.age.between(n, n + 30, "right")].groupby("customer") for n in (0, 30)
    )
    expected = {
        "days_since_last_event": each.age.min(),
        "days_since_first_event": each.age.max(),
        "events_last_90_days": recent.size(),
        "events_trend_30_days": month.size().sub(before.size(), fill_value=0),
        "amount_sum_last_30_days": month.amount.sum(),
        "amount_mean_all_time": each.amount.mean(),
        "product_distinct_last_90_days": recent["product"].nunique(),
        "channel_web_events_all_time": (past.channel == "web").groupby(past.customer).sum(),
        "largest": each.amount.max(),
        "days_since_joined": (cutoff - CUSTOMERS.set_index("customer").joined) / day,
    }
    for name, values in expected.items():
        np.testing.assert_allclose(
            rows[name], values.reindex(rows.index, fill_value=0), err_msg=name
        )
    assert list(rows.channel_last) == list(each.channel.last()[rows.index])
    buyers = ORDERS.customer[ORDERS.ordered_at.between(cutoff, cutoff + 60 * day, "left")]
    assert list(rows.churned.str.lower() == "true") == list(~rows.index.isin(buyers))


SMALL = order_log(25, days=330)[1]
OWN = {"top": "max(amount)", "late": "count(*) FILTER (ordered_at >= cutoff - INTERVAL 9 DAY)"}


@pytest.fixture(scope="module")
def small_table(tmp_path_factory):
    return built(tmp_path_factory.mktemp("log"), {"orders": SMALL}, features=OWN)[0]


@settings(max_examples=6, deadline=None)
@given(st.integers(3, 9), st.integers(0, 2**31))
def test_no_event_from_a_cutoff_on_changes_its_features(tmp_path_factory, small_table, month, seed):
    cutoff, rng = pd.Timestamp(2024, month, 1), np.random.default_rng(seed)
    later = (
        order_log(40, seed, days=330)[1].replace({"web": "phone"}).query("ordered_at >= @cutoff")
    )
    on_the_stroke = SMALL.sample(9, random_state=rng).assign(ordered_at=cutoff, amount=1e9)
    log = pd.concat([SMALL[SMALL.ordered_at < cutoff], later, on_the_stroke, SMALL[-9:]])
    changed = built(
        tmp_path_factory.mktemp("log"),
        {"orders": log.sample(frac=1, random_state=rng)},
        features=OWN,
    )[0]
    before, after = (rows.drop(columns="y").loc[:cutoff] for rows in (small_table, changed))
    pd.testing.assert_frame_equal(before, after, check_exact=True)


def test_a_gap_lies_before_the_test_and_every_fold(made):
    training, gap = TrainingSet.load(made.folder), np.timedelta64(60, "D")
    times, folds = training.rows.times, training.validation
    test = pd.read_parquet(made.folder / "data/split/test_others.parquet").cutoff
    assert times.max() + gap <= test.min() and test.max() + gap <= ORDERS.ordered_at.max().ceil("D")
    for kind in (folds.folds, folds.search_folds):
        for train, held in map(kind.rows, range(len(kind))):
            assert times[train].max() + gap <= times[held].min()
    assert f"validation has {len(folds.folds)} folds" in " ".join(made.audit["notes"])
    assert {"cutoff", "customer"}.isdisjoint(training.plan.features) and made.audit[
        "findings"
    ] == []
    assert len(set(training.rows.groups)) == made.rows("train").customer.nunique()
    assert made.best["test"]["roc_auc"] > 0.7


def test_the_label_may_be_a_sum_and_come_from_another_log(tmp_path):
    calls = ORDERS[::3].rename(columns={"ordered_at": "called_at", "amount": "minutes"}).iloc[:, :3]
    calls["customer"] = calls.customer.str.lower()
    rows, _ = built(
        tmp_path, {"orders": ORDERS, "calls": calls}, table="orders", label="sum(minutes)"
    )
    rows, cutoff = rows.loc["2024-05-01"], pd.Timestamp("2024-05-01")
    minutes = calls.set_index(calls.customer.str.upper())
    for name, start, end in (("y", 0, 60), ("calls_minutes_sum_last_30_days", -30, 0)):
        window = minutes[(minutes.called_at - cutoff).dt.days.between(start, end, "left")]
        expected = window.minutes.groupby(level=0).sum().reindex(rows.index, fill_value=0)
        np.testing.assert_allclose(rows[name].astype(float), expected)


def test_unplaced_and_stray_events_and_later_attributes_are_left_out(tmp_path, small_table):
    odd = SMALL[:4].astype({"ordered_at": object})
    odd.loc[:1, "customer"], odd.loc[2, "ordered_at"], odd.loc[3, "ordered_at"] = (
        None,
        None,
        "2042-01-01",
    )
    people = SMALL.groupby("customer").ordered_at.max().rename("last_order").reset_index()
    tables = {"orders": pd.concat([SMALL, odd]), "people": people.assign(y=1)}
    rows, notes = built(tmp_path, tables, features=OWN)
    pd.testing.assert_frame_equal(rows, small_table)
    for said in (
        "2 events with no customer",
        "1 event with no ordered_at",
        "2042",
        "last_order is left out",
    ):
        assert said in " ".join(notes)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"horizon": "6 months"}, r"covers 3\d\d days.*That takes 57\d days of history"),
        ({"cutoffs": ["2024-05-01", "2024-06-01", "2030-01-01"]}, "Of the listed cut-offs, 2"),
        ({"cutoffs": "1 hour"}, "over 1,000 cut-offs"),
        ({"horizon": "two months"}, "no length of time"),
        ({"entity": "client"}, "no column 'client'"),
        ({"time": "when"}, "no column of times 'when'"),
        ({"table": "sales"}, "no table 'sales'"),
        (
            {"features": {"next": "(SELECT max(ordered_at) FROM orders)"}},
            "other events than its own",
        ),
        ({"features": {"y": "count(*)"}}, "is taken"),
        ({"features": {"top": "max(price)"}}, "features.top: orders has no column 'price'"),
        ({"features": {"raw": "amount"}}, "amount"),
        ({"label": "count(*) FILTER (channel = 'WEB') = 0"}, "never 'WEB'"),
        ({"where": "amount > avg(amount)"}, "aggregate of other rows"),
    ],
)
def test_a_question_that_can_not_be_answered_is_refused(tmp_path, question, message):
    with pytest.raises(EtabliError, match=message):
        built(tmp_path, {"orders": SMALL}, **question)


def test_predicting_at_a_cutoff_of_the_test_repeats_its_predictions(made, tmp_path):
    study, folder = etabli.Study(made.folder), save(tmp_path, customers=CUSTOMERS, orders=WHOLE)
    scored = study.predictions("test").query("cutoff == cutoff.max()")
    again = study.predict(folder, at=scored.cutoff.max())
    assert list(again.customer) == list(scored.customer)
    np.testing.assert_allclose(again.iloc[:, -1], scored.iloc[:, -1])
    today = etabli.load(made.folder).predict_table(folder)
    assert set(today.cutoff) == {str((WHOLE.ordered_at.max() + pd.Timedelta(days=1)).date())}
    with pytest.raises(EtabliError, match="give the earlier events too"):
        study.predict({"customers": CUSTOMERS, "orders": WHOLE[WHOLE.ordered_at > "2025-03-01"]})
    with pytest.raises(EtabliError, match="also reads customers"):
        study.predict(folder / "orders.csv")


@pytest.mark.slow
def test_monitor_scores_only_new_cutoffs_whose_labels_have_matured(made, tmp_path):
    def monitor(orders):
        folder = save(tmp_path, customers=CUSTOMERS, orders=orders)
        return monitor_rows(
            etabli.load(made.folder), folder, read_params(made.folder), ReadOptions()
        )

    soon = monitor(WHOLE[WHOLE.ordered_at < "2025-01-20"])
    assert not soon["scores"] and not soon["alarm"] and "60 days later" in soon["not_checked"][0]
    later = monitor(WHOLE[WHOLE.ordered_at < "2025-02-10"])
    active = WHOLE[
        WHOLE.ordered_at.between(pd.Timestamp("2024-12-01") - pd.Timedelta(days=90), "2024-12-01")
    ]
    assert later["scored_rows"] == active.customer.nunique() and later["scores"]["roc_auc"] > 0.7
    dearer = WHOLE.assign(amount=WHOLE.amount * np.where(WHOLE.ordered_at > "2024-12-20", 3, 1))
    assert (
        "amount_mean_last_30_days" in monitor(dearer[dearer.ordered_at < "2025-01-20"])["drifted"]
    )


def test_models_are_compared_only_after_the_labels_that_either_learned(made, tmp_path):
    sides = (Contender.of(etabli.load(made.folder, name), name) for name in made.models)
    folder = save(tmp_path, customers=CUSTOMERS, orders=ORDERS)
    result = compare_models(*sides, read_params(made.folder), folder, ReadOptions())
    assert result["rows"] == made.board["rows"]["test"]
    assert result["a"] == pytest.approx(made.best["test"]["roc_auc"])


@pytest.mark.slow
def test_spend_is_a_regression_from_one_file_with_reasons(study):
    given = [
        *CHURN,
        "data.events.label=sum(amount)",
        "data.ignore=[product]",
        "split.test_from=2024-11-01",
    ]
    made = study({"orders.csv": ORDERS}, "spend", "baseline,gradient_boosting", given).run()
    assert made.board["task"] == "regression" and made.best["test"]["r2"] > 0.2
    table = (
        etabli.load(made.folder)
        .at("2025-01-01")
        .predict_table(WHOLE.drop(columns="product"), 0.8, 1)
    )
    assert len(table) == ORDERS.customer.nunique() and table.reason_1.str.contains("_").all()


@pytest.mark.slow
def test_a_stale_second_log_and_a_gap_shorter_than_the_label_are_refused(study):
    calls = ORDERS[["customer", "ordered_at"]].rename(columns={"ordered_at": "called_at"})
    made = study({"orders.csv": ORDERS, "calls.csv": calls}, "churned", "baseline", CHURN).run()
    with pytest.raises(EtabliError, match="calls ends just before 2024-12-31"):
        etabli.Study(made.folder).predict({"orders": WHOLE, "calls": calls})
    with pytest.raises(EtabliError, match="a shorter gap would leak"):
        made.set("split.gap=1 day").prepare()


@pytest.mark.slow
def test_init_shows_the_settings_for_a_log_and_they_work(study):
    with pytest.raises(EtabliError, match="looks like a log") as refusal:
        study({"orders.csv": ORDERS}, "churned")
    options = shlex.split(str(refusal.value).partition("options:")[2].replace("\\\n", ""))
    assert (
        study({"orders.csv": ORDERS}, options[1], LINEAR, options[3::2])
        .prepare()
        .rows("train")
        .churned.any()
    )
    assert "looks like a log" in "".join(
        study({"orders.csv": ORDERS}, "amount", "baseline").explanation
    )
