"""The modules that the hosts import before the stages need them.

A wrong guess here costs time, but changes no result.
"""

from functools import partial
from pathlib import Path

from etabli.core import dvc_lock, layout
from etabli.core.files import get_dotted
from etabli.models.catalogue import CATALOGUE
from etabli.settings.declarations import TASKS
from etabli.settings.loader import read_leniently
from etabli.settings.sections import Settings
from etabli.study.dvc.stage_host import Preload, run_in_fork

ENCODERS, TABLES = "etabli.data.encoders.columns", "etabli.data.tables.modality"
# These stages have their own host, so that no other stage waits for MLflow to be imported.
LATE_STAGES = ("plot", "track")


def expects_work(study: Path) -> bool:
    """Guess whether the run has work to do: dvc.lock is missing or older than params.yaml.

    Preloading would only slow down a run that has nothing to do.
    """
    lock, params = study / layout.LOCK, study / layout.PARAMS
    return not lock.exists() or params.stat().st_mtime > lock.stat().st_mtime


def early_preloads(settings: Settings) -> list[Preload]:
    """Return the modules for the stages before `plot`, in the order in which they are needed."""
    models = (settings.models[name] for name in _guess_retrained(settings))
    kinds = [CATALOGUE[model.kind] for model in models if model.kind in CATALOGUE]
    slow_imports = [module for kind in kinds for module in kind.imports]
    return [
        _task_module(settings),
        TABLES,
        "pyarrow.dataset",
        ENCODERS,
        *_estimator_modules(settings),
        *slow_imports,
    ]


def _guess_retrained(settings: Settings) -> list[str]:
    """List the models whose settings differ from dvc.lock's, or else all of them.

    Importing torch takes seconds, which a change to another model should not pay for.
    """
    locked, params = dvc_lock.locked_stages(settings.folder), read_leniently(settings.folder)
    ran_with = {
        name: dvc_lock.settings_of(locked.get(f"train@{name}", {})) for name in settings.models
    }
    return [
        name
        for name, values in ran_with.items()
        if not values or any(get_dotted(params, key) != value for key, value in values.items())
    ] or list(settings.models)


def late_preloads(settings: Settings, stages: list[str]) -> list[Preload]:
    """Return what to preload for `plot` and `track`, if they are among the run's stages."""
    modules: list[Preload] = ["etabli.report.page"] if "plot" in stages else []
    if "track" in stages:
        modules += [
            _task_module(settings),
            TABLES,
            "etabli.tracking",
            "mlflow.store.tracking.sqlalchemy_store",
        ]
        modules += [run_in_fork(partial(_open_local_store, settings)), "etabli.tracking.runs"]
        modules += ["mlflow.pyfunc"]
    return modules


def modules_for_stage(settings: Settings, stage: str, arguments: list[str]) -> list[str]:
    """Return the modules that a host must import before it forks this stage."""
    modules = [] if stage == "plot" else [_task_module(settings)]
    if stage == "train" and arguments and arguments[0] in settings.models:
        kind = CATALOGUE.get(settings.models[arguments[0]].kind)
        modules += [*_estimator_modules(settings), *(kind.imports if kind else ())]
    return modules


def _task_module(settings: Settings) -> str:
    """Return the name of the module that implements the study's task."""
    return TASKS[settings.task].path.rpartition(".")[0]


def _estimator_modules(settings: Settings) -> list[str]:
    """Return the modules of the study's built-in estimators.

    The user's own code is never preloaded, so it runs only in the stage that uses it.
    """
    kinds = [CATALOGUE[model.kind] for model in settings.models.values() if model.kind in CATALOGUE]
    paths = filter(None, (kind.estimators.get(settings.task) for kind in kinds))
    return [path.rpartition(".")[0] for path in paths if "." in path]


def _open_local_store(settings: Settings) -> None:
    """Create the study's SQLite store if it is missing, so that `track` need not wait for it."""
    from etabli.tracking.store import create_local_store

    create_local_store(settings.tracking, settings.folder)
