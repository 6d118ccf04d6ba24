"""Bringing an older study's dvc.yaml and params.yaml up to date.

Whatever a new study would have and this one lacks is added. Nothing of the user's is removed or
reworded, and a later version need only change the repository's dvc.yaml and the settings.
"""

from pathlib import Path, PurePosixPath
from typing import Any

from etabli.core import layout
from etabli.core.champion_marker import look_for_champion_later
from etabli.core.errors import EtabliError, listing
from etabli.core.files import write_bytes
from etabli.core.fingerprints import files_in
from etabli.core.terminal import say
from etabli.core.versions import DISTRIBUTION
from etabli.settings.data_files import LINKED, linked_deps
from etabli.settings.loader import parse_yaml, read_params
from etabli.settings.sections import Section, Settings
from etabli.settings.stages import body_of, entry_name, find_stage, runs_ours
from etabli.study.files.params_file import params_lines
from etabli.study.files.pins import read_pins
from etabli.study.files.stage_definitions import is_clone, study_stages
from etabli.study.files.yaml_edits import YamlFile

BEFORE_MARKERS = ("0.1.", "0.2.")  # the versions of formats 1 and 2
LISTS = {
    "deps": "depends on",
    "params": "depends on the setting",
    "metrics": "writes",
    "outs": "writes",
}


def upgrade(study: Path) -> None:
    """Say what was changed. The settings come first, since the new stages may name them."""
    if is_clone(study) or not (study / layout.STAGES).is_file():
        return
    if read_pins(study).get(DISTRIBUTION, "").startswith(BEFORE_MARKERS):
        _refuse_taken_folder(study)
        look_for_champion_later(study)
    for file, changes in (
        (layout.PARAMS, _add_settings(study)),
        (layout.STAGES, _add_stages(study)),
    ):
        for change in changes:
            say(f"Upgraded {file}: {change}.")


def _refuse_taken_folder(study: Path) -> None:
    """Refuse to hand DVC a folder that is new to this study and holds files of the user's."""
    from etabli.engine.reference import FILES

    ours = {
        *FILES,
        layout.WHOLE_AUDIT,
        layout.SHAREABLE_FILES,
        layout.SHAREABLE / layout.REPORT.name,
    }
    for folder in (layout.REFERENCE, layout.SHAREABLE, layout.WHOLE_AUDIT.parent):
        if taken := [
            f.name
            for f in files_in(study / folder)
            if f.relative_to(study) not in {*ours, folder / ".gitignore"}
        ]:
            raise EtabliError(
                f"this version keeps results in {folder}/, and a run would delete "
                f"{listing(taken, 5)} there. Move that elsewhere."
            )


def _add_settings(study: Path) -> list[str]:
    content = (study / layout.PARAMS).read_bytes()
    given = parse_yaml(content)
    added: dict[str, Any] = {
        key: {} if isinstance(field.default, Section) else field.default
        for key, field in Settings.model_fields.items()
        if key not in given
    }
    if not added:
        return []
    lines = params_lines(added)
    longer = content + (b"" if content.endswith(b"\n") else b"\n") + lines.encode()
    try:
        is_right = parse_yaml(longer) == given | added
    except EtabliError:  # such as a file that is one {…}, or in UTF-16
        is_right = False
    if not is_right:
        raise EtabliError(f"{layout.PARAMS} can't be upgraded as it is written. Add:\n{lines}")
    write_bytes(study / layout.PARAMS, longer)
    return [f"added {key}, with its default" for key in added]


def _add_stages(study: Path) -> list[str]:
    file, changes = YamlFile(study / layout.STAGES), []
    stages = file.content.get("stages") if isinstance(file.content, dict) else None
    if not isinstance(stages, dict) or not all(isinstance(one, dict) for one in stages.values()):
        return []  # DVC says what is wrong with it
    whole, linked = study_stages(), linked_deps(read_params(study))
    ours, variables = whole["stages"], file.content.get("vars") or []
    named = {key for one in variables if isinstance(one, dict) for key in one}
    if lacking := [one for one in whole["vars"] if not named & set(one)]:
        file.content["vars"] = variables
        variables.extend(lacking)
        changes += [f"added a default for {key}" for one in lacking for key in one]
    ours["ingest"]["deps"] += linked
    for name, wanted in ours.items():
        key = find_stage(stages, name)
        if key is None:
            stages[name] = wanted
            changes.append(f"added the stage {name}")
        elif runs_ours(stages[key], name):
            added = _extend(body_of(stages[key]), body_of(wanted))
            changes += [f"{key} now {one}" for one in added]
            # DVC would fail on the name of a setting that is gone.
            deps = body_of(stages[key]).get("deps", [])
            for gone in [dep for dep in deps if dep in LINKED.values() and dep not in linked]:
                deps.remove(gone)
                changes.append(f"{key} no longer depends on {gone}")
    if changes:
        file.yaml.width = 2**16  # or the user's long commands would be folded
        file.save()
    return changes


def _extend(body: dict[str, Any], wanted: dict[str, Any]) -> list[str]:
    changes = []
    for key, verb in LISTS.items():
        # The user may have made an output a metric or a plot, or the reverse.
        alike = ("outs", "metrics", "plots") if verb == "writes" else (key,)
        present = [entry_name(one) for other in alike for one in body.get(other) or []]
        for entry in wanted.get(key, []):
            if not any(PurePosixPath(entry_name(entry)).is_relative_to(one) for one in present):
                entries = body[key] = body.get(key) or []
                # Before the last, which any comment above the next stage is attached to.
                entries.insert(max(len(entries) - 1, 0), entry)
                changes.append(f"{verb} {entry_name(entry)}")
    return changes
