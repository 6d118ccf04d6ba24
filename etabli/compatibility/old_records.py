"""Conversion of format 1's JSON records to the current format. Current ones are unchanged."""

from typing import Any


def upgrade_schema(record: Any) -> Any:
    """Return a schema record in the current format.

    Format 1 had at most one target, and a separate key for each modality.
    """
    if not isinstance(record, dict):
        return record
    record = dict(record)
    if target := record.pop("target", None):
        record["targets"] = [target]
    for modality in ("baskets", "media", "environment"):
        if (details := record.pop(modality, None)) is not None:
            record |= {"modality": modality, "details": dict(details)}
    return record


def upgrade_plan(record: Any) -> Any:
    """Return a plan record in the current format.

    Format 1 kept the classes of its single target at the top level, beside the features.
    """
    if not isinstance(record, dict) or "targets" in record:
        return record
    record = dict(record)
    classes = {key: record.pop(key) for key in ("classes", "positive") if key in record}
    names = upgrade_schema(dict(record["table"])).get("targets", [])
    return record | {"targets": [{"name": name} | classes for name in names]}
