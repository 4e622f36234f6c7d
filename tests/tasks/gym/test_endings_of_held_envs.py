"""An env whose episode is over is told from one in mid-episode, or else refused."""

from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers

from tests.support.held_envs import assert_holds, make, stepped
from tests.support.saved_runs import plan


class Drag(gymnasium.Env):
    """A point mass, whose earlier state can be found only up to rounding."""

    action_space = spaces.Box(-1, 1, (2,))
    observation_space = spaces.Box(-99, 99, (4,))

    def __init__(self, rule, remembers=False):
        self.rule = rule
        self.remembers = remembers

    def _get_obs(self):
        return np.float32([*self.place, *self.speed])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = np.array([3.0, 3.0])
        self.speed = np.zeros(2)
        self.count = 0
        self.distances = []
        return self._get_obs(), {}

    def step(self, action):
        self.speed = 0.8 * self.speed + 0.3 * action
        self.place = self.place + self.speed
        self.count += 1
        if self.remembers:  # Then no step that is tried leads exactly here.
            self.last_action = np.array(action)
        distance = float(np.linalg.norm(self.place))
        self.distances.append(distance)
        ends = {"goal": distance < 0.6, "==": self.count == 25, ">=": self.count >= 25}
        return self._get_obs(), -distance, ends[self.rule], False, {}


def steer(env, steps):
    """Steer to the goal. Return the last observation, and the number of steps."""
    env.reset(seed=5)
    for count in range(1, steps + 1):
        outcome = env.step(np.float32(np.clip(-env.unwrapped.place, -1, 1)))
        if any(outcome[2:4]):
            return outcome[0], count
    return outcome[0], steps


@pytest.mark.parametrize("remembers", [False, True])
@pytest.mark.parametrize("rule", ["goal", "==", ">="])
def test_the_end_is_told_from_the_steps_before_it(rule, remembers):
    env = wrappers.TimeLimit(Drag(rule, remembers), 60)
    length = steer(env, 60)[1]
    assert_holds(plan(env, max_frames=60, seed=7), env, env.reset(seed=7)[0])
    for steps in (2, length - 1):
        first = steer(env, steps)[0]
        assert_holds(plan(env, max_frames=60, seed=7), env, first)


class Stopping(gymnasium.Env):
    """Action 1 ends the episode in the place to which action 0 leads too."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Discrete(99)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = 0
        return self.state, {}

    def step(self, action):
        self.state += 1
        return self.state, 1.0, bool(action) or self.state >= 9, False, {}


class KeepsItsEnd(gymnasium.Wrapper):
    def reset(self, **options):
        self.done = False
        return self.env.reset(**options)

    def step(self, action):
        outcome = self.env.step(action)
        self.done = outcome[2] or outcome[3]
        return outcome


@pytest.mark.parametrize(
    ("make_env", "last"), [(Stopping, 1), (partial(make, "MiniGrid-GoToDoor-5x5-v0"), 5)]
)
def test_an_end_without_a_trace_is_refused_and_the_remedy_works(make_env, last):
    env = KeepsItsEnd(make_env())
    env.reset(seed=5)
    env.step(0)
    assert env.step(last)[2]
    with pytest.raises(ValueError, match="attribute `done`"):
        plan(env.env, max_frames=30)
    assert_holds(plan(env, max_frames=30, seed=7), env, env.reset(seed=7)[0])
    env.reset(seed=5)
    first = env.step(0)[0]
    assert_holds(plan(env, max_frames=30, seed=7), env, first)


def test_a_bump_among_moving_obstacles_is_never_planned_onward():
    env = make("MiniGrid-Dynamic-Obstacles-6x6-v0")
    for seed in range(10):
        stepped(env, 0, seed=seed)
        while not (outcome := env.step(2))[2]:
            pass
        assert outcome[1] == -1
        with pytest.raises(ValueError, match="ended the episode"):
            plan(env, max_frames=30)


@pytest.mark.parametrize(
    "name", ["MiniGrid-Unlock-v0", "BabyAI-GoToRedBallNoDists-v0", "BabyAI-PickupDist-v0"]
)
def test_a_fulfilled_mission_starts_from_the_seed(name):
    env = gymnasium.make(f"minigrid:{name}")
    env.reset(seed=5)
    *before, last = plan(env, max_frames=6_000, reward_limit=0.01).transitions().action
    for action in before:
        env.step(action)
    assert plan(env, max_frames=30, seed=7).episode_seed == 5
    assert env.step(last)[2]
    assert plan(env, max_frames=30, seed=7).episode_seed == 7
