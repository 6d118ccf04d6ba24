"""Parsing of numbers as people write them.

Examples are 1,234.5, 1 234,5, (12), 12-, $3, CHF 3.-, 45 % and 12.3 p.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from etabli.data.tables.columns.currencies import CURRENCY
from etabli.data.tables.columns.missing import FLAG_LETTERS
from etabli.data.tables.readers.table import LIKE_THOUSANDS, LIMIT

PLAIN = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"
FLAG = (
    rf" ?[*#†‡§]+| ?\([A-Za-z]{{1,2}}\)| ?\[[a-z]{{1,2}}\]| (?:[{FLAG_LETTERS}]{{1,3}}|[EP])"
    r"|(?:(?<=[.,][0-9])|(?<=[.,][0-9][0-9]))[prE]"
)
WORD = r"[^\W\d][\w/]{0,11}"
DRESSED = re.compile(
    r"(?:'(?=[-+]|[0-9]+[.,]))?"  # An apostrophe keeps a spreadsheet from running a formula.
    rf"(?P<open>\()?(?P<sign>[-+])?(?:(?P<before>{CURRENCY}|RM?(?=.*[.,]\d\d$)) *)?(?P<inner>-)?"
    r"(?P<digits>[0-9.,](?:[0-9.,' ]*[0-9.])??)"
    r"(?:[.,][-–]{1,2}|(?P<exponent>[eE][-+]?[0-9]+)?(?P<trailing>(?<![.,])-)?)"
    rf"(?: ?(?P<after>%|{CURRENCY}|°[CF]?))?(?: (?P<inside>{WORD})(?=\)))?(?(open)\))"
    rf"(?:(?P<flag>{FLAG})| (?P<word>{WORD}))?"
)
# In a spreadsheet's accounting format, $ (806.50) is negative and $ - is zero.
ACCOUNTING = re.compile(rf"({CURRENCY}) *(?:\((.*)\)|-+)")
# The start of any such number. It is a quick filter, so ids, dates and words skip the slow loop.
LEAD = (
    rf"['’(+−-]*(?:{CURRENCY}|RM?)? *[(−-]?[0-9.,][0-9.,'’ ]*(?:$|[^0-9.,'’ /:-]|-(?:$|[^0-9]))"
    rf"|(?:{CURRENCY}) *-+$"
)


def _compile_digit_pattern(thousands: str, decimal: str) -> re.Pattern[str]:
    """Return a pattern for digits with this decimal mark and optional thousands separators."""
    western = rf"[1-9]\d{{0,2}}([{thousands}' ])\d{{3}}(?:\1\d{{3}})*"
    indian = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if thousands == "," else ""
    return re.compile(rf"(?=.*\d)(?:\d*|{western}{indian})(?:[{decimal}]\d*)?")


FEW_CELLS = 4
GROUPED = {".": _compile_digit_pattern(",", "."), ",": _compile_digit_pattern(".", ",")}


@dataclass
class Numbers:
    """Distinct cells parsed twice: with a decimal point, and with a decimal comma.

    A value is NaN where its cell cannot be read that way.
    """

    cells: pd.Index
    point: np.ndarray
    comma: np.ndarray
    in_unit: dict[str, list[int]]  # for each unit, the positions of the cells that have it
    flagged: dict[str, list[int]]  # the same, for each possible statistical flag: p, *, (e)
    is_limit: np.ndarray  # marks detection limits such as <5, which is read as 5

    @cached_property
    def has_flags(self) -> bool:
        """Return whether the suffixes in `flagged` are statistical flags, and not units.

        A flag marks some numbers and not others. The s of 12 s and 30 s is a unit.
        """
        is_plain = self.readable & ~self.mask(self.flagged)
        if not is_plain.any() or not all(map(takes_flags, self.in_unit)):
            return False
        # Among numbers such as 900,000, the b of 9.8 b means billions and is not a flag.
        sizes = np.abs(np.fmin(self.point, self.comma))
        billions = sizes[self.flagged.get("b", [])]
        return not (billions > 0).any() or bool(1000 * np.nanmax(billions) > sizes[is_plain].min())

    def units(self, has_flags: bool) -> dict[str, list[int]]:
        """Map each unit to its cells' positions. Unless `has_flags`, flags count as units."""
        return self.in_unit if has_flags else self.in_unit | self.flagged

    @property
    def own_units(self) -> list[str]:
        """Return the units that these cells have, judged from the cells alone."""
        return list(self.units(not self.flagged or self.has_flags))

    def mask(self, marked: dict[str, list[int]]) -> np.ndarray:
        """Return a mask of the cells whose positions are listed under any key of `marked`."""
        mask = np.zeros(len(self.cells), bool)
        for indices in marked.values():
            mask[indices] = True
        return mask

    def values(self, decimal: str) -> np.ndarray:
        """Return the numbers as parsed with this decimal mark."""
        return self.point if decimal == "." else self.comma

    @cached_property
    def readable(self) -> np.ndarray:
        """Return a mask of the cells that are numbers with at least one of the decimal marks."""
        return ~(np.isnan(self.point) & np.isnan(self.comma))

    def only_with(self, decimal: str) -> pd.Index:
        """Return the cells that are numbers only with this decimal mark, and so prove it."""
        other = self.values("," if decimal == "." else ".")
        return self.cells[self.readable & np.isnan(other)]

    @cached_property
    def doubtful(self) -> pd.Index:
        """Return the cells, such as 1,234, whose value depends on the decimal mark."""
        return self.cells[np.abs(self.point - self.comma) > 0]


def takes_flags(unit: str | None) -> bool:
    """Return whether numbers in this unit may have flags: it is None, % or a currency.

    Beside other units, a letter is a unit too: next to 900 m, the b of 1.5 b is not a flag.
    """
    return unit in (None, "%") or is_currency(str(unit))


def is_currency(unit: str) -> bool:
    """Return whether the unit is a currency sign or code."""
    return re.fullmatch(CURRENCY, unit) is not None


def read_numbers(cells: pd.Index) -> Numbers:
    """Parse distinct cells as numbers. The result may be cached, so do not modify it."""
    return _parse_numbers(cells) if len(cells) > FEW_CELLS else _parse_few_numbers(tuple(cells))


@lru_cache(maxsize=256)
def _parse_few_numbers(cells: tuple[str, ...]) -> Numbers:
    """Parse a few cells, with a cache.

    A wide table may have thousands of columns of 0 and 1, and each parse has a fixed cost.
    """
    return _parse_numbers(pd.Index(cells, dtype="str"))


def parse_numeric_codes(codes: Sequence[str]) -> np.ndarray:
    """Return the numbers that missing-value codes stand for. The code <5 does not stand for 5."""
    numbers = read_numbers(pd.Index(codes, dtype="str"))
    return np.asarray(numbers.point[~numbers.is_limit & ~np.isnan(numbers.point)])


def _parse_numbers(written: pd.Index) -> Numbers:
    """Parse cells with both decimal marks, and record their units, flags and detection limits."""
    is_limit = np.asarray(written.str.match(LIMIT))
    cells = written.str.replace(f"^{LIMIT}", "", regex=True) if is_limit.any() else written
    point, comma = np.full(len(cells), np.nan), np.full(len(cells), np.nan)
    # Most cells are plain, and are converted at once. The rest go one by one.
    is_plain = np.asarray(cells.str.fullmatch(PLAIN))
    point[is_plain] = _to_floats(cells[is_plain])
    is_whole = is_plain & ~np.asarray(cells.str.contains(".", regex=False))
    comma[is_whole] = point[is_whole]
    is_grouped = np.asarray(cells.str.fullmatch(LIKE_THOUSANDS.pattern))
    comma[is_grouped] = _to_floats(cells[is_grouped].str.replace(".", ""))
    in_unit, flagged, in_words = (defaultdict[str, list[int]](list) for _ in range(3))
    rest = np.flatnonzero(
        ~is_plain & np.asarray((cells.str.len() < 50) & cells.str.match(f"(?:{LEAD})"))
    )
    for index, cell in zip(rest.tolist(), cells[rest], strict=True):
        if account := ACCOUNTING.fullmatch(cell):
            cell = f"({account[1]}{account[2]})" if account[2] else f"{account[1]}0"
        if match := DRESSED.fullmatch(cell.replace("−", "-").replace("’", "'")):
            point[index], comma[index] = _parse_match(match, "."), _parse_match(match, ",")
            word = match["word"] or match["inside"]
            if unit := match["before"] or match["after"] or word:
                in_unit[unit].append(index)
                in_words[word if word and word != unit else ""].append(index)
            if flag := match["flag"]:
                flagged[flag.strip()].append(index)
    if len(in_words) > 1:  # $3 million and $900 are in different units.
        in_unit |= {
            word: positions for word, positions in in_words.items() if not takes_flags(word or None)
        }
    point[np.isinf(point)] = comma[np.isinf(comma)] = np.nan
    is_limit &= ~(np.isnan(point) & np.isnan(comma))
    return Numbers(written, point, comma, dict(in_unit), dict(flagged), is_limit)


def _to_floats(cells: pd.Index) -> np.ndarray:
    """Convert cells that hold plain numbers to floats."""
    return cells.astype("float64[pyarrow]").to_numpy(float)


def _parse_match(match: re.Match[str], decimal: str) -> float:
    """Return the signed value of a matched number, or NaN if it does not fit the decimal mark."""
    if not GROUPED[decimal].fullmatch(match["digits"]):
        return np.nan
    digits = re.sub(rf"[^\d{decimal}]", "", match["digits"]).replace(",", ".")
    is_negative = match["open"] or match["sign"] == "-" or match["inner"] or match["trailing"]
    return float(("-" if is_negative else "") + digits + (match["exponent"] or ""))
