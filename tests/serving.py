"""Real servers for the tests, on loopback."""

import json
import threading
import time
from contextlib import contextmanager

import httpx2 as httpx
import uvicorn

from etabli.prediction.serving.app import create_app
from etabli.prediction.serving.desk import Desk
from etabli.prediction.serving.options import Options
from tests.support import free_port
from tests.support import serving as running


def wait_for(condition, seconds=90):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "it did not happen in time"
        time.sleep(0.05)


def _client(port):
    return httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)


@contextmanager
def serving(model, **options):
    """Serve a loaded model from a thread of this process."""
    desk, port = Desk(Options(**options)), free_port()
    desk.load(lambda: model)
    server = uvicorn.Server(uvicorn.Config(create_app(desk), port=port, log_config=None, ws="none"))
    (thread := threading.Thread(target=server.run)).start()
    try:
        wait_for(lambda: server.started)
        with _client(port) as client:
            yield client
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def serving_command(*words, cwd):
    """Run a command that serves, and give a client and the file with the command's output."""
    port = free_port()
    with running(*words, f"--port={port}", cwd=cwd, port=port) as log, _client(port) as client:
        yield client, log


ODD_CELLS = [
    None,
    "",
    "zq ü\x00",
    "\ud800",
    "../../params.yaml",
    True,
    -1e308,
    10**400,
    "9999-99-99",
]
ODD_CELLS += [[], [[1], 2], [[None, "a"]], {}, {"nodes": 1}, "AAAA"]


def assert_nothing_crashes(client, route, row):
    """Put odd values in the last columns of a good row, and in all of them at once."""
    changes = [{name: cell} for name in list(row)[-5:] for cell in ODD_CELLS]
    changes += [dict.fromkeys(row, cell) for cell in ODD_CELLS]
    bodies = [[{}], *([row | change] for change in changes)]
    bodies += [[row, row | change] for change in changes[-len(ODD_CELLS) :]]
    statuses = [
        client.post(route, content=json.dumps({"rows": rows})).status_code for rows in bodies
    ]
    assert [rows for rows, status in zip(bodies, statuses, strict=True) if status >= 500] == []
