"""The scores of a forecaster's past forecasts, against the values that have arrived since."""

from typing import Any

import numpy as np
import pandas as pd

from etabli.core.custom_code import allow_custom_code
from etabli.core.errors import EtabliError, counted
from etabli.core.files import to_json_types
from etabli.core.phrases import format_number, format_percent
from etabli.data.modality import NewRows
from etabli.data.rows import Rows
from etabli.engine.measurements import Measurements
from etabli.engine.reference import OnTest
from etabli.engine.selection import Choice
from etabli.prediction.forecaster import Forecaster
from etabli.prediction.forecasting.history import History
from etabli.prediction.forecasting.replay import count_steps_since, replay_forecasts
from etabli.prediction.monitoring.new_scores import WIDTH, judge_criteria, select_defined_scores
from etabli.prediction.pieces import name_source
from etabli.prediction.references import load_reference
from etabli.settings.sections import ReadOptions, Settings
from etabli.tasks import create_task
from etabli.tasks.forecasting.origins import WEIGHT

SURE = 3  # in standard errors
NOTABLE_BIAS, NOTABLE_LOSS = 0.1, 0.25  # as shares of the true total, and of the earlier error
NOISIER = 1.5  # how much more than the test's a new score is taken to vary, at most
MOST_LISTED_SERIES = 10


def monitor_forecasts(
    model: Forecaster, data: NewRows, settings: Settings, options: ReadOptions
) -> dict[str, Any]:
    """Score the forecasts of the periods after the study's data, and return the findings.

    They have the same keys as those for a table. `alarm` is true if the forecasts are biased, have
    lost accuracy, or fail a criterion.
    """
    stored, history = model.stored, History(model.stored, options)
    series, earlier = history.series, history.rows(None)
    table = history.rows(data)
    if stored.plan.weight in history.given:
        identity = [*series.keys, series.time]
        weights = history.given[identity].assign(**{WEIGHT: history.given[stored.plan.weight]})
        table = table.merge(weights, "left", identity).fillna({WEIGHT: 0})
    since = count_steps_since(table, earlier, series)
    if not (replayed := replay_forecasts([stored], table, since, since > 0, series)):
        last = series.frequency.written(
            [earlier[series.time][earlier[series.target].notna()].max()]
        )[0]
        raise EtabliError(
            f"{name_source(data)}: no series of the study has a {series.target} for a whole period "
            f"after {last}, where the model's data ends. There is no forecast to score yet."
        )
    rows, predicted = replayed[0], replayed[1][0]
    allow_custom_code(stored.home or stored.study)  # a metric may be in custom/
    task = create_task(stored.plan)
    scorer = task.scorer(stored.plan, stored.choice, rows, predicted, settings.evaluate)
    result = select_defined_scores(Measurements({"new": scorer}, rows, settings))
    result["scored_rows"] = len(rows)
    on_test, notes = load_reference(stored).test or OnTest(), list[str]()
    scored = table.iloc[rows.others.place]
    first, last = series.frequency.written(scored[series.time].agg(["min", "max"]))
    if unscored := int(((since > 0) & table[series.target].notna()).sum()) - len(rows):
        notes.append(
            f"The scores leave out {counted(unscored, 'value')}, of series that were new at the "
            "time, or of periods long before the latest."
        )
    worst = _list_worst_series(scored, rows, predicted, history)
    falls = _judge_bias(result, stored.choice, on_test) | _judge_accuracy(
        result, stored.choice, on_test
    )
    failures = judge_criteria(result["scores"], stored.name, settings, notes)
    findings = result | {
        "data": name_source(data),
        "rows": len(rows),
        "training_rows": len(earlier),
        "periods": [str(first), str(last)],
        "model": stored.title,
        "metric": stored.selection.metric,
        "headline": [name for name in task.headline(settings) if name in result["scores"]],
        "test_scores": on_test.scores,
        "worst_series": worst,
        "falls": falls,
        "failed_criteria": failures,
        "alarm": bool(falls or failures),
        "notes": notes,
        "warnings": history.notes,
        **{key: [] for key in ("drifted", "moved_targets", "not_checked")},
        **{"columns": {}, "target_columns": {}, "predictions": None},
    }
    return dict(to_json_types(findings))


def _estimate_noise(
    metric: str, result: dict[str, Any], choice: Choice, on_test: OnTest, shrinkage: float = 1
) -> float:
    """Return how far a new score may be from its usual value by chance, as a standard error.

    Resampling the series misses what they share, such as a wet week. That shows in how the score
    varied between the origins of validation, so the larger of the two is taken. `shrinkage`
    scales the first.
    """
    sampled = np.ptp(result["intervals"].get(metric) or [0]) / WIDTH * shrinkage
    if bounds := on_test.intervals.get(metric):  # a change in one large series widens the resamples
        on_the_test = np.ptp(bounds) / WIDTH * np.sqrt(max(on_test.rows / result["scored_rows"], 1))
        sampled = min(sampled, NOISIER * on_the_test)
    earlier = pd.Series((choice.by_origin or {}).get(metric, []), dtype=float).dropna()
    between = earlier.std() if len(earlier) > 1 else 0
    return float(max(sampled, between) * np.sqrt(1 + 1 / max(len(earlier), 1)))


def _judge_bias(result: dict[str, Any], choice: Choice, on_test: OnTest) -> dict[str, str]:
    """Return a sentence if the forecasts are clearly and notably too high or too low."""
    bias, usual = result["scores"].get("bias"), choice.validation.get("bias") or 0
    if bias is None or abs(bias) < NOTABLE_BIAS:
        return {}
    # Only a bias beyond both 0 and that of validation is news.
    excess = abs(bias) - max(np.sign(bias) * usual, 0)
    if excess < max(SURE * _estimate_noise("bias", result, choice, on_test), NOTABLE_BIAS / 2):
        return {}
    size = f"{format_percent(abs(bias))} too {'high' if bias > 0 else 'low'}"
    return {"bias": f"The forecasts were {size}. Add the new periods to the data, and run again."}


def _judge_accuracy(result: dict[str, Any], choice: Choice, on_test: OnTest) -> dict[str, str]:
    """Return a sentence for each error that is clearly above both validation's and the test's."""
    falls = {}
    for metric in ("wape", "mase"):
        earlier = [
            s
            for scores in (choice.validation, on_test.scores)
            if (s := scores.get(metric)) is not None
        ]
        if not earlier or (now := result["scores"].get(metric)) is None:
            continue
        before = max(earlier)
        # Errors are noisy in proportion to their size, which must not hide that they have grown.
        noise = _estimate_noise(metric, result, choice, on_test, before / max(now, before, 1e-300))
        if now - before > max(SURE * noise, NOTABLE_LOSS * before, 1e-9):
            falls[metric] = (
                f"{metric} has worsened to {format_number(now)}, from at most "
                f"{format_number(before)} in validation and on the test."
            )
    return falls


def _list_worst_series(
    scored: pd.DataFrame, rows: Rows, predicted: np.ndarray, history: History
) -> list[dict[str, Any]]:
    """List the series with the largest errors, with their true and their forecast totals."""
    about = rows.others
    parts = {
        "actual": about.actual,
        "forecast": predicted,
        "error": (about.actual - predicted).abs(),
    }
    totals = pd.DataFrame(parts).groupby(about.series).sum().nlargest(MOST_LISTED_SERIES, "error")
    return [
        {"series": history.series.name_of(scored.iloc[(about.series == number).argmax()])} | sums
        for number, sums in totals.to_dict("index").items()
    ]
