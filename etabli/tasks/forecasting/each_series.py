"""The best model's forecasts of the test, series by series, for the report."""

from typing import Any

import pandas as pd

from etabli.data.series.description import LEFT, Series
from etabli.engine.evaluation_outputs import Listing
from etabli.metrics.forecasts import is_inside

SHOWN_SERIES, SHOWN_HORIZONS = 4, 4


def describe_each_series(
    name: str, best: pd.DataFrame, test: pd.DataFrame, train: pd.DataFrame, series: Series
) -> tuple[dict[str, list[dict[str, Any]]], list[Listing]]:
    """Return the series that the report draws, and the listings of scores and forecasts.

    `best` has the best model's forecasts and intervals, with the columns of `ScoredRows.about`.
    """
    scores = _score_each_series(best, test, series)
    listings = [_list_forecasts(best, test, series, len(scores) == 1)]
    if len(scores) > 1:
        listed = scores.rename(
            columns={metric: f"test_{metric}" for metric in ("mase", "mae", "coverage")}
        )
        title = f"The series that {name} forecast worst"
        listings.insert(0, Listing("series", title, listed))
    return _select_series_to_draw(scores, best, test, train, series), listings


def _score_each_series(best: pd.DataFrame, test: pd.DataFrame, series: Series) -> pd.DataFrame:
    """Return each series' MASE, MAE, bias and coverage, worst first, indexed by its number."""
    errors, firsts = best.prediction - best.actual, test.iloc[best.drop_duplicates("series").index]
    is_covered = is_inside(best.actual.to_numpy(), {k: best[k] for k in ("lower", "upper")})
    parts = {"mase": errors.abs() / best.naive_error, "mae": errors.abs(), "bias": errors}
    scores = pd.DataFrame(parts | {"coverage": is_covered}).groupby(best.series).mean()
    scores.insert(0, "series", [series.name_of(row) for row in firsts.to_dict("records")])
    # The MASE of a series that hardly ever sells is huge after a single sale, which costs little.
    order = ["mae", "mase"] if series.needs_means else ["mase", "mae"]
    return scores.sort_values(order, ascending=False, kind="stable")


def _select_series_to_draw(
    scores: pd.DataFrame,
    best: pd.DataFrame,
    test: pd.DataFrame,
    train: pd.DataFrame,
    series: Series,
) -> dict[str, list[dict[str, Any]]]:
    """Return the data to draw for a few typical series and, if there are more, the worst."""
    ranked = scores.index[scores.mase.notna()] if scores.mase.notna().any() else scores.index
    middle = max((len(ranked) - SHOWN_SERIES) // 2, 0)
    chosen = {"typical": ranked[middle : middle + SHOWN_SERIES]}
    if len(ranked) > SHOWN_SERIES:
        chosen["worst"] = ranked[:SHOWN_SERIES]
    steps_shown = series.horizon + max(SHOWN_HORIZONS * series.horizon, 3 * series.season, 24)

    def drawn(number: int) -> dict[str, Any]:
        """Return one series' recent history, true values, forecasts and intervals."""
        forecasts = best[best.series == number]
        ahead = test.iloc[forecasts.index]
        is_same_series = (train[series.keys] == ahead[series.keys].iloc[0]).all(axis=1)
        before = train[is_same_series & (train[LEFT] < steps_shown)]
        return {
            "name": scores.series[number],
            "mase": scores.mase[number],
            "history": {
                "times": list(series.frequency.written(before[series.time])),
                "values": before[series.target].to_numpy(),
            },
            "times": list(series.frequency.written(ahead[series.time])),
        } | forecasts[["actual", "prediction", "lower", "upper"]].to_dict("list")

    return {selection: list(map(drawn, numbers)) for selection, numbers in chosen.items()}


def _list_forecasts(
    best: pd.DataFrame, test: pd.DataFrame, series: Series, is_in_report: bool
) -> Listing:
    """Return the listing of the best model's forecasts of the test, with their intervals."""
    rows = series.named(test, best[["actual", "prediction", "lower", "upper"]], for_file=True)
    title = "The best model's forecast of the test, with its 80% interval"
    return Listing("forecasts", title, rows, is_in_report, facts=0)
