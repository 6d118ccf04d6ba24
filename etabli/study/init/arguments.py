"""From the arguments of `init`, as the command or Python gives them, to a study."""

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
from etabli.settings.data_files import is_glob, matching
from etabli.settings.declarations import TASKS
from etabli.settings.loader import assign
from etabli.study.files.params_file import flow
from etabli.study.init.ci_files import SERVICES
from etabli.study.init.examples import EXAMPLES
from etabli.study.init.request import Request

URL = re.compile(r"[A-Za-z][\w+]+://")


def init_study(
    folder: Path, data: list[str], query: str | None, example: str | None, request: Request
) -> None:
    """`data` holds paths, globs or a database's URL, and takes the place of the request's."""
    data, request = _with_named_files(folder, data, request)
    request = _with_public_store(request)
    stated = _stated(request.assignments)
    _check(data, example, request, stated)
    from etabli.study.init.creation import create_example, create_study

    if example:
        create_example(folder, EXAMPLES[example], _setting(request, "data.query", query))
        return
    with TemporaryDirectory() as scratch:
        if database := stated.get("database"):
            data, query = [str(database.get("url"))], database.get("query")
        if any(map(URL.match, data)):
            request = _from_database(folder, data, query, request, Path(scratch))
        else:
            if query or stated.get("query"):  # a folder's files are the tables
                data = [f"{glob.escape(one)}/*" if Path(one).is_dir() else one for one in data]
            request = _setting(_from_files(data, request), "data.query", query)
        create_study(folder, request)


def _stated(assignments: list[str], section: str = "data") -> dict[str, Any]:
    params: dict[str, Any] = {}
    for assignment in assignments:
        if "=" not in assignment:
            raise WrongCallError(f"--set: write KEY=VALUE, not {assignment!r}.")
        assign(params, assignment)
    return dict(params[section]) if isinstance(params.get(section), dict) else {}


def _setting(request: Request, key: str, value: Any) -> Request:
    if value is None:
        return request
    return replace(request, assignments=[*request.assignments, f"{key}={flow(value)}"])


def _without(request: Request, key: str) -> Request:
    kept = [one for one in request.assignments if one.partition("=")[0] != key]
    return replace(request, assignments=kept)


def _with_public_store(request: Request) -> Request:
    """Take the password out of tracking.uri, since params.yaml is committed."""
    uri = _stated(request.assignments, "tracking").get("uri")
    if not isinstance(uri, str) or not secrets_in(uri):
        return request
    return _setting(replace(request, store_uri=uri), "tracking.uri", without_secrets(uri))


def _check(data: list[str], example: str | None, request: Request, stated: dict[str, Any]) -> None:
    if (data and example) or not (data or example or stated.keys() & {"environment", "database"}):
        raise WrongCallError(
            "give either --data PATH or --example NAME, or --set data.environment=ID."
        )
    if stated.get("database") and (data or not isinstance(stated["database"], dict)):
        raise WrongCallError("give a database as --data URL --query SQL.")
    for option, value, valid in (
        ("--example", example, EXAMPLES),
        ("--task", request.task, TASKS),
        ("--ci", request.ci, SERVICES),
    ):
        if value and value not in valid:
            raise WrongCallError(f"{option}: {choices(value, valid)}")


def _with_named_files(folder: Path, data: list[str], request: Request) -> tuple[list[str], Request]:
    """A file that --set names is taken as --data or --test would take it."""

    def found(path: object) -> str:
        return str(folder / str(path) if matching(str(path), folder) else path)

    def is_placed(path: object) -> bool:
        return bool(data) and Path(str(path)).is_relative_to(layout.RAW)

    named = _stated(request.assignments).get("path") or []
    named = named if isinstance(named, list) else [named]
    if named and not all(map(is_placed, named)):
        data, request = [*data, *map(found, named)], _without(request, "data.path")
    test = _stated(request.assignments, "split").get("test_path")
    if test and not request.test:
        request = replace(_without(request, "split.test_path"), test=Path(found(test)))
    if edges := _stated(request.assignments).get("edges"):
        request = replace(_without(request, "data.edges"), edges=Path(found(edges)))
    return data, request


def _from_files(data: list[str], request: Request) -> Request:
    paths: dict[Path, Path] = {}
    for one in data:
        found = matching(one, Path()) if is_glob(one, Path()) else [Path(one)]
        if is_glob(one, Path()):
            apart = [path.resolve() for path in (request.test, request.edges) if path]
            found = [path for path in found if path.resolve() not in apart]
        if not found:
            raise EtabliError(f"there is no file {one}.")
        for path in found:
            if paths.setdefault(path.resolve(), path) is not path:
                raise WrongCallError(f"--data: {path} is given twice.")
    pattern = data[0] if len(data) == 1 and is_glob(data[0], Path()) else None
    return replace(request, data=list(paths.values()), pattern=pattern)


def _from_database(
    folder: Path, data: list[str], query: str | None, request: Request, scratch: Path
) -> Request:
    from etabli.data.tables import snapshots

    if len(data) > 1:
        raise WrongCallError("--data: give a database on its own. Add files to data/raw/ later.")
    if query is None:
        query, request = _stated(request.assignments).get("query"), _without(request, "data.query")
    if not query:
        raise WrongCallError("--data: a database needs --query, such as 'SELECT * FROM customers'.")
    url, snapshot = snapshots.parsed_url(data[0]), scratch / layout.SNAPSHOT.name
    stated = url
    if file := snapshots.sqlite_file(url):  # from the study, so that the two can move together
        stated = url.set(
            database=Path(os.path.relpath(file.resolve(), folder.resolve())).as_posix()
        )
    public, whole = snapshots.public_url(stated), stated.render_as_string(hide_password=False)
    snapshots.take_snapshot(url, query, snapshot, public)
    request = replace(request, data=[snapshot], database_url=None if public == whole else whole)
    return _setting(request, "data.database", {"url": public, "query": query})
