"""What a stage really read and wrote, kept as one of its outputs.

dvc.lock can't say so: DVC reads a stage's settings after the stage has ended, and takes 1 for 1.0.
"""

import hashlib
from pathlib import Path
from typing import Any

from etabli.core import dvc_lock, layout
from etabli.core.files import at_key, read_json
from etabli.core.fingerprints import digest, files_in


def setting_digest(params: Any, key: str) -> str:
    """Digest a setting with the types of its values. The order of keys counts only for models."""

    def spelt(value: Any) -> str:
        if isinstance(value, dict):
            return "{" + ",".join(sorted(f"{k!r}:{spelt(v)}" for k, v in value.items())) + "}"
        return f"[{','.join(map(spelt, value))}]" if isinstance(value, list) else repr(value)

    value = at_key(params, key)
    text = spelt(value) + (repr(list(value or ())) if key == "models" else "")
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def custom_digest(study: Path) -> str:
    return digest(file for file in files_in(study / layout.CUSTOM) if file.suffix == ".py")[:16]


def record_file(stage: dvc_lock.Stage) -> Path | None:
    """Find the record among the outputs of a stage of dvc.lock."""
    outputs = dvc_lock.files_of(stage, "outs")
    return next((path for path in outputs if path.is_relative_to(layout.RECORDS)), None)


def record_of(stage: dvc_lock.Stage, study: Path) -> dict[str, Any]:
    """Read the record of a stage of dvc.lock. It is empty if there is none."""
    file = record_file(stage)
    return dict(read_json(study / file)) if file and (study / file).is_file() else {}


def changed_settings(stage: dvc_lock.Stage, params: Any, study: Path) -> list[str]:
    """List the settings that now differ from those that the stage read."""
    read = record_of(stage, study).get("settings", {})
    return [key for key, then in read.items() if setting_digest(params, key) != then]


def has_other_code(stage: dvc_lock.Stage, study: Path) -> bool:
    """Tell whether the code in custom/ now differs from what the stage ran."""
    then = record_of(stage, study).get("custom")
    return bool(then) and then != custom_digest(study)
