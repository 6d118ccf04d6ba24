"""Several machines: a real Dask cluster on loopback."""

import contextlib
import os
import signal
import subprocess

import pytest

from etabli.core.errors import EtabliError
from tests.series import shop_study, shops
from tests.support import BIN, customers, environment, free_port, hashes

pytestmark = pytest.mark.slow

# The first worker to fit it dies, and leaves its name.
FRAGILE = """
import os, pathlib, signal
from sklearn.tree import DecisionTreeClassifier

class Fragile(DecisionTreeClassifier):
    def __init__(self, random_state=None):
        super().__init__(random_state=random_state)

    def fit(self, X, y):
        if (grave := os.environ.get("GRAVE")) and not os.path.lexists(grave):
            os.symlink(str(os.getpid()), grave)
            os.kill(os.getpid(), signal.SIGKILL)
        return super().fit(X, y)
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("cluster"), free_port()
    address, common = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    commands = [["scheduler", "--port", str(port), "--dashboard-address", "127.0.0.1:0"]]
    commands += [
        ["worker", address, "--nthreads", "2", "--no-nanny", "--dashboard-address", "127.0.0.1:0"]
    ] * 2
    variables = environment(GRAVE=str(folder / "grave"))
    processes = [
        subprocess.Popen(
            [BIN / "dask", *words, *common], cwd=folder, env=variables, stderr=subprocess.DEVNULL
        )
        for words in commands
    ]
    try:
        from distributed import Client

        with Client(address, timeout=60) as client:
            client.wait_for_workers(2, 60)
        yield address, processes[1:], folder / "grave"
    finally:
        for process in processes:
            with contextlib.suppress(ProcessLookupError):
                process.send_signal(signal.SIGKILL)
            process.wait()


def test_a_cluster_gives_the_local_bytes_though_a_worker_is_killed(study, cluster):
    address, workers, grave = cluster
    results = []
    for compute in ("{jobs: 1}", f"{{scheduler: '{address}'}}"):
        settings = ["models.knn.search={trials: 5}", "validation.folds=3", f"compute={compute}"]
        made = study(customers(), "churn", "knn,fragile.Fragile,gradient_boosting", settings)
        (made.folder / "custom").mkdir()
        (made.folder / "custom/fragile.py").write_text(FRAGILE)
        results.append([hashes(made.run().folder / part) for part in ("models", "metrics")])
    assert results[0] == results[1]
    assert [str(one.pid) for one in workers if one.poll() is not None] == [os.readlink(grave)]  # noqa: PTH115


def test_training_seeds_run_there_too(study, cluster):
    settings = ["data.environment=FrozenLake-v1", "models.sarsa.params.steps=2000"]
    settings.append("split={training_seeds: 3, validation_episodes: 5, test_episodes: 5}")
    here, there = (
        study(None, models="sarsa", settings=[*settings, *more]).run()
        for more in ([], [f"compute.scheduler={cluster[0]}"])
    )
    assert hashes(here.folder / "models") == hashes(there.folder / "models")


def test_series_are_spread_there_too(study, cluster):
    here, there = (
        shop_study(study, shops(30, 50), "baseline,linear_regression", *more).run()
        for more in ([], [f"compute.scheduler={cluster[0]}"])
    )
    assert hashes(here.folder / "models") == hashes(there.folder / "models")


def test_an_unreachable_scheduler_is_a_clear_error(study):
    made = study(customers(), "churn", "knn", [f"compute.scheduler=tcp://127.0.0.1:{free_port()}"])
    with pytest.raises(EtabliError, match=r"^compute\.scheduler: no Dask scheduler answers"):
        made.run()


def test_workers_read_a_streamed_table_from_the_shared_folder(study, cluster):
    results, kinds = [], "logistic_regression,gradient_boosting,knn"
    for compute in ("{jobs: 2}", f"{{scheduler: '{cluster[0]}'}}"):
        settings = ["data.streaming=true", "data.limits.sample_rows=300", f"compute={compute}"]
        made = study(customers(3_000), "churn", kinds, settings).run()
        results.append([hashes(made.folder / part) for part in ("models", "metrics")])
    assert results[0] == results[1]
