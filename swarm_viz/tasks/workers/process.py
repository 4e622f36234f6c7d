"""Starting and ending one worker process."""

import multiprocessing
import os
import signal
import sys
import threading
import types
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker

from swarm_viz.swarm.checks import spelling, whole_number
from swarm_viz.tasks.workers.child import serve
from swarm_viz.tasks.workers.work_split import WorkSplit

MAX_WORKERS = 1024
_starting = threading.Lock()


def usable_cores() -> int:
    """Return how many workers can run at once here; 1 where processes cannot have children."""
    if multiprocessing.current_process().daemon:
        return 1
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def worker_count(name: str, value: object) -> int | None:
    """Check a number of workers. None, like "auto", leaves the choice to the caller."""
    if value is None or (isinstance(value, str) and spelling(value) == "auto"):
        return None
    return whole_number(name, value, 1, MAX_WORKERS)


@contextmanager
def _clean_start() -> Iterator[None]:
    """Hide the main script from `spawn`, which would run it again, and hold back interrupts."""
    with _starting:
        # Starting any process settles the default method, which is the user's to choose.
        method = multiprocessing.get_start_method(allow_none=True)
        main = sys.modules["__main__"]
        sys.modules["__main__"] = types.ModuleType("__main__")
        # The child inherits the mask, which covers it until it can ignore interrupts itself.
        masks = hasattr(signal, "pthread_sigmask")
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT]) if masks else ()
        try:
            if masks:  # `spawn` needs this helper, and starting it unblocks interrupts.
                resource_tracker.ensure_running()
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            yield
        finally:
            sys.modules["__main__"] = main
            multiprocessing.set_start_method(method, force=True)
            if masks:
                signal.pthread_sigmask(signal.SIG_SETMASK, before)


class Worker:
    """A spawned process and the pipe to it."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.connection, far_end = context.Pipe()
        self.split = WorkSplit()
        self.process = context.Process(
            target=serve, args=(far_end, self.split), name="swarm_viz worker", daemon=True
        )
        with _clean_start():
            self.process.start()
        far_end.close()
        self.has_setup = self.has_started = False
        self.deadline: float | None = None
        self.hung = False

    def kill(self) -> None:
        """Stop the process at once; workers hold nothing that needs saving."""
        with suppress(PermissionError):  # Windows raises this for one that is already dying.
            self.process.kill()

    def end(self) -> None:
        """Kill the process, and release it and its pipe."""
        self.kill()
        self.process.join()
        self.connection.close()
