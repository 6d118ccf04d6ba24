"""Figures of association rules."""

import textwrap
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from etabli.core.phrases import shorten
from etabli.core.results import Results
from etabli.report.sections import Family
from etabli.report.style import BLUE, GREY, GUIDE, RED, SQUARE, Chart, set_unit_square

MOST_RULES = 15
VERDICTS = {"holds": (BLUE, "o"), "does not hold": (RED, "X"), "too few baskets": (GREY, ".")}


def make_charts(results: Results) -> Iterator[Chart]:
    """Yield each model's strongest rules and, if they were tested, their confidence on the test."""
    for name, rules in results.having("rules").items():
        size = 7.6, 1.6 + 0.4 * min(len(rules["lift"]), MOST_RULES)
        caption = "A lift of 2: with the antecedent, the consequent is twice as likely as usual."
        yield Chart(f"{name}/rules", caption, partial(draw_strongest_rules, rules, name), size)
        if "verdict" in rules:
            caption = "Each rule's confidence where it was mined, and in baskets that were not."
            yield Chart(
                f"{name}/held_out", caption, partial(draw_test_confidence, rules, name), SQUARE
            )


def draw_strongest_rules(rules: dict[str, list[Any]], model: str, axes: Axes) -> None:
    """Draw the lift of the strongest rules as bars, with their lift on the test as points."""
    pairs = list(zip(rules["antecedent"], rules["consequent"], strict=True))[:MOST_RULES]
    indices = np.arange(len(pairs))
    axes.barh(indices, rules["lift"][:MOST_RULES], 0.6, color="#BFD7EA", label="mined baskets")
    if "verdict" in rules:
        _draw_by_verdict(
            axes, np.array(rules["test_lift"][:MOST_RULES], float), indices, rules, "test: "
        )
    axes.axvline(1, **GUIDE)
    axes.set_yticks(
        indices, [textwrap.fill(f"{shorten(a, 66)} → {shorten(c)}", 52) for a, c in pairs], size=8
    )
    axes.yaxis.grid(False)
    axes.set(
        ylim=(len(pairs) - 0.4, -0.6),
        xlabel="Lift",
        title=f"The strongest rules: {shorten(model, 20)}",
    )
    axes.figure.legend(loc="outside lower center", ncols=4)


def draw_test_confidence(rules: dict[str, list[Any]], model: str, axes: Axes) -> None:
    """Draw each rule's confidence in the test baskets against that in the mined ones."""
    mined, tested = (np.array(rules[key], float) for key in ("confidence", "test_confidence"))
    _draw_by_verdict(axes, mined, tested, rules, "")
    axes.plot([0, 1], [0, 1], label="the same in both", **GUIDE)
    title = f"Do the rules hold? {shorten(model, 20)}"
    set_unit_square(
        axes, "Confidence in the mined baskets", "Confidence in the test baskets", title
    )
    axes.legend(loc="upper left")


def _draw_by_verdict(
    axes: Axes, x: np.ndarray, y: np.ndarray, rules: dict[str, Any], prefix: str
) -> None:
    """Draw one point for each rule, with a colour and a marker for whether it holds on the test."""
    for verdict, (colour, marker) in VERDICTS.items():
        if (shown := np.array(rules["verdict"][: len(x)]) == verdict).any():
            axes.scatter(
                x[shown],
                y[shown],
                30,
                colour,
                marker=marker,
                alpha=0.8,
                linewidths=0,
                label=prefix + verdict,
                zorder=3,
            )


FAMILY = Family(make_charts)
