"""What the host imports ahead of the stages. A wrong guess costs time, and changes no result."""

from functools import partial

from pipeline.config.settings import Settings
from pipeline.core import layout
from pipeline.learners.catalogue import CATALOGUE
from pipeline.study.host import Chore

TORCH = ("networks.", "agents.dqn", "agents.a3c")


def expects_work() -> bool:
    """Imports for a run that has nothing to do would only slow it down."""
    return not layout.LOCK.exists() or layout.PARAMS.stat().st_mtime > layout.LOCK.stat().st_mtime


def chores(settings: Settings, tracks: bool) -> list[Chore]:
    """In the order in which the stages will want them."""
    learners = [_module(settings, name) for name in settings.models]
    tracking: list[Chore] = ["pipeline.tracking.mirroring", partial(_open_local_store, settings)]
    return [
        f"pipeline.tasks.{settings.task}",
        "pyarrow.dataset",
        *filter(None, learners),
        "pipeline.figures.report",
        "matplotlib.backends.backend_agg",
        *(["pipeline.tracking", "mlflow.store.tracking.sqlalchemy_store", *tracking] * tracks),
    ]


def needs(settings: Settings, stage: str, arguments: list[str]) -> list[str]:
    modules = [f"pipeline.tasks.{settings.task}"]
    if stage == "train" and arguments and arguments[0] in settings.models:
        modules += filter(None, (_module(settings, name) for name in settings.models))
        if any(mark in _module(settings, arguments[0]) for mark in TORCH):
            modules.append("pipeline.learners.networks.loop")
        if settings.models[arguments[0]].kind == "gradient_boosting":
            modules.append("lightgbm")
    return modules


def _module(settings: Settings, name: str) -> str:
    """Of a kind in the catalogue. The user's own code runs in no stage but its own."""
    kind = CATALOGUE.get(settings.models[name].kind)
    return kind.estimators.get(settings.task, "").rpartition(".")[0] if kind else ""


def _open_local_store(settings: Settings) -> None:
    from pipeline.tracking.store import create_local_store

    create_local_store(settings.tracking)
