"""Embeddings of texts from the pretrained sentence encoder that `preprocess.text` names.

Each text is embedded alone, since batching changes the last digits. So a vector is the same whether
it is computed or read from the cache, and whichever rows come with it.
"""

import hashlib
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from etabli.core import hub, layout
from etabli.core.custom_code import path_in_study
from etabli.core.errors import prefix_errors
from etabli.core.files import write_atomically
from etabli.core.fingerprints import digest, files_in
from etabli.data.encoders.blocks import TextBlock

KEPT = layout.SCRATCH / "embeddings.npz"
# Embeddings of new texts are cached in memory, since every member of an ensemble asks for them.
MOST_REMEMBERED = 50_000


class SentenceEncoder(NamedTuple):
    """A pretrained sentence encoder, identified by its source and its exact version."""

    source: str
    version: str  # A commit on Hugging Face, or the digest of a folder.

    @classmethod
    @cache
    def on_the_hub(cls, name: str) -> Self:
        """Return the Hugging Face encoder `name` or `name@revision`, pinned to its commit."""
        source, _, revision = name.partition("@")
        return cls(source, hub.commit_of(source, revision or None))

    @classmethod
    def named(cls, name: str) -> Self:
        """Return the encoder in the study's folder `name`, or else the one on Hugging Face."""
        with prefix_errors("preprocess.text"):
            hub.require_transformers()
            if not (folder := path_in_study(name)).is_dir():
                return cls.on_the_hub(name)
            return cls(name, digest(files_in(folder)))

    def key(self, text: str) -> str:
        """Return the cache key of a text's embedding under this version of the encoder."""
        return hashlib.sha256(f"{self.version} {text}".encode(errors="replace")).hexdigest()[:32]

    def vector(self, text: str) -> np.ndarray:
        """Return the embedding of a text, from the study's cache if it is there."""
        cached = _load_cached_embeddings(path_in_study(KEPT).absolute()).get(self.key(text))
        return _compute_embedding(self, text) if cached is None else cached


@lru_cache(MOST_REMEMBERED)
def _compute_embedding(encoder: SentenceEncoder, text: str) -> np.ndarray:
    """Run the encoder on one text and return its embedding."""
    folder = path_in_study(encoder.source)
    location = (str(folder), None) if folder.is_dir() else encoder
    with prefix_errors("preprocess.text"):
        return np.asarray(hub.sentence_vectors([text], *location)[0])


@lru_cache(1)
def _load_cached_embeddings(file: Path) -> dict[str, np.ndarray]:
    """Read the cached embeddings by key. The result is empty if the file does not exist."""
    if not file.exists():
        return {}
    with np.load(file) as saved:
        return dict(zip(saved["keys"].tolist(), saved["vectors"], strict=True))


def list_uncached_texts(encoder: SentenceEncoder, texts: Iterable[str]) -> list[str]:
    """List the texts whose embeddings are not in the study's cache."""
    return [
        text
        for text in texts
        if encoder.key(text) not in _load_cached_embeddings(path_in_study(KEPT).absolute())
    ]


def cache_embeddings(
    encoder: SentenceEncoder, texts: list[str], new: dict[str, np.ndarray]
) -> None:
    """Replace the study's cache with the embeddings of `texts`, for later stages and runs.

    `new` holds the embeddings that were just computed. The cache is not an output of any stage, and
    may be deleted.
    """
    vectors = [new[text] if text in new else encoder.vector(text) for text in texts]
    with write_atomically(path_in_study(KEPT)) as scratch, scratch.open("wb") as file:
        np.savez(file, keys=list(map(encoder.key, texts)), vectors=vectors)
    _load_cached_embeddings.cache_clear()


class MeaningBlock(TextBlock):
    """A text block that outputs the text's embedding after the TF-IDF of its words."""

    def __init__(self, column: pd.Series, most: int, model: str) -> None:
        super().__init__(column, most)
        self.encoder = SentenceEncoder.named(model)
        self.width = len(self.encoder.vector(""))
        self.likelihood = self.likelihood + ["gaussian"] * self.width

    @property
    def suffixes(self) -> list[str]:
        """Return the name suffixes of the words, then of the embedding's dimensions."""
        return [*super().suffixes, *(f"_meaning_{index + 1}" for index in range(self.width))]

    def transform(self, column: pd.Series) -> Any:
        """Return a sparse matrix with the TF-IDF of each text, followed by its embedding."""
        codes, texts = pd.factorize(column.fillna(""))
        vectors = np.array(list(map(self.encoder.vector, texts))).reshape(-1, self.width)
        parts = super().transform(column), vectors[codes]
        return sparse.hstack(list(map(sparse.csr_matrix, parts)), format="csr")
