"""The HTTP routes of a server, with its guards: the token, the host and the size of a body."""

import asyncio
import hmac
import json
import signal
import socket
import traceback
from contextlib import suppress
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from etabli.core.errors import EtabliError
from etabli.core.files import to_json_types
from etabli.core.terminal import say
from etabli.prediction.serving.desk import Desk
from etabli.prediction.serving.options import is_loopback
from etabli.prediction.serving.refusals import RequestError, make_fault

JSON, CSV = "application/json", "text/csv"


def _respond(content: Any, status: int = 200, headers: Any = None) -> Response:
    """Return a JSON response, in which NaN is null."""
    return Response(json.dumps(to_json_types(content), default=str), status, headers, JSON)


def _admit(request: Request, token: str | None) -> None:
    """Refuse a request with no valid token or, if there is no token, one for another host.

    The check of the host keeps a web page from reaching this machine under its own name.
    """
    if token:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        is_right = hmac.compare_digest(given.strip().encode("latin-1"), token.encode())
        if scheme.lower() != "bearer" or not is_right:
            raise RequestError("Send the header Authorization: Bearer TOKEN.", 401)
    elif not is_loopback(request.url.hostname or ""):
        raise RequestError("Without a token, the server answers only as localhost.", 403)


async def _read_body(request: Request, most_mb: float) -> bytes:
    """Return the body. One that is too large is refused without reading the rest of it."""
    too_large = RequestError(f"The body is over the limit of {most_mb:g} MB.", 413)
    if int(request.headers.get("content-length", 0)) > most_mb * 1e6:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most_mb * 1e6:
            raise too_large
    return bytes(body)


def create_app(desk: Desk) -> FastAPI:
    """Return the application that answers with the desk's model."""
    app = FastAPI(openapi_url=None)  # the document follows the model, so it is not FastAPI's own

    @app.exception_handler(RequestError)
    async def refuse(_: Request, error: RequestError) -> Response:
        headers = {"WWW-Authenticate": "Bearer"} if error.status == 401 else None
        return _respond({"errors": error.faults}, error.status, headers)

    @app.exception_handler(HTTPException)
    async def refuse_route(_: Request, error: HTTPException) -> Response:
        return _respond({"errors": [make_fault(error.detail)]}, error.status_code, error.headers)

    @app.get("/health")
    async def health(request: Request) -> Response:
        _admit(request, desk.token)
        return _respond(desk.health())

    @app.get("/openapi.json")
    async def contract(request: Request) -> Response:
        _admit(request, desk.token)
        return _respond(desk.served.api)

    @app.get("/docs")
    async def page(request: Request) -> Response:
        _admit(request, desk.token)
        return get_swagger_ui_html(openapi_url="openapi.json", title="Établi")

    @app.post("/predict")
    @app.post("/forecast")
    @app.post("/recommend")
    async def answer(request: Request) -> Response:
        _admit(request, desk.token)
        media_type = request.headers.get("content-type", JSON).partition(";")[0].strip().lower()
        if media_type not in (JSON, CSV):
            raise RequestError(f"Send {JSON} or {CSV} as the Content-Type.", 415)
        try:
            body = await _read_body(request, desk.options.max_mb)
            queued = desk.submit(
                request.scope["path"], body, media_type == CSV, request.query_params
            )
            return _respond(await asyncio.wrap_future(queued))
        except RequestError:
            raise
        except ClientDisconnect:
            raise RequestError("The body ended early.", 400) from None
        except Exception as error:  # Its message may quote a row, so only its place is logged.
            say("".join([*traceback.format_tb(error.__traceback__), type(error).__name__]))
            raise RequestError("The model failed. The server's log says where.", 500) from None

    return app


def run(desk: Desk) -> None:
    """Serve until the process is interrupted."""
    host, port = desk.options.host, desk.options.port
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise EtabliError(
            f"can't listen on port {port} of {host}: {error.strerror}. Choose another --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    served = desk.served
    say(f"Serving {served.stored.title} at {address}{served.route}. Ctrl-C stops it.")
    config = uvicorn.Config(create_app(desk), log_level="warning", access_log=False, ws="none")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that scratch files are removed
    with listener, suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
