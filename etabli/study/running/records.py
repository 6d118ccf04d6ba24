"""Comparing the stages' records with the study, to detect changes that DVC misses."""

import re
from pathlib import Path

from etabli.core import dvc_lock, layout
from etabli.core.errors import EtabliError, listing
from etabli.core.files import get_dotted, load_yaml
from etabli.core.fingerprints import files_in
from etabli.core.stage_records import changed_settings, has_changed_code, record_file, record_of
from etabli.core.versions import drawing_digest
from etabli.settings.loader import read_leniently
from etabli.settings.stages import get_stage_body

# Temporary files that file managers and editors create beside the files that they open.
LITTER = re.compile(
    r"~\$.*|\.~lock\..*|\..*\.sw[op]|\._.*|Thumbs\.db|desktop\.ini|.*-checkpoint\.\w+"
)


def _stages_that_may_run(study: Path) -> dict[str, dvc_lock.Stage]:
    """Return the stages of dvc.lock that dvc.yaml still declares and does not freeze.

    Return an empty dict if no stage writes a record.
    """
    locked = dvc_lock.locked_stages(study)
    if not any(map(record_file, locked.values())):
        return {}
    declared = load_yaml((study / layout.STAGES).read_bytes())["stages"]
    return {
        name: stage
        for name, stage in locked.items()
        if (definition := declared.get(name.partition("@")[0]))
        and not get_stage_body(definition).get("frozen")
    }


def find_missed_stages(study: Path) -> set[str]:
    """Return the names of the stages whose inputs changed in a way that DVC doesn't see."""
    params, stale = read_leniently(study), set()
    for name, stage in _stages_that_may_run(study).items():
        drawn_with = record_of(stage, study).get("drawing")
        is_drawing_changed = drawn_with and drawn_with != drawing_digest()
        is_changed = changed_settings(stage, params, study) or has_changed_code(stage, study)
        if (is_changed or is_drawing_changed) and not _dvc_sees_a_change(stage, params, study):
            stale.add(name)
    return stale


def _dvc_sees_a_change(stage: dvc_lock.Stage, params: object, study: Path) -> bool:
    """Return whether DVC itself will notice that the stage's settings or custom/ have changed."""
    custom = dvc_lock.files_of(stage, "deps").get(layout.CUSTOM)
    return any(
        get_dotted(params, key) != locked_value
        for key, locked_value in dvc_lock.settings_of(stage).items()
    ) or bool(custom and not dvc_lock.matches_lock(custom, study))


def refuse_foreign_files(study: Path) -> None:
    """Raise EtabliError if an output folder holds a file of the user's, which DVC would delete."""
    foreign = []
    for stage in _stages_that_may_run(study).values():
        if not (record := record_of(stage, study)):
            continue
        written = set(record["files"])
        for folder, entry in dvc_lock.files_of(stage, "outs").items():
            files = [
                name
                for file in (files_in(study / folder) if (study / folder).is_dir() else ())
                if (name := file.relative_to(study).as_posix()) not in written
                and not LITTER.fullmatch(file.name)
            ]
            foreign += files if files and not dvc_lock.matches_lock(entry, study) else []
    if foreign:
        raise EtabliError(
            f"the last run did not write {listing(foreign, 5)}. A run empties the folders of its "
            "results, so anything else in them would be lost. Move it elsewhere, or delete it."
        )
