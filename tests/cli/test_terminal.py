"""What `etabli run` shows in a log and on a terminal, and what the shell completes."""

import os
import pty
import re
import subprocess

import pytest

from tests.support import BIN, cli, customers, environment, set_params, stages_run

SLOW_MODEL = """
import time
from sklearn.tree import DecisionTreeClassifier

class Slow(DecisionTreeClassifier):
    def fit(self, X, y):
        print("a line of the user's")
        time.sleep(0.5)
        return super().fit(X, y)
"""


def on_a_terminal(*words, cwd):
    ours, theirs = pty.openpty()
    variables, shown = environment(COLUMNS="80", TERM="xterm"), b""
    child = subprocess.Popen(
        [BIN / "etabli", *words], cwd=cwd, env=variables, stdout=theirs, stderr=theirs
    )
    os.close(theirs)
    with open(ours, "rb", buffering=0) as screen, pytest.raises(OSError):  # noqa: PTH123
        while True:
            shown += screen.read(1 << 16)
    assert child.wait() == 0, shown
    return shown.decode()


@pytest.mark.slow
def test_a_run_is_brief_fits_80_columns_and_is_plain_in_a_log(tmp_path):
    customers().assign(code=range(300)).to_csv(tmp_path / "rows.csv", index=False)
    given = "--data=rows.csv", "--target=churn", "--models=logistic_regression,baseline"
    cli(
        "init",
        "study",
        *given,
        "--set=compute.jobs=1",
        "--set=evaluate.learning_curve=false",
        cwd=tmp_path,
    )
    folder = tmp_path / "study"
    log = cli("run", cwd=folder, COLUMNS="")
    assert max(len(line) for line in log.splitlines() if str(tmp_path) not in line) <= 80
    assert not re.search("[\x1b\r\x1e]|Running stage|git add|dvc push|dvc.lock", log)
    order = [
        "[5/10] train logistic_regression: validate and fit this model",
        "Audit: code",
        "95%",
        "Best: ",
        "Report: ",
        "Next: ",
    ]
    assert sorted(order, key=log.index) == order and log.count("Audit: code") == 1

    (folder / "custom/slow.py").write_text(SLOW_MODEL)
    set_params(folder, "models.slow={kind: custom.slow.Slow}")
    shown = on_a_terminal("run", cwd=folder)
    frames = re.split("[\r\n]+", re.sub("\x1b\\[[0-9;?]*[a-zA-Z]", "", shown))
    assert any(re.fullmatch(r"\[7/11\] train slow .* fits \d/6, \d+ s left", one) for one in frames)
    assert "\x1b[2K" in shown and frames.count("a line of the user's") == 6
    assert max(len(one) for one in frames if str(tmp_path) not in one) <= 80

    set_params(folder, "evaluate.threshold=0.4")
    verbose = cli("run", "--verbose", cwd=folder)
    assert "Running stage 'select'" in verbose and "git add" in verbose
    assert stages_run(verbose) == ["aim", "select", "evaluate", "plot", "track"]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ex", ["explain", "export", "examples"]),
        ("predict new.csv --model f", ["forest"]),
        ("init here --models knn,ml", ["knn,mlp"]),
    ],
)
def test_the_shell_completes_commands_models_and_kinds(tmp_path, typed, offered):
    (tmp_path / "params.yaml").write_text("models: {forest: {}, line: {}}")
    asked = {"COMP_WORDS": f"etabli {typed}", "COMP_CWORD": str(len(typed.split()))}
    found = cli(cwd=tmp_path, _ETABLI_COMPLETE="complete_bash", **asked)
    assert sorted(found.split()) == sorted(offered)
