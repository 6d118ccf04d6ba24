"""A logged model takes every form of request, and lists what it needs and little else."""

import json
import sys
import urllib.error
import urllib.request
from importlib import metadata
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import etabli
from etabli.core.custom_code import allow_custom_code
from etabli.core.layout import FORMAT
from etabli.models.libraries import list_model_parts, list_prediction_libraries
from etabli.settings.loader import read_settings
from etabli.study.files.pins import write_pins
from tests.stored.archives import skip_if_library_moved, stored_study
from tests.support import BIN, command, customers, free_port, serving, stripes

WORDS = {"happy": ["lovely", "warm", "kind", "room"], "angry": ["rude", "cold", "staff", "room"]}


def reviews():
    rng, moods = np.random.default_rng(0), np.resize(list(WORDS), 80)
    return pd.DataFrame(
        {"review": [" ".join(rng.choice(WORDS[m], 6)) for m in moods], "mood": moods}
    )


def forms(rows):
    """Each as a content type and a body."""
    split = json.loads(rows.to_json(orient="split", index=False))
    records = json.loads(rows.to_json(orient="records"))
    columns = {name: [row[name] for row in records] for name in rows}
    bodies = [{"dataframe_split": split}, {"dataframe_records": records}]
    bodies += [
        {key: one} for key in ("inputs", "instances") for one in (records, columns, split["data"])
    ]
    if rows.shape[1] == 1:
        bodies += [{key: rows.iloc[:, 0].tolist()} for key in ("inputs", "instances")]
    yield from (("application/json", json.dumps(body).encode()) for body in bodies)
    yield "text/csv", rows.to_csv(index=False).encode()
    yield "application/vnd.apache.parquet", rows.to_parquet()


def logged(made):
    (run,) = made.run().logged().values()
    return mlflow.artifacts.download_artifacts(run.data.tags["etabli.model"])


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["one text", "labels", "mixed"])
def test_every_form_of_request_gets_an_answer_for_each_row(study, tmp_path, shape):
    table = {"one text": reviews(), "labels": customers().iloc[:, 2:], "mixed": customers()}[shape]
    if shape == "labels":  # which pandas would take for a missing value, and for the number 1
        table = table.replace({"plus": "NA", "north": "01", "south": "1"})
    made = study(table, table.columns[-1], "logistic_regression")
    rows, folder, port = table.iloc[:4, :-1], logged(made), free_port()
    rows = rows.assign(income=[None, 1, 2.5, 3000]) if shape == "mixed" else rows
    expected = etabli.load(made.folder).predict_table(rows)
    assert len(expected.drop_duplicates()) > 1

    def ask(content_type, body):
        address = f"http://127.0.0.1:{port}/invocations"
        request = urllib.request.Request(address, body, {"Content-Type": content_type})
        return pd.DataFrame(json.load(urllib.request.urlopen(request))["predictions"])

    words = BIN / "mlflow", "models", "serve", "-m", folder, "-p", port, "--env-manager", "local"
    with serving(*words, cwd=tmp_path, port=port):
        for sent in (rows, rows.rename(columns=lambda name: f" {name.upper()}_"), rows[:1]):
            for form in forms(sent):
                pd.testing.assert_frame_equal(ask(*form), expected[: len(sent)], obj=str(form))
        with pytest.raises(urllib.error.HTTPError) as refusal:
            ask("text/csv", b"other\n1\n")
        assert refusal.value.code == 400 and "missing: " in json.load(refusal.value)["message"]


@pytest.mark.slow
def test_python_callers_too_and_text_is_never_a_path(study, tmp_path):
    model = mlflow.pyfunc.load_model(logged(study(reviews(), "mood", "logistic_regression")))
    texts = ["rude staff", "lovely warm room"]
    for request in (texts, {"Review": texts}, np.array(texts), pd.Series(texts)):
        assert model.predict(request).prediction.tolist() == ["angry", "happy"]
    reviews().to_csv(tmp_path / "many.csv")
    assert len(model.predict(str(tmp_path / "many.csv"))) == 1
    with pytest.raises(ValueError, match="differ in length"):
        model.predict({"review": texts, "more": [1]})


@pytest.mark.slow
def test_images_in_a_request(study, tmp_path):
    x, y = stripes(60)
    np.savez(tmp_path / "x.npz", x=x, y=y)
    made = study(tmp_path / "x.npz", models="knn")
    model, expected = (
        mlflow.pyfunc.load_model(logged(made)),
        etabli.load(made.folder).predict(x[:3]),
    )
    for request in (x[:3], {"content": x[:3].tolist()}, [{"content": one} for one in x[:3]]):
        assert (model.predict(request).prediction == expected).all()


def requirements(folder):
    return {Requirement(one).name for one in Path(folder, "requirements.txt").read_text().split()}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "code", "more"),
    [
        ("logistic_regression", "", set()),
        ("etabli.estimators.BoostingClassifier", "", {"lightgbm"}),
        ("custom.own.Own", "import fairlearn\nfrom sklearn.svm import SVC as Own", {"fairlearn"}),
    ],
)
def test_it_lists_what_it_needs_and_so_do_the_pins(study, kind, code, more):
    made = study(customers(), "churn", "knn").set(f"models={{a: {{kind: {kind}}}}}")
    (made.folder / "custom").mkdir()
    (made.folder / "custom/own.py").write_text(code)
    allow_custom_code(made.folder)
    optional = {"torch", "transformers", "pygame-ce", "lightgbm", "fairlearn", "dvc", "optuna"}
    assert requirements(logged(made)) & optional == more
    write_pins(made.folder, read_settings(made.folder))
    assert ("fairlearn==" in (made.folder / "pins.txt").read_text()) == ("fairlearn" in more)


def test_an_estimator_of_another_library_is_listed(study):
    settings = read_settings(
        study(customers(), "churn", "knn").set("models.a={kind: fairlearn.x.Y}").folder
    )
    assert "fairlearn" in list_prediction_libraries(list_model_parts(["a"], settings), Path())
    assert "fairlearn" not in list_prediction_libraries(list_model_parts(["knn"], settings), Path())


WITH_OTHER_LIBRARIES = ["generation", "sounds", "reinforcement", "joined", "refit", "molecules"]
WITH_OTHER_LIBRARIES += ["series"]
WITH_NOTHING_ELSE = """
import json, sys
from importlib.machinery import PathFinder
absent, find = set(json.loads(sys.argv[1])), PathFinder.find_spec
PathFinder.find_spec = lambda name, *more: None if name in absent else find(name, *more)
import mlflow
for folder, rows in json.loads(sys.argv[2]):
    model = mlflow.pyfunc.load_model(folder).get_raw_model()
    is_of_series = model.plan.task == "forecasting"
    ask = (lambda rows: model.forecast(future=rows)) if is_of_series else model.predict_table
    assert len(model.sample(2) if model.plan.task == "generation" else ask(rows))
"""


def with_theirs(names):
    found, waiting = set(), list(names)
    while waiting:
        if (name := canonicalize_name(waiting.pop())) not in found:
            found.add(name)
            needs = map(Requirement, metadata.requires(name) or [])
            waiting += [
                one.name for one in needs if not one.marker or one.marker.evaluate({"extra": ""})
            ]
    return found


@pytest.mark.slow
def test_each_stored_model_answers_with_only_the_libraries_that_it_lists(tmp_path_factory):
    by_needs = {}
    for name in WITH_OTHER_LIBRARIES:
        skip_if_library_moved(folder := stored_study(tmp_path_factory, FORMAT, name))
        for model in (file.parent for file in folder.glob("mlruns/**/MLmodel")):
            rows = next(map(str, folder.glob("new*")), None)
            # A process runs the first copy of the code that it meets, and a study has one.
            key = frozenset(requirements(model)), name
            by_needs.setdefault(key, []).append([str(model), rows])
    assert len(by_needs) > 3
    owners = metadata.packages_distributions()
    # Each list once, with the last study that has it: a process takes many seconds.
    for needs, models in {needs: own for (needs, _), own in by_needs.items()}.items():
        there = with_theirs(needs) | {"etabli", "setuptools"}
        absent = [
            m for m, names in owners.items() if not there & set(map(canonicalize_name, names))
        ]
        assert "dvc" in absent
        words = (
            json.dumps([m for m in absent if m not in sys.stdlib_module_names]),
            json.dumps(models),
        )
        command(
            sys.executable,
            "-W",
            "ignore",
            "-c",
            WITH_NOTHING_ELSE,
            *words,
            cwd=tmp_path_factory.mktemp("away"),
        )
