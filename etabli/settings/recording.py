"""Writing a stage's record, if the study's dvc.yaml declares one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from etabli.core import layout
from etabli.core.files import write_json
from etabli.core.fingerprints import files_in
from etabli.core.stage_records import custom_digest, setting_digest
from etabli.core.versions import drawing_digest
from etabli.settings.loader import read_leniently
from etabli.settings.stages import entry_name, read_stage


@contextmanager
def record_stage(study: Path, stage: str, argument: str = "") -> Iterator[None]:
    """Record what a stage reads and, once the block has succeeded, the files that it wrote."""
    body = read_stage(stage, study) or {}

    def listed(*keys: str) -> list[str]:
        """List the names under these keys of the stage, with the model's name filled in."""
        entries = (entry for key in keys for entry in body.get(key) or [])
        return [entry_name(entry).replace("${key}", argument) for entry in entries]

    outputs, params = list(map(Path, listed("outs", "metrics", "plots"))), read_leniently(study)
    record: dict[str, Any] = {"settings": {k: setting_digest(params, k) for k in listed("params")}}
    if layout.CUSTOM.name in listed("deps"):
        record["custom"] = custom_digest(study)
    if layout.REPORT in outputs:
        record["drawing"] = drawing_digest()
    yield
    for file in (path for path in outputs if path.is_relative_to(layout.RECORDS)):
        written = files_in(*filter(Path.is_dir, (study / path for path in outputs)))
        write_json(
            study / file,
            record | {"files": [path.relative_to(study).as_posix() for path in written]},
        )
