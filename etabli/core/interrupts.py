"""Ctrl-C reaches a run's every process, and one that is just starting would print a traceback."""

import ctypes
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

CAN_HOLD = hasattr(signal, "pthread_sigmask")  # not on Windows
PR_SET_PDEATHSIG = 1


@contextmanager
def interrupts_held() -> Iterator[None]:
    """A process started in here gets no Ctrl-C until it calls `accept_interrupts`."""
    try:
        if CAN_HOLD:
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        yield
    finally:
        accept_interrupts()


def accept_interrupts() -> None:
    if CAN_HOLD:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])


def die_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
