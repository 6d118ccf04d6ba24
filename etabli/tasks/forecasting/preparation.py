"""The test, the backtest's origins, and the role of each column in a forecasting study."""

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, counted, listing
from etabli.data.audit.findings import Finding, build_audit_record
from etabli.data.audit.series_shapes import audit_series
from etabli.data.dataset import Dataset
from etabli.data.partition import Folds, Partition, ValidationFolds
from etabli.data.plan import Plan, TargetColumn
from etabli.data.ranges import measure_ranges
from etabli.data.series.description import LEFT, Series
from etabli.data.series.season import count_steps_to_show
from etabli.data.weights import check_weights
from etabli.engine.preparation import Prepared
from etabli.settings.sections import Settings
from etabli.tasks.forecasting.origins import FEWEST_STEPS, has_history, is_forecast_from

USABLE = ("number", "category", "boolean", "tags")
INTERMITTENT = 0.25  # the share of zeros above which demand is intermittent
MOST_FOLDS, FEWEST_FOLDS, MANY_SERIES = 8, 3, 30


def prepare_series(dataset: Dataset, settings: Settings) -> Prepared:
    """Split the series into training and test rows, lay out the backtest, and audit them.

    The test is the last `horizon` steps. The columns' roles are inferred from the training rows
    only.
    """
    rows, schema = dataset.rows, dataset.schema.model_copy(deep=True)
    series, left = Series.of(schema), dataset.rows[LEFT].to_numpy()
    train = np.flatnonzero(left >= series.horizon)
    test, later = np.flatnonzero((left < series.horizon) & (left >= 0)), np.flatnonzero(left < 0)
    _require_enough_steps(rows, series)
    table = rows.iloc[train]
    if not has_history(rows.iloc[test], table, series).any():
        raise EtabliError(
            f"every series in the last {counted(series.horizon, 'period')} is new, so no model "
            "can be tested. If the series cover different times, set split.origins: each_series."
        )
    findings = [Finding(**finding) for finding in schema.details.pop("findings")]
    notes = _assign_roles(table, series, dataset, settings, findings)
    series.is_intermittent = bool((table[series.target].dropna() == 0).mean() > INTERMITTENT)
    _require_static_totals(rows, series)
    count = min(settings.validation.folds, _count_possible_origins(rows, series))
    if count < settings.validation.folds and "folds" in settings.validation.model_fields_set:
        notes.append(
            f"The series are long enough for only {counted(count, 'origin')} in the backtest, "
            "which is fewer than validation.folds."
        )
    folds = _assign_folds(table, series, count)
    schema.details["series"] = series.model_dump()
    used_columns = [series.time, *series.keys, *series.static, *series.known, *series.past]
    used_columns += series.total_columns
    features = [name for name in schema.columns if name in used_columns]
    measured = {name: schema.columns[name].held_as for name in series.known + series.past}
    validation = ValidationFolds(folds, folds)
    if weight := settings.data.weight and schema.column(settings.data.weight, "data.weight"):
        check_weights(dataset, weight, train, test, validation)
    plan = Plan(
        task=settings.task,
        table=schema,
        features=features,
        targets=[TargetColumn(name=series.target)],
        time=series.time,
        weight=weight or None,
        where=settings.data.where,
        ranges=measure_ranges(table, measured | {series.target: "number"}),
    )
    metric = settings.validation.metric or series.default_metric
    shape_findings, remarks = audit_series(rows[left >= 0], series, metric)
    audit = build_audit_record(dataset, features, findings + shape_findings, notes + remarks)
    return Prepared(plan, Partition(train, test, later, validation), None, audit)


def _require_enough_steps(rows: pd.DataFrame, series: Series) -> None:
    """Raise EtabliError if no series is long enough for a history, validation and a test."""
    steps = int(rows[LEFT].max()) + 1
    if (longest_horizon := (steps - FEWEST_STEPS) // 2) < series.horizon:
        raise EtabliError(
            f"split.horizon: the longest series has {counted(steps, 'step')}. That is too few for "
            f"a test of {series.horizon}, as many again for validation, and a history before them. "
            + (
                f"Write at most {longest_horizon}."
                if longest_horizon > 0
                else "Forecasting needs a longer series."
            )
        )


def _count_possible_origins(rows: pd.DataFrame, series: Series) -> int:
    """Return how many origins fit before the test. Each must leave most series their season."""
    lengths = rows[LEFT].groupby(series.codes(rows)).max() + 1
    lengths = lengths[lengths > 0]
    steps = min(
        lengths.max() - FEWEST_STEPS,
        lengths.median() - count_steps_to_show(series.season) if series.season > 1 else np.inf,
    )
    return max(int(steps) // series.horizon - 1, 1)


def _require_static_totals(rows: pd.DataFrame, series: Series) -> None:
    """Raise EtabliError unless each series belongs to one total of each entry of data.totals."""
    if series.totals and not series.keys:
        raise EtabliError("data.totals: there is only one series to add up. Set data.series.")
    if series.totals:
        values, codes = rows[series.target].fillna(0), series.codes(rows)
        others = values.groupby(series.steps(rows)).transform("sum") - values
        is_sum = pd.Series(np.isclose(values, others, 0.005)).groupby(codes).all()
        if is_sum.sum() == 1 and len(is_sum) > 2 and values[codes == is_sum.idxmax()].any():
            name = series.name_of(rows.iloc[(codes == is_sum.idxmax()).argmax()])
            raise EtabliError(
                f"data.totals: the series {name!r} is the sum of all the others, so a total would "
                "count everything twice. Leave it out with data.ignore or data.where."
            )
    for name in series.total_columns:
        counts = rows[name].groupby(codes := series.codes(rows)).nunique()
        if counts.max() > 1:
            example = series.name_of(rows.iloc[(codes == counts.idxmax()).argmax()])
            raise EtabliError(
                f"data.totals: {name!r} has several values within the series {example!r}, so that "
                "series belongs to no single total. Add the column to data.series."
            )


def _assign_folds(table: pd.DataFrame, series: Series, count: int) -> Folds:
    """Assign training rows to at most `count` origins of the backtest, earliest first.

    An origin with no value to score is skipped. Raise EtabliError if none is left.
    """
    number = np.full(len(table), -1, np.int32)
    for back in range((count + 1) * series.horizon, series.horizon, -series.horizon):
        number[is_forecast_from(back, table, series)] = number.max() + 1
    if (number < 0).all():
        raise EtabliError(
            f"{series.target!r} has no value in the steps that validation would score, just "
            "before the test. Change split.horizon, or raise validation.folds."
        )
    return Folds(number, forward=True)


def choose_fold_count(table: pd.DataFrame, series: Series) -> int:
    """Return the default number of origins in the backtest, which is at least 2.

    Few series need many origins. Each origin should leave most series at least half of their
    history and two seasons.
    """
    lengths = table[LEFT].groupby(series.codes(table)).max() + 1 - series.horizon
    length = int(lengths.median())
    room = (length - max(length // 2, 2 * series.season)) // series.horizon
    return int(np.clip(room, 2, FEWEST_FOLDS if len(lengths) >= MANY_SERIES else MOST_FOLDS))


def _assign_roles(
    table: pd.DataFrame,
    series: Series,
    dataset: Dataset,
    settings: Settings,
    findings: list[Finding],
) -> list[str]:
    """Mark each column as static, known in advance or past-only, or leave it out.

    Modifies `series`, appends constant columns to `findings`, and returns notes for the audit.
    """
    schema, codes = dataset.schema, series.codes(table)
    taken = {series.time, series.target, *series.keys, *series.unused}
    taken |= {series.read.column(name, "data.ignore") for name in settings.data.ignore}
    if settings.data.weight:
        taken.add(schema.column(settings.data.weight, "data.weight"))
    stated, series.known, unsupported = series.known, [], []
    for name, column in schema.columns.items():
        if name in taken or (column.is_index and name not in stated):
            continue
        if column.held_as not in USABLE:
            unsupported.append(name)
        elif table[name].nunique(dropna=False) == 1:
            message = f"{name} has one value in all training rows and is left out."
            findings.append(Finding("constant", name, message))
        elif series.keys and table[name].groupby(codes).nunique(dropna=False).max() == 1:
            series.static.append(name)
        else:
            (series.known if name in stated else series.past).append(name)
    if unusable := [name for name in stated if name in unsupported]:
        name = unusable[0]
        raise EtabliError(
            f"data.known: {name!r} is read as {schema.columns[name].type}, but a covariate must "
            "hold numbers or categories. Give it another type in data.types."
        )
    _refuse_leaking_covariates(series, stated)
    series.blank_in = [name for name in series.known if table[name].isna().any()]
    roles = {
        "Covariates known in advance": series.known,
        "Covariates seen only in the past, unless data.known names them": series.past,
        "Static covariates, which are constant within each series": series.static,
        "Left out, because they hold neither numbers nor categories": unsupported,
    }
    notes = [f"{role}: {listing(names, 12)}." for role, names in roles.items() if names]
    # A key is useful as a static covariate only if it has few categories, which is the case if
    # there are few series or if several series share a category.
    most = min(settings.preprocess.max_categories, max(codes.max() + 1, 2))
    series.static += [key for key in series.keys if 1 < table[key].nunique() <= most]
    return notes


def _refuse_leaking_covariates(series: Series, stated: list[str]) -> None:
    """Raise EtabliError if a known covariate is derived from a past-only column."""
    allowed = {series.time, *series.keys, *series.static, *stated}
    for name in series.known:
        if past_only := [n for n in series.read.read_for([name]) if n not in allowed]:
            raise EtabliError(
                f"data.known: {name!r} is derived from {listing(map(repr, past_only))}, which is "
                "not known in advance, so using it would be leakage. If the source is known in "
                "advance, add it to data.known. If not, remove the derived column from that list."
            )
