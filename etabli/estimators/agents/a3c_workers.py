"""Two ways to run workers that update shared parameters: in a fixed order, or all at once."""

import itertools
import multiprocessing
import multiprocessing.connection
from collections.abc import Callable, Iterator
from typing import Any

from etabli.core.errors import EtabliError
from etabli.core.interrupts import block_interrupts
from etabli.estimators.agents.base import Episodes

# The number of steps in one update, and the episode's return if the episode ended.
Turn = tuple[int, float | None]
Work = Callable[[int], Iterator[Turn]]


def run_in_turn(work: Work, workers: int) -> Episodes:
    """Run the workers one update at a time in a fixed order, and yield the finished episodes."""
    yield from _track_episodes(
        map(next, itertools.cycle([work(worker) for worker in range(workers)]))
    )


def move_to_shared_memory(network: Any, optimizer: Any) -> None:
    """Move the network's weights and the optimiser's state to memory that processes share."""
    for parameter in network.share_memory().parameters():
        parameter.grad = parameter.new_zeros(parameter.shape)
    optimizer.step()  # With zero gradients, this only creates the optimiser's state.
    for state in optimizer.state.values():
        for tensor in state.values():
            tensor.share_memory_()


def run_in_parallel(work: Work, workers: int) -> Episodes:
    """Run each worker in its own forked process, and yield the finished episodes.

    No worker waits for another's update, so the order of updates differs from run to run.
    """
    if (
        "fork" not in multiprocessing.get_all_start_methods()
        or multiprocessing.current_process().daemon
    ):
        raise EtabliError(
            "asynchronous workers need forked processes, which this system or cluster does not "
            "allow. Set the hyperparameter asynchronous to false."
        )
    context = multiprocessing.get_context("fork")
    pipes, processes = [], []
    try:
        for worker in range(workers):
            parent_end, child_end = context.Pipe()
            pipes.append(parent_end)
            processes.append(
                context.Process(target=_send_updates, args=(work, worker, child_end, pipes))
            )
            # Interrupts stay blocked in the child for its whole life, because it is killed below.
            with block_interrupts():
                processes[-1].start()
            child_end.close()
        yield from _track_episodes(_receive_updates(pipes))
    finally:
        for process in processes:
            process.kill()
            process.join()


def _send_updates(work: Work, worker: int, pipe: Any, parents_ends: list[Any]) -> None:
    """Run one worker in a child process, and send each update's result to the parent.

    If the worker fails, its error is sent as a string.
    """
    # While the child holds these ends open, it cannot notice that its parent was killed.
    for end in parents_ends:
        end.close()
    try:
        for turn in work(worker):
            pipe.send(turn)
            pipe.recv()  # Waiting for a reply pauses the worker while a checkpoint is scored.
    except (EOFError, ConnectionError):
        return
    except Exception as error:
        pipe.send(f"{type(error).__name__}: {error}")


def _receive_updates(pipes: list[Any]) -> Iterator[Turn]:
    """Yield the workers' results as they arrive. Raise EtabliError if a worker sends an error."""
    while True:
        ready: Any = multiprocessing.connection.wait(pipes)
        for pipe in ready:
            if isinstance(turn := pipe.recv(), str):
                raise EtabliError(turn)
            pipe.send(None)
            yield turn


def _track_episodes(turns: Iterator[Turn]) -> Episodes:
    """Yield the total number of steps so far and the return, each time an episode ends."""
    total_steps = 0
    for steps, episode_return in turns:
        total_steps += steps
        if episode_return is not None:
            yield total_steps, episode_return
