"""What the host imports ahead of the stages. A wrong guess costs time, and changes no result."""

from functools import partial

from etabli.core import layout
from etabli.models.catalogue import CATALOGUE
from etabli.settings.sections import Settings
from etabli.settings.task_names import TASKS
from etabli.study.stage_host import Preload

TORCH = ("networks.", "agents.dqn", "agents.a3c")


def expects_work() -> bool:
    """Imports for a run that has nothing to do would only slow it down."""
    return not layout.LOCK.exists() or layout.PARAMS.stat().st_mtime > layout.LOCK.stat().st_mtime


def preloads(settings: Settings, tracks: bool) -> list[Preload]:
    """In the order in which the stages will want them."""
    learners = [_module(settings, name) for name in settings.models]
    tracking: list[Preload] = ["etabli.tracking.runs", partial(_open_local_store, settings)]
    return [
        TASKS[settings.task].rpartition(".")[0],
        "pyarrow.dataset",
        *filter(None, learners),
        "etabli.report.page",
        "matplotlib.backends.backend_agg",
        *(["etabli.tracking", "mlflow.store.tracking.sqlalchemy_store", *tracking] * tracks),
    ]


def needs(settings: Settings, stage: str, arguments: list[str]) -> list[str]:
    modules = [TASKS[settings.task].rpartition(".")[0]]
    if stage == "train" and arguments and arguments[0] in settings.models:
        modules += filter(None, (_module(settings, name) for name in settings.models))
        if any(mark in _module(settings, arguments[0]) for mark in TORCH):
            modules.append("etabli.estimators.networks.loop")
        if settings.models[arguments[0]].kind == "gradient_boosting":
            modules.append("lightgbm")
    return modules


def _module(settings: Settings, name: str) -> str:
    """Of a kind in the catalogue. The user's own code runs in no stage but its own."""
    kind = CATALOGUE.get(settings.models[name].kind)
    return kind.estimators.get(settings.task, "").rpartition(".")[0] if kind else ""


def _open_local_store(settings: Settings) -> None:
    from etabli.tracking.store import create_local_store

    create_local_store(settings.tracking)
