"""A copy of a user's env is like the original, or else the env is refused."""

import threading
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.utils import EzPickle

import swarm_viz as sv
from tests.support import toys
from tests.support.held_envs import Cart, assert_holds, make, stepped, wrapped
from tests.support.saved_runs import plan

FEW = {"planner": "swarm", "n_walkers": 2, "max_frames": 160}


@pytest.mark.parametrize("is_reset", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        lambda core: setattr(core.fd_edge, "friction", 0.1),
        lambda core: setattr(core.fd_edge, "restitution", 0.9),
        lambda core: setattr(core.world, "warmStarting", False),
    ],
)
def test_a_copy_has_the_settings_inside_box2d(change, is_reset):
    env = make("BipedalWalker-v3")
    change(env.unwrapped)
    first = env.reset(seed=4)[0] if is_reset else None
    run = plan(env, **FEW)
    assert_holds(run, env, first if is_reset else env.reset(seed=0)[0])


@pytest.mark.parametrize("seed", [5, None])
@pytest.mark.parametrize("kinds", [(), (wrappers.NormalizeObservation, "stack")])
def test_box2d_is_planned_from_a_reset_whose_seed_is_known(seed, kinds):
    env = wrapped("LunarLander-v3", *kinds, enable_wind=True)
    first = env.reset(seed=seed)[0]
    assert_holds(plan(env, workers=2 if seed else 1, **FEW), env, first)


def test_a_race_is_planned_from_its_reset():
    env = make("CarRacing-v3")
    env.reset(seed=1)
    assert sv.GymEnvironment(env).given_start[:3] == (1, None, None)


def walk(env):
    stepped(env, seed=1)
    return env


def push(env):
    env.reset(seed=1)
    env.unwrapped.hull.linearVelocity = (3, 0)


def oil(env):
    env.reset(seed=1)
    env.unwrapped.terrain[3].fixtures[0].friction = 0


@pytest.mark.parametrize("change", [walk, push, oil, lambda env: (env.reset(), env.reset())])
def test_box2d_is_refused_where_no_copy_can_stand(change):
    env = make("BipedalWalker-v3")
    change(env)
    with pytest.raises(ValueError, match=r"env.reset\(seed"):
        plan(env, **FEW)


def test_a_factory_can_play_box2d_to_the_start():
    run = plan(sv.GymEnvironment(lambda: walk(make("LunarLander-v3"))), **FEW)
    env = walk(make("LunarLander-v3"))
    moves = run.trajectory["action"].repeat(run.trajectory["dt"])
    assert sum(env.step(action)[1] for action in moves) == pytest.approx(run.best_reward)


def test_a_body_that_no_copy_has_is_refused():
    env = make("BipedalWalker-v3")
    env.unwrapped.world.CreateStaticBody(position=(9, 4))
    with pytest.raises(TypeError, match=r"bodies.*factory"):
        plan(env, **FEW)


class Engine:
    def __init__(self):
        self.lock = threading.Lock()
        self.gain = 1


class Forgetful:
    gain = 1

    def __getstate__(self):
        return {}


class Driven(Cart):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward * self.engine.gain, *rest


class Rebuilt(Driven, EzPickle):
    def __init__(self):
        Driven.__init__(self)
        EzPickle.__init__(self)
        self.engine = Engine()


class Dropping(Driven):
    def __init__(self):
        super().__init__()
        self.engine = Engine()

    def __getstate__(self):
        return {}

    def __setstate__(self, state):
        self.__init__()


class Nested(Driven):
    def __init__(self):
        super().__init__()
        self.engine = Forgetful()


@pytest.mark.parametrize("kind", [Rebuilt, Dropping, Nested])
def test_what_an_envs_own_pickling_drops_is_kept(kind):
    env = kind()
    env.engine.gain = 7
    first = stepped(env, seed=5)
    assert_holds(plan(env, max_frames=100), env, first)


def test_a_part_that_shows_nothing_is_refused():
    env = Rebuilt()
    env.engine.feed = (number for number in range(9))
    with pytest.raises(TypeError, match=r"generator.*factory"):
        plan(env, max_frames=100)


def test_an_env_that_cannot_be_copied_needs_a_factory_and_is_not_moved():
    env = toys.LockedCoins()
    stepped(env, seed=0)
    before = list(env.wins), env.np_random.bit_generator.state
    for task in (env, lambda: env):
        with pytest.raises(TypeError, match=r"lock.*factory"):
            plan(task, max_frames=30)
    assert (env.wins, env.np_random.bit_generator.state) == before
    assert_holds(plan(toys.LockedCoins, max_frames=60), env, env.reset(seed=0)[0])


class Unseeded(Cart):
    def reset(self, *, seed=None, options=None):
        start = super().reset(seed=seed)
        self.place = np.random.default_rng().random()
        return np.float32([self.place / 2, 0]), start[1]

    def _get_obs(self):
        return np.float32([self.place / 2, self.speed])


def test_an_env_that_ignores_the_seed_must_be_reset_first(tmp_path):
    env = Unseeded()
    with pytest.raises(sv.SimulatorError, match=r"ignores the seed 0.*env.reset\(\)"):
        plan(env, max_frames=100)
    first = env.reset()[0]
    assert_holds(plan(env, max_frames=100), env, first)


@pytest.mark.parametrize("kind", [toys.IgnoresTheSeed, Unseeded])
def test_a_start_that_no_seed_gives_is_kept_in_the_run(kind, tmp_path):
    run = plan(kind, max_frames=100)
    assert len(run.transitions()) > 0
    assert sv.load(run.save(tmp_path / "run"), env=kind, trust=True).replay() == run.best_reward


class FourValues(Cart):
    def step(self, action):
        observation, reward, done, _, info = super().step(action)
        return observation, reward, done, info


class BareReset(Cart):
    def reset(self, **options):
        return super().reset(**options)[0]


class NoSeed(Cart):
    def reset(self):
        return super().reset()


def without_a_range(tmp_path):
    text = Path(make("Reacher-v5").unwrapped.fullpath).read_text()
    text = text.replace('ctrllimited="true" ctrlrange="-1.0 1.0"', "", 1)
    (tmp_path / "arm.xml").write_text(text)
    return make("Reacher-v5", xml_file=str(tmp_path / "arm.xml"))


def with_actions(space):
    env = Cart()
    env.action_space = space
    return env


@pytest.mark.parametrize(
    ("make_env", "message"),
    [
        (lambda _: FourValues(), "step of FourValues returns four values.*truncated"),
        (lambda _: wrappers.TimeLimit(FourValues(), 9), "old gym API"),
        (lambda _: BareReset(), "reset of BareReset.*return observation, info"),
        (lambda _: NoSeed(), "takes no seed"),
        (lambda _: gymnasium.make_vec("CartPole-v1", 2), "vector env.*single env"),
        (lambda _: gymnasium.make_vec("Pendulum-v1", 2, "sync"), "vector env"),
        (without_a_range, "no ctrlrange.*number 0\\. "),
        (lambda _: with_actions(spaces.Box(0, 0, (2,))), "no width"),
        (lambda _: with_actions(spaces.Tuple([spaces.Text(3)])), "TransformAction"),
    ],
)
def test_a_refusal_names_the_cause_and_the_remedy(make_env, message, tmp_path):
    with pytest.raises((TypeError, ValueError), match=message):
        plan(make_env(tmp_path), max_frames=100)
