"""The choice of model for `--model`: by default the champion if any, and else the best."""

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
from etabli.settings.loader import read_leniently, validate_section
from etabli.settings.sections import BEST, CHAMPION, Tracking

DOWNLOADS = layout.SCRATCH / "champions"
LAST_ANSWER = DOWNLOADS / "last.json"
KEPT_DOWNLOADS = 4  # a program that is still running may have an earlier champion open


class Champion(NamedTuple):
    """A champion that has been downloaded from the registry."""

    title: str
    download: str  # the name of its folder

    @property
    def version(self) -> str:
        """Its number in the registry, with which the title starts."""
        return self.title.split()[1]


class ModelInUse(NamedTuple):
    """The model that a command will use: a downloaded champion, or a model of the study."""

    study: Path
    name: str | None
    champion: Champion | None = None

    def open(self, operation: str | None = None, refit: bool = True) -> Any:
        """Load the model. Raise EtabliError if it does not support `operation`."""
        from etabli.prediction.opening import open_model

        folder = self.study / DOWNLOADS / self.champion.download if self.champion else self.study
        predictor = open_model(folder, self.name, refit)
        if operation:
            predictor.plan.require(operation)
        if not self.champion:
            return predictor
        predictor.stored.home = self.study
        predictor.stored.registered_version = self.champion.version
        say(
            f"Using the champion, {self.champion.title} ({predictor.name}). "
            f"--model {BEST} gives the latest results."
        )
        return predictor


def model_in_use(study: Path, name: str | None) -> ModelInUse:
    """Return the model that `name` stands for: with no name, the champion or else the best.

    The registry is asked only if the study has promoted a model, or if `name` is "champion".
    """
    study = study.resolve()
    wants_champion = name == CHAMPION and not (study / layout.TRAINED / CHAMPION).is_dir()
    if not wants_champion and (name or not marked_store(study)):
        return ModelInUse(study, name)
    if champion := find_champion(study):
        return ModelInUse(study, None, champion)
    if wants_champion:
        raise EtabliError("there is no champion yet. `etabli promote` makes one.")
    say("The registry no longer has a champion, so the best model of the latest results is used.")
    return ModelInUse(study, None)


def find_champion(study: Path) -> Champion | None:
    """Return the champion, downloading it if needed, or None if there is none.

    Raise EtabliError if the registry can't be reached.
    """
    from etabli.study.child_process import call

    tracking = validate_section(Tracking, read_leniently(study).get("tracking") or {}, "tracking.")
    if not tracking.uri and not os.environ.get(URI_VARIABLE):
        tracking = tracking.model_copy(update={"uri": marked_store(study)})
    database = database_file(tracking_uri(tracking.uri, study))
    if database and not database.is_file():
        if not marked_store(study):
            return None
        raise _unreachable_error(f"there is no {database}")
    # If the SQLite file is unchanged, reuse the last result, since importing MLflow takes seconds.
    with suppress(OSError, ValueError, KeyError):
        last = read_json(study / LAST_ANSWER)
        champion = Champion(*last["champion"])
        is_downloaded = (study / DOWNLOADS / champion.download).is_dir()
        if database and is_downloaded and last["state"] == _store_state(database, tracking):
            return champion
    fetched: Champion | None = call(study, f"{__name__}:fetch_champion", tracking)
    return fetched


def _store_state(database: Path, tracking: Tracking) -> list[Any]:
    """Return values that change whenever the SQLite store or the experiment's name does."""
    stats = [file.stat() for file in (database, Path(f"{database}-wal")) if file.exists()]
    return [
        str(database),
        tracking.experiment,
        *([stat.st_size, stat.st_mtime_ns] for stat in stats),
    ]


def _unreachable_error(cause: str) -> EtabliError:
    """Return the error for a champion whose registry can't be reached."""
    return EtabliError(
        f"this study has a champion, but its registry can't be reached: {cause.rstrip('.')}. "
        f"To use the latest results instead, add --model {BEST}."
    )


def fetch_champion(study: Path, tracking: Tracking) -> Champion | None:
    """Ask the registry for the champion, and download it unless that was done before.

    Return None if there is no champion. Only the few most recently used downloads are kept.
    """
    from etabli.tracking.champion import champion_version, download
    from etabli.tracking.store import open_store

    try:
        with open_store(tracking, study) as store:
            database = database_file(store.uri)
            state = database and _store_state(database, tracking)
            if not (version := champion_version(store, tracking)):
                return None
            identity = f"{version.source} {version.creation_timestamp}".encode()
            title = f"version {version.version} of {version.name}"
            champion = Champion(title, hashlib.sha256(identity).hexdigest()[:16])
            (study / DOWNLOADS).mkdir(parents=True, exist_ok=True)
            if not (folder := study / DOWNLOADS / champion.download).is_dir():
                download(version, folder)
    except EtabliError as error:
        raise _unreachable_error(str(error).splitlines()[0]) from None
    folder.touch()
    downloads = sorted(
        (study / DOWNLOADS).glob("[0-9a-f]" * 16), key=lambda path: path.stat().st_mtime_ns
    )
    for earlier in downloads[:-KEPT_DOWNLOADS]:
        shutil.rmtree(earlier, ignore_errors=True)
    write_json(study / LAST_ANSWER, {"state": state, "champion": champion})
    return champion
