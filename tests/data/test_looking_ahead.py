"""Hand-written SQL and ready-made tables are checked for reading the future."""

import numpy as np
import pandas as pd
import pytest

import etabli
from etabli.core.errors import EtabliError
from etabli.engine.training_set import TrainingSet
from etabli.prediction.monitoring.findings import monitor_rows
from etabli.settings.loader import read_params
from etabli.settings.sections import ReadOptions
from tests.events import BY_HAND, CHURN, files, order_log
from tests.support import FIVE_FOLDS, customers

CUSTOMERS, ORDERS = order_log(is_chance=True)
BY_CUTOFF = ["split.time=cutoff", "data.id=[customer, cutoff]"]
COUNT = "(SELECT count(*) FROM orders o WHERE o.customer = c.customer {}) AS earlier,"
HONEST = BY_HAND.format(feature=COUNT.format("AND o.ordered_at < k.cutoff"))


def queried(study, sql, given=BY_CUTOFF, orders=ORDERS, kinds="baseline", acts=True):
    return study(
        files(CUSTOMERS, orders), "churned", kinds, [f"data.query={sql}", *given], acts=acts
    )


@pytest.mark.parametrize(
    ("window", "given", "gap"),
    [
        ("o.ordered_at < k.cutoff + INTERVAL 60 DAY", BY_CUTOFF, "60 days"),
        ("o.ordered_at < k.cutoff + INTERVAL '2 months'", ["split.time=cutoff"], "2 months"),
        ("date_diff('day', k.cutoff, o.ordered_at) < 45", BY_CUTOFF, "45 days"),
        ("o.ordered_at < k.cutoff + INTERVAL 60 DAY", [], "60 days"),
    ],
)
@pytest.mark.slow
def test_init_measures_how_far_the_label_looks_and_writes_the_gap(study, window, given, gap):
    sql = HONEST.replace("o.ordered_at < k.cutoff + INTERVAL 60 DAY", window)
    made = queried(study, sql, given).prepare()
    split = read_params(made.folder).split
    assert (split.time, split.gap) == ("cutoff", gap) and not made.findings("label_overlap")
    assert "cutoff" not in TrainingSet.load(made.folder).plan.features
    assert "split.group" not in "".join(made.explanation)


@pytest.mark.slow
def test_five_cutoffs_with_no_changing_feature_give_one_fold_and_no_doubt(study):
    made = queried(
        study, BY_HAND.format(feature="").replace("2024-10", "2024-07"), [*BY_CUTOFF, FIVE_FOLDS]
    ).run()
    assert "unconfirmed" not in made.board and made.board["rows"] == {"train": 900, "test": 300}


@pytest.mark.slow
def test_an_existing_study_with_no_gap_or_an_endless_label_is_unconfirmed(study):
    made = queried(study, HONEST, acts=False).run()
    assert made.board["unconfirmed"] == ["label_overlap"]
    assert made.set("split.gap=30 days").prepare().findings("label_overlap")
    endless = HONEST.replace("AND o.ordered_at < k.cutoff + INTERVAL 60 DAY", "")
    assert "window of fixed length" in "".join(queried(study, endless).explanation)


@pytest.mark.parametrize(
    ("feature", "orders"),
    [
        (COUNT.format(""), ORDERS),
        (COUNT.format("AND o.ordered_at < k.cutoff + INTERVAL 2 DAY"), ORDERS),
        ("c.income / (SELECT avg(amount) FROM orders) AS earlier,", ORDERS),
        (
            COUNT.format("AND o.ordered_at <= k.cutoff"),
            ORDERS.assign(ordered_at=ORDERS.ordered_at.dt.floor("D")),
        ),
    ],
    ids=["all orders", "two days too many", "a mean of everything", "the day itself"],
)
def test_a_feature_that_reads_the_future_is_named_and_stops_init(study, feature, orders):
    with pytest.raises(EtabliError, match="future_feature: earlier is computed from events"):
        queried(study, BY_HAND.format(feature=feature), orders=orders)


@pytest.mark.parametrize(
    "written", ["strftime(k.cutoff, '%Y-%m')", "strftime(k.cutoff, '%Y%m%d')::INT"]
)
@pytest.mark.slow
def test_a_cutoff_written_as_text_or_a_number_is_checked_too(study, written):
    sql = BY_HAND.format(feature=COUNT.format("")).replace("k.cutoff,", f"{written} AS period,", 1)
    with pytest.raises(EtabliError, match="future_feature: earlier"):
        queried(study, sql, ["split.time=period"])


@pytest.mark.slow
def test_ties_in_a_window_are_not_taken_for_the_future(study):
    sql = f"SELECT *, ntile(4) OVER (PARTITION BY cutoff ORDER BY earlier) AS rank FROM ({HONEST})"
    assert not queried(study, sql).prepare().findings("future_feature")


@pytest.mark.slow
def test_an_existing_study_stops_before_training_until_the_feature_is_dealt_with(study):
    made = queried(study, HONEST).set("data.query=" + BY_HAND.format(feature=COUNT.format("")))
    with pytest.raises(EtabliError, match="future_feature: earlier"):
        made.run()
    assert not (made.folder / "models/trained").exists()
    accepted = made.set("evaluate.accept=['future_feature:earlier']").run()
    assert "future_feature:earlier" not in accepted.board.get("unconfirmed", [])
    assert (
        not made.set("evaluate.accept=[]", "data.ignore=[earlier]").run().findings("future_feature")
    )


@pytest.mark.parametrize("key", [True, False])
def test_an_aggregate_of_other_rows_targets_is_found(study, key):
    rows = customers().assign(**{"name": range(300)} if key else {})[
        ["name"] * key + ["plan", "region", "churn"]
    ]
    honest = "SELECT *, count(*) OVER (PARTITION BY plan) AS size FROM rows"
    assert (
        not study(rows, "churn", "baseline", [f"data.query={honest}"])
        .prepare()
        .findings("future_feature")
    )
    leaking = "SELECT *, avg((churn = 'yes')::INT) OVER (PARTITION BY plan) AS rate FROM rows"
    with pytest.raises(EtabliError, match="rate is computed from the target"):
        study(rows, "churn", "baseline", [f"data.query={leaking}"])


def test_sums_by_period_neither_overlap_nor_read_the_future(study):
    sql = (
        "data.query=SELECT product AS product_id, date_trunc('month', ordered_at) AS month, {}"
        "sum(amount) AS sales FROM rows GROUP BY ALL"
    )
    plain = study(ORDERS, "sales", "baseline", [sql.format("count(*) AS n, ")]).prepare()
    assert not plain.findings("future_feature") and not plain.findings("label_overlap")
    series = study(ORDERS, "sales", "baseline", [sql.format(""), "split.horizon=2"]).prepare()
    assert read_params(series.folder).data.series == ["product_id"]


def test_the_targets_of_earlier_rows_may_be_a_feature(study):
    earlier = (
        "avg(amount) OVER (PARTITION BY customer ORDER BY ordered_at ROWS BETWEEN 5 PRECEDING AND "
        "{})"
    )
    sql = f"data.query=SELECT *, {earlier} AS usual FROM rows"
    given = ["split.time=ordered_at", "data.id=customer"]
    assert (
        not study(ORDERS, "amount", "baseline", [sql.format("1 PRECEDING"), *given])
        .prepare()
        .findings("future_feature")
    )
    with pytest.raises(EtabliError, match="usual is computed from"):
        study(ORDERS, "amount", "baseline", [sql.format("1 FOLLOWING"), *given])


@pytest.mark.slow
def test_labels_whose_window_has_not_passed_are_neither_learned_nor_monitored(study, tmp_path):
    made = queried(
        study, HONEST, orders=ORDERS[ORDERS.ordered_at < "2024-10-10"], kinds="logistic_regression"
    ).run()
    assert etabli.Study(made.folder).predictions().cutoff.max() == pd.Timestamp("2024-08-01")
    for name, rows in files(CUSTOMERS, ORDERS[ORDERS.ordered_at < "2024-11-10"]).items():
        rows.to_csv(tmp_path / name, index=False)
    findings = monitor_rows(
        etabli.load(made.folder), tmp_path, read_params(made.folder), ReadOptions()
    )
    assert findings["scored_rows"] == len(CUSTOMERS)  # September's, but not October's


def snapshots(labels):
    months = pd.date_range("2023-01-01", periods=labels.shape[1], freq="MS")
    rows = pd.DataFrame(
        {"id": np.arange(len(labels)).repeat(len(months)), "month": np.tile(months, len(labels))}
    )
    return rows.assign(x=np.random.default_rng(0).normal(size=len(rows)), y=labels.ravel())


@pytest.mark.parametrize("months", [1, 2, 3])
def test_overlapping_labels_in_a_ready_made_table_are_asked_about(study, months):
    rng = np.random.default_rng(0)
    orders = rng.poisson(rng.gamma(4, 0.2 / months, (300, 1)), (300, 12 + months))
    idle = sum(orders[:, n : n + 12] for n in range(months)) == 0
    made = study(
        snapshots(idle), "y", "baseline", ["split.time=month", "data.id=[id, month]"]
    ).prepare()
    assert ["split.gap" in finding["message"] for finding in made.findings("label_overlap")] == [
        True
    ] * (months > 1)
    assert not made.set("split.gap=3 months").prepare().findings("label_overlap")


@pytest.mark.parametrize("memory", [0.5, 0.8, 1])
def test_a_state_that_merely_persists_is_not(study, memory):
    states = np.random.default_rng(0).normal(size=(300, 12))
    for month in range(1, 12):
        states[:, month] += memory * states[:, month - 1]
    made = study(snapshots(states), "y", "baseline", ["split.time=month", "data.id=id"])
    assert not made.prepare().findings("label_overlap")


def test_a_test_date_and_a_gap_work_on_any_table(study):
    rows = customers().assign(week=np.arange(300) // 10)
    made = study(
        rows, "churn", "baseline", ["split.time=week", "split.test_from=25", "split.gap=3"]
    ).run()
    assert made.board["rows"] == {"train": 230, "test": 50}
    for setting, message in {
        "split.gap=3 days": "as a number with no unit",
        "split.gap=20": "too close together",
        "split.test_from=99": "leaves no row for the test",
    }.items():
        with pytest.raises(EtabliError, match=message):
            made.set(setting).prepare()


def test_several_columns_identify_a_row_and_are_copied_to_its_prediction(study):
    rows = customers().assign(shop=np.arange(300) % 10, number=np.arange(300) // 10)
    made = study(
        rows, "churn", "logistic_regression", ["data.id=[shop, number]", "split.method=hash"]
    ).run()
    assert list(etabli.Study(made.folder).predict(rows[:3]))[:3] == ["shop", "number", "prediction"]
    tested = etabli.Study(made.folder).predictions()
    assert tested.groupby("shop").size().max() < 20 and not made.audit["notes"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "given", [CHURN, [f"data.query={HONEST}", *BY_CUTOFF]], ids=["events", "by hand"]
)
def test_churn_by_chance_scores_as_chance(study, given):
    given, scores = (
        [*given, "models.random_forest.params.n_estimators=20", "evaluate.resamples=100"],
        [],
    )
    for seed in range(3):
        log = files(*order_log(500, seed, is_chance=True))
        scores.append(
            study(log, "churned", "random_forest", given, acts=True).run().best["test"]["roc_auc"]
        )
    assert np.mean(scores) == pytest.approx(0.5, abs=0.035)
