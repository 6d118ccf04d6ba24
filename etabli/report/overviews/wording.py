"""The parts of an overview, and the phrases that the overviews of all tasks share."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from etabli.core.errors import counted, listing
from etabli.core.result_types import Entry
from etabli.core.results import Results
from etabli.models.catalogue import is_baseline

WORTH_USING = "Worth using"
MOST_NAMED_COLUMNS = 4


class Overview(NamedTuple):
    """What a reader with no knowledge of machine learning needs to know about a study."""

    verdict: str  # whether the model is worth using
    lead: str  # how well it does against the simple alternative, in the data's own units
    context: str  # what was learned, from what, and how it was tested
    worries: Sequence[str] = ()


def find_baseline(results: Results) -> Entry | None:
    """Return the baseline's entry in the leaderboard, or None if it is absent or is the best."""
    others = (entry for name, entry in results.models.items() if name != results.best)
    return next((entry for entry in others if is_baseline(entry["kind"])), None)


def judge_against_baseline(results: Results, alternative: str, noun: str = "model") -> str:
    """Say whether the best model is worth using, by its comparison with the baseline on the test.

    `alternative` says what the baseline does, such as "guessing".
    """
    best = results.models[results.best]
    if is_baseline(best["kind"]):
        return f"Nothing was learned: the best {noun} is just {alternative}"
    comparison = best.get("comparison", {}).get("baseline")
    if not comparison or not comparison["interval"]:
        return f"Not proven: the {noun} could not be compared with {alternative}"
    if comparison["verdict"].startswith("better"):
        return f"{WORTH_USING}: the {noun} clearly beats {alternative}"
    if comparison["verdict"].startswith("worse"):
        return f"Not worth using: the {noun} does worse than {alternative}"
    if comparison.get("too_few_rows"):
        return f"Too early to tell: the test is too small to judge the {noun}"
    return f"Not proven: the {noun} is not clearly better than {alternative}"


def describe_inputs(results: Results) -> str:
    """Name what the model reads, such as "9 columns (age, plan, …)", the most important first."""
    columns = results.audit.get("columns", {})
    features = [name for name, column in columns.items() if column["role"] == "feature"]
    if any(columns[name]["type"] == "array" for name in features):
        return "each image, sound or signal"
    if [columns[name]["type"] for name in features] == ["graph"]:
        return "each graph"
    if importance := results.tables.get("importance"):
        features = list(importance["columns"])
    return f"{counted(len(features), 'column')} ({listing(features, MOST_NAMED_COLUMNS)})"


def describe_test(results: Results) -> str:
    """Return the sentence that says how many rows the model was tested on."""
    rows = counted(results.board["rows"]["test"], "row")
    return f"The model was tested on {rows} that it had never seen."


def format_per_100(share: float) -> str:
    """Format a share as a count out of 100, which is never 0 or 100 merely by rounding."""
    margin = 100 * min(share, 1 - share)
    decimals = math.ceil(-math.log10(margin) - 1e-9) if 0 < margin < 1 else 0
    return f"{100 * share:.{decimals}f}"


def format_rounded(value: float | None, digits: int = 3) -> str:
    """Format a number for a sentence, with a few significant digits: 14,400, 8.2 or 0.0123."""
    if value is None:  # A score is undefined if it overflowed.
        return "an unknown amount"
    rounded = float(f"{value:.{digits}g}") + 0.0
    return f"{rounded:,.0f}" if 100 <= abs(rounded) < 1e15 else f"{rounded:g}"


def describe_scale(error: float | None, typical: float | None, noun: str = "value") -> str:
    """Return ", about 8% of a typical value (180,000)", or "" unless `typical` is above zero.

    The typical value keeps only two digits, so that it is not the value of any one row.
    """
    if not typical or typical < 0 or not error:
        return ""
    ratio = error / typical
    if ratio < 0.005:
        size = "under 1% of"
    else:
        size = f"about {ratio:.0%} of" if ratio < 2 else f"about {format_rounded(ratio, 2)} times"
    return f", {size} a typical {noun} ({format_rounded(typical, 2)})"


def choose_words(value: float | None, words_from: dict[float, str]) -> str:
    """Return the words of the first lower bound that `value` reaches, or "" if it is None."""
    if value is None:
        return ""
    return next(words for bound, words in words_from.items() if value >= bound)
