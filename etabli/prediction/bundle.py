"""A copy of one model's package, with the layout of a study, for logging or exporting it.

Only the files that this module lists are copied.
"""

import shutil
from pathlib import Path
from typing import NamedTuple

from etabli.compatibility.imports import INSTALLED
from etabli.compatibility.names import PACKAGE
from etabli.core import layout
from etabli.core.fingerprints import digest
from etabli.core.sealed_code import copy_code
from etabli.core.versions import DISTRIBUTION
from etabli.data.dataset import write_rows
from etabli.engine.package import fitted_files
from etabli.engine.selection import Refit, Selection
from etabli.prediction.references import load_reference
from etabli.prediction.stored_model import StoredModel
from etabli.settings.declarations import SUPERVISED

STUDY = "study"
# The `study` package is copied too. After MLflow loads a model, `import etabli` gives this copy,
# and `etabli.Study` must still work.
NOT_FOR_PREDICTION = ("__pycache__", "cli", "report", "stages", "tracking")


class Bundle(NamedTuple):
    """The folder of a copied model, and the code and library versions that it needs."""

    study: Path
    packages: list[str]  # Établi's own packages, which are copied since pip can't install them
    requirements: dict[str, str]


def copy_package(name: str, folder: Path) -> Path:
    """Copy one of Établi's packages into `folder`, without the parts that no model needs."""
    skip = shutil.ignore_patterns(*NOT_FOR_PREDICTION)
    return shutil.copytree(INSTALLED / name, folder / name, ignore=skip, dirs_exist_ok=True)


def write_bundle(stored: StoredModel, folder: Path, with_scored: bool = False) -> Bundle:
    """Copy the model into `folder`. Établi's own code is not included, and is copied separately.

    For a refit, `with_scored` also copies the model that made the test predictions, which `monitor`
    needs.
    """
    study = folder / STUDY
    if (
        with_scored
        and stored.plan.watches_drift
        and stored.refit_rows
        and (scored := stored.as_scored())
    ):
        _copy_model(scored, study, None)
        refit_record = Refit(rows=stored.refit_rows, of=digest([study / layout.SELECTION]))
        _copy_model(stored, study / layout.REFIT, refit_record)
    else:
        _copy_model(stored, study, stored.selection.refit)
    if stored.plan.carried_columns and stored.history is not None:
        write_rows(study / layout.HISTORY, stored.history)
    requirements = {n: v for package in stored.packages for n, v in package.requirements.items()}
    # The user's code may use the import paths of version 0.1.
    has_code = any(package.code for package in stored.packages)
    return Bundle(study, [DISTRIBUTION, *([PACKAGE] if has_code else [])], requirements)


def write_hashes(stored: StoredModel, file: Path) -> bool:
    """Write the hashes of the model's training rows, and return whether there were any to write.

    Only a supervised model that is not private may keep them.
    """
    may_keep = stored.plan.task in SUPERVISED and not stored.choice.privacy
    if hashes := may_keep and stored.learned_hashes():
        hashes.save(file)
    return bool(hashes)


def _copy_model(stored: StoredModel, root: Path, refit: Refit | None) -> None:
    """Copy into `root` the files of the model's members, a selection of it alone, and its
    reference.

    A private model gets no reference.
    """
    stored.selection.require_same_run(stored.members, stored.folder)
    for package in stored.packages:
        source, target = stored.folder_of(package.name), root / layout.TRAINED / package.name
        package.save(target)
        for file in fitted_files(source):
            shutil.copyfile(file, target / file.name)
        if package.code:
            copy_code(source if stored.is_sealed else stored.study, target)
    Selection(
        metric=stored.selection.metric,
        best=stored.name,
        models={stored.name: stored.choice.decision_rule()},
        plan=stored.plan if stored.is_sealed else stored.packages[0].plan,
        refit=refit,
    ).seal(root).save(root)
    if not stored.choice.privacy and (stored.reference or stored.has_rows):
        load_reference(stored).save(root)
