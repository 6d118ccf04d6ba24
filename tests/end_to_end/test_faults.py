"""Real processes that are killed, starved or run twice. No result may be lost or changed."""

import contextlib
import ctypes
import os
import random
import resource
import shutil
import signal
import subprocess
import time

import psutil
import pytest
from dvc_objects.fs.utils import tmp_fname

from tests.support import (
    BIN,
    cli,
    command,
    customers,
    environment,
    free_port,
    hashes,
    mlflow_runs,
    set_params,
    stages_run,
)

pytestmark = pytest.mark.slow

KINDS = ["logistic_regression", "decision_tree"]
PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    customers().to_csv(home / "rows.csv", index=False)
    given = "--data", "rows.csv", "--target", "churn", "--models", ",".join(KINDS)
    cli("init", "churn", *given, "--set", "compute.jobs=2", cwd=home)
    return home / "churn"


@pytest.fixture(scope="module")
def undisturbed(fresh):
    folder = shutil.copytree(fresh, fresh.with_name("undisturbed"))
    cli("run", cwd=folder)
    return folder


@pytest.fixture
def folder(fresh, tmp_path):
    return shutil.copytree(fresh, tmp_path / "mon étude")


def start(folder, limit=lambda: None):
    def prepare():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background job ignores it
        limit()

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(
        [BIN / "etabli", "run"],
        cwd=folder,
        env=environment(),
        start_new_session=True,
        preexec_fn=prepare,
        **pipes,
    )


def assert_as_undisturbed(folder, undisturbed):
    assert (folder / "dvc.lock").read_bytes() == (undisturbed / "dvc.lock").read_bytes()
    for part in ("data", "models", "metrics"):
        assert hashes(folder / part) == hashes(undisturbed / part)
    assert not list(folder.glob(".*.partial*"))
    runs = mlflow_runs(f"sqlite:///{folder}/mlflow.db", "churn")[1]
    assert sorted((r.info.run_name, r.info.status) for r in runs) == [
        (k, "FINISHED") for k in sorted(KINDS)
    ]


INTERRUPTED_WORKERS = """
import os, signal, sys, time
from etabli.execution.local import Workers
from etabli.core.terminal import exit_on_error

def ctrl_c():
    os.killpg(0, signal.SIGINT)

def work(moment, item):
    if moment == "busy" and item == 0:
        ctrl_c()
    if moment == "stuck":  # as in a long call to a library: the user presses again
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for pause in (0.5, 1) if item == 0 else ():
            time.sleep(pause)
            ctrl_c()
    while moment != "idle":  # Python would miss a signal that came just before one long sleep
        time.sleep(0.01)

signal.signal(signal.SIGINT, signal.default_int_handler)
if sys.argv[1] == "starting":
    os.register_at_fork(after_in_child=ctrl_c)
with exit_on_error(), Workers(sys.argv[1], 2) as workers:
    list(workers.map(work, range(10)))
    ctrl_c()
"""


@pytest.mark.parametrize("moment", ["starting", "busy", "stuck", "idle"])
def test_ctrl_c_ends_workers_quietly_whatever_they_do(moment):
    words = [BIN / "python", "-c", INTERRUPTED_WORKERS, moment]
    ended = subprocess.run(words, capture_output=True, start_new_session=True, timeout=120)
    assert (ended.returncode, ended.stderr) == (130, b"")


def test_a_run_that_is_killed_in_every_stage_ends_with_the_same_bytes(folder, undisturbed):
    rng, finished = random.Random(0), set()
    stages = ["ingest", "preprocess", "split", *(f"train@{k}" for k in KINDS), "select", "evaluate"]
    ways = [(os.killpg, signal.SIGKILL), (os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)]
    for number, stage in enumerate([*stages, "plot", "track"]):
        run, printed = start(folder), ""
        for line in run.stdout:
            printed += line
            if stages_run(line) == [stage]:
                break
        if stage == "track":  # as soon as a run has been started in MLflow
            while run.poll() is None and not list(folder.glob("mlruns/*/models/*")):
                time.sleep(0.01)
        else:
            time.sleep(rng.uniform(0, 0.3))
        family, (send, kind) = psutil.Process(run.pid).children(recursive=True), ways[number % 3]
        send(run.pid, kind)
        printed += run.communicate()[0]  # it ends when the last process has
        assert run.returncode in (-signal.SIGKILL, 130) and "Traceback" not in printed, printed
        for one in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                assert one.status() in ("zombie", "dead") or one.wait(5) is None
        assert not finished & set(stages_run(printed))
        finished |= set(stages_run(printed)[:-1])
    assert stages_run(cli("run", cwd=folder)) == ["track"]
    assert_as_undisturbed(folder, undisturbed)


def test_what_a_killed_dvc_leaves_is_cleared_without_retraining(undisturbed, tmp_path):
    folder = shutil.copytree(undisturbed, tmp_path / "copy")
    (folder / ".dvc/tmp/rwlock").write_text('{"write": {"mod')
    (folder / "dvc.lock").write_text("schema: '2.0'\nstages:\n  ingest:\n    cmd: 'pyth")
    for part in ("data/interim", "data/processed", "data/split", "models/trained", "metrics"):
        (folder / part / ".half.1-0.partial").write_text("{")
        (folder / part / tmp_fname()).touch()
    records = {f.read_text().split()[4]: f for f in folder.glob(".dvc/cache/runs/*/*/*")}
    records["pipeline.stages.split"].unlink()  # cut once its folder was made
    half = records["pipeline.stages.aim"]
    half.rename(half.with_name(tmp_fname())).write_text("cmd: python -P -m pipe")
    assert not [stage for stage in stages_run(cli("run", cwd=folder)) if "train" in stage]
    assert_as_undisturbed(folder, undisturbed)


def test_two_runs_at_once_take_turns(folder, undisturbed):
    runs = [start(folder), start(folder)]
    printed = "".join(run.communicate()[0] for run in runs)
    assert [run.returncode for run in runs] == [0, 0] and "Waiting for it" in printed
    assert len(stages_run(printed)) == 10
    assert_as_undisturbed(folder, undisturbed)


def test_no_room_no_permission_and_no_server_each_lose_nothing(folder, undisturbed):
    def without_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    def without_privilege():  # which would let root write anywhere
        ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE)

    def refused(run, cause):
        printed = run.stdout.read()
        assert run.wait() == 1 and cause in printed and "Traceback" not in printed, printed

    (folder / "data").chmod(0o555)
    refused(start(folder, without_privilege), "Permission denied")
    (folder / "data").chmod(0o755)
    refused(start(folder, without_room), "disk I/O error")  # DVC's own files meet it first
    run = start(folder)
    next(line for line in run.stdout if stages_run(line))
    for host in psutil.Process(run.pid).children():
        host.rlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))
    refused(run, "File too large")
    (half_copy := folder / ".dvc/cache/files/md5" / tmp_fname()).write_text("half of a large file")

    down = f"http://me:s3cret@127.0.0.1:{free_port()}"
    printed = cli("run", cwd=folder, status=1, MLFLOW_TRACKING_URI=down)
    assert not half_copy.exists()
    assert "The results are kept" in printed and "s3cret" not in printed
    assert not [f for f in folder.rglob("*") if f.is_file() and b"s3cret" in f.read_bytes()]
    assert stages_run(cli("run", cwd=folder)) == ["track"]
    assert_as_undisturbed(folder, undisturbed)


def test_a_model_that_fails_is_named_and_the_later_ones_are_trained(folder):
    set_params(folder, "models.logistic_regression.params.dual=true")
    printed = cli("run", cwd=folder, status=1)
    assert "'logistic_regression' failed: ValueError" in printed and "lbfgs" in printed
    assert stages_run(printed)[-1] == "train@decision_tree"
    assert "train@decision_tree" not in command("dvc", "status", cwd=folder)
