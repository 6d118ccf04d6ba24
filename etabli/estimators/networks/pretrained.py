"""Features of images and of texts, from pretrained models."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from etabli.core.errors import EtabliError
from etabli.core.feature_cache import cached_features
from etabli.core.hub import load_pretrained, sentence_vectors
from etabli.core.terminal import progress

IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
USUAL_SIDE = 224
TEXTS_AT_ONCE = 64


def load_image_network(source: str, revision: str | None, side: int | None) -> Any:
    """Load a pretrained model as a network from images (pixels from 0 to 255) to vectors.

    The network resizes and normalises the images itself, so torchvision is not needed.
    """
    from torch import nn

    from etabli.estimators.networks.modules import Pooled, Reshape, Standardise

    model = load_pretrained("AutoModel", source, revision)
    if model.main_input_name != "pixel_values":
        raise EtabliError(
            f"{source} is not an image model. Set source to a model that takes images."
        )
    from transformers.utils import cached_file

    file = cached_file(
        source,
        "preprocessor_config.json",
        revision=revision,
        _raise_exceptions_for_missing_entries=False,
    )
    preprocessing = IMAGENET | (json.loads(Path(file).read_bytes()) if file else {})
    channels, side = (
        getattr(model.config, "num_channels", 3),
        side or _choose_image_side(model),
    )
    mean, spread = (255 * np.array(preprocessing[key][:channels]) for key in IMAGENET)
    return nn.Sequential(Reshape((channels, side, side)), Standardise(mean, spread), Pooled(model))


def _choose_image_side(model: Any) -> int:
    """Return the model's own image size, up to 224, because the time grows with its square."""
    size = getattr(model.config, "image_size", USUAL_SIDE)
    size = size if isinstance(size, int) else size[0]
    return int(min(size, USUAL_SIDE))


def embed(texts: list[str], source: str, revision: str | None) -> np.ndarray:
    """Return a sentence embedding for each text, using the feature cache where possible."""

    def compute(indices: list[int]) -> np.ndarray:
        """Embed the texts at these indices, in batches of texts of similar length."""
        order, vectors = np.argsort([len(texts[index]) for index in indices], kind="stable"), []
        starts = range(0, len(order), TEXTS_AT_ONCE)
        for start in progress(starts, len(starts), "Embedding text"):
            batch = [texts[indices[position]] for position in order[start : start + TEXTS_AT_ONCE]]
            vectors.append(sentence_vectors(batch, source, revision))
        return np.asarray(np.concatenate(vectors)[np.argsort(order)])

    return cached_features(
        f"{Path(source).name}@{revision}", [text.encode() for text in texts], compute
    )
