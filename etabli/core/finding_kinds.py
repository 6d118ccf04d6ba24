"""The kinds of finding that the audit makes, and which of them put the scores in doubt."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal

FindingKind = Literal[
    "leak",
    "repeated_entity",
    "time_order",
    "label_overlap",
    "future_feature",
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
    "off_calendar",
    "short_series",
    "constant_series",
    "ended_series",
    "mostly_zeros",
]
# The scores are marked as unconfirmed until each finding of these kinds is fixed or accepted.
BLOCKING: tuple[str, ...] = (
    "leak",
    "repeated_entity",
    "time_order",
    "duplicate_rows",
    "placeholder",
)
BLOCKING += ("label_overlap", "future_feature")


def finding_name(kind: str, column: str | None) -> str:
    """Return a finding's name as evaluate.accept writes it: "kind:column", or "kind" alone."""
    return f"{kind}:{column}" if column else kind


def is_open(kind: str, column: str | None, accepted: Collection[str]) -> bool:
    """Return whether a finding puts the scores in doubt and the user has not accepted it."""
    names = {name.casefold() for name in (kind, finding_name(kind, column))}
    return kind in BLOCKING and names.isdisjoint(
        ":".join(map(str.strip, name.casefold().split(":", 1))) for name in accepted
    )


def open_findings(findings: Iterable[Mapping[str, Any]], accepted: Collection[str]) -> list[str]:
    """Return the names of the findings that put the scores in doubt and are not accepted."""
    unresolved = (
        finding for finding in findings if is_open(finding["kind"], finding["column"], accepted)
    )
    return list(
        dict.fromkeys(finding_name(finding["kind"], finding["column"]) for finding in unresolved)
    )


def suspected_columns(unconfirmed: Iterable[str]) -> list[str]:
    """Return the column of each name of the form "leak:COLUMN" among these findings' names."""
    return [name.removeprefix("leak:") for name in unconfirmed if name.startswith("leak:")]
