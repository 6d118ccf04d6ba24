"""Frequencies, seasons, and tables of series as people save them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import etabli
from etabli.core.errors import EtabliError
from etabli.data.series.frequency_inference import infer_frequency
from etabli.data.series.panel import Panel
from etabli.data.series.season import detect_season
from tests.series import QUICK, one_series, shop_study, shops

SEASONS = {
    **{"15min": 96, "h": 24, "D": 7, "B": 5, "W-WED": 52, "2W": 26, "4W": 13},
    **dict.fromkeys(["MS", "ME", "BME", "BMS"], 12),
    **{"QS": 4, "QE": 4, "QS-FEB": 4, "SME": 24, "SMS": 24, "YS": 1, "YE-JUN": 1},
}


@settings(max_examples=120)
@given(
    st.sampled_from(list(SEASONS)), st.integers(0, 9_000), st.sets(st.integers(1, 58), max_size=6)
)
def test_a_calendar_is_continued_as_pandas_continues_it(rule, start, gaps):
    times = pd.date_range(pd.Timestamp("1990-01-01") + pd.Timedelta(days=start), None, 90, rule)
    seen = pd.Series(times[:60].delete(sorted(gaps)))
    found = infer_frequency(seen, np.zeros(len(seen), int))
    assert found.season == SEASONS[rule]
    assert list(found.times(found.steps(seen)[0] + np.arange(90))) == list(times)


def test_opening_hours_are_continued():
    hours = pd.date_range("2024-01-01", periods=24 * 7 * 5, freq="h")
    hours = hours[(hours.day_of_week < 6) & (hours.hour >= 9) & (hours.hour < 19)]
    found = infer_frequency(pd.Series(hours[:-60]), np.zeros(len(hours) - 60, int))
    assert found.season == 10
    assert list(found.times(found.steps(hours[:1]) + np.arange(len(hours)))) == list(hours)


@pytest.mark.parametrize("season", [1, 4, 7, 12, 24, 52])
def test_the_season_is_found_in_the_values(season):
    rng, steps, found = np.random.default_rng(season), np.arange(max(120, 8 * season)), []
    for _ in range(4):
        wave = 4 * np.sin(2 * np.pi * steps / season) * (season > 1)
        wandering = rng.normal(0.1, 0.4, len(steps)).cumsum()
        found.append(detect_season([wave + wandering + rng.normal(0, 1, len(steps))]))
    assert found == pytest.approx([season] * 4, rel=0.02)  # eight smooth cycles leave a step in 52


def test_a_gap_is_filled_with_the_seasons_shape():
    whole = np.tile([1.0, 9, 3, 5], 6) + np.arange(24)
    filled = Panel.of([np.where(np.isin(np.arange(24), [9, 10]), np.nan, whole)], 1, 4).values
    np.testing.assert_allclose(filled[:24], whole, atol=1)


def continued(study, times, horizon=2):
    given = [f"split.horizon={horizon}", *QUICK]
    made = study(one_series(times), "y", "baseline", given).run()
    table = etabli.load(made.folder).forecast()
    return made, [str(one).removesuffix(" 00:00:00") for one in table.when]


PARIS = {"tz": "Europe/Paris"}
MONTHS = pd.period_range("2019-01", periods=36, freq="M")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (pd.period_range("2015Q1", periods=24, freq="Q").astype(str), "2021-01-01"),
        (MONTHS.strftime("%Y%m").astype(int), "2022-01-01"),
        (MONTHS.strftime("%b %Y"), "2022-01-01"),
        (pd.date_range("2020-06-01", periods=40, freq="7D").strftime("%G-W%V"), "2021-03-08"),
        (pd.date_range("2020-06-01", periods=40, freq="7D").strftime("%G%V"), "2021-03-08"),
        (MONTHS.strftime("%b-%y"), "2022-01-01"),
        (np.arange(1980, 2020), "2020"),
        (pd.date_range("2023-03-01", periods=60, **PARIS), "2023-04-30"),
        (pd.date_range("2021-01-01", periods=40, freq="MS", tz="Asia/Tokyo"), "2024-05-01"),
        (pd.date_range("2023-10-27", periods=97, freq="h", **PARIS), "2023-10-31 00:00:00+01:00"),
        (
            pd.date_range("2023-10-27", periods=97, freq="h", **PARIS).tz_localize(None),
            "2023-10-31",
        ),
        (
            pd.date_range("2023-03-24", periods=95, freq="h", **PARIS).tz_localize(None),
            "2023-03-28",
        ),
    ],
)
def test_ordinary_times_are_continued_with_no_finding(study, times, expected):
    made, following = continued(study, times)
    assert following[0] == expected and made.audit["findings"] == []


@pytest.mark.slow
def test_the_order_of_rows_and_a_wide_table_change_no_forecast(study):
    long = shops()[["day", "shop", "sales"]]
    wide = long.pivot(index="day", columns="shop", values="sales").reset_index()
    given = ["task=forecasting", *QUICK]
    tables = [
        etabli.load(study(rows, target, "linear_regression", given).run().folder).forecast()
        for rows, target in (
            (long, "sales"),
            (long.sample(frac=1, random_state=0), None),
            (wide, None),
        )
    ]
    assert list(tables[2]) == ["series", "day", "prediction", "lower", "upper", "method"]
    for other in tables[1:]:
        pd.testing.assert_frame_equal(other.set_axis(list(tables[0]), axis=1), tables[0])


def test_init_writes_down_what_it_found(study):
    rows = pd.concat([shops(3).assign(item=7), shops(3, seed=1).assign(item=12)])
    made = study(rows, "sales", "baseline", task="forecasting")
    written = (made.folder / "params.yaml").read_text()
    assert all(one in written for one in ("[shop, item]", "season: 7", "time: day", "horizon: 7"))
    notes = "\n".join(made.explanation)
    assert "runs daily" in notes and "data.known names them: promotion, visits" in notes
    assert list(etabli.load(made.run().folder).forecast(1).item) == [7, 12] * 3


@pytest.mark.slow
def test_odd_series_are_findings_and_all_are_forecast(study):
    rows = shops(8)
    day = rows.groupby("shop").cumcount()
    rows.loc[rows.shop == "s0", "sales"] = 5
    rows.loc[(rows.shop == "s1") & (day % 9 > 0), "sales"] = 0
    rows.loc[(rows.shop == "s2") & (day == 85), "sales"] = np.nan
    dropped = {"s2": day.between(40, 44), "s3": day < 86, "s4": day < 80, "s5": day > 60}
    rows = rows[~sum((rows.shop == shop) & days for shop, days in dropped.items()).astype(bool)]
    twice = rows[rows.shop == "s6"].iloc[[80]]
    kinds = "baseline,theta,linear_regression,gradient_boosting,ensemble"
    trees = "models.gradient_boosting.params.n_estimators=5"
    made = shop_study(study, pd.concat([rows, twice]), kinds, trees).run()
    messages = {one["kind"]: one["message"] for one in made.audit["findings"]}
    for kind, said in {
        "constant_series": "s0",
        "mostly_zeros": "s1",
        "gap": "6 steps, first after 's2 at 2023-02-10'",
        "short_series": "s4",
        "ended_series": "s5",
        "repeated_time": "s6 at 2023-03-23",
    }.items():
        assert said in messages[kind]
    assert made.board["rows"]["test"] == 6 * 7 - 1  # s3 is new, s5 has ended, and s2 has a gap
    future = shops(1, 100)[["day", "promotion"]]
    for name in made.models:
        table = etabli.load(made.folder, name).forecast(future=future).set_index("shop")
        assert len(table) == 8 * 7 and np.allclose(table.prediction["s0"], 5)
        assert (table.lower >= 0).all() and (table.lower <= table.prediction).all()
        assert table.day["s5"].iloc[0] == pd.Timestamp("2023-03-04")
    assert made.rows("train").query("shop == 's6'").sales.iloc[80] == twice.sales.iloc[0]


EVENTS = pd.Timestamp("2024") + pd.to_timedelta(np.random.default_rng(0).integers(0, 1e7, 300), "s")


@pytest.mark.parametrize(
    ("rows", "given", "message"),
    [
        (one_series(EVENTS), [], "not evenly spaced.*line \\d+.*data.period"),
        (one_series(np.arange(20) ** 2), [], "split.time: name the column"),
        (one_series(np.arange(20)), ["split.time=when", "split.horizon=12"], "at most 9"),
        (one_series(list("abcdefgh")), ["split.time=when"], "has no order"),
        (shops().rename(columns={"sales": "y"}), ["data.known=y"], "in data.target too"),
        (
            shops().rename(columns={"sales": "y"}),
            ["data.derive.busy=visits > 150", "data.known=busy"],
            "derived from 'visits', which is not known",
        ),
        (one_series(MONTHS.astype(str)), ["split.test_size=0.3"], "last split.horizon steps"),
        (
            one_series(MONTHS.astype(str)),
            ["task=regression", "data.season=3"],
            "only for forecasting",
        ),
    ],
)
def test_what_can_not_be_forecast_is_refused(study, rows, given, message):
    with pytest.raises(EtabliError, match=message):
        study(rows, "y", "baseline", given, task="forecasting")


def test_a_known_column_that_gives_the_target_away_is_a_leak(study):
    rows = shops().assign(revenue=lambda rows: 3 * rows.sales)
    made = shop_study(study, rows, "baseline", "data.known=[promotion, revenue]").prepare()
    assert made.flagged("leak") == ["revenue"]


def test_an_outage_just_before_the_test_costs_one_origin(study):
    rows = one_series(pd.date_range("2024", periods=60)).drop(range(54, 57))
    made = study(rows, "y", "baseline", ["split.horizon=3", "validation.folds=3"]).run()
    scored = etabli.Study(made.folder).predictions("validation")
    assert made.board["series"]["origins"] == 2 and list(scored.prediction) == list(rows.y[41:47])


@pytest.mark.parametrize(
    ("rules", "names", "told"),
    [
        (("W-MON", "W-THU"), "ab", "runs weekly"),
        (("D", "D"), (1.5, 2.5), "runs daily"),
        (("D", "W-MON"), "ab", "('b'), no two rows are one step apart"),
    ],
)
def test_series_are_told_apart_though_their_times_or_names_are_odd(study, rules, names, told):
    parts = [one_series(pd.date_range("2024", periods=30, freq=rule)) for rule in rules]
    rows = pd.concat(one.assign(shop=name) for one, name in zip(parts, names, strict=True))
    given = ["split.horizon=2", "data.gaps=unknown", "split.origins=each_series"]
    said = "\n".join(study(rows, "y", "baseline", given).explanation)
    assert 'Wrote data.series: ["shop"]' in said and told in said
