"""A profile of the training data: distributions, missing values and links to the target."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from etabli.core.phrases import format_value
from etabli.data.free_form import FREE_FORM, measure_cell_sizes
from etabli.data.partition import sample_indices
from etabli.data.plan import Plan
from etabli.data.rows import Rows
from etabli.data.tables.columns.tags import JOINER
from etabli.data.tag_targets import ANSWERS
from etabli.data.value_bands import MISSING
from etabli.settings.sections import ColumnType

MOST_ROWS, MOST_COLUMNS, MOST_BANDS, MOST_CLASSES = 50_000, 200, 10, 6
FEWEST_NAMED_ROWS = 5  # A rarer category, or a mean of fewer rows, could identify a row.
MOST_TARGETS = 20
OTHERS, NO_TAG = "(others)", "(none)"


def profile_training_rows(
    training: Rows, plan: Plan, seed: int, by_importance: Iterable[str] = ()
) -> dict[str, Any] | None:
    """Summarise the targets and features of a sample of the training rows, for the report.

    Each column is cut into bands, with the share of rows and the mean target in each. Return None
    if there is no column to describe. If there are too many features, those that come first in
    `by_importance` are kept.
    """
    features = plan.features if plan.modality.has_columns else []
    features = [name for name in features if name not in plan.modality.id_columns]
    if len(features) > MOST_COLUMNS:
        ranks = {name: rank for rank, name in enumerate(by_importance)}
        features.sort(key=lambda name: ranks.get(name, len(ranks)))
    targets = plan.table.targets[:MOST_TARGETS]
    if not (names := [*targets, *features[:MOST_COLUMNS]]):
        return None
    rows = training[sample_indices(len(training), MOST_ROWS, seed)]
    target, columns = _encode_first_target(rows, plan) if features else None, {}
    for name in names:
        column, schema_column = _get_column(rows, plan, name), plan.table.columns[name]
        columns[name] = {
            "type": schema_column.type,
            "unit": schema_column.unit,
            "gaps": column.isna().mean(),
        }
        if schema_column.type in FREE_FORM:
            columns[name]["sized_by"] = FREE_FORM[schema_column.type]
        target_to_average = None if name in targets else target
        columns[name] |= _describe_bands(
            _assign_bands(column, schema_column.held_as), len(column), target_to_average
        )
    return {
        "rows": len(rows),
        "left_out": len(features[MOST_COLUMNS:]),
        "targets": targets,
        "tied_to": plan.targets[0].name if plan.targets else None,
        "means_of": [] if target is None else list(target),
        "is_share": bool(plan.targets) and rows.targets.iloc[:, 0].dtype.kind != "f",
        "columns": columns,
    }


def _get_column(rows: Rows, plan: Plan, name: str) -> pd.Series:
    """Return the named column, indexed by position. A multi-label target gives its joined tags."""
    if not plan.table.tags or name not in plan.table.targets:
        return rows.column(name).reset_index(drop=True)
    tags = np.array([tag.replace(JOINER, "/") for tag in rows.targets], object)
    has_tag = (rows.targets == ANSWERS[1]).to_numpy()
    return pd.Series(
        [JOINER.join(tags[row_has_tag]) or NO_TAG for row_has_tag in has_tag], dtype="str"
    )


def _encode_first_target(rows: Rows, plan: Plan) -> pd.DataFrame | None:
    """Return the first target as numbers to average, or None if there is none or it is a date.

    A classification target gives a 0/1 column for the positive class, or else one for each of the
    commonest classes.
    """
    if not plan.targets or (column := rows.targets.iloc[:, 0]).dtype.kind == "M":
        return None
    column = column.reset_index(drop=True)
    if column.dtype.kind == "f":
        return column.to_frame()
    positive = plan.targets[0].positive
    labels = [positive] if positive else column.value_counts().index[:MOST_CLASSES]
    shares = {label: (column == label).where(column.notna()) for label in labels}
    return pd.DataFrame(shares, dtype=float)


def _assign_bands(column: pd.Series, type_: ColumnType) -> pd.Series:
    """Return each row's band, as an ordered categorical with a band for missing values.

    Rare categories are pooled. In a column of tags, a row appears once for each of its tags.
    """
    if type_ == "tags":
        column = column.astype("str").str.split(JOINER, regex=False).explode().astype("str")
    if column.dtype.kind in "fM" or type_ in FREE_FORM:
        bands = _bin_values(measure_cell_sizes(column, type_))
    else:
        counts = column.value_counts()
        named = list(counts.index[counts >= FEWEST_NAMED_ROWS][:MOST_BANDS])
        pooled = column.where(column.isin(named) | column.isna(), OTHERS)
        bands = pooled.astype(pd.CategoricalDtype(list(dict.fromkeys([*named, OTHERS]))))
    if MISSING not in bands.cat.categories:
        bands = bands.cat.add_categories(MISSING)
    return bands.fillna(MISSING)


def _bin_values(column: pd.Series) -> pd.Series:
    """Bin numbers into ranges of equal, round width, and dates into calendar periods.

    The first and last ranges are open, to take the few extreme values. If there are few distinct
    numbers, each is a bin of its own, unless it is rare.
    """
    known = column.dropna()
    if column.dtype.kind == "M":
        spans = (known.dt.to_period(unit) for unit in "hDMQY")
        unit = next((span.dt.freq for span in spans if span.nunique() <= MOST_BANDS), None)
        if unit is None:
            return _bin_values(column.dt.year.astype(float))
        periods = column.dt.to_period(unit).astype("category")
        return _pool_rare_bins(periods.cat.rename_categories(str))
    if known.nunique() <= MOST_BANDS:
        exact = column.astype("category").cat.rename_categories(_format_distinct_values(known))
        return _pool_rare_bins(exact)
    low, high = known.quantile([0.01, 0.99])
    low, high = (low, high) if high > low else (known.min(), known.max())
    power = 10 ** np.floor(np.log10((high - low) / MOST_BANDS))
    step = next(
        factor * power for factor in (1, 2, 5, 10) if (high - low) / (factor * power) <= MOST_BANDS
    )
    cuts = step * np.arange(np.floor(low / step) + 1, np.ceil(high / step))
    cut_names = [format_value(cut + 0.0) for cut in cuts]
    names = [
        f"under {cut_names[0]}",
        *(f"{lower} to {upper}" for lower, upper in pairwise(cut_names)),
        f"{cut_names[-1]} or more",
    ]
    codes = pd.cut(column, [-np.inf, *cuts, np.inf], right=False, labels=names, ordered=False)
    return codes.cat.set_categories(list(dict.fromkeys(names)))


def _pool_rare_bins(bins: pd.Series) -> pd.Series:
    """Merge the bins of very few rows into one, since their names would quote those rows' cells."""
    counts = bins.value_counts()
    rare = counts.index[counts < FEWEST_NAMED_ROWS].tolist()
    named = [name for name in bins.cat.categories if name not in rare]
    return bins.cat.set_categories([*named, OTHERS]).mask(bins.isin(rare), OTHERS)


def _format_distinct_values(known: pd.Series) -> list[str]:
    """Format the sorted distinct numbers, with all their digits if two would look the same."""
    values = np.unique(known)
    texts = list(map(format_value, values))
    return texts if len(set(texts)) == len(texts) else [repr(float(value)) for value in values]


def _describe_bands(bands: pd.Series, rows: int, target: pd.DataFrame | None) -> dict[str, Any]:
    """Return each band's share of the rows and its mean target. A small band's mean is NaN."""
    sizes = bands.value_counts(sort=False)
    sizes = sizes[(sizes > 0) | ~sizes.index.isin([MISSING, OTHERS])]
    described = [
        {"values": name, "share": size / rows, "means": []} for name, size in sizes.items()
    ]
    if target is None:
        return {"bands": described}
    groups = target.loc[bands.index].groupby(bands.array, observed=False)
    means = groups.mean().where(groups.count() >= FEWEST_NAMED_ROWS)
    for band in described:
        band["means"] = means.loc[band["values"]].tolist()
    return {"bands": described}
