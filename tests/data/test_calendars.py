"""No date is moved, merged or invented in silence."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import etabli
from etabli.core.errors import EtabliError
from etabli.data.series.frequency import Frequency
from etabli.data.series.frequency_inference import infer_frequency
from etabli.data.series.times import parse_periods
from etabli.data.series.timetable import Timetable
from etabli.data.series.whole_periods import Activity
from tests.series import QUICK, one_series, shops, till

pytestmark = pytest.mark.filterwarnings("ignore:Validation has too few errors")
DAYS = pd.date_range("2024-01-01", periods=70)
MONTHS = pd.date_range("2018-01-01", periods=48, freq="MS")


def baseline(study, rows, *given, target="y"):
    return study(rows, target, "baseline", ["split.horizon=2", *QUICK, *given])


def next_times(made, **asked):
    table = etabli.load(made.run().folder).forecast(**asked)
    times = table[table.columns[list(table).index("prediction") - 1]]
    return [str(time).removesuffix(" 00:00:00") for time in times]


@settings(max_examples=60)
@given(
    st.sampled_from([("W-MON", "W-FRI", "W-SUN"), ("MS", "ME", "BME"), ("QS", "QE", "QS-FEB")]),
    st.integers(0, 5_000),
)
def test_each_series_keeps_its_own_day(rules, start):
    start = pd.Timestamp("2000") + pd.Timedelta(days=start)
    times = np.array([pd.date_range(start, periods=40, freq=rule) for rule in rules])
    seen, codes = pd.Series(times[:, :30].ravel()), np.repeat([0, 1, 2], 30)
    frequency = infer_frequency(seen, codes)
    steps = (frequency.steps(times[:, 0])[:, None] + np.arange(40)).ravel()
    continued = Timetable.of(frequency, seen, codes).times(steps, np.repeat([0, 1, 2], 40))
    assert (continued == times.ravel()).all()


def test_a_friday_shop_is_forecast_on_fridays_and_tested_on_the_same_weeks(study):
    mondays = pd.date_range("2024-01-01", periods=30, freq="7D")
    days = {"a": mondays, "b": mondays, "c": mondays + pd.Timedelta(days=4)}
    made = baseline(study, pd.concat(one_series(times).assign(shop=n) for n, times in days.items()))
    assert next_times(made)[3:] == ["2024-08-05", "2024-08-02", "2024-08-09"]
    assert made.board["rows"]["test"] == 6


HOURS = pd.date_range("2024-05-01 01:00", periods=120, freq="h")
TRADING = pd.date_range("2024-02-26 09:30", "2024-03-22 15:30", freq="h")
TRADING = TRADING[(TRADING.day_of_week < 5) & TRADING.hour.isin(range(9, 16))]
EPIWEEKS = [
    100 * year + week
    for year, last in ((2013, 52), (2014, 53), (2015, 52))
    for week in range(1, last + 1)
]
ISO = pd.date_range("2020-06-01", periods=50, freq="7D").isocalendar()
HOUR_PARTS = pd.DataFrame({n: getattr(HOURS, n) for n in ("year", "month", "day", "hour")})
IN_UTC = pd.date_range("2024-03-20", periods=80, freq="6h", tz="UTC")
WEEK_PARTS = pd.DataFrame({"Year": ISO.year, "Week": ISO.week, "y": np.arange(50.0) % 7})


@pytest.mark.parametrize(
    ("rows", "given", "season", "expected"),
    [
        (one_series((MONTHS - pd.Timestamp("1899-12-30")).days), [], 12, "2022-01-01"),
        (one_series(EPIWEEKS), [], 52, "2016-01-03"),
        (one_series(pd.date_range("2022", periods=60, freq="SME")), [], 24, "2024-07-15"),
        (one_series(TRADING.tz_localize("America/New_York")), [], 7, "2024-03-25 09:30:00-04:00"),
        (
            one_series([f"{t - pd.Timedelta('1h'):%F} {t.hour or 24:02}:00" for t in HOURS]),
            [],
            24,
            "2024-05-06 01:00:00",
        ),
        (
            HOUR_PARTS.assign(y=np.arange(120.0) % 24),
            [],
            24,
            "2024-05-06 01:00:00",
        ),
        (WEEK_PARTS, [], 1, "2021-05-17"),
        (WEEK_PARTS, ["data.derive.w=Year || '-W' || Week"], 1, "2021-05-17"),
        (one_series(MONTHS)[["y"]], ["data.season=12"], 12, "49"),
        (
            one_series(IN_UTC.tz_convert("Europe/Paris")),
            [],
            4,
            "2024-04-09 02:00:00+02:00",
        ),
    ],
    ids=["day numbers", "epiweeks", "twice a month", "trading hours", "24:00", "four columns",
         "year and week", "a derived week", "no time", "even in UTC"],
)  # fmt: skip
def test_times_as_people_keep_them_are_continued(study, rows, given, season, expected):
    made = baseline(study, rows, *given)
    assert next_times(made)[0] == expected and made.board["series"]["season"] == season
    assert made.audit["findings"] == [] and made.board["series"]["count"] == 1


@pytest.mark.parametrize(
    ("rows", "newer", "expected"),
    [
        (one_series(EPIWEEKS), one_series([201601, 201602]), "2016-01-17"),
        (WEEK_PARTS, pd.DataFrame({"Year": [2021], "Week": [20], "y": [1]}), "2021-05-24"),
        (one_series(MONTHS)[["y"]], pd.DataFrame({"y": [5, 6, 7]}), "52"),
    ],
)
def test_a_newer_history_is_read_as_the_study_was(study, rows, newer, expected):
    assert next_times(baseline(study, rows), history=newer)[0] == expected


def test_weeks_are_epidemiological_only_if_the_data_shows_it():
    weeks = pd.Series([f"2015{n}" for n in (51, 52)] + ["201601", "201613"], dtype="str")
    assert str(parse_periods(weeks).days[0])[:10] == "2015-12-14"
    assert str(parse_periods(weeks[:3]).days[0])[:10] == "2015-12-20"


def test_one_saturday_is_named_and_is_not_forecast(study):
    rows = one_series(
        pd.bdate_range("2024-01-01", periods=65).insert(15, pd.Timestamp("2024-01-20"))
    )
    made = baseline(study, rows)
    assert next_times(made) == ["2024-04-01", "2024-04-02"]
    assert "line 17 ('2024-01-20')" in made.findings("off_calendar")[0]["message"]


def test_a_report_that_is_a_day_late_is_named_and_kept(study):
    rows = one_series(pd.date_range("2024-01-01", periods=40, freq="7D"))
    rows.loc[12, "when"] += pd.Timedelta(days=1)
    made = baseline(study, rows).prepare()
    assert "line 14 ('2024-03-26')" in made.findings("off_calendar")[0]["message"]
    assert list(made.rows("train").y) == list(rows.y[:-2])


LOOSE = DAYS[0] + pd.to_timedelta(7 * np.arange(40) + np.resize([0, 0, 0, 2, 0], 40), "D")
JITTER = pd.date_range("2024", periods=90, freq="10min") + pd.to_timedelta(
    np.arange(90) ** 2 % 41, "s"
)
TYPO = pd.concat(one_series(MONTHS).assign(shop=n) for n in "abc").reset_index(drop=True)
TYPO.loc[100, "when"] = pd.Timestamp("2999-05-01")


@pytest.mark.parametrize(
    ("rows", "given", "message"),
    [
        (one_series(LOOSE), [], r"runs weekly, 8 of 40 rows do not fit: line 5 \('2024-01-24'\)"),
        (one_series(JITTER), [], "not evenly spaced.*data.period"),
        (TYPO, ["data.series=shop"], r"except on line 102 \('2999-05-01'\)"),
        (one_series([*EPIWEEKS, 201553]), ["split.time=when"], "201453 is not a week"),
        (one_series(DAYS.repeat(2)), [], "data.repeats: there are 70 rows .* line 3"),
        (one_series(DAYS[np.arange(70) ** 2 % 5 < 2]), [], "data.gaps: .* Write zero"),
        (one_series(np.arange(40)), ["data.period=week"], "holds step numbers"),
        (one_series(DAYS[::7]), ["data.period=month"], "weeks do not add up to a month"),
        (one_series(DAYS), ["data.period=fortnight"], "write hour, day, week"),
    ],
)
def test_what_only_the_user_knows_is_asked(study, rows, given, message):
    with pytest.raises(EtabliError, match=message):
        baseline(study, rows, *given)


def test_loose_times_are_grouped_when_the_user_says_how(study):
    assert next_times(baseline(study, one_series(LOOSE), "data.period=week"))[0] == "2024-10-07"
    made = baseline(study, one_series(JITTER), "data.period=10 minutes")
    assert next_times(made)[0] == "2024-01-01 15:00:00"


def test_a_tills_rows_are_summed_and_its_empty_days_are_zero(study):
    rows = till(products=1)[["time", "quantity"]].assign(time=lambda rows: rows.time.str[:10])
    made = study(rows, "quantity", "", ["split.horizon=7", *QUICK])
    written = (made.folder / "params.yaml").read_text()
    assert all(line in written for line in ("repeats: sum", "gaps: zero", "metric: rmse"))
    daily = made.prepare().rows("train").set_index("time").quantity
    sums = rows.groupby(pd.to_datetime(rows.time)).quantity.sum()
    assert (daily == sums.reindex(daily.index, fill_value=0)).all() and (daily == 0).any()
    assert (daily.index.diff()[1:] == pd.Timedelta(days=1)).all()


@pytest.mark.parametrize(("repeats", "expected"), [("sum", 28), ("mean", 4), ("last", 7)])
def test_days_are_grouped_into_whole_weeks(study, repeats, expected):
    days = pd.date_range("2024-01-03", "2024-04-10")  # from a Wednesday to a Wednesday
    rows = pd.DataFrame({"when": days, "y": days.day_of_week + 1})
    made = baseline(study, rows, "data.period=week", f"data.repeats={repeats}")
    assert next_times(made)[0] == "2024-04-08" and made.best["test"]["mae"] == 0
    assert list(etabli.load(made.folder).forecast().prediction) == [expected] * 2
    assert repeats != "sum" or set(made.rows("train").y) == {28}


@pytest.mark.parametrize(
    ("times", "period", "expected"),
    [
        (pd.bdate_range("2024-01-01", "2024-03-29"), "week", (False, False)),
        (pd.bdate_range("2024-01-02", "2024-03-28"), "week", (True, True)),
        (pd.bdate_range("2024-01-01", "2024-03-29"), "month", (False, False)),
        (pd.bdate_range("2024-01-01", "2024-05-30"), "month", (False, True)),
        (MONTHS, "quarter", (False, False)),
        (MONTHS[:-1], "quarter", (False, True)),
        (HOURS[:-1], "day", (True, False)),
        (pd.to_datetime(till(products=30).time), "week", (False, False)),
        (pd.to_datetime(till(products=30).time)[:-40], "week", (False, True)),
    ],
)
def test_an_unfinished_period_is_told_from_a_whole_one(times, period, expected):
    times = pd.Series(times).astype("datetime64[us]")
    assert Activity.of(times).find_partial_ends(times, Frequency.of_period(period)) == expected


def test_a_code_that_lost_its_zeros_is_the_same_series(study):
    rows = shops(2, 42)[["day", "shop", "sales"]].replace({"s0": "007", "s1": "12"})
    model = etabli.load(baseline(study, rows, "data.series=shop", target="sales").run().folder)
    table = model.forecast(history=pd.DataFrame({"day": ["2023-02-13"], "shop": [7], "sales": [1]}))
    assert list(table.shop) == ["007"] * 2 and list(table.prediction) == list(rows.sales[36:38])
