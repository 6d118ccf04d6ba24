"""The kinds of finding that the audit makes, and which of them put the scores in doubt."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal

FindingKind = Literal[
    "leak",
    "repeated_entity",
    "time_order",
    "placeholder",
    "outlier",
    "mostly_missing",
    "duplicate_rows",
    "drift",
    "identifier",
    "constant",
    "missing_target",
    "rare_class",
    "gap",
    "repeated_time",
    "short_series",
    "constant_series",
    "ended_series",
    "mostly_zeros",
]
# While one of these is neither mended nor accepted, the scores are unconfirmed.
BLOCKING = ("leak", "repeated_entity", "time_order", "duplicate_rows", "placeholder")


def finding_name(kind: str, column: str | None) -> str:
    """Name a finding as evaluate.accept does."""
    return f"{kind}:{column}" if column else kind


def is_open(kind: str, column: str | None, accepted: Collection[str]) -> bool:
    """Tell whether a finding still waits for the user's answer."""
    names = {name.casefold() for name in (kind, finding_name(kind, column))}
    return kind in BLOCKING and names.isdisjoint(map(str.casefold, accepted))


def open_findings(findings: Iterable[Mapping[str, Any]], accepted: Collection[str]) -> list[str]:
    """Name the findings of an audit that still wait for the user's answer."""
    waiting = (one for one in findings if is_open(one["kind"], one["column"], accepted))
    return list(dict.fromkeys(finding_name(one["kind"], one["column"]) for one in waiting))


def suspected_columns(unconfirmed: Iterable[str]) -> list[str]:
    """List the columns that may give the target away, from the names of the open findings."""
    return [name.removeprefix("leak:") for name in unconfirmed if name.startswith("leak:")]
