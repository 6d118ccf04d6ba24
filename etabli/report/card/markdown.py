"""Writing Markdown in which the user's names and values stay plain text."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

# An underscore inside a word, or a < before a space, has no meaning in Markdown.
SPECIAL = re.compile(r"[\\`*\[\]|~]|(?<![^\W_])_|_(?![^\W_])|<(?![\s=])|&(?=#?\w+;)|^[#>+-](?!\d)")


def escape(text: Any) -> str:
    """Return a value as one line of Markdown that displays exactly as the value reads."""
    return SPECIAL.sub(lambda match: "\\" + match[0], " ".join(str(text).split()))


def format_table(headings: Sequence[Any], rows: Iterable[Sequence[Any]]) -> str:
    """Return a table of plain cells, in which None is an empty cell."""
    lines = [[escape("" if cell is None else cell) for cell in row] for row in (headings, *rows)]
    lines.insert(1, ["---"] * len(headings))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def format_list(items: Iterable[Any]) -> str:
    """Return a bulleted list of plain sentences."""
    return "\n".join(f"- {escape(item)}" for item in items)


def demote_headings(text: str) -> str:
    """Return the user's own Markdown with each heading at the third level or below."""
    return re.sub(r"^#{1,2}(?= )", "###", text, flags=re.MULTILINE)
