"""What runs inside a worker process."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from swarm_viz.tasks.objects import pickling
from swarm_viz.tasks.workers.heartbeat import listening
from swarm_viz.tasks.workers.work_split import WorkSplit, split_of_this_worker

HEARTBEAT = b"."  # Not empty: on Windows, waiting for an empty message consumes it.
_SECONDS_PER_PULSE = 0.1


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent is not None:
        wait([parent.sentinel])
        os._exit(1)


def _die_with_parent() -> None:
    """Have the kernel end this process too: the thread cannot, while C code holds the GIL."""
    parent = multiprocessing.parent_process()
    if sys.platform == "linux" and parent is not None:
        import fcntl

        # The sentinel is a pipe whose far end closes with the parent, which sends this signal.
        with suppress(OSError):
            fcntl.fcntl(parent.sentinel, fcntl.F_SETOWN, os.getpid())
            fcntl.fcntl(parent.sentinel, fcntl.F_SETSIG, signal.SIGKILL)
            flags = fcntl.fcntl(parent.sentinel, fcntl.F_GETFL)
            fcntl.fcntl(parent.sentinel, fcntl.F_SETFL, flags | os.O_ASYNC)


def _failure(error: Exception) -> bytes:
    text = "".join(traceback.format_exception(error))
    try:
        message: bytes = pickling.dumps((error, text))
        pickle.loads(message)
    except Exception:  # Some exceptions cannot be rebuilt from their arguments.
        message = pickle.dumps((RuntimeError(f"{type(error).__name__}: {error}"), text))
    return message


def _success(result: Any) -> bytes:
    try:
        return pickle.dumps((result, None), pickle.HIGHEST_PROTOCOL)
    except (pickle.PicklingError, AttributeError):  # It holds a class from a notebook.
        return pickling.dumps((result, None))


def serve(connection: Connection, split: WorkSplit) -> None:
    """Answer tasks until the parent leaves. The first message says how to make the resource."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what an interrupt means.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _die_with_parent()
    split_of_this_worker.set(split)
    last_pulse = time.monotonic()

    def send_pulse() -> None:
        nonlocal last_pulse
        if time.monotonic() - last_pulse > _SECONDS_PER_PULSE:
            connection.send_bytes(HEARTBEAT)
            last_pulse = time.monotonic()

    try:
        setup = connection.recv_bytes()
        resources: list[Any] = []
        with suppress(Exception):  # Then the first task tries again, and carries the error back.
            resources.append(pickle.loads(setup)())
        connection.send_bytes(HEARTBEAT)  # Starting up is over, and its allowance with it.
        while True:
            task = connection.recv_bytes()
            last_pulse = time.monotonic()
            try:
                function, arguments = pickle.loads(task)
                if not resources:
                    resources.append(pickle.loads(setup)())
                with listening(send_pulse):
                    answer = _success(function(resources[0], *arguments))
            except Exception as error:
                answer = _failure(error)
            connection.send_bytes(answer)
    except (EOFError, OSError):
        return
