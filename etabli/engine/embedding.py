"""Embedding texts with the model in `preprocess.text`, once for all models and folds.

This causes no leakage, because the pretrained encoder is frozen and learns from no row.
"""

import numpy as np
import pandas as pd

from etabli.core import layout
from etabli.core.custom_code import path_in_study
from etabli.core.errors import EtabliError
from etabli.core.hub import is_commit
from etabli.core.terminal import progress
from etabli.data.encoders.meanings import SentenceEncoder, cache_embeddings, list_uncached_texts
from etabli.data.plan import Plan
from etabli.execution.local import Workers
from etabli.settings.sections import Settings

TEXTS_AT_ONCE = 50


def embed_texts(rows: pd.DataFrame, plan: Plan, settings: Settings) -> None:
    """Embed the distinct texts of the text features, and cache the vectors in the scratch folder.

    Raises an error unless the encoder is a folder in custom/ or is pinned to a commit. Nothing is
    embedded if all the texts are cached already, or if there is no scratch folder.
    """
    encoder = SentenceEncoder.named(name := str(settings.preprocess.text))
    if (folder := path_in_study(name)).is_dir():
        if not folder.resolve().is_relative_to(path_in_study(layout.CUSTOM.name)):
            raise EtabliError(
                "preprocess.text: DVC would not see this folder change, so "
                "copy the folder into custom/, and write its new path."
            )
    elif not is_commit(name.partition("@")[2]):
        raise EtabliError(
            "preprocess.text: this model could change without notice, so pin it to a commit. "
            f"Write {'@'.join(encoder)}."
        )
    columns = [
        rows[feature].dropna() for feature, type_ in plan.feature_types.items() if type_ == "text"
    ]
    texts = sorted({"", *(text for column in columns for text in column.unique())})
    uncached = list_uncached_texts(encoder, texts)
    if not uncached or not path_in_study(layout.SCRATCH).is_dir():
        return
    batches = [
        uncached[start : start + TEXTS_AT_ONCE] for start in range(0, len(uncached), TEXTS_AT_ONCE)
    ]
    with Workers(encoder, min(settings.compute.jobs, len(batches))) as workers:
        embedded_batches = progress(
            workers.map(_embed_batch, batches), len(batches), "Embedding text"
        )
        vectors = [vector for batch in embedded_batches for vector in batch]
    cache_embeddings(encoder, texts, dict(zip(uncached, vectors, strict=True)))


def _embed_batch(encoder: SentenceEncoder, texts: list[str]) -> list[np.ndarray]:
    """Return the embedding of each text. This runs in a worker."""
    return list(map(encoder.vector, texts))
