"""The stages that `dvc repro` runs, and the import names of the first release."""

from etabli import load
from pipeline.released_imports import answer_released_imports

__all__ = ["load"]

answer_released_imports()
