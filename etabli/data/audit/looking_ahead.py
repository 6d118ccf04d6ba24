"""Findings on features that read the future, and on labels that overlap the test's."""

import re

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from etabli.core.errors import EtabliError, listing
from etabli.core.finding_kinds import is_open
from etabli.data.audit.findings import Finding, Remedy
from etabli.data.plan import Plan
from etabli.data.spans import to_duration, write_span
from etabli.data.tables.readers.table import as_text
from etabli.data.tables.sql.lookahead import CUTOFF_NAME, Lookahead, have_overlap

FEWEST_ENTITIES, FEWEST_PAIRS, MOST_LAGS, MOST_CANDIDATES = 30, 50, 26, 30
# Neighbouring labels are alike if they differ by at most CLOSE of what distant ones do, and by SURE
# standard errors less. An overlap must explain that better than a fading state, by a chi-square.
CLOSE, SURE, MARGIN = 0.9, 4, 1.5


def find_looking_ahead(train: pd.DataFrame, plan: Plan) -> list[Finding]:
    """Return the findings of `future_feature` and `label_overlap`. Record the first in the plan."""
    if plan.table.modality != "table":
        return []
    lookahead = Lookahead.model_validate(plan.table.details.get("lookahead") or {})
    used = plan.table.with_sources(plan.features)
    plan.future_features = {name: what for name, what in lookahead.features.items() if name in used}
    findings = [
        Finding("future_feature", name, _describe_feature(name, what, plan))
        for name, what in plan.future_features.items()
    ]
    if lookahead.span or lookahead.is_endless:
        return findings + _judge_measured_overlap(train, plan, lookahead)
    if plan.time and not plan.gap and not plan.has_several_targets:
        return findings + _find_overlap_in_rows(train, plan)
    return findings


def refuse_future_features(plan: Plan, accepted: list[str]) -> None:
    """Raise EtabliError if a feature reads the future, and the user has not accepted it."""
    names = [name for name in plan.future_features if is_open("future_feature", name, accepted)]
    if names:
        others = f" The same holds for {listing(names[1:])}." * (len(names) > 1)
        message = _describe_feature(names[0], plan.future_features[names[0]], plan)
        raise EtabliError(f"data.query: future_feature: {message}{others}")


def _describe_feature(name: str, what: str, plan: Plan) -> str:
    """Say what a feature reads that it should not, and what to do about it."""
    advice = " If it uses only earlier rows, name their time in split.time." * (
        not plan.time and "target" in what
    )
    if re.search(r"ntile|row_number", plan.table.details.get("sql", ""), re.IGNORECASE):
        advice += " If it is a rank with ties, it may only need a tie-breaker in its ORDER BY."
    carriers = listing(n for n in plan.features if name in plan.table.with_sources([n]))
    return (
        f"{name} is computed from {what}, which a new row will not have. Correct the query, or add "
        f"{carriers} to data.ignore.{advice} If it is really known in time, as a holiday is, add "
        f"future_feature:{name} to evaluate.accept."
    )


def _judge_measured_overlap(train: pd.DataFrame, plan: Plan, lookahead: Lookahead) -> list[Finding]:
    """Return a finding unless the split keeps apart the label windows that the query showed."""
    time, span, target = str(lookahead.time), lookahead.span, plan.table.targets[0]
    if plan.group or (not plan.time and train[time].nunique() < 2):
        return []
    if span and not CUTOFF_NAME.search(time) and not have_overlap(train[time], span):
        return []
    lead = (
        f"{target} looks {f'{span} ahead' if span else 'ahead to the end of the data'} from each "
        f"{time}"
    )
    if not plan.time:
        message = f"{lead}, and the split mixes earlier and later rows. Set split.time: {time}."
        return [Finding("label_overlap", None, message, remedy=Remedy("split.time", time, lead))]
    effect = (
        "so training labels tell part of what happens in the test, and the scores are too "
        "optimistic"
    )
    if not span:
        message = f"{lead}, {effect}. Give the label a window of fixed length, such as 60 days."
        return [Finding("label_overlap", None, message)]
    if isinstance(plan.gap, str) and to_duration(plan.gap) >= 0.98 * to_duration(span):
        return []
    message = f"{lead}, {effect}. Set split.gap: {span}."
    return [Finding("label_overlap", None, message, remedy=Remedy("split.gap", span, lead))]


def _find_overlap_in_rows(train: pd.DataFrame, plan: Plan) -> list[Finding]:
    """Look for the mark of overlapping windows, in a table with the same entities at several times.

    An entity's labels are then alike at neighbouring times, and stop being so all at once. A state
    that merely persists fades gradually.
    """
    time, target = str(plan.time), train[plan.table.targets[0]]
    moments, steps = np.unique(train[time], return_inverse=True)
    if len(moments) < 4 or len(moments) * FEWEST_ENTITIES > len(train) * 3:
        return []
    if not (entity := _find_entity(train, plan)):
        return []
    values = (
        target.groupby(steps).rank(pct=True)
        if target.dtype.kind == "f"
        else (target == target.mode()[0]) * 1.0
    )
    values = values - values.groupby(steps).transform("mean")
    by_place = pd.Series(values.to_numpy(), pd.MultiIndex.from_arrays([train[entity], steps]))
    lags, differences = range(1, min(len(moments), MOST_LAGS + 1)), []
    for lag in lags:
        later = by_place.reindex(pd.MultiIndex.from_arrays([train[entity], steps + lag]))
        if (
            squares := pd.Series(later.to_numpy() - by_place.to_numpy()).dropna() ** 2
        ).size < FEWEST_PAIRS:
            break
        differences.append((squares.mean(), squares.sem()))
    if len(differences) < 3:
        return []
    if not (length := _find_end_of_overlap(*np.transpose(differences))):
        return []
    reach = np.min(moments[length:] - moments[:-length])
    gap = write_span(pd.Timedelta(reach)) if moments.dtype.kind == "M" else as_text(float(reach))
    message = (
        f"The {target.name} of one {entity} is alike at neighbouring times, and not from {gap} "
        "apart. That is the mark of labels whose windows overlap, which makes the scores too "
        f"optimistic. If the label looks ahead, set split.gap to how far, such as {gap}. If it is "
        "known at once, add label_overlap to evaluate.accept."
    )
    return [Finding("label_overlap", None, message)]


def _find_end_of_overlap(means: np.ndarray, errors: np.ndarray) -> int | None:
    """Return the lag at which labels stop being alike, or None if they fade as a state does.

    `means` has the mean squared difference of an entity's labels at each lag from 1 on.
    `errors` has their standard errors. Both explanations are fitted to that curve.
    """
    lags, weights = np.arange(1, len(means) + 1), 1 / np.maximum(errors, 1e-9)

    def misfit(shape: np.ndarray) -> float:
        """Return the chi-square of the best multiple of a shape, plus a constant for noise."""
        columns = np.column_stack([shape, np.ones(len(lags))]) * weights[:, None]
        return float(nnls(columns, means * weights)[1] ** 2)

    overlaps = {n: misfit(np.minimum(lags / n, 1)) for n in range(2, len(means))}
    length = min(overlaps, key=overlaps.__getitem__)
    fading = min(misfit(1 - memory**lags) for memory in np.linspace(0.01, 0.99, 50))
    distant = np.average(means[length - 1 :], weights=weights[length - 1 :] ** 2)
    is_close = means[0] < min(CLOSE * distant, distant - SURE * errors[0])
    return length if is_close and overlaps[length] < fading - MARGIN else None


def _find_entity(train: pd.DataFrame, plan: Plan) -> str | None:
    """Return a column whose values each occur once at a time, and at several times."""
    others = [name for name in train if name not in (plan.time, *plan.table.targets)]
    for name in [*(name for name in plan.ids if name != plan.time), *others[:MOST_CANDIDATES]]:
        is_recurring = FEWEST_ENTITIES <= train[name].nunique() <= len(train) / 2
        if is_recurring and not train.duplicated([name, plan.time]).any():
            return name
    return None
