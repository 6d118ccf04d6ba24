"""The forecasts that stored models would have made, from origins after all that they learned."""

from dataclasses import replace

import numpy as np
import pandas as pd

from etabli.data.rows import Rows
from etabli.data.series.description import LEFT, Series
from etabli.engine.measurements import FEWEST_COMPARED_GROUPS
from etabli.prediction.stored_model import StoredModel
from etabli.tasks.forecasting.origins import Origin, is_forecast_from, measure_scales
from etabli.tasks.forecasting.scored_rows import ScoredRows

MOST_ORIGINS = 12


def count_steps_since(table: pd.DataFrame, seen: pd.DataFrame, series: Series) -> np.ndarray:
    """Return how many steps each row lies after the last value that was seen.

    That is the last of any series, unless split.origins gives each series its own.
    """
    seen = seen[seen[series.target].notna()]
    last = pd.Series(series.steps(seen))
    if series.origins == "shared":
        return np.asarray(series.steps(table) - last.max())
    codes = series.codes(pd.concat([table[series.keys], seen[series.keys]]))
    ends = (
        last.groupby(codes[len(table) :]).max().reindex(codes[: len(table)], fill_value=last.max())
    )
    return np.asarray(series.steps(table) - ends.to_numpy())


def replay_forecasts(
    models: list[StoredModel],
    table: pd.DataFrame,
    since: np.ndarray,
    is_wanted: np.ndarray,
    series: Series,
) -> tuple[Rows, np.ndarray] | None:
    """Forecast the wanted rows whose `since` is above 0. Return None if there are none.

    The first origin is where `since` is 0, and each next one lies a horizon later. No model is
    fitted again. The result is the scored rows, and one row of forecasts for each model.
    """
    table, codes = table.assign(**{LEFT: -since}), series.codes(table)
    is_wanted = is_wanted & (since > 0) & table[series.target].notna().to_numpy()
    parts, outputs = list[pd.DataFrame](), []
    for origin in np.unique((since[is_wanted] - 1) // series.horizon)[-MOST_ORIGINS:]:
        is_ahead = is_forecast_from(back := -origin * series.horizon, table, series)
        if not (kept := is_wanted[is_ahead]).any():
            continue
        inputs = [
            Origin.of(back, table, table[is_ahead], Series.of(model.plan.table)).rows()
            for model in models
        ]
        about = ScoredRows.of(
            table[is_ahead], measure_scales(inputs[0], series), series, origin
        ).about
        runs = codes[is_ahead] + (codes.max() + 1) * len(parts)
        parts.append(
            about.assign(series=codes[is_ahead], run=runs, place=np.flatnonzero(is_ahead))[kept]
        )
        outputs.append(
            [model.outputs(rows)[kept] for model, rows in zip(models, inputs, strict=True)]
        )
    if not parts:
        return None
    about = pd.concat(parts, ignore_index=True)
    rows = Rows(about[[]], about[["actual"]], about, groups=np.asarray(about.series))
    # The bootstrap resamples whole series. With only a few series, it resamples their forecasts.
    has_many = about.series.nunique() >= FEWEST_COMPARED_GROUPS
    return rows if has_many else replace(rows, groups=np.asarray(about.run)), np.hstack(outputs)
