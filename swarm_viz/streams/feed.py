"""A planner's search as streams that plots can follow."""

import time
import warnings
from collections.abc import Callable
from typing import Any

import pandas as pd

from swarm_viz.core.reports import Phase, Report, history_columns
from swarm_viz.display.film import PICTURES_PER_SECOND, Shot
from swarm_viz.display.notebook import LivePipe, SearchState
from swarm_viz.envs.base import Environment
from swarm_viz.envs.batched import as_playable
from swarm_viz.envs.registry import copy_environment
from swarm_viz.planners.base import Planner
from swarm_viz.planners.choose import as_planner
from swarm_viz.runs.run import Run
from swarm_viz.streams.playhead import Playhead
from swarm_viz.streams.rows import row_stream
from swarm_viz.streams.scene import Renderer, Scene

BATCH_SECONDS = 0.44
_LONGEST_CLIP = 2 * PICTURES_PER_SECOND


class Feed:
    """Turns a search into streams. It never changes the search's result.

    Rows come in batches, a few times a second, and none is left out.

    Args:
        planner: A planner, or anything else that `plan` takes.
        **options: As for `plan`.

    Attributes:
        planner: The planner.
        stream: A streamz DataFrame with the columns of `Run.history`, indexed by epoch.
        frame_pipe: A HoloViews Pipe of `(height, width, 3)` pictures, which play the line that
            the swarm has settled on. The last one is the end of the best line.
        scene_pipe: A HoloViews Pipe of `Scene`s, the walkers as they are at each batch.
        listeners: Functions to call with every epoch's `Report`.
    """

    def __init__(self, planner: Any, /, **options: Any) -> None:
        self.planner: Planner = as_planner(planner, **options)
        self.stream = row_stream(history_columns(self.planner.options.track or ()))
        self.frame_pipe, self.scene_pipe = LivePipe(), LivePipe()
        self.film_pipe = LivePipe()  # Every picture with its caption, in lists of `Shot`s.
        self._search = self.stream.stream.search = SearchState()
        for pipe in (self.frame_pipe, self.scene_pipe, self.film_pipe):
            pipe.search = self._search
        self.listeners: list[Callable[[Report], object]] = []
        self.renderer, self._stage = Renderer(self._copy_env), Renderer(self._copy_env)
        self.begin()

    def run(self, *, progress: bool = False) -> Run:
        """Search until a limit is reached, and return the result. An interrupt returns it early."""
        self.begin()
        try:
            return self.planner.run(progress=progress, on_report=self.take)
        finally:
            self.finish()

    @property
    def has_pictures(self) -> bool:
        """Whether the task can be drawn, so that `frame_pipe` has something to send."""
        try:
            return self._stage.simulator is not None
        except Exception:  # The search may work all the same.
            return False

    def rows_so_far(self) -> pd.DataFrame:
        """Return the rows that `stream` has emitted in this search."""
        if self._rows_sent == 0:
            return pd.DataFrame(self.stream.example)
        return self.planner.history.table().iloc[: self._rows_sent]

    # For those who drive the planner themselves.

    def begin(self) -> None:
        """Get ready for a new search."""
        self.stream.stream.runs += 1
        self._search.is_over = False
        self._rows_sent, self._flushed_at, self._filmed_to = 0, float("-inf"), float("inf")
        self._report: Report | None = None
        self._playhead: Playhead | None = None
        self._can_film = True
        self.scene_pipe.update(data=None)
        self.film_pipe.update(data=None)

    def take(self, report: Report) -> bool:
        """Take in an epoch's report. Return whether a batch went out."""
        self._report = report
        for listener in self.listeners:
            listener(report)
        is_due = time.monotonic() - self._flushed_at >= BATCH_SECONDS
        if is_due:
            self._flushed_at = time.monotonic()
            self._send_state(None)
            if self.frame_pipe.subscribers or self.film_pipe.subscribers:
                self._film(look=True)
        elif self.frame_pipe.subscribers:
            self._film(look=False)
        return is_due

    def hold(self, phase: Phase | None) -> None:
        """Send what is new, as the search waits after this phase or, given None, after an epoch."""
        self._send_state(phase)
        self._filmed_to = float("inf")
        if self.frame_pipe.subscribers or self.film_pipe.subscribers:
            self._guarded(lambda: self._send_shots(self._play(4, look=True)))

    def finish(self) -> None:
        """Send the last rows, and the picture at the end of the best line."""
        if self._report is None:
            return
        self._send_state(None)
        self._guarded(self._send_last_picture)
        self._search.end()

    def _copy_env(self) -> Environment | None:
        copy = copy_environment(self.planner.env, self.planner.env_factory)
        return None if copy is self.planner.env else as_playable(copy)

    def _send_state(self, phase: Phase | None) -> None:
        planner, search = self.planner, self.planner.search
        if len(planner.history) > self._rows_sent:
            rows = planner.history.table(self._rows_sent).reindex(columns=self.stream.columns)
            self._rows_sent += len(rows)
            rows.index = rows["epoch"].to_numpy()
            self.stream.emit(rows)
        walkers = planner.population if phase or not self._report else self._report.population
        position = search.scoring.position(search.best)
        node = int(search.best.walkers_states.nodes[0])
        self.scene_pipe.send(Scene(walkers, self._report, phase, search.tree, node, position))

    def _film(self, look: bool) -> None:
        now = time.monotonic()
        self._filmed_to = min(self._filmed_to, now)
        count = int((now - self._filmed_to) * PICTURES_PER_SECOND)
        self._filmed_to += count / PICTURES_PER_SECOND
        if count or look:
            self._guarded(lambda: self._send_shots(self._play(min(count, _LONGEST_CLIP), look)))

    def _play(self, count: int, look: bool) -> list[Shot]:
        simulator, search = self._stage.simulator, self.planner.search
        if simulator is None:
            return []
        shots = []
        if self._playhead is None:
            self._playhead = Playhead(simulator, search.origin)
            shots.append(self._playhead.shot(always=True))
        if look:
            self._playhead.look(search.tree, search.best, self.planner.population)
        shots += [self._playhead.shot() for _ in range(count)]
        return [shot for shot in shots if shot is not None]

    def _send_last_picture(self) -> None:
        simulator, search = self._stage.simulator, self.planner.search
        if simulator is not None:
            playhead = self._playhead or Playhead(simulator, search.origin)
            self._send_shots([playhead.last_shot(search.tree, search.best)])

    def _send_shots(self, shots: list[Shot]) -> None:
        if shots:
            self.film_pipe.send(shots)
            self.frame_pipe.send(shots[-1].picture)

    def _guarded(self, film: Callable[[], None]) -> None:
        try:
            if self._can_film:
                film()
        except Exception as error:  # A simulator that cannot draw can still be searched.
            self._can_film = False
            warnings.warn(f"The pictures have stopped: {error!r}", RuntimeWarning, stacklevel=2)
