"""`preprocess.text`, once for all the models and folds. A frozen encoder learns from no row."""

import numpy as np
import pandas as pd

from etabli.core import layout
from etabli.core.custom_code import in_study
from etabli.core.errors import EtabliError
from etabli.core.hub import is_commit
from etabli.core.terminal import progress
from etabli.data.encoders.meanings import SentenceEncoder, keep, not_kept
from etabli.data.plan import Plan
from etabli.execution.local import Workers
from etabli.settings.sections import Settings

TEXTS_AT_ONCE = 50


def embed_texts(rows: pd.DataFrame, plan: Plan, settings: Settings) -> None:
    encoder = SentenceEncoder.named(name := str(settings.preprocess.text))
    if (folder := in_study(name)).is_dir():
        if not folder.resolve().is_relative_to(in_study(layout.CUSTOM.name)):
            raise EtabliError(
                "preprocess.text: copy the folder into custom/, where DVC sees it change."
            )
    elif not is_commit(name.partition("@")[2]):
        raise EtabliError(
            f"preprocess.text: pin it to a commit, which can't move. Write {'@'.join(encoder)}."
        )
    columns = [rows[one].dropna() for one, type_ in plan.feature_types.items() if type_ == "text"]
    texts = sorted({"", *(text for column in columns for text in column.unique())})
    new = not_kept(encoder, texts)
    if not new or not in_study(layout.SCRATCH).is_dir():
        return
    parts = [new[at : at + TEXTS_AT_ONCE] for at in range(0, len(new), TEXTS_AT_ONCE)]
    with Workers(encoder, min(settings.compute.jobs, len(parts))) as workers:
        done = progress(workers.map(_vectors, parts), len(parts), "Embedding text")
        vectors = [vector for part in done for vector in part]
    keep(encoder, texts, dict(zip(new, vectors, strict=True)))


def _vectors(encoder: SentenceEncoder, texts: list[str]) -> list[np.ndarray]:
    return list(map(encoder.vector, texts))
