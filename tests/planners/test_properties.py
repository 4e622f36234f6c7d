"""The general rules, over generated objectives and simulators."""

import copy
import tempfile
from pathlib import Path

import gymnasium
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import swarm_viz as sv
from tests.support.mishaps import assert_same_run
from tests.support.saved_runs import plan

# Each takes one point. Several also give a value for each row of a batch, but a wrong one.
TERMS = [
    lambda x, w: x @ w,
    lambda x, w: np.sum((x - w) ** 2),
    lambda x, w: ((x - w) ** 2).sum(axis=-1),
    lambda x, w: 100 * max(0, np.sum(x) - 3),
    lambda x, w: x.T[0] * np.max(x),
    lambda x, w: np.ma.sqrt(x.T[-1]),
    lambda x, w: 1e9,
]


def examples(count):
    return settings(max_examples=count, derandomize=True, deadline=None, database=None)


class Objective:
    def __init__(self, terms, weights):
        self.terms, self.weights = terms, np.array(weights)

    def __call__(self, x):
        value = sum(TERMS[term](x, self.weights) for term in self.terms)
        x[...] = 0  # Users do write into their argument.
        return value


class Maze(gymnasium.Env):
    """A random graph with random rewards, ends, masks and chance."""

    def __init__(self, seed, size, slip, masked):
        dice = np.random.default_rng(seed)
        self.action_space = gymnasium.spaces.Discrete(3)
        self.observation_space = gymnasium.spaces.Discrete(size)
        self.next, self.pay = dice.integers(size, size=(size, 3)), dice.normal(size=(size, 3))
        self.ends, self.slip, self.masked = dice.random((size, 3)) < 0.05, slip, masked

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = int(self.np_random.integers(len(self.next)))
        return self.place, self.info()

    def info(self):
        return {"action_mask": np.arange(3) != self.place % 3} if self.masked else {}

    def step(self, action):
        assert not (self.masked and action == self.place % 3)
        move = self.place, (action + (self.np_random.random() < self.slip)) % 3
        self.place = int(self.next[move])
        return self.place, self.pay[move], bool(self.ends[move]), False, self.info()


objectives = st.builds(
    Objective,
    st.lists(st.integers(0, len(TERMS) - 1), min_size=1, max_size=3),
    st.lists(st.floats(-2, 2), min_size=1, max_size=4),
)
mazes = st.builds(
    Maze, st.integers(0, 999), st.integers(2, 30), st.sampled_from([0, 0.3]), st.booleans()
)
seeds = st.integers(0, 2**32)
planners = st.sampled_from(["default", "swarm", "step", "uct", "random_shooting", "rollout_iw"])


def as_function(objective):
    return sv.Function(objective, [(-3, 3)] * len(objective.weights), batched=None)


@examples(40)
@given(objectives, seeds, st.integers(2, 6))
def test_the_reported_value_is_a_fresh_evaluation(objective, seed, n_walkers):
    start = np.ones(len(objective.weights))
    bounds = np.array([(-3.0, 3.0)] * len(start))
    before = copy.deepcopy((vars(objective), start, bounds))
    run = sv.minimize(
        objective,
        bounds,
        start=start,
        n_walkers=n_walkers,
        max_frames=80,
        seed=seed,
        progress=False,
    )
    assert run.best_reward == objective(run.best_position.copy())
    np.testing.assert_equal((vars(objective), start, bounds), before)


@examples(20)
@given(mazes, seeds, planners)
def test_the_reported_score_is_that_of_plain_play(maze, seed, planner):
    before = copy.deepcopy(vars(maze))
    run = plan(maze, planner=planner, seed=seed, max_frames=150)
    np.testing.assert_equal(vars(maze), before)
    maze.reset(seed=seed)
    moves = zip(run.trajectory["action"], run.trajectory["dt"], strict=True)
    score = sum(maze.step(action)[1] for action, dt in moves for _ in range(dt))
    np.testing.assert_allclose(run.best_reward, score, atol=1e-9)


@examples(12)
@given(st.one_of(mazes, objectives.map(as_function)), seeds)
def test_a_checkpoint_or_a_view_changes_nothing(task, seed):
    options = {"seed": seed, "max_frames": 200, "workers": 1}
    expected = plan(task, **options)
    assert_same_run(sv.Feed(task, **options).run(), expected)
    with tempfile.TemporaryDirectory() as folder:
        for _ in ("saves", "resumes"):
            assert_same_run(plan(task, checkpoint=Path(folder, "search"), **options), expected)


@examples(4)
@given(st.one_of(mazes, objectives.map(as_function)), seeds)
def test_workers_change_nothing(task, seed):
    assert_same_run(*(plan(task, seed=seed, max_frames=200, workers=n) for n in (1, 2)))
