"""Figures of association rules."""

import textwrap
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from etabli.core.errors import counted
from etabli.core.phrases import short
from etabli.core.result_types import Entry
from etabli.core.results import Results
from etabli.report.opening import in_100
from etabli.report.sections import Family
from etabli.report.style import BLUE, GREY, GUIDE, RED, SQUARE, Chart, unit_square

MOST_RULES = 15
VERDICTS = {"holds": (BLUE, "o"), "does not hold": (RED, "X"), "too few baskets": (GREY, ".")}


def charts(results: Results) -> Iterator[Chart]:
    for name, rules in results.having("rules").items():
        size = 7.6, 1.6 + 0.4 * min(len(rules["lift"]), MOST_RULES)
        caption = "A lift of 2: with the antecedent, the consequent is twice as likely as usual."
        yield Chart(f"{name}/rules", caption, partial(strongest, rules, name), size)
        if "verdict" in rules:
            caption = "Each rule's confidence where it was mined, and in baskets that were not."
            yield Chart(f"{name}/held_out", caption, partial(held_out, rules, name), SQUARE)


def strongest(rules: dict[str, list[Any]], model: str, axes: Axes) -> None:
    pairs = list(zip(rules["antecedent"], rules["consequent"], strict=True))[:MOST_RULES]
    indices = np.arange(len(pairs))
    axes.barh(indices, rules["lift"][:MOST_RULES], 0.6, color="#BFD7EA", label="mined baskets")
    if "verdict" in rules:
        _by_verdict(
            axes, np.array(rules["test_lift"][:MOST_RULES], float), indices, rules, "test: "
        )
    axes.axvline(1, **GUIDE)
    axes.set_yticks(
        indices, [textwrap.fill(f"{short(a, 66)} → {short(c)}", 52) for a, c in pairs], size=8
    )
    axes.yaxis.grid(False)
    axes.set(
        ylim=(len(pairs) - 0.4, -0.6),
        xlabel="Lift",
        title=f"The strongest rules: {short(model, 20)}",
    )
    axes.figure.legend(loc="outside lower center", ncols=4)


def held_out(rules: dict[str, list[Any]], model: str, axes: Axes) -> None:
    mined, tested = (np.array(rules[key], float) for key in ("confidence", "test_confidence"))
    _by_verdict(axes, mined, tested, rules, "")
    axes.plot([0, 1], [0, 1], label="the same in both", **GUIDE)
    title = f"Do the rules hold? {short(model, 20)}"
    unit_square(axes, "Confidence in the mined baskets", "Confidence in the test baskets", title)
    axes.legend(loc="upper left")


def _by_verdict(
    axes: Axes, x: np.ndarray, y: np.ndarray, rules: dict[str, Any], prefix: str
) -> None:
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


def opening(results: Results, best: Entry) -> list[str]:
    count, holding = int(best["test"]["rule_count"]), best["test"].get("holding_share")
    baskets = counted(results.board["rows"]["train"], "basket")
    return [
        f"This study looks in {baskets} for things that go together, "
        f"and finds {counted(count, 'rule')}.",
        ""
        if holding is None
        else f"Of 100 that can be tried on other baskets, {in_100(holding)} hold.",
    ]


FAMILY = Family(opening, charts)
