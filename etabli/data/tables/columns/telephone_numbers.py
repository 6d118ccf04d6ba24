"""Detection of telephone numbers, which look like quantities but are not."""

import pandas as pd

from etabli.data.column_names import COUNTER, TELEPHONE, has_any_word, is_measure, split_column_name
from etabli.data.tables.columns.missing import ALL_MARKS
from etabli.data.tables.readers.table import text_column

FIRST_ROWS, SAMPLE, LEAST_SHARE = 50, 500, 0.8
DIALLED = r"\+?\(?\d(?:[ ()./-]{0,2}\d){6,14}(?: ?(?:x|ext\.?) ?\d+)?"
INTERNATIONAL = r"\+[1-9](?:[ ()-]{0,2}\d){9,14}"
DECIMAL = r"\d+\.\d*[1-9]\d*"


def holds_telephone_numbers(name: str, column: pd.Series) -> bool:
    """Return whether a column holds telephone numbers.

    The evidence is either the column's name together with the form of its values, or country codes
    such as +33.
    """
    is_named = has_any_word(name, TELEPHONE) and not is_measure(name)
    if not is_named and not any(str(cell)[:1] == "+" for cell in column.array[:FIRST_ROWS]):
        return False
    cells = column.dropna()
    cells = (cells if cells.dtype.kind in "iuf" else cells[cells != ""]).iloc[:SAMPLE]
    texts = text_column(cells)
    texts = texts[~texts.str.lower().isin(ALL_MARKS)]
    if is_named and split_column_name(name)[-1] not in TELEPHONE | COUNTER:
        # A name such as mobile_users may be a count. Phone numbers are long, and of one length.
        lengths = texts.str.len()
        if texts.str.fullmatch(r"[1-9][\d ]*").all() and (
            lengths.nunique() > 1 or lengths.min() < 9
        ):
            return False
    is_dialled = texts.str.fullmatch(DIALLED if is_named else INTERNATIONAL)
    is_decimal_or_date = texts.str.fullmatch(
        rf"{DECIMAL}|\d{{4}}-\d\d-\d\d|\d\d[./-]\d\d[./-]\d{{4}}"
    )
    return len(texts) > 0 and bool((is_dialled & ~is_decimal_or_date).mean() >= LEAST_SHARE)
