"""Detection of codes made of digits, which would be merged or rounded if read as numbers."""

import pandas as pd

CODE = r"'?0[0-9]+|[0-9]{17,}"  # a leading zero, or more digits than a float holds
PADDED = r"0[0-9]+\.[0-9]+"
LIKE_AN_EXPONENT = r"[0-9]+E[0-9]+|[0-9]{2,}e[0-9]+"  # Real exponents look like 1.2E+04 or 1e3.
TENTH = r"\.10?$"  # Versions and sections may have both 1.1 and 1.10.
FEW_VALUES = 1_000


def holds_codes(values: pd.Index) -> bool:
    """Return whether values that look like numbers are codes, such as 007 or a 20-digit id."""
    code_like = values[values.str.fullmatch(f"{CODE}|{PADDED}|{LIKE_AN_EXPONENT}")]
    if code_like.empty or code_like.str.fullmatch(CODE).any():
        return not code_like.empty
    if code_like.str.fullmatch(PADDED).any():
        # Instruments also pad readings with zeros, but give them all the same number of decimals.
        # Missing-value codes such as -1 and 999 are left out of that comparison.
        unsigned = values[~values.str.fullmatch(r"-[0-9]+|9{3,}")].str.lstrip("+-")
        decimals = unsigned.str.len() - unsigned.str.find(".")
        return bool(decimals.nunique() > 1 or len(_find_equal_decimals(values)))
    return not values.str.contains(r"[.,+-]").any()


def find_sign_of_codes(values: pd.Index) -> str | None:
    """Return a reason why a column that is read as numbers may hold codes, or None."""
    if len(padded := values[:FEW_VALUES][values[:FEW_VALUES].str.fullmatch(PADDED)]):
        return f"{padded[0]!r} has a leading zero"
    if len(values) <= FEW_VALUES and len(
        twins := _find_equal_decimals(values[values.str.contains(TENTH)])
    ):
        return f"{twins[0]!r} and {twins[1]!r} are then one number"
    return None


def _find_equal_decimals(values: pd.Index) -> pd.Index:
    """Return the first two spellings of one decimal, such as 1.1 and 1.10, or an empty index."""
    decimals = values[values.str.fullmatch(r"[0-9]+\.[0-9]*[1-9]0*")]
    keys = decimals.str.strip("0")
    return decimals[keys == keys[keys.duplicated()][0]][:2] if keys.has_duplicates else decimals[:0]
