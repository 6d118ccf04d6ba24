"""Figures that any task may have: the leaderboard, losses, a search, importance and groups."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from etabli.core.palette import COLOURS
from etabli.core.phrases import shorten, shorten_in_middle
from etabli.core.results import Results
from etabli.report.figures.pictures import make_picture_chart
from etabli.report.style import BLUE, GREY, RED, Chart, get_metric_title, measure_bar_chart
from etabli.report.without_rows import SMALLEST_GROUP

MOST_BARS = 20
GROUP_MEASURES: tuple[str, ...] = ("selection_rate", "tpr", "fpr", "accuracy", "rmse", "mae")
GROUP_MEASURES += ("silhouette", "flagged_share", "reconstruction_error")
OF_FORECASTS = ["mase", "median_mase"]  # Series differ in size, so RMSE would dwarf these.


def make_leaderboard_charts(results: Results) -> Iterator[Chart]:
    """Yield the leaderboard's chart, unless the models have neither a ranking nor intervals."""
    if results.board["metric"] or "interval" in results.models[results.best]:
        caption = "Every model's score on validation and on the test."
        draw = partial(draw_leaderboard, results.models, results.board["headline"][0], results.best)
        yield Chart("leaderboard", caption, draw, measure_bar_chart(len(results.models) + 1))


def make_charts(results: Results) -> Iterator[Chart]:
    """Yield the charts that any task may have, for whichever tables the results hold.

    These are sample rows, worst mistakes, importance, the learning curve, groups, losses and
    searches.
    """
    best = results.best
    if table := results.tables.get("samples"):
        caption = "A few of the training rows, as they were read."
        yield make_picture_chart("samples", caption, "Some training rows", table)
    if table := results.tables.get("mistakes"):
        caption = "The test rows that the best model got most confidently wrong."
        yield make_picture_chart(
            "mistakes", caption, f"The worst mistakes of {shorten(best)}", table
        )
    if table := results.tables.get("importance"):
        caption = "How much the test score suffers when one column's values are shuffled."
        size = measure_bar_chart(min(len(table["columns"]), MOST_BARS))
        yield Chart("importance", caption, partial(draw_importance, table, best), size)
    if table := results.tables.get("learning_curve"):
        caption = "The validation score against the rows learned from, with its 95% interval."
        yield Chart("learning_curve", caption, partial(draw_learning_curve, table))
    for number, (column, group_table) in enumerate(
        results.models[best].get("groups", {}).items(), 1
    ):
        size = measure_bar_chart(min(len(group_table["values"]), MOST_BARS) + 1)
        draw = partial(draw_groups, group_table["values"], f"{best}, by {shorten(column)}")
        caption = f"The best model's test scores by {column}."
        has_few = any(group["size"] < SMALLEST_GROUP for group in group_table["values"].values())
        yield Chart(f"groups_{number}", caption, draw, size, shows_rows=has_few)
    for name, curves in results.having("loss_curve").items():
        caption = "The loss while learning. The validation rows here are held out of the fit."
        if "generator" in curves:
            caption = "The two losses. They work against each other, so neither need fall."
        if "log-likelihood" in curves:
            caption = "The log-likelihood of a training row. No step of EM lowers it."
        yield Chart(f"{name}/loss", caption, partial(draw_losses, curves, name))
    for name, trials in results.having("search").items():
        caption = "Each trial of the search. A stopped trial was scored on fewer folds or seeds."
        yield Chart(f"{name}/search", caption, partial(draw_search, trials, name))


def draw_leaderboard(models: dict[str, Any], metric: str, best: str, axes: Axes) -> None:
    """Draw every model's validation and test scores, with the best model's name in bold."""
    draw_scores(models, metric, "Leaderboard", axes)
    axes.get_yticklabels()[list(models).index(best)].set_fontweight("bold")


def draw_scores(models: dict[str, Any], metric: str, title: str, axes: Axes) -> None:
    """Draw one row for each entry: its validation score, its test score and that score's interval.

    The entries may be models or targets, laid out as in the leaderboard.
    """
    indices, has_bounds = (
        np.arange(len(models)),
        all("interval" in entry for entry in models.values()),
    )
    for index, entry in zip(indices, models.values(), strict=True):
        if bounds := entry.get("interval", {}).get(metric):
            axes.plot(bounds, [index + 0.13] * 2, color=BLUE, linewidth=1.4)
    for part, shift, look in (
        ("validation", -0.13, (RED, "D", 20)),
        ("test", 0.13, (BLUE, "o", 30)),
    ):
        values = np.array([entry[part].get(metric) for entry in models.values()], float)
        colour, marker, area = look
        label = "test, with 95% interval" if part == "test" and has_bounds else part
        axes.scatter(values, indices + shift, area, colour, marker=marker, label=label, zorder=3)
    axes.set_yticks(indices, [shorten(name) for name in models])
    axes.set(ylim=(len(models) - 0.5, -0.5), xlabel=get_metric_title(metric), title=title)
    axes.figure.legend(loc="outside lower center", ncols=2)


def draw_importance(table: dict[str, Any], model: str, axes: Axes) -> None:
    """Draw the permutation importance of the leading columns as horizontal bars."""
    drops = dict(list(table["columns"].items())[:MOST_BARS])
    axes.barh(range(len(drops)), list(drops.values()), 0.65, color=BLUE)
    axes.set_yticks(range(len(drops)), map(shorten_in_middle, drops))
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.yaxis.grid(False)
    axes.invert_yaxis()
    axes.locator_params("x", nbins=6)
    axes.set(
        xlabel=f"Worsening of {get_metric_title(table['metric'])} when shuffled",
        title=f"Permutation importance: {model}",
    )


def draw_learning_curve(curve: dict[str, Any], axes: Axes) -> None:
    """Draw the validation score and its interval against the number of training rows."""
    rows = curve["rows"]
    axes.fill_between(rows, *np.transpose(curve["intervals"]), color=BLUE, alpha=0.15, linewidth=0)
    axes.plot(rows, curve["scores"], color=BLUE, marker="o")
    axes.set_xscale("log")
    axes.set_xticks(rows, [f"{count:,}" for count in rows])
    axes.minorticks_off()
    axes.set(
        xlabel="Rows learned from",
        ylabel=f"{get_metric_title(curve['metric'])} on validation",
        title=f"Learning curve: {shorten(curve['model'])}",
    )


def draw_groups(values: dict[str, dict[str, Any]], title: str, axes: Axes) -> None:
    """Draw a few test scores for each of the largest groups."""
    largest = sorted(values, key=lambda name: -values[name]["size"])[:MOST_BARS]
    largest = [name for name in values if name in largest]
    measures = [measure for measure in GROUP_MEASURES if measure in values[largest[0]]]
    measures = OF_FORECASTS if OF_FORECASTS[0] in values[largest[0]] else measures
    for index, measure in enumerate(measures):
        group_scores = np.array([values[name][measure] for name in largest], float)
        heights = np.arange(len(largest)) + 0.16 * (index - (len(measures) - 1) / 2)
        axes.scatter(
            group_scores,
            heights,
            30,
            COLOURS[index],
            marker="osD^"[index],
            label=get_metric_title(measure),
        )
    axes.set_yticks(
        range(len(largest)), [f"{shorten(n, 22)} ({values[n]['size']:,})" for n in largest]
    )
    axes.set(ylim=(len(largest) - 0.5, -0.5), title=title, ylabel="Group (test rows)")
    axes.figure.legend(loc="outside lower center", ncols=len(measures))


def draw_losses(curves: dict[str, list[float]], model: str, axes: Axes) -> None:
    """Draw a model's loss or log-likelihood at each step of training, marking the step that was
    kept.
    """
    for colour, (part, curve) in zip(COLOURS, curves.items(), strict=False):
        axes.plot(range(1, len(curve) + 1), curve, color=colour, label=part)
    step, measure = "Boosting round" if list(curves) == ["validation"] else "Epoch", "Loss"
    if "log-likelihood" in curves:
        step, measure = "EM iteration", "Log-likelihood"
    if validation := curves.get("validation"):
        axes.scatter(
            [np.argmin(validation) + 1], [min(validation)], 30, "black", zorder=3, label="kept"
        )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel=step, ylabel=measure, title=f"{measure} curve: {model}")
    axes.legend()


def draw_search(table: dict[str, Any], model: str, axes: Axes) -> None:
    """Draw the score of each trial of a hyperparameter search, with a star for the winner."""
    numbered = list(enumerate(table["trials"], 1))
    for state, label, colour, marker in (
        ("complete", "finished", BLUE, "o"),
        ("pruned", "stopped early", GREY, "x"),
    ):
        if points := [
            (number, trial["score"]) for number, trial in numbered if trial["state"] == state
        ]:
            x, y = zip(*points, strict=True)
            axes.scatter(x, y, 26, colour, marker=marker, label=label)
    number, winner = numbered[table["best"]]
    axes.scatter([number], [winner["score"]], 170, RED, marker="*", label="winner", zorder=3)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(
        xlabel="Trial",
        ylabel=f"{get_metric_title(table['metric'])} in the search",
        title=f"Search: {model}",
    )
    axes.figure.legend(loc="outside lower center", ncols=3)  # Inside, it would look like trials.
