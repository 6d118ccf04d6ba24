"""`predict --uncertain`: the new rows that are most worth labelling next.

The most uncertain rows are grouped by k-means, and each group gives its most uncertain row. The
rows that are picked are then uncertain and unlike each other (Zhdanov, 2019).
"""

import warnings
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from etabli.core import layout
from etabli.core.errors import WrongCallError
from etabli.core.threads import one_thread
from etabli.data.audit.train_test import hash_row_values
from etabli.data.stored_table import iterate_batches
from etabli.engine.refit import open_labelled_rows
from etabli.models.anatomy import list_weighted_fits
from etabli.prediction.stored_model import StoredModel

CANDIDATES_PER_PICK, MOST_PICKS, MOST_DIMENSIONS = 5, 10_000, 100
USUAL_LEVEL, SEED = 0.8, 0


class Candidates(NamedTuple):
    """Rows that may be picked: what is to be written for each, and its typed features."""

    results: pd.DataFrame
    features: pd.DataFrame


def list_known_rows(stored: StoredModel) -> np.ndarray:
    """Return a hash of the features of each labelled row of the study, in training or the test."""
    study, features = stored.home or stored.study, stored.plan.features
    if not (study / layout.TRAIN).is_file():
        return np.empty(0, np.uint64)
    batches = iterate_batches(open_labelled_rows(study))
    return np.concatenate([hash_row_values(rows.reindex(columns=features)) for rows in batches])


def measure_uncertainty(stored: StoredModel, features: pd.DataFrame) -> np.ndarray:
    """Return each row's uncertainty: the mean over the targets, if there are several.

    For a class, it is 1 minus the lead of the likeliest class over the next. With two classes the
    lead is measured from the threshold. For a number, it is the width of the 80% interval.
    """
    plan, outputs = stored.plan, stored.outputs(features)
    if not plan.targets[0].classes:
        ends = np.array(list(stored.intervals(features, outputs, USUAL_LEVEL).values()))
        return np.asarray(np.prod(ends[1::2] - ends[::2], axis=0) ** (1 / len(plan.targets)))
    leads = []
    for index, target in enumerate(plan.targets):
        single = stored.of_target(index)
        columns = single.answers(outputs[plan.outputs_of(index)])
        if target.positive is None:
            ranked = np.sort([columns[f"probability_{label}"] for label in target.classes], axis=0)
            leads.append(ranked[-1] - ranked[-2])
        else:
            threshold = np.clip(single.choice.threshold or 0.5, 0.001, 0.999)
            excess = columns[f"probability_{target.positive}"] - threshold
            leads.append(np.maximum(excess / (1 - threshold), -excess / threshold))
    return np.asarray(1 - np.mean(leads, axis=0))


def pick_uncertain(stored: StoredModel, chunks: Iterable[Candidates], count: int) -> pd.DataFrame:
    """Return the results of `count` uncertain and varied rows, the most uncertain first.

    Only the best candidates so far are kept between chunks, so a file may be of any length.
    """
    stored.plan.require("uncertain")
    if not isinstance(count, int | np.integer) or not 1 <= count <= MOST_PICKS:
        raise WrongCallError(f"uncertain: write a whole number from 1 to {MOST_PICKS:,}.")
    results, features = pd.DataFrame(), pd.DataFrame()
    for chunk in (chunk for chunk in chunks if len(chunk.features)):
        measured = chunk.results.assign(uncertainty=measure_uncertainty(stored, chunk.features))
        results = pd.concat([results, measured], ignore_index=True)
        features = pd.concat([features, chunk.features], ignore_index=True)
        distinct = results[~pd.Series(hash_row_values(features)).duplicated()]
        kept = distinct.uncertainty.nlargest(CANDIDATES_PER_PICK * count).index
        results, features = results.loc[kept], features.loc[kept]
    if len(results) > count:
        results = results.iloc[_spread_picks(stored, features, count)]
    return results.reset_index(drop=True)


def _spread_picks(stored: StoredModel, features: pd.DataFrame, count: int) -> np.ndarray:
    """Return the places of the first row of each of `count` clusters of these rows, in order."""
    from sklearn.cluster import KMeans
    from sklearn.decomposition import TruncatedSVD
    from sklearn.exceptions import ConvergenceWarning

    # The widest encoding keeps the most of a text.
    encoder = max(
        (fit.encoder for fit, _ in list_weighted_fits(stored.model)), key=lambda one: one.width
    )
    with one_thread(), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        matrix = encoder.transform(features)
        if min(matrix.shape) > MOST_DIMENSIONS:
            matrix = TruncatedSVD(MOST_DIMENSIONS, random_state=SEED).fit_transform(matrix)
        clusters = KMeans(count, n_init=1, random_state=SEED).fit_predict(matrix)
    # Rows that are encoded alike may leave clusters empty, and the next rows fill those places.
    is_repeat = pd.Series(clusters).duplicated().to_numpy()
    return np.sort(np.argsort(is_repeat, kind="stable")[:count])
