"""`etabli serve`: serving the model in use, and following its promotions and rollbacks."""

import threading
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from etabli.core.champion_marker import marked_store
from etabli.core.terminal import plain_warnings, warn
from etabli.prediction.bundle import write_bundle
from etabli.prediction.opening import open_model
from etabli.prediction.serving.app import run
from etabli.prediction.serving.desk import Desk
from etabli.prediction.serving.options import Options
from etabli.settings.sections import CHAMPION
from etabli.study.child_process import in_this_process
from etabli.study.service.model_in_use import ModelInUse, find_champion, model_in_use

SECONDS_BETWEEN_LOOKS = 1
KEPT = "The model that was loaded before is still served."


def serve_model(study: Path, name: str | None, options: Options) -> None:
    """Serve a model until the process is interrupted. With no name, follow the champion."""
    desk, stop = Desk(options), threading.Event()
    with TemporaryDirectory() as scratch, in_this_process(), plain_warnings():
        chosen = model_in_use(study, name)
        desk.load(lambda: chosen.open() if chosen.champion else _open_copy(chosen, Path(scratch)))
        if name in (None, CHAMPION):
            desk.registry = "ok" if chosen.champion else "no champion yet"
            arguments = desk, chosen, stop
            threading.Thread(target=_follow_champion, args=arguments, daemon=True).start()
        try:
            run(desk)
        finally:
            stop.set()


def _open_copy(chosen: ModelInUse, folder: Path) -> Any:
    """Open a copy of one of the study's models, so that a later run can't change it."""
    stored = chosen.open("serve").stored
    model = open_model(write_bundle(stored, folder).study)
    model.stored.version = stored.version
    return model


def _follow_champion(desk: Desk, chosen: ModelInUse, stop: threading.Event) -> None:
    """Load each new champion, and report in the desk's health what stands in the way."""
    study, tried, trouble = chosen.study, chosen.champion, None
    while not stop.wait(SECONDS_BETWEEN_LOOKS):
        if not tried and not marked_store(study):
            continue
        try:
            champion = find_champion(study)
        except Exception as error:  # whatever goes wrong, the server goes on and looks again
            _report(desk, "unreachable", f"The registry can't be reached. {KEPT}", error)
            continue
        if champion and champion != tried:
            tried, trouble = champion, None
            try:
                desk.load(ModelInUse(study, None, champion).open)
            except Exception as error:
                trouble = error
        if not champion:
            _report(desk, "no champion", f"The registry has no champion. {KEPT}")
        elif trouble:
            _report(desk, "not loaded", f"{champion.title} can't be loaded. {KEPT}", trouble)
        elif desk.registry != "ok":
            desk.registry, desk.is_degraded = "ok", False


def _report(desk: Desk, state: str, sentence: str, error: Exception | None = None) -> None:
    """Mark the server as degraded, and log the cause if it is a new one."""
    if desk.registry != (text := f"{state}: {sentence}"):
        desk.registry, desk.is_degraded = text, True
        warn(f"{sentence} {error or ''}".strip())
