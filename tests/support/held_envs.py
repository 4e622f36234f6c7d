"""Envs as users write and hold them, and playing a run's actions on those."""

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers


def make(name, **options):
    if name.startswith("MiniGrid"):
        name = f"minigrid:{name}"
    if name.startswith("ALE/") or name.endswith("NoFrameskip-v4"):
        name = f"ale_py:{name}"
    return gymnasium.make(name, **options)


def stepped(env, steps=3, **reset):
    """Reset an env and play some allowed actions. Return its last observation."""
    observation, info = env.reset(**reset)
    env.action_space.seed(1)
    for _ in range(steps):
        mask = [info["action_mask"]] if "action_mask" in info else []
        observation, _, terminated, truncated, info = env.step(env.action_space.sample(*mask))
        assert not (terminated or truncated)
    return observation


def assert_holds(run, env, first):
    """Play a run's dataset on an env that last showed `first`, and compare each step."""
    table = run.transitions()
    np.testing.assert_equal(table.observation[0], first)
    for row in table.itertuples():
        assert env.action_space.contains(row.action)
        observation, reward, terminated, truncated, _ = env.step(row.action)
        np.testing.assert_equal(observation, row.next_observation)
        assert (reward, terminated) == (row.reward, row.terminated)
    assert (terminated or truncated) == run.episode_ended
    np.testing.assert_allclose(table.reward.sum(), run.best_reward, rtol=1e-9)


def wrapped(name, *kinds, **options):
    env = make(name, **options)
    for kind in kinds:
        env = wrappers.FrameStackObservation(env, 3) if kind == "stack" else kind(env)
    return env


class Cart(gymnasium.Env):
    """It has momentum, and nothing that returns its observation."""

    action_space = spaces.Discrete(3)
    observation_space = spaces.Box(-99, 99, (2,))

    def __init__(self, token="", length=12):
        self.token = token
        self.settings = {"key": token + "!", "calls": 0}
        self.length = length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = int(self.np_random.integers(5))
        self.speed = 0
        self.moves = []
        return np.float32([self.place / 2, self.speed]), {}

    def step(self, action):
        self.settings["calls"] = len(self.moves) % 1
        self.speed += int(action) - 1
        self.place += self.speed
        self.moves.append(int(action))
        is_over = len(self.moves) >= self.length
        return np.float32([self.place / 2, self.speed]), -abs(self.place - 9), is_over, False, {}


class Ladder(gymnasium.Env):
    """It ends at the top, from where it could step down again. It never calls `super().reset`."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Discrete(7)

    def __init__(self):
        self.rung = 3

    def reset(self, *, seed=None, options=None):
        self.rung = 0
        return self.rung, {}

    def step(self, action):
        self.rung = min(max(self.rung + 2 * int(action) - 1, 0), 6)
        return self.rung, -1.0, self.rung == 6, False, {}


class Alternating(gymnasium.Env):
    """No action may follow itself, which only the info of a step tells."""

    action_space = spaces.Discrete(3)
    observation_space = spaces.Box(0, 99, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = 0
        self.last = 0
        return np.float32([0, 0]), {"action_mask": np.int8([0, 1, 1])}

    def step(self, action):
        reward = action + 100.0 * (action == self.last)
        self.count += 1
        self.last = int(action)
        info = {"action_mask": np.int8(np.arange(3) != action)}
        return np.float32([self.count, action]), reward, self.count >= 10, False, info
