"""From `--model` to a model: by default the champion if the study has one, and else the best."""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from etabli.core import layout
from etabli.core.champion_marker import marked_store
from etabli.core.errors import EtabliError
from etabli.core.files import read_json, write_json
from etabli.core.terminal import say
from etabli.core.tracking_uri import URI_VARIABLE, database_file, tracking_uri
from etabli.settings.loader import read_leniently, validated
from etabli.settings.sections import BEST, CHAMPION, Tracking

DOWNLOADS = layout.SCRATCH / "champions"
LAST_ANSWER = DOWNLOADS / "last.json"
KEPT_DOWNLOADS = 4  # a program that is still running may have an earlier champion open


class Champion(NamedTuple):
    title: str
    download: str  # the name of its folder


class ModelInUse(NamedTuple):
    study: Path
    name: str | None
    champion: Champion | None = None

    def open(self, operation: str | None = None, refit: bool = True) -> Any:
        """Open it, and refuse it if it does not support the `operation`."""
        from etabli.prediction.opening import open_model

        folder = self.study / DOWNLOADS / self.champion.download if self.champion else self.study
        predictor = open_model(folder, self.name, refit)
        if operation:
            predictor.plan.require(operation)
        if not self.champion:
            return predictor
        predictor.stored.home = self.study
        say(
            f"Using the champion, {self.champion.title} ({predictor.name}). "
            f"--model {BEST} gives the latest results."
        )
        return predictor


def model_in_use(study: Path, name: str | None) -> ModelInUse:
    """Find the model. Only a study that has promoted one asks its registry."""
    study = study.resolve()
    is_asked_for = name == CHAMPION and not (study / layout.TRAINED / CHAMPION).is_dir()
    if not is_asked_for and (name or not marked_store(study)):
        return ModelInUse(study, name)
    if champion := _champion(study):
        return ModelInUse(study, None, champion)
    if is_asked_for:
        raise EtabliError("there is no champion yet. `etabli promote` makes one.")
    say("The registry no longer has a champion, so the best model of the latest results is used.")
    return ModelInUse(study, None)


def _champion(study: Path) -> Champion | None:
    from etabli.study.child_process import call

    tracking = validated(Tracking, read_leniently(study).get("tracking") or {}, "tracking.")
    if not tracking.uri and not os.environ.get(URI_VARIABLE):
        tracking = tracking.model_copy(update={"uri": marked_store(study)})
    database = database_file(tracking_uri(tracking.uri, study))
    if database and not database.is_file():
        if not marked_store(study):
            return None
        raise _unreachable(f"there is no {database}")
    # An unchanged SQLite file gives the same answer, without the seconds of importing MLflow.
    with suppress(OSError, ValueError, KeyError):
        last = read_json(study / LAST_ANSWER)
        champion = Champion(*last["champion"])
        is_here = (study / DOWNLOADS / champion.download).is_dir()
        if database and is_here and last["state"] == _state(database, tracking):
            return champion
    found: Champion | None = call(study, f"{__name__}:fetch_champion", tracking)
    return found


def _state(database: Path, tracking: Tracking) -> list[Any]:
    files = [file.stat() for file in (database, Path(f"{database}-wal")) if file.exists()]
    return [str(database), tracking.experiment, *([one.st_size, one.st_mtime_ns] for one in files)]


def _unreachable(cause: str) -> EtabliError:
    return EtabliError(
        f"this study has a champion, but its registry can't be reached: {cause.rstrip('.')}. "
        f"To use the latest results instead, add --model {BEST}."
    )


def fetch_champion(study: Path, tracking: Tracking) -> Champion | None:
    """Ask the study's registry, and download the champion once."""
    from etabli.tracking.champion import champion_version, download
    from etabli.tracking.store import open_store

    try:
        with open_store(tracking, study) as store:
            database = database_file(store.uri)
            state = database and _state(database, tracking)
            if not (version := champion_version(store, tracking)):
                return None
            identity = f"{version.source} {version.creation_timestamp}".encode()
            title = f"version {version.version} of {version.name}"
            champion = Champion(title, hashlib.sha256(identity).hexdigest()[:16])
            (study / DOWNLOADS).mkdir(parents=True, exist_ok=True)
            if not (folder := study / DOWNLOADS / champion.download).is_dir():
                download(version, folder)
    except EtabliError as error:
        raise _unreachable(str(error).splitlines()[0]) from None
    folder.touch()
    downloads = sorted(
        (study / DOWNLOADS).glob("[0-9a-f]" * 16), key=lambda one: one.stat().st_mtime_ns
    )
    for earlier in downloads[:-KEPT_DOWNLOADS]:
        shutil.rmtree(earlier, ignore_errors=True)
    write_json(study / LAST_ANSWER, {"state": state, "champion": champion})
    return champion
