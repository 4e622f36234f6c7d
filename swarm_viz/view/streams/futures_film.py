"""Shots of the scene with the search's futures over it."""

import math
import time
from collections import OrderedDict
from collections.abc import Mapping

import numpy as np

from swarm_viz.runs.recording import kept_rows, sample_of
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import Phase
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.tree import ROOT, Tree
from swarm_viz.view.display.film import PICTURES_PER_SECOND, Shot
from swarm_viz.view.display.marks import NO_MARKS
from swarm_viz.view.display.notebook import LivePipe
from swarm_viz.view.futures.fan import Fan
from swarm_viz.view.futures.tracer import Tracer
from swarm_viz.view.futures.trails import Palette, Trails, palette_for
from swarm_viz.view.streams.playhead import Playhead, caption_of
from swarm_viz.view.streams.scene import Renderer, Scene

# The playhead runs behind the search, and needs the dead branches of the moves in between.
SPARED_MOVES = 20_000
# Tracing takes at most about this share of the time, and draws fewer lines if it must.
TIME_SHARE = 0.05
# While places can be read off observations, it traces only enough to see that this still holds.
_SECONDS_BETWEEN_CHECKS, _MOVES_OF_A_CHECK = 1.3, 2
_SECONDS_TO_LEARN = 0.25  # It may take this much more at the start, to find the player.
# On a slow machine, a few pictures in a row have the same trails.
_SHARE_OF_MARKS, _MOST_SHOTS_ALIKE = 0.008, 3
_SECONDS_FOR_A_STILL = 0.25
_MOVES_BEHIND, _MOVES_A_CLIP, _SECONDS_OF_A_FAN = 5, 4, 0.8


class FuturesFilm:
    """Adds trails to the shots of a running search.

    Attributes:
        shot_pipe: Gets lists of `Shot`s.
        fan_pipe: Gets the `Fan` that they show.
    """

    def __init__(self, renderer: Renderer) -> None:
        self._renderer = renderer
        self.shot_pipe, self.fan_pipe = LivePipe(), LivePipe()
        self.begin()

    @property
    def is_watched(self) -> bool:
        """Whether anything shows it."""
        return bool(self.shot_pipe.subscribers)

    @property
    def has_trails(self) -> bool:
        """Whether there is anything to see ahead of the playhead."""
        return self._trails is not None and not self._trails.is_empty

    def begin(self) -> None:
        """Get ready for a new search."""
        self._trails: Trails | None = None
        self._observs: OrderedDict[int, Array] = OrderedDict()
        self._palette: Palette | None = None
        self._marks: Array | None = None
        self._marking_cost, self._unmarked = 0.0, 0
        self._chosen: set[int] = set()
        self._reach = 0.0
        self._head_start = _SECONDS_TO_LEARN
        self._horizon, self._looked_at, self._checked_at = 1.0, time.monotonic(), 0.0
        self.shot_pipe.update(data=None)
        self.fan_pipe.update(data=None)

    def note(self, walkers: Population) -> None:
        """Keep the observations of an epoch's walkers, from which their places may be read."""
        if self._renderer.needs_spotting:
            rows = kept_rows(walkers.n)
            nodes, observs = walkers.walkers_states.nodes[rows], walkers.env_states.observs[rows]
            self._observs.update(zip(nodes.tolist(), sample_of(observs).copy(), strict=True))
            while len(self._observs) > SPARED_MOVES:
                self._observs.popitem(last=False)

    def lead(self, scene: Scene) -> int:
        """Return by how many moves the playhead must stay behind the search."""
        return self._renderer.tracer(scene.origin).depth(scene.tree) if len(scene.tree) > 1 else 0

    def look(self, scene: Scene, playhead: Playhead, is_last: bool = False) -> None:
        """Trace the lines that lie ahead of the playhead."""
        tree, tracer, depth = scene.tree, self._renderer.tracer(scene.origin), self.lead(scene)
        ahead = playhead.ahead[: depth + _MOVES_A_CLIP + 1]
        passed = time.monotonic() - self._looked_at
        if not len(ahead) or (
            passed < _SECONDS_OF_A_FAN and not is_last and self._covers(playhead)
        ):
            return
        self._looked_at += passed
        # The next move of the line was made after all the rivals of this one.
        last = ahead[-1] if len(ahead) > depth + _MOVES_A_CLIP else tree.newest
        ahead, ids = ahead[: depth + _MOVES_A_CLIP], tree["id"]
        first = _ancestor(tree, int(ahead[0]), _MOVES_BEHIND)
        others = ids[ids.searchsorted(first) : ids.searchsorted(last, side="right")]
        fan = Fan.of(tree, int(ahead[-1]), len(ahead) + _MOVES_BEHIND, others)
        tracer.replayer.keep(*playhead.last_stop)
        if not (tracer.can_read and self._observs.keys() >= set(ahead.tolist())):
            seconds = _SECONDS_FOR_A_STILL if is_last else self._allowance(passed)
            tracer.trace(tree, fan, seconds, after=playhead.frames)
        elif self._looked_at - self._checked_at > _SECONDS_BETWEEN_CHECKS:
            self._checked_at = self._looked_at
            tracer.trace(tree, fan, 0, _MOVES_OF_A_CHECK, after=playhead.frames)
        tracks = tracer.tracks_of(fan, self._observs)
        self._trails = Trails(fan, tracks, tracer.size, tracer.drift())
        self._palette = self._marks = None
        self._chosen, self._reach = set(ahead.tolist()), fan.span[1]
        self._horizon = depth * float(fan.moves["frames"][fan.chosen].mean())
        self.fan_pipe.send(fan)

    def _covers(self, playhead: Playhead) -> bool:
        """Whether the last fan is still on the playhead's line, and reaches far enough ahead."""
        is_on_line = self._chosen >= set(playhead.ahead[:_MOVES_A_CLIP].tolist())
        return is_on_line and self._reach > playhead.frames + self._horizon

    def _allowance(self, passed: float) -> float:
        seconds = TIME_SHARE * min(passed, 2)
        extra = min(self._head_start, 2 * seconds) * self.has_trails
        self._head_start -= extra
        return seconds + extra

    def over(self, shot: Shot, playhead: Playhead) -> Shot:
        """Return the shot that the playhead has just taken, with trails."""
        if self._trails is None:
            return shot._replace(marks=NO_MARKS)
        started = time.thread_time()
        self._unmarked += 1
        if self._marks is None or self._unmarked >= min(self._marking_cost, _MOST_SHOTS_ALIKE):
            now, self._palette = playhead.frames, self._palette or palette_for(shot.picture)
            until = now + self._horizon
            self._marks = self._trails.marks(now, until, self._palette, playhead.travel())
            cost = (time.thread_time() - started) * PICTURES_PER_SECOND / _SHARE_OF_MARKS
            self._marking_cost, self._unmarked = (self._marking_cost + cost) / 2, 0
        return shot._replace(marks=self._marks)

    def present(self, scene: Scene, count: int = 1) -> list[Shot]:
        """Return up to so many shots of the way to the present walkers, and of their phase."""
        tracer = self._renderer.tracer(scene.origin)
        self.note(scene.population)
        fan = traced_fan(tracer, scene, _SECONDS_FOR_A_STILL / (5 if tracer.can_read else 1))
        self.fan_pipe.send(fan)
        return shots_of(tracer, scene, fan, scene.phase, count, self._observs)


def traced_fan(tracer: Tracer, scene: Scene, seconds: float, most: int = 1_000) -> Fan | None:
    """Return the fan that leads up to a scene's walkers, having traced what the time allows."""
    fan, depth = None, math.inf
    # The first tracks may show that the player is too quick for that many moves.
    while len(scene.tree) > 1 and tracer.depth(scene.tree) < 0.7 * depth:
        depth = tracer.depth(scene.tree)
        if (fan := scene.fan(depth)) is not None:
            tracer.trace(scene.tree, fan, seconds, most)
    tracer.replayer.learn_states(scene.population)
    return fan


def shots_of(
    tracer: Tracer,
    scene: Scene,
    fan: Fan | None,
    phase: Phase | None = None,
    count: int = 1,
    observs: Mapping[int, Array] | None = None,
) -> list[Shot]:
    """Return up to `count` shots along a fan's chosen line, from its start."""
    tree, rate = scene.tree, tracer.replayer.simulator.frames_per_second
    if fan is None:
        return [Shot(tracer.picture(tree, ROOT), caption_of(0, 0), NO_MARKS)]
    trails = Trails(fan, tracer.tracks_of(fan, observs or {}), tracer.size, tracer.drift())
    start, end = fan.span
    stops = fan.moves["parent"][fan.chosen] if fan.chosen.any() else np.array([fan.root])
    shots = []
    for node in stops[:: -(-len(stops) // count)].tolist():
        picture, row = tracer.picture(tree, node), tree.rows(np.array([node]))[0]
        now, score = float(tree["episode_frames"][row]), float(tree["score"][row])
        marks = trails.marks(
            now, now + end - start, palette_for(picture), tracer.travel(), scene.figures[-1], phase
        )
        cursor = {"score": score, "episode_frames": now, "node": node}
        shots.append(Shot(picture, caption_of(score, now / rate), marks, cursor))
    return shots


def _ancestor(tree: Tree, node: int, generations: int) -> int:
    row: Array = tree.rows(np.array([node]))
    for _ in range(generations):
        row = tree["parent"][row]
    return int(tree["id"][row[0]])
