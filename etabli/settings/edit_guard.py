"""A guard that fails a stage whose inputs were edited while it ran.

DVC hashes a stage's inputs after it has run, and would record the old result for the new inputs.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml

from etabli.core import layout
from etabli.core.errors import EtabliError
from etabli.core.files import get_dotted, load_yaml
from etabli.core.fingerprints import stat_files
from etabli.settings.data_files import LINKED
from etabli.settings.stages import read_stage

MADE_BY_STAGES = (layout.TRAINED.parent, layout.AUDIT.parent)  # not edited by hand


@contextmanager
def guard_against_edits(study: Path, stage: str, argument: str = "") -> Iterator[None]:
    """Raise an error after the block if this stage's settings or input files changed during it.

    Only this stage's inputs count, so one model may be edited while another one trains.
    """
    body = read_stage(stage, study) or {}
    before = _snapshot_inputs(study, body, argument)
    yield
    after = _snapshot_inputs(study, body, argument)
    if changed := [name for name in before | after if before.get(name) != after.get(name)]:
        raise EtabliError(f"{changed[0]} changed while {stage} was running. Run again.")


def _snapshot_inputs(study: Path, body: dict[str, Any], argument: str) -> dict[str, Any]:
    """Return the current value of each setting, and a stamp of each file, that the stage reads."""
    params = None
    with suppress(OSError, yaml.YAMLError):  # the settings' loader reports these
        params = load_yaml((study / layout.PARAMS).read_bytes())
    keys = [
        key.replace("${key}", argument) for key in body.get("params", []) if isinstance(key, str)
    ]
    linked = {dep: get_dotted(params, key) for key, dep in LINKED.items()}
    paths = [Path(linked.get(dep) or dep) for dep in body.get("deps", [])]
    editable = [study / path for path in paths if not any(map(path.is_relative_to, MADE_BY_STAGES))]
    return {f"{layout.PARAMS}: {key}": repr(get_dotted(params, key)) for key in keys} | {
        file.as_posix(): stamp for file, stamp in stat_files(*editable).items()
    }
