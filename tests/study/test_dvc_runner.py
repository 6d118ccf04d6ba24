import os
import shutil

import pytest

from etabli.core.errors import EtabliError
from etabli.study.dvc import versions
from etabli.study.dvc.reproduce import reproduce
from tests.support import cli, customers, hashes, set_params, stages_run

PARENT = """
import psutil
from sklearn.tree import DecisionTreeClassifier

class Telling(DecisionTreeClassifier):
    def fit(self, X, y):
        print("started as", psutil.Process().cmdline())
        return super().fit(X, y)
"""


@pytest.mark.slow
def test_a_version_that_is_not_known_runs_as_the_plain_command(tmp_path, monkeypatch, capfd):
    customers(60).to_csv(tmp_path / "rows.csv", index=False)
    given = "--data", "rows.csv", "--target", "churn", "--models", "custom.parent.Telling"
    cli("init", "study", *given, "--set", "compute.jobs=1", cwd=tmp_path)
    folder = tmp_path / "study"
    (folder / "custom/parent.py").write_text(PARENT)
    monkeypatch.setattr(versions, "KNOWN_VERSIONS", ())
    environment = dict(os.environ)
    reproduce(folder, "select")
    printed = capfd.readouterr()
    assert "'pipeline.stages.train', 'Telling']" in printed.err and not printed.out
    assert dict(os.environ) == environment

    plain = hashes(folder / "models")
    set_params(folder, "data.target=nothing")
    with pytest.raises(EtabliError, match="the run stopped"):
        reproduce(folder, "select")
    set_params(folder, "data.target=churn")
    shutil.rmtree(folder / "models")
    shutil.rmtree(folder / ".dvc/cache")
    assert "train@Telling" in stages_run(cli("run", cwd=folder))
    assert plain.items() <= hashes(folder / "models").items()  # the later stages add their records
