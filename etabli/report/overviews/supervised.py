"""Overviews of classification and regression, with one target or several."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from etabli.core.errors import counted, listing
from etabli.core.result_types import Entry
from etabli.core.results import Results
from etabli.report.overviews.wording import (
    WORTH_USING,
    Overview,
    describe_inputs,
    describe_scale,
    describe_test,
    find_baseline,
    format_per_100,
    format_rounded,
    judge_against_baseline,
)
from etabli.report.without_rows import SMALLEST_GROUP

MOST_LISTED_CLASSES, MOST_LISTED_TARGETS = 4, 3
FEWEST_ROWS_FOR_A_TAIL = 50  # With fewer, the largest tenth of the errors would be a row or two.
LOW_RATE = 0.5  # A recall or a precision below this is mentioned as a worry.
NOTABLE_DISPARITY = 0.1
COMMON_OUTCOME = 0.85  # If one class has this share of the rows, accuracy says little.


def describe_classification(results: Results) -> Overview:
    """Return the overview of a classification study.

    It leads with the cost if the threshold was chosen by cost, with the lift under evaluate.top,
    with the share of positives found where accuracy would mislead, and otherwise with accuracy.
    """
    if "targets" in results.board:
        return _describe_several_labels(results)
    board, best = results.board, results.models[results.best]
    target, classes, test = board["target"], board["classes"], best["test"]
    counts = np.array(best["confusion"]["counts"])  # predicted classes down, actual ones across
    commonest_share = counts.sum(axis=0).max() / counts.sum()
    accuracy = (
        f"The best model predicts {target} correctly for {format_per_100(test['accuracy'])} of 100 "
        f"new rows. Always guessing the commonest outcome gets {format_per_100(commonest_share)}."
    )
    outcomes = f"{listing(classes[:-1])} or {classes[-1]}"
    if len(classes) > MOST_LISTED_CLASSES:
        outcomes = f"one of {len(classes):,} classes"
    context = (
        f"This study predicts {target} ({outcomes}) from {describe_inputs(results)}. "
        f"{describe_test(results)}"
    )
    verdict, worries = judge_against_baseline(results, "guessing"), list(_warn_of_groups(best))
    positive = board.get("positive")
    if not positive or not counts[:, 0].sum():
        return Overview(verdict, accuracy, context, [*_warn_of_missed_classes(best), *worries])

    is_ever_predicted = bool(counts[0].sum())
    detection = (
        f"Of 100 new rows whose {target} is {positive}, the best model finds "
        f"{format_per_100(test['recall'])}."
    )
    if is_ever_predicted:
        detection += (
            f" When it predicts {positive}, it is right {format_per_100(test['precision'])} times "
            f"in 100, against {format_per_100(counts[:, 0].sum() / counts.sum())} for rows picked "
            "at random."
        )
    if _is_chosen_by_cost(best):
        verdict, lead = _judge_costs(verdict, best["costs"]), _describe_costs(best["costs"])
        worries = [*_warn_of_uncertain_saving(best), *worries]
        return Overview(verdict, lead, f"{context} {detection}", worries)
    if lift := test.get("lift"):  # With evaluate.top, the ranking decides and not the threshold.
        lead = (
            "Of 100 rows that the best model ranks within the share that you can act on, "
            f"{format_per_100(test['precision_at_top'])} have {target} {positive}. That is "
            f"{format_rounded(lift, 2)} times as many as among rows picked at random."
        )
        return Overview(verdict, lead, f"{context} {detection}", worries)
    if not is_ever_predicted and verdict.startswith(WORTH_USING):
        verdict = f"Not ready: at its present threshold, the model never predicts {positive}"
    if board.get("beats_baseline") is not False:  # No threshold helps a model that only guesses.
        worries = [*_warn_of_threshold(best, target, positive, is_ever_predicted), *worries]
    is_tuned = best.get("threshold") not in (None, 0.5)
    if is_tuned or commonest_share >= COMMON_OUTCOME:
        return Overview(verdict, detection, context, worries)
    return Overview(verdict, accuracy, f"{context} {detection}", worries)


def _is_chosen_by_cost(entry: Entry) -> bool:
    """Tell whether a model uses the threshold that is cheapest at the prices of evaluate.costs."""
    return "costs" in entry and entry.get("threshold") == entry.get("cheapest_threshold")


def _judge_costs(verdict: str, costs: dict[str, float]) -> str:
    """Replace a favourable `verdict` with one that says whether the model saves on the test."""
    if not verdict.startswith(WORTH_USING):
        return verdict
    if costs["cheapest"] < min(costs["nobody"], costs["everybody"]):
        return f"{WORTH_USING}: on the test, the model lowers your costs"
    return "Not worth using at your costs: the model saves nothing"


def _warn_of_uncertain_saving(best: Entry) -> Iterator[str]:
    """Yield a worry if the interval of the model's cost includes the cheaper alternative's cost."""
    costs, interval = best["costs"], best.get("interval", {}).get("cost")
    if interval and costs["cheapest"] < min(costs["nobody"], costs["everybody"]) <= interval[1]:
        low, high = map(format_rounded, interval)
        yield f"The saving is uncertain: with other test rows, a row could cost {low} to {high}."


def _describe_costs(costs: dict[str, float]) -> str:
    """Compare a row's cost under the model with that of acting on nobody and on everybody."""
    cheaper, dearer = sorted(("nobody", "everybody"), key=costs.__getitem__)
    saved = costs[cheaper] - costs["cheapest"]
    difference = f"{format_rounded(abs(saved))} {'less' if saved > 0 else 'more'} than"
    return (
        f"At the costs that you set, following the best model costs "
        f"{format_rounded(costs['cheapest'])} a row. That is "
        f"{difference if saved else 'the same as'} acting on {cheaper} "
        f"({format_rounded(costs[cheaper])}), while acting on {dearer} costs "
        f"{format_rounded(costs[dearer])}."
    )


def _warn_of_threshold(
    best: Entry, target: str, positive: str, is_ever_predicted: bool
) -> Iterator[str]:
    """Yield a worry if most positives are missed, and another if most alarms are false."""
    recall, precision = best["test"]["recall"], best["test"]["precision"]
    if recall < LOW_RATE:
        remedy = " A lower evaluate.threshold finds more, with more false alarms."
        yield (
            f"The model misses {format_per_100(1 - recall)} of 100 rows whose {target} is "
            f"{positive}.{'' if 'fairness' in best else remedy}"
        )
    if is_ever_predicted and precision < LOW_RATE:
        yield f"Of 100 predictions of {positive}, {format_per_100(1 - precision)} are false alarms."


def _warn_of_missed_classes(best: Entry) -> Iterator[str]:
    """Yield a worry that names the classes of which the model misses most rows, if any."""
    missed = [
        label
        for label, scores in best.get("classes", {}).items()
        if scores["size"] >= SMALLEST_GROUP and (scores["recall"] or 0) < LOW_RATE
    ]
    if missed:
        yield f"The model misses most of the rows that are really {listing(missed, 5)}."


def _warn_of_groups(best: Entry) -> Iterator[str]:
    """Yield a worry for each column of evaluate.groups whose groups have unlike error rates."""
    for column, table in best.get("groups", {}).items():
        if (disparity := table.get("equalized_odds_gap") or 0) >= NOTABLE_DISPARITY:
            yield (
                f"Its mistakes are not spread evenly by {column}: the rate of misses or of false "
                f"alarms differs between groups by up to {format_per_100(disparity)} in 100."
            )


def describe_regression(results: Results) -> Overview:
    """Return the overview of a regression study: the mean error beside a typical value."""
    if "targets" in results.board:
        return _describe_several_numbers(results)
    target, best = results.board["target"], results.models[results.best]
    error, points = best["test"]["mae"], results.having("points").get(results.best)
    lead = (
        f"The best model's predictions of {target} are off by {format_rounded(error)} on average"
        f"{describe_scale(error, _find_typical_value(points))}. "
    )
    if baseline := find_baseline(results):
        guessing_error = format_rounded(baseline["test"]["mae"])
        lead += f"Always guessing the average is off by {guessing_error}."
    else:
        lead += _describe_explained_variance(best)
    if is_quantile := results.board["metric"] == "pinball":
        lead = (
            f"The best model predicts a quantile of {target}: a level that a set share of the "
            "values stay below. So it is judged by its pinball loss, and not by its average error."
        )
    context = (
        f"This study predicts {target}, a number, from {describe_inputs(results)}. "
        f"{describe_test(results)}"
    )
    worries = []
    if (best["test"]["r2"] or 0) < 0 and not is_quantile:
        worries.append(
            "The test rows' own average would have been a better guess than the model. Their "
            "level may have moved since the training rows, in a way that the model can't follow."
        )
    if error and points and len(points["actual"]) >= FEWEST_ROWS_FOR_A_TAIL:
        tail = np.quantile(np.abs(np.subtract(points["predicted"], points["actual"])), 0.9)
        if tail > error:
            size = format_rounded(tail, 2)
            worries.append(f"One prediction in ten is off by more than about {size}.")
    return Overview(judge_against_baseline(results, "guessing the average"), lead, context, worries)


def _find_typical_value(points: dict[str, Any] | None) -> float | None:
    """Return the median of a target's test values, or None if a share of it would mean nothing.

    That is the case where some values are negative, or where there are very few.
    """
    if not points or len(points["actual"]) < SMALLEST_GROUP or min(points["actual"]) < 0:
        return None
    return float(np.median(points["actual"]))


def _describe_explained_variance(best: Entry) -> str:
    """Put R² into words, for a study that has no baseline whose error could be given."""
    explained = best["test"]["r2"] or 0
    if explained <= 0:
        return "That is no better than always guessing the average."
    return (
        f"It explains {format_per_100(explained)}% of the differences between rows, where always "
        "guessing the average explains none."
    )


def _describe_targets(results: Results, noun: str, plural: str | None = None) -> str:
    """Say which targets are predicted, from what, and how many rows the model was tested on."""
    targets = results.board["targets"]
    return (
        f"This study predicts {counted(len(targets), noun, plural)} ({listing(targets, 6)}) from "
        f"{describe_inputs(results)}. {describe_test(results)}"
    )


def _describe_several_numbers(results: Results) -> Overview:
    """Return the overview of a regression with several targets: the first targets' errors."""
    best, baseline, sentences = results.models[results.best], find_baseline(results), list[str]()
    for name, entry in list(best["targets"].items())[:MOST_LISTED_TARGETS]:
        if (error := entry["test"]["mae"]) is None:
            continue
        points = results.of_target(name).having("points")
        subject = "Those" if sentences else "The best model's predictions"
        sentence = (
            f"{subject} of {name} are off by {format_rounded(error)} on average"
            f"{describe_scale(error, _find_typical_value(points.get(results.best)))}"
        )
        if baseline:
            guessing_error = format_rounded(baseline["targets"][name]["test"]["mae"])
            sentence += f", against {guessing_error} for guessing the average"
        sentences.append(f"{sentence}.")
    if not baseline:
        sentences.append(_describe_explained_variance(best))
    weak = [name for name, entry in best["targets"].items() if (entry["test"]["r2"] or 0) <= 0]
    worry = f"For {listing(weak, 5)}, the model does no better than guessing the average."
    return Overview(
        judge_against_baseline(results, "guessing the average"),
        " ".join(sentences),
        _describe_targets(results, "number"),
        [worry] if weak else [],
    )


def _describe_several_labels(results: Results) -> Overview:
    """Return the overview of a classification with several targets, or with tags."""
    board, best = results.board, results.models[results.best]
    matrices = [np.array(entry["confusion"]["counts"]) for entry in best["targets"].values()]
    guessed_share = sum(counts.sum(axis=0).max() for counts in matrices) / sum(
        map(np.sum, matrices)
    )
    lead = (
        f"The best model gets {format_per_100(1 - best['test']['hamming_loss'])} of 100 "
        f"predictions right. Always guessing each target's commonest outcome gets "
        f"{format_per_100(guessed_share)}. For {format_per_100(best['test']['subset_accuracy'])} "
        "of 100 new rows, every prediction is right."
    )
    nouns = (f"tag of {board['target']}", f"tags of {board['target']}")
    missed = [
        name
        for name, entry in best["targets"].items()
        if board["targets"][name].get("positive")
        and sum(row[0] for row in entry["confusion"]["counts"])
        and entry["test"]["recall"] < LOW_RATE
    ]
    worry = f"For {listing(missed, 5)}, the model misses most of the positive rows."
    return Overview(
        judge_against_baseline(results, "guessing"),
        lead,
        _describe_targets(results, *(nouns if "tags" in board else ("label", "labels"))),
        [worry] if missed else [],
    )
