"""Figures of classifiers."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from etabli.core.palette import COLOURS
from etabli.core.phrases import format_number, format_percent, shorten
from etabli.core.result_types import ModelTable
from etabli.core.results import Results
from etabli.report.sections import SUPERVISED, Family
from etabli.report.style import (
    BLUE,
    GREY,
    GUIDE,
    RED,
    SQUARE,
    Chart,
    assign_line_styles,
    get_metric_title,
    set_unit_square,
)

MOST_NUMBERED_CLASSES, MOST_NAMED_CLASSES = 15, 40
MOST_CALIBRATED_MODELS = 5


def _label_curves(
    results: Results, table: ModelTable, metric: str, abbreviation: str
) -> dict[str, Any]:
    """Return each model's curve from `table`, with a line style and its score as a label."""
    curves, styles = {}, assign_line_styles(results.models)
    for name, curve in results.having(table).items():
        label = (
            f"{shorten(name)} ({abbreviation} "
            f"{format_number(results.models[name]['test'][metric])})"
        )
        curves[name] = curve | {"label": label, "style": styles[name]}
    return curves


def make_ranking_charts(results: Results) -> Iterator[Chart]:
    """Yield the ROC and precision-recall charts, or nothing if no model has a ROC curve."""
    if not (rocs := _label_curves(results, "roc", "roc_auc", "AUC")):
        return
    positive = results.board.get("positive")
    subtitle = f"positive: {shorten(positive, 22)}" if positive else "macro average"
    title = f"ROC on the test ({subtitle})"
    caption = "True against false positives, as the threshold moves."
    yield Chart("roc", caption, partial(draw_roc, list(rocs.values()), title), SQUARE)
    for name, line in rocs.items():
        yield Chart(f"{name}/roc", caption, partial(draw_roc, [line], title), SQUARE)
    share = results.tables["models"][results.best].get("positive_share")
    curves = list(_label_curves(results, "precision_recall", "average_precision", "AP").values())
    draw = partial(draw_precision_recall, curves, share, subtitle)
    yield Chart(
        "precision_recall", "Precision against recall, as the threshold moves.", draw, SQUARE
    )


def make_charts(results: Results) -> Iterator[Chart]:
    """Yield every chart of a classification: curves, confusion matrices, thresholds and costs."""
    yield from make_ranking_charts(results)
    leading = list(_label_curves(results, "calibration", "brier", "Brier").values())[
        :MOST_CALIBRATED_MODELS
    ]
    caption = "Whether the leading models' probabilities come true as often as they state."
    draw = partial(draw_calibration, leading, results.board.get("positive"))
    yield Chart("calibration", caption, draw, SQUARE)
    if lines := _label_curves(results, "gains", "lift", "lift"):
        top = results.tables["models"][results.best]["top"]
        caption = "How many of the positives are found by acting on the highest-scored rows first."
        yield Chart("gains", caption, partial(draw_gains, list(lines.values()), top), SQUARE)

    yield from (make_confusion_chart(*pair) for pair in results.models.items())
    for name, sweep in results.having("validation_thresholds").items():
        draw = partial(
            draw_thresholds,
            sweep,
            results.models[name]["threshold"],
            f"{shorten(name)}, out of fold",
        )
        caption = "Metrics against the threshold, on validation: the rows to choose it by."
        yield Chart(f"{name}/threshold", caption, draw)
        if "cost" in sweep:
            caption = "The cost of a row against the threshold, on validation."
            yield Chart(
                f"{name}/cost", caption, partial(draw_cost, sweep, results.models[name], name)
            )


def make_confusion_chart(name: str, entry: Mapping[str, Any]) -> Chart:
    """Return the chart of one model's confusion matrix on the test."""
    at = f", threshold {format_number(entry['threshold'])}" if "threshold" in entry else ""
    draw = partial(draw_confusion, entry["confusion"], f"{shorten(name)} on the test{at}")
    return Chart(f"{name}/confusion", "Test rows by predicted and actual class.", draw, SQUARE)


def _plot_lines(axes: Axes, lines: list[dict[str, Any]], x: str, y: str, **look: Any) -> None:
    """Plot the values under `y` against those under `x` for each curve, in its own style."""
    for rank, line in enumerate(lines):  # The best model is drawn on top.
        axes.plot(
            line[x], line[y], label=line["label"], zorder=3 - rank / 100, **line["style"], **look
        )


def draw_roc(lines: list[dict[str, Any]], title: str, axes: Axes) -> None:
    """Draw ROC curves, with the diagonal that guessing would give."""
    _plot_lines(axes, lines, "fpr", "tpr")
    axes.plot([0, 1], [0, 1], label="chance (AUC 0.500)", **GUIDE)
    set_unit_square(axes, "False positive rate", "True positive rate", title)
    axes.legend(loc="lower right")


def draw_precision_recall(
    lines: list[dict[str, Any]], share: float | None, subtitle: str, axes: Axes
) -> None:
    """Draw precision-recall curves, with the `share` of positives as the level of chance."""
    _plot_lines(axes, lines, "recall", "precision", drawstyle="steps-pre")
    if share is not None:
        axes.axhline(share, label=f"chance ({share:.3f})", **GUIDE)
    set_unit_square(axes, "Recall", "Precision", f"Precision and recall on the test ({subtitle})")
    axes.legend(loc="lower left")


def draw_gains(lines: list[dict[str, Any]], top: float, axes: Axes) -> None:
    """Draw cumulative gains curves, with a vertical line at the `top` share of the rows."""
    _plot_lines(axes, lines, "acted", "found")
    axes.plot([0, 1], [0, 1], label="chance (lift 1.000)", **GUIDE)
    axes.axvline(top, color=GREY, linewidth=1, label=f"the top {format_percent(top)}")
    set_unit_square(axes, "Share of rows acted on", "Share of positives found", "Gains on the test")
    axes.legend(loc="lower right")


def draw_cost(sweep: dict[str, Any], entry: Mapping[str, Any], name: str, axes: Axes) -> None:
    """Draw the mean cost against the threshold, marking the cheapest one and the one in use."""
    axes.plot(sweep["thresholds"], sweep["cost"], color=BLUE, label="cost")
    cheapest, in_use = entry["cheapest_threshold"], entry["threshold"]
    axes.axvline(cheapest, color=RED, linewidth=1.1, label=f"cheapest: {format_number(cheapest)}")
    axes.axvline(in_use, label=f"in use: {format_number(in_use)}", **GUIDE)
    axes.set(
        xlabel="Threshold τ, from acting on everybody to acting on nobody",
        ylabel="Mean cost of a row",
        title=f"Cost against the threshold: {shorten(name)}, out of fold",
    )
    axes.figure.legend(loc="outside lower center", ncols=3)


def draw_calibration(lines: list[dict[str, Any]], positive: str | None, axes: Axes) -> None:
    """Draw calibration curves: the observed share against the predicted probability."""
    _plot_lines(axes, lines, "stated", "observed", marker="o", markersize=4)
    axes.plot([0, 1], [0, 1], label="perfectly calibrated", **GUIDE)
    subject = shorten(positive) if positive else "the predicted class"
    set_unit_square(
        axes, f"Stated probability of {subject}", "Observed share", "Calibration on the test"
    )
    axes.legend(loc="upper left")


def draw_confusion(matrix: dict[str, Any], title: str, axes: Axes) -> None:
    """Draw a confusion matrix, with each cell shaded by its share of the actual class."""
    counts, labels = np.array(matrix["counts"]), [shorten(label, 18) for label in matrix["classes"]]
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    if len(labels) <= MOST_NUMBERED_CLASSES:
        roles = [["TP", "FP"], ["FN", "TN"]] if len(labels) == 2 else None
        for (row, column), count in np.ndenumerate(counts):
            text = format_number(count.item()) + (f"\n{roles[row][column]}" if roles else "")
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


def draw_thresholds(sweep: dict[str, Any], chosen: float, title: str, axes: Axes) -> None:
    """Draw precision, recall, F1 and accuracy against the threshold, marking the chosen one."""
    for colour, metric in zip(COLOURS, ("precision", "recall", "f1", "accuracy"), strict=False):
        values = np.array(sweep[metric], float)
        if metric == "precision":  # It is undefined where no row is predicted positive.
            values[(np.array(sweep["recall"]) == 0) & (np.array(sweep["fpr"]) == 0)] = np.nan
        axes.plot(sweep["thresholds"], values, color=colour, label=get_metric_title(metric))
    axes.axvline(chosen, label=f"in use: {format_number(chosen)}", **GUIDE)
    set_unit_square(axes, "Threshold τ", "Score", f"Metrics against the threshold: {title}")
    axes.figure.legend(loc="outside lower center", ncols=5)


FAMILY = Family(make_charts, SUPERVISED)
