"""Which way each metric is better."""

import math

LOWER_IS_BETTER = frozenset(
    {
        "error_rate",
        "fpr",
        "log_loss",
        "brier",
        "rmse",
        "mae",
        "detection_auc",
        "copied_share",
        "reconstruction_error",
        "membership_auc",
        "demographic_parity_gap",
        "equalized_odds_gap",
    }
)


def sign(metric: str) -> int:
    return -1 if metric in LOWER_IS_BETTER else 1


def merit(metric: str, value: float | None) -> float:
    """Higher is better, and an undefined score is the worst."""
    if value is None or math.isnan(value):
        return -math.inf
    return -abs(value - 0.5) if metric == "detection_auc" else sign(metric) * value
