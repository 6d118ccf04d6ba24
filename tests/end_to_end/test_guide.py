"""The commands of docs/guides/decision.md, and the model that they put in service."""

import json
import sys
import urllib.request

import numpy as np
import pandas as pd
import pytest

import etabli
from tests.docs.examples import DOCS, run_page
from tests.support import BIN, cli, command, free_port, serving, stages_run

pytestmark = pytest.mark.slow


def test_from_two_files_to_a_served_decision(tmp_path):
    blocks, _ = run_page(DOCS / "guides/decision.md", tmp_path)
    printed, tmp_path = "".join(output for _, output in blocks), tmp_path / "home"
    assert "less than acting on nobody" in printed and "is version 1 of churn" in printed
    experiment = printed[printed.index("Reproducing experiment") : printed.index("Ran experiment")]
    assert stages_run(experiment) == ["aim", "select", "evaluate", "plot", "track"]

    study = etabli.Study(tmp_path / "churn")
    best = json.loads((study.folder / "metrics/leaderboard.json").read_bytes())["models"][
        study.best
    ]
    assert best["threshold"] < 0.45 and best["test"]["cost"] < best["costs"]["everybody"]
    assert {"gains", f"{study.best}/cost"} <= set(study.figures)

    table = study.predict(tmp_path / "new", keep=study.model().features)
    port, store = free_port(), f"sqlite:///{study.folder}/mlflow.db"
    serve = (BIN / "mlflow", "models", "serve", "-m", "models:/churn@champion", "--port", port)
    with serving(
        *serve, "--env-manager", "local", cwd=tmp_path, port=port, MLFLOW_TRACKING_URI=store
    ):
        body, address = table.to_csv(index=False).encode(), f"http://127.0.0.1:{port}/invocations"
        request = urllib.request.Request(address, body, {"Content-Type": "text/csv"})
        with urllib.request.urlopen(request) as response:
            served = pd.DataFrame(json.load(response)["predictions"])
    calls = pd.read_csv(tmp_path / "calls.csv")
    assert calls.customer.tolist() == table.customer.tolist() and calls.prediction.nunique() == 2
    assert served.prediction.tolist() == calls.prediction.tolist()
    np.testing.assert_allclose(served.probability_True, calls.probability_True, atol=1e-9)

    cli("export", "-o", "../alone", cwd=study.folder)
    options = "../new", "--at", calls.cutoff[0], "-o", "calls.csv"
    command(sys.executable, "predict.py", *options, cwd=tmp_path / "alone")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "alone/calls.csv"), calls)
    printed = cli("monitor", "../new", cwd=study.folder)
    assert "No drift" in printed and "roc_auc:" in printed
