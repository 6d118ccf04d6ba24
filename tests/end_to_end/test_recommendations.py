"""A study of recommenders, from the commands to its history, its registry and an exported model."""

import io
import sys

import mlflow
import pandas as pd
import pytest

from tests.interactions import ROLES, plays
from tests.serving import serving_command
from tests.support import cli, command, hashes, mlflow_runs, set_params

pytestmark = pytest.mark.slow


def test_every_route_gives_the_same_lists_through_edits_and_reruns(tmp_path):
    plays().to_csv(tmp_path / "plays.csv", index=False, sep=";")
    (tmp_path / "newer.csv").write_text("user,item\n0003,i9\nann,i1\nann,i7\n")
    settings = (f"--set={one}" for one in (*ROLES, "validation.folds=2", "compute.jobs=2"))
    cli("init", "s", "--data=plays.csv", *settings, cwd=tmp_path)
    folder = tmp_path / "s"
    assert "`etabli recommend`" in cli("run", cwd=folder)
    first, asked = hashes(folder / "models"), ("--history", "../newer.csv", "-n", 4)

    def read(text):
        return pd.read_csv(io.StringIO(text), dtype={"user": str})

    expected = read(cli("recommend", *asked, cwd=folder))
    assert list(expected.user.unique()) == ["0003", "ann"] and len(expected) == 8
    cli("promote", cwd=folder)
    cli("card", "-o", "../card.md", cwd=folder)
    cli("export", "-o", "../alone", cwd=folder)
    printed = command(sys.executable, "predict.py", *asked, cwd=tmp_path / "alone")
    pd.testing.assert_frame_equal(read(printed), expected)
    with serving_command(sys.executable, "serve.py", cwd=tmp_path / "alone") as (client, _):
        body, headers = (tmp_path / "newer.csv").read_bytes(), {"content-type": "text/csv"}
        reply = client.post("/recommend?n=4", content=body, headers=headers).json()
    pd.testing.assert_frame_equal(pd.DataFrame(reply["predictions"])[list(expected)], expected)
    client, _ = mlflow_runs(f"sqlite:///{folder}/mlflow.db", "s")
    source = client.get_model_version("s", "1").source.rpartition("/")[2]
    logged = mlflow.pyfunc.load_model(client.get_logged_model(source).artifact_location)
    found = logged.predict(read(body.decode()), {"n": 4})
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)

    assert "is version 2" in cli("promote", "--model=ease", cwd=folder)
    cli("rollback", cwd=folder)
    cli("recommend", *asked, "-o", "../lists.csv", cwd=folder)
    pd.testing.assert_frame_equal(read((tmp_path / "lists.csv").read_text()), expected)

    set_params(folder, "models={baseline: {kind: baseline}}")
    assert "worse" in cli("run", "--quick", cwd=folder).lower()
    assert "ndcg" in cli("history", cwd=folder)
    cli("restore", "1", cwd=folder)
    set_params(folder, "compute.jobs=1")
    cli("check", cwd=folder)
    assert hashes(folder / "models") == first
