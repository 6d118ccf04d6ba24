"""Two ways to run workers that update shared parameters: in a fixed order, or all at once."""

import itertools
import multiprocessing
import multiprocessing.connection
from collections.abc import Callable, Iterator
from typing import Any

from etabli.core.errors import EtabliError
from etabli.core.interrupts import interrupts_held
from etabli.estimators.agents.base import Episodes

Turn = tuple[int, float | None]  # the steps of one update, and the return if an episode ended
Work = Callable[[int], Iterator[Turn]]


def in_turn(work: Work, workers: int) -> Episodes:
    yield from _episodes(map(next, itertools.cycle([work(one) for one in range(workers)])))


def share(network: Any, optimizer: Any) -> None:
    """Put the parameters, and the optimiser's running means, where all processes see them."""
    for parameter in network.share_memory().parameters():
        parameter.grad = parameter.new_zeros(parameter.shape)
    optimizer.step()  # it moves nothing, and makes the state
    for state in optimizer.state.values():
        for tensor in state.values():
            tensor.share_memory_()


def racing(work: Work, workers: int) -> Episodes:
    """No worker waits for another's update, so the order of updates differs from run to run."""
    if (
        "fork" not in multiprocessing.get_all_start_methods()
        or multiprocessing.current_process().daemon
    ):
        raise EtabliError("asynchronous workers are forked, which this system or cluster forbids.")
    context = multiprocessing.get_context("fork")
    links, processes = [], []
    try:
        for worker in range(workers):
            ours, theirs = context.Pipe()
            links.append(ours)
            processes.append(context.Process(target=_report, args=(work, worker, theirs, links)))
            with interrupts_held():  # for good: it is killed below
                processes[-1].start()
            theirs.close()
        yield from _episodes(_reports(links))
    finally:
        for process in processes:
            process.kill()
            process.join()


def _report(work: Work, worker: int, link: Any, parents_ends: list[Any]) -> None:
    for end in parents_ends:  # or a parent that is killed would go unnoticed
        end.close()
    try:
        for turn in work(worker):
            link.send(turn)
            link.recv()  # so that it rests while a checkpoint is played
    except (EOFError, ConnectionError):
        return
    except Exception as error:
        link.send(f"{type(error).__name__}: {error}")


def _reports(links: list[Any]) -> Iterator[Turn]:
    while True:
        ready: Any = multiprocessing.connection.wait(links)
        for link in ready:
            if isinstance(turn := link.recv(), str):
                raise EtabliError(turn)
            link.send(None)
            yield turn


def _episodes(turns: Iterator[Turn]) -> Episodes:
    done = 0
    for steps, total in turns:
        done += steps
        if total is not None:
            yield done, total
