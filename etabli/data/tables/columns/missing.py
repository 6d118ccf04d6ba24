"""The ways in which files say that a value is missing. Marks are compared in lower case."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow.compute

SPREADSHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
FLAG_LETTERS = "bcdefnprsuz"  # Eurostat's: a break, confidential, estimated, provisional…

# Never a value, in any column.
CERTAIN_MARKS = frozenset({"", "?", "<na>", "\\n"} | SPREADSHEET_ERRORS)

# Missing among numbers, but possibly a label elsewhere: NA is North America, None is no garage.
DOUBTFUL_MARKS = frozenset({"na", "n/a", "n.a.", "nan", "null", "none", "nil", "nat", "missing"})

# Missing among numbers and dates only.
FIGURE_MARKS = frozenset(
    {"-", "--", "---", "----", "–", "—", ".", "..", "...", "…", ":", "*", "**", "***", "unknown"}
    | {f": {a}{b}" for a in FLAG_LETTERS for b in ("", *FLAG_LETTERS)}
    | {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")}
)

ALL_MARKS = CERTAIN_MARKS | DOUBTFUL_MARKS | FIGURE_MARKS


def is_among(cells: pd.Index, marks: Collection[str]) -> np.ndarray:
    """Do what `cells.isin` does, without its milliseconds for converting each mark on its own."""
    return np.asarray(pyarrow.compute.is_in(pyarrow.array(cells), pyarrow.array(list(marks))))
