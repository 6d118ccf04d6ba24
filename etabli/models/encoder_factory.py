"""The encoder that a study's settings ask for."""

from typing import TYPE_CHECKING

from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.models.capabilities import fit_params
from etabli.models.factory import build, kind_of, params_of
from etabli.settings.sections import ModelSettings, Settings

if TYPE_CHECKING:
    from etabli.data.encoders.base import Encoder


def reducer_of(settings: Settings) -> ModelSettings | None:
    reduce = settings.preprocess.reduce
    return None if reduce is None else ModelSettings(kind=reduce.kind, params=reduce.params)


def make_encoder(plan: Plan, settings: Settings, reducer: ModelSettings | None) -> "Encoder":
    encoder: Encoder = plan.modality.encoder(plan.feature_types, settings.preprocess)
    if reducer is None:
        return encoder
    from etabli.models.reduced_encoder import ReducedEncoder

    path = kind_of(reducer, "reduction").estimators["reduction"]
    supplied = {"random_state": settings.seed, "device": settings.compute.device}
    return ReducedEncoder(encoder, build(path, params_of(reducer, "reduction"), supplied))


def fit_encoder(plan: Plan, settings: Settings, rows: Rows) -> "Encoder":
    encoder = make_encoder(plan, settings, reducer_of(settings))
    return encoder.fit(rows.features, **fit_params(encoder, rows))
