"""Figures of regression models."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from etabli.core.phrases import figure, short
from etabli.core.result_types import Entry
from etabli.core.results import Results
from etabli.report.opening import baseline_in, in_100, of_the_target, source_of, tested_on
from etabli.report.sections import SUPERVISED, Family
from etabli.report.style import BLUE, GUIDE, SQUARE, Chart


def charts(results: Results) -> Iterator[Chart]:
    target = short(results.board["target"])
    for name, points in results.having("points").items():
        test = results.models[name]["test"]
        title = f"{short(name)}: test R² {figure(test['r2'])}, RMSE {figure(test['rmse'])}"
        caption = "Predicted against actual values. A perfect model lies on the diagonal."
        yield Chart(
            f"{name}/predicted",
            caption,
            partial(predicted, points, target, title),
            SQUARE,
            shows_rows=True,
        )
        caption = "Residuals. A curve or a funnel shows a pattern that the model misses."
        yield Chart(
            f"{name}/residuals", caption, partial(residuals, points, target, name), shows_rows=True
        )


def _scatter(axes: Axes, x: list[float], y: Any) -> None:
    axes.scatter(x, y, 16, BLUE, alpha=0.7 if len(x) < 300 else 0.35, linewidths=0)
    axes.locator_params(nbins=6)


def predicted(points: dict[str, Any], target: str, title: str, axes: Axes) -> None:
    _scatter(axes, points["actual"], points["predicted"])
    values = points["actual"] + points["predicted"]
    ends = [min(values), max(values)]
    axes.plot(ends, ends, label="perfect prediction", **GUIDE)
    axes.set(xlabel=f"Actual {target}", ylabel=f"Predicted {target}", title=title)
    axes.legend(loc="upper left")


def residuals(points: dict[str, Any], target: str, model: str, axes: Axes) -> None:
    _scatter(axes, points["predicted"], np.subtract(points["predicted"], points["actual"]))
    axes.axhline(0, **GUIDE)
    axes.set(
        xlabel=f"Predicted {target}",
        ylabel="Predicted − actual (above 0: too high)",
        title=f"Residuals on the test: {short(model)}",
    )


def opening(results: Results, best: Entry) -> list[str]:
    plain = baseline_in(results)
    against = ""
    if plain and plain is not best:
        against = (
            f", where always answering the average would be off by {figure(plain['test']['mae'])}"
        )
    explained = best["test"]["r2"] or 0
    share = f"{in_100(explained)}%" if explained > 0 else "none"
    return [
        f"This study predicts {results.board['target']}, a number, from {source_of(results)}.",
        f"{tested_on(results)}, the best model is off by {figure(best['test']['mae'])} "
        f"on average{against}.",
        f"It accounts for {share} of how the rows differ.",
    ]


FAMILY = Family(opening, charts, SUPERVISED, of_the_target)
