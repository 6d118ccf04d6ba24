"""The files of a result that the history keeps, and how two such sets of files differ."""

import hashlib
import json
import math
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from etabli.core import dvc_lock, layout
from etabli.core.errors import listing
from etabli.core.files import load_yaml
from etabli.core.phrases import shorten
from etabli.study.history.git_log import Files, GitLog

RAW_RECORD = layout.RAW.with_suffix(".dvc")
INPUTS = (layout.PARAMS, layout.STAGES, layout.PINS, RAW_RECORD)
UNCACHED_OUTPUTS = (layout.LOCK, layout.AUDIT, layout.LEADERBOARD, layout.BEST)
# These are kept to be read, and are never restored. DVC needs the first to open a commit.
DVC_CONFIG, VALIDATION = ".dvc/config", "validation-of-this-result.json"
WITHOUT_EFFECT = ("compute", "tracking")
BETTER, WORSE, TOO_CLOSE, NOT_COMPARABLE = "better", "worse", "too close to tell", "not comparable"
MOST_CHANGES = 8


def take_snapshot(log: GitLog) -> Files:
    """Read the study's inputs and results that DVC's cache does not keep."""
    study = log.study
    folders = [
        layout.CUSTOM,
        layout.SCORES,
        *([] if (study / RAW_RECORD).exists() else [layout.RAW]),
    ]
    names = [
        *map(Path.as_posix, (*INPUTS, *UNCACHED_OUTPUTS)),
        *log.list_unignored(*folders),
        DVC_CONFIG,
    ]
    paths = {name: study / name for name in names} | {VALIDATION: study / layout.VALIDATION}
    return {name: path.read_bytes() for name, path in paths.items() if path.is_file()}


def identify_result(study: Path) -> str | None:
    """Return a hash of the selected models and all that they came from, or None with no models."""
    stages = dvc_lock.upstream_stages(layout.SELECTION, dvc_lock.locked_stages(study))
    facts = {
        f"{role} {path}": entry.get("md5")
        for stage in reversed(stages)
        for role in ("deps", "outs")
        for path, entry in dvc_lock.files_of(stage, role).items()
        if path != layout.TRAINED  # the selection has its own digests of these files
    }
    facts |= {
        key: value for stage in stages for key, value in _flatten(dvc_lock.settings_of(stage))
    }
    return hashlib.sha256(repr(sorted(facts.items())).encode()).hexdigest()[:24] if stages else None


def _flatten(values: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield each setting's dotted key and its value as text."""
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        elif value not in (None, []):
            text = (
                value
                if isinstance(value, str)
                else json.dumps(value, ensure_ascii=False, default=str)
            )
            yield f"{prefix}{key}", " ".join(text.split())


def _read_settings(files: Files) -> dict[str, Any]:
    """Return the sections of params.yaml that affect a result, or none if it is not valid."""
    try:
        params = dict(load_yaml(files.get(layout.PARAMS.name, b"{}")))
    except (yaml.YAMLError, TypeError, ValueError):
        return {}
    return {key: value for key, value in params.items() if key not in WITHOUT_EFFECT}


def list_changes(before: Files, after: Files) -> str:
    """Return the changes to the settings, data, code and versions, as one text."""
    old_params, new_params = _read_settings(before), _read_settings(after)
    old_models, new_models = (
        list(models) if isinstance(models := params.get("models"), dict) else []
        for params in (old_params, new_params)
    )
    changes = [f"added the model {name}" for name in new_models if name not in old_models]
    changes += [f"removed the model {name}" for name in old_models if name not in new_models]
    of_those = tuple(f"models.{name}." for name in set(old_models) ^ set(new_models))
    old, new = dict(_flatten(old_params)), dict(_flatten(new_params))
    changes += [
        f"{key}: {shorten(old.get(key, 'none'), 60)} → {shorten(new.get(key, 'none'), 60)}"
        for key in new | old
        if old.get(key) != new.get(key) and not key.startswith(of_those)
    ]
    for name in sorted(before.keys() | after.keys()):
        if before.get(name) == after.get(name):
            continue
        if Path(name) == RAW_RECORD or Path(name).is_relative_to(layout.RAW):
            changes.append("the data")
        elif Path(name) == layout.PINS:
            changes.append("the libraries' versions")
        elif Path(name) == layout.STAGES or Path(name).is_relative_to(layout.CUSTOM):
            changes.append(name)
    return listing(dict.fromkeys(changes), MOST_CHANGES)


def compare_on_validation(before: Files, after: Files) -> dict[str, Any]:
    """Return the `difference` of two results' best scores, its paired `interval` and a `verdict`.

    Scores of other rows are not comparable, since the rows alone could make the difference.
    """
    old, new = (json.loads(files.get(VALIDATION, b"{}")) for files in (before, after))
    is_defined = all(side.get("score") is not None for side in (old, new))
    if not is_defined or any(old[key] != new[key] for key in ("metric", "rows")):
        return {"difference": None, "interval": None, "verdict": NOT_COMPARABLE}
    difference = new["score"] - old["score"]
    pairs = zip(old.get("resampled", []), new.get("resampled", []), strict=False)
    differences = [b - a for a, b in pairs if a is not None and b is not None]
    if len(differences) < 2:
        return {"difference": difference, "interval": None, "verdict": TOO_CLOSE}
    margin = statistics.NormalDist().inv_cdf(0.975) * statistics.stdev(differences)
    is_clear = abs(difference) > margin and not math.isclose(old["score"], new["score"])
    verdict = (BETTER if difference * new["sign"] > 0 else WORSE) if is_clear else TOO_CLOSE
    return {
        "difference": difference,
        "interval": [difference - margin, difference + margin],
        "verdict": verdict,
    }
