"""Reading params.yaml into settings, with errors that name the key and the valid choices."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import ValidationError
from yamlcore import CoreLoader

from etabli.core import layout
from etabli.core.errors import EtabliError, choices, listing, prefix_errors
from etabli.core.files import load_yaml
from etabli.settings.dvc_limits import check_for_dvc
from etabli.settings.sections import EVERY_COLUMN, Section, Settings
from etabli.settings.stages import STAGE_OF_SETTING, find_stage

AnySection = TypeVar("AnySection", bound=Section)

# Every study's dvc.yaml names these. A later key is never listed here: an older study has neither
# the key nor a stage that names it, until `etabli run` adds both.
REQUIRED_KEYS = (
    "seed",
    "task",
    "data",
    "preprocess",
    "split",
    "validation",
    "models",
    "evaluate",
    "compute",
    "tracking",
)
BY_COLUMN = ("data.types.", "data.derive.", "data.missing.", "data.last_year.")
SQL_KEYS: tuple[str, ...] = ("data.query", "data.where", "data.database.query")
SQL_KEYS += ("data.events.label", "data.events.where")
QUOTED_OR_NOTHING = re.compile(r""" "([^"\\]|\\.)*" | '([^']|'')*' | null | """, re.VERBOSE)


def parse_yaml(text: str | bytes) -> Any:
    """Parse YAML 1.2, as DVC does, or raise EtabliError."""
    try:
        return yaml.load(text, CoreLoader)
    except yaml.YAMLError as error:
        raise EtabliError(f"this is not valid YAML. {error}") from None


def read_settings(study: Path) -> Settings:
    """Read a study's settings, and refuse one that needs a stage which its dvc.yaml lacks."""
    settings = read_params(study)
    needed = {key: stage for key, (stage, is_set) in STAGE_OF_SETTING.items() if is_set(settings)}
    if not needed or not (study / layout.STAGES).is_file():
        return settings
    with prefix_errors(str(layout.STAGES)):
        stages = parse_yaml((study / layout.STAGES).read_bytes())["stages"]
    for key, stage in needed.items():
        if not find_stage(stages, stage):
            raise EtabliError(
                f"{layout.PARAMS}: {key} needs the stage {stage}, which {layout.STAGES} lacks. "
                "`etabli run` adds it."
            )
    return settings


def read_params(study: Path) -> Settings:
    """Read and validate a study's params.yaml, without looking at its dvc.yaml."""
    path = study / layout.PARAMS
    if not path.is_file():
        raise EtabliError(
            f"there is no {layout.PARAMS} in {study.resolve()}. "
            "Go to a study's folder, or make one with `etabli init`."
        )
    with prefix_errors(str(layout.PARAMS)):
        given = parse_yaml(path.read_bytes())
        settings = validate_section(Settings, given)
        check_for_dvc(path.read_bytes())
        if absent := [key for key in REQUIRED_KEYS if key not in given]:
            raise EtabliError(
                f"DVC needs every top-level key. Add {listing(absent)}; {{}} keeps the defaults."
            )
    return settings.of_study(study)


def read_leniently(study: Path) -> dict[str, Any]:
    """Read params.yaml unchecked, for the few settings that say how a trained model is run.

    A model must still predict while the file is being edited, or is not there.
    """
    try:
        given = load_yaml((study / layout.PARAMS).read_bytes())
    except (OSError, yaml.YAMLError):
        return {}
    return given if isinstance(given, dict) else {}


def validate_section(section: type[AnySection], given: Any, prefix: str = "") -> AnySection:
    """Build a section from raw values, or raise one error that lists every wrong key."""
    try:
        return section.model_validate(given)
    except ValidationError as error:
        # A value that fits no member of a union is reported once for each: keep the first.
        problems: dict[str, str] = {}
        for detail in error.errors():
            key, problem = _explain_error(section, detail)
            problems.setdefault(prefix + key, problem)
        lines = [f"{key}: {problem}" if key else problem for key, problem in problems.items()]
        raise EtabliError("\n  ".join(lines)) from None


def assign(params: dict[str, Any], assignment: str) -> None:
    """Apply `dotted.key=YAML value`, replacing what stood at that key."""
    key, equals, text = assignment.partition("=")
    if not equals or not key:
        raise EtabliError(f"--set {assignment}: write KEY=VALUE, such as validation.folds=3.")
    with prefix_errors(f"--set {key}"):
        set_dotted_key(params, key, _parse_value(key, text))


def set_dotted_key(params: dict[str, Any], key: str, value: Any) -> None:
    """Set a dotted key in nested dictionaries, in place, creating its parents as needed.

    Where a column's code is added to a plain list in data.missing, the list is kept for all
    columns.
    """
    # After these prefixes comes a column's name, which may itself contain dots.
    *parents, last = key.split(".", 2 if key.startswith(BY_COLUMN) else -1)
    for parent in parents:
        if not isinstance(earlier := params.get(parent), dict):
            is_kept = earlier and key.startswith(f"data.{parent}.") and parent == "missing"
            params[parent] = {EVERY_COLUMN: earlier} if is_kept else {}
        params = params[parent]
    params[last] = value


def _parse_value(key: str, text: str) -> Any:
    """Parse the text of a --set assignment as YAML, unless it is a separator or unquoted SQL."""
    if text in (",", "|", "?", "-", "\t", " ", ":", "::"):
        return text
    # YAML would end SQL at a # and choke on a colon, so it reads SQL only if all of it is quoted.
    is_sql = key in SQL_KEYS or key.startswith(("data.derive.", "data.events.features."))
    return text if is_sql and not QUOTED_OR_NOTHING.fullmatch(text) else parse_yaml(text)


def _explain_error(root: type[Section], detail: Mapping[str, Any]) -> tuple[str, str]:
    """Return the dotted key and a plain sentence for one of pydantic's validation errors."""
    keys, owner = _follow_location(root, detail["loc"])
    if detail["type"] == "extra_forbidden":
        wrong = str(detail["loc"][-1])
        return ".".join([*keys, wrong]), f"unknown key. {choices(wrong, owner.model_fields)}"
    if detail["type"] == "missing":
        problem = "this key is required."
    elif detail["type"] == "value_error":
        problem = f"{detail['ctx']['error']}."
    elif detail["type"] in ("model_type", "dict_type"):
        problem = f"write keys and values here, not {detail['input']!r}."
    else:
        problem = (
            f"{detail['msg'].replace('Input should', 'this should')}, not {detail['input']!r}."
        )
    return ".".join(keys), problem


def _follow_location(
    root: type[Section], location: tuple[Any, ...]
) -> tuple[list[str], type[Section]]:
    """Return the keys along an error's location, and the innermost section that they reach.

    The names of union members, which pydantic adds to a location, are left out.
    """
    keys, section, in_mapping = [], root, False
    for step in location:
        if in_mapping:
            keys.append(str(step))
            in_mapping = False
        elif field := section.model_fields.get(step):
            keys.append(step)
            in_mapping = "dict[" in str(field.annotation)
            section = _find_section(field.annotation) or section
    return keys, section


def _find_section(annotation: Any) -> type[Section] | None:
    """Return the first section class in a type annotation, or None if it has none."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(_find_section, get_args(annotation))), None)
