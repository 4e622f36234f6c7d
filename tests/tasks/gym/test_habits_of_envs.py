"""Envs that write files, seed global generators, need options, or mask in other ways."""

import random

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import swarm_viz as sv
from tests.support.held_envs import Alternating, Cart, Ladder, assert_holds, stepped
from tests.support.saved_runs import plan

# ruff: noqa: NPY002


class Logging(Ladder):
    def __init__(self, path):
        self.path = path
        self.rung = 3
        path.write_text("header")


class Tidy(Alternating):
    def __init__(self, path):
        self.path = path

    def close(self):
        self.path.unlink()


def test_a_users_constructor_is_not_called_again(tmp_path):
    env = Logging(tmp_path / "log")
    env.path.write_text("results")
    first = stepped(env, 1)
    assert_holds(plan(env, max_frames=30), env, first)
    assert env.path.read_text() == "results"


def test_a_copy_is_not_closed(tmp_path):
    env = Tidy(tmp_path / "work")
    env.path.touch()
    stepped(env, seed=5)
    sv.Controller(env, frames_per_action=40, seed=0).act(env)
    sv.GymEnvironment(env).close()
    assert env.path.exists()


class Placeholders(Ladder):
    """It never calls `super().reset`, and its constructor draws by chance."""

    def __init__(self):
        self.dice = np.random.default_rng()
        self.weights = np.zeros(2)
        self.rung = int(self.dice.integers(2))

    def reset(self, *, seed=None, options=None):
        self.dice = np.random.default_rng(seed)
        self.weights = self.dice.random(2)
        return super().reset()


def test_placeholders_show_that_an_env_was_never_reset():
    env = Placeholders()
    assert sv.GymEnvironment(env).given_start is None
    env.reset(seed=5)
    assert sv.GymEnvironment(env).given_start is not None


class Unmasked(Alternating):
    def reset(self, **options):
        return self.show(super().reset(**options)[0]), {}

    def step(self, action):
        observation, *outcome, _ = super().step(action)
        return self.show(observation), *outcome, {}

    def show(self, observation):
        return observation


class ByMethod(Unmasked):
    def action_masks(self):
        return np.arange(3) != self.last


class Masker(gymnasium.Wrapper):
    def action_masks(self):
        return [action != self.unwrapped.last for action in range(3)]


class InObservation(Unmasked):
    observation_space = spaces.Dict(
        seen=Alternating.observation_space, action_mask=spaces.MultiBinary(3)
    )

    def show(self, observation):
        return {"action_mask": np.int8(np.arange(3) != self.last), "seen": observation}


MASKED = [ByMethod, InObservation, lambda: Masker(Unmasked())]


@pytest.mark.parametrize("before", [[], [1, 2]])
@pytest.mark.parametrize("make_env", MASKED)
def test_a_search_obeys_masks_outside_the_info(make_env, before):
    env = make_env()
    env.reset(seed=5)
    for action in before:
        env.step(action)
    actions = plan(env, max_frames=200).transitions().action
    assert max(env.step(action)[1] for action in actions) == 2


@pytest.mark.parametrize("is_told", [False, True])
@pytest.mark.parametrize("make_env", MASKED)
def test_a_controller_obeys_masks_outside_the_info(make_env, is_told):
    env = make_env()
    seen, info = env.reset(seed=5)
    controller = sv.Controller(make_env(), frames_per_action=40, seed=0)
    for _ in range(6):
        action = controller.act(env, seen, info) if is_told else controller.act(env)
        seen, reward, _, _, info = env.step(action)
        assert reward <= 2


class SeedsGlobals(Cart):
    def reset(self, *, seed=None, options=None):
        np.random.seed(seed)
        random.seed(seed)
        return super().reset(seed=seed)

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward + np.random.random() + random.random(), *rest


class SeedingSimulator(sv.Simulator):
    action_space = spaces.Discrete(2)

    def restart(self, seed):
        np.random.seed(seed)
        self.place = np.random.randint(3)
        return np.array([self.place])

    def advance(self, action):
        self.place += 1
        return np.array([self.place]), float(action), self.place >= 9, False, {}

    def get_state(self):
        return self.place

    def set_state(self, state):
        self.place = state


@pytest.mark.parametrize("planner", ["default", "swarm"])
def test_an_env_that_seeds_global_generators_is_planned_from_its_reset(planner):
    env = SeedsGlobals()
    first = env.reset(seed=5)[0]
    assert_holds(plan(env, max_frames=400, planner=planner), env, first)


@pytest.mark.parametrize("make_env", [SeedsGlobals, SeedingSimulator])
def test_global_generators_are_put_back(make_env):
    np.random.seed(1)
    random.seed(1)
    run = plan(make_env(), max_frames=60)
    run.replay()
    run.evaluate(2)
    if make_env is SeedsGlobals:
        run.transitions()
    sv.check_simulator(make_env(), steps=10)
    assert np.random.random() == np.random.RandomState(1).random()
    assert random.random() == random.Random(1).random()


class NeedsOptions(Cart):
    def reset(self, *, seed=None, options=None):
        self.length = options["length"]
        return super().reset(seed=seed)


class GivesOptions(gymnasium.Wrapper):
    def reset(self, *, seed=None, options=None):
        return self.env.reset(seed=seed, options={"length": 8})


@pytest.mark.parametrize("steps", [0, 2])
def test_a_reset_that_needs_options_is_refused_and_the_remedy_works(steps):
    env = GivesOptions(NeedsOptions())
    first = stepped(env, steps, seed=5)
    with pytest.raises(TypeError, match="If it needs options"):
        plan(env.env, max_frames=60)
    assert_holds(plan(env, max_frames=60), env, first)
