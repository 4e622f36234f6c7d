"""Keeping a search on disk, so that the same call goes on where it stopped."""

import json
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from io import IOBase
from pathlib import Path
from typing import Any

import filelock

from swarm_viz.checkpoints.planner import Resumable
from swarm_viz.checkpoints.reopen import DATA, SEARCH_VERSION, STATE, SavedSearch, identity_of
from swarm_viz.checkpoints.rules import rules_of
from swarm_viz.core.codec import Encoder
from swarm_viz.core.digests import digest
from swarm_viz.core.population import walkers_in
from swarm_viz.core.reports import Phase, Report
from swarm_viz.core.stateful import unsaved_parts
from swarm_viz.envs.simulated import SimulatorEnv
from swarm_viz.runs.archive import RunFileError, write_archive
from swarm_viz.runs.file_format import members_of
from swarm_viz.runs.paths import remove_drafts, writable_file
from swarm_viz.runs.record import Record
from swarm_viz.search.identity import MARKS, marks_of, sample_marks
from swarm_viz.simulators.batches import start_episode

MIN_SECONDS = 1.0
# After a save, the search goes on for this many times its cost; after a copy in memory, longer.
SAVE_PAUSE, COPY_PAUSE = 80, 200


@dataclass(frozen=True)
class _Snapshot:
    """A copy of a search between two epochs."""

    run: Record
    state: dict[str, Any]
    data: bytearray


class Checkpoint:
    """Saves a planner's search now and then, and when it ends for any reason.

    Only whole epochs are saved. The end of `max_frames` cuts the last epoch short, so the state
    from before that epoch is saved with the final result: a larger budget then plays it in full.

    Attributes:
        path: The file.
        is_whole: Whether the planner stands between two epochs.
    """

    def __init__(self, planner: Resumable, path: Path) -> None:
        self._planner, self.path = planner, path
        self._replays = isinstance(planner.env, SimulatorEnv)
        self._setup, self._rules = self._collect_setup(), rules_of(planner)
        self._identity = identity_of(planner, planner.result().settings)
        search = planner.search
        self._marks = marks_of(search.env) | sample_marks(search.sample)
        if self._marks and search.env.simulator is not None:  # The trial began another episode.
            start_episode(search.env.simulator, search.origin.seed)
        self._carried_over_at: int | None = None
        self._last: _Snapshot | None = None
        self.is_whole, self._precedes_cut, self._has_warned = True, False, False
        self._next_copy = self._next_save = 0.0

    def open(self) -> None:
        """Take over the saved search if there is one, or else save the start of a new one."""
        if self.path.exists():
            saved = SavedSearch(self.path, self._planner, self._identity, self._marks)
            if not saved.resume(self._setup):
                self._setup, self._carried_over_at = self._collect_setup(), self._planner.epoch
            self._identity = saved.identity
            self._next_save = time.perf_counter() + MIN_SECONDS
        remove_drafts(self.path)
        self._between_epochs()

    def follow(self, events: Iterator[Phase | Report]) -> Iterator[Phase | Report]:
        """Pass a search's events on, and save after an epoch if that is due."""
        self.is_whole = False
        for event in events:
            if isinstance(event, Report):
                self.is_whole = True
                self._between_epochs()
            yield event
            self.is_whole = False
        self.is_whole = True

    def close(self) -> None:
        """Save the last whole epoch."""
        self._has_warned = False
        if self.is_whole and self._holds_state() and self._last is not None:
            self._last = replace(self._last, run=self._planner.result())
        elif self.is_whole:
            self._copy()
        self._save()

    def _collect_setup(self) -> list[Any]:
        """Return the functions and other objects in a new search's containers."""
        encoder = Encoder(self._replays, None)
        encoder.encode(self._planner.get_state())
        return encoder.setup

    def _is_cut(self) -> bool:
        return self._planner.search.rationed or not self._planner.search.frames_left

    def _holds_state(self) -> bool:
        return self._is_cut() and self._precedes_cut

    def _between_epochs(self) -> None:
        if self._holds_state():
            return
        # Time must not decide this, since it decides where a larger budget goes on from.
        self._precedes_cut = not self._is_cut() and self._may_be_cut_next()
        started = time.perf_counter()
        is_due = started >= min(self._next_copy, self._next_save)
        if not (is_due or self._precedes_cut or self._planner.epoch == 1):
            return
        self._copy()
        copied = time.perf_counter()
        self._next_copy = copied + COPY_PAUSE * (copied - started)
        if started >= self._next_save:
            self._save()
            now = time.perf_counter()
            self._next_save = now + max(MIN_SECONDS, SAVE_PAUSE * (now - started))

    def _may_be_cut_next(self) -> bool:
        planner = self._planner
        if planner.options.max_frames is None:
            return False
        recent = planner.history.recent("frames", 5)
        # Holds are budgeted at their longest, and swarms grow, so this leaves a margin.
        dearest = max(recent[1:] - recent[:-1], default=planner.search.frames)
        return planner.epoch == 0 or bool(planner.search.frames_left <= 3 * dearest)

    def _warn_of_unsaved_progress(self) -> None:
        planner = self._planner
        ours = planner.env, planner.search.env, planner.options, planner.options.start
        for name, part in unsaved_parts(planner):
            if any(walkers_in(part, skip=(*ours, planner, planner.search))):
                warnings.warn(
                    f"The checkpoint leaves out planner.{name}, which keeps walkers in an object "
                    f"of the class {type(part).__name__}. Keep them in a list or a dict instead.",
                    stacklevel=2,
                )
            elif isinstance(part, Iterator) and not isinstance(part, IOBase):
                warnings.warn(
                    f"The checkpoint leaves out planner.{name}, an iterator, which a resume would "
                    "begin anew. Keep a number instead.",
                    stacklevel=2,
                )

    def _copy(self) -> None:
        if self._planner.epoch == 1:
            self._warn_of_unsaved_progress()
        encoder = Encoder(self._replays, self._setup)
        try:
            encoded = encoder.encode(self._planner.get_state())
        except TypeError as error:
            if self._planner.epoch <= 1:  # Nothing is lost yet by saying so outright.
                raise
            self._warn(error)
            return
        state = {
            "version": SEARCH_VERSION,
            "rules": self._rules,
            "identity": self._identity,
            # Steering changes a planner's settings, and that planner may be run again.
            "present": identity_of(self._planner, self._planner.settings),
            "planner": encoded,
            "layouts": encoder.layout_table(),
        }
        self._last = _Snapshot(self._planner.result(), state, encoder.data)

    def _save(self) -> None:
        # Until the changed planner has played, the file stays fit for the one that wrote it.
        if (snapshot := self._last) is None or len(snapshot.run.history) == self._carried_over_at:
            return
        state = json.dumps(snapshot.state, separators=(",", ":")).encode()
        try:
            members = members_of(snapshot.run) | {STATE: state, DATA: bytes(snapshot.data)}
            members[MARKS] = json.dumps(self._marks).encode()
            write_archive(self.path, members, level=1)
        except (OSError, RunFileError) as error:
            self._warn(error)

    def _warn(self, error: Exception) -> None:
        if not self._has_warned:  # Raising would lose the search in memory too.
            warnings.warn(f"The checkpoint is not up to date. {error}", stacklevel=2)
        self._has_warned = True


@contextmanager
def checkpointing(planner: Resumable) -> Iterator[Checkpoint | None]:
    """Resume a newly begun planner from its checkpoint, if it has one, and save it afterwards."""
    if planner.options.checkpoint is None:
        yield None
        return
    path = writable_file(planner.options.checkpoint).absolute()
    with _owning(path):
        checkpoint = Checkpoint(planner, path)
        checkpoint.open()
        try:
            yield checkpoint
        finally:
            checkpoint.close()


@contextmanager
def _owning(path: Path) -> Iterator[None]:
    """Keep other searches off a file. The system frees the lock of a process that is killed."""
    target = path.resolve()
    name = target.with_name(f".{target.name[:40]}.{digest(target.name)[:8]}.lock")
    lock = filelock.FileLock(name, thread_local=False)
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise RunFileError(
            f"The checkpoint {path} is in use by another search. Stop that one, or name another "
            "file. sv.load opens it as the run so far."
        ) from None
    try:
        yield
    finally:
        # While it is held, so that nobody can lock a file that is about to vanish.
        with suppress(OSError):
            name.unlink()
        lock.release()


def rescue(planner: Resumable, checkpoint: Checkpoint | None, fallback: Path) -> Path:
    """Save a search whose epoch failed before it changed anything, and return where.

    That is the planner's checkpoint, or `fallback` if it has none.
    """
    checkpoint = checkpoint or Checkpoint(planner, writable_file(fallback))
    checkpoint.is_whole = True
    checkpoint.close()
    return checkpoint.path
