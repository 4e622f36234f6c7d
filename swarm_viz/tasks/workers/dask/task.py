"""What runs on a Dask worker, around each task."""

import hashlib
import os
import pickle
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import ale_py
from distributed import get_worker

from swarm_viz import compat
from swarm_viz.tasks.objects import pickling
from swarm_viz.tasks.workers.heartbeat import listening
from swarm_viz.tasks.workers.pool import WorkerError
from swarm_viz.tasks.workers.rom_files import rom_file
from swarm_viz.version import __version__

_RESOURCES_KEPT = 4
_SECONDS_TO_SEND = 0.5
_thread = threading.local()  # A worker may have several threads, which cannot share a simulator.


class TaskCancelledError(Exception):
    """Ends a task whose result nobody waits for."""


@dataclass(frozen=True)
class Job:
    """What all tasks of one executor share.

    Attributes:
        name: Unique; it keys the cached resource, and is the topic for reports of hung tasks.
        games: The ROMs in use.
        software: The client's `software_in_use`, which a worker must match.
        timeout: Seconds without a `heartbeat` after which a task counts as hung.
    """

    name: str
    games: list[str]
    software: dict[str, str]
    timeout: float | None


def software_in_use(games: list[str]) -> dict[str, str]:
    """Return the versions and checksums that decide the result of a search on these games."""
    software = {"swarm_viz": __version__} | ({"ale-py": ale_py.__version__} if games else {})
    for game in games:
        try:
            rom = rom_file(game).read_bytes()
            checksum = hashlib.md5(rom, usedforsecurity=False).hexdigest()
        except OSError as error:
            checksum = f"({' '.join(str(error).split())})"
        software[f"the {game} ROM"] = checksum
    return software


def _refuse_if_different(job: Job) -> None:
    worker = get_worker()
    for part, found in software_in_use(job.games).items():
        if found != job.software[part]:
            raise WorkerError(
                f"The Dask worker {worker.name!r} at {worker.address} is refused: it has {part} "
                f"{found}, but this process has {job.software[part]}, so its scores would not "
                "replay. Install the same there, or take it out of the cluster."
            )


@contextmanager
def _watched(job: Job) -> Iterator[None]:
    """End this worker if the task's heartbeat stops. End a cancelled task at its next beat."""
    worker = get_worker()
    done = threading.Event()
    last_pulse = time.monotonic()
    key = worker.get_current_task()

    def on_pulse() -> None:
        nonlocal last_pulse
        last_pulse = time.monotonic()
        if compat.is_cancelled(worker, key):  # Dask itself cannot stop a running task.
            raise TaskCancelledError

    def watch(timeout: float) -> None:
        while not done.wait(min(timeout, 1.0) + 0.01):
            if time.monotonic() - last_pulse > timeout:
                worker.log_event(job.name, [worker.address, worker.name, bool(worker.nanny)])
                if worker.nanny:  # It starts a new worker, which it may not after an orderly close.
                    time.sleep(_SECONDS_TO_SEND)
                    os._exit(1)
                return

    if job.timeout is not None:
        threading.Thread(target=watch, args=(job.timeout,), daemon=True).start()
    try:
        with listening(on_pulse):
            yield
    finally:
        done.set()


def do_task(job: Job, setup: bytes | None, task: bytes) -> bytes | None:
    """Return a pickled task's pickled result; None if this thread needs `setup` and got none."""
    _refuse_if_different(job)
    resources: dict[str, Any] = vars(_thread).setdefault("resources", {})
    if job.name not in resources:
        if setup is None:
            return None
        resources[job.name] = pickle.loads(setup)()
        for old in list(resources)[:-_RESOURCES_KEPT]:
            del resources[old]
    function, arguments = pickle.loads(task)
    with _watched(job):
        return pickling.dumps(function(resources[job.name], *arguments))
