"""Playing the line that a swarm has settled on, while the swarm searches on ahead."""

from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from swarm_viz.runs.origin import Origin
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.tree import ROOT, Tree
from swarm_viz.tasks.simulators.base import Simulator
from swarm_viz.tasks.simulators.batches import detached
from swarm_viz.tasks.simulators.pictures import to_rgb
from swarm_viz.tasks.simulators.playing import EVERY_STEP, Played, play_line
from swarm_viz.view.display.film import PICTURES_PER_SECOND, Shot
from swarm_viz.view.futures.replayer import move_at

# A search can outrun any watchable speed, so the playhead then skips ahead, but not often.
_LOWEST_SPEED, _TOP_SPEED, _SPEED_WITH_FUTURES = 0.35, 2.0, 0.6
_CATCH_UP_SECONDS = 2.0
_MAX_LAG_SECONDS = 30.0
_PICTURES_BETWEEN_SKIPS = 8 * PICTURES_PER_SECOND
_VOTERS = 32


def caption_of(score: float, seconds: float) -> str:
    """Return the words under a picture of play."""
    return (
        f"score {round(score, 2):,.10g} after {int(seconds // 60)}:{int(seconds % 60):02} of play"
    )


class Bookmark(NamedTuple):
    """A place on a line from which play can go on."""

    node: int
    frames: int
    score: float
    state: Any


class Playhead:
    """Follows a search's best line in a simulator of its own, without breaks where it can.

    Attributes:
        lingers: Whether to play slowly, so that there is time to see the futures.
    """

    def __init__(self, simulator: Simulator, origin: Origin) -> None:
        self._simulator = simulator
        origin.enter(simulator)
        frames = origin.frames(simulator.frames_at_start)
        self._start = self._at = Bookmark(ROOT, frames, 0.0, self._snapshot())
        self._played, self._tips = deque([self._at], maxlen=128), deque[Bookmark](maxlen=64)
        self._frames, self._score = self._at.frames, 0.0
        self._line: dict[str, Array] = {"id": np.zeros(0, int)}
        self._next, self._settled_frames, self.lingers = 0, 0, False
        self._steps: Iterator[Played] | None = None
        # A search that goes on from a long line is far ahead at once, so it may skip at once.
        self._owed, self._since_skip = 0.0, _PICTURES_BETWEEN_SKIPS + 1

    @property
    def frames(self) -> int:
        """The frame of the episode that it shows."""
        return self._frames

    @property
    def ahead(self) -> Array:
        """The nodes of the line that it is to play, from the move that is under way."""
        return np.append(
            [self._at.node][: self._steps is not None], self._line["id"][self._next :]
        ).astype(int)

    @property
    def last_stop(self) -> tuple[int, Any]:
        """The last node that it has passed, and its state."""
        return self._played[-1].node, self._played[-1].state

    def travel(self) -> Array:
        """Return by how many pixels its last picture had scrolled."""
        return np.array(self._simulator._camera_travel())

    def look(self, tree: Tree, best: Population, walkers: Population, lead: int = 0) -> None:
        """Learn where the best line now leads, and how far the walkers agree with it.

        With a `lead` it stays that many moves behind the line's end, so that there are futures.
        """
        tip = self._mark_tip(best)
        lag = (tip.frames - self._frames) / self._simulator.frames_per_second
        if lag > _MAX_LAG_SECONDS and self._since_skip > _PICTURES_BETWEEN_SKIPS:
            self._skip(tree, tip, tip.frames - 12 * self._simulator.frames_per_second)
        line = _line_from(tree, self._at.node, tip.node)
        if line is None:  # The swarm has changed its mind about a part that was already shown.
            self._skip(tree, tip, self._frames)
            line = _line_from(tree, self._at.node, tip.node)
        assert line is not None
        self._line, self._next = line, 0
        voters = walkers.walkers_states.nodes[:_VOTERS]
        agreed = 0 if lead else _agreed_moves(tree, line["id"], voters)
        # Walkers that are busy elsewhere must not hold the picture still.
        moves = max(len(line["id"]) - lead, 0) if lead else max(agreed, len(line["id"]) // 2)
        self._settled_frames = int(line["episode_frames"][moves - 1]) if moves else self._at.frames

    def shot(self, length: int = 1, always: bool = False) -> Shot | None:
        """Play for the time of `length` pictures and return one; None if there is nothing new."""
        rate = self._simulator.frames_per_second
        needed = (self._settled_frames - self._frames) / rate / _CATCH_UP_SECONDS
        speed = min(max(needed, _LOWEST_SPEED), _SPEED_WITH_FUTURES if self.lingers else _TOP_SPEED)
        before = self._frames
        # A grid world would be over at once if it took a step for each picture.
        least = 0.25 if self.lingers else 1
        self._owed += length * max(speed * rate / PICTURES_PER_SECOND, least)
        while self._owed > 0 and (frames := self._step()):
            self._owed -= frames
        self._owed = min(self._owed, 0)
        if self._frames == before and not always:
            return None
        self._since_skip += length
        return self._present()

    def last_shot(self, tree: Tree, best: Population, lead: int = 0) -> Shot:
        """Return the end of the best line, or the place `lead` moves before it.

        It is played to, as a restored screen is stale.
        """
        tip = self._mark_tip(best)
        stops = tree.path(tip.node)["episode_frames"] if lead else [tip.frames]
        frames = int(stops[-lead - 1]) if len(stops) > lead else self._start.frames
        self._skip(tree, tip, frames, short_of=frames)
        self._line, self._next = tree.path(tip.node, since=self._at.node), 0
        self._settled_frames = frames
        while self._step():
            pass
        return self._present()

    def _mark_tip(self, best: Population) -> Bookmark:
        states = best.walkers_states
        node, frames = int(states.nodes[0]), int(states.episode_frames[0])
        if not self._tips or self._tips[-1].node != node:
            state = self._simulator.state_of(best.env_states, 0)
            self._tips.append(Bookmark(node, frames, float(states.scores[0]), state))
        return self._tips[-1]

    def _snapshot(self) -> Any:
        state = self._simulator.get_state()
        return state if self._simulator.exact else detached(state)

    def _present(self) -> Shot:
        caption = caption_of(self._score, self._frames / self._simulator.frames_per_second)
        cursor = {"score": self._score, "episode_frames": self._frames, "node": self._at.node}
        return Shot(to_rgb(self._simulator.render()), caption, cursor=cursor)

    def _step(self) -> int:
        """Play one step if the settled line has one, and return its frames."""
        while True:
            if self._steps is not None:
                for played in self._steps:
                    self._frames += played.frames
                    self._score += played.points
                    return max(int(played.frames), 1)
                self._steps = None
                self._played.append(self._at._replace(state=self._snapshot()))
            line, row = self._line, self._next
            if row == len(line["id"]) or line["episode_frames"][row] > self._settled_frames:
                return 0
            self._steps = play_line(self._simulator, [move_at(line, row)], looks=EVERY_STEP)
            self._next = row + 1
            self._at = Bookmark(
                int(line["id"][row]),
                int(line["episode_frames"][row]),
                float(line["score"][row]),
                None,
            )

    def _skip(self, tree: Tree, tip: Bookmark, frames: float, short_of: float = np.inf) -> None:
        """Go to the known place on the best line that is nearest to a frame."""
        marks = [m for m in (*self._played, *self._tips) if m.frames < short_of or m.node == ROOT]
        marks.append(self._start)
        oldest = min((mark.node for mark in marks if mark.node != ROOT), default=tip.node + 1) - 1
        line = {ROOT, *tree.path(tip.node, since=oldest)["id"].tolist()}
        self._at = min((m for m in marks if m.node in line), key=lambda m: abs(m.frames - frames))
        self._simulator.set_state(detached(self._at.state))
        self._played.append(self._at)
        self._frames, self._score = self._at.frames, self._at.score
        self._steps, self._since_skip = None, 0


def _line_from(tree: Tree, start: int, end: int) -> dict[str, Array] | None:
    """Return the moves that lead from one node to another, or None if none do."""
    line = tree.path(end, since=start)
    if len(line["id"]) == 0:
        return line if end == start else None
    return line if tree["id"][tree["parent"][tree.rows(line["id"][:1])[0]]] == start else None


def _agreed_moves(tree: Tree, line: Array, walkers: Array) -> int:
    """Return how many of a line's moves most walkers descend from."""
    if len(line) == 0:
        return 0
    rows, parents = tree.rows(line), tree["parent"]
    shared = {int(row): index + 1 for index, row in enumerate(rows)}
    counts = []
    for row in tree.rows(walkers).tolist():
        trail = []
        while row not in shared and row > rows[0]:
            trail.append(row)
            row = int(parents[row])
        counts.append(shared.get(row, 0))
        shared.update(dict.fromkeys(trail, counts[-1]))
    return sorted(counts)[len(counts) // 4]
