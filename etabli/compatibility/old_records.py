"""The JSON records of format 1, in today's shape. A record of today passes through unchanged."""

from typing import Any


def current_schema(record: Any) -> Any:
    """It had at most one target, and a key for each modality."""
    if not isinstance(record, dict):
        return record
    record = dict(record)
    if target := record.pop("target", None):
        record["targets"] = [target]
    for modality in ("baskets", "media", "environment"):
        if (details := record.pop(modality, None)) is not None:
            record |= {"modality": modality, "details": dict(details)}
    return record


def current_plan(record: Any) -> Any:
    """The classes of its one target stood beside the features."""
    if not isinstance(record, dict) or "targets" in record:
        return record
    record = dict(record)
    classes = {key: record.pop(key) for key in ("classes", "positive") if key in record}
    names = current_schema(dict(record["table"])).get("targets", [])
    return record | {"targets": [{"name": name} | classes for name in names]}
