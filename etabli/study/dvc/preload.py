"""What the hosts import ahead of the stages. A wrong guess costs time, and changes no result."""

from functools import partial
from pathlib import Path

from etabli.core import layout
from etabli.models.catalogue import CATALOGUE
from etabli.settings.declarations import TASKS
from etabli.settings.sections import Settings
from etabli.study.dvc.stage_host import Preload, apart

ENCODERS = "etabli.data.encoders.columns"
LATE_STAGES = ("plot", "track")  # they have a host of their own, so that no other waits for MLflow


def expects_work(study: Path) -> bool:
    """Imports for a run that has nothing to do would only slow it down."""
    lock, params = study / layout.LOCK, study / layout.PARAMS
    return not lock.exists() or params.stat().st_mtime > lock.stat().st_mtime


def early_preloads(settings: Settings) -> list[Preload]:
    """In the order in which the stages will want them."""
    kinds = [CATALOGUE[one.kind] for one in settings.models.values() if one.kind in CATALOGUE]
    slow = [module for kind in kinds for module in kind.imports]
    return [_task(settings), "pyarrow.dataset", ENCODERS, *_estimators(settings), *slow]


def late_preloads(settings: Settings, tracks: bool) -> list[Preload]:
    modules: list[Preload] = ["etabli.report.page"]
    if tracks:
        modules += [_task(settings), "etabli.tracking", "mlflow.store.tracking.sqlalchemy_store"]
        modules += [apart(partial(_open_local_store, settings)), "etabli.tracking.runs"]
        modules += ["mlflow.pyfunc"]
    return modules


def needs(settings: Settings, stage: str, arguments: list[str]) -> list[str]:
    modules = [] if stage == "plot" else [_task(settings)]
    if stage == "train" and arguments and arguments[0] in settings.models:
        kind = CATALOGUE.get(settings.models[arguments[0]].kind)
        modules += [*_estimators(settings), *(kind.imports if kind else ())]
    return modules


def _task(settings: Settings) -> str:
    return TASKS[settings.task].path.rpartition(".")[0]


def _estimators(settings: Settings) -> list[str]:
    """Of the kinds in the catalogue. The user's own code runs in no stage but its own."""
    kinds = [CATALOGUE[one.kind] for one in settings.models.values() if one.kind in CATALOGUE]
    paths = filter(None, (kind.estimators.get(settings.task) for kind in kinds))
    return [path.rpartition(".")[0] for path in paths if "." in path]


def _open_local_store(settings: Settings) -> None:
    from etabli.tracking.store import create_local_store

    create_local_store(settings.tracking, settings.folder)
