"""A study's result in plain words, for the report's first screen and for the terminal.

An overview names no metric. These modules do not import Matplotlib, so the terminal loads them
quickly.
"""

from collections.abc import Callable

from etabli.core.headlines import list_headlines
from etabli.core.phrases import describe_failed_criteria
from etabli.core.results import Results
from etabli.report.overviews import (
    forecasting,
    recommendation,
    reinforcement,
    supervised,
    unsupervised,
)
from etabli.report.overviews.wording import Overview

DESCRIBERS: dict[str, Callable[[Results], Overview]] = {
    "classification": supervised.describe_classification,
    "regression": supervised.describe_regression,
    "forecasting": forecasting.describe_forecasting,
    "recommendation": recommendation.describe_recommendation,
    "reinforcement": reinforcement.describe_reinforcement,
    "anomaly": unsupervised.describe_anomalies,
    "clustering": unsupervised.describe_clustering,
    "reduction": unsupervised.describe_reduction,
    "rules": unsupervised.describe_rules,
    "generation": unsupervised.describe_generation,
}


def describe_study(results: Results) -> Overview:
    """Return the overview of a study of any task.

    A doubt about the scores, or else a failed criterion, replaces the verdict that the scores
    alone would give.
    """
    overview = DESCRIBERS[results.board["task"]](results)
    if "unconfirmed" in results.board:
        overview = overview._replace(lead=f"{overview.lead} These figures are unconfirmed.")
    if doubts := list_headlines(results.board):
        return overview._replace(verdict=doubts[0].title)
    if describe_failed_criteria(results.best, results.models[results.best]):
        return overview._replace(verdict="Not ready: the model fails a criterion that you set")
    return overview
