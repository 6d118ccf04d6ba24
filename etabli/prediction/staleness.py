"""Checks of whether a study's models still match its settings, its data and its commit."""

from itertools import chain
from pathlib import Path

import yaml

from etabli.core import dvc_lock, layout
from etabli.core.errors import listing
from etabli.core.files import get_dotted, load_yaml
from etabli.core.stage_records import changed_settings, has_changed_code
from etabli.prediction.stored_model import StoredModel
from etabli.settings.loader import read_leniently


def describe_staleness(study: Path, is_sealed: bool = True) -> str | None:
    """Return a warning if the study's models are out of date, or else None.

    A models/ folder outside a study has nothing to be compared with, so it gives None.
    """
    if not (study / layout.STAGES).is_file() or not (study / layout.PARAMS).is_file():
        return None
    cause = _find_stale_cause(study)
    is_mixed = cause and not is_sealed and has_edited_code(study)
    code = ", with the code of custom/ as it is now" if is_mixed else ""
    return cause and (
        f"the results are out of date: {cause}. The predictions come from the last complete "
        f"run{code}. `etabli run` brings it up to date."
    )


def describe_refit_mismatch(stored: StoredModel) -> str | None:
    """Return a warning if deploy.refit has been turned on or off since the last run."""
    params = read_leniently(stored.study)
    is_wanted = get_dotted(params, "deploy.refit") is True
    if not params or stored.name != stored.selection.best or is_wanted == bool(stored.refit_rows):
        return None
    state = "is set, but the refit is not done" if is_wanted else "is no longer set"
    model_used = "the model as it was scored" if is_wanted else "the last run's refit"
    return (
        f"deploy.refit {state}. The predictions are those of {model_used}. "
        "`etabli run` brings it up to date."
    )


def has_edited_code(study: Path) -> bool:
    """Tell whether custom/ changed, which a model of format 1 or 2 would run as it is now."""
    stage = dvc_lock.find_producer(layout.SELECTION, dvc_lock.locked_stages(study))
    entry = dvc_lock.files_of(stage, "deps").get(layout.CUSTOM)
    return bool(entry and not dvc_lock.matches_lock(entry, study))


def _find_stale_cause(study: Path) -> str | None:
    """Return a phrase for the first reason why the models are out of date, or None."""
    stages = dvc_lock.upstream_stages(layout.SELECTION, dvc_lock.locked_stages(study))
    if not stages or not dvc_lock.matches_lock(
        dvc_lock.files_of(stages[0], "outs")[layout.SELECTION], study
    ):
        return f"the models are not those of this commit's {layout.LOCK}"
    # With a version of DVC whose lock Établi does not repair, removed models keep their entries.
    stages = [
        s for s in stages if any((study / out).exists() for out in dvc_lock.files_of(s, "outs"))
    ]
    try:
        params = load_yaml((study / layout.PARAMS).read_bytes())
    except yaml.YAMLError:
        return f"{layout.PARAMS} can't be read"
    settings = [pair for stage in stages for pair in dvc_lock.settings_of(stage).items()]
    # The values are also compared as text, since NaN is not equal to itself.
    keys = {
        key.partition(".")[0]: None
        for key, locked_value in settings
        if (current_value := get_dotted(params, key)) != locked_value
        and str(current_value) != str(locked_value)
    }
    keys |= {
        key.partition(".")[0]: None
        for stage in stages
        for key in changed_settings(stage, params, study)
    }
    if keys:
        return f"{listing(keys)} changed in {layout.PARAMS}"
    inputs = {
        (path, entry.get("md5")): entry
        for stage in reversed(stages)
        for path, entry in dvc_lock.files_of(stage, "deps").items()
        if path != layout.TRAINED  # the selection has its own digests of these files
    }
    changed = (
        entry["path"] for entry in inputs.values() if not dvc_lock.matches_lock(entry, study)
    )
    edited = (layout.CUSTOM for stage in stages if has_changed_code(stage, study))
    return next((f"{path} changed" for path in chain(changed, edited)), None)
