"""Playing a fan's moves again, to see where each takes the player."""

import math
import time
from collections import OrderedDict, deque
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from swarm_viz.runs.origin import Origin
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.tree import ROOT, Tree
from swarm_viz.tasks.simulators.base import Simulator
from swarm_viz.tasks.simulators.pictures import to_rgb
from swarm_viz.tasks.simulators.playing import play_line
from swarm_viz.view.futures.fan import Fan
from swarm_viz.view.futures.reader import PositionReader
from swarm_viz.view.futures.replayer import MAX_STATES, Replayer, move_at
from swarm_viz.view.futures.spotter import Spot, Spotter

_SECONDS_AHEAD, _FEWEST_MOVES, _MOST_MOVES = 2.2, 8, 32
# Longer trails would tangle, so a quick player has fewer moves. The length is in sides.
_LONGEST_TRAIL, _FEWEST_QUICK_MOVES = 1.6, 4
_MOST_INK, _FEWEST_TRACED = 14, 30  # The length of all trails, and moves whatever theirs is.
_MAX_TRACKS = 4_000
_POINTS_A_MOVE = 8
_LOOKS_A_MOVE = 2  # Each costs a picture.
_LESSON_EVERY = 5  # Moves of the chosen line.
_ACTIONS_A_LESSON = 4
_SMALL_PICTURE = 200_000  # Bytes.


class _Sight(NamedTuple):
    """What was seen at the end of a move."""

    codes: Array | None = None
    spot: Spot | None = None
    picture: Array | None = None


class Tracer:
    """Finds the tracks of moves, in a simulator of its own, and keeps the latest.

    Attributes:
        replayer: Takes the simulator to any node.
        size: The picture's width and height.
        tracks: By node, rows of `x, y, dx, dy, frame`: where the player was, as
            `Simulator.render_position` gives it, and at which frame of the episode.
    """

    def __init__(self, simulator: Simulator, origin: Origin) -> None:
        self._simulator, self.replayer = simulator, Replayer(simulator, origin)
        shape = to_rgb(simulator.render()).shape
        self.size = np.array([shape[1], shape[0]])
        self.tracks: OrderedDict[int, Array] = OrderedDict()
        self._spotter = Spotter(shape) if simulator.render_position() is None else None
        self._sights: OrderedDict[int, _Sight] = OrderedDict()
        self._strides: deque[float] = deque(maxlen=300)
        self._reader, self._unread = PositionReader(self.size), deque[int](maxlen=_MAX_TRACKS)
        self._taught: set[int] = set()
        self._since_lesson = 0

    def depth(self, tree: Tree) -> int:
        """Return how many moves make a future that is long enough to see."""
        seconds = tree["frames"][-200:].mean() / self._simulator.frames_per_second
        moves = np.clip(_SECONDS_AHEAD / max(seconds, 1e-9), _FEWEST_MOVES, _MOST_MOVES)
        return int(min(moves, max(_LONGEST_TRAIL / self._stride, _FEWEST_QUICK_MOVES)))

    def drift(self) -> Spot:
        """Return the direction in which to spread trails whose tracks name none."""
        return self._spotter.drift() if self._spotter else (0.0, 0.0)

    def travel(self) -> Array:
        """Return by how many pixels the last picture had scrolled."""
        return np.array(self._simulator._camera_travel())

    def trace(
        self, tree: Tree, fan: Fan, seconds: float, most: float = math.inf, after: float = -1
    ) -> None:
        """Find the tracks of a fan's moves, the most telling first.

        Args:
            tree: The tree that it was cut from.
            fan: The fan.
            seconds: The processor time after which only the chosen line is still traced.
            most: How many moves to take at most.
            after: Leave out the moves that end before this frame of the episode.
        """
        ids, ends = fan.moves["id"].tolist(), fan.moves["episode_frames"].tolist()
        if len(fan):  # The way there may be long, and is no part of the allowance.
            first = (fan.chosen & (fan.moves["episode_frames"] > after)).argmax()
            self.replayer.go_to(tree, int(fan.moves["parent"][first]))
        deadline = time.thread_time() + seconds
        if self._spotter is not None and self._spotter.is_learning:
            self._take_lessons(tree, fan.only(fan.moves["start"] >= after), deadline)
            if not self._spotter.lessons:
                return
        wanted = [index for index in fan.by_interest() if ends[index] > after]
        most = min(most, max(_MOST_INK / self._stride, _FEWEST_TRACED), len(wanted))
        for index in wanted[: int(most)]:
            if ids[index] not in self.tracks:
                if not fan.chosen[index] and time.thread_time() > deadline:
                    return
                self._trace(tree, fan, index)

    @property
    def can_read(self) -> bool:
        """Whether `tracks_of` can draw lines that were never traced."""
        return self._reader.can_read

    def tracks_of(self, fan: Fan, observs: Mapping[int, Array]) -> Mapping[int, Array]:
        """Return `tracks`, and straight ones for the other moves whose observations tell where."""
        ids, parents = fan.moves["id"].tolist(), fan.moves["parent"].tolist()
        if self._spotter is None:
            return self.tracks
        for node in self._unread:
            if node in observs and len(self.tracks.get(node, ())):
                self._reader.learn(observs[node], self.tracks[node][-1, :2])
        self._unread.clear()
        rows = [
            row
            for row, node in enumerate(ids if self.can_read else [])
            if node not in self.tracks and node in observs and parents[row] in observs
        ]
        if not rows:
            return self.tracks
        read = np.zeros((len(rows), 2, 5))
        for end, (nodes, time_of) in enumerate([(parents, "start"), (ids, "episode_frames")]):
            read[:, end, :2] = self._reader.read(np.array([observs[nodes[row]] for row in rows]))
            read[:, end, 4] = fan.moves[time_of][rows]
        traced = {node: self.tracks[node] for node in ids if node in self.tracks}
        return traced | dict(zip((ids[row] for row in rows), read, strict=True))

    def picture(self, tree: Tree, node: int) -> Array:
        """Return the screen at a node."""
        known = self._sights.get(node, _Sight()).picture
        return self.replayer.picture(tree, node) if known is None else known

    @property
    def _stride(self) -> float:
        """The usual length of a move's track, in sides of the picture."""
        return max(sum(self._strides) / max(len(self._strides), 1), 1e-9)

    def _trace(self, tree: Tree, fan: Fan, index: int) -> None:
        node, parent = int(fan.moves["id"][index]), int(fan.moves["parent"][index])
        move, frame = move_at(fan.moves, index), int(fan.moves["start"][index])
        sight = self._sight_at(tree, fan, index) if self._spotter else _Sight()
        self.replayer.go_to(tree, parent)
        start = sight.spot if self._spotter else _checked(self._simulator)
        track = [] if start is None else [[*[*start, 0, 0][:4], frame]]
        looks = _LOOKS_A_MOVE if self._spotter else _POINTS_A_MOVE
        points = 0.0
        for played in play_line(self._simulator, [move], looks=looks):
            frame += played.frames
            points += played.points
            sight, place = self._look(sight)
            if place is not None:
                track.append([*[*place, 0, 0][:4], frame])
        self.replayer.check(points, fan.moves["reward"][index])
        self.replayer.remember(node)
        self.tracks[node] = np.array(track, float).reshape(-1, 5)
        self._sights[node] = sight
        if track and track[-1][4] == frame:
            self._unread.append(node)
        steps_taken = np.diff(self.tracks[node][:, :2], axis=0)
        self._strides.append(np.hypot(*steps_taken.T).sum() / self.size.max())
        for kept, most in ((self.tracks, _MAX_TRACKS), (self._sights, MAX_STATES)):
            if len(kept) > most:
                kept.popitem(last=False)

    def _look(self, last: _Sight) -> tuple[_Sight, list[float] | None]:
        if self._spotter is None:
            return last, _checked(self._simulator)
        picture = to_rgb(self._simulator.render())
        codes = self._spotter.codes(picture)
        spot = self._spotter.follow(codes, last.codes, last.spot)
        sight = _Sight(codes, spot or last.spot, picture if picture.size < _SMALL_PICTURE else None)
        return sight, None if spot is None else list(spot)

    def _sight_at(self, tree: Tree, fan: Fan, index: int) -> _Sight:
        """Return what was seen before a move. Now and then, make sure that it was the player."""
        assert self._spotter is not None
        parent = int(fan.moves["parent"][index])
        if parent not in self._sights:
            codes = self._spotter.codes(self.replayer.picture(tree, parent))
            self._sights[parent] = _Sight(codes)
        sight = self._sights[parent]
        self._since_lesson += bool(fan.chosen[index])
        is_due = sight.spot is None or self._since_lesson >= _LESSON_EVERY
        if is_due and fan.chosen[index] and (spot := self._lesson(tree, fan, parent)) is not None:
            assert sight.codes is not None
            self._since_lesson, spot = 0, self._spotter.follow(sight.codes, None, spot)
            sight = self._sights[parent] = sight._replace(spot=spot or sight.spot)
        return sight

    def _take_lessons(self, tree: Tree, fan: Fan, deadline: float) -> None:
        assert self._spotter is not None
        forks, counts = np.unique(fan.moves["parent"], return_counts=True)
        for fork in forks[counts > 1].tolist():
            if fork not in self._taught and self._spotter.is_learning:
                self._taught.add(fork)
                self._lesson(tree, fan, fork)
                if time.thread_time() > deadline:
                    break
        if len(self._taught) > _MAX_TRACKS:
            self._taught = {ROOT}

    def _lesson(self, tree: Tree, fan: Fan, fork: int) -> Spot | None:
        """Show the spotter what the search's own actions from one node made of it."""
        assert self._spotter is not None
        moves = [move_at(fan.moves, int(i)) for i in np.flatnonzero(fan.moves["parent"] == fork)]
        distinct = list({np.asarray(move.action).tobytes(): move for move in moves}.values())
        if len(distinct) < 2:
            return None
        steps, outcomes = max(min(move.dt for move in distinct) * 2 // 3, 1), []
        for move in distinct[:_ACTIONS_A_LESSON]:
            self.replayer.go_to(tree, fork)
            # With the same luck, only the action differs.
            next(play_line(self._simulator, [move._replace(dt=steps, noise=distinct[0].noise)]))
            outcomes.append(self._spotter.codes(to_rgb(self._simulator.render())))
        return self._spotter.learn(outcomes)


def _checked(simulator: Simulator) -> list[float] | None:
    if (position := simulator.render_position()) is None:
        return None
    if np.shape(position) not in ((2,), (4,)):
        raise ValueError(
            f"The render_position of {simulator.name} must give (x, y) or (x, y, dx, dy), "
            f"got {position!r:.80}."
        )
    return list(position) if np.isfinite(position).all() else None
