"""Tuple and Dict actions."""

import numpy as np
import pytest
from gymnasium import spaces

import swarm_viz as sv
from swarm_viz.planners.choose import PLANNERS
from swarm_viz.tasks.simulators.actions import FlatActions, parts_of
from tests.support import toys
from tests.support.held_envs import Ladder, assert_holds, stepped
from tests.support.saved_runs import plan

CHOICES = spaces.Tuple([spaces.Discrete(2), spaces.Dict(gear=spaces.Discrete(3, start=-1))])
MIXED = spaces.Dict(
    switches=spaces.Tuple([spaces.MultiBinary(2), spaces.Discrete(3)]),
    push=spaces.Box(-1, 1, (2, 1)),
)
MANY = spaces.Tuple([spaces.MultiDiscrete([50, 50], start=[1, 1]), spaces.Box(0, 3, (), np.int8)])


class Levers(Ladder):
    """It pays the sum of an action's numbers, for six steps."""

    def __init__(self, space):
        self.action_space = space

    def step(self, action):
        assert isinstance(action, tuple | dict)
        assert self.action_space.contains(action)
        self.rung += 1
        reward = sum(float(np.sum(value)) for _, value in parts_of(self.action_space, action))
        return self.rung, reward, self.rung >= 6, False, {}


@pytest.mark.parametrize("space", [CHOICES, MIXED, MANY])
def test_a_flat_action_stands_for_just_one_of_the_envs(space):
    flat = FlatActions(space)
    space.seed(0)
    for action in (space.sample() for _ in range(20)):
        assert flat.space.contains(flat.flatten(action))
        np.testing.assert_equal(flat.own_form(flat.flatten(action)), action)


@pytest.mark.parametrize("space", [CHOICES, MIXED])
@pytest.mark.parametrize("planner", sorted(PLANNERS.keys() - {"minimizer", "control"}))
def test_every_planner_takes_them(planner, space):
    env = Levers(space)
    first = stepped(env, 1, seed=0)
    assert_holds(plan(env, planner=planner, max_frames=300), env, first)


@pytest.mark.parametrize(("space", "best"), [(CHOICES, 12), (MIXED, 36), (MANY, 618)])
def test_the_default_planner_comes_near_the_best(space, best):
    assert plan(Levers(space), max_frames=2000).best_reward >= 0.8 * best


@pytest.mark.parametrize("space", [CHOICES, MIXED])
def test_files_and_datasets_hold_them(space, tmp_path, monkeypatch):
    parquet = pytest.importorskip("pyarrow.parquet")
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    monkeypatch.setattr("swarm_viz.runs.export.datasets._MAX_ROWS_PER_BATCH", 4)
    for budget in (100, 300):
        run = plan(Levers(space), max_frames=budget, workers=2, checkpoint=tmp_path / "search")
    run = sv.load(run.save(tmp_path / "run"), env=Levers(space))
    actions = run.transitions().action.tolist()
    run.to_minari("levers-v0", progress=False)
    stored = minari.load_dataset("levers-v0")[0].actions
    for _, column, *values in parts_of(space, stored, *actions):
        np.testing.assert_equal(column, values)
    rows = parquet.read_table(run.to_parquet(tmp_path / "a", progress=False))["action"].to_pylist()
    if space is CHOICES:
        assert [(row["0"], row["1"]) for row in rows] == actions
    else:
        assert [row["switches"]["1"] for row in rows] == [a["switches"][1] for a in actions]


@pytest.mark.parametrize("space", [CHOICES, MIXED])
def test_a_controller_gives_them_in_the_envs_form(space):
    env = Levers(space)
    env.reset(seed=0)
    controller = sv.Controller(env, frames_per_action=60, seed=0)
    rewards = [env.step(controller.act(env))[1] for _ in range(6)]
    assert controller.result().transitions().reward.tolist() == rewards
    assert sum(rewards) > 9


def test_a_mask_for_each_part_is_obeyed():
    class Masked(Levers):
        info = {"action_mask": (np.int8([1, 1]), {"gear": np.int8([1, 1, 0])})}  # noqa: RUF012

        def reset(self, **options):
            return super().reset(**options)[0], self.info

        def step(self, action):
            assert action[1]["gear"] < 1
            return *super().step(action)[:4], self.info

    assert plan(Masked(CHOICES), max_frames=1000).best_reward == 6


def test_a_simulator_gets_them_too():
    class Walk(toys.Walk):
        action_space = CHOICES

        def advance(self, action):
            return super().advance(action[0] + action[1]["gear"])

    run = plan(Walk(), max_frames=300)
    assert run.replay() > 0
    assert CHOICES.contains(run.transitions().action[0])
