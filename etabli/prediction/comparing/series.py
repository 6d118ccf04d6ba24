"""A backtest of two forecasters from the same origins, on steps that neither was trained on."""

from dataclasses import replace

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, listing
from etabli.data.modality import NewRows
from etabli.data.rows import Rows
from etabli.data.series.arrangement import arrange_rows
from etabli.data.series.description import LEFT, Series
from etabli.engine.measurements import FEWEST_COMPARED_GROUPS
from etabli.engine.refit import read_labelled_rows
from etabli.prediction.comparing.contest import Contender, Contest, make_no_rows_error
from etabli.prediction.forecasts import Forecast
from etabli.prediction.pieces import name_source
from etabli.prediction.stored_model import StoredModel
from etabli.settings.sections import ReadOptions, Settings
from etabli.tasks.forecasting.origins import WEIGHT, Origin, is_forecast_from, measure_scales
from etabli.tasks.forecasting.scored_rows import ScoredRows

MOST_ORIGINS = 12


def prepare_series_contest(
    a: Contender,
    b: Contender,
    here: StoredModel,
    settings: Settings,
    data: NewRows | None,
    options: ReadOptions,
) -> Contest:
    """Backtest both forecasters on the test rows or on `data`, and return what is to be scored.

    The origin moves back from the end by one horizon at a time. Neither model is fitted again.
    """
    series, notes = Series.of(here.plan.table), list[str]()
    table, is_requested = _collect_shared_rows((a, b), here, data, options, notes)
    is_scorable = table[series.target].notna().to_numpy() & is_requested
    is_new = is_scorable & _is_unlearned(a, table, options) & _is_unlearned(b, table, options)
    learned, codes, parts, outputs = int((is_scorable & ~is_new).sum()), series.codes(table), [], []
    for origin in range(MOST_ORIGINS):
        is_ahead = is_forecast_from(back := (origin + 1) * series.horizon, table, series)
        if not (kept := is_new[is_ahead]).any():
            continue
        inputs = [
            Origin.of(back, table, table[is_ahead], Series.of(side.plan.table)).rows()
            for side in (a, b)
        ]
        row_details = ScoredRows.of(
            table[is_ahead], measure_scales(inputs[0], series), series, origin
        ).about
        parts.append(row_details.assign(series=codes[is_ahead])[kept])
        outputs.append(
            [
                side.predictor.stored.outputs(side_rows)[kept]
                for side, side_rows in zip((a, b), inputs, strict=True)
            ]
        )
    if not parts:
        raise make_no_rows_error(
            a, b, "the test" if data is None else name_source(data), learned, notes
        )
    scored = ScoredRows(np.arange(0), row_details := pd.concat(parts, ignore_index=True))
    # The bootstrap resamples whole series. With only a few series, it resamples their forecasts.
    has_many = row_details.series.nunique() >= FEWEST_COMPARED_GROUPS
    rows = Rows(
        row_details[[]], row_details[["actual"]], row_details, groups=np.asarray(row_details.series)
    )
    entries = zip(
        (side.predictor.stored.choice for side in (a, b)), np.hstack(outputs), strict=True
    )
    rows = rows if has_many else replace(rows, groups=scored.runs)
    return Contest(here.plan, rows, list(entries), learned, notes=notes)


def _collect_shared_rows(
    sides: tuple[Contender, Contender],
    here: StoredModel,
    data: NewRows | None,
    options: ReadOptions,
    notes: list[str],
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the series with the columns of both models, and a mask of the rows to compare on.

    Warnings are appended to `notes`.
    """
    series, types = Series.of(here.plan.table), here.plan.table.columns
    key_columns = [*series.keys, series.time]
    for side in sides:
        side_series = Series.of(side.plan.table)
        if ([*side_series.keys, side_series.time], side_series.frequency.name) != (
            key_columns,
            series.frequency.name,
        ):
            raise EtabliError(
                f"{side.title} has other series, or other steps, than the study. To be compared, "
                "models need the same series columns, time column and frequency."
            )
    if data is None:
        for side in sides:
            needed = side.plan.table.columns
            if absent := [
                n for n in side.plan.features if n not in types or types[n].type != needed[n].type
            ]:
                raise EtabliError(
                    f"{side.title} needs {listing(map(repr, absent), 5)}, which the test rows "
                    "lack. Give --data with the columns of both."
                )
        table = read_labelled_rows(here.study).sort_values(key_columns, kind="stable")
        is_requested = table[LEFT].to_numpy() < series.horizon
    else:
        first, second = (Forecast(side.predictor.stored, options) for side in sides)
        table, other = first.rows(data), second.rows(data)
        table = table.merge(
            other[[*key_columns, *other.columns.difference(table.columns)]], "left", key_columns
        )
        given = first.given[[*key_columns, *({here.plan.weight} & set(first.given))]]
        table = table.merge(given, "left", key_columns, indicator="__given__")
        is_requested = (table.pop("__given__") == "both").to_numpy()
        notes += first.notes
    if here.plan.weight in table:
        table[WEIGHT] = table[here.plan.weight].fillna(0)
    elif here.plan.weight:
        notes.append(f"There is no {here.plan.weight} column, so all rows have the same weight.")
    return table, is_requested


def _is_unlearned(side: Contender, table: pd.DataFrame, options: ReadOptions) -> np.ndarray:
    """Mask the rows that come after the last row of their series that this model was trained on."""
    stored, series = side.predictor.stored, Series.of(side.plan.table)
    if stored.history is None:
        raise EtabliError(
            f"the rows that {side.title} learned from are not here, so they can't be left out of "
            "the comparison. In its study, `dvc checkout` restores them."
        )
    learned = arrange_rows(stored.history, series, options.limits)[0]
    learned = learned[learned[LEFT] >= (0 if stored.refit_rows else series.horizon)]
    both = pd.concat([learned, table])[[*series.keys, series.time]].reset_index(drop=True)
    steps = pd.Series(series.steps(both))
    last = steps.where(both.index < len(learned)).groupby(series.codes(both)).transform("max")
    return np.asarray(~(steps <= last))[len(learned) :]
