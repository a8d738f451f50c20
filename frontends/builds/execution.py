"""Runs tasks in this process, in child processes, or on the caller's executor."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, as_completed
from typing import TypeAlias

from .tasks import ForkedWorkerError, Outcome, Task, failure, run_batch, run_task

Report: TypeAlias = Callable[[int, Outcome], None]
"""Takes the position and the outcome of each task, as it ends."""

_BATCH = 16
_CHARACTERS_PER_SHADER = 500
"""The fixed cost of a compile, as the length of a source that takes as long."""
_CHARACTERS_PER_WORKER = 60_000
"""Less work than this does not repay starting a process."""
_IDLE_SECONDS = 10
"""After this a worker exits, so that none outlives a build that was killed."""


def execute(tasks: Sequence[Task], executor: Executor | None, workers: int | None, report: Report) -> None:
    everything = range(len(tasks))
    if executor is not None:
        for position, error in _submit(executor, tasks, everything, _batch_size(len(tasks), 16), report).items():
            report(position, failure(tasks[position], f"the executor failed: {type(error).__name__}: {error}"))
        return
    workers = min(workers or _worthwhile_workers(tasks), len(tasks))
    if workers <= 1:
        for position, task in enumerate(tasks):
            report(position, run_task(task))
        return
    lost = _in_children(tasks, everything, workers, _batch_size(len(tasks), workers), report)
    # A worker that dies takes the pool with it. One worker goes in order, so the first task that it loses is to blame.
    while lost := _in_children(tasks, lost, 1, 1, report):
        report(lost[0], failure(tasks[lost[0]], "the process that compiled this died, perhaps for lack of memory"))
        lost = _in_children(tasks, lost[1:], workers, 1, report)


def _batch_size(tasks: int, workers: int) -> int:
    """Small enough to share out evenly."""
    return max(1, min(_BATCH, tasks // (workers * 4)))


def _worthwhile_workers(tasks: Sequence[Task]) -> int:
    work = sum((len(task.source) + _CHARACTERS_PER_SHADER) * len(task.targets) for task in tasks)
    if len(tasks) < 2 or work < 2 * _CHARACTERS_PER_WORKER:
        return 1
    import loky  # type: ignore[import-untyped]

    return min(int(loky.cpu_count()), work // _CHARACTERS_PER_WORKER)


def _in_children(tasks: Sequence[Task], positions: Sequence[int], workers: int, size: int, report: Report) -> list[int]:
    """Gives the positions of the tasks that were lost. loky starts fresh interpreters, and needs no main guard."""
    if not positions:
        return []
    import loky

    pool = loky.ProcessPoolExecutor(workers, timeout=_IDLE_SECONDS, initializer=_ignore_interrupts)
    try:
        lost = sorted(_submit(pool, tasks, positions, size, report))
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    pool.shutdown()
    return lost


def _ignore_interrupts() -> None:
    """Ctrl-C reaches the whole process group, and only the parent should answer it."""
    import signal

    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _submit(
    executor: Executor, tasks: Sequence[Task], positions: Sequence[int], size: int, report: Report
) -> dict[int, BaseException]:
    """Reports the tasks that end, and gives the reason for each of the others."""
    batches: dict[Future[list[Outcome]], Sequence[int]] = {}
    lost: dict[int, BaseException] = {}
    try:
        for start in range(0, len(positions), size):
            batch = positions[start : start + size]
            try:
                batches[executor.submit(run_batch, [tasks[at] for at in batch], os.getpid())] = batch
            except BrokenExecutor as broken:
                lost |= dict.fromkeys(batch, broken)
        for future in as_completed(batches):
            try:
                outcomes = future.result()
            except ForkedWorkerError:
                raise
            except Exception as error:
                lost |= dict.fromkeys(batches[future], error)
                continue
            for position, outcome in zip(batches[future], outcomes, strict=True):
                report(position, outcome)
    except BaseException:
        for future in batches:
            future.cancel()
        raise
    return lost
