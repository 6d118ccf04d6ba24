"""Which models are made of their training rows, so that passing one on passes those on."""

import inspect
from collections.abc import Iterable

from etabli.core.custom_code import imported
from etabli.data.graphs.structure import STRUCTURES
from etabli.data.plan import Plan
from etabli.models.catalogue import CATALOGUE

# Import paths whose fitted objects hold only parameters. Any other class may keep what it is given.
WITHOUT_ROWS = (
    "lightgbm.",
    "xgboost.",
    "sklearn.cluster.KMeans",
    "sklearn.cluster.MiniBatchKMeans",
    "sklearn.decomposition.NMF",
    "sklearn.decomposition.PCA",
    "sklearn.decomposition.TruncatedSVD",
    "sklearn.discriminant_analysis.",
    "sklearn.dummy.",
    "sklearn.ensemble.",
    "sklearn.feature_extraction.",
    "sklearn.feature_selection.",
    "sklearn.impute.SimpleImputer",
    "sklearn.linear_model.",
    "sklearn.mixture.",
    "sklearn.naive_bayes.",
    "sklearn.neural_network.",
    "sklearn.preprocessing.",
    "sklearn.svm.Linear",
    "sklearn.tree.",
)


def data_travels_with_models(plan: Plan) -> bool:
    """Tell whether every model carries rows: a series' history, or graphs to explain with."""
    has_graphs = any(type_ in (*STRUCTURES, "node") for type_ in plan.feature_types.values())
    return bool(plan.carried_columns) or has_graphs


def may_hold_rows(kinds: Iterable[str]) -> bool:
    """Tell whether any of these kinds or import paths keeps rows, or is not known to keep none."""
    return any(map(_may_hold_rows, kinds))


def _may_hold_rows(kind: str) -> bool:
    if kind in CATALOGUE:
        return CATALOGUE[kind].holds_rows
    if kind.startswith(WITHOUT_ROWS):
        return False
    ours = [known for known in CATALOGUE.values() if kind in known.estimators.values()]
    return (
        any(known.holds_rows for known in ours) if ours else not inspect.isfunction(imported(kind))
    )
