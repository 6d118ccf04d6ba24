"""Figures of regression models."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from etabli.core.phrases import format_number, shorten
from etabli.core.results import Results
from etabli.report.sections import SUPERVISED, Family
from etabli.report.style import BLUE, GUIDE, SQUARE, Chart


def make_charts(results: Results) -> Iterator[Chart]:
    """Yield each model's predicted-against-actual chart and its residual chart."""
    target = shorten(results.board["target"])
    for name, points in results.having("points").items():
        test = results.models[name]["test"]
        title = (
            f"{shorten(name)}: test R² {format_number(test['r2'])}, "
            f"RMSE {format_number(test['rmse'])}"
        )
        caption = "Predicted against actual values. A perfect model lies on the diagonal."
        yield Chart(
            f"{name}/predicted",
            caption,
            partial(draw_predictions, points, target, title),
            SQUARE,
            shows_rows=True,
        )
        caption = "Residuals. A curve or a funnel shows a pattern that the model misses."
        yield Chart(
            f"{name}/residuals",
            caption,
            partial(draw_residuals, points, target, name),
            shows_rows=True,
        )


def _draw_points(axes: Axes, x: list[float], y: Any) -> None:
    """Draw points, more transparent if there are many."""
    axes.scatter(x, y, 16, BLUE, alpha=0.7 if len(x) < 300 else 0.35, linewidths=0)
    axes.locator_params(nbins=6)


def draw_predictions(points: dict[str, Any], target: str, title: str, axes: Axes) -> None:
    """Draw predicted against actual values, with the diagonal of a perfect model."""
    _draw_points(axes, points["actual"], points["predicted"])
    values = points["actual"] + points["predicted"]
    ends = [min(values), max(values)]
    axes.plot(ends, ends, label="perfect prediction", **GUIDE)
    axes.set(xlabel=f"Actual {target}", ylabel=f"Predicted {target}", title=title)
    axes.legend(loc="upper left")


def draw_residuals(points: dict[str, Any], target: str, model: str, axes: Axes) -> None:
    """Draw each error (predicted minus actual) against the predicted value."""
    _draw_points(axes, points["predicted"], np.subtract(points["predicted"], points["actual"]))
    axes.axhline(0, **GUIDE)
    axes.set(
        xlabel=f"Predicted {target}",
        ylabel="Predicted − actual (above 0: too high)",
        title=f"Residuals on the test: {shorten(model)}",
    )


FAMILY = Family(make_charts, SUPERVISED)
