"""Checking and interpreting the arguments of `init`, from the command line or from Python."""

import glob
import os
import re
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from etabli.core import layout
from etabli.core.errors import EtabliError, WrongCallError, choices
from etabli.core.urls import secrets_in, without_secrets
from etabli.settings.data_files import is_glob, match_files
from etabli.settings.declarations import TASKS
from etabli.settings.loader import assign
from etabli.study.files.params_file import inline_yaml
from etabli.study.init.ci_files import SERVICES
from etabli.study.init.examples import EXAMPLES
from etabli.study.init.request import Request

URL = re.compile(r"[A-Za-z][\w+]+://")


def init_study(
    folder: Path, data: list[str], query: str | None, example: str | None, request: Request
) -> None:
    """Check the arguments, and create a study from an example, files, a database or settings.

    `data` holds paths, globs or a database's URL, and replaces `request.data`.
    """
    data, request = _adopt_named_files(folder, data, request)
    request = _hide_store_password(request)
    data_settings = _parse_section(request.assignments)
    _check_arguments(data, example, request, data_settings)
    from etabli.study.init.creation import create_example, create_study

    if example:
        create_example(folder, EXAMPLES[example], _add_setting(request, "data.query", query))
        return
    with TemporaryDirectory() as scratch:
        if database := data_settings.get("database"):
            data, query = [str(database.get("url"))], database.get("query")
        if any(map(URL.match, data)):
            request = _snapshot_database(folder, data, query, request, Path(scratch))
        else:
            # With a query or a log, each file in a folder is a table.
            if query or data_settings.get("query") or data_settings.get("events"):
                data = [f"{glob.escape(path)}/*" if Path(path).is_dir() else path for path in data]
            request = _add_setting(_resolve_files(data, request), "data.query", query)
        create_study(folder, request)


def _parse_section(assignments: list[str], section: str = "data") -> dict[str, Any]:
    """Return the settings that these `--set` assignments give in one section, as a dict."""
    params: dict[str, Any] = {}
    for assignment in assignments:
        if "=" not in assignment:
            raise WrongCallError(f"--set: write KEY=VALUE, not {assignment!r}.")
        assign(params, assignment)
    return dict(params[section]) if isinstance(params.get(section), dict) else {}


def _add_setting(request: Request, key: str, value: Any) -> Request:
    """Return the request with one more `--set` assignment, or unchanged if `value` is None."""
    if value is None:
        return request
    return replace(request, assignments=[*request.assignments, f"{key}={inline_yaml(value)}"])


def _remove_setting(request: Request, key: str) -> Request:
    """Return the request without its `--set` assignments to this key."""
    kept = [assignment for assignment in request.assignments if assignment.partition("=")[0] != key]
    return replace(request, assignments=kept)


def _hide_store_password(request: Request) -> Request:
    """Move any password from tracking.uri to `store_uri`, since params.yaml is committed."""
    uri = _parse_section(request.assignments, "tracking").get("uri")
    if not isinstance(uri, str) or not secrets_in(uri):
        return request
    return _add_setting(replace(request, store_uri=uri), "tracking.uri", without_secrets(uri))


def _check_arguments(
    data: list[str], example: str | None, request: Request, data_settings: dict[str, Any]
) -> None:
    """Raise WrongCallError for a missing or conflicting data source, or an unknown choice."""
    if (data and example) or not (
        data or example or data_settings.keys() & {"environment", "database"}
    ):
        raise WrongCallError(
            "give either --data PATH or --example NAME, or --set data.environment=ID."
        )
    if data_settings.get("database") and (data or not isinstance(data_settings["database"], dict)):
        raise WrongCallError("give a database as --data URL --query SQL.")
    for option, value, valid in (
        ("--example", example, EXAMPLES),
        ("--task", request.task, TASKS),
        ("--ci", request.ci, SERVICES),
    ):
        if value and value not in valid:
            raise WrongCallError(f"{option}: {choices(value, valid)}")


def _adopt_named_files(
    folder: Path, data: list[str], request: Request
) -> tuple[list[str], Request]:
    """Treat files named with `--set` as if they were given as the data, the test or the edges.

    Return the updated data paths and request.
    """

    def locate(path: object) -> str:
        """Return the path inside the study's folder if a file matches there, else as given."""
        return str(folder / str(path) if match_files(str(path), folder) else path)

    def is_placed(path: object) -> bool:
        """Return whether the path only says where, in data/raw/, the given data will be."""
        return bool(data) and Path(str(path)).is_relative_to(layout.RAW)

    named_paths = _parse_section(request.assignments).get("path") or []
    named_paths = named_paths if isinstance(named_paths, list) else [named_paths]
    if named_paths and not all(map(is_placed, named_paths)):
        data, request = [*data, *map(locate, named_paths)], _remove_setting(request, "data.path")
    test = _parse_section(request.assignments, "split").get("test_path")
    if test and not request.test:
        request = replace(_remove_setting(request, "split.test_path"), test=Path(locate(test)))
    if edges := _parse_section(request.assignments).get("edges"):
        request = replace(_remove_setting(request, "data.edges"), edges=Path(locate(edges)))
    return data, request


def _resolve_files(data: list[str], request: Request) -> Request:
    """Return the request with the data files that these paths and globs match."""
    paths: dict[Path, Path] = {}
    for source in data:
        matches = match_files(source, Path()) if is_glob(source, Path()) else [Path(source)]
        if is_glob(source, Path()):
            excluded = [path.resolve() for path in (request.test, request.edges) if path]
            matches = [path for path in matches if path.resolve() not in excluded]
        if not matches:
            raise EtabliError(f"there is no file {source}.")
        for path in matches:
            if paths.setdefault(path.resolve(), path) is not path:
                raise WrongCallError(f"--data: {path} is given twice.")
    pattern = data[0] if len(data) == 1 and is_glob(data[0], Path()) else None
    return replace(request, data=list(paths.values()), pattern=pattern)


def _snapshot_database(
    folder: Path, data: list[str], query: str | None, request: Request, scratch: Path
) -> Request:
    """Save the query's rows to a snapshot in `scratch`, and return the request that uses it."""
    from etabli.data.tables import snapshots

    if len(data) > 1:
        raise WrongCallError("--data: give a database on its own. Add files to data/raw/ later.")
    if query is None:
        query, request = (
            _parse_section(request.assignments).get("query"),
            _remove_setting(request, "data.query"),
        )
    if not query:
        raise WrongCallError("--data: a database needs --query, such as 'SELECT * FROM customers'.")
    url, snapshot = snapshots.parse_database_url(data[0]), scratch / layout.SNAPSHOT.name
    stored_url = url
    # Make a SQLite path relative to the study, so that the two can be moved together.
    if file := snapshots.sqlite_file(url):
        stored_url = url.set(
            database=Path(os.path.relpath(file.resolve(), folder.resolve())).as_posix()
        )
    public_url, full_url = (
        snapshots.public_url(stored_url),
        stored_url.render_as_string(hide_password=False),
    )
    snapshots.take_snapshot(url, query, snapshot, public_url)
    request = replace(
        request, data=[snapshot], database_url=None if public_url == full_url else full_url
    )
    return _add_setting(request, "data.database", {"url": public_url, "query": query})
