"""Two forecasters from the same origins, on the steps that neither learned from."""

from dataclasses import replace

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, listing
from etabli.data.modality import NewRows
from etabli.data.rows import Rows
from etabli.data.series.arrangement import arranged
from etabli.data.series.description import LEFT, Series
from etabli.engine.measurements import FEWEST_COMPARED_GROUPS
from etabli.engine.refit import labelled_rows
from etabli.prediction.comparing.contest import Contender, Contest, no_rows_left
from etabli.prediction.forecasts import Forecast
from etabli.prediction.pieces import name_of
from etabli.prediction.stored_model import StoredModel
from etabli.settings.sections import ReadOptions, Settings
from etabli.tasks.forecasting.origins import WEIGHT, Origin, is_forecast_from, yardsticks
from etabli.tasks.forecasting.scored_rows import ScoredRows

MOST_ORIGINS = 12


def contest_on_series(
    a: Contender,
    b: Contender,
    here: StoredModel,
    settings: Settings,
    data: NewRows | None,
    options: ReadOptions,
) -> Contest:
    """Roll the origin back from the end by the study's horizon. Neither model is fitted again."""
    series, notes = Series.of(here.plan.table), list[str]()
    table, is_asked = _shared_rows((a, b), here, data, options, notes)
    is_scorable = table[series.target].notna().to_numpy() & is_asked
    is_new = is_scorable & _is_unlearned(a, table, options) & _is_unlearned(b, table, options)
    learned, codes, parts, outputs = int((is_scorable & ~is_new).sum()), series.codes(table), [], []
    for origin in range(MOST_ORIGINS):
        is_ahead = is_forecast_from(back := (origin + 1) * series.horizon, table, series)
        if not (kept := is_new[is_ahead]).any():
            continue
        own = [
            Origin.of(back, table, table[is_ahead], Series.of(s.plan.table)).rows() for s in (a, b)
        ]
        about = ScoredRows.of(table[is_ahead], yardsticks(own[0], series), series, origin).about
        parts.append(about.assign(series=codes[is_ahead])[kept])
        outputs.append(
            [s.predictor.stored.outputs(r)[kept] for s, r in zip((a, b), own, strict=True)]
        )
    if not parts:
        raise no_rows_left(a, b, "the test" if data is None else name_of(data), learned, notes)
    scored = ScoredRows(np.arange(0), about := pd.concat(parts, ignore_index=True))
    # A series is the unit of the interval. Of only a few series, each forecast is one.
    has_many = about.series.nunique() >= FEWEST_COMPARED_GROUPS
    rows = Rows(about[[]], about[["actual"]], about, groups=np.asarray(about.series))
    entries = zip((s.predictor.stored.choice for s in (a, b)), np.hstack(outputs), strict=True)
    rows = rows if has_many else replace(rows, groups=scored.runs)
    return Contest(here.plan, rows, list(entries), learned, notes=notes)


def _shared_rows(
    sides: tuple[Contender, Contender],
    here: StoredModel,
    data: NewRows | None,
    options: ReadOptions,
    notes: list[str],
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the series with the columns of both sides, and a mask of the rows to compare on."""
    series, types = Series.of(here.plan.table), here.plan.table.columns
    place = [*series.keys, series.time]
    for side in sides:
        theirs = Series.of(side.plan.table)
        if ([*theirs.keys, theirs.time], theirs.frequency.name) != (place, series.frequency.name):
            raise EtabliError(f"{side.title} has other series, or other steps, than the study.")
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
        table = labelled_rows(here.study).sort_values(place, kind="stable")
        is_asked = table[LEFT].to_numpy() < series.horizon
    else:
        first, second = (Forecast(side.predictor.stored, options) for side in sides)
        table, other = first.rows(data), second.rows(data)
        table = table.merge(
            other[[*place, *other.columns.difference(table.columns)]], "left", place
        )
        given = first.given[[*place, *({here.plan.weight} & set(first.given))]]
        table = table.merge(given, "left", place, indicator="__given__")
        is_asked = (table.pop("__given__") == "both").to_numpy()
        notes += first.notes
    if here.plan.weight in table:
        table[WEIGHT] = table[here.plan.weight].fillna(0)
    elif here.plan.weight:
        notes.append(f"There is no {here.plan.weight}, so all rows weigh alike.")
    return table, is_asked


def _is_unlearned(side: Contender, table: pd.DataFrame, options: ReadOptions) -> np.ndarray:
    """Mask the rows that are later than any of their series that this model learned from."""
    stored, series = side.predictor.stored, Series.of(side.plan.table)
    if stored.history is None:
        raise EtabliError(f"the rows that {side.title} learned from are not here.")
    learned = arranged(stored.history, series, options.limits)[0]
    learned = learned[learned[LEFT] >= (0 if stored.refit_rows else series.horizon)]
    both = pd.concat([learned, table])[[*series.keys, series.time]].reset_index(drop=True)
    steps = pd.Series(series.steps(both))
    last = steps.where(both.index < len(learned)).groupby(series.codes(both)).transform("max")
    return np.asarray(~(steps <= last))[len(learned) :]
