"""Pretrained models from Hugging Face or from a folder."""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from etabli.core.errors import EtabliError
from etabli.core.feature_cache import cached
from etabli.core.terminal import progress

INSTALL = 'pip install ".[pretrained]"'
IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
USUAL_SIDE = 224
TEXTS_AT_ONCE, MOST_TOKENS = 64, 256


def require_transformers() -> None:
    if find_spec("transformers") is None:
        raise EtabliError(f"pretrained models need an extra. In Établi's clone, run: {INSTALL}")


def _loaded(factory: str, source: str, revision: str | None) -> Any:
    require_transformers()
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # Weights may be stored in half precision, which a CPU lacks and NumPy can't take.
    options = {"use_safetensors": True, "dtype": "float32"} if factory == "AutoModel" else {}
    try:
        return getattr(transformers, factory).from_pretrained(source, revision=revision, **options)
    except (OSError, ValueError) as error:
        raise EtabliError(f"can't load {source}: {str(error).splitlines()[0]}") from None


def latest_revision(source: str) -> str:
    """The commit that a model's main branch is at."""
    require_transformers()
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(source, "config.json")).parent.name
    except Exception as error:  # the client's errors share no base
        raise EtabliError(
            f"{source!r} is neither a folder nor a model on Hugging Face ({type(error).__name__})."
        ) from None


def image_network(source: str, revision: str | None, side: int | None) -> Any:
    """Takes pixels from 0 to 255. It resizes and scales them itself, which spares torchvision."""
    from torch import nn

    from etabli.estimators.networks.modules import Pooled, Reshape, Standardise

    model = _loaded("AutoModel", source, revision)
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


@cache
def _text_model(source: str, revision: str | None) -> tuple[Any, Any]:
    return _loaded("AutoTokenizer", source, revision), _loaded("AutoModel", source, revision).eval()


def embed(texts: list[str], source: str, revision: str | None) -> np.ndarray:
    """Each text's mean token at unit length, as sentence-transformers models expect."""

    def compute(indices: list[int]) -> np.ndarray:
        import torch

        from etabli.estimators.networks import loop

        tokenizer, model = _text_model(source, revision)
        order, vectors = np.argsort([len(texts[index]) for index in indices], kind="stable"), []
        starts = range(0, len(order), TEXTS_AT_ONCE)
        with loop.seeded(0), torch.no_grad():
            for start in progress(starts, len(starts), "Embedding text"):
                batch = [texts[indices[one]] for one in order[start : start + TEXTS_AT_ONCE]]
                tokens = tokenizer(
                    batch,
                    padding=True,
                    truncation=True,
                    max_length=MOST_TOKENS,
                    return_tensors="pt",
                )
                summed = (
                    model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]
                ).sum(1)
                vectors.append(torch.nn.functional.normalize(summed).numpy())
        return np.asarray(np.concatenate(vectors)[np.argsort(order)])

    return cached(f"{Path(source).name}@{revision}", [text.encode() for text in texts], compute)
