"""The audit's findings, and the file that holds them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from etabli.core import layout
from etabli.core.errors import counted
from etabli.core.finding_kinds import FindingKind, open_findings
from etabli.core.phrases import LEAKS, finding_lines
from etabli.core.quoted_cells import without_quotes
from etabli.data.dataset import Dataset
from etabli.data.tables.columns.missing import ALL_MARKS

# Findings whose messages spell out numbers of the data.
ABOUT_VALUES = {
    "placeholder": "what looks like a missing-value code",
    "outlier": "a value far from its others",
}
STYLES = (str.lower, str.upper, str.title)


class Remedy(NamedTuple):
    """The setting that mends a finding, and why it is needed."""

    key: str
    value: Any
    reason: str


@dataclass
class Finding:
    kind: FindingKind
    column: str | None
    message: str
    rows: int | None = None
    remedy: Remedy | None = None  # for `etabli init`. It is not written to the audit


def audit_record(
    dataset: Dataset, features: list[str], findings: list[Finding], notes: list[str]
) -> dict[str, Any]:
    def role(name: str) -> str:
        if name in dataset.schema.targets:
            return "target"
        return "feature" if name in features else "unused"

    missing = dataset.rows.isna().sum()
    return {
        "format": layout.RESULTS_FORMAT,
        "rows": len(dataset.rows),
        "columns": {
            name: {"type": column.type, "missing": missing[name], "role": role(name)}
            for name, column in dataset.schema.columns.items()
        },
        "findings": [
            {key: value for key, value in vars(one).items() if key != "remedy"}
            for one in sorted(findings, key=lambda one: one.kind not in LEAKS)
        ],
        "notes": dataset.source.notes + notes,
    }


def shared_audit(audit: dict[str, Any]) -> dict[str, Any]:
    """Return the audit as git keeps it, with no cell of the data."""
    harmless = {*audit["columns"], *(style(mark) for mark in ALL_MARKS for style in STYLES)}

    def message(finding: dict[str, Any]) -> str:
        if what := ABOUT_VALUES.get(finding["kind"]):
            rows = counted(finding["rows"], "row")
            return f"{finding['column']} has {what} in {rows}. The report names the value."
        return without_quotes(finding["message"], harmless)

    return audit | {
        "findings": [finding | {"message": message(finding)} for finding in audit["findings"]],
        "notes": [without_quotes(note, harmless) for note in audit["notes"]],
    }


def audit_lines(audit: dict[str, Any], accepted: list[str]) -> list[str]:
    notes = [f"Note: {note}" for note in audit["notes"]]
    unconfirmed = open_findings(audit["findings"], accepted)
    return notes + [line for line, _ in finding_lines(audit["findings"], unconfirmed)]
