"""Snapshots: the result of a database query, saved as a file so the study is reproducible."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet

from etabli.core import dvc_lock, layout
from etabli.core.errors import EtabliError
from etabli.core.files import get_dotted
from etabli.core.urls import mask_secrets, without_secrets
from etabli.data.tables.readers.declared import read_parquet_record, write_snapshot
from etabli.settings.sections import Data

CELLS_AT_ONCE = 4_000_000
READ_ONLY = {"sqlite": "PRAGMA query_only = ON", "postgresql": "SET TRANSACTION READ ONLY"}
DRIVERS = {"psycopg": '"psycopg[binary]"', "psycopg2": "psycopg2-binary", "MySQLdb": "mysqlclient"}


def parse_database_url(text: str) -> Any:
    """Parse a database URL, or raise an error. The error omits it, since it may hold a password."""
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = None
    if url is None or "@" in f"{url.host}{url.database if url.host else ''}":
        raise EtabliError(
            "the database's URL can't be read. Write postgresql://user:password@host/name or "
            "sqlite:///file.db, with %40 for an @ in the password."
        )
    return url


def public_url(url: Any) -> str:
    """Return a SQLAlchemy URL as text, without its secrets."""
    return without_secrets(url.render_as_string(hide_password=False))


def build_missing_driver_error(shown_url: str, error: ImportError) -> EtabliError:
    """Return the error that says which database driver to install."""
    package = DRIVERS.get(str(error.name), error.name)
    return EtabliError(f"{shown_url} needs a driver. Run: pip install {package}")


def sqlite_file(url: Any) -> Path | None:
    """Return the file that an SQLite URL names, or None for any other database."""
    return Path(url.database or "") if url.get_backend_name() == "sqlite" else None


def take_snapshot(url: Any, query: str, path: Path, stated_url: str) -> int:
    """Save the query's result and return its number of rows. A failure leaves the old file.

    `stated_url` is recorded in the file, as params.yaml spells it.
    """
    frames, metadata = _fetch(url, query), {"query": query.strip(), "url": stated_url}
    if (first := next(frames, None)) is None:
        raise EtabliError("the database's query gives no rows. Check its conditions.")
    if (second := next(frames, None)) is not None:
        from etabli.data.streaming.snapshots import write_long_snapshot

        return write_long_snapshot(chain([first, second], frames), path, metadata)
    write_snapshot(first, path, **metadata)
    return len(first)


def _fetch(url: Any, query: str) -> Iterator[pd.DataFrame]:
    """Run the query and yield its rows in pieces. SQLite and PostgreSQL connections are read-only.

    A failure raises an error in which the password is masked.
    """
    from sqlalchemy import NullPool, create_engine
    from sqlalchemy.exc import DBAPIError, NoSuchModuleError, SQLAlchemyError

    if (file := sqlite_file(url)) and not file.is_file():  # SQLite would create an empty file.
        raise EtabliError(f"there is no database {file}. Check the path in its URL.")
    try:
        # Nothing is committed. The query is sent unchanged, so a % or a :name is not a parameter.
        with create_engine(url, poolclass=NullPool).connect() as connection:
            if read_only_statement := READ_ONLY.get(url.get_backend_name()):
                connection.exec_driver_sql(read_only_statement)
            connection.execution_options(no_parameters=True, stream_results=True)
            names = list((result := connection.exec_driver_sql(query)).keys())
            for rows in result.partitions(max(CELLS_AT_ONCE // len(names), 1)):
                # The object dtype keeps a long integer beside a NULL from becoming a float.
                yield pd.DataFrame(list(map(tuple, rows)), columns=names, dtype=object)
    except NoSuchModuleError:
        raise EtabliError(
            f"{url.drivername}:// names no known database. PostgreSQL's is postgresql://, and "
            "a file on the web must be downloaded first."
        ) from None
    except ImportError as error:
        raise build_missing_driver_error(public_url(url), error) from None
    except SQLAlchemyError as error:
        cause = str(error.orig if isinstance(error, DBAPIError) else error).strip()
        cause = mask_secrets(cause, url.render_as_string(hide_password=False))
        cause = cause.replace(url.password, "***") if url.password else cause
        raise EtabliError(f"{public_url(url)} did not answer the query: {cause}") from None


def require_current_snapshot(data: Data, study: Path) -> None:
    """Raise an error if the snapshot is missing, or is of another query or database.

    No stage queries the database itself, so an outdated snapshot would be used silently.
    """
    if not data.database:
        return
    exists = (study / layout.SNAPSHOT).is_file()
    record = (
        read_parquet_record(pyarrow.parquet.read_schema(study / layout.SNAPSHOT)) if exists else {}
    )
    if record.get("query") != data.database.query.strip():
        raise EtabliError(
            f"data.database: {layout.SNAPSHOT} does not hold the result of this query. "
            "Run `etabli refresh` to take a new snapshot."
        )
    if record.get("url", _find_locked_url(study)) not in (None, data.database.url):
        raise EtabliError(
            f"data.database.url: {layout.SNAPSHOT} was taken from another database. "
            "Run `etabli refresh` to take a new snapshot from this one."
        )


def _find_locked_url(study: Path) -> Any:
    """Find the URL in dvc.lock, for a snapshot of format 2, which does not record its own."""
    stage = dvc_lock.find_producer(layout.SOURCE.parent, dvc_lock.locked_stages(study))
    return get_dotted(dvc_lock.settings_of(stage), "data.database.url")
