"""`Study.set`: changing params.yaml from Python, with its comments kept."""

import datetime
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from etabli.core import layout
from etabli.core.errors import EtabliError, prefix_errors
from etabli.settings.dvc_limits import check_for_dvc
from etabli.settings.loader import parse_yaml, set_dotted_key, validate_section
from etabli.settings.sections import Settings
from etabli.study.files.yaml_edits import YamlFile


def to_yaml_types(key: str, value: Any) -> Any:
    """Convert a Python value to the types that YAML has, or raise EtabliError if it has none."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {to_yaml_types(key, name): to_yaml_types(key, item) for name, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [to_yaml_types(key, item) for item in value]
    if isinstance(value, PathLike | datetime.date):
        return Path(value).as_posix() if isinstance(value, PathLike) else value.isoformat()
    if value is None or isinstance(value, str | int | float):
        return value
    raise EtabliError(
        f"{key}: params.yaml can't hold a {type(value).__name__}. Put code in the study's custom/, "
        'and name it by its import path: "custom.features.add_ratios".'
    )


def edit_params(study: Path, changes: Mapping[str, Any]) -> None:
    """Apply changes, by dotted key, to params.yaml. Write nothing if the result is invalid."""
    from etabli.engine.checks import check_settings
    from etabli.tasks import create_task

    file = YamlFile(study / layout.PARAMS)
    file.yaml.width = 2**16  # otherwise long lines would be folded
    for key, value in changes.items():
        set_dotted_key(file.content, key, _apply_yaml_style(to_yaml_types(key, value)))
    with prefix_errors(str(layout.PARAMS)):
        settings = validate_section(Settings, parse_yaml(file.text()))
        check_for_dvc(file.text())
        check_settings(create_task(settings), settings)
    file.save()


def _apply_yaml_style(value: Any) -> Any:
    """Give a value the YAML style that `init` uses: lists on one line, long queries as blocks."""
    from ruamel.yaml.comments import CommentedSeq
    from ruamel.yaml.scalarstring import LiteralScalarString

    if isinstance(value, dict):
        return {key: _apply_yaml_style(item) for key, item in value.items()}
    if isinstance(value, list):
        sequence = CommentedSeq(value)
        sequence.fa.set_flow_style()
        return sequence
    is_block = (
        isinstance(value, str) and "\n" in value.strip() and value.replace("\n", "").isprintable()
    )
    return LiteralScalarString(value) if is_block else value
