"""The test scores of forecasters, with confidence intervals and comparisons."""

from dataclasses import replace

import numpy as np
import pandas as pd

from etabli.core.errors import counted
from etabli.data.series.description import Series
from etabli.engine.evaluation_outputs import Evaluation
from etabli.engine.leaderboard import build_leaderboard
from etabli.engine.measurements import Measurements, score_groups
from etabli.engine.scoring import score_by_label
from etabli.engine.selection import Choice
from etabli.engine.task import Finished
from etabli.metrics.bootstrap import resample
from etabli.metrics.forecasts import LEVEL
from etabli.metrics.weighted import Scores, score_unweighted
from etabli.tasks.forecasting.bands import compute_bounds, is_inside
from etabli.tasks.forecasting.each_series import describe_each_series
from etabli.tasks.forecasting.origins import join_into_table
from etabli.tasks.forecasting.scored_rows import ScoredRows
from etabli.tasks.forecasting.selection import score_backtest

FEWEST_TRUSTED_SERIES, FEWEST_COMPARED_ORIGINS = 30, 4
FEWEST_AVERAGED_VALUES = 5
HIGHEST = {"coverage": 1, "smape": 200}


def make_forecast_columns(
    choice: Choice, predicted: np.ndarray, about: pd.DataFrame, level: float = LEVEL
) -> dict[str, np.ndarray]:
    """Return the columns `prediction`, `lower` and `upper` for these forecasts.

    `about` has the rows' steps ahead and their series' scales, as in `ScoredRows.about`.
    """
    assert choice.conformal and choice.widening is not None
    bounds = compute_bounds(predicted, about, choice.conformal, choice.widening, level)
    return {"prediction": predicted} | bounds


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
        scorers[name] = rows.scorer(
            predicted, is_inside(rows.actual, forecasts[name]), settings.evaluate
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
    report_tables = {"models": tables, "forecasts": shown}
    # The mean of very few values would reveal them, and a share of negative ones means nothing.
    if len(rows.actual) >= FEWEST_AVERAGED_VALUES and rows.actual.min() >= 0:
        report_tables["typical_value"] = rows.actual.mean()
    return Evaluation(board, report_tables, listings)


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
    limits = {name: (0.0, HIGHEST.get(name, np.inf)) for name in built_in}
    return measured.with_resamples(resamples, limits, count >= FEWEST_COMPARED_ORIGINS), [
        "With one series, the test is a single forecast. The scores' intervals are therefore "
        f"rough: they come from how the scores varied over {counted(count, 'origin')} in the "
        "validation backtest."
    ]
