"""A backtest of two forecasters from the same origins, on steps that neither was trained on."""

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, listing
from etabli.data.modality import NewRows
from etabli.data.series.description import LEFT, Series
from etabli.engine.refit import read_labelled_rows
from etabli.prediction.comparing.contest import Contender, Contest, make_no_rows_error
from etabli.prediction.forecasting.history import History
from etabli.prediction.forecasting.replay import count_steps_since, replay_forecasts
from etabli.prediction.pieces import name_source
from etabli.prediction.stored_model import StoredModel
from etabli.settings.sections import ReadOptions, Settings
from etabli.tasks.forecasting.origins import WEIGHT


def prepare_series_contest(
    a: Contender,
    b: Contender,
    here: StoredModel,
    settings: Settings,
    data: NewRows | None,
    options: ReadOptions,
) -> Contest:
    """Backtest both forecasters on the test rows or on `data`, and return what is to be scored.

    The first origin is the last step that either was trained on, so that neither has learned from
    a date after any origin.
    """
    series, notes = Series.of(here.plan.table), list[str]()
    table, is_requested = _collect_shared_rows((a, b), here, data, options, notes)
    since = count_steps_since(
        table, pd.concat([_list_learned_rows(a), _list_learned_rows(b)]), series
    )
    learned = int((is_requested & (since <= 0) & table[series.target].notna()).sum())
    models = [side.predictor.stored for side in (a, b)]
    if not (replayed := replay_forecasts(models, table, since, is_requested, series)):
        raise make_no_rows_error(
            a, b, "the test" if data is None else name_source(data), learned, notes
        )
    entries = zip((model.choice for model in models), replayed[1], strict=True)
    return Contest(here.plan, replayed[0], list(entries), learned, notes=notes)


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
        first, second = (History(side.predictor.stored, options) for side in sides)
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


def _list_learned_rows(side: Contender) -> pd.DataFrame:
    """Return the rows that this model was trained on."""
    stored, series = side.predictor.stored, Series.of(side.plan.table)
    if stored.history is None:
        raise EtabliError(
            f"the rows that {side.title} learned from are not here, so they can't be left out of "
            "the comparison. In its study, `dvc checkout` restores them."
        )
    rows = stored.history
    tested_steps = 0 if stored.refit_rows else series.horizon
    return rows[count_steps_since(rows, rows, series) <= -tested_steps]
