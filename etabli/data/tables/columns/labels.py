"""Matching and sorting of labels, which are the values of categorical columns and targets."""

import re
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from etabli.core.errors import EtabliError, choices
from etabli.settings.sections import Case

Value = TypeVar("Value")

TRUE = frozenset({"true", "yes", "y", "t"})
FALSE = frozenset({"false", "no", "n", "f"})
TRUTH = dict.fromkeys(TRUE | {"1"}, "true") | dict.fromkeys(FALSE | {"0"}, "false")
DECIMAL = re.compile(r"(-?\d+)[.,](\d{1,2}|\d{4,})")
NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
TYPOGRAPHY = str.maketrans("’‘–—−", "''---")


def tidy_ids(ids: pd.Series) -> pd.Series:
    """Return the ids without the .0 or ,0 that an export through floats adds to a whole number."""
    return ids.astype("str").str.replace(r"^(\d+)[.,]00?$", r"\1", regex=True)


def label_key(label: str, case: Case = "merge") -> str:
    """Return the key that all the spellings of one label share.

    It ignores extra spaces, typographic variants, a final full stop and, unless `case` is "keep",
    letter case. 1 and 1.0 have the same key, but 01 and 1 are different codes.
    """
    key = " ".join((label if case == "keep" else label.casefold()).translate(TYPOGRAPHY).split())
    key = key.removesuffix(".").rstrip() or key
    if match := DECIMAL.fullmatch(key):
        # 1.10 and 1.1 may be different versions, but trailing zeros of a long fraction are dropped.
        fraction = match[2].rstrip("0") if len(match[2]) > 2 else match[2]
        return f"{match[1]}.{fraction}" if int(match[2]) else match[1]
    return key


def have_distinct_keys(labels: pd.Index) -> bool:
    """Return whether these distinct labels all have different keys."""
    # The key of such a plain label is just its lower case, which is quicker to compute.
    is_plain = labels.str.fullmatch(r"[!-+/-~-]+( [!-+/-~-]+)*")
    keys = pd.Index(list(map(label_key, labels[~is_plain])), dtype="str")
    return bool(labels[is_plain].str.lower().append(keys).is_unique)


def sorted_labels(labels: Iterable[str]) -> list[str]:
    """Return the labels sorted: numbers first, by value, and then words alphabetically."""

    def sort_key(label: str) -> tuple[bool, float, str, str]:
        key = label_key(label)
        return (False, float(key), key, label) if NUMBER.fullmatch(key) else (True, 0, key, label)

    return sorted(labels, key=sort_key)


def usual_spellings(labels: pd.Series, case: Case) -> dict[str, str]:
    """Map each label's key to its most frequent spelling."""
    usual: dict[str, str] = {}
    for label in labels.value_counts(sort=False).sort_values(ascending=False, kind="stable").index:
        usual.setdefault(label_key(label, case), label)
    return usual


def add_synonyms(usual: dict[str, str]) -> dict[str, str]:
    """Return the key-to-spelling map with all the words for yes and no, if those are its labels.

    A later file may write true and false, or 1 and 0. Any other map is returned unchanged.
    """
    by_truth = {TRUTH.get(key.lower()): label for key, label in usual.items()}
    if len(usual) != 2 or set(by_truth) != {"true", "false"}:
        return usual
    styles = (str.lower, str.title, str.upper)  # With data.case: keep, keys keep their case.
    return {style(key): by_truth[truth] for key, truth in TRUTH.items() for style in styles}


def add_unpadded_codes(by_key: dict[str, Value]) -> dict[str, Value]:
    """Return the map with each digit code also under its form without leading zeros.

    Spreadsheets and pandas drop leading zeros, so 20 must still match the code 020.
    """
    return {
        key.lstrip("0") or "0": value for key, value in by_key.items() if key.isdigit()
    } | by_key


def map_later_spellings(usual: dict[str, str]) -> dict[str, str]:
    """Map every key that later rows may use for these labels to the spelling in training."""
    return add_unpadded_codes(usual) | add_synonyms(usual)


def respell(
    labels: pd.Series, usual: dict[str, str], case: Case
) -> tuple[pd.Series, dict[str, str]]:
    """Return the labels in their usual spellings, and a map of the spellings that changed."""
    spelled = {
        label: usual.get(label_key(label, case), label) for label in labels.dropna().unique()
    }
    changed = {old: new for old, new in spelled.items() if old != new}
    return (labels.map(spelled).astype("str") if changed else labels), changed


def native_labels(labels: list[str]) -> np.ndarray:
    """Return the labels as integers or booleans if these print the same, and otherwise as text."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) for label in labels):
        return np.array(labels).astype(np.int64)
    if set(labels) <= {"True", "False"}:
        return np.array([label == "True" for label in labels])
    return np.array(labels, object)


def find_class(label: object, classes: list[str], setting: str) -> str:
    """Return the class that a setting's value refers to, or raise an error if there is none."""
    if label in classes:
        return str(label)
    key = label_key(str(label))
    # YAML reads a code such as 01 as 1, so the second attempt ignores leading zeros.
    for matches in (
        lambda other_key: other_key == key,
        lambda other_key: other_key.lstrip("0") == key.lstrip("0"),
    ):
        if matching := [candidate for candidate in classes if matches(label_key(candidate))]:
            return matching[0]
    raise EtabliError(f"{setting}: there is no class {label!r}. {choices(label, classes)}")


def find_yes_class(classes: list[str]) -> str | None:
    """Return the class that means yes, if another means no or is -1. Otherwise return None.

    For example, neither of the classes 1 and 2 is taken to mean yes.
    """
    meanings = {TRUTH.get(label_key(label)): label for label in classes}
    return meanings.get("true") if "false" in meanings or "-1" in classes else None


def rarer_class(labels: pd.Series) -> str:
    """Return the least frequent class. A tie goes to the later in order: 1 or yes, not 0 or no."""
    sizes = labels.value_counts()
    return min(reversed(sorted_labels(sizes.index)), key=sizes.__getitem__)


def native_column(column: pd.Series) -> Any:
    """Return labels as `predict` gives them: integers or booleans if these print the same."""
    if column.dtype != "str":
        return column.array
    codes, labels = pd.factorize(column)
    labels = native_labels(list(labels))
    return (np.append(labels.astype(object), np.nan) if column.isna().any() else labels)[codes]
