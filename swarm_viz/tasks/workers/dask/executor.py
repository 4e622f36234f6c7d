"""Coarse tasks on a Dask cluster. Dask schedules and retries them; this names what goes wrong."""

import math
import pickle
import queue
import time
import uuid
import warnings
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, wait
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from distributed import Client, KilledWorker

from swarm_viz import compat
from swarm_viz.tasks.objects import pickling
from swarm_viz.tasks.workers.dask.task import Job, do_task, software_in_use
from swarm_viz.tasks.workers.pool import (
    ATTEMPTS,
    START_UP_SECONDS,
    SchedulerLostError,
    WorkerError,
    WorkerWarning,
)

Result = TypeVar("Result")

# Dask gives a task up after its fourth dead worker, which a burst of outside kills can reach.
_SUBMISSIONS = 2
_SECONDS_PER_LOOK = 0.5
_SECONDS_TO_CONNECT = 10
# Workers of a large cluster send a heartbeat only every five seconds.
_LEAST_SILENCE_SECONDS = 8.0


class DaskExecutor:
    """An `Executor` on a Dask cluster.

    Args:
        client: A client, which stays open; or a scheduler's address.
        setup: A pickled function that makes a worker's resource.
        games: The ROMs that workers must have.
        timeout: Seconds after which a silent worker is restarted, or an empty cluster given up.
    """

    def __init__(self, client: Any, setup: bytes, games: list[str], timeout: float | None) -> None:
        self._owns_client = isinstance(client, str)
        self._client: Any = _connect(client) if self._owns_client else client
        self._address = getattr(self._client.scheduler, "address", "a closed client")
        self._job = Job(f"swarm_viz-{uuid.uuid4().hex}", games, software_in_use(games), timeout)
        self._setup = setup
        self._submitted = 0
        self._heartbeats: dict[str, tuple[float, float]] = {}  # Its stamp, and when we saw that.
        self._restarted: set[str] = set()
        self._mourned: set[str] = set()
        self._known: set[str] = set()
        self._staffed_at = time.monotonic()
        self._looked_at = -math.inf
        self._is_idle = self._has_complained = False

    def close(self) -> None:
        """Report the last deaths, and close the client if it was opened here."""
        try:
            if self._is_idle:  # After a failure the scheduler may not answer.
                with suppress(SchedulerLostError):
                    self._read_events(deaths=True)
        finally:
            if self._owns_client:
                self._client.close()

    def as_completed(
        self, function: Callable[..., Result], tasks: Sequence[Sequence[Any]]
    ) -> Generator[tuple[int, Result], None, None]:
        """Yield each task's index and result as it ends. Closing this cancels the rest."""
        ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        pending: dict[Any, int] = {}
        given_up: Counter[int] = Counter()
        restarts_before = len(self._restarted)
        self._staffed_at = time.monotonic()
        self._is_idle = False

        def submit(index: int, with_setup: bool) -> None:
            self._submitted += 1
            # Pickled here, so that a worker is checked before it loads anything.
            task = pickling.dumps((function, tasks[index]))
            key = f"{self._job.name}-{self._submitted}"
            setup = self._setup if with_setup else None
            with self._connected():
                future = self._client.submit(do_task, self._job, setup, task, key=key)
            pending[future] = index
            future.add_done_callback(ended.put)

        try:
            is_first_batch = self._submitted == 0
            for index in range(len(tasks)):
                submit(index, with_setup=is_first_batch)
            while pending:
                if time.monotonic() - self._looked_at > _SECONDS_PER_LOOK:
                    self._look_after_workers()
                    if len(self._restarted) - restarts_before >= ATTEMPTS * len(pending):
                        raise _keeps_failing(f"Workers {self._hung} again and again")
                try:
                    future = ended.get(timeout=_SECONDS_PER_LOOK)
                    answer = self._answer(future)
                except queue.Empty:
                    continue
                except KilledWorker as error:
                    answer = None
                    given_up[pending[future]] += 1
                    if given_up[pending[future]] >= _SUBMISSIONS:
                        deaths = _SUBMISSIONS * (error.allowed_failures + 1)
                        raise _keeps_failing(f"{deaths} workers died on the same task") from error
                if isinstance(answer, _LostWithWorker):
                    future.add_done_callback(ended.put)
                elif answer is None:
                    submit(pending.pop(future), with_setup=True)
                else:
                    restarts_before = len(self._restarted)
                    yield pending.pop(future), pickle.loads(answer)
            self._is_idle = True
        finally:
            for future in pending:
                future.release()  # Dask cancels what nobody holds, and this cannot block.

    @property
    def _hung(self) -> str:
        return f"gave no answer within worker_timeout={self._job.timeout:g} seconds"

    @property
    def _patience(self) -> float | None:
        return None if self._job.timeout is None else max(self._job.timeout, _LEAST_SILENCE_SECONDS)

    def _answer(self, future: Any) -> Any:
        if future.cancelled():
            raise SchedulerLostError(f"The Dask scheduler at {self._address} is gone or restarted.")
        if future.status == "error":
            return future.result()
        with self._connected():
            try:
                return future.result(timeout=self._patience)
            except TimeoutError:
                return _LostWithWorker()

    @contextmanager
    def _connected(self) -> Iterator[None]:
        lost = SchedulerLostError(f"Lost the connection to the Dask scheduler at {self._address}.")
        if self._client.status != "running":
            raise lost
        try:
            yield
        except (Exception, CancelledError) as error:
            if isinstance(error, OSError | CancelledError) or self._client.status != "running":
                raise lost from error
            raise

    def _ask(self, question: str, **arguments: Any) -> Any:
        """Call the scheduler, and give up on one that is gone or frozen."""
        client = self._client
        timeout = self._job.timeout
        deadline = math.inf if timeout is None else time.monotonic() + timeout + START_UP_SECONDS
        with self._connected():
            answer = compat.ask_scheduler(client, question, **arguments)
            while not wait([answer], timeout=0.1).done:
                if client.status != "running" or time.monotonic() > deadline:
                    answer.cancel()
                    raise ConnectionError("The scheduler does not answer.")
            return answer.result()

    def _look_after_workers(self) -> None:
        """Warn of workers that died, restart those that hang, and give up on an empty cluster."""
        workers = self._ask("identity", n_workers=-1)["workers"]
        now = self._looked_at = time.monotonic()
        self._known |= workers.keys()
        self._read_events(deaths=self._heartbeats.keys() != workers.keys())
        self._note_heartbeats(workers, now)
        if workers:
            self._staffed_at = now
        else:
            self._wait_for_staff(now - self._staffed_at)
        if (patience := self._patience) is None:
            return
        silent = [address for address, (_, at) in self._heartbeats.items() if now - at > patience]
        if silent:
            held = self._ask("processing", workers=silent), self._ask("has_what", workers=silent)
            for address in silent:
                if any(self._any_ours(keys[address]) for keys in held):
                    self._note_hang(address, workers[address]["name"], ends_itself=False)

    def _note_heartbeats(self, workers: dict[str, Any], now: float) -> None:
        heartbeats = {}
        for address, worker in workers.items():
            heartbeat = self._heartbeats.get(address)
            if heartbeat is None or heartbeat[0] != worker["last_seen"]:
                heartbeat = worker["last_seen"], now
            heartbeats[address] = heartbeat
        self._heartbeats = heartbeats

    def _wait_for_staff(self, waited: float) -> None:
        problem = f"The Dask cluster at {self._address} has had no workers for {waited:.0f} seconds"
        if self._job.timeout is not None and waited > self._job.timeout + START_UP_SECONDS:
            raise WorkerError(f"{problem}. Start some, or raise worker_timeout.")
        if waited > _LEAST_SILENCE_SECONDS and not self._has_complained:
            self._has_complained = True
            warnings.warn(f"{problem}; waiting for one to join.", WorkerWarning, stacklevel=2)

    def _any_ours(self, keys: Sequence[Any]) -> bool:
        return any(str(key).startswith(self._job.name) for key in keys)

    def _read_events(self, deaths: bool) -> None:
        for _, report in self._ask("events", topic=self._job.name):
            self._note_hang(*report)
        if deaths:
            for _, event in self._ask("events", topic="all"):
                if worker := compat.removed_worker(event):
                    self._note_removal(worker)

    def _note_removal(self, worker: compat.RemovedWorker) -> None:
        is_reported = worker.address in self._mourned | self._restarted
        is_ours = worker.address in self._known or self._any_ours(worker.tasks)
        if worker.has_died and is_ours and not is_reported:
            self._mourned.add(worker.address)
            message = f"The Dask worker at {worker.address} died; another redoes its work."
            warnings.warn(message, WorkerWarning, stacklevel=2)

    def _note_hang(self, address: str, name: Any, ends_itself: bool) -> None:
        if address in self._restarted:
            return
        self._restarted.add(address)
        warnings.warn(
            f"The Dask worker {name!r} at {address} {self._hung}; it is restarted and its work "
            "is redone.",
            WorkerWarning,
            stacklevel=2,
        )
        if not ends_itself:  # Unlike Client.restart_workers, this removes one without a nanny.
            options = {"wait_for_workers": False, "on_error": "return", "timeout": 20}
            self._ask("restart_workers", workers=[address], stimulus_id=self._job.name, **options)


class _LostWithWorker:
    """Stands for a finished result that its worker did not hand over."""


def _connect(address: str) -> Any:
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(
            f"No Dask scheduler answers at {address!r} ({error}). Start one with "
            "`dask scheduler`, and pass its address, like 'tcp://127.0.0.1:8786'."
        ) from error


def _keeps_failing(what: str) -> WorkerError:
    return WorkerError(
        f"{what}. The simulator probably crashes or hangs on it. Run with workers=1 and no client "
        "to debug it."
    )
