"""The report's section on the history: the score over time, the ROC curves, and each result.

Its charts are plain SVG, because it is written after every run and Matplotlib is slow to import.
"""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from etabli.core import phrases
from etabli.core.palette import COLOURS

Entry = dict[str, Any]
MOST_RESULTS, MOST_CURVES, TICKS = 100, 12, 4
DASHES = ("none", "7 3", "2 3")


def render_history(entries: list[Entry], current: Entry | None, test_looks: int) -> str:
    """Return the section's HTML. The charts show the latest results with the current metric."""
    shown = entries[-MOST_RESULTS:]
    shown = shown if current is None or current in shown else [current, *shown]
    metric = (current or entries[-1])["metric"]
    scored = [one for one in shown if one["metric"] == metric and one["validation"] is not None]
    with_curve = [one for one in shown if one["roc"]]
    with_curve = [one for one in with_curve if one is current or one in with_curve[-MOST_CURVES:]]
    scores = [one["validation"] for one in scored] or [0]
    margin = 0.1 * (max(scores) - min(scores)) or 0.01 * (abs(scores[0]) or 1)
    low, high = min(scores) - margin, max(scores) + margin
    environment = Environment(
        loader=PackageLoader("etabli.report"), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {"figure": phrases.format_number, "signed": phrases.format_difference}
    return environment.get_template("history.html").render(
        shown=shown,
        hidden=len(entries) - len(shown),
        current=current,
        metric=metric,
        test_looks=test_looks,
        points=[
            (one, (place + 0.5) / len(scored), (one["validation"] - low) / (high - low))
            for place, one in enumerate(scored)
        ],
        ticks=[
            (f"{low + (high - low) * step / TICKS:,.4g}", step / TICKS) for step in range(TICKS + 1)
        ],
        curves=[
            (one, COLOURS[place % len(COLOURS)], DASHES[place // len(COLOURS) % len(DASHES)])
            for place, one in enumerate(with_curve)
        ],
    )
