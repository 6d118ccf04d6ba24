"""`etabli init` acts on the audit: it writes the setting that mends a finding, and audits again."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from etabli.core.errors import EtabliError
from etabli.core.finding_kinds import finding_name, is_open
from etabli.data.audit.findings import Finding, Remedy
from etabli.data.schema import find_column
from etabli.settings.sections import Settings
from etabli.study.files.params_file import flow
from etabli.study.init.request import Request

Proposal = TypeVar("Proposal")

# The split is settled last, on clean values. Where both matter, time comes before the entities.
ORDER = ("placeholder", "duplicate_rows", "time_order", "repeated_entity")


def mended(
    findings: Sequence[Finding],
    settings: Settings,
    is_private: bool,
    request: Request,
    propose: Callable[[Request], Proposal],
) -> tuple[Proposal, list[str]] | None:
    """Propose again with the remedies of the first kind of finding that has any, and say so.

    Returns None if nothing can be mended. A finding that stays is then put to the user.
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
        written = [_assignment(remedy) for remedy in remedies.values()]
        with suppress(EtabliError):  # such as a column of times that a few rows lack
            proposal = propose(replace(request, assignments=[*request.assignments, *written]))
            return proposal, [_told(name, remedy) for name, remedy in remedies.items()]
    return None


def _may_write(remedy: Remedy, settings: Settings, is_private: bool) -> bool:
    """Tell whether the key is still free. What the user gave, or an earlier remedy, always wins."""
    section, key, *column = remedy.key.split(".", 2)
    if section == "split":
        rivals = {key} if key == "duplicates" else {"group", "time"}
        return rivals.isdisjoint(settings.split.model_fields_set)
    # A private model must not carry a value that was read from the rows.
    is_stated = find_column(column[0], settings.data.missing_codes)
    return not is_private and not is_stated and "=" not in remedy.key


def _assignment(remedy: Remedy) -> str:
    return f"{remedy.key}={flow(remedy.value)}"


def _told(finding: str, remedy: Remedy) -> str:
    section, key, *column = remedy.key.split(".", 2)
    value: Any = {column[0]: remedy.value} if column else remedy.value
    return (
        f"Wrote {section}.{key}: {flow(value)}, since {remedy.reason}. To undo it, remove that "
        f"and add {flow(finding)} to evaluate.accept."
    )
