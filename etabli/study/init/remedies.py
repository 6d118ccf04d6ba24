"""Automatic fixes in `etabli init`: write the setting that fixes a finding, and audit again."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from etabli.core.errors import EtabliError
from etabli.core.finding_kinds import finding_name, is_open
from etabli.data.audit.findings import Finding, Remedy
from etabli.data.schema import find_column
from etabli.settings.sections import Settings
from etabli.study.files.params_file import inline_yaml
from etabli.study.init.request import Request

Proposal = TypeVar("Proposal")

# The split is chosen last, once the values are clean. A time split wins over a group split.
ORDER = ("placeholder", "label_overlap", "duplicate_rows", "time_order", "repeated_entity")


def fix_findings(
    findings: Sequence[Finding],
    settings: Settings,
    is_private: bool,
    request: Request,
    propose: Callable[[Request], Proposal],
) -> tuple[Proposal, list[str]] | None:
    """Propose settings again, with the fixes for the first kind of finding that has any.

    Return the new proposal and a sentence for each fix, or None if nothing can be fixed. A finding
    that remains is left for the user to decide.
    """
    for kind in ORDER:
        remedies = {
            finding_name(kind, finding.column): finding.remedy
            for finding in findings
            if finding.kind == kind
            and is_open(kind, finding.column, settings.evaluate.accept)
            and finding.remedy
            and _may_write(finding.remedy, settings, is_private)
        }
        if kind != "placeholder":  # only one column can decide the split
            remedies = dict(list(remedies.items())[:1])
        if not remedies:
            continue
        assignments = [_to_assignment(remedy) for remedy in remedies.values()]
        with suppress(EtabliError):  # for example, a few rows lack a value in the time column
            proposal = propose(replace(request, assignments=[*request.assignments, *assignments]))
            return proposal, [_describe_fix(name, remedy) for name, remedy in remedies.items()]
    return None


def _may_write(remedy: Remedy, settings: Settings, is_private: bool) -> bool:
    """Return whether a fix may be applied. It never overrides the user's or an earlier setting."""
    section, key, *column = remedy.key.split(".", 2)
    if section == "split":
        rivals = {key} if key in ("duplicates", "gap") else {"group", "time"}
        return rivals.isdisjoint(settings.split.model_fields_set)
    # A private model must not carry a value that was read from the rows.
    is_stated = find_column(column[0], settings.data.missing_codes)
    return not is_private and not is_stated and "=" not in remedy.key


def _to_assignment(remedy: Remedy) -> str:
    """Return a fix as the "key=value" text that `--set` takes."""
    return f"{remedy.key}={inline_yaml(remedy.value)}"


def _describe_fix(finding: str, remedy: Remedy) -> str:
    """Return the message that says which setting was written, why, and how to undo it."""
    section, key, *column = remedy.key.split(".", 2)
    value: Any = {column[0]: remedy.value} if column else remedy.value
    return (
        f"Wrote {section}.{key}: {inline_yaml(value)}, "
        f"since {remedy.reason}. To undo it, remove that "
        f"and add {inline_yaml(finding)} to evaluate.accept."
    )
