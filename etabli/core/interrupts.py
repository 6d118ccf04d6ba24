"""Signal handling for child processes.

Ctrl-C reaches every process of a run, and a process that is still starting would print a traceback.
"""

import ctypes
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

CAN_HOLD = hasattr(signal, "pthread_sigmask")  # not on Windows
PR_SET_PDEATHSIG = 1


@contextmanager
def block_interrupts() -> Iterator[None]:
    """Block Ctrl-C inside the block.

    A process that is started inside it gets no Ctrl-C until it unblocks the signal itself.
    """
    try:
        if CAN_HOLD:
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        yield
    finally:
        accept_interrupts()


def accept_interrupts() -> None:
    """Unblock Ctrl-C in this process."""
    if CAN_HOLD:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])


def die_with_parent() -> None:
    """Ask Linux to kill this process when its parent ends. Do nothing on other systems."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
