"""Checks for models that contain training rows, since sharing such a model shares those rows."""

import inspect
from collections.abc import Iterable

from etabli.compatibility.names import current_path
from etabli.core.custom_code import import_object
from etabli.data.graphs.structure import STRUCTURES
from etabli.data.plan import Plan
from etabli.models.catalogue import CATALOGUE

# Import paths whose fitted objects hold only parameters. Any other class may keep training rows.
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
    """Tell whether every model of this plan contains data, whatever its kind.

    A forecaster contains the history of its series, and a model of graphs keeps graphs for its
    explanations.
    """
    has_graphs = any(type_ in (*STRUCTURES, "node") for type_ in plan.feature_types.values())
    return bool(plan.carried_columns) or has_graphs


def may_hold_rows(kinds: Iterable[str]) -> bool:
    """Tell whether any of these kinds or import paths keeps rows, or is not known to keep none."""
    return any(map(_may_hold_rows, kinds))


def _may_hold_rows(kind: str) -> bool:
    """Tell whether one kind or import path may keep rows. A plain function keeps none."""
    if kind in CATALOGUE:
        return CATALOGUE[kind].holds_rows
    kind = current_path(kind)
    if kind.startswith(WITHOUT_ROWS):
        return False
    matching_kinds = [entry for entry in CATALOGUE.values() if kind in entry.estimators.values()]
    return (
        any(entry.holds_rows for entry in matching_kinds)
        if matching_kinds
        else not inspect.isfunction(import_object(kind))
    )
