"""The first screen says in plain words whether the model is worth using, and by how much."""

import re
from html import unescape

import numpy as np
import pandas as pd
import pytest

from etabli.cli.summary import print_leaderboard
from etabli.core.results import Results
from etabli.report.overviews import DESCRIBERS, describe_study
from etabli.report.overviews.forecasting import describe_repeated_value, name_period
from etabli.report.overviews.wording import describe_scale, format_per_100, format_rounded
from etabli.settings.declarations import TASKS
from etabli.study.frames import leaderboard_frame
from tests.support import Study, customers, spending

LINEAR = "baseline,logistic_regression"


def describe(made):
    return describe_study(Results.load(made.folder))


def read_numbers(text):
    return [float(number.replace(",", "")) for number in re.findall(r"\d[\d,]*(?:\.\d+)?", text)]


@pytest.fixture(scope="module")
def churn(tmp_path_factory):
    return Study(tmp_path_factory.mktemp("churn"), customers(600), "churn", LINEAR).run()


def test_every_task_has_an_overview():
    assert set(DESCRIBERS) == set(TASKS)


@pytest.mark.slow
def test_an_error_has_a_scale_and_the_terminal_leads_with_the_same_words(study, capsys):
    made = study(spending(), "spent", "baseline,linear_regression").run().draw()
    overview = describe(made)
    points = made.json("metrics/tables.json")["models"]["linear_regression"]["points"]
    error, share, typical, guessing_error = read_numbers(overview.lead)
    assert error == pytest.approx(made.best["test"]["mae"], rel=0.005)
    assert guessing_error == pytest.approx(made.models["baseline"]["test"]["mae"], rel=0.005)
    assert (share, typical) == (1, round(np.median(points["actual"]), -4))
    assert overview.verdict.startswith("Worth using")

    capsys.readouterr()
    print_leaderboard(made.folder)
    printed = " ".join(capsys.readouterr().out.split())
    assert printed.startswith(f"{overview.verdict}. {overview.lead}")
    first_screen = (made.folder / "metrics/report.html").read_text("utf-8").partition("<nav")[0]
    assert overview.lead in unescape(first_screen)
    assert not re.search("RMSE|MAE|R²", first_screen)


def test_a_target_with_negative_values_gets_no_percentage(study):
    table = spending().eval("spent = spent - 290000")
    assert "typical" not in describe(study(table, "spent", "linear_regression").run()).lead


def test_a_threshold_chosen_by_cost_leads_with_the_cost(study):
    settings = ["evaluate.costs={fp: 1, fn: 5}", "evaluate.threshold=cost"]
    made = study(customers(600), "churn", LINEAR, settings).run()
    overview, costs = describe(made), made.best["costs"]
    expected = [
        costs[key] for key in ("cheapest", "saving_against_everybody", "everybody", "nobody")
    ]
    assert read_numbers(overview.lead) == pytest.approx(expected, rel=0.005)
    assert "lowers your costs" in overview.verdict
    assert "correctly" not in overview.lead + overview.context

    results = Results.load(made.folder)
    results.models[results.best]["costs"]["everybody"] = costs["cheapest"]
    assert describe_study(results).verdict.startswith("Not worth using at your costs")


def test_a_model_that_never_predicts_the_positive_class_is_not_ready(study):
    made = study(customers(600), "churn", LINEAR, ["evaluate.threshold=1"]).run()
    overview = describe(made)
    assert overview.verdict.endswith("never predicts yes") and "finds 0." in overview.lead
    assert "misses 100 of 100" in overview.worries[0]


@pytest.mark.parametrize(
    ("comparison", "verdict"),
    [
        ({}, "Worth using"),
        ({"verdict": "worse than baseline"}, "Not worth using"),
        ({"verdict": "not distinguishable from baseline"}, "Not proven"),
        ({"verdict": "not distinguishable from baseline", "too_few_rows": True}, "Too early"),
    ],
)
def test_the_verdict_follows_the_comparison_with_the_baseline(churn, comparison, verdict):
    results = Results.load(churn.folder)
    results.models[results.best]["comparison"]["baseline"] |= comparison
    assert describe_study(results).verdict.startswith(verdict)


def test_a_doubt_replaces_the_verdict(churn):
    results = Results.load(churn.folder)
    results.board["beats_baseline"] = False
    assert describe_study(results).verdict == "No model beats guessing"
    results.board["unconfirmed"] = ["leak:age"]
    overview = describe_study(results)
    assert overview.verdict == "Is age known before churn is?" and "unconfirmed" in overview.lead


def test_a_forecast_speaks_of_days_and_has_a_scale(study):
    days = np.arange(120)
    sales = 1000 + 200 * (days % 7) + 5 * days + np.random.default_rng(0).normal(0, 30, 120)
    table = pd.DataFrame({"day": pd.date_range("2024", periods=120), "sales": sales})
    made = study(
        table, "sales", "baseline,linear_regression", ["split.horizon=7"], task="forecasting"
    )
    results = Results.load(made.run().folder)
    overview = describe_study(results)
    assert "next 7 days" in overview.lead and "the same day last week" in overview.lead
    assert f"of a typical value ({round(sales[-7:].mean(), -2):,.0f})" in overview.lead
    assert not re.search("step|season", str(overview))
    del results.tables["typical_value"]
    assert "typical" not in describe_study(results).lead


@pytest.mark.parametrize(
    ("frequency", "season", "period", "repeated"),
    [
        ("monthly", 12, "month", "the same month last year"),
        ("on business days", 5, "business day", "the same day last week"),
        ("daily, 6 steps a week", 6, "open day", "the same day last week"),
        ("daily", 10, "day", "the value from 10 days earlier"),
        ("every 15 minutes", 96, "15-minute period", "the same time yesterday"),
        ("by step number", 1, "step", "the last known value"),
    ],
)
def test_periods_have_the_calendars_names(frequency, season, period, repeated):
    series = {"frequency": frequency, "season": season}
    assert (name_period(series), describe_repeated_value(series)) == (period, repeated)


def test_numbers_in_sentences():
    assert describe_scale(14_412, 181_234) == ", about 8% of a typical value (180,000)"
    assert describe_scale(50, 10) == ", about 5 times a typical value (10)"
    assert describe_scale(3, 0) == describe_scale(3, None) == ""
    rounded = [format_rounded(value) for value in (14_412.3, 8.2, 0.012345, -0.0)]
    assert rounded == ["14,400", "8.2", "0.0123", "0"]
    assert [format_per_100(share) for share in (0, 0.0004, 0.9997, 1)] == [
        "0",
        "0.04",
        "99.97",
        "100",
    ]


@pytest.mark.slow
def test_with_a_share_to_act_on_the_lead_is_the_lift(study):
    settings = ["evaluate.top=0.15", "evaluate.require=[recall >= 0.999]"]
    made = study(customers(600), "churn", LINEAR, settings).run()
    _, hits, lift = read_numbers(describe(made).lead)
    assert hits == round(100 * made.best["test"]["precision_at_top"])
    assert lift == pytest.approx(made.best["test"]["lift"], rel=0.05)
    assert not leaderboard_frame(made.board).meets_criteria.any()


@pytest.mark.slow
def test_a_level_that_has_moved_is_a_worry(study):
    later = spending(80, 5).assign(spent=lambda rows: rows.spent + 90_000)
    made = study(spending(), "spent", "linear_regression", test=later).run()
    assert any("level may have moved" in worry for worry in describe(made).worries)
