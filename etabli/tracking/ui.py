"""`etabli ui`: MLflow's web interface, served on 127.0.0.1."""

import os
import socket
import sys
from importlib.metadata import entry_points
from pathlib import Path

from etabli.core.errors import EtabliError
from etabli.core.urls import without_secrets
from etabli.settings.sections import Tracking
from etabli.tracking.first_page import link_to_runs
from etabli.tracking.internals import is_known_mlflow
from etabli.tracking.standing import CURRENT
from etabli.tracking.store import open_store

HOST, APP = "127.0.0.1", "etabli"  # the second is the entry point of ui_app.py


def serve(tracking: Tracking, study: Path, port: int) -> None:
    """Print the link to the study's runs, and replace this process with MLflow's interface.

    If the runs are on a tracking server, only print the link to it.
    """
    with open_store(tracking, study) as store:
        page = link_to_runs(store.experiment_id, bool(store.runs(CURRENT)))
    if store.uri.startswith("http"):
        print(f"This study's runs are on a server: {without_secrets(store.uri).rstrip('/')}{page}")
        return
    with socket.socket() as probe:
        if probe.connect_ex((HOST, port)) == 0:
            raise EtabliError(f"port {port} is taken. Choose another with --port.")
    print(f"Compare the runs at http://{HOST}:{port}{page}", flush=True)
    print("The page opens in a few seconds. Ctrl-C stops it.", flush=True)
    command = [sys.executable, "-P", "-m", "mlflow", "ui"]
    options = ["--host", HOST, "--port", str(port), "--workers", "1"]
    if is_known_mlflow() and entry_points(group="mlflow.app", name=APP):
        options += ["--app-name", APP]
    quiet = ["--uvicorn-opts", "--log-level warning"]
    # Turn off MLflow's job runner, which is not needed and would use gigabytes of memory.
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    # The URI may hold a password, and any user can read a command line, so pass it as a variable.
    environment["MLFLOW_BACKEND_STORE_URI"] = store.address
    os.execve(sys.executable, command + options + quiet, environment)
