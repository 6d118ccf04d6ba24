"""`etabli serve` on Adult: its latency against MLflow's server, its throughput and its memory.

With the argument `memory`, it sends 100,000 requests to a server of a linear model instead.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import psutil

import etabli
from benchmarks.adult import adult
from benchmarks.measuring import cli, init, print_row

BIN = Path(sys.executable).parent
ROWS, SECONDS, REQUESTS = 200, 8, 100_000
Answer = tuple[int, float, int, Any]  # the row's number, the seconds, the status and the body


@contextmanager
def server(study: Path, *words: str) -> Iterator[tuple[int, int]]:
    """Start a server in the study, and yield its port and its process id once it answers."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    variables = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    variables["MLFLOW_TRACKING_URI"] = f"sqlite:///{study}/mlflow.db"
    process = subprocess.Popen(
        [*words, f"--port={port}"],
        cwd=study,
        env=os.environ | variables,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        while not _is_up(port):
            if process.poll() is not None:
                sys.exit(f"{words[0]} ended before it served.")
            time.sleep(0.2)
        yield port, process.pid
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _is_up(port: int) -> bool:
    """Return whether the server on this port answers."""
    with suppress(OSError):
        (link := HTTPConnection("127.0.0.1", port)).request("GET", "/health")
        return link.getresponse().status == 200
    return False


def ask(port: int, rows: list[Any], route: str = "/predict", key: str = "rows") -> Iterator[Answer]:
    """Send one row after another over one connection, for as long as answers are taken."""
    link = HTTPConnection("127.0.0.1", port)
    for number, body in cycle(enumerate(json.dumps({key: [row]}).encode() for row in rows)):
        start = time.perf_counter()
        link.request("POST", route, body, {"Content-Type": "application/json"})
        content = (reply := link.getresponse()).read()
        yield number, time.perf_counter() - start, reply.status, json.loads(content)


@contextmanager
def load(port: int, rows: list[Any], clients: int) -> Iterator[list[Answer]]:
    """Keep this many clients asking during the block, and yield the list of their answers."""
    answers: list[Answer] = []
    stop = threading.Event()

    def keep_asking() -> None:
        """Collect answers until the block ends."""
        for answer in ask(port, rows):
            answers.append(answer)
            if stop.is_set():
                return

    with ThreadPoolExecutor(clients) as pool:
        futures = [pool.submit(keep_asking) for _ in range(clients)]
        try:
            yield answers
        finally:
            stop.set()
    for future in futures:
        future.result()


def compare_latency(study: Path, port: int, rows: list[Any]) -> None:
    """Print the median latency of both servers, which are asked in turn."""
    words = "models", "serve", "-m", "models:/adult@champion", "--env-manager=local"
    with server(study, "mlflow", *words) as (their_port, _):
        theirs = ask(their_port, rows, "/invocations", "dataframe_records")
        pairs = list(islice(zip(ask(port, rows), theirs, strict=True), ROWS))
    if any(status != 200 for pair in pairs for _, _, status, _ in pair):
        sys.exit("A server refused a row.")
    ours, mlflow = (1000 * median(pair[side][1] for pair in pairs) for side in (0, 1))
    print_row("etabli serve, ms", "MLflow, ms", "Ratio")
    print_row(f"{ours:.1f}", f"{mlflow:.1f}", f"{ours / mlflow:.2f}")


def change_under_load(study: Path, port: int, rows: list[Any]) -> None:
    """Promote and roll back beside 64 clients, and count the failed and the wrong answers."""
    with load(port, rows, 64) as answers:
        for version, words in {
            "2": ("promote", "--model=logistic_regression", "--force"),
            "1": ("rollback",),
        }.items():
            cli(study, *words)
            while answers[-1][3].get("model", {}).get("version") != version:
                time.sleep(0.1)
    names = Counter(body["model"]["name"] for _, _, status, body in answers if status == 200)
    table = adult("test")[:ROWS]
    expected = {name: etabli.load(study, name).predict_proba(table)[:, 1] for name in names}
    wrong = sum(
        abs(body["predictions"][0]["probability_>50K"] - expected[body["model"]["name"]][row])
        > 1e-6
        for row, _, status, body in answers
        if status == 200
    )
    print_row("Answers by model", "Failed", "Not from the model that they name")
    print_row(dict(names), len(answers) - names.total(), wrong)


def measure_speed(study: Path, rows: list[Any]) -> None:
    """Print the latency, the throughput, and what a change of champion does to requests."""
    with server(study, "etabli", "serve") as (port, _):
        compare_latency(study, port, rows)
        print_row("Clients", "Requests a second", "Median, ms")
        for clients in (1, 8, 64):
            start = time.perf_counter()
            with load(port, rows, clients) as answers:
                time.sleep(SECONDS)
            rate = len(answers) / (time.perf_counter() - start)
            print_row(clients, round(rate), round(1000 * median(one[1] for one in answers)))
        change_under_load(study, port, rows)


def measure_memory(study: Path, rows: list[Any]) -> None:
    """Print the server's resident memory as the requests add up."""
    print_row("Requests", "MB")
    with server(study, "etabli", "serve") as (port, pid):
        for count, (_, _, status, _) in enumerate(islice(ask(port, rows), REQUESTS), 1):
            if status != 200:
                sys.exit("The server refused a row.")
            if count == 1_000 or count % 20_000 == 0:
                print_row(count, f"{psutil.Process(pid).memory_info().rss / 1e6:.1f}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        is_memory = sys.argv[1:] == ["memory"]
        adult("data").to_csv(file := Path(scratch, "adult.csv"), index=False)
        options = ["--data", file, "--target", "income"]
        folder = init(
            Path(scratch, "adult"), *options, *["--models=logistic_regression"] * is_memory
        )
        cli(folder, "run")
        cli(folder, "promote")
        print("The model:", (model := etabli.load(folder)).name, model.stored.members)
        new_rows = adult("test").drop(columns="income").to_dict("records")
        measure_memory(folder, new_rows) if is_memory else measure_speed(folder, new_rows[:ROWS])
