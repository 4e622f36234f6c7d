"""Keeping other searches off a checkpoint."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from swarm_viz.core.digests import digest
from swarm_viz.runs.archive import RunFileError

# A marker that has not been renewed for this long was left by a search that was killed.
MARKER_SECONDS = 600


def lock_file(path: Path) -> Path:
    """Return the file that stands for a checkpoint's lock."""
    target = path.resolve()
    return target.with_name(f".{target.name[:40]}.{digest(target.name)[:8]}.lock")


@contextmanager
def owning(path: Path) -> Iterator[None]:
    """Hold a checkpoint's lock. The system frees that of a process that is killed."""
    name = lock_file(path)
    lock: filelock.BaseFileLock = filelock.FileLock(name, thread_local=False)
    try:
        _acquire(lock, path)
    except OSError:  # Many clusters' file systems have no locks, so a marker file stands in.
        with suppress(OSError):
            name.unlink()
        name = _marker(path)
        lock = filelock.SoftFileLock(name, thread_local=False, lifetime=MARKER_SECONDS)
        _acquire(lock, path, f" If that search was killed, delete {name}.")
    try:
        yield
    finally:
        # While it is held, so that nobody can lock a file that is about to vanish.
        if not isinstance(lock, filelock.SoftFileLock):
            with suppress(OSError):
                name.unlink()
        lock.release()


def renew(path: Path) -> None:
    """Show that the search which holds a marker is still alive."""
    with suppress(OSError):
        os.utime(_marker(path))


def _marker(path: Path) -> Path:
    return lock_file(path).with_suffix(".held")


def _acquire(lock: filelock.BaseFileLock, path: Path, advice: str = "") -> None:
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise RunFileError(
            f"The checkpoint {path} is in use by another search. Stop that one, or name another "
            f"file. sv.load opens it as the run so far.{advice}"
        ) from None
