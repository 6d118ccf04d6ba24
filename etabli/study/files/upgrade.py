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
from etabli.settings.data_files import LINKED, list_linked_dependencies
from etabli.settings.loader import parse_yaml, read_params
from etabli.settings.sections import Section, Settings
from etabli.settings.stages import entry_name, find_stage, get_stage_body, runs_stage_module
from etabli.study.files.params_file import params_lines
from etabli.study.files.pins import read_pins
from etabli.study.files.stage_definitions import describe_stage, is_clone, study_stages
from etabli.study.files.yaml_edits import YamlFile

BEFORE_MARKERS = ("0.1.", "0.2.")  # the versions of formats 1 and 2
LISTS = {
    "deps": "depends on",
    "params": "depends on the setting",
    "metrics": "writes",
    "outs": "writes",
}


def upgrade(study: Path) -> None:
    """Add what an older study's params.yaml and dvc.yaml lack, and print each change.

    The settings are upgraded first, since the new stages may refer to them.
    """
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
    """Raise EtabliError if the user has files in a folder that the upgrade makes an output."""
    from etabli.engine.reference import FILES

    our_files = {
        *FILES,
        layout.WHOLE_AUDIT,
        layout.SHAREABLE_FILES,
        layout.SHAREABLE / layout.REPORT.name,
    }
    for folder in (layout.REFERENCE, layout.SHAREABLE, layout.WHOLE_AUDIT.parent):
        if user_files := [
            file.name
            for file in files_in(study / folder)
            if file.relative_to(study) not in {*our_files, folder / ".gitignore"}
        ]:
            raise EtabliError(
                f"this version keeps results in {folder}/, and a run would delete "
                f"{listing(user_files, 5)} there. Move that elsewhere."
            )


def _add_settings(study: Path) -> list[str]:
    """Append any missing top-level settings to params.yaml, and describe each change."""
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
    new_content = content + (b"" if content.endswith(b"\n") else b"\n") + lines.encode()
    try:
        is_valid = parse_yaml(new_content) == given | added
    except EtabliError:  # for example, the file is a single {…} mapping, or is in UTF-16
        is_valid = False
    if not is_valid:
        raise EtabliError(f"{layout.PARAMS} can't be upgraded as it is written. Add:\n{lines}")
    write_bytes(study / layout.PARAMS, new_content)
    return [f"added {key}, with its default" for key in added]


def _add_stages(study: Path) -> list[str]:
    """Add any missing stages, dependencies and outputs to dvc.yaml, and describe each change.

    The only thing removed is a dependency on a linked data folder that is gone.
    """
    file, changes = YamlFile(study / layout.STAGES), []
    stages = file.content.get("stages") if isinstance(file.content, dict) else None
    if not isinstance(stages, dict) or not all(
        isinstance(stage, dict) for stage in stages.values()
    ):
        return []  # DVC will report what is wrong with the file
    template, linked = study_stages(), list_linked_dependencies(read_params(study))
    our_stages, variables = template["stages"], file.content.get("vars") or []
    defined_keys = {key for variable in variables if isinstance(variable, dict) for key in variable}
    if missing_defaults := [
        default for default in template["vars"] if not defined_keys & set(default)
    ]:
        file.content["vars"] = variables
        variables.extend(missing_defaults)
        changes += [f"added a default for {key}" for default in missing_defaults for key in default]
    our_stages["ingest"]["deps"] += linked
    for name, template_stage in our_stages.items():
        key = find_stage(stages, name)
        if key is None:
            stages[name] = template_stage
            changes.append(f"added the stage {name} ({describe_stage(name)})")
        elif runs_stage_module(stages[key], name):
            added = _extend_stage(get_stage_body(stages[key]), get_stage_body(template_stage))
            changes += [f"{key} now {change}" for change in added]
            # DVC would fail on the name of a setting that is gone.
            deps = get_stage_body(stages[key]).get("deps", [])
            for gone in [dep for dep in deps if dep in LINKED.values() and dep not in linked]:
                deps.remove(gone)
                changes.append(f"{key} no longer depends on {gone}")
    if changes:
        file.yaml.width = 2**16  # otherwise the user's long commands would be folded
        file.save()
    return changes


def _extend_stage(body: dict[str, Any], wanted: dict[str, Any]) -> list[str]:
    """Add to a stage the entries of `wanted` that it lacks, and describe each change."""
    changes = []
    for key, verb in LISTS.items():
        # The user may have made an output a metric or a plot, or the reverse.
        equivalent_keys = ("outs", "metrics", "plots") if verb == "writes" else (key,)
        present = [
            entry_name(existing) for other in equivalent_keys for existing in body.get(other) or []
        ]
        for entry in wanted.get(key, []):
            if not any(PurePosixPath(entry_name(entry)).is_relative_to(path) for path in present):
                entries = body[key] = body.get(key) or []
                # Insert before the last entry, which carries any comment above the next stage.
                entries.insert(max(len(entries) - 1, 0), entry)
                changes.append(f"{verb} {entry_name(entry)}")
    return changes
