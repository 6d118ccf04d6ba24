"""Numbers as people write them: 1,234.5, 1 234,5, (12), 12-, $3, 45 %."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from etabli.data.tables.readers.table import LIKE_THOUSANDS

PLAIN = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"
CURRENCY = "[$€£¥₹]"
DRESSED = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])?(?:(?P<before>{CURRENCY}) ?)?(?P<inner>-)?"
    r"(?P<digits>[0-9.,](?:[0-9.,' ]*[0-9.])?)(?P<exponent>[eE][-+]?[0-9]+)?(?P<trailing>-)?"
    rf"(?: ?(?P<after>%|{CURRENCY}|°[CF]?)| (?P<word>[^\W\d][\w/]{{0,11}}))?(?(open)\))"
)


def _grouped(thousands: str, decimal: str) -> re.Pattern[str]:
    western = rf"[1-9]\d{{0,2}}([{thousands}' ])\d{{3}}(?:\1\d{{3}})*"
    indian = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if thousands == "," else ""
    return re.compile(rf"(?=.*\d)(?:\d*|{western}{indian})(?:[{decimal}]\d*)?")


GROUPED = {".": _grouped(",", "."), ",": _grouped(".", ",")}


@dataclass
class Numbers:
    """Distinct cells read both ways: with a decimal point, and with a decimal comma."""

    cells: pd.Index
    point: np.ndarray
    comma: np.ndarray
    units: list[str]
    has_unit: np.ndarray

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


def read_numbers(cells: pd.Index) -> Numbers:
    point, comma = np.full(len(cells), np.nan), np.full(len(cells), np.nan)
    # Most cells are plain, and are converted at once. The rest go one by one.
    is_plain = np.asarray(cells.str.fullmatch(PLAIN))
    point[is_plain] = _floats(cells[is_plain])
    is_whole = is_plain & ~np.asarray(cells.str.contains(".", regex=False))
    comma[is_whole] = point[is_whole]
    is_grouped = np.asarray(cells.str.fullmatch(LIKE_THOUSANDS.pattern))
    comma[is_grouped] = _floats(cells[is_grouped].str.replace(".", ""))
    units: dict[str, None] = {}
    has_unit = np.zeros(len(cells), bool)
    rest = np.flatnonzero(~is_plain & np.asarray(cells.str.len() < 50))
    for index, cell in zip(rest, cells[rest], strict=True):
        if match := DRESSED.fullmatch(cell.replace("−", "-").replace("’", "'")):
            point[index], comma[index] = _value(match, "."), _value(match, ",")
            if unit := match["before"] or match["after"] or match["word"]:
                units[unit], has_unit[index] = None, True
    point[np.isinf(point)] = comma[np.isinf(comma)] = np.nan
    return Numbers(cells, point, comma, list(units), has_unit)


def _floats(cells: pd.Index) -> np.ndarray:
    return cells.astype("float64[pyarrow]").to_numpy(float)


def _value(match: re.Match[str], decimal: str) -> float:
    if not GROUPED[decimal].fullmatch(match["digits"]):
        return np.nan
    digits = re.sub(rf"[^\d{decimal}]", "", match["digits"]).replace(",", ".")
    is_negative = match["open"] or match["sign"] == "-" or match["inner"] or match["trailing"]
    return float(("-" if is_negative else "") + digits + (match["exponent"] or ""))
