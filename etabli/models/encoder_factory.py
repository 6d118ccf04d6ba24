"""The encoder that a study's settings ask for."""

from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.models.capabilities import fit_params
from etabli.models.factory import build, kind_of, params_of
from etabli.settings.scopes import SUPERVISED
from etabli.settings.sections import ColumnType, ModelSettings, Settings

if TYPE_CHECKING:
    from etabli.data.encoders.base import Encoder
    from etabli.models.stepped_encoder import SteppedEncoder


def reducer_of(settings: Settings) -> ModelSettings | None:
    reduce = settings.preprocess.reduce
    return None if reduce is None else ModelSettings(kind=reduce.kind, params=reduce.params)


def make_encoder(
    plan: Plan,
    settings: Settings,
    reducer: ModelSettings | None,
    types: dict[str, ColumnType] | None = None,
) -> "Encoder":
    encoder: Encoder = plan.modality.encoder(types or plan.feature_types, settings.preprocess)
    if reducer is None:
        return encoder
    from etabli.models.reduced_encoder import ReducedEncoder

    path = kind_of(reducer, "reduction").estimators["reduction"]
    supplied = {"random_state": settings.seed, "device": settings.compute.device}
    return ReducedEncoder(encoder, build(path, params_of(reducer, "reduction"), supplied))


def fit_encoder(plan: Plan, settings: Settings, rows: Rows) -> "Encoder":
    """For a study with no steps."""
    encoder = make_encoder(plan, settings, reducer_of(settings))
    return encoder.fit(rows.features, **fit_params(encoder, rows))


def fit_stepped_encoder(
    plan: Plan, settings: Settings, rows: Rows
) -> tuple["SteppedEncoder", Rows]:
    """The encoder, and the rows as its steps have left them."""
    from etabli.models.stepped_encoder import SteppedEncoder
    from etabli.models.steps import Steps

    steps = Steps(settings.preprocess.steps, settings.seed, plan.table.case)
    rows = replace(rows, features=rows.features[plan.features])
    features = steps.fit_transform(rows, _target_for_steps(plan, rows), plan.feature_types)
    rows = replace(rows, features=features)
    encoder = make_encoder(plan, settings, reducer_of(settings), steps.types)
    return SteppedEncoder(steps, encoder.fit(features, **fit_params(encoder, rows))), rows


def _target_for_steps(plan: Plan, rows: Rows) -> pd.Series | pd.DataFrame | None:
    """Classes as 0, 1, …, as an estimator gets them. Labels that only score a task stay hidden."""
    if plan.task not in SUPERVISED:
        return None
    table = rows.targets.copy()
    for one in (one for one in plan.targets if one.classes):
        codes = pd.Series(pd.Index(one.classes).get_indexer(table[one.name]))
        table[one.name] = codes.where(codes >= 0).array
    return table if plan.has_several_targets else table[plan.target.name]
