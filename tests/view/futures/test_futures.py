"""Trails follow the search's real lines, and the player's real place."""

import math
from typing import ClassVar

import holoviews as hv
import numpy as np
import pytest
from gymnasium.spaces import Discrete
from matplotlib.colors import to_hex

import swarm_viz as sv
from swarm_viz.swarm.reports import Phase
from swarm_viz.view.display.marks import Role
from swarm_viz.view.futures.reader import PositionReader
from swarm_viz.view.futures.trails import ON_LIGHT
from swarm_viz.view.plots.sources import renderer_of, scene_of
from swarm_viz.view.streams.futures_film import shots_of, traced_fan
from tests.planners.test_planners import NAMES
from tests.support.saved_runs import plan

SIDE = 120


class Field:
    """A green square that walks, a ball that drifts by itself, and a deadly left edge."""

    action_space = Discrete(4)
    frames_per_second = 10
    STEPS: ClassVar = [(3, 0), (-3, 0), (0, 3), (0, -3)]

    def reset(self, seed=None):
        self.set_state((30, 60, 0))
        return np.array(self.state, float)

    def step(self, action):
        (x, y, time), (dx, dy) = self.state, self.STEPS[action]
        self.state = min(x + dx, SIDE - 6), min(max(y + dy, 6), SIDE - 6), time + 1
        info = {"is_success": False}
        return np.array(self.state, float), float(dx > 0), self.state[0] < 28, False, info

    def get_state(self):
        return self.state

    def set_state(self, state):
        self.state = tuple(int(part) for part in state)

    def render(self):
        (x, y, time), picture = self.state, np.zeros((SIDE, SIDE, 3), np.uint8)
        picture[8:14, 2 * time % 110 : 2 * time % 110 + 6] = 255, 0, 0
        picture[y - 3 : y + 3, x - 3 : x + 3] = 0, 255, 0
        return picture


class ToldField(Field):
    def render_position(self):
        return self.state[:2]


def traced(run, epoch=None):
    scene = scene_of(run, epoch)
    tracer = renderer_of(run).tracer(scene.origin)
    return scene, tracer, traced_fan(tracer, scene, math.inf)


@pytest.mark.parametrize("world", [Field, ToldField])
def test_trails_end_where_the_walkers_are(world):
    run = plan(world(), planner="swarm", n_walkers=12, max_epochs=9)
    scene, tracer, fan = traced(run)
    walkers = scene.population
    ends = [tracer.tracks[node][-1, :2] for node in walkers.walkers_states.nodes.tolist()]
    np.testing.assert_allclose(ends, walkers.env_states.observs[:, :2], atol=0.6)
    (shot,) = shots_of(tracer, scene, fan)
    (ring,) = shot.marks[shot.marks["role"] == Role.RING]
    assert shot.picture[round(ring["y"] * SIDE), round(ring["x"] * SIDE)].tolist() == [0, 255, 0]


def test_deaths_are_crossed_where_they_happen():
    run = plan(ToldField(), planner="swarm", n_walkers=30, max_epochs=4)
    scene, tracer, fan = traced(run)
    (shot,) = shots_of(tracer, scene, fan)
    crosses = shot.marks[shot.marks["role"] == Role.DEATH]
    assert len(crosses) > 0 and set(crosses["node"]) <= set(fan.moves["id"][fan.died])
    np.testing.assert_allclose(crosses["x"] * SIDE, 27, atol=4)


@pytest.mark.parametrize("planner", NAMES)
def test_every_planner_has_futures_and_watching_them_changes_nothing(planner):
    options = {"planner": planner, "max_frames": 900, "seed": 0, "workers": 1}
    feed, clips = sv.Feed(ToldField(), **options), []
    feed.film.futures.shot_pipe.add_subscriber(lambda data: clips.append(data))
    run = feed.run()
    assert run.trajectory.equals(plan(ToldField(), **options).trajectory)
    assert (clips[-1][-1].marks["role"] == Role.CHOSEN).any()
    assert len(sv.plots.futures(run).Segments.Chosen) > 0


def test_the_player_of_a_game_is_found_and_then_read_off_its_ram():
    feed = sv.Feed("Seaquest", n_walkers=8, max_epochs=34, seed=0, workers=1)
    rams = {}
    feed.listeners.append(
        lambda report: rams.update(
            zip(
                report.population.walkers_states.nodes.tolist(),
                report.population.env_states.observs,
                strict=True,
            )
        )
    )
    _, tracer, fan = traced(feed.run())
    nodes = [node for node, track in tracer.tracks.items() if len(track)]
    seen = np.array([tracer.tracks[node][-1, :2] for node in nodes])
    # The bytes of the submarine's x and y are from Anand et al. (2019), arXiv 1906.08226.
    offsets = seen - np.array([rams[node][[70, 97]] for node in nodes])
    assert len(nodes) > 40
    assert np.mean(np.abs(offsets - np.median(offsets, axis=0)).max(axis=1) < 4) > 0.8

    tracer.tracks_of(fan, rams)
    forgotten = [node for node in fan.moves["id"].tolist() if node in nodes][-10:]
    expected = [tracer.tracks.pop(node)[-1, :2] for node in forgotten]
    read = tracer.tracks_of(fan, rams)
    assert np.median(np.abs([read[n][-1, :2] for n in forgotten] - np.array(expected))) < 2


def test_the_reader_reads_only_while_its_examples_bear_it_out():
    random, reader = np.random.default_rng(0), PositionReader(np.array([160, 210]))
    for observ in random.integers(0, 100, (60, 8)):
        reader.learn(observ, np.array([observ[3] + 10, 200 - 2 * observ[5]]))
    np.testing.assert_allclose(reader.read(np.full((1, 8), 50)), [[60, 100]], atol=0.01)
    for observ in random.integers(0, 100, (24, 8)):
        reader.learn(observ, random.integers(0, 160, 2))
    assert not reader.can_read


def test_each_phase_has_its_own_picture():
    scene, tracer, fan = traced(plan(ToldField(), planner="swarm", n_walkers=12, max_epochs=6))
    marks = {phase: shots_of(tracer, scene, fan, phase)[0].marks for phase in Phase}
    links = {phase: (found["role"] == Role.LINK).sum() for phase, found in marks.items()}
    states = scene.population.walkers_states
    assert links[Phase.MOVE] == links[Phase.SCORE] == 0
    assert links[Phase.MEASURE] == (states.companions != np.arange(12)).sum() > 0
    assert links[Phase.CLONE] == 3 * (states.sources != np.arange(12)).sum() > 0
    dots = marks[Phase.SCORE][marks[Phase.SCORE]["role"] == Role.WALKER]
    assert dots["node"][dots["size"].argmax()] == states.nodes[states.virtual_rewards.argmax()]


def test_trails_on_a_function_join_points_that_were_evaluated():
    feed, points = sv.Feed(sv.Rastrigin(2), n_walkers=10, max_epochs=6, seed=0), set()
    feed.listeners.append(lambda r: points.update(map(tuple, r.population.env_states.observs)))
    lines = sv.plots.futures(feed.run()).Segments.Tried
    assert len(lines) > 5
    for x, y in (("x", "y"), ("x1", "y1")):
        gaps = np.abs(np.column_stack([lines[x], lines[y]])[:, None] - np.array(list(points)))
        assert gaps.sum(axis=2).min(axis=1).max() < 1e-6


def test_a_wrong_render_position_is_named():
    class Wrong(Field):
        def render_position(self):
            return (1, 2, 3)

    with pytest.raises(ValueError, match=r"must give \(x, y\)"):
        sv.plots.futures(plan(Wrong(), max_epochs=3))


def test_trails_have_their_own_colours_on_paper():
    run = sv.plan(sv.Sphere(2), max_epochs=6, seed=0, progress=False)
    plot = sv.plots.futures(run)
    (axes,) = hv.render(plot, backend="matplotlib").axes
    drawn = {to_hex(color) for part in axes.collections for color in part.get_edgecolor()}
    assert {ON_LIGHT.chosen, *plot.Segments.Tried["color"]} <= drawn
