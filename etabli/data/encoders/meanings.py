"""`preprocess.text`: what a pretrained sentence encoder makes of a text, beside its words.

Each text is embedded alone, since a batch sways the last digits. So a vector is the same whether
it is computed or found, and whichever rows come with it.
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
from etabli.core.custom_code import in_study
from etabli.core.errors import located
from etabli.core.files import replacing
from etabli.core.fingerprints import digest, files_in
from etabli.data.encoders.blocks import TextBlock

KEPT = layout.SCRATCH / "embeddings.npz"
MOST_REMEMBERED = 50_000  # of new texts, which each member of an ensemble asks for in turn


class SentenceEncoder(NamedTuple):
    source: str
    version: str  # a commit on Hugging Face, or the digest of a folder

    @classmethod
    @cache
    def on_the_hub(cls, name: str) -> Self:
        source, _, revision = name.partition("@")
        return cls(source, hub.commit_of(source, revision or None))

    @classmethod
    def named(cls, name: str) -> Self:
        with located("preprocess.text"):
            hub.require_transformers()
            if not (folder := in_study(name)).is_dir():
                return cls.on_the_hub(name)
            return cls(name, digest(files_in(folder)))

    def key(self, text: str) -> str:
        return hashlib.sha256(f"{self.version} {text}".encode(errors="replace")).hexdigest()[:32]

    def vector(self, text: str) -> np.ndarray:
        found = _kept(in_study(KEPT).absolute()).get(self.key(text))
        return _computed(self, text) if found is None else found


@lru_cache(MOST_REMEMBERED)
def _computed(encoder: SentenceEncoder, text: str) -> np.ndarray:
    folder = in_study(encoder.source)
    where = (str(folder), None) if folder.is_dir() else encoder
    with located("preprocess.text"):
        return np.asarray(hub.sentence_vectors([text], *where)[0])


@lru_cache(1)
def _kept(file: Path) -> dict[str, np.ndarray]:
    if not file.exists():
        return {}
    with np.load(file) as saved:
        return dict(zip(saved["keys"].tolist(), saved["vectors"], strict=True))


def not_kept(encoder: SentenceEncoder, texts: Iterable[str]) -> list[str]:
    return [text for text in texts if encoder.key(text) not in _kept(in_study(KEPT).absolute())]


def keep(encoder: SentenceEncoder, texts: list[str], new: dict[str, np.ndarray]) -> None:
    """These and no others, for later stages and runs. It is no output, and may be deleted."""
    vectors = [new[text] if text in new else encoder.vector(text) for text in texts]
    with replacing(in_study(KEPT)) as scratch, scratch.open("wb") as file:
        np.savez(file, keys=list(map(encoder.key, texts)), vectors=vectors)
    _kept.cache_clear()


class MeaningBlock(TextBlock):
    def __init__(self, column: pd.Series, most: int, model: str) -> None:
        super().__init__(column, most)
        self.encoder = SentenceEncoder.named(model)
        self.width = len(self.encoder.vector(""))
        self.likelihood = self.likelihood + ["gaussian"] * self.width

    @property
    def suffixes(self) -> list[str]:
        return [*super().suffixes, *(f"_meaning_{n + 1}" for n in range(self.width))]

    def transform(self, column: pd.Series) -> Any:
        codes, texts = pd.factorize(column.fillna(""))
        vectors = np.array(list(map(self.encoder.vector, texts))).reshape(-1, self.width)
        parts = super().transform(column), vectors[codes]
        return sparse.hstack(list(map(sparse.csr_matrix, parts)), format="csr")
