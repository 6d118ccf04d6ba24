"""Labels: when two spellings are one, and in which order labels stand."""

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


def label_key(label: str, case: Case = "merge") -> str:
    """What two spellings of one label share. 1 and 1.0 are one; 01 and 1 are two codes."""
    key = " ".join((label if case == "keep" else label.casefold()).translate(TYPOGRAPHY).split())
    key = key.removesuffix(".").rstrip() or key
    if match := DECIMAL.fullmatch(key):
        # 1.10 is not 1.1 when both are versions, but a long fraction's last zeros say nothing.
        fraction = match[2].rstrip("0") if len(match[2]) > 2 else match[2]
        return f"{match[1]}.{fraction}" if int(match[2]) else match[1]
    return key


def are_all_apart(labels: pd.Index) -> bool:
    """Whether no two of these distinct labels share a key."""
    is_plain = labels.str.fullmatch(r"[!-+/-~-]+( [!-+/-~-]+)*")  # which needs only lower case
    keys = pd.Index(list(map(label_key, labels[~is_plain])), dtype="str")
    return bool(labels[is_plain].str.lower().append(keys).is_unique)


def sorted_labels(labels: Iterable[str]) -> list[str]:
    """Numbers by value, then words."""

    def sort_key(label: str) -> tuple[bool, float, str, str]:
        key = label_key(label)
        return (False, float(key), key, label) if NUMBER.fullmatch(key) else (True, 0, key, label)

    return sorted(labels, key=sort_key)


def usual_spellings(labels: pd.Series, case: Case) -> dict[str, str]:
    """For each label's key, its most frequent spelling."""
    usual: dict[str, str] = {}
    for label in labels.value_counts(sort=False).sort_values(ascending=False, kind="stable").index:
        usual.setdefault(label_key(label, case), label)
    return usual


def with_synonyms(usual: dict[str, str]) -> dict[str, str]:
    """If the labels are a yes and a no, a later file may say true and false, or 1 and 0."""
    by_truth = {TRUTH.get(key.lower()): label for key, label in usual.items()}
    if len(usual) != 2 or set(by_truth) != {"true", "false"}:
        return usual
    styles = (str.lower, str.title, str.upper)  # for data.case: keep
    return {style(key): by_truth[truth] for key, truth in TRUTH.items() for style in styles}


def with_short_codes(by_key: dict[str, Value]) -> dict[str, Value]:
    """Spreadsheets and pandas drop leading zeros: 20 is still the code 020."""
    return {key.lstrip("0") or "0": one for key, one in by_key.items() if key.isdigit()} | by_key


def later_spellings(usual: dict[str, str]) -> dict[str, str]:
    """All that later rows may write for these labels."""
    return with_short_codes(usual) | with_synonyms(usual)


def respell(
    labels: pd.Series, usual: dict[str, str], case: Case
) -> tuple[pd.Series, dict[str, str]]:
    """Give each label its usual spelling, and tell which spellings were changed to which."""
    spelled = {
        label: usual.get(label_key(label, case), label) for label in labels.dropna().unique()
    }
    changed = {old: new for old, new in spelled.items() if old != new}
    return (labels.map(spelled).astype("str") if changed else labels), changed


def native_labels(labels: list[str]) -> np.ndarray:
    """Whole numbers or booleans, where they print exactly as written; otherwise the text."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) for label in labels):
        return np.array(labels).astype(np.int64)
    if set(labels) <= {"True", "False"}:
        return np.array([label == "True" for label in labels])
    return np.array(labels, object)


def find_class(label: object, classes: list[str], setting: str) -> str:
    if label in classes:
        return str(label)
    key = label_key(str(label))
    # YAML has already made 1 of a code such as 01.
    for matches in (lambda k: k == key, lambda k: k.lstrip("0") == key.lstrip("0")):
        if found := [one for one in classes if matches(label_key(one))]:
            return found[0]
    raise EtabliError(f"{setting}: there is no class {label!r}. {choices(label, classes)}")


def yes_among(classes: list[str]) -> str | None:
    """Return the class that means yes, if another means no. Of 1 and 2, neither does."""
    meanings = {TRUTH.get(label_key(label)): label for label in classes}
    return meanings.get("true") if "false" in meanings or "-1" in classes else None


def rarer_class(labels: pd.Series) -> str:
    """Of two classes of one size, the later in order: 1 and yes, not 0 and no."""
    sizes = labels.value_counts()
    return min(reversed(sorted_labels(sizes.index)), key=sizes.__getitem__)


def native_column(column: pd.Series) -> Any:
    """Give labels as `predict` does: integers or booleans where they print the same."""
    if column.dtype != "str":
        return column.array
    codes, labels = pd.factorize(column)
    labels = native_labels(list(labels))
    return (np.append(labels.astype(object), np.nan) if column.isna().any() else labels)[codes]
