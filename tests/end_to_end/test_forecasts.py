"""The example of forecasting, from the commands to a served and an exported model."""

import io
import json
import sys
import urllib.request

import pandas as pd
import pytest

from tests.support import BIN, cli, command, free_port, serving

pytestmark = pytest.mark.slow


def test_the_command_the_served_model_and_the_export_agree(tmp_path):
    kinds = "--models=baseline,theta,linear_regression,ensemble"
    cli("init", "sales", "--example", "sales", kinds, "--set=validation.folds=2", cwd=tmp_path)
    folder = tmp_path / "sales"
    assert "use the best: `etabli forecast`" in cli("run", cwd=folder)
    expected = pd.read_csv(io.StringIO(cli("forecast", cwd=folder)))
    assert len(expected) == 6 * 14 and expected.day[0] == "2025-02-24"

    cli("export", "-o", "../alone", cwd=folder)
    command(sys.executable, "predict.py", "-o", "next.csv", cwd=tmp_path / "alone")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "alone/next.csv"), expected)

    options = "--quantiles", "0.5,0.95", "--cumulative"
    summed = pd.read_csv(io.StringIO(cli("forecast", *options, cwd=folder)))
    command(sys.executable, "predict.py", *options, "-o", "sums.csv", cwd=tmp_path / "alone")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "alone/sums.csv"), summed)

    rows = pd.read_csv(folder / "data/raw/sales.csv").query("shop == 'market'").tail(16)
    rows.loc[rows.index[2], "sales"] = 900  # a day has passed
    rows[:3].to_csv(tmp_path / "newer.csv", index=False)
    printed = cli("forecast", "--history", "../newer.csv", "--horizon", 5, cwd=folder)
    cli("promote", cwd=folder)
    port, store = free_port(), {"MLFLOW_TRACKING_URI": "sqlite:///mlflow.db"}
    words = ["models", "serve", "-m", "models:/sales@champion", "--env-manager=local", "-p", port]

    def served(body):
        headers, address = {"Content-Type": "application/json"}, f"http://127.0.0.1:{port}"
        request = urllib.request.Request(
            f"{address}/invocations", json.dumps(body).encode(), headers
        )
        with urllib.request.urlopen(request) as reply:
            table = pd.DataFrame(json.load(reply)["predictions"])
        return table.assign(day=table.day.str[:10])

    with serving(BIN / "mlflow", *words, cwd=folder, port=port, **store):
        pd.testing.assert_frame_equal(served({"inputs": {"horizon": 14}}), expected)
        asked = {"inputs": {"horizon": 14}, "params": {"quantiles": "0.5,0.95", "cumulative": True}}
        pd.testing.assert_frame_equal(served(asked), summed)
        records = json.loads(rows.to_json(orient="records"))
        moved = served({"dataframe_records": records, "params": {"horizon": 5}})
    pd.testing.assert_frame_equal(moved, pd.read_csv(io.StringIO(printed)))
    assert moved.day[0] == "2025-02-25"
