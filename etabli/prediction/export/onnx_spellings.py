"""Regular expressions for all the spellings that Python reads as the same category.

ONNX can't normalise text, but it can match it. These patterns, in RE2's syntax, mirror how Python
tidies a cell and computes its `label_key`.
"""

import re
import unicodedata
from collections import defaultdict
from functools import cache

from etabli.data.tables.columns.labels import TYPOGRAPHY
from etabli.data.tables.readers.table import FULL_WIDTH

INVISIBLE = r"[\x{0}\x{1a}\x{200b}\x{feff}]*"
BLANK = r"[\t-\r\x{1c}-\x{1f}\x{85}\p{Z}\x{0}\x{1a}\x{200b}\x{feff}]"
NUMBER = re.compile(r"(-?[0-9]+)(?:\.([0-9]+))?")
FOLDED = {"ss": "ß", "i̇": "İ", "ff": "ﬀ", "fi": "ﬁ", "fl": "ﬂ"}  # each is one letter for two
PIECE = re.compile("|".join([*FOLDED, "."]), re.DOTALL)


def code_pattern(code: str) -> str:
    """Return a pattern for a missing-value code such as NA, with any blanks around it.

    The caller adds the flag that ignores letter case.
    """
    return f"{BLANK}*{_make_spelling_pattern(code, False, False)}{BLANK}*"


def label_pattern(key: str, ignores_case: bool) -> str:
    """Return a pattern that matches every text whose `label_key` is this key."""
    forms = [_make_spelling_pattern(key, ignores_case, True), *_list_decimal_patterns(key)]
    # One final dot is dropped, so a key that ends in a dot was written with two.
    dot = f"(?:{BLANK}*{_make_spelling_pattern('.', False, True)})" + (
        "" if key[1:].endswith(".") else "?"
    )
    return f"{BLANK}*(?:{'|'.join(forms)}){dot}{BLANK}*"


def make_example_text(key: str) -> str:
    """Return a text whose `label_key` is this key."""
    return f"{key}." if key[1:].endswith(".") else key


def _list_decimal_patterns(key: str) -> list[str]:
    """List patterns for other ways to write a number: 1 as 1.0, and 1.5 as 1,5 or 1.5000."""
    if not (number := NUMBER.fullmatch(key)):
        return []
    start, fraction = f"{_make_spelling_pattern(number[1], False, True)}[.,]", number[2]
    if not fraction:
        return [start + "(?:0{1,2}|0{4,})"]
    short = [start + fraction] if len(fraction) <= 2 else []
    padded = [f"{start}{fraction}0{{{max(4 - len(fraction), 0)},}}"]
    return short + ([] if fraction.endswith("0") else padded)


def _make_spelling_pattern(text: str, ignores_case: bool, is_label: bool) -> str:
    """Return a pattern for a text that allows look-alike characters and invisible ones."""

    def either(piece: str) -> str:
        """Return a pattern for all the forms of one character, or of a pair such as "ss"."""
        if piece == " ":
            return f"{BLANK}+"
        if len(piece) > 1:
            apart = INVISIBLE.join(map(either, piece))
            return f"(?:{apart}|{_escape(FOLDED[piece])})" if ignores_case else apart
        forms = {piece, unicodedata.normalize("NFD", piece), *_map_look_alikes(is_label)[piece]}
        return "(?:" + "|".join(map(_escape, sorted(forms))) + ")"

    return INVISIBLE.join(map(either, PIECE.findall(text)))


@cache
def _map_look_alikes(is_label: bool) -> dict[str, list[str]]:
    """Map each character to the other characters that are read as it."""
    look_alikes = defaultdict(list)
    for code, plain in (FULL_WIDTH | (TYPOGRAPHY if is_label else {})).items():
        look_alikes[chr(plain)].append(chr(code))
    return look_alikes


def _escape(text: str) -> str:
    """Escape, for RE2, every character that is not an ASCII letter or digit."""
    return "".join(c if c.isascii() and c.isalnum() else f"\\x{{{ord(c):x}}}" for c in text)
