"""A planner's search as streams that plots can follow."""

import time
from collections.abc import Callable
from typing import Any

import pandas as pd

from swarm_viz.planners.base import Planner, runner_of
from swarm_viz.planners.choose import as_planner
from swarm_viz.runs.observers.recorder import MOVES_OF_A_MOMENT, table_of
from swarm_viz.runs.run import Run
from swarm_viz.swarm.reports import Phase, Report, history_columns
from swarm_viz.swarm.tree import Tree
from swarm_viz.tasks.batched import as_playable
from swarm_viz.tasks.environment import Environment
from swarm_viz.tasks.registry import copy_environment
from swarm_viz.view.display.notebook import LivePipe, SearchState
from swarm_viz.view.streams.film import Film
from swarm_viz.view.streams.rows import row_stream
from swarm_viz.view.streams.scene import Renderer, Scene

BATCH_SECONDS = 0.44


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
        self.renderer = Renderer(self._copy_env)
        self.film = Film(Renderer(self._copy_env), self.renderer, self.frame_pipe)
        self._search = self.stream.stream.search = SearchState()
        for pipe in (self.frame_pipe, self.scene_pipe):
            pipe.search = self._search
        self.listeners: list[Callable[[Report], object]] = []
        self.begin()

    def run(self, *, progress: bool = False) -> Run:
        """Search until a limit is reached, and return the result. An interrupt returns it early."""
        self.begin()
        try:
            return self.planner.run(progress=progress, on_report=self.take)
        finally:
            self.finish()

    @property
    def film_pipe(self) -> LivePipe:
        """Gets every picture of `frame_pipe` with its caption, in lists of `Shot`s."""
        return self.film.shot_pipe

    @property
    def has_pictures(self) -> bool:
        """Whether the task can be drawn, so that `frame_pipe` has something to send."""
        try:
            return self.film.stage.simulator is not None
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
        self._rows_sent, self._flushed_at = 0, float("-inf")
        self._report: Report | None = None
        self.scene_pipe.update(data=None)
        self.film.begin()

    def take(self, report: Report) -> bool:
        """Take in an epoch's report. Return whether a batch went out."""
        self.note(report)
        is_due = time.monotonic() - self._flushed_at >= BATCH_SECONDS
        if is_due:
            self._flushed_at = time.monotonic()
            self.film.play(self.planner, self._send_state(None))
        elif self.frame_pipe.subscribers:
            self.film.play(self.planner, None)
        return is_due

    def note(self, report: Report) -> None:
        """Take in an epoch's report, and send nothing yet."""
        self._report = report
        runner_of(self.planner).attach(self.film)
        self.film.note(self.planner.search, report.population)
        for listener in self.listeners:
            listener(report)

    def hold(self, phase: Phase | None) -> None:
        """Send what is new, as the search waits after this phase or, given None, after an epoch."""
        self.film.hold(self.planner, self._send_state(phase))

    def finish(self) -> None:
        """Send the last rows, and the picture at the end of the best line."""
        if self._report is not None:
            self.film.finish(self.planner, self._send_state(None))
            self._search.end()

    def _copy_env(self) -> Environment | None:
        copy = copy_environment(self.planner.env, self.planner.env_factory)
        return None if copy is self.planner.env else as_playable(copy)

    def _send_state(self, phase: Phase | None) -> Scene:
        planner, search = self.planner, self.planner.search
        if len(planner.history) > self._rows_sent:
            rows = planner.history.table(self._rows_sent).reindex(columns=self.stream.columns)
            self._rows_sent += len(rows)
            rows.index = rows["epoch"].to_numpy()
            self.stream.emit(rows)
        walkers = planner.population if phase or not self._report else self._report.population
        position = search.scoring.position(search.best)
        node = int(search.best.walkers_states.nodes[0])
        figures = runner_of(planner).recorder.recent_walkers()
        if phase or not figures:
            figures.append(table_of(walkers))
        tree = Tree.of(search.tree.columns)
        more = tree["id"][-MOVES_OF_A_MOMENT:], figures, search.origin
        scene = Scene(walkers, self._report, phase, tree, node, position, *more)
        self.scene_pipe.send(scene)
        return scene
