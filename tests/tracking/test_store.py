"""The registry and the store, in SQLite and on a real PostgreSQL server."""

import os
import shutil
import sys
import uuid

import mlflow
import pytest
import sqlalchemy

from etabli.core.errors import EtabliError
from etabli.core.tracking_uri import database_file
from etabli.settings.loader import read_settings
from etabli.settings.sections import Tracking
from etabli.tracking.model_registry import promote
from etabli.tracking.runs import FINGERPRINT, LOGGER, log_results
from etabli.tracking.store import fetch_all_pages, open_store
from tests.support import Study, customers, free_port, spending

NEW = customers(5, 1)


@pytest.fixture(scope="module")
def postgres():
    if not (server := os.environ.get("ETABLI_POSTGRES")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("ETABLI_POSTGRES names no server")
    name = f"test_{uuid.uuid4().hex}"
    with sqlalchemy.create_engine(server, isolation_level="AUTOCOMMIT").connect() as link:
        link.execute(sqlalchemy.text(f"CREATE DATABASE {name}"))
        yield f"{server.rpartition('/')[0]}/{name}"
        link.execute(sqlalchemy.text(f"DROP DATABASE {name} WITH (FORCE)"))


@pytest.fixture(scope="module")
def sqlite(tmp_path_factory):
    return f"sqlite:///{tmp_path_factory.mktemp('store')}/team.db"


@pytest.fixture(params=["sqlite", "postgres"])
def uri(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def churn(tmp_path_factory):
    return Study(tmp_path_factory.mktemp("churn"), customers(), "churn", "knn").run().draw()


def tracked(made, folder, uri, name=None):
    """A copy of the study, under an experiment of its own."""
    copy = shutil.copytree(made.folder, folder)
    tracking = Tracking(uri=uri, experiment=name or uuid.uuid4().hex)
    settings = read_settings(copy).model_copy(update={"tracking": tracking})
    log_results(settings)
    return copy, settings


def promoted(folder, settings, **options):
    return promote(settings, None, **options)


def champion(settings, **options):
    return mlflow.pyfunc.load_model(f"models:/{settings.tracking.experiment}@champion", **options)


@pytest.mark.slow
def test_a_model_whose_files_were_deleted_is_logged_again(churn, tmp_path, uri):
    folder, settings = tracked(churn, tmp_path / "study", uri)
    assert "is version 1 " in promoted(folder, settings) == promoted(folder, settings)
    expected = champion(settings).predict(NEW)
    with open_store(settings.tracking, folder) as store:
        shutil.rmtree(store.client.get_experiment(store.experiment_id).artifact_location[7:])
    assert "is version 2 " in promoted(folder, settings)
    assert champion(settings).predict(NEW).equals(expected)
    (run,) = store.client.search_runs([store.experiment_id])
    assert "report.html" in {one.path for one in store.client.list_artifacts(run.info.run_id)}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "target", "message"),
    [
        (
            spending(),
            "spent",
            "is a model for classification of churn, and this one for regression",
        ),
        (customers().set_axis([*"abcd", "churn"], axis=1), "churn", "takes other columns: age"),
        (customers().replace({"yes": "cat", "no": "dog"}), "churn", "other classes: no, yes"),
        (customers(200, 1).drop(columns="region"), "churn", None),
    ],
)
def test_a_study_of_something_else_needs_force(
    study, churn, tmp_path, sqlite, table, target, message
):
    folder, settings = tracked(churn, tmp_path / "a", sqlite)
    promoted(folder, settings)
    other = study(table, target, "knn").run().draw()
    other = tracked(other, tmp_path / "b", sqlite, settings.tracking.experiment)
    if message:
        with pytest.raises(EtabliError, match=f"{message}.*tracking.experiment.*--force"):
            promoted(*other)
    assert "is version 2 " in promoted(*other, force=bool(message))


@pytest.mark.slow
def test_someone_elses_live_run_is_left_alone(churn, tmp_path, postgres):
    _, settings = tracked(churn, tmp_path / "theirs", postgres)
    with open_store(settings.tracking, settings.folder) as store:
        (live,) = store.client.search_runs([store.experiment_id])
    store.client.update_run(live.info.run_id, "RUNNING")
    tracked(churn, tmp_path / "mine", postgres, settings.tracking.experiment)
    mine, theirs = store.client.search_runs([store.experiment_id])
    assert (mine.info.status, theirs.info.status) == ("FINISHED", "RUNNING")
    assert mine.data.tags[FINGERPRINT] == theirs.data.tags[FINGERPRINT]
    assert mine.data.tags[LOGGER] != theirs.data.tags[LOGGER]


@pytest.mark.slow
def test_a_registry_of_many_pages(churn, tmp_path, postgres):
    folder, settings = tracked(churn, tmp_path / "study", postgres, "zebra")
    promoted(folder, settings)
    with sqlalchemy.create_engine(postgres).begin() as link:
        link.execute(
            sqlalchemy.text(
                "INSERT INTO registered_models (name, creation_time, last_updated_time) "
                "SELECT 'a' || n, 0, 0 FROM generate_series(1, 1100) n"
            )
        )
    assert "is version 1 of zebra" in promoted(folder, settings)
    assert len(fetch_all_pages(mlflow.MlflowClient(postgres).search_registered_models)) > 1100


@pytest.mark.slow
def test_a_path_with_signs_that_a_uri_would_read(churn, tmp_path):
    name = "my%20study? #1 é"
    folder, settings = tracked(churn, tmp_path / name, None)
    promoted(folder, settings)
    assert [one.name for one in tmp_path.iterdir()] == [name]
    # MLflow can't load a model in place from such a path, so it is copied first.
    (copy := tmp_path / "copy").mkdir()
    assert len(champion(settings, dst_path=str(copy)).predict(NEW)) == 5
    assert list(folder.glob("mlruns/**/MLmodel"))


@pytest.mark.parametrize(
    "damage", [lambda whole: b"not a database" * 99, lambda whole: whole[:9000]]
)
def test_a_damaged_database_is_named_and_kept(tmp_path, sqlite, damage):
    with open_store(Tracking(uri=sqlite), tmp_path):
        (tmp_path / "mlflow.db").write_bytes(content := damage(database_file(sqlite).read_bytes()))
    refusal = pytest.raises(EtabliError, match=r"mlflow\.db is damaged.*move it away")
    with refusal, open_store(Tracking(uri=f"sqlite:///{tmp_path}/mlflow.db"), tmp_path):
        pass
    assert (tmp_path / "mlflow.db").read_bytes() == content


@pytest.mark.parametrize(
    ("scheme", "message"),
    [
        ("postgresql+psycopg2", "needs a driver. Run: pip install psycopg2-binary"),
        ("postgres", "start the URI with postgresql://"),
        ("postgresql+psycopg", "The results are kept"),
    ],
)
def test_a_server_that_cant_be_reached_says_why(tmp_path, monkeypatch, scheme, message):
    monkeypatch.setitem(sys.modules, "psycopg2", None)
    uri = f"{scheme}://me:s3cret@127.0.0.1:{free_port()}/runs"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    with pytest.raises(EtabliError, match=message) as raised, open_store(Tracking(), tmp_path):
        pass
    assert "s3cret" not in str(raised.value)


@pytest.mark.slow
def test_a_new_store_is_copied_from_a_blank_one_unless_that_is_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def opened(name):
        (tmp_path / name).mkdir()
        with open_store(Tracking(experiment=name), tmp_path / name) as store:
            found = {one.name: one.artifact_location for one in store.client.search_experiments()}
        assert set(found) == {"Default", name} and f"/{name}/" in found[name]
        return (tmp_path / name / "mlflow.db").read_bytes()

    opened("the-first")
    (blank,) = tmp_path.glob("cache/etabli/*")
    made = blank.stat().st_ino
    assert b"the-first" not in opened("second") and blank.stat().st_ino == made
    blank.write_bytes(blank.read_bytes()[:9000])
    opened("third")
    assert blank.stat().st_size > 9000
