"""The audit's findings, and the file that holds them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from etabli.core import layout
from etabli.core.errors import counted
from etabli.core.finding_kinds import FindingKind, open_findings
from etabli.core.phrases import LEAKS, describe_findings
from etabli.core.quoted_cells import redact_quotes
from etabli.data.dataset import Dataset
from etabli.data.stored_table import iterate_batches
from etabli.data.tables.columns.missing import ALL_MARKS

# The messages of these findings contain data values. In git, these phrases stand in for them.
ABOUT_VALUES = {
    "placeholder": "what looks like a missing-value code",
    "outlier": "a value far from its others",
}
STYLES = (str.lower, str.upper, str.title)


class Remedy(NamedTuple):
    """The setting that fixes a finding, and the reason why it is needed."""

    key: str
    value: Any
    reason: str


@dataclass
class Finding:
    """One problem that the audit found, with its message and the number of rows affected."""

    kind: FindingKind
    column: str | None
    message: str
    rows: int | None = None
    remedy: Remedy | None = None  # For `etabli init`. It is not written to the audit file.


def build_audit_record(
    dataset: Dataset, features: list[str], findings: list[Finding], notes: list[str]
) -> dict[str, Any]:
    """Return the content of the audit file: the columns, the findings and the notes.

    Findings about leakage come first.
    """

    def get_role(name: str) -> str:
        """Return the role of a column: "target", "feature" or "unused"."""
        if name in dataset.schema.targets:
            return "target"
        return "feature" if name in features else "unused"

    missing: Any = sum(rows.isna().sum() for rows in iterate_batches(dataset.rows))
    return {
        "format": layout.RESULTS_FORMAT,
        "rows": len(dataset.rows),
        "columns": {
            name: {"type": column.type, "missing": missing[name], "role": get_role(name)}
            for name, column in dataset.schema.columns.items()
        },
        "findings": [
            {key: value for key, value in vars(finding).items() if key != "remedy"}
            for finding in sorted(findings, key=lambda finding: finding.kind not in LEAKS)
        ],
        "notes": dataset.source.notes + notes,
    }


def redact_audit(audit: dict[str, Any]) -> dict[str, Any]:
    """Return a copy of the audit with no cell values, which is safe to commit to git."""
    harmless = {*audit["columns"], *(style(code) for code in ALL_MARKS for style in STYLES)}

    def redact_message(finding: dict[str, Any]) -> str:
        """Return the finding's message with any cell values removed."""
        if description := ABOUT_VALUES.get(finding["kind"]):
            rows = counted(finding["rows"], "row")
            return f"{finding['column']} has {description} in {rows}. The report names the value."
        return redact_quotes(finding["message"], harmless)

    return audit | {
        "findings": [
            finding | {"message": redact_message(finding)} for finding in audit["findings"]
        ],
        "notes": [redact_quotes(note, harmless) for note in audit["notes"]],
    }


def format_audit_lines(audit: dict[str, Any], accepted: list[str]) -> list[str]:
    """Return the audit's notes and findings as lines to print.

    `accepted` lists the findings that the user has confirmed in evaluate.accept.
    """
    notes = [f"Note: {note}" for note in audit["notes"]]
    unconfirmed = open_findings(audit["findings"], accepted)
    return notes + [line for line, _ in describe_findings(audit["findings"], unconfirmed)]
