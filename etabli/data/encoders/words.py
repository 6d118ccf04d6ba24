"""Tokenisers that split a text into words, in any script."""

import re
from collections.abc import Callable
from functools import cache

# This matches words, signs that carry meaning, and single Chinese or Japanese characters.
FIRST_PATTERN = re.compile(r"[぀-鿿]|[^\W぀-鿿]+|[$€£!?%]")

IDEOGRAPHS = r"[[぀-鿿\p{Han}]&&\p{L}]"
UNSPACED = r"[[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]&&[\p{L}\p{M}]]"
LETTER = rf"[[\p{{L}}\p{{N}}_]--{IDEOGRAPHS}--{UNSPACED}]"
EMOJI = r"[[\p{Extended_Pictographic}\p{Regional_Indicator}]--[©®™]]"
# These characters are removed: they only select an emoji's skin tone, or its text or picture form.
STYLES = dict.fromkeys([0xFE0E, 0xFE0F, *range(0x1F3FB, 0x1F400)])
# Arabic and Hebrew are written with or without vowel points, so a word also counts without them.
VOWEL_POINTS = dict.fromkeys(
    [*range(0x591, 0x5BE), 0x5C1, 0x5C2, 0x640, *range(0x64B, 0x660), 0x670]
)


@cache
def _compile_patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Compile the patterns that match a token and a single visible character."""
    import regex

    word = rf"{LETTER}(?:{LETTER}|[\p{{M}}\u200c\u200d])*|(?={EMOJI})\X|[$€£!?%]"
    return regex.compile(rf"(?V1)({IDEOGRAPHS}+)|({UNSPACED}+)|({word})"), regex.compile(r"\X")


def words_in_any_script(text: str) -> list[str]:
    """Split a text into words. Scripts written without spaces give character n-grams instead."""
    if text.isascii():
        return FIRST_PATTERN.findall(text)
    (token, character), words = _compile_patterns(), list[str]()
    for ideographs, unspaced, word in token.findall(text.translate(STYLES)):
        if word:
            words += filter(None, dict.fromkeys([word, word.translate(VOWEL_POINTS)]))
            continue
        run = character.findall(ideographs or unspaced)
        for size in (1, 2) if ideographs else (1, 2, 3):
            words += ["".join(run[start : start + size]) for start in range(len(run) - size + 1)]
    return words


# A stored model refers to its tokeniser by number, so never change an entry. Add a new number.
TOKENISERS: dict[int, Callable[[str], list[str]]] = {
    1: FIRST_PATTERN.findall,
    2: words_in_any_script,
}
