"""Pickled classes of format 1 whose arguments or state have changed. Each turns into today's."""

from typing import Any

from etabli.data.encoders.columns import ColumnEncoder
from etabli.data.media.encoder import MediaEncoder
from etabli.models import fitted
from etabli.models.encoder_factory import make_encoder
from etabli.models.reduced_encoder import ReducedEncoder


def _become(old: object, new: object) -> None:
    old.__class__, old.__dict__ = type(new), vars(new)


class Format1Encoder(ColumnEncoder):
    def __init__(self, types: Any, settings: Any, media: Any = None) -> None:
        options = settings.model_dump(include={"scale", "max_categories", "max_words"})
        self.__setstate__({"types": types, "media": media} | options)

    def __setstate__(self, state: dict[str, Any]) -> None:
        _become(self, _encoder_with(state))


def _encoder_with(state: dict[str, Any]) -> ColumnEncoder:
    types, media = state["types"], state.pop("media")
    encoder = MediaEncoder(types, media) if media else ColumnEncoder(types)
    encoder.__dict__ |= state
    return encoder


class Format1ReducedEncoder(ReducedEncoder):
    def __init__(self, plan: Any, settings: Any, model: Any) -> None:
        _become(self, make_encoder(plan, settings, model))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """It was the encoder itself, with a reducer added."""
        reducer, components = state.pop("reducer"), state.pop("components_", None)
        _become(self, ReducedEncoder(_encoder_with(state), reducer))
        if components:
            self.components_ = components


class Format1FittedClassifier(fitted.FittedClassifier):
    def __init__(
        self, encoder: Any, estimator: Any, needs_dense: bool = False, *, learnt: Any, classes: int
    ) -> None:
        given = encoder, estimator, needs_dense
        _become(self, fitted.FittedClassifier(*given, seen_classes=learnt, classes=classes))

    def __setstate__(self, state: dict[str, Any]) -> None:
        Format1FittedClassifier.__init__(self, **state)
