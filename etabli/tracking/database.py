"""A store's SQLite file. MLflow takes seconds to build one, so a blank is kept for the next."""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import mlflow
from sqlalchemy import URL, Connection, Engine, event

from etabli.core.files import replacing

UNUSABLE = OSError, RuntimeError, sqlite3.Error  # the second is of a user with no home


def address_of(database: Path) -> str:
    """A path may hold % or ?, which mean something else in a URI."""
    return URL.create("sqlite", database=database.as_posix()).render_as_string()


def create_database(database: Path) -> None:
    """Under another name: a database that is interrupted while it is made is lost."""
    if database.exists() and database.stat().st_size:
        return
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
