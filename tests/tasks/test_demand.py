"""What a demand planner needs: young and new products, quantiles, totals and the monthly loop."""

import numpy as np
import pandas as pd
import pytest

import etabli
from etabli.core.errors import EtabliError
from etabli.data.series.panel import Panel
from etabli.estimators import IntermittentForecaster, LinearForecaster
from etabli.metrics.bands import Bands
from etabli.prediction.monitoring.forecasts import monitor_forecasts
from etabli.settings.loader import read_params
from etabli.settings.sections import ReadOptions
from tests.series import QUICK, measure_planning, one_series, till, weekly_demand
from tests.support import Study

pytestmark = pytest.mark.filterwarnings("ignore:Validation has too few errors")
DEMAND = weekly_demand(seed=2, established=200, young=150, ahead=8)
WEEKS = np.unique(DEMAND.week)
PAST, COMING = DEMAND[DEMAND.week < WEEKS[-8]], DEMAND[DEMAND.week.isin(WEEKS[-8:-4])]
PLAN = COMING.drop(columns="units")
PLANNING = ["split.horizon=4", "data.series=product", "data.known=promo", *QUICK]
SALES = till(products=60, weeks=34)
EARLIER, LATER = SALES[SALES.time < "2024-07-29"], SALES[SALES.time >= "2024-07-29"]
BY_WEEK = ["split.horizon=4", "data.series=product", "data.period=week", *QUICK]


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    kinds, totals = "baseline,linear_regression,level_regression", "data.totals=[[family], []]"
    given = [*PLANNING, totals, "validation.folds=4"]
    return Study(tmp_path_factory.mktemp("study"), PAST, "units", kinds, given).run()


@pytest.fixture(scope="module")
def tilled(tmp_path_factory):
    kinds, given = "baseline,level_regression", [*BY_WEEK, "data.totals=[[]]"]
    return Study(tmp_path_factory.mktemp("study"), EARLIER, "quantity", kinds, given).run()


@pytest.mark.parametrize("name", ["linear_regression", "level_regression"])
def test_young_products_are_forecast_nearly_as_well_and_the_quantiles_hold(planned, name):
    model, later = etabli.load(planned.folder, name), DEMAND[DEMAND.week >= WEEKS[-4]]
    months = measure_planning(model, COMING), measure_planning(model, later, history=COMING)
    ratio, one_week, four_weeks = np.mean(months, axis=0)
    assert ratio < 1.3 and 0.86 < one_week < 0.94 and 0.86 < four_weeks < 0.94


@pytest.mark.parametrize("weeks", [3, 13, 51, 53])
def test_a_young_product_that_ends_on_a_promotion_returns_to_its_level(planned, weeks):
    promo = (np.arange(weeks)[::-1] % 5 == 0) * 1
    young = {"product": "young", "family": "soups"}
    history = pd.DataFrame(
        young | {"week": WEEKS[-8 - weeks : -8], "promo": promo, "units": 20 + 20 * promo}
    )
    plan = pd.DataFrame(young | {"week": WEEKS[-8:-4], "promo": [0, 0, 1, 0]})
    with pytest.warns(UserWarning, match="not in the study|no total is forecast"):
        table = etabli.load(planned.folder, "linear_regression").forecast(
            history=history, future=plan
        )
        repeated = etabli.load(planned.folder, "baseline").forecast(history=history, future=plan)
    first, second, promoted, last = table.prediction
    assert first == pytest.approx(20, rel=0.2)  # it shares the season of its family
    assert promoted == pytest.approx(second + last, rel=0.1)
    assert set(table.method) == {"linear_regression"}
    assert set(repeated.method) == {"last_value" if weeks < 52 else "baseline"}


def test_a_product_that_is_only_in_the_plan_is_forecast_from_its_family(planned):
    launch = pd.DataFrame(
        {"product": "launch", "family": "soups", "week": WEEKS[-7:-4], "promo": [0, 1, 0]}
    )
    table = etabli.load(planned.folder).forecast(future=pd.concat([PLAN, launch]), quantiles=0.9)
    new = table[table["product"] == "launch"]
    assert list(new.week.astype(str)) == list(launch.week) and set(new.method) == {"similar_series"}
    recent = (
        PAST[(PAST.family == "soups") & (PAST.week >= WEEKS[-21])].groupby("promo").units.mean()
    )
    assert list(new.prediction) == pytest.approx(list(recent[[0, 1, 0]]), rel=0.1)
    assert (new["q0.9"] > 1.4 * new.prediction).all()


def test_young_and_new_products_are_scored_apart(study):
    rows = weekly_demand(seed=3, established=10, young=6, weeks=80)
    rows = rows[(rows["product"] != "old0") | (rows.week >= np.unique(rows.week)[-3])]
    made = study(rows, "units", "linear_regression", PLANNING).run()
    apart, scored = made.best["by_history"], etabli.Study(made.folder).predictions("test")
    assert apart["new"]["series"] == 1 and "old0" not in set(scored["product"])
    is_young = scored["product"].map(rows.groupby("product").size() - 4 < 66)
    errors = (scored.prediction - scored.actual)[is_young]
    assert apart["young"]["rmse"] == pytest.approx(np.sqrt((errors**2).mean()))
    assert "young0" in set(etabli.Study(made.folder).predictions("validation")["product"])


def test_quantiles_never_cross_and_those_of_a_sum_are_not_sums(planned):
    model, levels = etabli.load(planned.folder), [0.01, 0.1, 0.5, 0.9, 0.99]
    single = model.forecast(future=PLAN, quantiles=levels)
    summed = model.forecast(future=PLAN, quantiles="0.01,0.1, 0.5,0.9,.99", cumulative=True)
    for table in (single, summed):
        quantiles = table[[f"q{level}" for level in levels]].to_numpy()
        assert (np.diff(quantiles) >= 0).all() and (quantiles >= 0).all()
        assert list(table.upper) == list(np.maximum(table["q0.9"], table.prediction))
    added = single.groupby(["family", "product"])[["prediction", "q0.9"]].cumsum()
    np.testing.assert_allclose(summed.prediction, added.prediction)
    assert list(summed["q0.9"][::4]) == list(single["q0.9"][::4])
    margins = (summed["q0.9"] - summed.prediction) / (added["q0.9"] - added.prediction)
    assert 0.4 < margins[3::4].median() < 0.8


@pytest.mark.parametrize("quantiles", [[90], "0.5;0.9", [0], [True]])
def test_a_quantile_must_be_a_share(planned, quantiles):
    with pytest.raises(EtabliError, match="quantiles: write shares"):
        etabli.load(planned.folder).forecast(future=PLAN, quantiles=quantiles)


@pytest.mark.parametrize("count", [10, 4_000])
def test_bands_are_calibrated_with_few_errors_and_with_skewed_ones(count):
    rng, held = np.random.default_rng(0), []
    about = pd.DataFrame(
        {"spread": 2.0, "ahead": np.ones(count, int), "lift": 1.0, "group": "steady"}
    )
    draw = rng.normal if count == 10 else rng.exponential
    for _ in range(200 if count == 10 else 5):
        low, high = Bands.of(draw(size=count), about, 0.25, 1).offsets(about[:1], [0.1, 0.9])[0]
        new = draw(size=2_000)
        held.append([(new <= low).mean(), (new <= high).mean()])
    assert np.mean(held, axis=0) == pytest.approx([0.1, 0.9], abs=0.02)


def test_totals_add_up_and_have_their_own_intervals_and_scores(planned):
    table = etabli.load(planned.folder).forecast(future=PLAN)
    products = table[table["product"] != "(all)"]
    totals = table[table["product"] == "(all)"].set_index(["family", "week"]).sort_index()
    assert set(totals.method) == {"sum"}
    sums = products.groupby(["family", "week"]).prediction.sum()
    np.testing.assert_allclose(totals.prediction.drop("(all)"), sums)
    whole, added = totals.loc["(all)"], products.groupby("week").sum(numeric_only=True)
    np.testing.assert_allclose(whole.prediction, added.prediction)
    assert (whole.upper - whole.lower).between(1, 0.5 * (added.upper - added.lower)).all()
    scored = (
        etabli.Study(planned.folder)
        .predictions("test")
        .groupby("week")[["actual", "prediction"]]
        .sum()
    )
    errors = scored.prediction - scored.actual
    assert planned.best["totals"]["grand total"]["rmse"] == pytest.approx(
        np.sqrt((errors**2).mean())
    )
    assert planned.best["totals"]["by family"]["series"] == 3


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("data.totals=[[promo]]", "several values within"),
        ("split.origins=each_series", "Remove one"),
    ],
)
def test_a_total_that_can_not_add_up_is_refused(study, setting, message):
    with pytest.raises(EtabliError, match=message):
        study(PAST[:400], "units", "baseline", [*PLANNING, "data.totals=[[]]", setting])


@pytest.mark.slow
def test_a_study_of_mostly_zeros_does_not_forecast_zero(study):
    values = np.random.default_rng(0).poisson(0.2, (80, 30)) * 5
    rows = pd.DataFrame(values).add_prefix("part").rename_axis("step").reset_index().melt("step")
    made = study(rows, "value", "", ["split.horizon=4", *QUICK]).run()
    assert made.board["metric"] == "rmse" and "intermittent" in made.models
    assert etabli.load(made.folder).forecast().prediction.mean() == pytest.approx(1, rel=0.2)


@pytest.mark.slow
def test_demand_that_has_stopped_fades():
    panel = Panel.of([[0, 6, 0] * 20, [0, 6, 0] * 10 + [0] * 30], 1)
    running, stopped = IntermittentForecaster().fit(panel).predict(panel)[:, 0]
    assert running == pytest.approx(2, rel=0.1) and stopped < 0.1


def test_just_over_one_season_gives_intervals_in_the_unit_of_the_errors(study):
    rows = one_series(pd.date_range("2024-01-01", periods=60, freq="7D"))
    given = ["split.horizon=4", "data.season=52", "validation.folds=4"]
    made = study(rows, "y", "baseline,linear_regression", given).run()
    table = etabli.load(made.folder).forecast()
    assert made.board["best"] == "linear_regression" and (table.upper - table.lower).max() < 8


def test_a_long_horizon_is_forecast_or_refused_at_once(study):
    panel = Panel.of([np.arange(40.0) % 5], 1, 5)
    assert (
        LinearForecaster().fit(panel).predict(Panel.of([np.arange(40.0) % 5], 1_100, 5)).max() == 4
    )
    made = study(
        one_series(np.arange(40)), "y", "linear_regression", ["split.horizon=1", *QUICK]
    ).run()
    with pytest.raises(EtabliError, match="at most 500 steps"):
        etabli.load(made.folder).forecast(1_000_000)


def test_newer_transactions_continue_every_product(tilled):
    newer = LATER[LATER.time < "2024-08-14"]  # two weeks, and two days of a third
    with pytest.warns(UserWarning, match="2024-08-12. That period is incomplete"):
        table = etabli.load(tilled.folder, "baseline").forecast(1, history=newer)
    sums = newer[newer.time.between("2024-08-05", "2024-08-12")].groupby("product").quantity.sum()
    products = table.set_index("product").drop("(all)")
    assert len(products) == 60 > len(sums) and set(table.time.astype(str)) == {"2024-08-12"}
    assert (products.prediction == sums.reindex(products.index, fill_value=0)).all()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_export_may_continue_in_the_middle_of_a_week_and_hold_a_late_booking(study):
    old, new = SALES[SALES.time < "2024-08-15"], SALES[SALES.time >= "2024-08-15"]
    model = etabli.load(
        study(old, "quantity", "level_regression", [*BY_WEEK, "data.totals=[[]]"]).run().folder
    )
    expected = model.forecast(history=SALES)
    pd.testing.assert_frame_equal(model.forecast(history=new), expected)
    pd.testing.assert_frame_equal(model.forecast(history=pd.concat([new, old[900:901]])), expected)
    with pytest.raises(EtabliError, match=r"days with no row lie between .*2024-09-30"):
        model.forecast(history=pd.concat([SALES, new[:1].assign(time="2024-09-30 10:00:00")]))


def test_a_store_with_no_rows_in_the_last_week_is_named(study):
    is_late = (SALES.family == "paint") & (SALES.time >= "2024-08-19")
    made = study(
        SALES[~is_late], "quantity", "baseline", [*BY_WEEK, "data.series=[family, product]"]
    )
    assert "family 'paint' has nothing in the last period" in "".join(made.explanation)


def test_a_column_of_totals_is_not_counted_twice(study):
    wide = PAST[:390].pivot(index="week", columns="product", values="units")
    rows = wide.assign(Total=wide.sum(axis=1)).reset_index()
    with pytest.raises(EtabliError, match="'Total' is the sum of all the others"):
        study(rows, None, "baseline", ["split.horizon=4", "data.totals=[[]]"])


def test_the_transactions_of_one_product_do_not_zero_the_others(tilled):
    with pytest.warns(UserWarning, match="no total is forecast|incomplete|imputed"):
        table = etabli.load(tilled.folder).forecast(history=LATER[LATER["product"] == "p0"])
    assert set(table["product"]) == {"p0"}


def test_newer_transactions_are_filtered_as_the_studys_were(study):
    where = "data.where=quantity < 4 AND time < '2024-07-29'"
    model = etabli.load(study(SALES, "quantity", "baseline", [*BY_WEEK, where]).run().folder)
    table = model.forecast(1, history=SALES).set_index("product")
    kept = SALES[(SALES.quantity < 4) & (SALES.time >= "2024-08-19")]
    assert table.prediction.sum() == kept.quantity.sum() and set(table.time.astype(str)) == {
        "2024-08-26"
    }


def monitored(made, rows):
    return monitor_forecasts(
        etabli.load(made.folder), rows, read_params(made.folder), ReadOptions()
    )


def test_monitor_scores_the_forecast_that_was_made(planned):
    findings = monitored(planned, DEMAND[DEMAND.week < WEEKS[-4]])
    made = etabli.load(planned.folder).forecast(future=PLAN)
    both = made.assign(week=made.week.astype(str)).merge(COMING)
    assert findings["scores"]["mae"] == pytest.approx((both.prediction - both.units).abs().mean())
    assert findings["rows"] == len(COMING) and not findings["alarm"]
    assert not monitored(planned, DEMAND[DEMAND.week >= WEEKS[-8]])["alarm"]
    with pytest.raises(EtabliError, match="no forecast to score yet"):
        monitored(planned, PAST)


def test_monitor_raises_an_alarm_on_bias_and_on_lost_accuracy(planned, tilled):
    assert (
        "too low" in monitored(planned, COMING.assign(units=COMING.units * 1.25))["falls"]["bias"]
    )
    noise = np.random.default_rng(0).choice([0.5, 1.5], len(COMING))
    assert set(monitored(planned, COMING.assign(units=COMING.units * noise))["falls"]) == {
        "wape",
        "mase",
    }
    assert not monitored(tilled, LATER)["alarm"]
    assert "too high" in monitored(tilled, LATER[::2])["falls"]["bias"]


@pytest.mark.slow
def test_the_page_shows_the_coming_periods_of_any_series(browser, study):
    rows = PAST[PAST["product"].isin(["old0", "old1", "young0"])]
    name = "</script><b>old1"
    made = study(
        rows.replace({"old1": name}), "units", "linear_regression", [*PLANNING, "data.totals=[[]]"]
    )
    page, errors = browser.new_page(viewport={"width": 390, "height": 800}), []
    page.on("pageerror", errors.append)
    page.goto((made.run().draw().folder / "metrics/report.html").as_uri())
    page.get_by_text("This total is the sum").wait_for()
    assert "does not give promo" in page.inner_text("#coming")
    page.fill("#coming-search", "<B>")
    assert page.inner_text("#coming-method") == f"{name}: forecast by linear_regression."
    plan = pd.DataFrame({"week": WEEKS[-8:-4], "promo": 0})
    expected = etabli.load(made.folder).forecast(future=plan).query("product == @name")
    shown = np.reshape(page.locator("#coming-numbers td").all_inner_texts(), (4, 4))
    assert list(shown[:, 0]) == list(plan.week)
    np.testing.assert_allclose(
        shown[:, 1:].astype(float), expected[["prediction", "lower", "upper"]], 1e-3
    )
    last = page.locator("#coming-history td").nth(1).text_content()
    assert float(last) == rows.query("product == 'old1'").units.iloc[-1]
    assert page.locator("#coming-chart .forecast").bounding_box()["width"] > 1
    assert page.evaluate("document.documentElement.scrollWidth") <= 390 and not errors
    assert "coming-data" not in (made.folder / "metrics/shareable/report.html").read_text()
