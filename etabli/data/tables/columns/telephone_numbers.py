"""Telephone numbers, which look like quantities and are none."""

import pandas as pd

from etabli.data.column_names import COUNTER, TELEPHONE, is_measure, says, words_of
from etabli.data.tables.columns.missing import ALL_MARKS
from etabli.data.tables.readers.table import text_column

FIRST_ROWS, SAMPLE, LEAST_SHARE = 50, 500, 0.8
DIALLED = r"\+?\(?\d(?:[ ()./-]{0,2}\d){6,14}(?: ?(?:x|ext\.?) ?\d+)?"
INTERNATIONAL = r"\+[1-9](?:[ ()-]{0,2}\d){9,14}"
DECIMAL = r"\d+\.\d*[1-9]\d*"


def holds_telephone_numbers(name: str, column: pd.Series) -> bool:
    """By their digits and the column's name, or by their country codes."""
    is_named = says(name, TELEPHONE) and not is_measure(name)
    if not is_named and not any(str(cell)[:1] == "+" for cell in column.array[:FIRST_ROWS]):
        return False
    cells = column.dropna()
    cells = (cells if cells.dtype.kind in "iuf" else cells[cells != ""]).iloc[:SAMPLE]
    texts = text_column(cells)
    texts = texts[~texts.str.lower().isin(ALL_MARKS)]
    if is_named and words_of(name)[-1] not in TELEPHONE | COUNTER:
        # mobile_users is a count, and phone_home is not: its numbers are long, and of one length.
        digits = texts.str.len()
        if texts.str.fullmatch(r"[1-9][\d ]*").all() and (digits.nunique() > 1 or digits.min() < 9):
            return False
    is_dialled = texts.str.fullmatch(DIALLED if is_named else INTERNATIONAL)
    is_other = texts.str.fullmatch(rf"{DECIMAL}|\d{{4}}-\d\d-\d\d|\d\d[./-]\d\d[./-]\d{{4}}")
    return len(texts) > 0 and bool((is_dialled & ~is_other).mean() >= LEAST_SHARE)
