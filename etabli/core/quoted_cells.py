"""Taking cells of the data out of the results that git or an outside tracking store receives.

A message always writes a cell, an id or a file's name in quotes, so that it can be found here.
"""

import re
from collections.abc import Collection
from typing import Any

WITHHELD = "(withheld)"
QUOTED = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)""")
# The keys of the leaderboard under which a label may stand.
WITH_LABELS = ("classes", "positive", "values", "small_groups", "warnings")


def without_quotes(message: str, harmless: Collection[str] = ()) -> str:
    """Replace all that is quoted, but for the `harmless` texts, such as the names of columns."""
    return QUOTED.sub(lambda found: found[0] if found[0][1:-1] in harmless else WITHHELD, message)


def without_labels(board: dict[str, Any], labels: list[str]) -> dict[str, Any]:
    """Return the leaderboard with a number in the place of each of these labels."""
    if not labels:
        return board
    numbers = {label: f"(rare {number})" for number, label in enumerate(labels, 1)}
    longest_first = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w.])(?:{longest_first})(?!\w)")

    def renamed(text: str) -> str:
        return pattern.sub(lambda found: numbers[found[0]], text)

    def cleaned(value: Any, has_labels: bool) -> Any:
        if isinstance(value, dict):
            return {
                numbers.get(key, key) if has_labels else key: cleaned(item, key in WITH_LABELS)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [cleaned(item, has_labels) for item in value]
        return renamed(value) if has_labels and isinstance(value, str) else value

    return dict(cleaned(board, False))
