"""Keeping a search on disk, so that the same call goes on where it stopped."""

import json
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from swarm_viz.runs.archive import RunFileError, write_archive
from swarm_viz.runs.checkpoints.lock import owning
from swarm_viz.runs.checkpoints.reopen import DATA, SEARCH_VERSION, STATE, SavedSearch
from swarm_viz.runs.checkpoints.texts import Texts
from swarm_viz.runs.file_format import members_of
from swarm_viz.runs.identity import outside_the_state, read_search
from swarm_viz.runs.paths import CHECKPOINT, remove_drafts, writable_file
from swarm_viz.runs.run_data import RunData
from swarm_viz.swarm.observer import Observer
from swarm_viz.swarm.reports import Report
from swarm_viz.tasks.objects.codec import Encoder
from swarm_viz.tasks.objects.digests import digest
from swarm_viz.tasks.simulated import SimulatorEnv

if TYPE_CHECKING:
    from swarm_viz.planners.runner import Runner

MIN_SECONDS = 1.0
# After a save, the search goes on for this many times its cost; after a copy in memory, longer.
SAVE_PAUSE = 80
COPY_PAUSE = 200


@dataclass(frozen=True)
class _Snapshot:
    """A copy of a search between two epochs."""

    run: RunData
    state: dict[str, Any]
    data: bytearray


class Checkpoint(Observer):
    """Saves a search now and then, and when it ends for any reason.

    Only whole epochs are saved. The end of `max_frames` cuts the last epoch short, so the state
    from before that epoch is saved with the final result: a larger budget then plays it in full.

    Attributes:
        path: The file.
    """

    def __init__(self, runner: "Runner", path: Path) -> None:
        self.path = path
        self._runner = runner
        self._planner = runner.planner
        self._replays = isinstance(self._planner.env, SimulatorEnv)
        self._texts = Texts(())
        self._saved = SavedSearch(path, runner) if path.exists() else None
        self._setup: list[Any] = []
        self._unsaved: dict[str, str] = {}
        self._carried_over_at: int | None = None
        self._last: _Snapshot | None = None
        self._is_whole = False  # Whether the planner stands between two epochs.
        self._precedes_cut = False
        self._has_warned = False
        self._next_copy = 0.0
        self._next_save = 0.0

    def open(self) -> None:
        """Once the search has begun, take over the saved one, or else save the start."""
        planner = self._planner
        saved = self._saved
        fingerprint = self._runner.fingerprint if saved is None else saved.fingerprint
        # A killed search gets no last look, so its counters and clocks must show now.
        begun, texts = read_search(planner)
        self._runner.fingerprint = fingerprint.settled(begun)
        self._texts = Texts(texts)
        if planner.env.spec() is None and (simulator := planner.search.env.simulator) is not None:
            planner.search.origin.enter(simulator)
        self._note_setup()
        if saved is not None:
            if not saved.resume(self._setup, self._texts):
                self._note_setup()
                self._carried_over_at = planner.epoch
            self._next_save = time.perf_counter() + MIN_SECONDS
        self._saved = None
        self._is_whole = True
        remove_drafts(self.path)
        self._save_if_due()

    def between_epochs(self) -> None:
        self._is_whole = False

    def on_epoch(self, report: Report) -> None:
        self._is_whole = True
        self._save_if_due()

    def on_stop(self) -> None:
        self._is_whole = True

    def close(self) -> None:
        """Save the last whole epoch."""
        self._has_warned = False
        is_whole = self._is_whole or (self._last is not None and self._planner._is_between_epochs)
        if is_whole and self._holds_state() and self._last is not None:
            self._last = replace(self._last, run=self._runner.result())
        elif is_whole:
            self._copy()
        self._save()

    def _note_setup(self) -> None:
        """Note the functions and other objects of a new search, which no state holds."""
        encoder = Encoder(self._replays, None)
        encoder.encode(self._planner.get_state())
        self._setup = encoder.setup
        self._unsaved = outside_the_state(self._planner, self._setup)

    def _is_cut(self) -> bool:
        return self._planner.search.rationed or not self._planner.search.frames_left

    def _holds_state(self) -> bool:
        return self._is_cut() and self._precedes_cut

    def _save_if_due(self) -> None:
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

    def _copy(self) -> None:
        planner = self._planner
        encoder = Encoder(self._replays, self._setup)
        try:
            encoded = encoder.encode(planner.get_state())
        except TypeError as error:
            if planner.epoch <= 1:  # Nothing is lost yet by saying so outright.
                raise
            self._warn(error)
            if self._last is not None:  # The best line can be kept, beside the earlier state.
                self._last = replace(self._last, run=self._runner.result())
            return
        unsaved = outside_the_state(planner, self._setup).items()
        state = {
            "version": SEARCH_VERSION,
            "planner": encoded,
            "layouts": encoder.layout_table(),
            "texts": self._texts.places,
            "unsaved": {digest(k): value for k, value in unsaved if self._unsaved.get(k) != value},
        }
        self._last = _Snapshot(self._runner.result(), state, encoder.data)

    def _save(self) -> None:
        # Until the changed planner has played, the file stays fit for the one that wrote it.
        if (snapshot := self._last) is None or len(snapshot.run.history) == self._carried_over_at:
            return
        state = snapshot.state | {"planner": self._texts.hidden(snapshot.state["planner"])}
        listing = json.dumps(state, separators=(",", ":")).encode()
        fingerprint = self._runner.fingerprint.without_outputs()
        try:
            members = members_of(replace(snapshot.run, fingerprint=fingerprint))
            members |= {STATE: listing, DATA: bytes(snapshot.data)}
            write_archive(self.path, members, level=1)
        except (OSError, RunFileError) as error:
            self._warn(error)

    def _warn(self, error: Exception) -> None:
        if not self._has_warned:  # Raising would lose the search in memory too.
            warnings.warn(f"The checkpoint is not up to date. {error}", stacklevel=2)
        self._has_warned = True


@contextmanager
def checkpointing(runner: "Runner") -> Iterator[Checkpoint | None]:
    """Hold a search's checkpoint, if it has one, and save it afterwards if it was opened."""
    given = runner.planner.options.checkpoint
    if given is None:
        yield None
        return
    path = writable_file(given, replaces=CHECKPOINT).absolute()
    with owning(path):
        checkpoint = Checkpoint(runner, path)
        try:
            yield checkpoint
        finally:
            checkpoint.close()
