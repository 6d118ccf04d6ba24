"""All the code that relies on MLflow's private tables and functions, behind a version check.

With another major version, MLflow builds each new store itself, and a store that has been moved is
refused.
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
from etabli.core.files import write_atomically

UNUSABLE = OSError, RuntimeError, sqlite3.Error  # RuntimeError: a user with no home

KNOWN_MAJOR_VERSION = "3"
ARTIFACT_COLUMNS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


def is_known_mlflow() -> bool:
    """Return whether the installed MLflow has the major version that this module was made for."""
    return mlflow.__version__.partition(".")[0] == KNOWN_MAJOR_VERSION


def address_of(database: Path) -> str:
    """Return the SQLite URI of a database file, escaping characters such as % and ? in its path."""
    return URL.create("sqlite", database=database.as_posix()).render_as_string()


def create_database(database: Path) -> None:
    """Create MLflow's SQLite database if it is missing or empty.

    It is built under a temporary name, since a database whose creation is interrupted is unusable.
    """
    if database.exists() and database.stat().st_size:
        return
    # MLflow takes seconds to build a database, so a blank one is cached for the next study.
    with suppress(*UNUSABLE), write_atomically(database) as scratch:
        shutil.copyfile(_blank_database_path(), scratch)
        _clear_experiments(scratch)
        return
    with write_atomically(database) as scratch:
        _build_database(scratch)
    with suppress(*UNUSABLE), write_atomically(_blank_database_path()) as scratch:
        shutil.copyfile(database, scratch)
        _clear_experiments(scratch)


def is_damaged(database: Path) -> bool:
    """Return whether the file exists but is corrupt, or is not an MLflow database."""
    if not database.is_file():
        return False
    try:
        with closing(sqlite3.connect(database)) as link:
            tables = link.execute("SELECT name FROM sqlite_master").fetchall()
            return ("experiments",) not in tables or link.execute(
                "PRAGMA quick_check"
            ).fetchone() != ("ok",)
    except sqlite3.DatabaseError as error:
        return not isinstance(error, sqlite3.OperationalError)  # a locked database is not damaged


def _blank_database_path() -> Path:
    """Return the path of the cached blank database for this version of MLflow."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "etabli" / f"mlflow-{mlflow.__version__}.db"


def _clear_experiments(database: Path) -> None:
    """Delete the default experiment from a new database, so that it suits any folder.

    That experiment names a folder, and MLflow creates it again. Raise an error if the database is
    damaged or MLflow's version is unknown.
    """
    if not is_known_mlflow():
        raise RuntimeError("its tables are not known")
    with closing(sqlite3.connect(database)) as link, link:
        link.execute("PRAGMA secure_delete = ON")
        link.execute("DELETE FROM experiments")
    if is_damaged(database):
        raise sqlite3.DatabaseError("it is damaged")


def _build_database(database: Path) -> None:
    """Have MLflow create its tables in a new SQLite file."""
    engines: set[Engine] = set()

    def disable_sync(connection: Connection) -> None:
        """Turn off synchronous writes on connections to this database, for speed."""
        if connection.engine.url.database == database.as_posix():
            engines.add(connection.engine)
            connection.connection.cursor().execute("PRAGMA synchronous = OFF")

    event.listen(Engine, "engine_connect", disable_sync)
    try:
        mlflow.MlflowClient(address_of(database)).search_experiments(max_results=1)
    finally:
        event.remove(Engine, "engine_connect", disable_sync)
        for engine in engines:  # MLflow would keep the file open
            engine.dispose()


def update_moved_paths(database: Path, artifacts: Path) -> None:
    """Update the absolute artifact paths in MLflow's database if the study has been moved."""
    if not (moved := _moved_locations(database, artifacts)):
        return
    with closing(sqlite3.connect(database)) as link, link:
        columns = "SELECT name FROM pragma_table_info(?)"
        is_known = all(
            (column,) in link.execute(columns, [table])
            for table, column in ARTIFACT_COLUMNS.items()
        )
        if not (is_known and is_known_mlflow()):
            raise EtabliError(
                f"{database.name} has moved, and Établi can't update the paths in a store of "
                f"MLflow {mlflow.__version__}. Move it back, or install MLflow 3."
            )
        for (old, new), (table, column) in product(moved.items(), ARTIFACT_COLUMNS.items()):
            link.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old, new))


def _moved_locations(database: Path, artifacts: Path) -> dict[str, str]:
    """Return the new artifact location of each experiment that has moved, by its old one."""
    with closing(sqlite3.connect(database)) as link:
        stored = [row[0] for row in link.execute("SELECT artifact_location FROM experiments")]
    folders = {old: artifacts / old.rpartition("/")[2] for old in stored}
    return {
        old: folder.as_uri()
        for old, folder in folders.items()
        if old != folder.as_uri() and folder.name.startswith("etabli-") and folder.is_dir()
    }


def add_default_tags(tags: dict[str, str]) -> dict[str, str]:
    """Return the tags plus those that `mlflow.start_run` would add, such as the user's name."""
    if not is_known_mlflow():
        return tags
    from mlflow.tracking.context.registry import resolve_tags

    return dict(resolve_tags(tags))
