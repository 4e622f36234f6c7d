"""Faults of other Pythons and of Windows, as far as they can be staged on Linux."""

import errno
import os
import subprocess
import sys
import tempfile
import threading
from multiprocessing.connection import Connection
from pathlib import Path

import pytest

import swarm_viz as sv
from swarm_viz.runs import paths
from swarm_viz.tasks.workers import pool as pools
from tests.support.mishaps import wait_until

FIRST_WORKER = """
import os, signal, warnings
from swarm_viz.tasks.workers.pool import Pool
import multiprocessing

warnings.simplefilter("error")
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
with Pool(lambda: None, 1) as pool:
    (worker,) = multiprocessing.active_children()
    os.kill(worker.pid, signal.SIGINT)
    assert pool.map(lambda _: os.getpid(), [()]) == [worker.pid]
assert signal.pthread_sigmask(signal.SIG_BLOCK, []) == {signal.SIGTERM}
"""


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
def test_the_first_worker_survives_an_interrupt_while_it_starts():
    done = subprocess.run([sys.executable, "-c", FIRST_WORKER], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_pool_keeps_to_what_windows_allows(monkeypatch):
    def few_at_once(pipes, timeout, wait=pools.wait):
        assert len(pipes) <= 1
        return wait(pipes, timeout)

    def broken(*_):
        raise BrokenPipeError

    monkeypatch.setattr(pools, "_PIPES_PER_WAIT", 1)
    monkeypatch.setattr(pools, "wait", few_at_once)
    monkeypatch.setattr(Connection, "poll", broken)
    with pools.Pool(lambda: 10, 2) as pool:
        pool._workers[1].process.kill()
        wait_until(pool.has_started, 60)
        with pytest.warns(sv.WorkerWarning, match="died"):
            assert pool.map(lambda ten, x: ten + x, [(1,), (2,), (3,)]) == [11, 12, 13]

        def already_dying(kill=pool._workers[0].process.kill):
            kill()
            raise PermissionError

        monkeypatch.setattr(pool._workers[0].process, "kill", already_dying)


def test_a_folder_is_tried_once_and_left_as_it_was(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", None)
    paths.writable_file(tmp_path / f"{'long' * 60}.swarm")
    assert not list(tmp_path.iterdir())
    tries = []

    def refuse(path, *_):
        tries.append(path)
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", refuse)
        with pytest.raises(PermissionError, match=r"Permission denied in .*Choose another folder"):
            paths.writable_file(tmp_path / "run.swarm")
    assert len(tries) == 1


@pytest.fixture
def open_file(tmp_path, monkeypatch):
    """A file that, as on Windows, cannot be replaced while it is open."""
    path = tmp_path / "run.swarm"
    path.write_text("old")

    def replace(draft, target, replace=Path.replace):
        if not reader.closed:
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", replace)
    with path.open() as reader:
        yield path, reader


def test_a_file_is_replaced_once_its_reader_has_closed_it(open_file):
    path, reader = open_file
    with paths.replacing(path) as draft:
        draft.write_text("new")
        threading.Timer(0.1, reader.close).start()
    assert path.read_text() == "new"


def test_a_file_that_stays_open_is_kept_and_the_remedy_told(open_file, monkeypatch):
    path, _ = open_file
    monkeypatch.setattr(paths, "_SECONDS_FOR_READERS", 0.1)
    remedy = r"run\.swarm: Access is denied\. Close any program"
    with pytest.raises(PermissionError, match=remedy), paths.replacing(path) as draft:
        draft.write_text("new")
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
