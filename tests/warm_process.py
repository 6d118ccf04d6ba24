"""Runs the `etabli` command in a fork of a process that has imported the large libraries.

A new interpreter spends most of a small command's time on imports. A fork still has its own
folder, environment, output and exit status, so no command sees what another did.
"""

import atexit
import gc
import json
import os
import subprocess
import sys
import tempfile
import traceback
from functools import cache
from importlib import import_module
from pathlib import Path

PRELOADED = (
    *("dvc.cli", "dvc.repo", "dvc.repo.reproduce", "duckdb", "pyarrow.dataset", "lightgbm"),
    *("sklearn.ensemble", "torch", "mlflow.pyfunc", "mlflow.store.tracking.sqlalchemy_store"),
    *("etabli.cli.commands", "etabli.report.page", "etabli.tracking.runs"),
)


def run_command(words, folder, environment):
    """Return the exit status of `etabli WORDS`, and all that it printed."""
    server = _server()
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as output:
        print(json.dumps([words, str(folder), environment, output.name]), file=server.stdin)
        server.stdin.flush()
        return int(server.stdout.readline()), output.read()


@cache
def _server():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    server = subprocess.Popen([sys.executable, "-P", __file__], text=True, **pipes)
    atexit.register(server.communicate)
    return server


def _serve():
    for module in PRELOADED:
        import_module(module)
    gc.freeze()
    for request in sys.stdin:
        if not (child := os.fork()):
            os._exit(_command(*json.loads(request)))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def _command(words, folder, environment, output):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(output, os.O_WRONLY | os.O_APPEND), 1)
    os.dup2(1, 2)
    sys.argv = [str(Path(sys.executable).with_name("etabli")), *words]
    try:
        sys.modules["etabli.cli.commands"].main()
    except SystemExit as stop:
        return stop.code or 0
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 0


if __name__ == "__main__":
    _serve()
