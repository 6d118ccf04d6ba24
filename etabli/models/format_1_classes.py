"""Pickled classes of format 1 whose state has changed. Each turns into today's."""

from typing import Any

from etabli.data.encoders.columns import ColumnEncoder
from etabli.data.media.encoder import MediaEncoder
from etabli.models import fitted
from etabli.models.reduced_encoder import ReducedEncoder


def _become(old: object, new: object) -> None:
    old.__class__, old.__dict__ = type(new), vars(new)


class Format1Encoder(ColumnEncoder):
    def __setstate__(self, state: dict[str, Any]) -> None:
        _become(self, _encoder_with(state))


def _encoder_with(state: dict[str, Any]) -> ColumnEncoder:
    types, media = state["types"], state.pop("media")
    encoder = MediaEncoder(types, media) if media else ColumnEncoder(types)
    encoder.__dict__ |= state
    return encoder


class Format1ReducedEncoder(ReducedEncoder):
    def __setstate__(self, state: dict[str, Any]) -> None:
        """It was the encoder itself, with a reducer added."""
        reducer, components = state.pop("reducer"), state.pop("components_", None)
        _become(self, ReducedEncoder(_encoder_with(state), reducer))
        if components:
            self.components_ = components


class Format1FittedClassifier(fitted.FittedClassifier):
    def __setstate__(self, state: dict[str, Any]) -> None:
        _become(self, fitted.FittedClassifier(seen_classes=state.pop("learnt"), **state))
