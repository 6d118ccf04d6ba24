"""Removal of cell values from the results that go to git or to an outside tracking store.

Messages always put a cell value, an id or a file name in quotes, so that it can be found here.
"""

import re
from collections.abc import Collection
from typing import Any

WITHHELD = "(withheld)"
QUOTED = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)""")
# The keys of the leaderboard under which the name of a class or a group may appear.
WITH_LABELS = ("classes", "positive", "values", "small_groups", "warnings")


def redact_quotes(message: str, harmless: Collection[str] = ()) -> str:
    """Replace all quoted text with "(withheld)", except `harmless` texts such as column names."""
    return QUOTED.sub(lambda match: match[0] if match[0][1:-1] in harmless else WITHHELD, message)


def redact_labels(board: dict[str, Any], labels: list[str]) -> dict[str, Any]:
    """Return the leaderboard with these labels replaced by "(rare 1)", "(rare 2)" and so on."""
    if not labels:
        return board
    placeholders = {label: f"(rare {number})" for number, label in enumerate(labels, 1)}
    longest_first = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w.])(?:{longest_first})(?!\w)")

    def replace_in_text(text: str) -> str:
        """Replace the labels in a text with their placeholders."""
        return pattern.sub(lambda match: placeholders[match[0]], text)

    def replace_in_value(value: Any, has_labels: bool) -> Any:
        """Return a copy of a nested value, with labels replaced wherever they may appear."""
        if isinstance(value, dict):
            return {
                placeholders.get(key, key) if has_labels else key: replace_in_value(
                    item, key in WITH_LABELS
                )
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [replace_in_value(item, has_labels) for item in value]
        return replace_in_text(value) if has_labels and isinstance(value, str) else value

    return dict(replace_in_value(board, False))
