"""Folds, trials and seeds on a Dask cluster, with the results of a local run."""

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
from etabli.core.custom_code import allow_custom_code, study_at_work
from etabli.core.errors import EtabliError, listing
from etabli.core.files import write_bytes
from etabli.core.fingerprints import files_in
from etabli.core.versions import computing_versions
from etabli.execution.local import Item, Result, Shared, Workers

SECONDS_TO_CONNECT, SECONDS_FOR_A_WORKER = 5, 15

# A fit sets seeds and thread limits for its whole process, so a worker's threads take turns.
_one_at_a_time = threading.Lock()


class DaskWorkers(Workers[Shared]):
    def __init__(self, shared: Shared, address: str) -> None:
        if not find_spec("distributed"):
            raise ClusterError(
                'compute.scheduler needs an extra. In the clone, run: pip install ".[cluster]"'
            )
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        with ExitStack() as stack, warnings.catch_warnings(action="ignore"):
            self.client = stack.enter_context(_connected(address))
            _check_workers(self.client, address)
            files = files_in((study := study_at_work()) / layout.CUSTOM)
            custom = {file.relative_to(study).as_posix(): file.read_bytes() for file in files}
            # A task and not scattered data, which would be lost with the workers that held it.
            parcel = _Parcel(pickle.dumps(shared, protocol=5), custom)
            self.parcel = self.client.submit(_as_it_is, parcel, pure=False)
            self.stack = stack.pop_all()

    def __exit__(self, *_: object) -> None:
        self.stack.close()

    def map(
        self, function: Callable[[Shared, Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError

        # Pickled here, or Dask would look inside the items for tasks of its own.
        orders = [pickle.dumps((function, item)) for item in items]
        futures = [self.client.submit(_call, self.parcel, one, pure=False) for one in orders]
        try:
            yield from (pickle.loads(future.result()) for future in futures)
        except KilledWorker:
            raise EtabliError(
                "it killed each worker that tried it, most often for lack of memory."
            ) from None
        except (FutureCancelledError, ConnectionError):
            raise EtabliError("compute.scheduler: the connection was lost.") from None


def _connected(address: str) -> Any:
    from distributed import Client

    try:
        return Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(
            f"compute.scheduler: no Dask scheduler answers at {address} ({error}). "
            "Start one, or remove the setting to train here."
        ) from None


class ClusterError(EtabliError):
    """The cluster's fault, which every other model would meet too."""


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, SECONDS_FOR_A_WORKER)
        reports = client.run(computing_versions, on_error="return")
    except TimeoutError:
        raise ClusterError(f"compute.scheduler: no worker has joined {address}.") from None
    ours = computing_versions()
    for worker, theirs in reports.items():
        if isinstance(theirs, ImportError):
            raise ClusterError(f"compute.scheduler: install Établi for the worker {worker}.")
        if isinstance(theirs, dict) and (
            other := [f"{n} {v}" for n, v in theirs.items() if ours.get(n, v) != v]
        ):
            raise ClusterError(
                f"compute.scheduler: the worker {worker} has other versions ({listing(other)}), "
                "which would give other results."
            )


@dataclass(eq=False)
class _Parcel:
    """All that the tasks share. A worker gets it once, and opens it once."""

    shared: bytes
    custom: dict[str, bytes]

    def __sizeof__(self) -> int:
        return len(self.shared) + sum(map(len, self.custom.values()))


_opened: tuple[_Parcel, Any, TemporaryDirectory[str]] | None = None


def _as_it_is(parcel: _Parcel) -> _Parcel:
    return parcel


def _call(parcel: _Parcel, order: bytes) -> bytes:
    global _opened
    with _one_at_a_time:
        if _opened is None or _opened[0] is not parcel:
            folder = TemporaryDirectory(prefix="etabli-")
            for name, content in parcel.custom.items():
                write_bytes(Path(folder.name, name), content)
            allow_custom_code(Path(folder.name))
            _opened = parcel, pickle.loads(parcel.shared), folder
        function, item = pickle.loads(order)
        return pickle.dumps(function(_opened[1], item), protocol=5)
