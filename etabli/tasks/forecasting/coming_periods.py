"""The best model's forecast of the coming periods, for the report and its listing."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.core.errors import listing
from etabli.data.series.arrangement import count_steps_left
from etabli.data.series.description import LEFT, Series, number_series
from etabli.data.tables.readers.table import as_text
from etabli.engine.evaluation_outputs import Listing
from etabli.engine.task import Finished
from etabli.tasks.forecasting.origins import join_into_table
from etabli.tasks.forecasting.outlook import (
    METHOD,
    SUM,
    Request,
    forecast_coming_rows,
    list_coming_rows,
)
from etabli.tasks.forecasting.totals import ALL

# The page holds at most about this many values of history, and this many forecasts.
MOST_PAST_VALUES, MOST_FORECASTS = 600_000, 300_000
FEWEST_PAST_STEPS, DIGITS = 12, 4


def describe_coming_periods(finished: Finished, series: Series) -> tuple[dict[str, Any], Listing]:
    """Forecast from the end of the data. Return what the report draws, and a listing of it all."""
    training, best = finished.training, finished.selection.best
    tables = [*map(join_into_table, (training.rows, finished.test)), training.unlabelled]
    rows = count_steps_left(pd.concat(tables)[training.plan.carried_columns], series)
    history = rows[rows[LEFT] >= 0]
    coming = list_coming_rows(rows, series, series.horizon)
    coming, assumed = _add_known_covariates(coming, rows, series)
    model, choice = finished.model(best), finished.selection.models[best]
    labels, answers = forecast_coming_rows(model, best, choice, coming, history, series, Request())
    note = ""
    if assumed:
        note = (
            f"The data does not give {listing(assumed, 8)} for all the coming periods, so each "
            "series' usual recent value is assumed there. To forecast from a plan, use "
            "`etabli forecast --future`."
        )
    table = series.named(labels, answers, for_file=True)
    title = "The best model's forecast of the coming periods, with its 80% interval"
    shown = _pack_for_page(labels, answers, history, series) | {"note": note}
    return shown, Listing("coming", title, table, is_in_report=False, facts=0)


def _add_known_covariates(
    coming: pd.DataFrame, rows: pd.DataFrame, series: Series
) -> tuple[pd.DataFrame, list[str]]:
    """Add the known covariates from the data, and list those whose value had to be assumed."""
    if not series.known:
        return coming, []
    identity = [*series.keys, series.time]
    coming = coming.merge(rows[[*identity, *series.known]], "left", identity, indicator="__found__")
    if not (is_absent := (coming.pop("__found__") != "both").to_numpy()).any():
        return coming, []
    recent = rows[rows[LEFT] < FEWEST_PAST_STEPS]
    codes = series.codes(pd.concat([coming[series.keys], recent[series.keys]]))
    for name in series.known:
        pairs = pd.DataFrame({"series": codes[len(coming) :], "value": recent[name].array})
        # The commonest value, or the latest of those that tie.
        counts = pairs.groupby(["series", "value"], dropna=False).series.transform("size")
        usual = pairs.iloc[np.argsort(counts.to_numpy(), kind="stable")].drop_duplicates(
            "series", keep="last"
        )
        assumed = usual.set_index("series")["value"].reindex(codes[: len(coming)])
        coming[name] = coming[name].mask(is_absent, assumed.set_axis(coming.index))
    return coming, series.known


def _pack_for_page(
    labels: pd.DataFrame, answers: pd.DataFrame, history: pd.DataFrame, series: Series
) -> dict[str, Any]:
    """Return the totals and then the series, largest first, each with its history and forecast.

    Times are stored once, and each series refers to a list of them by its number.
    """
    names = [*series.total_columns, *series.keys]
    codes = number_series(labels, names)
    sizes = answers.prediction.abs().groupby(codes).sum().to_numpy()
    lines = pd.Series(np.arange(len(labels))).groupby(codes).indices
    is_total = (answers[METHOD] == SUM).groupby(codes).first().to_numpy()
    order = np.lexsort((-sizes, ~is_total))[: max(MOST_FORECASTS // series.horizon, 1)]
    wanted = max(4 * series.horizon, 2 * series.season, 52)
    count = max(min(wanted, MOST_PAST_VALUES // len(order)), FEWEST_PAST_STEPS)
    pasts, packed = _gather_pasts(history[history[LEFT] < count], series, count), []
    calendars: dict[bytes, tuple[int, np.ndarray]] = {}
    records, times = (
        labels.iloc[[lines[code][0] for code in order]].to_dict("records"),
        labels[series.time].to_numpy(),
    )
    rounded = {key: _round(answers[key].to_numpy()) for key in ("prediction", "lower", "upper")}
    for code, record in zip(order, records, strict=True):
        label = tuple(as_text(record[key]) for key in names)
        past_times, past = pasts.get(label, (times[:0], np.empty(0)))
        both = np.append(past_times, times[lines[code]])
        if (key := both.tobytes()) not in calendars:
            calendars[key] = len(calendars), both
        packed.append(
            {
                "name": " / ".join(label) or series.target,
                METHOD: answers[METHOD].iat[lines[code][0]],
                "times": calendars[key][0],
            }
            | {"history": _to_list(_round(past))}
            | {key: _to_list(values[lines[code]]) for key, values in rounded.items()}
        )
    written = [list(map(str, series.frequency.written(both))) for _, both in calendars.values()]
    return {"series": packed, "times": written, "count": len(sizes), "keys": names}


def _gather_pasts(
    recent: pd.DataFrame, series: Series, count: int
) -> dict[tuple[str, ...], tuple[np.ndarray, np.ndarray]]:
    """Return the recent times and values of each series and each total, by its labels."""
    names, tables = [*series.total_columns, *series.keys], [recent]
    steps = series.steps(recent)
    for columns in series.totals:
        last = recent.assign(**{series.time: series.frequency.times(steps)})[
            steps > steps.max() - count
        ]
        sums = last.groupby([*columns, series.time], as_index=False, dropna=False)[
            series.target
        ].sum()
        tables.append(sums.assign(**{name: ALL for name in names if name not in columns}))
    table = pd.concat(tables, ignore_index=True)
    times, values = table[series.time].to_numpy(), table[series.target].to_numpy()
    places = table.groupby(number_series(table, names)).indices.values()
    firsts = table[names].iloc[[part[0] for part in places]].to_numpy()
    return {
        tuple(map(as_text, label)): (times[part], values[part])
        for label, part in zip(firsts, places, strict=True)
    }


def _round(values: np.ndarray) -> np.ndarray:
    """Round to DIGITS significant digits, but never to more than a whole number."""
    return np.array(
        [round(v) if abs(v) >= 10**DIGITS else float(f"{v:.{DIGITS}g}") for v in values.tolist()],
        float,
    )


def _to_list(values: np.ndarray) -> list[float | None]:
    """Return the values in their shortest form for JSON."""
    return [None if np.isnan(v) else int(v) if v % 1 == 0 else v for v in values.tolist()]
