"""Numbers as people write them: 1,234.5, 1 234,5, (12), 12-, $3, CHF 3.-, 45 %, 12.3 p."""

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
    r"(?:'(?=[-+]|[0-9]+[.,]))?"  # which keeps a spreadsheet from running a formula
    rf"(?P<open>\()?(?P<sign>[-+])?(?:(?P<before>{CURRENCY}|RM?(?=.*[.,]\d\d$)) *)?(?P<inner>-)?"
    r"(?P<digits>[0-9.,](?:[0-9.,' ]*[0-9.])??)"
    r"(?:[.,][-–]{1,2}|(?P<exponent>[eE][-+]?[0-9]+)?(?P<trailing>(?<![.,])-)?)"
    rf"(?: ?(?P<after>%|{CURRENCY}|°[CF]?))?(?: (?P<inside>{WORD})(?=\)))?(?(open)\))"
    rf"(?:(?P<flag>{FLAG})| (?P<word>{WORD}))?"
)
# A spreadsheet's format for accounts: $ (806.50) is negative, and $ - is nothing.
ACCOUNTING = re.compile(rf"({CURRENCY}) *(?:\((.*)\)|-+)")
# How any of those begins, which spares the ids, dates and words of a long column their turn.
LEAD = (
    rf"['’(+−-]*(?:{CURRENCY}|RM?)? *[(−-]?[0-9.,][0-9.,'’ ]*(?:$|[^0-9.,'’ /:-]|-(?:$|[^0-9]))"
    rf"|(?:{CURRENCY}) *-+$"
)


def _grouped(thousands: str, decimal: str) -> re.Pattern[str]:
    western = rf"[1-9]\d{{0,2}}([{thousands}' ])\d{{3}}(?:\1\d{{3}})*"
    indian = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if thousands == "," else ""
    return re.compile(rf"(?=.*\d)(?:\d*|{western}{indian})(?:[{decimal}]\d*)?")


FEW_CELLS = 4
GROUPED = {".": _grouped(",", "."), ",": _grouped(".", ",")}


@dataclass
class Numbers:
    """Distinct cells read both ways: with a decimal point, and with a decimal comma."""

    cells: pd.Index
    point: np.ndarray
    comma: np.ndarray
    in_unit: dict[str, list[int]]  # the cells that have each unit
    flagged: dict[str, list[int]]  # likewise, for what may be a statistical flag: p, *, (e)
    is_limit: np.ndarray  # such as <5, for a value that could not be measured. It is read as 5

    @cached_property
    def has_flags(self) -> bool:
        """A flag marks some numbers and not others. The s of 12 s and 30 s is a unit."""
        is_plain = self.readable & ~self.mask(self.flagged)
        if not is_plain.any() or not all(map(takes_flags, self.in_unit)):
            return False
        sizes = np.abs(np.fmin(self.point, self.comma))  # the b of 9.8 b among 900,000 is billions
        billions = sizes[self.flagged.get("b", [])]
        return not (billions > 0).any() or bool(1000 * np.nanmax(billions) > sizes[is_plain].min())

    def units(self, has_flags: bool) -> dict[str, list[int]]:
        return self.in_unit if has_flags else self.in_unit | self.flagged

    @property
    def own_units(self) -> list[str]:
        return list(self.units(not self.flagged or self.has_flags))

    def mask(self, marked: dict[str, list[int]]) -> np.ndarray:
        mask = np.zeros(len(self.cells), bool)
        for indices in marked.values():
            mask[indices] = True
        return mask

    def values(self, decimal: str) -> np.ndarray:
        return self.point if decimal == "." else self.comma

    @cached_property
    def readable(self) -> np.ndarray:
        return ~(np.isnan(self.point) & np.isnan(self.comma))

    def only_with(self, decimal: str) -> pd.Index:
        """The cells that prove this decimal mark."""
        other = self.values("," if decimal == "." else ".")
        return self.cells[self.readable & np.isnan(other)]

    @cached_property
    def doubtful(self) -> pd.Index:
        """The cells, such as 1,234, that are a different number each way."""
        return self.cells[np.abs(self.point - self.comma) > 0]


def takes_flags(unit: str | None) -> bool:
    """Beside 900 m, the b of 1.5 b is no flag."""
    return unit in (None, "%") or is_currency(str(unit))


def is_currency(unit: str) -> bool:
    return re.fullmatch(CURRENCY, unit) is not None


def read_numbers(cells: pd.Index) -> Numbers:
    """The result may be shared, so it is not to be changed."""
    return _read(cells) if len(cells) > FEW_CELLS else _read_few(tuple(cells))


@lru_cache(maxsize=256)
def _read_few(cells: tuple[str, ...]) -> Numbers:
    """A wide table may have thousands of columns of 0 and 1, and each call has its fixed cost."""
    return _read(pd.Index(cells, dtype="str"))


def numbers_among(codes: Sequence[str]) -> np.ndarray:
    """Return the numbers that missing-value codes stand for. A code of <5 does not blank a 5."""
    numbers = read_numbers(pd.Index(codes, dtype="str"))
    return np.asarray(numbers.point[~numbers.is_limit & ~np.isnan(numbers.point)])


def _read(written: pd.Index) -> Numbers:
    is_limit = np.asarray(written.str.match(LIMIT))
    cells = written.str.replace(f"^{LIMIT}", "", regex=True) if is_limit.any() else written
    point, comma = np.full(len(cells), np.nan), np.full(len(cells), np.nan)
    # Most cells are plain, and are converted at once. The rest go one by one.
    is_plain = np.asarray(cells.str.fullmatch(PLAIN))
    point[is_plain] = _floats(cells[is_plain])
    is_whole = is_plain & ~np.asarray(cells.str.contains(".", regex=False))
    comma[is_whole] = point[is_whole]
    is_grouped = np.asarray(cells.str.fullmatch(LIKE_THOUSANDS.pattern))
    comma[is_grouped] = _floats(cells[is_grouped].str.replace(".", ""))
    in_unit, flagged, in_words = (defaultdict[str, list[int]](list) for _ in range(3))
    rest = np.flatnonzero(
        ~is_plain & np.asarray((cells.str.len() < 50) & cells.str.match(f"(?:{LEAD})"))
    )
    for index, cell in zip(rest.tolist(), cells[rest], strict=True):
        if account := ACCOUNTING.fullmatch(cell):
            cell = f"({account[1]}{account[2]})" if account[2] else f"{account[1]}0"
        if match := DRESSED.fullmatch(cell.replace("−", "-").replace("’", "'")):
            point[index], comma[index] = _value(match, "."), _value(match, ",")
            word = match["word"] or match["inside"]
            if unit := match["before"] or match["after"] or word:
                in_unit[unit].append(index)
                in_words[word if word and word != unit else ""].append(index)
            if flag := match["flag"]:
                flagged[flag.strip()].append(index)
    if len(in_words) > 1:  # $3 million and $900 are two units
        in_unit |= {word: own for word, own in in_words.items() if not takes_flags(word or None)}
    point[np.isinf(point)] = comma[np.isinf(comma)] = np.nan
    is_limit &= ~(np.isnan(point) & np.isnan(comma))
    return Numbers(written, point, comma, dict(in_unit), dict(flagged), is_limit)


def _floats(cells: pd.Index) -> np.ndarray:
    return cells.astype("float64[pyarrow]").to_numpy(float)


def _value(match: re.Match[str], decimal: str) -> float:
    if not GROUPED[decimal].fullmatch(match["digits"]):
        return np.nan
    digits = re.sub(rf"[^\d{decimal}]", "", match["digits"]).replace(",", ".")
    is_negative = match["open"] or match["sign"] == "-" or match["inner"] or match["trailing"]
    return float(("-" if is_negative else "") + digits + (match["exponent"] or ""))
