"""Workers that start afresh, as on macOS and Windows, give what forked ones give."""

import multiprocessing
import shutil
import sys

import numpy as np
import pytest

import etabli
from etabli.execution.local import Workers
from tests.support import cli, command, customers, hashes, stages_run, stripes

REDUCER = """
from sklearn.decomposition import PCA

class Two(PCA):
    def __init__(self):
        super().__init__(2)
"""


@pytest.fixture
def spawn():
    before = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_start_method("spawn", force=True)
    yield
    multiprocessing.set_start_method(before, force=True)


def has_imported(module, _):
    return module in sys.modules


@pytest.mark.slow
def test_the_workers_of_these_tests_are_spawned(spawn):
    import this  # noqa: F401

    with Workers("this", 2) as workers:
        assert list(workers.map(has_imported, range(2))) == [False, False]


def assert_as_alone(made):
    alone = made.run().board
    assert made.set("compute.jobs=2").run().board == alone


@pytest.mark.slow
def test_a_search_and_a_custom_reducer(study, spawn):
    settings = ["validation.folds=2", "preprocess.reduce={kind: custom.reducers.Two}"]
    made = study(customers(), "churn", "knn", [*settings, "models.knn.search={trials: 2}"])
    (made.folder / "custom").mkdir()
    (made.folder / "custom/reducers.py").write_text(REDUCER)
    assert_as_alone(made)
    assert etabli.load(made.folder)._model.estimator.n_features_in_ == 2
    drawn = hashes(made.draw().folder / "metrics/figures")
    assert hashes(made.set("compute.jobs=1").draw().folder / "metrics/figures") == drawn


@pytest.mark.slow
def test_transfer_finds_its_source(study, spawn, tmp_path):
    x, y = stripes(60)
    np.savez(tmp_path / "a.npz", x=x, y=y)
    quick = ["validation.folds=2", "models.cnn.params={channels: [2], hidden: [], epochs: 1}"]
    source = study(tmp_path / "a.npz", models="cnn", settings=quick).run()
    made = study(tmp_path / "a.npz", models="baseline", settings=quick[:1])
    shutil.copytree(source.folder / "models", made.folder / "custom/source/models")
    params = "{source: custom/source, frozen: false, epochs: 1}"
    assert_as_alone(made.set(f"models={{transfer: {{kind: transfer, params: {params}}}}}"))


@pytest.mark.slow
def test_agents(study, spawn):
    settings = ["data.environment=FrozenLake-v1", "models.sarsa.params.steps=2000"]
    settings.append("split={training_seeds: 2, validation_episodes: 5, test_episodes: 5}")
    assert_as_alone(study(None, models="sarsa", settings=settings))


@pytest.mark.slow
def test_a_custom_reducer_from_init_to_a_logged_model_that_stands_alone(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(
        "import multiprocessing; multiprocessing.set_start_method('spawn')"
    )
    customers().to_csv(tmp_path / "rows.csv", index=False)
    given = "--data", "rows.csv", "--target", "churn", "--models", "knn", "--set", "compute.jobs=2"
    cli("init", "s", *given, "--set", "preprocess.reduce.kind=custom.reducers.Two", cwd=tmp_path)
    folder, reducers = tmp_path / "s", tmp_path / "s/custom/reducers.py"
    for components in (2, 3):
        reducers.write_text(REDUCER.replace("(2)", f"({components})"))
        printed = cli("run", cwd=folder, PYTHONPATH=str(tmp_path / "site"))
        assert "preprocess" in stages_run(printed)
        assert etabli.load(folder)._model.estimator.n_features_in_ == components
        folder = shutil.copytree(folder, tmp_path / f"s{components}")
        reducers = folder / "custom/reducers.py"

    logged = next(folder.glob("mlruns/**/MLmodel")).parent
    code = "import mlflow, pandas, sys; model = mlflow.pyfunc.load_model(sys.argv[1]); "
    code += "print(len(model.predict(pandas.read_csv('rows.csv'))), 'answers')"
    assert "300 answers" in command(sys.executable, "-c", code, logged, cwd=tmp_path)
