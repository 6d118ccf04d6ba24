"""The encoder that a study's settings ask for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.models.capabilities import fit_params
from etabli.models.factory import build, kind_of, params_of
from etabli.settings.declarations import SUPERVISED
from etabli.settings.sections import ColumnType, Encoding, ModelSettings, Settings

if TYPE_CHECKING:
    from etabli.data.encoders.base import Encoder
    from etabli.data.encoders.target_means import Answers
    from etabli.models.stepped_encoder import SteppedEncoder

MOST_ANSWERS, INNER_FOLDS = 8, 5  # of a target encoding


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
    return fit_own_encoder(plan, settings, rows, [])[0]


def fit_own_encoder(
    plan: Plan,
    settings: Settings,
    rows: Rows,
    encoding: list[Encoding],
    types: dict[str, ColumnType] | None = None,
) -> tuple["Encoder", Rows]:
    """The encoder, and its rows as it must be given them. A reducer is the same for all models."""
    encoder: Any = make_encoder(plan, settings, reducer_of(settings), types)
    if not encoding or settings.preprocess.reduce:
        return encoder.fit(rows.features, **fit_params(encoder, rows)), rows
    from etabli.data.encoders.tailored import TailoredEncoder

    encoder = TailoredEncoder(**encoder.get_params())
    encoder.encoding = encoding
    features = encoder.fit_on(rows.features, _answers(plan, rows, settings.seed))
    return encoder, replace(rows, features=features)


def _answers(plan: Plan, rows: Rows, seed: int) -> "Answers":
    from etabli.data.encoders.target_means import Answers

    columns = {}
    for target in plan.targets:
        known = rows.targets[target.name]
        if not target.classes:
            columns[target.name] = known.clip(*known.quantile([0.005, 0.995]))
        commonest = known.value_counts().index if target.classes else []
        for label in [target.positive] if target.positive else commonest:
            columns[f"{target.name}_{label}"] = (known == label).astype(float).where(known.notna())
    table = pd.DataFrame(dict(list(columns.items())[:MOST_ANSWERS]))
    values = ((table - table.mean()) / table.std(ddof=0).replace(0, 1)).fillna(0).to_numpy()
    units = np.arange(len(rows)) if rows.groups is None else pd.factorize(rows.groups)[0]
    lots = np.random.default_rng([seed, 12]).permutation(units.max() + 1)
    return Answers(list(table), values, lots[units] % INNER_FOLDS)


def fit_stepped_encoder(
    plan: Plan, settings: Settings, rows: Rows, encoding: Sequence[Encoding] = ()
) -> tuple["SteppedEncoder", Rows]:
    """The encoder, and the rows as its steps have left them."""
    from etabli.models.stepped_encoder import SteppedEncoder
    from etabli.models.steps import Steps

    steps = Steps(settings.preprocess.steps, settings.seed, plan.table.case)
    rows = replace(rows, features=rows.features[plan.features])
    features = steps.fit_transform(rows, _target_for_steps(plan, rows), plan.feature_types)
    rows = replace(rows, features=features)
    encoder, rows = fit_own_encoder(plan, settings, rows, list(encoding), steps.types)
    return SteppedEncoder(steps, encoder), rows


def _target_for_steps(plan: Plan, rows: Rows) -> pd.Series | pd.DataFrame | None:
    """Classes as 0, 1, …, as an estimator gets them. Labels that only score a task stay hidden."""
    if plan.task not in SUPERVISED:
        return None
    table = rows.targets.copy()
    for one in (one for one in plan.targets if one.classes):
        codes = pd.Series(pd.Index(one.classes).get_indexer(table[one.name]))
        table[one.name] = codes.where(codes >= 0).array
    return table if plan.has_several_targets else table[plan.target.name]
