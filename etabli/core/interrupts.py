"""Ctrl-C reaches a run's every process, and one that is just starting would print a traceback."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

CAN_HOLD = hasattr(signal, "pthread_sigmask")  # not on Windows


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
