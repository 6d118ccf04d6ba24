"""Functions that build and fit the encoder that a study's settings describe."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from etabli.data.free_form import FREE_FORM
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.models.capabilities import select_fit_params
from etabli.models.factory import build_estimator, resolve_kind, resolve_params
from etabli.settings.declarations import SUPERVISED
from etabli.settings.sections import ColumnType, Encoding, ModelSettings, Settings

if TYPE_CHECKING:
    from etabli.data.encoders.base import Encoder
    from etabli.data.encoders.target_means import Answers
    from etabli.models.stepped_encoder import SteppedEncoder

MOST_ANSWERS, INNER_FOLDS = 8, 5  # the most target columns, and the folds, of target encoding


def get_reducer_settings(settings: Settings) -> ModelSettings | None:
    """Return `preprocess.reduce` as model settings, or None if it is not set."""
    reduce = settings.preprocess.reduce
    return None if reduce is None else ModelSettings(kind=reduce.kind, params=reduce.params)


def encodes_by_column(plan: Plan, settings: Settings) -> bool:
    """Return whether the encoder is fitted one column at a time, and gives a dense matrix.

    Only such an encoder can be fitted on every row of a streamed table.
    """
    is_plain = not {*FREE_FORM, "tags"} & set(plan.feature_types.values())
    return is_plain and not (settings.preprocess.steps or settings.preprocess.reduce)


def make_encoder(
    plan: Plan,
    settings: Settings,
    reducer: ModelSettings | None,
    types: dict[str, ColumnType] | None = None,
) -> "Encoder":
    """Return an unfitted encoder for the plan's features, or for `types` if they are given.

    With a `reducer`, the encoder ends in that dimensionality reduction.
    """
    encoder: Encoder = plan.modality.encoder(types or plan.feature_types, settings.preprocess)
    if reducer is None:
        return encoder
    from etabli.models.reduced_encoder import ReducedEncoder

    path = resolve_kind(reducer, "reduction").estimators["reduction"]
    supplied = {"random_state": settings.seed, "device": settings.compute.device}
    return ReducedEncoder(
        encoder, build_estimator(path, resolve_params(reducer, "reduction"), supplied)
    )


def fit_encoder(plan: Plan, settings: Settings, rows: Rows) -> "Encoder":
    """Return the default encoder, fitted on the rows. `preprocess.steps` are not applied."""
    return fit_model_encoder(plan, settings, rows, [])[0]


def fit_model_encoder(
    plan: Plan,
    settings: Settings,
    rows: Rows,
    encoding: list[Encoding],
    types: dict[str, ColumnType] | None = None,
) -> tuple["Encoder", Rows]:
    """Fit an encoder with a model's `encoding`, and return it with the rows to train on.

    Train on the returned rows, since the encoder may add to their features what it needs to avoid
    leakage. With `preprocess.reduce`, `encoding` is ignored: all models share one reducer.
    """
    encoder: Any = make_encoder(plan, settings, get_reducer_settings(settings), types)
    if not encoding or settings.preprocess.reduce:
        return encoder.fit(rows.features, **select_fit_params(encoder, rows)), rows
    from etabli.data.encoders.tailored import TailoredEncoder

    encoder = TailoredEncoder(**encoder.get_params())
    encoder.encoding = encoding
    features = encoder.fit_on(rows.features, _prepare_encoding_targets(plan, rows, settings.seed))
    return encoder, replace(rows, features=features)


def _prepare_encoding_targets(plan: Plan, rows: Rows, seed: int) -> "Answers":
    """Return the standardised target columns and the inner folds that target encoding uses.

    A numeric target is clipped at its extreme quantiles, and classes become 0/1 columns. The rows
    of one group share a fold.
    """
    from etabli.data.encoders.target_means import Answers

    columns = {}
    for target in plan.targets:
        target_values = rows.targets[target.name]
        if not target.classes:
            columns[target.name] = target_values.clip(*target_values.quantile([0.005, 0.995]))
        commonest = target_values.value_counts().index if target.classes else []
        for label in [target.positive] if target.positive else commonest:
            columns[f"{target.name}_{label}"] = (
                (target_values == label).astype(float).where(target_values.notna())
            )
    table = pd.DataFrame(dict(list(columns.items())[:MOST_ANSWERS]))
    values = ((table - table.mean()) / table.std(ddof=0).replace(0, 1)).fillna(0).to_numpy()
    units = np.arange(len(rows)) if rows.groups is None else pd.factorize(rows.groups)[0]
    shuffled_units = np.random.default_rng([seed, 12]).permutation(units.max() + 1)
    return Answers(list(table), values, shuffled_units[units] % INNER_FOLDS)


def fit_stepped_encoder(
    plan: Plan, settings: Settings, rows: Rows, encoding: Sequence[Encoding] = ()
) -> tuple["SteppedEncoder", Rows]:
    """Fit `preprocess.steps` and then an encoder.

    Return them as one encoder, together with the rows as the steps transformed them.
    """
    from etabli.models.stepped_encoder import SteppedEncoder
    from etabli.models.steps import Steps

    steps = Steps(settings.preprocess.steps, settings.seed, plan.table.case)
    rows = replace(rows, features=rows.features[plan.features])
    features = steps.fit_transform(rows, _encode_target_for_steps(plan, rows), plan.feature_types)
    rows = replace(rows, features=features)
    encoder, rows = fit_model_encoder(plan, settings, rows, list(encoding), steps.types)
    return SteppedEncoder(steps, encoder), rows


def _encode_target_for_steps(plan: Plan, rows: Rows) -> pd.Series | pd.DataFrame | None:
    """Return the `y` that steps are fitted with, with classes coded as 0, 1, … as for an estimator.

    Return None for an unsupervised task, whose labels are only for scoring.
    """
    if plan.task not in SUPERVISED:
        return None
    table = rows.targets.copy()
    for target in (target for target in plan.targets if target.classes):
        codes = pd.Series(pd.Index(target.classes).get_indexer(table[target.name]))
        table[target.name] = codes.where(codes >= 0).array
    return table if plan.has_several_targets else table[plan.target.name]
