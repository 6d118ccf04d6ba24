"""The import paths of format 1 still open what was stored with them, and serve nothing else."""

import sys
from importlib import import_module
from pkgutil import resolve_name

import etabli
from etabli import estimators
from etabli.compatibility.names import MEMBERS, MODULES
from tests.support import REPOSITORY, command, customers


def test_every_old_path_leads_somewhere():
    assert all(map(import_module, MODULES.values())) and all(map(resolve_name, MEMBERS.values()))


def test_a_script_of_the_user_cannot_import_an_old_path(tmp_path):
    code = "import pipeline\ntry: import pipeline.learners\nexcept ImportError: print('refused')"
    assert command(sys.executable, "-c", code, cwd=tmp_path).strip() == "refused"


def test_no_other_file_of_the_library_knows_an_old_path():
    old = {path.split(".")[1] for path in MODULES}
    knowing = [
        file.relative_to(REPOSITORY).as_posix()
        for file in (REPOSITORY / "etabli").rglob("*.py")
        if any(f"pipeline.{package}" in file.read_text("utf-8") for package in old)
    ]
    assert knowing == ["etabli/compatibility/names.py"]


def test_an_old_path_is_a_kind_and_a_reducer(study):
    reduce = "{kind: pipeline.learners.pca.PrincipalComponents, params: {n_components: 4}}"
    kind = "pipeline.learners.semi_supervised.Spreading"
    made = study(customers(), "churn", kind, [f"preprocess.reduce={reduce}"]).run()
    fitted = etabli.load(made.folder)._model
    assert type(fitted.estimator) is estimators.LabelSpreadingClassifier
    assert type(fitted.encoder.reducer) is estimators.PrincipalComponents
