"""Every metric, in one entry each. The leaderboard has them in this order."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from etabli.core.errors import EtabliError
from etabli.metrics import formulas, inputs, row_scores
from etabli.metrics.weighted import Scores, mean_of_defined, ratio
from etabli.settings.sections import OwnMetric


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    meaning: str  # one sentence for the reader
    needs: type  # one of the inputs; every task that gives it has this metric
    function: Callable[[Any], Any]  # from that input. None leaves the metric out
    _: KW_ONLY
    higher_is_better: bool = True
    ideal: float | None = None  # where neither end is the best
    setting: str | None = None  # without which it is not defined
    ranks: bool = True  # whether validation.metric may name it
    # From several targets' values to that of the whole. None where their units differ.
    over_targets: Callable[[np.ndarray], np.ndarray] | None = mean_of_defined
    of_one_target: str | None = None  # what stands for it there, if it takes several labels


_ENTRIES = [
    Metric(
        "macro_f1",
        "macro F1",
        "The mean of the labels' F1, in which a rare label counts as much as a common one.",
        inputs.LabelCounts,
        lambda labels: mean_of_defined(labels.f1s),
        of_one_target="f1",
    ),
    Metric(
        "micro_f1",
        "micro F1",
        "The F1 of all the labels' answers together, in which common labels count the most.",
        inputs.LabelCounts,
        lambda labels: formulas.f_score(labels.pooled, 1),
        of_one_target="f1",
    ),
    Metric(
        "hamming_loss",
        "Hamming loss",
        "The share of all the answers, one for each label of each row, that are wrong.",
        inputs.LabelCounts,
        lambda labels: ratio(labels.mean(labels.wrong), labels.mean(labels.known)),
        higher_is_better=False,
        of_one_target="error_rate",
    ),
    Metric(
        "subset_accuracy",
        "subset accuracy",
        "The share of rows that get every one of their labels right.",
        inputs.LabelCounts,
        lambda labels: labels.mean(labels.wrong == 0),
        of_one_target="accuracy",
    ),
    Metric(
        "roc_auc",
        "ROC AUC",
        "How often a positive row scores above a negative one: 0.5 by guessing, 1 at best.",
        inputs.RankedCounts,
        formulas.roc_area,
    ),
    Metric(
        "accuracy",
        "accuracy",
        "The share of rows that get the right class.",
        inputs.Confusion,
        formulas.accuracy,
    ),
    Metric(
        "error_rate",
        "error rate",
        "The share of rows that get a wrong class.",
        inputs.Confusion,
        lambda classes: 1 - formulas.accuracy(classes),
        higher_is_better=False,
    ),
    Metric(
        "balanced_accuracy",
        "balanced accuracy",
        "The mean of the classes' recalls, in which a rare class counts as much as a common one.",
        inputs.Confusion,
        lambda classes: mean_of_defined(ratio(classes.tp, classes.tp + classes.fn)),
    ),
    Metric(
        "precision",
        "precision",
        "The share of the rows called positive that are positive; 0 if none is called so.",
        inputs.ClassCounts,
        lambda counts: ratio(counts.tp, counts.tp + counts.fp, 0),
    ),
    Metric(
        "recall",
        "recall",
        "The share of the positive rows that are found.",
        inputs.ClassCounts,
        lambda counts: ratio(counts.tp, counts.tp + counts.fn),
    ),
    Metric(
        "f1",
        "F1",
        "The harmonic mean of precision and recall, which is high only if both are.",
        inputs.ClassCounts,
        lambda counts: formulas.f_score(counts, 1),
    ),
    Metric(
        "f_beta",
        "F-beta",
        "Like F1, with recall counting beta times as much as precision.",
        inputs.ClassCounts,
        lambda counts: formulas.f_score(counts, counts.beta) if counts.beta else None,
        setting="evaluate.beta",
    ),
    Metric(
        "fpr",
        "FPR",
        "The share of the negative rows that are called positive.",
        inputs.ClassCounts,
        lambda counts: ratio(counts.fp, counts.fp + counts.tn),
        higher_is_better=False,
    ),
    Metric(
        "average_precision",
        "average precision",
        "The mean precision at each positive row, going down from the highest score.",
        inputs.RankedCounts,
        formulas.average_precision,
    ),
    Metric(
        "log_loss",
        "log loss",
        "How unlikely the model found the true classes; a confident mistake costs the most.",
        inputs.Probabilities,
        lambda rows: rows.mean(rows.cross_entropies),
        higher_is_better=False,
    ),
    Metric(
        "brier",
        "Brier score",
        "The mean squared gap between the probabilities and what happened.",
        inputs.Probabilities,
        lambda rows: rows.mean(rows.squared_errors),
        higher_is_better=False,
    ),
    Metric(
        "cost",
        "cost",
        "What a row costs on average, at the prices of evaluate.costs.",
        inputs.ClassCounts,
        formulas.cost,
        higher_is_better=False,
        setting="evaluate.costs",
    ),
    Metric(
        "lift",
        "lift",
        "How many times more positives the highest-scored rows hold than as many drawn by lot.",
        inputs.RankedCounts,
        formulas.lift,
        setting="evaluate.top",
    ),
    Metric(
        "precision_at_top",
        "precision at the top",
        "The share of the highest-scored rows that are positive.",
        inputs.RankedCounts,
        formulas.precision_at_top,
        setting="evaluate.top",
    ),
    Metric(
        "demographic_parity_gap",
        "demographic parity gap",
        "How much more often one group is called positive than another.",
        inputs.RatesByGroup,
        lambda groups: formulas.gap(groups.selection_rate),
        higher_is_better=False,
        setting="evaluate.groups",
        over_targets=np.fmax.reduce,
    ),
    Metric(
        "equalized_odds_gap",
        "equalized odds gap",
        "The widest gap between two groups in the true or the false positive rate.",
        inputs.RatesByGroup,
        lambda groups: np.fmax(formulas.gap(groups.tpr), formulas.gap(groups.fpr)),
        higher_is_better=False,
        setting="evaluate.groups",
        over_targets=np.fmax.reduce,
    ),
    Metric(
        "mase",
        "MASE",
        "A series' mean error over that of repeating the last season in its history, as a mean "
        "over the series.",
        inputs.Forecasts,
        lambda runs: runs.mean_of_runs(runs.scaled_errors),
        higher_is_better=False,
    ),
    Metric(
        "median_mase",
        "median MASE",
        "The MASE of the middle series, which a few wild ones can't sway.",
        inputs.Forecasts,
        lambda runs: runs.median_of_runs(runs.scaled_errors),
        higher_is_better=False,
    ),
    Metric(
        "rmse",
        "RMSE",
        "The root of the mean squared error, in the target's unit; large errors weigh the most.",
        inputs.Residuals,
        lambda rows: np.sqrt(rows.mean_square),
        higher_is_better=False,
        over_targets=None,
    ),
    Metric(
        "mae",
        "MAE",
        "The mean size of an error, in the target's unit.",
        inputs.Residuals,
        lambda rows: rows.mean(np.abs(rows.errors)),
        higher_is_better=False,
        over_targets=None,
    ),
    Metric(
        "r2",
        "R²",
        "The share of the target's variance that is explained: 0 for its mean, 1 at best.",
        inputs.Residuals,
        lambda rows: 1 - ratio(rows.mean_square, rows.variance),
    ),
    Metric(
        "smape",
        "sMAPE",
        "From 0 to 200: the error in percent of the mean of the forecast and the truth.",
        inputs.Forecasts,
        lambda runs: runs.mean_of_runs(runs.relative_errors),
        higher_is_better=False,
    ),
    Metric(
        "coverage",
        "coverage",
        "The share of the true values that lie in their 80% interval: 0.8 at best.",
        inputs.Forecasts,
        lambda rows: rows.mean(rows.is_covered),
        ideal=0.8,
        ranks=False,
    ),
    Metric(
        "silhouette",
        "silhouette",
        "From −1 to 1: how much nearer rows are to their own cluster than to the next.",
        inputs.Clusters,
        lambda rows: row_scores.silhouettes(rows.matrix, rows.clusters),
    ),
    Metric(
        "adjusted_rand",
        "adjusted Rand index",
        "How well the clusters agree with the known labels: 0 by chance, 1 at best.",
        inputs.PairCounts,
        formulas.adjusted_rand,
        setting="data.target",
    ),
    Metric(
        "flagged_share",
        "flagged share",
        "The share of rows that are flagged as anomalies.",
        inputs.Flags,
        lambda rows: rows.mean(rows.is_flagged),
    ),
    Metric(
        "reconstruction_error",
        "reconstruction error",
        "The mean squared difference between an encoded row and what is rebuilt of it.",
        inputs.Embedding,
        lambda rows: row_scores.reconstruction_errors(rows.reducer, rows.matrix),
        higher_is_better=False,
    ),
    Metric(
        "trustworthiness",
        "trustworthiness",
        "Up to 1: whether a row's neighbours on the map are near it in the data too.",
        inputs.Embedding,
        lambda rows: row_scores.trustworthiness(rows.matrix, rows.codes),
    ),
    Metric(
        "rule_count",
        "rule count",
        "How many rules were found.",
        inputs.Verdicts,
        lambda found: found.rules,
    ),
    Metric(
        "holding_share",
        "holding share",
        "The share of the rules that hold in baskets that were not mined.",
        inputs.Verdicts,
        lambda found: float(ratio(found.holds.sum(), len(found.holds))),
    ),
    Metric(
        "detection_auc",
        "detection AUC",
        "How well a classifier tells synthetic rows from real ones: at 0.5 it can't.",
        inputs.Synthetic,
        lambda rows: float(formulas.roc_area(rows.detection)[0]) if rows.detection else math.nan,
        higher_is_better=False,
        ideal=0.5,
    ),
    Metric(
        "utility",
        "utility",
        "The F1 or R², on real rows, of a model that was trained on synthetic ones.",
        inputs.Synthetic,
        lambda rows: rows.utility,
        setting="data.target",
    ),
    Metric(
        "copied_share",
        "copied share",
        "The share of synthetic rows that equal a training row.",
        inputs.Synthetic,
        lambda rows: float(rows.is_copy.mean()),
        higher_is_better=False,
    ),
    Metric(
        "membership_auc",
        "membership AUC",
        "How well the model betrays which rows it was trained on: at 0.5 it does not.",
        inputs.Membership,
        lambda rows: rows.mean(rows.share_nearer),
        higher_is_better=False,
        over_targets=np.fmax.reduce,
    ),
    Metric(
        "membership_tpr",
        "membership TPR",
        "The share of training rows that an attacker names while accusing 1% of other rows: "
        "0.01 by guessing.",
        inputs.Membership,
        formulas.members_found,
        higher_is_better=False,
        over_targets=np.fmax.reduce,
    ),
    Metric(
        "attribute_auc",
        "attribute AUC",
        "How well a row's group can be inferred from its score: at 0.5 it can't.",
        inputs.InferredGroups,
        lambda attack: mean_of_defined(np.array(list(map(formulas.roc_area, attack.groups)))),
        higher_is_better=False,
        setting="evaluate.groups",
        over_targets=np.fmax.reduce,
    ),
    Metric(
        "mean_return",
        "mean return",
        "The sum of an episode's rewards, as a mean over the episodes.",
        inputs.PlayedEpisodes,
        lambda played: float(played.totals.mean(axis=0)[0]),
    ),
    Metric(
        "mean_length",
        "mean length",
        "The number of steps in an episode, as a mean over the episodes.",
        inputs.PlayedEpisodes,
        lambda played: float(played.totals.mean(axis=0)[1]),
        ranks=False,
    ),
]
METRICS = {metric.name: metric for metric in _ENTRIES}


def register_own(own: dict[str, OwnMetric]) -> None:
    """Enter the metrics of the study at work, in place of any other study's."""
    for name in names_for(inputs.Answers):
        del METRICS[name]
    for name, metric in own.items():
        if name in METRICS:
            raise EtabliError(
                f"evaluate.metrics.{name}: Établi has a metric of that name. Choose another."
            )
        better = "higher" if metric.higher_is_better else "lower"
        METRICS[name] = Metric(
            name,
            name,
            f"This study's own: {metric.function}; {better} is better.",
            inputs.Answers,
            lambda _: None,  # `own_scorer` calls it, also in workers that have no such entry
            higher_is_better=metric.higher_is_better,
        )


def names_for(*needs: type) -> list[str]:
    return [name for name, metric in METRICS.items() if metric.needs in needs]


def measure(given: object) -> dict[str, Any]:
    """Every metric that needs this input."""
    values = {name: METRICS[name].function(given) for name in names_for(type(given))}
    return {name: value for name, value in values.items() if value is not None}


def in_order(scores: Scores) -> Scores:
    return {name: scores[name] for name in METRICS if name in scores}


def of_one_target(metric: str) -> str:
    """The metric itself, unless it takes several labels."""
    return (metric in METRICS and METRICS[metric].of_one_target) or metric


def sign(metric: str) -> int:
    return 1 if METRICS[metric].higher_is_better else -1


def merit(metric: str, value: float | None) -> float:
    """Higher is better, and an undefined score is the worst."""
    if value is None or math.isnan(value):
        return -math.inf
    ideal = METRICS[metric].ideal
    return sign(metric) * value if ideal is None else -abs(value - ideal)
