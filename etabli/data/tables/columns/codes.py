"""Digits that name something, and that a number would merge or cut."""

import pandas as pd

CODE = r"'?0[0-9]+|[0-9]{17,}"  # a leading zero, or more digits than a float holds
PADDED = r"0[0-9]+\.[0-9]+"
LIKE_AN_EXPONENT = r"[0-9]+E[0-9]+|[0-9]{2,}e[0-9]+"  # programs write 1.2E+04, and people 1e3
TENTH = r"\.10?$"  # as versions and sections are numbered
FEW_VALUES = 1_000


def holds_codes(values: pd.Index) -> bool:
    odd = values[values.str.fullmatch(f"{CODE}|{PADDED}|{LIKE_AN_EXPONENT}")]
    if odd.empty or odd.str.fullmatch(CODE).any():
        return not odd.empty
    if odd.str.fullmatch(PADDED).any():
        # Instruments pad their readings too, but all to one shape.
        unsigned = values[~values.str.fullmatch(r"-[0-9]+|9{3,}")].str.lstrip("+-")  # but for gaps
        decimals = unsigned.str.len() - unsigned.str.find(".")
        return bool(decimals.nunique() > 1 or len(_twins(values)))
    return not values.str.contains(r"[.,+-]").any()


def doubt_about(values: pd.Index) -> str | None:
    """For a column that is read as numbers: what suggests codes all the same."""
    if len(padded := values[:FEW_VALUES][values[:FEW_VALUES].str.fullmatch(PADDED)]):
        return f"{padded[0]!r} has a leading zero"
    if len(values) <= FEW_VALUES and len(twins := _twins(values[values.str.contains(TENTH)])):
        return f"{twins[0]!r} and {twins[1]!r} are then one"
    return None


def _twins(values: pd.Index) -> pd.Index:
    """The first two spellings of one decimal, such as 1.1 and 1.10, or 007.1 and 7.1."""
    decimals = values[values.str.fullmatch(r"[0-9]+\.[0-9]*[1-9]0*")]
    keys = decimals.str.strip("0")
    return decimals[keys == keys[keys.duplicated()][0]][:2] if keys.has_duplicates else decimals[:0]
