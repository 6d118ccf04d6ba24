"""A stage's declared deps and params cover all that it imports and reads.

Each stage runs in a folder that holds its deps and nothing else, source code included, and with
other values for every setting that it does not declare. It must write the same bytes.
"""

import copy
import shutil
import sys

import pytest

from etabli.settings.loader import parse_yaml
from etabli.study.files.params_file import params_text
from tests.support import REPOSITORY, Study, command, customers, hashes

STAGES = {
    name: stage.get("do", stage)
    for name, stage in parse_yaml((REPOSITORY / "dvc.yaml").read_bytes())["stages"].items()
}
OTHER_VALUES = {
    "seed": 5,
    "data": {"path": "data/raw/other.csv", "target": "age"},
    "preprocess": {"scale": "none", "max_categories": 2},
    "split": {"test_size": 0.5},
    "validation": {"folds": 2, "metric": "f1"},
    "evaluate": {"threshold": 0.9, "resamples": 100},
    "compute": {"jobs": 2},
    "tracking": {"experiment": "other"},
}
MODEL = "logistic_regression"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    made = Study(tmp_path_factory.mktemp("study"), customers(), "churn", f"{MODEL},knn,ensemble")
    return made.run().refit().draw().folder


def paths(entries):
    return [
        (one if isinstance(one, str) else next(iter(one))).replace("${key}", MODEL)
        for one in entries
    ]


@pytest.mark.slow
@pytest.mark.parametrize("name", STAGES)
def test_a_stage_needs_only_what_it_declares(finished, tmp_path, name):
    stage = STAGES[name]
    for dep in paths(stage["deps"]):
        source = finished / dep if (finished / dep).exists() else REPOSITORY / dep
        (tmp_path / dep).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, tmp_path / dep)
    params, declared = parse_yaml((finished / "params.yaml").read_bytes()), stage.get("params", [])
    params |= {
        key: copy.deepcopy(value) for key, value in OTHER_VALUES.items() if key not in declared
    }
    if "models" not in declared:
        own = params["models"][MODEL] if "models.${key}" in declared else {"kind": "svm"}
        params["models"] = {MODEL: own, "another": {"kind": "baseline"}}
    (tmp_path / "params.yaml").write_text(params_text(params), "utf-8")

    command(sys.executable, *stage["cmd"].replace("${key}", MODEL).split()[1:], cwd=tmp_path)
    outputs = paths(stage["outs"] + stage.get("metrics", []))
    outputs = [one for one in outputs if not one.startswith("models/records")]  # need dvc.yaml
    assert all((tmp_path / output).exists() for output in outputs)
    if name != "track":
        found, expected = (
            {
                file: digest
                for file, digest in hashes(folder).items()
                if file.startswith(tuple(outputs))
            }
            for folder in (tmp_path, finished)
        )
        assert found and found == expected


def test_nothing_before_evaluate_can_see_the_test_labels():
    holders = (
        "data/raw",
        "data/interim",
        "data/interim/rows.parquet",
        "data/split",
        "data/split/test_labels.parquet",
    )
    for name in ("aim", "train", "select"):
        assert not set(STAGES[name]["deps"]) & set(holders)


def test_learners_retrain_and_figures_do_not():
    assert "etabli/estimators" in STAGES["train"]["deps"]
    assert [name for name, stage in STAGES.items() if "etabli/report" in stage["deps"]] == ["plot"]
