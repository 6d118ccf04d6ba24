"""What users import is documented, and every example in the library runs."""

import doctest
import inspect
import pkgutil
from importlib import import_module

import pytest
from sklearn.base import BaseEstimator

import etabli
from etabli import estimators
from etabli.prediction.predictor import Predictor
from tests.support import REPOSITORY, example_study

WITH_EXAMPLES = [
    ".".join(file.relative_to(REPOSITORY).with_suffix("").parts).removesuffix(".__init__")
    for file in sorted((REPOSITORY / "etabli").rglob("*.py"))
    if ">>>" in file.read_text("utf-8")
]
PUBLIC = [
    etabli.load,
    etabli.init,
    etabli.Study,
    Predictor,
    *(getattr(estimators, name) for name in estimators.__all__),
]
METHODS = ["fit", "predict", "predict_proba", "predict_table", "transform", "score_samples"]
METHODS += ["sample", "act"]


@pytest.fixture(scope="module")
def beside_a_study(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    example_study(home, "iris", "models={a: {kind: logistic_regression}}").run().folder.rename(
        home / "iris"
    )
    return home


@pytest.mark.slow
@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_run(beside_a_study, monkeypatch, name):
    monkeypatch.chdir(beside_a_study)
    failed, attempted = doctest.testmod(import_module(name))[:2]
    assert attempted and not failed


@pytest.mark.parametrize("public", PUBLIC, ids=lambda one: one.__name__)
def test_parameters_returns_and_an_example(public):
    text = inspect.getdoc(public)
    assert ("Attributes" if public is Predictor else "Parameters") + "\n---" in text
    assert ">>>" in text
    # No user makes the first, and the second refers to scikit-learn's parameters.
    if public not in (Predictor, estimators.PrincipalComponents):
        assert [name for name in inspect.signature(public).parameters if name not in text] == []
    methods = [getattr(public, name) for name in METHODS if hasattr(public, name)]
    for function in methods or [public]:
        assert "Returns\n---" in inspect.getdoc(function), function


@pytest.mark.slow
def test_every_estimator_that_is_written_here_is_exported():
    for module in pkgutil.walk_packages(estimators.__path__, "etabli.estimators."):
        import_module(module.name)

    def ends(parent):
        ours = [one for one in parent.__subclasses__() if not one.__module__.startswith("custom")]
        is_public = not ours or parent.__name__.startswith("MLP")  # the private ones build on them
        return {end for one in ours for end in ends(one)} | ({parent} if is_public else set())

    written = {one for one in ends(BaseEstimator) if one.__module__.startswith("etabli.estimators")}
    assert {one.__name__ for one in written} == set(estimators.__all__)
