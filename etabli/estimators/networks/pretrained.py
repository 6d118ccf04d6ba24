"""What a pretrained model makes of images and of texts."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from etabli.core.errors import EtabliError
from etabli.core.feature_cache import cached
from etabli.core.hub import loaded, sentence_vectors
from etabli.core.terminal import progress

IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
USUAL_SIDE = 224
TEXTS_AT_ONCE = 64


def image_network(source: str, revision: str | None, side: int | None) -> Any:
    """Takes pixels from 0 to 255. It resizes and scales them itself, which spares torchvision."""
    from torch import nn

    from etabli.estimators.networks.modules import Pooled, Reshape, Standardise

    model = loaded("AutoModel", source, revision)
    if model.main_input_name != "pixel_values":
        raise EtabliError(f"{source} is no model of images.")
    from transformers.utils import cached_file

    file = cached_file(
        source,
        "preprocessor_config.json",
        revision=revision,
        _raise_exceptions_for_missing_entries=False,
    )
    stated = IMAGENET | (json.loads(Path(file).read_bytes()) if file else {})
    channels, side = (
        getattr(model.config, "num_channels", 3),
        side or _usual_side(model),
    )
    mean, spread = (255 * np.array(stated[key][:channels]) for key in IMAGENET)
    return nn.Sequential(Reshape((channels, side, side)), Standardise(mean, spread), Pooled(model))


def _usual_side(model: Any) -> int:
    """Its own, but no more than the usual one: time grows with the square."""
    own = getattr(model.config, "image_size", USUAL_SIDE)
    own = own if isinstance(own, int) else own[0]
    return int(min(own, USUAL_SIDE))


def embed(texts: list[str], source: str, revision: str | None) -> np.ndarray:
    def compute(indices: list[int]) -> np.ndarray:
        order, vectors = np.argsort([len(texts[index]) for index in indices], kind="stable"), []
        starts = range(0, len(order), TEXTS_AT_ONCE)
        for start in progress(starts, len(starts), "Embedding text"):
            batch = [texts[indices[one]] for one in order[start : start + TEXTS_AT_ONCE]]
            vectors.append(sentence_vectors(batch, source, revision))
        return np.asarray(np.concatenate(vectors)[np.argsort(order)])

    return cached(f"{Path(source).name}@{revision}", [text.encode() for text in texts], compute)
