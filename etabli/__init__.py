"""Établi: a workbench for machine-learning experiments."""

from __future__ import annotations

from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from etabli.compatibility.imports import install_format_1_importer

if TYPE_CHECKING:
    from etabli.study.interface import Study, examples, init, kinds

__all__ = ["Study", "examples", "init", "kinds", "load"]

install_format_1_importer()


def __getattr__(name: str) -> Any:
    """Import a public name on first use, so that no stage depends on `etabli.study`."""
    if name in __all__:
        return getattr(import_module("etabli.study.interface"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


def load(study_dir: str | PathLike[str], model: str | None = None) -> Any:
    """Load a trained model from a study, ready to use.

    Models are pickles, and loading a pickle runs code: open only studies that you trust.

    Parameters
    ----------
    study_dir : str or path
        The study's folder.
    model : str, optional
        A model's name, "best" or "champion". By default, the champion if the study has one, and
        otherwise the best model.

    Returns
    -------
    Predictor, Forecaster, Recommender, Generator or Agent
        The type depends on the task. Its main method is `predict`, `forecast`, `recommend`,
        `sample` or `act`, respectively.

    Examples
    --------
    After `etabli init iris --example iris`, and `etabli run` there:

    >>> import etabli
    >>> etabli.load("iris").predict("iris/data/raw/iris.csv")[::50].tolist()
    ['setosa', 'versicolor', 'virginica']
    """
    # Imported by name, so that no stage depends on `etabli.study`.
    module = import_module("etabli.study.service.model_in_use")
    return module.model_in_use(Path(study_dir), model).open()
