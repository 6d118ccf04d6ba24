"""An exported folder and an ONNX file answer as the model does."""

import json
import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import etabli
from etabli.core.errors import EtabliError
from etabli.data.tables.columns.labels import label_key
from etabli.data.tables.readers.table import tidy
from etabli.models.catalogue.portfolio import WAVY
from etabli.prediction.export.graph import Graph
from etabli.prediction.export.onnx_spellings import label_pattern
from tests.prediction.test_explanations import SMALL, three_classes
from tests.support import command, customers, spending

pytestmark = pytest.mark.filterwarnings("ignore:.*(not seen in training|far outside)")

CARRIED = "baseline,decision_tree,random_forest,extra_trees,gradient_boosting,mlp,ensemble"
# As in an environment that lacks them.
WITHOUT = """
import runpy, sys
class Absent:
    def find_spec(name, *_):
        if name in ("torch", "dvc", "mlflow", "matplotlib", "typer", "duckdb", "rich", "regex"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent)
sys.argv[0] = "predict.py"
runpy.run_path("predict.py", run_name="__main__")
assert "exported" in sys.modules["etabli"].__file__
"""


def awkward(table):
    """Tenths in even steps, so that new rows with odd ones lie exactly on the trees' cuts."""
    rng = np.random.default_rng(len(table))
    return table.assign(
        age=table.age // 2 * 2 / 10,
        income=table.income.mask(rng.random(len(table)) < 0.1),
        region=table.region.mask(rng.random(len(table)) < 0.1),
        **{"_is member?": rng.choice(["Yes", "No"], len(table))},
    )


def run_onnx(file, rows):
    onnx.checker.check_model(file, full_check=True)
    session, given = onnxruntime.InferenceSession(file), {}
    for one in session.get_inputs():
        assert one.shape == ["rows", 1]
        column, is_number = rows[one.name], one.type == "tensor(float)"
        cells = column.to_numpy(np.float32) if is_number else column.fillna("").to_numpy(object)
        given[one.name] = cells[:, None]
    return dict(
        zip([one.name for one in session.get_outputs()], session.run(None, given), strict=True)
    )


def assert_alike(made, name, new, tmp_path):
    model = etabli.load(made.folder, name)
    found = run_onnx(etabli.Study(made.folder).export(tmp_path / "model.onnx", name), new)
    if not len(model.classes_):
        assert list(found) == ["prediction"]
        np.testing.assert_allclose(found["prediction"], model.predict(new), rtol=1e-5)
        return
    expected = model.predict_proba(new)
    np.testing.assert_allclose(found["probabilities"], expected, atol=1e-5)
    is_clear = np.abs(expected - (model.threshold or -1)).min(axis=1) > 1e-6
    np.testing.assert_array_equal(found["prediction"][is_clear], model.predict(new)[is_clear])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "target", "setting"),
    [
        (customers, "churn", "evaluate.threshold=f1"),
        (customers, "churn", "evaluate.calibrate=isotonic"),
        (customers, "churn", "preprocess.max_categories=2"),
        (three_classes, "churn", "evaluate.calibrate=sigmoid"),
        (spending, "spent", "preprocess.scale=standard"),
        (spending, "spent", "preprocess.target=log"),
    ],
)
def test_onnx_answers_as_each_kind_does(study, tmp_path, make, target, setting):
    linear = "linear_regression" if target == "spent" else "logistic_regression"
    settings = [*SMALL, f"models.wavy={{kind: mlp, params: {WAVY | {'epochs': 3}}}}", setting]
    made = study(awkward(make(300)), target, f"{linear},{CARRIED}", settings).run()
    new = awkward(make(200, 1)).assign(age=np.arange(200) % 62 / 10 + 1.8).round(2)
    new.loc[:4, "plan"] = ["PLUS", " plus", "gold", "?", "Été"]
    new.loc[:2, "_is member?"] = ["true", "0", "y"]
    for name in made.models:
        assert_alike(made, name, new, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("labels", [(7, 3), (False, True)])
def test_onnx_keeps_the_labels_and_takes_the_refit(study, tmp_path, capsys, labels):
    table = customers().assign(churn=lambda rows: np.where(rows.churn == "yes", *labels))
    made = study(table, "churn", "logistic_regression", ["evaluate.threshold=0.3"]).run().refit()
    assert_alike(made, None, table, tmp_path)
    assert (
        "300 training and test rows. In onnxruntime it gives the model's prediction on 60 of 60"
        in capsys.readouterr().err
    )
    about = {one.key: one.value for one in onnx.load(tmp_path / "model.onnx").metadata_props}
    assert json.loads(about["classes"]) == list(map(str, sorted(labels)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "kinds", "settings", "message"),
    [
        ({"since": "2020-01-01"}, "decision_tree", [], r"can't carry 'since' \(date\)"),
        ({}, "decision_tree", ["data.derive.rate=income / age"], r"'rate' \(derived\)"),
        ({}, "decision_tree", ["preprocess.reduce.kind=pca"], "preprocess.reduce"),
        ({}, "knn,ensemble", [], r"the kind knn \(knn, a member of ensemble\)"),
        ({"age": 1e9}, "decision_tree", [], "too few digits for 'age'"),
    ],
)
def test_onnx_names_what_it_cannot_carry(study, tmp_path, change, kinds, settings, message):
    table = customers(100)
    if "since" in change:
        table["since"] = pd.date_range(change["since"], periods=50).repeat(2)
    table["age"] += change.get("age", 0)
    made = study(table, "churn", kinds, settings).run()
    with pytest.raises(EtabliError, match=message):
        etabli.Study(made.folder).export(tmp_path / "model.onnx", kinds.split(",")[-1])
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_folder_answers_without_torch_dvc_or_mlflow(study, tmp_path):
    made = study(spending(), "spent", "gradient_boosting,mlp,ensemble", [SMALL[0], *SMALL[3:]])
    folder = etabli.Study(made.run().refit().folder).export(tmp_path / "exported")
    needed = (folder / "requirements.txt").read_text()
    assert "lightgbm==" in needed and not any(one in needed for one in ("torch", "dvc", "mlflow"))
    assert [file.name for file in folder.rglob("*.[pn][ap][rz]*")] == ["learned_rows.npz"]
    spending(20, 1).to_csv(tmp_path / "new.csv", sep=";", decimal=",", index=False)
    words = tmp_path / "new.csv", "-o", tmp_path / "out.csv", "--interval", 0.9
    assert "refitted on all 300" in command(sys.executable, "-c", WITHOUT, *words, cwd=folder)
    expected = etabli.load(made.folder).predict_table(spending(20, 1), interval=0.9)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out.csv"), expected)
    script = "from predict import model; print(model.features)"
    assert "'age'" in command(sys.executable, "-c", script, cwd=folder)


def test_onnx_takes_the_users_marks_for_gaps(study, tmp_path):
    table = spending().assign(income=lambda rows: rows.income.mask(rows.index % 7 == 0, -999))
    made = study(table, "spent", "linear_regression", ["data.missing=[-999, unknown]"]).run()
    assert_alike(made, None, table, tmp_path)


@pytest.mark.slow
def test_onnx_reads_codes_spellings_and_percentages_as_python_does(study, tmp_path):
    table = customers().assign(
        income=lambda rows: rows.income.mask(rows.index % 7 == 0, 99_999_999),
        rate=lambda rows: (rows.age + 5).astype(str) + "%",
    )
    settings = ["data.missing=[99999999, Unknown]"]
    made = study(table, "churn", "logistic_regression", settings).run()
    plans = ["plus ", "PLUS.", "\tÉTÉ", "e\u0301te\u0301", "unknown", " NA ", "plu", "plus plus"]
    new = customers(8, 1).assign(plan=plans, income=[99_999_999, 2800] * 4, rate=0.4)
    with pytest.warns(UserWarning):
        assert_alike(made, None, new, tmp_path)


@pytest.mark.slow
def test_onnx_refuses_a_code_that_a_float_cannot_tell_from_real_values(study, tmp_path):
    table = customers().assign(income=lambda rows: rows.income * 40_000)
    made = study(table, "churn", "logistic_regression", ["data.missing=[99999999]"]).run()
    with pytest.raises(EtabliError, match="can't tell the missing-value code 99999999"):
        etabli.Study(made.folder).export(tmp_path / "model.onnx")


SPELT = st.text("aAßsS1050.,-–é\u0301 \u00a0\u200bＡ'’|(", max_size=6)


@given(SPELT, st.lists(SPELT, min_size=1, max_size=20), st.sampled_from(["merge", "keep"]))
def test_a_labels_pattern_matches_just_what_python_reads_as_it(label, others, case):
    assume(key := label_key(tidy(label), case))
    texts = [label, f" {label}. ", label.upper(), f"{label}.0", f"{label},00", *others]
    texts = [
        text for text in texts if "\u0301" not in tidy(text.lower()) and "\u200b" not in text[1:-1]
    ]
    assume(texts and "\u0301" not in key)
    graph = Graph(["x"])
    pattern = "(?i)" * (case == "merge") + label_pattern(key, case == "merge")
    graph("RegexFullMatch", "x", pattern=pattern, to_name="y")
    session = onnxruntime.InferenceSession(
        graph.model({"x": "O"}, {"y": ("b", [1])}).SerializeToString()
    )
    (found,) = session.run(None, {"x": np.array(texts, object)[:, None]})
    assert dict(zip(texts, found.ravel(), strict=True)) == {
        t: label_key(tidy(t), case) == key for t in texts
    }
