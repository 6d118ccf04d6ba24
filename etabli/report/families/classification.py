"""Figures of classifiers."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from etabli.core.errors import listing
from etabli.core.palette import COLOURS
from etabli.core.phrases import figure, short
from etabli.core.result_types import Entry, ModelTable
from etabli.core.results import Results
from etabli.report.opening import in_100, of_the_target, source_of, tested_on
from etabli.report.sections import SUPERVISED, Family
from etabli.report.style import (
    BLUE,
    GREY,
    GUIDE,
    RED,
    SQUARE,
    Chart,
    line_styles,
    metric_title,
    unit_square,
)

MOST_NUMBERED_CLASSES, MOST_NAMED_CLASSES = 15, 40
MOST_LISTED_CLASSES = 4
MOST_CALIBRATED_MODELS = 5


def _lines(results: Results, table: ModelTable, metric: str, abbreviation: str) -> dict[str, Any]:
    found, styles = {}, line_styles(results.models)
    for name, curve in results.having(table).items():
        label = f"{short(name)} ({abbreviation} {figure(results.models[name]['test'][metric])})"
        found[name] = curve | {"label": label, "style": styles[name]}
    return found


def ranking_charts(results: Results) -> Iterator[Chart]:
    """For any scores that are meant to put the positive rows first."""
    if not (rocs := _lines(results, "roc", "roc_auc", "AUC")):
        return
    positive = results.board.get("positive")
    about = f"positive: {short(positive, 22)}" if positive else "macro average"
    title = f"ROC on the test ({about})"
    caption = "True against false positives, as the threshold moves."
    yield Chart("roc", caption, partial(roc, list(rocs.values()), title), SQUARE)
    for name, line in rocs.items():
        yield Chart(f"{name}/roc", caption, partial(roc, [line], title), SQUARE)
    share = results.tables["models"][results.best].get("positive_share")
    curves = list(_lines(results, "precision_recall", "average_precision", "AP").values())
    draw = partial(precision_recall, curves, share, about)
    yield Chart(
        "precision_recall", "Precision against recall, as the threshold moves.", draw, SQUARE
    )


def charts(results: Results) -> Iterator[Chart]:
    yield from ranking_charts(results)
    leading = list(_lines(results, "calibration", "brier", "Brier").values())[
        :MOST_CALIBRATED_MODELS
    ]
    caption = "Whether the leading models' probabilities come true as often as they state."
    draw = partial(calibration, leading, results.board.get("positive"))
    yield Chart("calibration", caption, draw, SQUARE)
    if lines := _lines(results, "gains", "lift", "lift"):
        top = results.tables["models"][results.best]["top"]
        caption = "How many of the positives are found by acting on the highest-scored rows first."
        yield Chart("gains", caption, partial(gains, list(lines.values()), top), SQUARE)

    yield from (confusion_chart(*pair) for pair in results.models.items())
    for name, sweep in results.having("validation_thresholds").items():
        draw = partial(
            thresholds, sweep, results.models[name]["threshold"], f"{short(name)}, out of fold"
        )
        caption = "Metrics against the threshold, on validation: the rows to choose it by."
        yield Chart(f"{name}/threshold", caption, draw)
        if "cost" in sweep:
            caption = "The cost of a row against the threshold, on validation."
            yield Chart(f"{name}/cost", caption, partial(cost, sweep, results.models[name], name))


def confusion_chart(name: str, entry: Mapping[str, Any]) -> Chart:
    at = f", threshold {entry['threshold']:.3g}" if "threshold" in entry else ""
    draw = partial(confusion, entry["confusion"], f"{short(name)} on the test{at}")
    return Chart(f"{name}/confusion", "Test rows by predicted and actual class.", draw, SQUARE)


def _plot_lines(axes: Axes, lines: list[dict[str, Any]], x: str, y: str, **look: Any) -> None:
    for rank, line in enumerate(lines):  # the best on top
        axes.plot(
            line[x], line[y], label=line["label"], zorder=3 - rank / 100, **line["style"], **look
        )


def roc(lines: list[dict[str, Any]], title: str, axes: Axes) -> None:
    _plot_lines(axes, lines, "fpr", "tpr")
    axes.plot([0, 1], [0, 1], label="chance (AUC 0.500)", **GUIDE)
    unit_square(axes, "False positive rate", "True positive rate", title)
    axes.legend(loc="lower right")


def precision_recall(
    lines: list[dict[str, Any]], share: float | None, about: str, axes: Axes
) -> None:
    _plot_lines(axes, lines, "recall", "precision", drawstyle="steps-pre")
    if share is not None:
        axes.axhline(share, label=f"chance ({share:.3f})", **GUIDE)
    unit_square(axes, "Recall", "Precision", f"Precision and recall on the test ({about})")
    axes.legend(loc="lower left")


def gains(lines: list[dict[str, Any]], top: float, axes: Axes) -> None:
    _plot_lines(axes, lines, "acted", "found")
    axes.plot([0, 1], [0, 1], label="chance (lift 1.000)", **GUIDE)
    axes.axvline(top, color=GREY, linewidth=1, label=f"the top {100 * top:.3g}%")
    unit_square(axes, "Share of rows acted on", "Share of positives found", "Gains on the test")
    axes.legend(loc="lower right")


def cost(sweep: dict[str, Any], entry: Mapping[str, Any], name: str, axes: Axes) -> None:
    axes.plot(sweep["thresholds"], sweep["cost"], color=BLUE, label="cost")
    cheapest, in_use = entry["cheapest_threshold"], entry["threshold"]
    axes.axvline(cheapest, color=RED, linewidth=1.1, label=f"cheapest: {cheapest:.3g}")
    axes.axvline(in_use, label=f"in use: {in_use:.3g}", **GUIDE)
    axes.set(
        xlabel="Threshold τ, from acting on everybody to acting on nobody",
        ylabel="Mean cost of a row",
        title=f"Cost against the threshold: {short(name)}, out of fold",
    )
    axes.figure.legend(loc="outside lower center", ncols=3)


def calibration(lines: list[dict[str, Any]], positive: str | None, axes: Axes) -> None:
    _plot_lines(axes, lines, "stated", "observed", marker="o", markersize=4)
    axes.plot([0, 1], [0, 1], label="perfectly calibrated", **GUIDE)
    subject = short(positive) if positive else "the predicted class"
    unit_square(
        axes, f"Stated probability of {subject}", "Observed share", "Calibration on the test"
    )
    axes.legend(loc="upper left")


def confusion(matrix: dict[str, Any], title: str, axes: Axes) -> None:
    counts, labels = np.array(matrix["counts"]), [short(one, 18) for one in matrix["classes"]]
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    if len(labels) <= MOST_NUMBERED_CLASSES:
        roles = [["TP", "FP"], ["FN", "TN"]] if len(labels) == 2 else None
        for (row, column), count in np.ndenumerate(counts):
            text = figure(count.item()) + (f"\n{roles[row][column]}" if roles else "")
            colour = "white" if shares[row, column] > 0.55 else "black"
            size = 13 if len(labels) <= 4 else 80 / len(labels)
            axes.text(column, row, text, ha="center", va="center", color=colour, size=size)
    if len(labels) <= MOST_NAMED_CLASSES:
        crowded = max(map(len, labels)) * len(labels) > 36
        slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(range(len(labels)), labels, **(slant if crowded else {}))
        axes.set_yticks(range(len(labels)), labels)
        axes.tick_params(length=0, labelsize=10 if len(labels) <= MOST_NUMBERED_CLASSES else 6)
    axes.grid(False)
    axes.spines[:].set_visible(False)
    axes.set(xlabel="Actual class", ylabel="Predicted class", title=title)


def thresholds(sweep: dict[str, Any], chosen: float, title: str, axes: Axes) -> None:
    for colour, metric in zip(COLOURS, ("precision", "recall", "f1", "accuracy"), strict=False):
        values = np.array(sweep[metric], float)
        if metric == "precision":  # it has no meaning where nothing is called positive
            values[(np.array(sweep["recall"]) == 0) & (np.array(sweep["fpr"]) == 0)] = np.nan
        axes.plot(sweep["thresholds"], values, color=colour, label=metric_title(metric))
    axes.axvline(chosen, label=f"in use: {chosen:.3g}", **GUIDE)
    unit_square(axes, "Threshold τ", "Score", f"Metrics against the threshold: {title}")
    axes.figure.legend(loc="outside lower center", ncols=5)


def opening(results: Results, best: Entry) -> list[str]:
    board, test = results.board, best["test"]
    counts = np.array(best["confusion"]["counts"])
    commonest = counts.sum(axis=0).max() / counts.sum()
    classes = board["classes"]
    labels = f"{listing(classes[:-1])} or {classes[-1]}"
    labels = labels if len(classes) <= MOST_LISTED_CLASSES else f"one of {len(classes):,} classes"
    sentences = [
        f"This study predicts {board['target']} ({labels}) from {source_of(results)}.",
        f"{tested_on(results)}, the best model is right {in_100(test['accuracy'])} times in 100, "
        f"where always giving the commonest answer would be right {in_100(commonest)} times.",
    ]
    if (positive := board.get("positive")) and counts[:, 0].sum():
        found = (
            f"Of 100 rows whose {board['target']} is {positive}, it finds {in_100(test['recall'])}"
        )
        said = f"; when it says {positive}, it is right {in_100(test['precision'])} times in 100"
        sentences.append(found + (said if counts[0].sum() else "") + ".")
    return sentences


FAMILY = Family(opening, charts, SUPERVISED, of_the_target)
