"""Keeping other searches off a checkpoint."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from swarm_viz.runs.archive import RunFileError
from swarm_viz.tasks.objects.digests import digest

# A lease that is not renewed for this long was left by a search that was killed.
LEASE_SECONDS = 10.0


@contextmanager
def owning(path: Path) -> Iterator[None]:
    """Hold a checkpoint's lock. The system frees that of a process that is killed."""
    target = path.resolve()
    name = target.with_name(f".{target.name[:40]}.{digest(target.name)[:8]}.lock")
    lock: filelock.BaseFileLock
    try:
        lock = filelock.FileLock(name, thread_local=False, fallback_to_soft=False)
        _acquire(lock, path, 0)
    except OSError:  # Many clusters' file systems have no locks.
        lease = name.with_suffix(".lease")
        lock = filelock.SoftFileLease(lease, lease_duration=LEASE_SECONDS, thread_local=False)
        _acquire(lock, path, 1.5 * LEASE_SECONDS)
    try:
        yield
    finally:
        # While it is held, so that nobody can lock a file that is about to vanish.
        with suppress(OSError):
            name.unlink()
        lock.release()


def _acquire(lock: filelock.BaseFileLock, path: Path, seconds: float) -> None:
    try:
        lock.acquire(timeout=seconds)
    except filelock.Timeout:
        raise RunFileError(
            f"The checkpoint {path} is in use by another search. Stop that one, or name another "
            "file. sv.load opens it as the run so far."
        ) from None
