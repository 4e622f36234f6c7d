"""The moving pictures of a running search."""

import bisect
import time
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from swarm_viz.planners.base import Planner
from swarm_viz.swarm.observer import Observer
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.search import Search
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.tree import Tree
from swarm_viz.view.display.film import PICTURES_PER_SECOND, Shot
from swarm_viz.view.display.notebook import LivePipe
from swarm_viz.view.streams.futures_film import SPARED_MOVES, FuturesFilm
from swarm_viz.view.streams.playhead import Playhead
from swarm_viz.view.streams.scene import Renderer, Scene

_LONGEST_CLIP = 2 * PICTURES_PER_SECOND
_SHOTS_OF_A_PAUSE = 4
_SHOTS_OF_AN_EXCHANGE = 8
_REMEMBERED_EPOCHS = 50_000
# A simulator that draws slowly gives fewer pictures, so that they take at most this share.
_TIME_SHARE = 0.2


class Film(Observer):
    """Plays a search's best line for those who watch it.

    Args:
        stage: Gives the simulator in which the line is played.
        renderer: Gives another, in which its futures are traced.
        frame_pipe: Gets the last picture of each clip.

    Attributes:
        shot_pipe: Gets each clip, as a list of `Shot`s.
        futures: The same clips with trails.
    """

    def __init__(self, stage: Renderer, renderer: Renderer, frame_pipe: LivePipe) -> None:
        self.stage, self._frame_pipe = stage, frame_pipe
        self.shot_pipe, self.futures = LivePipe(), FuturesFilm(renderer)
        self.begin()

    def begin(self) -> None:
        """Get ready for a new search."""
        self._playhead: Playhead | None = None
        self._filmed_to, self._works, self._shot_seconds = float("inf"), True, 0.0
        self._epochs: deque[tuple[int, int]] = deque(maxlen=_REMEMBERED_EPOCHS)
        self.shot_pipe.update(data=None)
        self.futures.begin()

    def note(self, search: Search, walkers: Population) -> None:
        """Learn of the end of an epoch, and of the walkers that moved in it."""
        self._epochs.append((search.tree.newest, search.frames))
        if self._works and self.futures.is_watched:
            with self._guarded():
                self.futures.note(walkers)

    def nodes_to_keep(self, tree: Tree) -> list[Array]:
        """Return the latest moves, dead ones too, if their trails are being drawn."""
        return [tree["id"][-SPARED_MOVES:]] if self._works and self.futures.is_watched else []

    def play(self, planner: Planner, scene: Scene | None) -> None:
        """Send the pictures that are due. With a scene, first see where the search has got."""
        if not (self._is_plain_watched or self.futures.is_watched):
            return
        now = time.monotonic()
        self._filmed_to = min(self._filmed_to, now)
        count = int((now - self._filmed_to) * PICTURES_PER_SECOND)
        self._filmed_to += count / PICTURES_PER_SECOND
        if count or scene:
            with self._guarded():
                follows = self.futures.is_watched and not _has_islands(planner)
                if follows or self._is_plain_watched:
                    self._play(planner, scene, min(count, _LONGEST_CLIP), follows)
                if scene and self._works and self.futures.is_watched and not follows:
                    self._show_present(scene, _SHOTS_OF_AN_EXCHANGE)

    def hold(self, planner: Planner, scene: Scene) -> None:
        """Send the picture of a search that waits."""
        self._filmed_to = float("inf")
        with self._guarded():
            if self._is_plain_watched:
                self._play(planner, scene, _SHOTS_OF_A_PAUSE, with_futures=False)
            if self.futures.is_watched and self._works:
                self._show_present(scene)

    def finish(self, planner: Planner, scene: Scene) -> None:
        """Send the end of the best line, and the futures of its last stretch."""
        search = planner.search
        with self._guarded():
            if not self._works or self.stage.simulator is None:
                return
            playhead = self._playhead or Playhead(self.stage.simulator, search.origin)
            if self.futures.is_watched and _has_islands(planner):
                self._show_present(scene)
            elif self.futures.is_watched:
                shot = playhead.last_shot(search.tree, search.best, self.futures.lead(scene))
                self.futures.look(scene, playhead, is_last=True)
                self.futures.shot_pipe.send([self._dated(self.futures.over(shot, playhead))])
            self._send([self._dated(playhead.last_shot(search.tree, search.best))])

    @property
    def _is_plain_watched(self) -> bool:
        return bool(self._frame_pipe.subscribers or self.shot_pipe.subscribers)

    def _play(self, planner: Planner, scene: Scene | None, count: int, with_futures: bool) -> None:
        simulator, search = self.stage.simulator if self._works else None, planner.search
        if simulator is None:
            return
        is_first = self._playhead is None
        playhead = self._playhead = self._playhead or Playhead(simulator, search.origin)
        if scene is not None:
            lead = self.futures.lead(scene) if with_futures else 0
            playhead.look(search.tree, search.best, planner.population, lead)
            if with_futures:
                self.futures.look(scene, playhead)
            playhead.lingers = with_futures and self.futures.has_trails
        ticks = max(round(self._shot_seconds * PICTURES_PER_SECOND / _TIME_SHARE), 1)
        lengths = [0] * is_first + [min(ticks, count - done) for done in range(0, count, ticks)]
        plain: list[Shot] = []
        traced: list[Shot] = []
        for length in lengths:
            started = time.perf_counter()
            # The trails of a scene that stands still go on growing.
            is_needed = length == 0 or (with_futures and scene is not None and not plain)
            if (shot := playhead.shot(length, always=is_needed)) is not None:
                if length:
                    self._shot_seconds += (time.perf_counter() - started - self._shot_seconds) / 8
                plain += [self._dated(shot)] * max(length, 1)
                traced += (
                    [self.futures.over(plain[-1], playhead)] * max(length, 1)
                    if with_futures
                    else []
                )
        self._send(plain)
        if traced:
            self.futures.shot_pipe.send(traced)

    def _show_present(self, scene: Scene, count: int = 1) -> None:
        shots = [self._dated(shot) for shot in self.futures.present(scene, 2 * count)]
        # The second half of the way has few futures left.
        held = [shot for shot in shots[: -(-len(shots) // 2)] for _ in range(min(count, 5))]
        self.futures.shot_pipe.send(held)

    def _dated(self, shot: Shot) -> Shot:
        """Add to a shot's cursor when the search made the move that it shows."""
        if shot.cursor is None or not self._epochs:
            return shot._replace(cursor=None)
        cursor = dict(shot.cursor)
        epoch = bisect.bisect_left(self._epochs, (cursor.pop("node"), 0))
        return shot._replace(
            cursor=cursor | {"frames": self._epochs[min(epoch, len(self._epochs) - 1)][1]}
        )

    def _send(self, shots: list[Shot]) -> None:
        if shots:
            self.shot_pipe.send(shots)
            self._frame_pipe.send(shots[-1].picture)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # A simulator that cannot draw can still be searched.
            self._works = False
            warnings.warn(f"The pictures have stopped: {error!r}", RuntimeWarning, stacklevel=2)


def _has_islands(planner: Planner) -> bool:
    """Islands report only their latest dead branches, so there are none around a playhead."""
    return hasattr(planner, "island_history")
