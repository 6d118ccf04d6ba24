"""All that relies on MLflow's private tables and functions, each behind `is_known_mlflow`.

With another major version, a store is built by MLflow itself and a moved one is refused.
"""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from itertools import product
from pathlib import Path

import mlflow
from sqlalchemy import URL, Connection, Engine, event

from etabli.core.errors import EtabliError
from etabli.core.files import replacing

UNUSABLE = OSError, RuntimeError, sqlite3.Error  # the second is of a user with no home

KNOWN_MAJOR_VERSION = "3"
ARTIFACT_COLUMNS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


def is_known_mlflow() -> bool:
    return mlflow.__version__.partition(".")[0] == KNOWN_MAJOR_VERSION


def address_of(database: Path) -> str:
    """A path may hold % or ?, which mean something else in a URI."""
    return URL.create("sqlite", database=database.as_posix()).render_as_string()


def create_database(database: Path) -> None:
    """Under another name: a database that is interrupted while it is made is lost."""
    if database.exists() and database.stat().st_size:
        return
    # MLflow takes seconds to build one, so a blank is kept for the next.
    with suppress(*UNUSABLE), replacing(database) as scratch:
        shutil.copyfile(_blank(), scratch)
        _clear(scratch)
        return
    with replacing(database) as scratch:
        _build(scratch)
    with suppress(*UNUSABLE), replacing(_blank()) as scratch:
        shutil.copyfile(database, scratch)
        _clear(scratch)


def is_damaged(database: Path) -> bool:
    if not database.is_file():
        return False
    try:
        with closing(sqlite3.connect(database)) as link:
            tables = link.execute("SELECT name FROM sqlite_master").fetchall()
            return ("experiments",) not in tables or link.execute(
                "PRAGMA quick_check"
            ).fetchone() != ("ok",)
    except sqlite3.DatabaseError as error:
        return not isinstance(error, sqlite3.OperationalError)  # such as one that is locked


def _blank() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "etabli" / f"mlflow-{mlflow.__version__}.db"


def _clear(database: Path) -> None:
    """Of the default experiment, which names a folder, and which MLflow makes again."""
    if not is_known_mlflow():
        raise RuntimeError("its tables are not known")
    with closing(sqlite3.connect(database)) as link, link:
        link.execute("PRAGMA secure_delete = ON")
        link.execute("DELETE FROM experiments")
    if is_damaged(database):
        raise sqlite3.DatabaseError("it is damaged")


def _build(database: Path) -> None:
    engines: set[Engine] = set()

    def without_waiting_for_the_disk(connection: Connection) -> None:
        if connection.engine.url.database == database.as_posix():
            engines.add(connection.engine)
            connection.connection.cursor().execute("PRAGMA synchronous = OFF")

    event.listen(Engine, "engine_connect", without_waiting_for_the_disk)
    try:
        mlflow.MlflowClient(address_of(database)).search_experiments(max_results=1)
    finally:
        event.remove(Engine, "engine_connect", without_waiting_for_the_disk)
        for engine in engines:  # MLflow would keep the file open
            engine.dispose()


def follow_move(database: Path, artifacts: Path) -> None:
    """Rewrite MLflow's absolute paths if they point to where the study used to be."""
    if not (moved := _moved_locations(database, artifacts)):
        return
    with closing(sqlite3.connect(database)) as link, link:
        columns = "SELECT name FROM pragma_table_info(?)"
        is_known = all((c,) in link.execute(columns, [t]) for t, c in ARTIFACT_COLUMNS.items())
        if not (is_known and is_known_mlflow()):
            raise EtabliError(
                f"{database.name} has moved, and Établi can't update the paths in a store of "
                f"MLflow {mlflow.__version__}. Move it back, or install MLflow 3."
            )
        for (old, new), (table, column) in product(moved.items(), ARTIFACT_COLUMNS.items()):
            link.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old, new))


def _moved_locations(database: Path, artifacts: Path) -> dict[str, str]:
    with closing(sqlite3.connect(database)) as link:
        stored = [row[0] for row in link.execute("SELECT artifact_location FROM experiments")]
    folders = {old: artifacts / old.rpartition("/")[2] for old in stored}
    return {
        old: folder.as_uri()
        for old, folder in folders.items()
        if old != folder.as_uri() and folder.name.startswith("etabli-") and folder.is_dir()
    }


def usual_tags(own: dict[str, str]) -> dict[str, str]:
    """Add the tags that `mlflow.start_run` would, such as the user's name."""
    if not is_known_mlflow():
        return own
    from mlflow.tracking.context.registry import resolve_tags

    return dict(resolve_tags(own))
