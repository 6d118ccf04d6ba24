"""The record of what a stage really read and wrote, which is one of the stage's outputs.

dvc.lock is not enough: DVC reads a stage's settings after the stage has ended, and treats 1 and 1.0
as equal.
"""

import hashlib
from pathlib import Path
from typing import Any

from etabli.core import dvc_lock, layout
from etabli.core.files import get_dotted, read_json
from etabli.core.fingerprints import digest, files_in


def setting_digest(params: Any, key: str) -> str:
    """Return a hash of a setting that tells 1 from 1.0. Key order matters only for `models`."""

    def to_text(value: Any) -> str:
        """Return a value as text that shows its types, with the keys of dicts sorted."""
        if isinstance(value, dict):
            return "{" + ",".join(sorted(f"{k!r}:{to_text(v)}" for k, v in value.items())) + "}"
        return f"[{','.join(map(to_text, value))}]" if isinstance(value, list) else repr(value)

    value = get_dotted(params, key)
    text = to_text(value) + (repr(list(value or ())) if key == "models" else "")
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def custom_digest(study: Path) -> str:
    """Return a hash of the Python files in the study's custom/."""
    return digest(file for file in files_in(study / layout.CUSTOM) if file.suffix == ".py")[:16]


def record_file(stage: dvc_lock.Stage) -> Path | None:
    """Return the path of the record among a dvc.lock stage's outputs, or None if it has none."""
    outputs = dvc_lock.files_of(stage, "outs")
    return next((path for path in outputs if path.is_relative_to(layout.RECORDS)), None)


def record_of(stage: dvc_lock.Stage, study: Path) -> dict[str, Any]:
    """Read the record of a dvc.lock stage. Return an empty dict if there is none."""
    file = record_file(stage)
    return dict(read_json(study / file)) if file and (study / file).is_file() else {}


def changed_settings(stage: dvc_lock.Stage, params: Any, study: Path) -> list[str]:
    """Return the keys of the settings that have changed since the stage read them."""
    recorded_digests = record_of(stage, study).get("settings", {})
    return [
        key for key, recorded in recorded_digests.items() if setting_digest(params, key) != recorded
    ]


def has_changed_code(stage: dvc_lock.Stage, study: Path) -> bool:
    """Return whether the code in custom/ has changed since the stage ran it."""
    recorded = record_of(stage, study).get("custom")
    return bool(recorded) and recorded != custom_digest(study)
