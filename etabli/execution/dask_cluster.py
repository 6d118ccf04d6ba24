"""Folds, trials and seeds run on a Dask cluster, with the same results as a local run."""

import logging
import pickle
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from etabli.core import layout
from etabli.core.custom_code import active_study, allow_custom_code
from etabli.core.errors import EtabliError, listing
from etabli.core.files import write_bytes
from etabli.core.fingerprints import files_in
from etabli.core.versions import computing_versions
from etabli.execution.local import Item, Result, Shared, Workers

SECONDS_TO_CONNECT, SECONDS_FOR_A_WORKER = 5, 15

# A fit sets seeds and thread limits for its whole process, so a worker runs one task at a time.
_one_at_a_time = threading.Lock()


class DaskWorkers(Workers[Shared]):
    """Workers on a Dask cluster. Each receives the shared data and the custom/ code once."""

    def __init__(self, shared: Shared, address: str) -> None:
        if not find_spec("distributed"):
            raise ClusterError(
                'compute.scheduler needs an extra. In the clone, run: pip install ".[cluster]"'
            )
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        with ExitStack() as stack, warnings.catch_warnings(action="ignore"):
            self.client = stack.enter_context(_connect(address))
            _check_workers(self.client, address)
            files = files_in((study := active_study()) / layout.CUSTOM)
            custom = {file.relative_to(study).as_posix(): file.read_bytes() for file in files}
            # The data is sent as a task, which Dask can run again. Scattered data would be lost if
            # the workers that held it died.
            parcel = _Parcel(pickle.dumps(shared, protocol=5), custom)
            self.parcel = self.client.submit(_return_parcel, parcel, pure=False)
            self.stack = stack.pop_all()

    def __exit__(self, *_: object) -> None:
        self.stack.close()

    def map(
        self, function: Callable[[Shared, Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """Run `function(shared, item)` on the cluster for each item, and yield results in order."""
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError

        # The items are pickled here, because Dask would otherwise search them for its own tasks.
        calls = [pickle.dumps((function, item)) for item in items]
        futures = [self.client.submit(_call, self.parcel, call, pure=False) for call in calls]
        try:
            yield from (pickle.loads(future.result()) for future in futures)
        except KilledWorker:
            raise EtabliError(
                "every Dask worker that ran this task died. The usual cause is a lack of memory. "
                "Give the workers more memory, or train a smaller model."
            ) from None
        except (FutureCancelledError, ConnectionError):
            raise EtabliError(
                "compute.scheduler: the connection was lost. Check that the Dask scheduler is "
                "running, and run again."
            ) from None


def _connect(address: str) -> Any:
    """Return a client for the scheduler at `address`. Raise ClusterError if none responds."""
    from distributed import Client

    try:
        return Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(
            f"compute.scheduler: no Dask scheduler answers at {address} ({error}). "
            "Start one, or remove the setting to train on this computer."
        ) from None


class ClusterError(EtabliError):
    """A problem with the cluster itself, which would stop every other model too."""


def _check_workers(client: Any, address: str) -> None:
    """Raise ClusterError if there is no worker, or if one lacks Établi or has other versions."""
    try:
        client.wait_for_workers(1, SECONDS_FOR_A_WORKER)
        reports = client.run(computing_versions, on_error="return")
    except TimeoutError:
        raise ClusterError(
            f"compute.scheduler: no worker has joined {address}. Start one with `dask worker`, "
            "or remove the setting to train on this computer."
        ) from None
    local_versions = computing_versions()
    for worker, worker_versions in reports.items():
        if isinstance(worker_versions, ImportError):
            raise ClusterError(
                f"compute.scheduler: the worker {worker} can't import Établi. Install Établi in "
                "that worker's environment."
            )
        if isinstance(worker_versions, dict) and (
            differences := [
                f"{name} {version}"
                for name, version in worker_versions.items()
                if local_versions.get(name, version) != version
            ]
        ):
            raise ClusterError(
                f"compute.scheduler: the worker {worker} has other versions "
                f"({listing(differences)}), which would give different results. Install the same "
                "versions as on this computer."
            )


@dataclass(eq=False)
class _Parcel:
    """The pickled data and the custom/ files that all the tasks share.

    A worker receives it once and unpacks it once.
    """

    shared: bytes
    custom: dict[str, bytes]

    def __sizeof__(self) -> int:
        return len(self.shared) + sum(map(len, self.custom.values()))


_opened: tuple[_Parcel, Any, TemporaryDirectory[str]] | None = None


def _return_parcel(parcel: _Parcel) -> _Parcel:
    """Return the parcel unchanged, so that it becomes the result of a Dask task."""
    return parcel


def _call(parcel: _Parcel, pickled_call: bytes) -> bytes:
    """Run one pickled (function, item) pair on a worker, and return the pickled result.

    The first call with a parcel writes its custom/ files to a temporary folder and unpickles its
    data.
    """
    global _opened
    with _one_at_a_time:
        if _opened is None or _opened[0] is not parcel:
            folder = TemporaryDirectory(prefix="etabli-")
            for name, content in parcel.custom.items():
                write_bytes(Path(folder.name, name), content)
            allow_custom_code(Path(folder.name))
            _opened = parcel, pickle.loads(parcel.shared), folder
        function, item = pickle.loads(pickled_call)
        return pickle.dumps(function(_opened[1], item), protocol=5)
