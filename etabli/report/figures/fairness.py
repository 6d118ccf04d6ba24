"""Figures of the trade-off between accuracy and fairness."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from matplotlib.axes import Axes

from etabli.core.phrases import shorten
from etabli.core.results import Results
from etabli.metrics import inputs
from etabli.metrics.registry import list_metrics_for
from etabli.report.style import Chart, assign_line_styles, get_metric_title


def make_charts(results: Results) -> Iterator[Chart]:
    """Yield a chart of accuracy against each disparity between groups that was measured."""
    scored = results.models[results.best]["test"]
    for gap in list_metrics_for(inputs.RatesByGroup):
        if scored.get(gap) is not None and "accuracy" in scored:
            caption = "Every model on the test, with 95% intervals. The upper left is the best."
            yield Chart(
                f"fairness_{gap}", caption, partial(draw_trade_off, results.models, gap), (6.4, 4.8)
            )


def draw_trade_off(models: dict[str, Any], gap: str, axes: Axes) -> None:
    """Draw each model's test accuracy against a disparity between groups, with intervals."""
    styles = assign_line_styles(models)
    for name, entry in models.items():
        x, y = (entry["test"][metric] for metric in (gap, "accuracy"))
        across, along = (entry["interval"][metric] for metric in (gap, "accuracy"))
        if x is None or not across:
            continue
        colour, is_fair = styles[name]["color"], "fairness" in entry
        for line in ((across, [y, y]), ([x, x], along)):
            axes.plot(*line, color=colour, linewidth=1, alpha=0.6)
        label = shorten(name, 22) + (" (constrained)" if is_fair else "")
        axes.scatter([x], [y], 50, colour, marker="D" if is_fair else "o", label=label, zorder=3)
    title = get_metric_title(gap)
    axes.set(xlabel=title.capitalize(), ylabel="Accuracy", title=f"Accuracy against the {title}")
    axes.figure.legend(loc="outside lower center", ncols=3)
