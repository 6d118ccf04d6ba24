"""The commands of docs/guides/decision.md, and the model that they put in service."""

import json
import urllib.request

import numpy as np
import pandas as pd
import pytest

import etabli
from tests.docs.examples import DOCS, run_page
from tests.shop import shop
from tests.support import BIN, free_port, serving, stages_run

pytestmark = pytest.mark.slow


def test_from_two_files_to_a_served_decision(tmp_path):
    blocks, _ = run_page(DOCS / "guides/decision.md", tmp_path)
    printed, tmp_path = "".join(output for _, output in blocks), tmp_path / "home"
    later, later_orders = shop(40, 1)
    assert "less than acting on nobody" in printed and "is version 1 of churn" in printed
    experiment = printed[printed.index("Reproducing experiment") : printed.index("Ran experiment")]
    assert stages_run(experiment) == ["aim", "select", "evaluate", "plot", "track"]

    study = etabli.Study(tmp_path / "churn")
    best = json.loads((study.folder / "metrics/leaderboard.json").read_bytes())["models"][
        study.best
    ]
    assert best["threshold"] < 0.3 and best["test"]["cost"] < best["costs"]["everybody"]
    assert {"gains", f"{study.best}/cost"} <= set(study.figures)

    amounts = later_orders.groupby("customer").amount.agg(orders="count", spent="sum")
    joined = (
        later.drop(columns="churned").join(amounts, "customer").fillna(0).sort_values("customer")
    )
    port, store = free_port(), f"sqlite:///{study.folder}/mlflow.db"
    serve = (BIN / "mlflow", "models", "serve", "-m", "models:/churn@champion", "--port", port)
    with serving(
        *serve, "--env-manager", "local", cwd=tmp_path, port=port, MLFLOW_TRACKING_URI=store
    ):
        body, address = joined.to_csv(index=False).encode(), f"http://127.0.0.1:{port}/invocations"
        request = urllib.request.Request(address, body, {"Content-Type": "text/csv"})
        with urllib.request.urlopen(request) as response:
            served = pd.DataFrame(json.load(response)["predictions"])
    calls = pd.read_csv(tmp_path / "calls.csv")
    assert calls.customer.tolist() == joined.customer.tolist() and calls.prediction.nunique() == 2
    assert served.prediction.tolist() == calls.prediction.tolist()
    np.testing.assert_allclose(served.probability_yes, calls.probability_yes, atol=1e-9)
