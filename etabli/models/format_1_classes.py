"""Classes that load format 1 pickles whose state differs from that of the current classes.

Each object turns into an instance of the current class when it is unpickled.
"""

from typing import Any

from etabli.data.encoders.columns import ColumnEncoder
from etabli.data.media.encoder import MediaEncoder
from etabli.models import fitted
from etabli.models.reduced_encoder import ReducedEncoder


def _convert_in_place(old: object, new: object) -> None:
    """Give `old` the class and the attributes of `new`, in place."""
    old.__class__, old.__dict__ = type(new), vars(new)


class Format1Encoder(ColumnEncoder):
    """An encoder of format 1, which loads as a `ColumnEncoder` or a `MediaEncoder`."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        _convert_in_place(self, _restore_encoder(state))


def _restore_encoder(state: dict[str, Any]) -> ColumnEncoder:
    """Build the current encoder from the pickled state of a format 1 encoder."""
    types, media = state["types"], state.pop("media")
    encoder = MediaEncoder(types, media) if media else ColumnEncoder(types)
    encoder.__dict__ |= state
    return encoder


class Format1ReducedEncoder(ReducedEncoder):
    """An encoder with a reducer, of format 1, which loads as a `ReducedEncoder`."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Split the state, which holds both the encoder's attributes and the reducer."""
        reducer, components = state.pop("reducer"), state.pop("components_", None)
        _convert_in_place(self, ReducedEncoder(_restore_encoder(state), reducer))
        if components:
            self.components_ = components


class Format1FittedClassifier(fitted.FittedClassifier):
    """A classifier of format 1, which loads as a `FittedClassifier`."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        _convert_in_place(self, fitted.FittedClassifier(seen_classes=state.pop("learnt"), **state))
