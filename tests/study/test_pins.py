"""Results are recomputed when, and only when, what computes them changes."""

import shutil
import sys
from importlib import metadata

import pytest

from etabli.core.versions import computing_versions
from etabli.settings.loader import read_params
from etabli.study.files.pins import changed_pins, write_pins
from tests.support import REPOSITORY, command, customers

FAIR = "models.fair={kind: logistic_regression, fairness: {group: region}}"
PRIVATE = "models.logistic_regression.privacy.epsilon=1"


@pytest.mark.parametrize(
    ("settings", "library", "is_rerun"),
    [
        ([], "scikit-learn", True),
        *(([], name, False) for name in ("rich", "xlsxwriter", "mlflow", "torch", "opacus")),
        (["models.mlp.kind=mlp"], "torch", True),
        ([FAIR], "fairlearn", True),
        ([PRIVATE], "opacus", True),
        (["data.where=age > 20"], "duckdb", True),
    ],
)
def test_only_a_library_in_use_changes_the_pins(study, monkeypatch, settings, library, is_rerun):
    folder, version = (
        study(customers(), "churn", "logistic_regression", settings).folder,
        metadata.version,
    )
    write_pins(folder, read_params(folder))
    monkeypatch.setattr(
        metadata, "version", lambda name: "99" if name == library else version(name)
    )
    assert bool(changed_pins(folder, read_params(folder))) == is_rerun


def test_the_version_follows_the_code_that_computes(tmp_path):
    for package in ("etabli", "pipeline"):
        shutil.copytree(
            REPOSITORY / package, tmp_path / package, ignore=shutil.ignore_patterns("*.pyc")
        )

    def after_editing(file):
        with (tmp_path / file).open("a") as code:
            code.write("EDITED = True\n")
        script = "from etabli.core.versions import *; print(etabli_version(), drawing_digest())"
        return command(sys.executable, "-c", script, cwd=tmp_path).split()

    version, drawing = after_editing("etabli/cli/summary.py")
    assert version == computing_versions()["etabli"]
    same, redrawn = after_editing("etabli/report/page.py")
    assert same == version and redrawn != drawing
    assert after_editing("etabli/estimators/boosting.py")[0] != version


def test_a_cluster_is_held_to_the_extras_too():
    assert {"opacus", "fairlearn", "statsforecast", "torch-geometric"} <= set(computing_versions())
