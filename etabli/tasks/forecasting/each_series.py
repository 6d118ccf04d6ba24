"""The best model's forecasts of the test, series by series, for the report."""

from typing import Any

import pandas as pd

from etabli.data.series.description import LEFT, Series
from etabli.engine.evaluation_outputs import Listing
from etabli.tasks.forecasting.bands import is_inside

SHOWN_SERIES, SHOWN_HORIZONS = 4, 4


def series_by_series(
    name: str, best: pd.DataFrame, test: pd.DataFrame, train: pd.DataFrame, series: Series
) -> tuple[dict[str, list[dict[str, Any]]], list[Listing]]:
    """What is drawn, and what is listed. `best` has the answers beside `ScoredRows.about`."""
    each = _each_series(best, test, series)
    listings = [_forecast_listing(best, test, series, len(each) == 1)]
    if len(each) > 1:
        listed = each.rename(columns={one: f"test_{one}" for one in ("mase", "mae", "coverage")})
        title = f"The series that {name} forecast worst"
        listings.insert(0, Listing("series", title, listed, digits=4))
    return _shown(each, best, test, train, series), listings


def _each_series(best: pd.DataFrame, test: pd.DataFrame, series: Series) -> pd.DataFrame:
    """By the series' numbers, from the worst."""
    errors, firsts = best.prediction - best.actual, test.iloc[best.drop_duplicates("series").index]
    is_covered = is_inside(best.actual.to_numpy(), {k: best[k] for k in ("lower", "upper")})
    parts = {"mase": errors.abs() / best.naive_error, "mae": errors.abs(), "bias": errors}
    each = pd.DataFrame(parts | {"coverage": is_covered}).groupby(best.series).mean()
    each.insert(0, "series", [series.name_of(row) for row in firsts.to_dict("records")])
    return each.sort_values(["mase", "mae"], ascending=False, kind="stable")


def _shown(
    each: pd.DataFrame, best: pd.DataFrame, test: pd.DataFrame, train: pd.DataFrame, series: Series
) -> dict[str, list[dict[str, Any]]]:
    ranked = each.index[each.mase.notna()] if each.mase.notna().any() else each.index
    middle = max((len(ranked) - SHOWN_SERIES) // 2, 0)
    chosen = {"typical": ranked[middle : middle + SHOWN_SERIES]}
    if len(ranked) > SHOWN_SERIES:
        chosen["worst"] = ranked[:SHOWN_SERIES]
    reach = series.horizon + max(SHOWN_HORIZONS * series.horizon, 3 * series.season, 24)

    def drawn(number: int) -> dict[str, Any]:
        own = best[best.series == number]
        ahead = test.iloc[own.index]
        is_own = (train[series.keys] == ahead[series.keys].iloc[0]).all(axis=1)
        before = train[is_own & (train[LEFT] < reach)]
        return {
            "name": each.series[number],
            "mase": each.mase[number],
            "history": {
                "times": list(series.frequency.written(before[series.time])),
                "values": before[series.target].to_numpy(),
            },
            "times": list(series.frequency.written(ahead[series.time])),
        } | own[["actual", "prediction", "lower", "upper"]].to_dict("list")

    return {sort: list(map(drawn, numbers)) for sort, numbers in chosen.items()}


def _forecast_listing(
    best: pd.DataFrame, test: pd.DataFrame, series: Series, is_in_report: bool
) -> Listing:
    rows = series.named(test, best[["actual", "prediction", "lower", "upper"]], as_text=True)
    title = "The best model's forecast of the test, with its 80% interval"
    return Listing("forecasts", title, rows, is_in_report, facts=0)
