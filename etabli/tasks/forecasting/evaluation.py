"""The test scores of forecasters, with confidence intervals and comparisons."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import counted
from etabli.data.series.description import Series
from etabli.engine.evaluation_outputs import Evaluation, Listing
from etabli.engine.leaderboard import build_leaderboard
from etabli.engine.measurements import Measurements, score_groups
from etabli.engine.scoring import score_by_label
from etabli.engine.selection import Choice
from etabli.engine.task import Finished
from etabli.metrics.bootstrap import resample
from etabli.metrics.forecasts import DECILES
from etabli.metrics.weighted import Scorer, Scores, score_unweighted
from etabli.settings.sections import Evaluate
from etabli.tasks.forecasting.bands import (
    OF_SERIES,
    OF_TOTALS,
    Subject,
    compute_quantiles,
    make_forecast_columns,
)
from etabli.tasks.forecasting.coming_periods import describe_coming_periods
from etabli.tasks.forecasting.each_series import describe_each_series
from etabli.tasks.forecasting.origins import join_into_table
from etabli.tasks.forecasting.scored_rows import Scored, ScoredRows
from etabli.tasks.forecasting.selection import score_backtest

FEWEST_TRUSTED_SERIES, FEWEST_COMPARED_ORIGINS = 30, 4
FEWEST_AVERAGED_VALUES = 5
LIMITS = {"coverage": (0, 1), "smape": (0, 200), "bias": (-np.inf, np.inf)}
SHOWN_APART = ("mase", "rmse", "wape", "bias", "coverage")
# For each table of scores: the name of its first column, its title, and a note on how to read it.
APART = {
    "by_history": (
        "history",
        "The scores of {} on young and new series",
        "A young series has too little history to show its own season. A new series had no value "
        "before the test, so it is forecast from similar series, and is scored only here.",
    ),
    "totals": (
        "total",
        "The scores of {} on the totals",
        "A total's forecast is the sum of its series' forecasts. Its interval comes from the "
        "errors of the totals in validation.",
    ),
}


def score_forecasts(
    choice: Choice, scored: Scored, evaluate: Evaluate, subject: Subject = OF_SERIES
) -> Scorer:
    """Return a scorer of a selected model's forecasts, and of the quantiles that it gives them."""
    return scored.scorer(compute_quantiles(choice, *scored, DECILES, subject), evaluate)


def evaluate_forecasts(finished: Finished, headline: list[str]) -> Evaluation:
    """Score every model on the test, and build the leaderboard, figure data and listings.

    Confidence intervals resample whole series or, with one series, the backtest's origins.
    """
    settings, training, trained = finished.settings, finished.training, finished.trained
    selection, test = finished.selection, finished.test
    series, rows = Series.of(training.plan.table), ScoredRows.of_test(training, test)
    forecasts, scorers = {}, {}
    for name in selection.models:
        predicted = selection.saved(name, trained, "test")[rows.places]
        forecasts[name] = make_forecast_columns(selection.models[name], predicted, rows.about)
        scorers[name] = score_forecasts(
            selection.models[name], Scored(predicted, rows.about), settings.evaluate
        )
    scored = replace(test[rows.places], groups=rows.about.series.to_numpy())
    measured, count = Measurements(scorers, scored, settings), rows.about.series.nunique()
    warnings: list[str] = []
    if count == 1:
        measured, warnings = _resample_origins(measured, finished)
        headline = [metric for metric in headline if metric != "median_mase"]
    elif count < FEWEST_TRUSTED_SERIES:
        warnings = measured.small_test_warning(unit="series")

    results, tables = {}, {}
    for name, scorer in scorers.items():
        results[name] = measured.of(name, selection.metric, finished.rivals)
        results[name] |= score_groups(scorer, scored, training, settings)
        results[name] |= _score_apart(selection.models[name], forecasts[name]["prediction"], rows)
        by_step = score_by_label(rows.about.ahead.to_numpy(), scorer)
        curves = {
            metric: list(by_step[metric].dropna().items()) for metric in ("mase", "mae", "coverage")
        }
        tables[name] = trained[name].curves | {"by_step": curves}
        tables[name]["series"] = {f"test_{key}_by_step": curve for key, curve in curves.items()}
    sizes = {"train": len(training.rows), "test": len(scored)}
    board = build_leaderboard(settings, selection, sizes, headline, results, warnings)
    board["series"] = {"count": count, "time": series.time, "frequency": series.frequency.name}
    board["series"] |= {"season": series.season, "horizon": series.horizon}
    board["series"]["origins"] = len(training.validation.folds)

    best = pd.DataFrame(forecasts[selection.best]).assign(**rows.about.reset_index(drop=True))
    test_and_train = join_into_table(scored), join_into_table(training.rows)
    shown, listings = describe_each_series(selection.best, best, *test_and_train, series)
    coming, coming_listing = describe_coming_periods(finished, series)
    listings = [
        *_list_scores_apart(results[selection.best], selection.best),
        *listings,
        coming_listing,
    ]
    report_tables: dict[str, Any] = {"models": tables, "forecasts": shown, "coming": coming}
    # The mean of very few values would reveal them, and a share of negative ones means nothing.
    is_amount = rows.actual.mean() > 0 if series.gaps == "zero" else rows.actual.min() >= 0
    if len(rows.actual) >= FEWEST_AVERAGED_VALUES and is_amount:
        report_tables["typical_value"] = rows.actual.mean()
    return Evaluation(board, report_tables, listings)


def _score_apart(choice: Choice, predicted: np.ndarray, rows: ScoredRows) -> dict[str, Any]:
    """Return the scores by length of history, unless all series are established, and of totals."""
    parts = {}
    if ((scored := rows.with_new(predicted)).about.history != "established").any():
        parts["by_history"] = scored, OF_SERIES, scored.about.history
    if rows.totals:
        parts["totals"] = rows.summed(predicted), OF_TOTALS, rows.totals.about.group
    entries = {}
    for key, (scored, subject, labels) in parts.items():
        scores = score_by_label(labels, score_forecasts(choice, scored, Evaluate(), subject))
        counts = scored.about.run.groupby(labels.to_numpy()).nunique()
        entries[key] = scores[list(SHOWN_APART)].assign(series=counts).to_dict("index")
    return entries


def _list_scores_apart(entry: dict[str, Any], name: str) -> list[Listing]:
    """Return the listings of a model's scores by length of history, and of its totals."""
    listings = []
    for key, (column, title, note) in APART.items():
        if key in entry:
            scores = pd.DataFrame.from_dict(entry[key], orient="index")
            table = scores[list(SHOWN_APART)].add_prefix("test_")
            table.insert(0, "count", scores["series"])
            table = table.rename_axis(column).reset_index()
            listings.append(Listing(key, title.format(name), table, shows_rows=False, note=note))
    return listings


def _resample_origins(measured: Measurements, finished: Finished) -> tuple[Measurements, list[str]]:
    """Return the test scores of a single series with intervals from the backtest, and a warning.

    The test is one origin, so its score varies √n times as much as the mean over the n origins of
    the backtest.
    """
    settings, selection, trained = finished.settings, finished.selection, finished.trained
    rows, metric = ScoredRows.of_validation(finished.training), str(selection.metric)
    scorers = {
        n: score_backtest(n, trained, rows, metric, settings.evaluate).scorer
        for n in selection.models
    }
    count = len(np.unique(rows.origins))
    validation_resamples = resample(
        scorers, rows.origins, settings.evaluate.resamples, settings.seed
    )

    def around_the_test(name: str) -> Scores:
        """Return a model's backtest resamples, stretched and centred on its test scores."""
        validation_scores = score_unweighted(scorers[name], len(rows.places))
        stretch = np.sqrt(count) if count > 1 else np.nan
        deviations = {
            k: (validation_resamples[name][k] - validation_scores[k]) * stretch
            for k in validation_scores
        }
        return {k: deviation + measured.scores[name][k] for k, deviation in deviations.items()}

    resamples = {name: around_the_test(name) for name in scorers}
    built_in = validation_resamples[selection.best].keys() - settings.evaluate.metrics.keys()
    limits = {name: LIMITS.get(name, (0.0, np.inf)) for name in built_in}
    return measured.with_resamples(resamples, limits, count >= FEWEST_COMPARED_ORIGINS), [
        "With one series, the test is a single forecast. The scores' intervals are therefore "
        f"rough: they come from how the scores varied over {counted(count, 'origin')} in the "
        "validation backtest."
    ]
