"""The built-in missing-value codes. Cells are compared with them in lower case."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow.compute

SPREADSHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
FLAG_LETTERS = "bcdefnprsuz"  # Eurostat's flags: break, confidential, estimated, provisional…

# These mean a missing value in a column of any type.
CERTAIN_MARKS = frozenset({"", "?", "<na>", "\\n"} | SPREADSHEET_ERRORS)

# These are missing among numbers, but may be categories: NA is North America, None is no garage.
DOUBTFUL_MARKS = frozenset({"na", "n/a", "n.a.", "nan", "null", "none", "nil", "nat", "missing"})

# These are missing only among numbers and dates.
FIGURE_MARKS = frozenset(
    {"-", "--", "---", "----", "–", "—", ".", "..", "...", "…", ":", "*", "**", "***", "unknown"}
    | {f": {a}{b}" for a in FLAG_LETTERS for b in ("", *FLAG_LETTERS)}
    | {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")}
)

ALL_MARKS = CERTAIN_MARKS | DOUBTFUL_MARKS | FIGURE_MARKS


def is_among(cells: pd.Index, codes: Collection[str]) -> np.ndarray:
    """Return `cells.isin(codes)`, without the milliseconds that pandas spends on each code."""
    return np.asarray(pyarrow.compute.is_in(pyarrow.array(cells), pyarrow.array(list(codes))))
