"""Every route gives the same prediction for a raw row, or refuses, whatever is edited later."""

import io
import json
import sys

import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow.pyfunc import scoring_server

import etabli
from etabli.core.errors import EtabliError
from etabli.settings.loader import parse_yaml
from etabli.study.child_process import in_this_process
from tests.prediction.test_export import run_onnx
from tests.serving import serving
from tests.stored.studies import SMALL
from tests.support import AUTHOR, cli, command, customers, mlflow_runs, set_params

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]

STEP = "def square(rows):\n    return rows.assign(squared=rows.age**2 / {})\n"
CODE = 99_999_999
EITHER = {
    "preprocess.scale": ["minmax", "standard", "none"],
    "preprocess.max_categories": [50, 2],
    "data.case": ["merge", "keep"],
    "deploy.refit": [False, True],
}
OF_CLASSES = {
    "evaluate.calibrate": [None, "sigmoid", "isotonic"],
    "evaluate.threshold": [0.5, "f1"],
}
OF_NUMBERS = {"preprocess.target": [None, "log"]}
# Each seed takes the next of these, of which ONNX can carry the first and the last.
FEATURES = [
    {},
    {"preprocess.steps": ["custom.steps.square"]},
    {"data.derive": {"rate": "income / age"}, "data.query": "FROM rows"},
    {"data.where": "age > 20", "data.streaming": True, "data.limits.sample_rows": 100},
]


def rows_of(count, seed):
    rows = customers(count, seed).replace({"north": "NA", "été": "01"})
    spent = (1000 + 9 * rows.age + rows.income / 5 + 300 * (rows.region == "NA")).round()
    return rows.assign(spent=spent, income=rows.income.mask(rows.index % 9 == 0, CODE))


def drawn(seed):
    rng, is_number = np.random.default_rng(seed), seed in (1, 3)
    choices = EITHER | (OF_NUMBERS if is_number else OF_CLASSES)
    settings = {key: values[rng.integers(len(values))] for key, values in choices.items()}
    linear = "linear_regression" if is_number else "logistic_regression"
    kinds = [linear, str(rng.choice(["random_forest", "gradient_boosting"])), "ensemble"]
    settings |= FEATURES[seed % len(FEATURES)] | {"data.missing": [CODE], "validation.folds": 2}
    settings |= {"data.ignore": ["churn" if is_number else "spent"], "compute.jobs": 1}
    settings[f"models.{kinds[1]}.params"] = parse_yaml(SMALL[kinds[1]])
    return "spent" if is_number else "churn", kinds, settings


def by_every_route(study, new, logged, scratch):
    """Give each route's predictions. ONNX has none where it refuses the model."""
    found = {"python": etabli.load(study.folder).predict_table(new)}
    cli("predict", new, "-o", scratch / "command.csv", cwd=study.folder)
    exported = study.export(scratch / "exported")
    command(sys.executable, "predict.py", new, "-o", scratch / "folder.csv", cwd=exported)
    found |= {route: pd.read_csv(scratch / f"{route}.csv") for route in ("command", "folder")}
    found = {
        route: table.drop(columns="warnings", errors="ignore") for route, table in found.items()
    }
    with serving(study.model()) as client:
        sent = client.post(
            "/predict", content=new.read_bytes(), headers={"content-type": "text/csv"}
        )
    found["server"] = pd.DataFrame(sent.json()["predictions"]).drop(columns="warnings")
    model = mlflow.pyfunc.load_model(logged)
    reply = scoring_server.invocations(new.read_bytes(), "text/csv", model, None)
    found["mlflow"] = pd.DataFrame(json.load(io.StringIO(reply.response))["predictions"])
    try:
        file = study.export(scratch / "model.onnx")
    except EtabliError as refusal:
        assert "ONNX can't carry" in str(refusal)
        return found
    cells = pd.read_csv(new, dtype=str, keep_default_na=False)
    numbers = {name: pd.to_numeric(cells[name]) for name in ("age", "income")}
    outputs = run_onnx(file, cells.assign(**numbers))
    columns = [outputs["prediction"], *outputs.get("probabilities", np.empty((0, 0))).T]
    return found | {"onnx": pd.DataFrame(dict(zip(found["python"], columns, strict=True)))}


@pytest.mark.parametrize("seed", range(4))
def test_all_routes_agree_through_edits_and_checkouts(tmp_path, seed):
    (target, kinds, settings), new = drawn(seed), tmp_path / "new.csv"
    rows_of(300, 0).to_csv(tmp_path / "rows.csv", index=False)
    awkward = rows_of(12, 1).drop(columns=["churn", "spent"])
    awkward.loc[:5, "plan"] = ["plus ", "PLUS", "1", "gold", "?", ""]
    awkward.to_csv(new, index=False)
    with in_this_process():
        study = etabli.init(
            tmp_path / "s", tmp_path / "rows.csv", target, models=kinds, settings=settings
        )
    folder, code = study.folder, study.folder / "custom/steps.py"
    code.write_text(STEP.format(1))
    cli("run", cwd=folder)
    command("bash", "-c", "git add . && git commit -m results", cwd=folder, **AUTHOR)
    with in_this_process():
        study.promote(study.best)
    client, _ = mlflow_runs(f"sqlite:///{folder}/mlflow.db", "s")
    source = client.get_model_version("s", "1").source.rpartition("/")[2]
    logged = client.get_logged_model(source).artifact_location
    expected = etabli.load(folder, "best").predict_table(new)
    assert len(expected.drop_duplicates()) > 3

    def assert_agreed():
        with in_this_process():
            found = by_every_route(study, new, logged, tmp_path)
        assert ("onnx" in found) == (seed % len(FEATURES) in (0, 3))
        for route, table in (found | {"best": study.model("best").predict_table(new)}).items():
            pd.testing.assert_frame_equal(table, expected, check_dtype=False, atol=1e-5, obj=route)

    assert_agreed()
    code.write_text(STEP.format(100))
    set_params(folder, "preprocess={}", "data.missing=[]", "deploy={}", "models={m: {kind: x}}")
    assert_agreed()
    command("git", "checkout", "--force", "HEAD~1", cwd=folder)  # from before the code existed
    assert not code.exists()
    assert_agreed()
