"""The registry of metrics, with one entry for each. The leaderboard lists them in this order."""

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
    """One metric: its name, its title and explanation for users, its input and its formula."""

    name: str
    title: str
    meaning: str  # a plain explanation, shown to users in the report
    needs: type  # a class of inputs.py; every task that provides that input has this metric
    function: Callable[[Any], Any]  # takes that input; returning None leaves the metric out
    _: KW_ONLY
    higher_is_better: bool = True
    also_from: type | None = None  # another input that the same function takes
    ideal: float | None = None  # the best value, if it is neither the highest nor the lowest
    setting: str | None = None  # a setting without which the metric is not defined
    ranks: bool = True  # whether validation.metric may name it
    # Combines the values of several targets into one. None if the targets' units differ.
    over_targets: Callable[[np.ndarray], np.ndarray] | None = mean_of_defined
    # For a multi-label metric, the metric that replaces it when a single target is scored.
    of_one_target: str | None = None


_ENTRIES = [
    Metric(
        "ndcg",
        "nDCG at 10",
        "How well a user's ten recommendations match what the user then chose, with more credit "
        "for a match near the top, averaged over the users. From 0 to 1; higher is better.",
        inputs.Lists,
        lambda lists: lists.mean(formulas.compute_gains(lists.hits, lists.chosen)),
    ),
    Metric(
        "macro_f1",
        "macro F1",
        "The F1 of each label, averaged over the labels, so a rare label counts as much as a "
        "common one. From 0 to 1; higher is better.",
        inputs.LabelCounts,
        lambda labels: mean_of_defined(labels.f1s),
        of_one_target="f1",
    ),
    Metric(
        "micro_f1",
        "micro F1",
        "One F1 computed from the predictions for all labels together, so common labels count the "
        "most. From 0 to 1; higher is better.",
        inputs.LabelCounts,
        lambda labels: formulas.f_score(labels.pooled, 1),
        of_one_target="f1",
    ),
    Metric(
        "hamming_loss",
        "Hamming loss",
        "The share of predictions that are wrong, counting one prediction for each label of each "
        "row. From 0 to 1; lower is better.",
        inputs.LabelCounts,
        lambda labels: ratio(labels.mean(labels.wrong), labels.mean(labels.known)),
        higher_is_better=False,
        of_one_target="error_rate",
    ),
    Metric(
        "subset_accuracy",
        "subset accuracy",
        "The share of rows in which every label is predicted correctly. From 0 to 1; higher is "
        "better.",
        inputs.LabelCounts,
        lambda labels: labels.mean(labels.wrong == 0),
        of_one_target="accuracy",
    ),
    Metric(
        "roc_auc",
        "ROC AUC",
        "The area under the ROC curve: the chance that a random positive row gets a higher score "
        "than a random negative row. Guessing gives 0.5, and 1 is perfect. With more than two "
        "classes, it is the mean of each class against the rest.",
        inputs.RankedCounts,
        formulas.roc_area,
    ),
    Metric(
        "accuracy",
        "accuracy",
        "The share of rows whose class is predicted correctly. From 0 to 1; higher is better.",
        inputs.Confusion,
        formulas.accuracy,
    ),
    Metric(
        "error_rate",
        "error rate",
        "The share of rows whose class is predicted wrongly, which is 1 minus the accuracy. Lower "
        "is better.",
        inputs.Confusion,
        lambda classes: 1 - formulas.accuracy(classes),
        higher_is_better=False,
    ),
    Metric(
        "balanced_accuracy",
        "balanced accuracy",
        "The share of each class's rows that are predicted correctly, averaged over the classes, "
        "so a rare class counts as much as a common one. From 0 to 1; higher is better.",
        inputs.Confusion,
        lambda classes: mean_of_defined(ratio(classes.tp, classes.tp + classes.fn)),
    ),
    Metric(
        "precision",
        "precision",
        "Of the rows that are predicted positive, the share that really are positive (0 if no row "
        "is predicted positive). Higher is better. With more than two classes, it is the mean over "
        "the classes.",
        inputs.ClassCounts,
        lambda counts: ratio(counts.tp, counts.tp + counts.fp, 0),
    ),
    Metric(
        "recall",
        "recall",
        "Of the rows that really are positive, the share that are predicted positive. Higher is "
        "better. With more than two classes, it is the mean over the classes. For recommendations, "
        "it is the share of a user's chosen items that are among the ten recommended.",
        inputs.ClassCounts,
        lambda counts: ratio(counts.tp, counts.tp + counts.fn),
        also_from=inputs.Lists,
    ),
    Metric(
        "hit_rate",
        "hit rate at 10",
        "The share of the users who then chose at least one of their ten recommendations. From 0 "
        "to 1; higher is better.",
        inputs.Lists,
        lambda lists: lists.mean(lists.hits.any(axis=1)),
    ),
    Metric(
        "catalogue_coverage",
        "catalogue coverage",
        "The share of all items that are among the ten recommendations of at least one user. A "
        "model that shows everyone the same items is near 0.",
        inputs.Lists,
        lambda lists: (lists.shown @ lists.weights > 0).mean(axis=0),
        ranks=False,
    ),
    Metric(
        "f1",
        "F1",
        "The harmonic mean of precision and recall, which is high only if both are high. From 0 to "
        "1; higher is better. With more than two classes, it is the mean over the classes.",
        inputs.ClassCounts,
        lambda counts: formulas.f_score(counts, 1),
    ),
    Metric(
        "f_beta",
        "F-beta",
        "Like F1, but recall counts beta times as much as precision, where beta is the setting "
        "evaluate.beta. From 0 to 1; higher is better.",
        inputs.ClassCounts,
        lambda counts: formulas.f_score(counts, counts.beta) if counts.beta else None,
        setting="evaluate.beta",
    ),
    Metric(
        "fpr",
        "FPR",
        "The false positive rate: of the rows that really are negative, the share that are "
        "predicted positive. Lower is better. With more than two classes, it is the mean over the "
        "classes.",
        inputs.ClassCounts,
        lambda counts: ratio(counts.fp, counts.fp + counts.tn),
        higher_is_better=False,
    ),
    Metric(
        "average_precision",
        "average precision",
        "The area under the precision-recall curve: with the rows sorted by score, the precision "
        "at each positive row, averaged over those rows. Guessing gives the share of positive "
        "rows, and 1 is perfect.",
        inputs.RankedCounts,
        formulas.average_precision,
    ),
    Metric(
        "log_loss",
        "log loss",
        "The mean of the negative logarithm of the probability that the model gave to the true "
        "class. A confident mistake costs the most. 0 is perfect; lower is better.",
        inputs.Probabilities,
        lambda rows: rows.mean(rows.cross_entropies),
        higher_is_better=False,
    ),
    Metric(
        "brier",
        "Brier score",
        "The mean squared difference between the predicted probability and what happened (1 or 0), "
        "summed over the classes if there are more than two. 0 is perfect; lower is better.",
        inputs.Probabilities,
        lambda rows: rows.mean(rows.squared_errors),
        higher_is_better=False,
    ),
    Metric(
        "cost",
        "cost",
        "The mean cost of a row, where evaluate.costs gives the cost of each kind of right and "
        "wrong prediction. Lower is better, and a negative cost is a gain.",
        inputs.ClassCounts,
        formulas.cost,
        higher_is_better=False,
        setting="evaluate.costs",
    ),
    Metric(
        "lift",
        "lift",
        "How many times as many positives the highest-scored rows hold as a random sample of the "
        "same size. The setting evaluate.top gives the share of rows that are taken. Guessing "
        "gives 1; higher is better.",
        inputs.RankedCounts,
        formulas.lift,
        setting="evaluate.top",
    ),
    Metric(
        "precision_at_top",
        "precision at the top",
        "Of the highest-scored rows, the share that really are positive. The setting evaluate.top "
        "gives the share of rows that are taken. Higher is better.",
        inputs.RankedCounts,
        formulas.precision_at_top,
        setting="evaluate.top",
    ),
    Metric(
        "demographic_parity_gap",
        "demographic parity gap",
        "The largest difference between two groups in the share of rows that are predicted "
        "positive. At 0, all groups are predicted positive equally often; lower is better.",
        inputs.RatesByGroup,
        lambda groups: formulas.gap(groups.selection_rate),
        higher_is_better=False,
        setting="evaluate.groups",
        over_targets=np.fmax.reduce,
    ),
    Metric(
        "equalized_odds_gap",
        "equalised odds gap",
        "The largest difference between two groups in either the true positive rate or the false "
        "positive rate. At 0, the model has the same error rates in all groups; lower is better.",
        inputs.RatesByGroup,
        lambda groups: np.fmax(formulas.gap(groups.tpr), formulas.gap(groups.fpr)),
        higher_is_better=False,
        setting="evaluate.groups",
        over_targets=np.fmax.reduce,
    ),
    Metric(
        "mase",
        "MASE",
        "The mean absolute scaled error: a series' mean absolute error, divided by the error that "
        "repeating the previous season makes in its history, and averaged over the series. Below "
        "1, the forecast beats that simple rule; lower is better.",
        inputs.Forecasts,
        lambda runs: runs.mean_of_runs(runs.scaled_errors),
        higher_is_better=False,
    ),
    Metric(
        "median_mase",
        "median MASE",
        "The median of the series' mean absolute scaled errors (MASE). Unlike their mean, it is "
        "not dominated by a few series with very large errors. Lower is better.",
        inputs.Forecasts,
        lambda runs: runs.median_of_runs(runs.scaled_errors),
        higher_is_better=False,
    ),
    Metric(
        "gini",
        "Gini",
        "The Gini coefficient, which is twice the ROC AUC minus 1. Guessing gives 0, and 1 is "
        "perfect.",
        inputs.RankedCounts,
        lambda ranked: 2 * formulas.roc_area(ranked) - 1,
    ),
    Metric(
        "ks",
        "KS",
        "The Kolmogorov–Smirnov statistic: the largest lead of the true positive rate over the "
        "false positive rate, at any threshold. Guessing gives about 0, and 1 is perfect.",
        inputs.RankedCounts,
        lambda ranked: (ratio(ranked.tp, ranked.tp[-1]) - ratio(ranked.fp, ranked.fp[-1])).max(
            axis=0
        ),
    ),
    Metric(
        "rmse",
        "RMSE",
        "The root mean squared error, in the unit of the target. Large errors count much more than "
        "small ones. 0 is perfect; lower is better.",
        inputs.Residuals,
        lambda rows: np.sqrt(rows.mean_square),
        higher_is_better=False,
        over_targets=None,
    ),
    Metric(
        "mae",
        "MAE",
        "The mean absolute error: how far a prediction is from the true value on average, in the "
        "unit of the target. 0 is perfect; lower is better.",
        inputs.Residuals,
        lambda rows: rows.mean(np.abs(rows.errors)),
        higher_is_better=False,
        over_targets=None,
    ),
    Metric(
        "r2",
        "R²",
        "The share of the target's variance that the model explains. Always predicting the mean "
        "gives 0, a worse model is below 0, and 1 is perfect.",
        inputs.Residuals,
        lambda rows: 1 - ratio(rows.mean_square, rows.variance),
    ),
    Metric(
        "smape",
        "sMAPE",
        "The symmetric mean absolute percentage error: each error as a percentage of the mean size "
        "of the forecast and the true value, averaged over the steps and the series. From 0 to "
        "200; lower is better.",
        inputs.Forecasts,
        lambda runs: runs.mean_of_runs(runs.relative_errors),
        higher_is_better=False,
    ),
    Metric(
        "wape",
        "WAPE",
        "The weighted absolute percentage error: the sum of the errors' sizes, as a share of the "
        "sum of the true values. At 0.2, forecasts are off by 20% of the demand; lower is better.",
        inputs.Forecasts,
        lambda rows: rows.share_of_actual(np.abs(rows.errors)),
        higher_is_better=False,
    ),
    Metric(
        "bias",
        "bias",
        "How far the forecasts' total is above the true total, as a share of it. The ideal is 0, "
        "and −0.1 means that the forecasts are 10% too low.",
        inputs.Forecasts,
        lambda rows: rows.share_of_actual(rows.errors),
        ideal=0,
        ranks=False,
    ),
    Metric(
        "poisson_deviance",
        "Poisson deviance",
        "The mean error of predicted counts, which allows larger errors for larger counts. It is "
        "lowest for the true expected count; lower is better.",
        inputs.Deviances,
        lambda rows: rows.mean(rows.poisson),
        higher_is_better=False,
        setting="evaluate.power",
        over_targets=None,
    ),
    Metric(
        "gamma_deviance",
        "gamma deviance",
        "The mean error of predicted amounts, relative to their size. It needs a target above 0; "
        "lower is better.",
        inputs.Deviances,
        lambda rows: rows.mean(rows.gamma),
        higher_is_better=False,
        setting="evaluate.power",
        over_targets=None,
    ),
    Metric(
        "tweedie_deviance",
        "Tweedie deviance",
        "The mean error of predicted amounts that are often 0, between the Poisson and the gamma "
        "deviance. Lower is better.",
        inputs.Deviances,
        lambda rows: rows.mean(rows.tweedie),
        higher_is_better=False,
        setting="evaluate.power",
        over_targets=None,
    ),
    Metric(
        "pinball",
        "pinball loss",
        "The quantile loss, in the unit of the target. It is lowest for the true quantile. For a "
        "forecast, it is averaged over the quantiles 0.1 to 0.9.",
        inputs.Forecasts,
        lambda rows: rows.mean(rows.pinball_losses),
        higher_is_better=False,
        also_from=inputs.Quantiles,
    ),
    Metric(
        "coverage",
        "coverage",
        "The share of true values that lie inside their 80% prediction interval. The ideal is 0.8: "
        "less means that the intervals are too narrow, and more that they are too wide.",
        inputs.Forecasts,
        lambda rows: rows.mean(rows.is_covered),
        ideal=0.8,
        ranks=False,
    ),
    Metric(
        "silhouette",
        "silhouette",
        "How much nearer a row is to its own cluster than to the nearest other cluster, averaged "
        "over the rows. From −1 to 1; higher is better, and near 0 the clusters overlap.",
        inputs.Clusters,
        lambda rows: row_scores.silhouettes(rows.matrix, rows.clusters),
    ),
    Metric(
        "adjusted_rand",
        "adjusted Rand index",
        "How well the clusters agree with the known labels about which pairs of rows belong "
        "together. Random clusters give about 0, and 1 is perfect agreement.",
        inputs.PairCounts,
        formulas.adjusted_rand,
        setting="data.target",
    ),
    Metric(
        "flagged_share",
        "flagged share",
        "The share of rows that are flagged as anomalies. It follows from the threshold, and does "
        "not say whether the flags are right.",
        inputs.Flags,
        lambda rows: rows.mean(rows.is_flagged),
    ),
    Metric(
        "reconstruction_error",
        "reconstruction error",
        "The mean squared difference between an encoded row and the row that the model rebuilds "
        "from its components. At 0 nothing is lost; lower is better.",
        inputs.Embedding,
        lambda rows: row_scores.reconstruction_errors(rows.reducer, rows.matrix),
        higher_is_better=False,
    ),
    Metric(
        "trustworthiness",
        "trustworthiness",
        "How far a row's five nearest neighbours after the reduction are also near it in the "
        "original data. From 0 to 1; higher is better.",
        inputs.Embedding,
        lambda rows: row_scores.trustworthiness(rows.matrix, rows.codes),
    ),
    Metric(
        "rule_count",
        "rule count",
        "The number of association rules that were found in the training baskets.",
        inputs.Verdicts,
        lambda verdicts: verdicts.rules,
    ),
    Metric(
        "holding_share",
        "holding share",
        "The share of the rules that still hold in held-out baskets, which were not used to find "
        "them. Rules that too few of those baskets can test are left out. Higher is better.",
        inputs.Verdicts,
        lambda verdicts: float(ratio(verdicts.holds.sum(), len(verdicts.holds))),
    ),
    Metric(
        "detection_auc",
        "detection AUC",
        "The ROC AUC of a classifier that tries to tell synthetic rows from real ones. The ideal "
        "is 0.5, where it can't tell them apart; at 1 it always can.",
        inputs.Synthetic,
        lambda rows: float(formulas.roc_area(rows.detection)[0]) if rows.detection else math.nan,
        higher_is_better=False,
        ideal=0.5,
    ),
    Metric(
        "utility",
        "utility",
        "How well a model that is trained on the synthetic rows predicts the target of real rows: "
        "its F1 for classes, or its R² for numbers. Higher is better.",
        inputs.Synthetic,
        lambda rows: rows.utility,
        setting="data.target",
    ),
    Metric(
        "copied_share",
        "copied share",
        "The share of synthetic rows that are exact copies of a training row. Copies reveal real "
        "data, so lower is better.",
        inputs.Synthetic,
        lambda rows: float(rows.is_copy.mean()),
        higher_is_better=False,
    ),
    Metric(
        "membership_auc",
        "membership AUC",
        "The ROC AUC of an attacker who uses the model to guess whether a row was in the training "
        "data. At 0.5 the attack is no better than guessing; higher values mean a greater risk to "
        "privacy.",
        inputs.Membership,
        lambda rows: rows.mean(rows.share_nearer),
        higher_is_better=False,
        over_targets=np.fmax.reduce,
    ),
    Metric(
        "membership_tpr",
        "membership TPR",
        "The true positive rate of a membership attack: the share of training rows that an "
        "attacker identifies while wrongly accusing 1% of other rows. Guessing gives 0.01; higher "
        "values mean a greater risk to privacy.",
        inputs.Membership,
        formulas.membership_tpr,
        higher_is_better=False,
        over_targets=np.fmax.reduce,
    ),
    Metric(
        "attribute_auc",
        "attribute AUC",
        "The ROC AUC of an attacker who guesses a row's group, in a column of evaluate.groups, "
        "from the model's output for that row. At 0.5 the output reveals nothing about the group; "
        "lower is better.",
        inputs.InferredGroups,
        lambda attack: mean_of_defined(np.array(list(map(formulas.roc_area, attack.groups)))),
        higher_is_better=False,
        setting="evaluate.groups",
        over_targets=np.fmax.reduce,
    ),
    Metric(
        "mean_return",
        "mean return",
        "The sum of the rewards that the agent collects in an episode, averaged over the episodes. "
        "Higher is better.",
        inputs.PlayedEpisodes,
        lambda played: float(played.totals.mean(axis=0)[0]),
    ),
    Metric(
        "mean_length",
        "mean length",
        "The number of steps in an episode, averaged over the episodes. Whether longer is better "
        "depends on the environment.",
        inputs.PlayedEpisodes,
        lambda played: float(played.totals.mean(axis=0)[1]),
        ranks=False,
    ),
]
METRICS = {metric.name: metric for metric in _ENTRIES}


def register_user_metrics(user_metrics: dict[str, OwnMetric]) -> None:
    """Add the user's metrics to `METRICS`, replacing those of any earlier study.

    Raise EtabliError if one has the name of a built-in metric.
    """
    for name in list_metrics_for(inputs.Answers):
        del METRICS[name]
    for name, metric in user_metrics.items():
        if name in METRICS:
            raise EtabliError(
                f"evaluate.metrics.{name}: Établi has a metric of that name. Choose another."
            )
        better = "higher" if metric.higher_is_better else "lower"
        METRICS[name] = Metric(
            name,
            name,
            f"A metric that this study defines, computed by {metric.function}; {better} is better.",
            inputs.Answers,
            # The function is called by the scorer in own_metrics.py instead, which also works in
            # workers that lack this entry.
            lambda _: None,
            higher_is_better=metric.higher_is_better,
        )


def list_metrics_for(*needs: type) -> list[str]:
    """List the metrics that are computed from any of these input classes, in registry order."""
    return [
        name
        for name, metric in METRICS.items()
        if metric.needs in needs or metric.also_from in needs
    ]


def measure(given: object) -> dict[str, Any]:
    """Compute every metric that needs this class of input, leaving out those that give None."""
    values = {name: METRICS[name].function(given) for name in list_metrics_for(type(given))}
    return {name: value for name, value in values.items() if value is not None}


def sort_scores(scores: Scores) -> Scores:
    """Return the scores in the order of the registry, dropping names that are not in it."""
    return {name: scores[name] for name in METRICS if name in scores}


def get_single_target_metric(metric: str) -> str:
    """Return the single-target counterpart of a multi-label metric, or any other unchanged."""
    return (metric in METRICS and METRICS[metric].of_one_target) or metric


def sign(metric: str) -> int:
    """Return 1 if higher values of the metric are better, and -1 if lower ones are."""
    return 1 if METRICS[metric].higher_is_better else -1


def compute_merit(metric: str, value: float | None) -> float:
    """Convert a score to a number for ranking, where higher is always better.

    A metric with an ideal value is ranked by its distance from it. An undefined score is the worst.
    """
    if value is None or math.isnan(value):
        return -math.inf
    ideal = METRICS[metric].ideal
    return sign(metric) * value if ideal is None else -abs(value - ideal)
