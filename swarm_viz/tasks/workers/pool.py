"""A pool of worker processes, each with its own copy of a resource such as a simulator."""

import pickle
import signal
import sys
import threading
import time
import warnings
import weakref
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import wait
from typing import Any, Self, TypeVar

from swarm_viz.tasks.objects import pickling
from swarm_viz.tasks.workers.child import HEARTBEAT
from swarm_viz.tasks.workers.process import MAX_WORKERS, Worker
from swarm_viz.tasks.workers.work_split import WorkSplit

Result = TypeVar("Result")
ATTEMPTS = 3
# A kill from outside says little about the task, so it takes more of those to give up on one.
ATTEMPTS_IF_KILLED = 12
_KILLED = (-getattr(signal, "SIGKILL", 9), -signal.SIGTERM)
# Added to a new worker's timeout, for its imports and its simulator.
START_UP_SECONDS = 30.0
# Before Python 3.13, Windows cannot wait for more than 63 pipes at once (cpython#89240).
_PIPES_PER_WAIT = 60 if sys.platform == "win32" else MAX_WORKERS


class WorkerError(RuntimeError):
    """Workers could not do a task, however often it was tried."""


class SchedulerLostError(WorkerError):
    """The connection to the Dask scheduler broke."""


class WorkerWarning(UserWarning):
    """A worker was lost and its work is done again. The result does not change."""


class RemoteTracebackError(Exception):
    """Carries the traceback of an exception that was raised in a worker."""


def _end_hung_workers(workers: list[Worker], closed: threading.Event) -> None:
    # A thread does this, since the parent itself may be stuck sending to a stopped worker.
    while not closed.wait(0.2):
        for worker in list(workers):
            deadline = worker.deadline
            if deadline is not None and time.monotonic() > deadline:
                worker.hung = True
                worker.kill()


def _answering(workers: list[Worker], block: bool) -> list[Worker]:
    """Return the workers that have sent something or died. With `block`, wait for one."""
    # Unlike `wait`, a pipe's own `poll` raises on Windows if its worker died (cpython#85180).
    pipes = [worker.connection for worker in workers]
    groups = [pipes[at : at + _PIPES_PER_WAIT] for at in range(0, len(pipes), _PIPES_PER_WAIT)]
    timeout = None if block and len(groups) == 1 else 0
    while not (ready := {pipe for group in groups for pipe in wait(group, timeout)}) and block:
        time.sleep(0.001)
    return [worker for worker in workers if worker.connection in ready]


def _close(workers: list[Worker], closed: threading.Event) -> None:
    closed.set()
    while workers:
        workers.pop().end()


class Pool:
    """Persistent worker processes that end with the pool, and never outlive their parent.

    A task must depend on its arguments alone: if its worker dies or hangs, another redoes it.

    Args:
        make_resource: Called once in each worker; its result is each task's first argument.
        n_workers: How many processes to start.
        timeout: Seconds without an answer or a `heartbeat` after which a worker counts as hung.
            None waits for ever.
    """

    def __init__(
        self, make_resource: Callable[[], Any], n_workers: int, timeout: float | None = None
    ) -> None:
        self._setup: bytes = pickling.dumps(make_resource)
        self._timeout = timeout
        self._workers: list[Worker] = []
        self._closed = threading.Event()
        self._finalizer = weakref.finalize(self, _close, self._workers, self._closed)
        self._workers.extend(Worker() for _ in range(n_workers))
        if timeout is not None:
            watch = (self._workers, self._closed)
            threading.Thread(target=_end_hung_workers, args=watch, daemon=True).start()

    def __len__(self) -> int:
        return len(self._workers)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the workers. Closing twice is harmless."""
        self._finalizer()

    def has_started(self) -> bool:
        """Whether every worker has finished starting up, or died. This does not wait."""
        for worker in self._workers:
            self._send_setup(worker)
        starting = [worker for worker in self._workers if not worker.has_started]
        for worker in _answering(starting, block=False):
            worker.has_started = True
        return all(worker.has_started for worker in self._workers)

    def map(
        self,
        function: Callable[..., Result],
        tasks: Sequence[Sequence[Any]],
        meanwhile: Callable[[dict[int, WorkSplit]], object] | None = None,
    ) -> list[Result]:
        """Return `function(resource, *task)` for each task, in order.

        `meanwhile` is called in this process once the first tasks are under way, with the
        `WorkSplit` on each by its index.
        """
        results = dict(self.as_completed(function, tasks, meanwhile))
        return [results[index] for index in range(len(tasks))]

    def as_completed(
        self,
        function: Callable[..., Result],
        tasks: Sequence[Sequence[Any]],
        meanwhile: Callable[[dict[int, WorkSplit]], object] | None = None,
    ) -> Generator[tuple[int, Result], None, None]:
        """Yield each task's index and result as it ends. A free worker takes the next task."""
        if self._closed.is_set():
            raise WorkerError("These workers have been closed; start new ones.")
        waiting = deque(range(len(tasks)))
        busy: dict[Worker, int] = {}
        losses: defaultdict[int, list[bool]] = defaultdict(list)
        try:
            while waiting or busy:
                for worker in self._workers:
                    if waiting and worker not in busy:
                        busy[worker] = waiting.popleft()
                        self._send(worker, function, tasks[busy[worker]])
                if meanwhile is not None:
                    meanwhile({index: worker.split for worker, index in busy.items()})
                    meanwhile = None
                for worker in _answering(list(busy), block=True):
                    try:
                        message = worker.connection.recv_bytes()
                    except (EOFError, OSError):
                        index = busy.pop(worker)
                        self._recover(worker, losses[index])
                        waiting.appendleft(index)
                        continue
                    worker.has_started = True
                    if message == HEARTBEAT:
                        self._set_deadline(worker)
                        continue
                    worker.deadline = None
                    index = busy.pop(worker)
                    result, remote_traceback = pickle.loads(message)
                    if remote_traceback is not None:
                        raise result from RemoteTracebackError(f"\n{remote_traceback}")
                    yield index, result
        finally:
            # Their late answers would be taken for those of the next tasks.
            for worker in busy:
                self._replace(worker)

    def _send(self, worker: Worker, function: Callable[..., Any], task: Sequence[Any]) -> None:
        message = pickling.dumps((function, task))
        self._set_deadline(worker, 0.0 if worker.has_started else START_UP_SECONDS)
        self._send_setup(worker)
        worker.split.clear()
        with suppress(OSError):  # A dead worker is noticed when its answer is read.
            worker.connection.send_bytes(message)

    def _send_setup(self, worker: Worker) -> None:
        if not worker.has_setup:
            worker.has_setup = True
            with suppress(OSError):
                worker.connection.send_bytes(self._setup)

    def _set_deadline(self, worker: Worker, allowance: float = 0.0) -> None:
        if self._timeout is not None:
            worker.deadline = time.monotonic() + self._timeout + allowance

    def _replace(self, worker: Worker) -> None:
        worker.end()
        if worker in self._workers:
            self._workers[self._workers.index(worker)] = Worker()

    def _recover(self, worker: Worker, losses: list[bool]) -> None:
        """Replace a lost worker. `losses` says of each loss of its task if it may be the cause."""
        self._replace(worker)
        losses.append(worker.hung or worker.process.exitcode not in _KILLED)
        if worker.hung:
            fate = f"gave no answer within worker_timeout={self._timeout:g} seconds"
        else:
            fate = f"died with exit code {worker.process.exitcode}"
        if sum(losses) >= ATTEMPTS or len(losses) >= ATTEMPTS_IF_KILLED:
            raise WorkerError(
                f"The same task was lost {len(losses)} times; its last worker {fate}. The "
                "simulator probably crashes or hangs on it. Run with workers=1 to debug it."
            )
        warnings.warn(
            f"Worker {worker.process.pid} {fate}; a new one redoes its work.",
            WorkerWarning,
            stacklevel=2,
        )
