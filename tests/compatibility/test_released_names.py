"""What a program imported from the first release works by its old name, with its old arguments."""

import inspect
import json
import pickle
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest

import etabli
from etabli import estimators
from etabli.compatibility.names import MEMBERS, MODULES
from tests.stored.archives import stored_study
from tests.support import REPOSITORY, customers

# Every estimator and pickled class of 819592c, with the arguments that it took there.
RELEASED = json.loads((Path(__file__).parents[1] / "stored/format-1-names.json").read_bytes())


@pytest.mark.parametrize("path", RELEASED)
def test_each_name_takes_the_arguments_that_it_took(path):
    module, _, name = path.rpartition(".")
    now = list(inspect.signature(getattr(import_module(module), name)).parameters)
    assert now[: len(RELEASED[path])] == RELEASED[path]


def test_the_table_leads_somewhere_and_no_further():
    for old, new in MODULES.items():
        assert import_module(old).__all__ and import_module(new)
    for old, new in MEMBERS.items():
        assert resolve_name(old) is resolve_name(new)
    with pytest.raises(ImportError):
        from pipeline.learners.boosting import Nothing  # noqa: F401
    with pytest.raises(ModuleNotFoundError):
        import_module("pipeline.learners.nothing")


def test_no_other_file_of_the_library_knows_an_old_path():
    old = {path.split(".")[1] for path in MODULES}
    knowing = [
        file.relative_to(REPOSITORY).as_posix()
        for file in (REPOSITORY / "etabli").rglob("*.py")
        if any(f"pipeline.{package}" in file.read_text("utf-8") for package in old)
    ]
    assert knowing == ["etabli/compatibility/names.py"]


def test_the_classes_whose_arguments_changed():
    from pipeline.config.settings import ModelSettings, Preprocess, Settings
    from pipeline.data.encoding import Encoder
    from pipeline.data.plan import Plan
    from pipeline.data.schema import Column, Schema
    from pipeline.learners.models import FittedClassifier
    from pipeline.learners.naive_bayes import MixedNaiveBayes
    from pipeline.learners.reducing import ReducingEncoder

    rows = pd.DataFrame({"a": [1.0, 3.0, 1.0, 3.0], "b": [0.0, 0.0, 4.0, 4.0]})
    types = dict.fromkeys(rows, "number")
    encoder = Encoder(types, Preprocess(scale="standard")).fit(rows)
    assert encoder.transform(rows[:1]).tolist() == [[-1, -1]]

    bayes = MixedNaiveBayes().fit(encoder.transform(rows), [0, 1, 0, 1])
    model = FittedClassifier(encoder, bayes, learnt=np.array([0, 2]), classes=3)
    assert model.outputs(rows).argmax(axis=1).tolist() == [0, 2, 0, 2]

    schema = Schema(columns={name: Column(type="number") for name in rows}, target=None)
    plan = Plan(task="reduction", table=schema, features=list(rows))
    given = {"task": "reduction", "data": {"path": "data/raw/a"}, "models": {"a": {"kind": "pca"}}}
    pca = ModelSettings(kind="pca", params={"n_components": 1})
    assert ReducingEncoder(plan, Settings(**given), pca).fit(rows).transform(rows).shape == (4, 1)


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
def test_an_old_pickle_loads_with_pickle_itself(tmp_path_factory):
    folder = stored_study(tmp_path_factory, 1, "semi-supervised")
    model = pickle.loads((folder / "models/trained/label_spreading/model.pkl").read_bytes())
    stored = pd.read_csv(folder / "answers/label_spreading.csv").filter(like="probability")
    np.testing.assert_allclose(model.outputs(pd.read_csv(folder / "new.csv")), stored)


def test_an_old_path_is_a_kind_and_a_reducer(study):
    reduce = "{kind: pipeline.learners.pca.PrincipalComponents, params: {n_components: 4}}"
    kind = "pipeline.learners.semi_supervised.Spreading"
    made = study(customers(), "churn", kind, [f"preprocess.reduce={reduce}"]).run()
    fitted = etabli.load(made.folder)._model
    assert type(fitted.estimator) is estimators.LabelSpreadingClassifier
    assert type(fitted.encoder.reducer) is estimators.PrincipalComponents
