"""Simulators are checked as they will be used."""

import time
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from PIL import Image

import swarm_viz as sv
from swarm_viz.planners.choose import PLANNERS
from tests.support import toys
from tests.support.corridor import Corridor
from tests.support.saved_runs import plan


def plain_score(env, run):
    env.reset(seed=run.seed)
    moves = zip(run.trajectory["action"], run.trajectory["dt"], strict=True)
    return sum(env.step(action)[1] for action, dt in moves for _ in range(dt))


def test_a_random_map_replays_on_workers_and_from_a_file(tmp_path):
    lake = sv.GymEnvironment("FrozenLake-v1", map_name=None, is_slippery=False)
    run = plan(lake, max_frames=30_000, reward_limit=1, workers=2)
    assert run.replay() == sv.load(run.save(tmp_path / "run")).replay() == 1


class Drawn(toys.Coins):
    """Its constructor draws what a win is worth."""

    def __init__(self):
        self.prize = np.random.default_rng().random()

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward * self.prize, *rest


@pytest.mark.parametrize("snapshots", ["copy", "replay"])
def test_what_a_constructor_draws_is_in_every_copy(snapshots):
    run = plan(sv.GymEnvironment(Drawn, snapshots=snapshots), max_frames=200)
    assert run.replay() > 0


def test_a_change_to_a_named_env_reaches_workers_and_replays(tmp_path):
    simulator = sv.GymEnvironment("Pendulum-v1")
    assert simulator.env.unwrapped.g == 10
    assert simulator.spec() is not None
    simulator.env.unwrapped.g = 2.0
    run = plan(simulator, max_frames=300, workers=2)
    assert run.replay() == pytest.approx(plain_score(gymnasium.make("Pendulum-v1", g=2.0), run))
    with pytest.raises(ValueError, match="env="):
        sv.load(run.save(tmp_path / "run")).replay()


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("LunarLander-v3", lambda core: setattr(core, "gravity", -2.0)),
        ("BipedalWalker-v3", lambda core: setattr(core.world, "gravity", (0, -2))),
    ],
)
def test_a_change_to_a_box2d_env_is_in_its_copies(name, change):
    env = gymnasium.make(name)
    change(env.unwrapped)
    run = plan(env, max_frames=60)
    assert run.best_reward == pytest.approx(plain_score(env, run))


def test_an_array_stays_a_view_of_another():
    class Viewing(toys.Coins):
        def __init__(self):
            self.table = np.zeros((2, 2))
            self.column = self.table[:, 1]

        def step(self, action):
            self.table[0, 1] = action + 1
            observation, _, *rest = super().step(action)
            return observation, self.column[0], *rest

    run = plan(Viewing(), max_frames=100)
    assert run.best_reward == plain_score(Viewing(), run) > 0


def test_an_env_that_ignores_only_seed_0_is_played_from_the_runs_seed():
    class NotZero(toys.Coins):
        def reset(self, *, seed=None, options=None):
            return super().reset(seed=seed or None)

    simulator = sv.GymEnvironment(NotZero())
    with pytest.raises(sv.SimulatorError, match="ignores the seed 0"):
        plan(simulator, max_frames=400)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        run = plan(simulator, max_frames=400, seed=7)
    assert run.best_reward == plain_score(NotZero(), run)


def test_a_fault_that_shows_after_the_first_trial_switches_to_replays():
    clock = {}

    class Late(toys.Coins):
        def reset(self, *, seed=None, options=None):
            clock[id(self)] = 0
            return super().reset(seed=seed)

        def step(self, action):
            clock[id(self)] += 1
            observation, reward, *rest = super().step(action)
            return observation, reward + (clock[id(self)] > 25), *rest

    simulator = sv.GymEnvironment(Late())
    assert simulator.snapshots == "copy"
    run = plan(simulator, max_frames=800)
    assert (simulator.snapshots, run.best_reward) == ("replay", plain_score(Late(), run))


class Strict(Corridor):
    """Forward is forbidden at every third place, from `first` on, where one must hop."""

    action_space = spaces.Discrete(3)

    def __init__(self, first):
        super().__init__()
        self.first = first

    def allowed(self):
        return np.array([1, self.position < self.first or self.position % 3 > 0, 1], np.int8)

    def restart(self, seed):
        observation = super().restart(seed)
        self.start_info = {} if self.first else {"action_mask": self.allowed()}
        return observation

    def advance(self, action):
        assert self.allowed()[action], "illegal"
        *outcome, _ = super().advance(min(action, 1))
        masks = {"action_mask": self.allowed()} if self.position >= self.first else {}
        return *outcome, {"frames": 2, **masks}


@pytest.mark.parametrize("first", [0, 1, 60])
@pytest.mark.parametrize("planner", sorted(PLANNERS.keys() - {"minimizer", "control"}))
def test_masks_bind_in_checks_searches_and_checkpoints(planner, first, tmp_path):
    strict = Strict(first)
    strict.frames_per_step = 2
    sv.check_simulator(strict, steps=20)
    for budget in (1500, 2000):
        run = plan(strict, planner=planner, max_frames=budget, checkpoint=tmp_path / "search")
    assert run.replay() > 0


def test_a_mask_cuts_a_held_action_short():
    model = sv.DiscreteUniform(critic=sv.ConstantDt(5))
    run = plan(Strict(0), planner="swarm", model=model, n_walkers=8, max_frames=600)
    assert run.replay() > 0
    assert set(run.trajectory["dt"]) > {5}


def test_an_unknown_env_is_checked_in_proportion_and_shows_progress(capsys):
    steps = []

    class Slow(toys.Coins):
        def step(self, action):
            steps.append(time.sleep(0.025))
            return super().step(action)

    sv.plan(Slow(), max_frames=72, seed=0, workers=1)
    assert len(steps) < 2.5 * 72
    assert "Checking Slow" in capsys.readouterr().err


def test_a_renamed_counter_in_gymnasium_is_a_loud_error(monkeypatch):
    def reset(self, **options):
        vars(self).pop("_elapsed_steps", None)
        self.steps_so_far = 0
        return self.env.reset(**options)

    monkeypatch.setattr(gymnasium.wrappers.TimeLimit, "reset", reset)
    with pytest.raises(sv.SimulatorError, match=r"TimeLimit.*_elapsed_steps"):
        plan("CartPole-v1", max_frames=100)


def test_physics_kept_in_an_attribute_gets_mujocos_own_snapshot():
    class Outer(gymnasium.Env):
        def __init__(self):
            self.inner = gymnasium.make("InvertedPendulum-v5").unwrapped
            self.action_space = self.inner.action_space
            self.observation_space = self.inner.observation_space

        def reset(self, *, seed=None, options=None):
            return self.inner.reset(seed=seed)

        def step(self, action):
            return self.inner.step(action)

    simulator = sv.GymEnvironment(Outer())
    run = plan(simulator, max_frames=300)
    assert (simulator.snapshots, run.replay()) == ("copy", plain_score(Outer(), run))
    assert len(repr(simulator.get_state())) < 10_000


def test_restored_mujoco_walkers_have_their_own_poses_and_rewards():
    ant = sv.GymEnvironment("Ant-v5", width=64, height=64)
    push = np.full(8, 0.5)
    states = [ant.step(push * (-1) ** k, dt=4).state for k in range(6)]
    rewards = [ant.step(push, state).reward for state in states]
    assert len({ant.render_state(state).tobytes() for state in states}) == 6
    for state, reward in zip(states, rewards, strict=True):
        ant.render_state(state)
        assert ant.step(push).reward == reward


class Sprites(toys.Coins):
    """It draws floats, with a sprite that it loads only if it is made with a render_mode."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, render_mode=None):
        self.render_mode = render_mode
        if render_mode is not None:
            self.sprite = np.full((8, 8, 3), 0.9)

    def render(self):
        return self.sprite * self.coin


def test_a_gif_shows_floats_and_sprites_that_need_a_render_mode(tmp_path):
    env = gymnasium.make(gymnasium.envs.registration.EnvSpec("Sprites-v0", Sprites))
    with Image.open(plan(env, max_frames=200).to_gif(tmp_path / "a.gif", progress=False)) as gif:
        shades = {gif.seek(k) or gif.convert("L").getpixel((0, 0)) for k in range(gif.n_frames)}
    assert shades == {0, 229}


def test_a_list_of_renders_stays_out_of_the_search():
    env = gymnasium.make("CartPole-v1", render_mode="rgb_array_list")
    for simulator in (
        sv.GymEnvironment(env),
        sv.GymEnvironment("CartPole-v1", render_mode="rgb_array_list"),
    ):
        assert plan(simulator, max_frames=200).replay() > 0
        assert simulator.render().shape == (400, 600, 3)
        assert len(repr(simulator.get_state())) < 1000
    assert env.frame_list == []


@pytest.mark.parametrize("planner", ["default", "swarm", "uct"])
@pytest.mark.parametrize(
    "space",
    [
        spaces.MultiDiscrete([2, 3], dtype=np.uint64),
        spaces.Discrete(3, dtype=np.uint64),
        spaces.Box(0, 3, (2,), np.uint64),
    ],
)
def test_unsigned_actions_work(space, planner, tmp_path):
    class Unsigned(toys.Coins):
        action_space = space

        def step(self, action):
            assert space.contains(action)
            return super().step(int(np.sum(action)) % 2 - 1)

    run = plan(Unsigned(), planner=planner, max_frames=300)
    assert sv.load(run.save(tmp_path / "run"), env=Unsigned()).replay() > 0


GLOBAL_ENV = """
import gymnasium
def speed():
    return abs(env.unwrapped.state[1])
class Fast(gymnasium.RewardWrapper):
    def reward(self, reward):
        return abs(env.unwrapped.state[1])
env = gymnasium.make("MountainCar-v0")
env = {}
"""


@pytest.mark.parametrize(
    "wrapped",
    [
        "gymnasium.wrappers.TransformReward(env, lambda r: abs(env.unwrapped.state[1]))",
        "gymnasium.wrappers.TransformReward(env, lambda r: speed())",
    ],
)
def test_a_wrapper_that_reads_the_global_env_reads_the_one_that_is_played(wrapped):
    cell = {"__name__": "__main__"}
    exec(GLOBAL_ENV.format(wrapped), cell)
    cell["env"].reset(seed=0)
    run = plan(cell["env"], max_frames=300)
    assert run.replay() == pytest.approx(plain_score(cell["env"], run))
    assert run.best_reward > 0


def test_a_method_that_reads_the_global_env_is_refused():
    cell = {"__name__": "__main__"}
    exec(GLOBAL_ENV.format("Fast(env)"), cell)
    with pytest.raises(TypeError, match=r"Fast reads an env in a global variable.*self.env"):
        plan(cell["env"], max_frames=300)


def test_an_object_that_two_layers_share_stays_one():
    class Peeking(gymnasium.RewardWrapper):
        def reset(self, **options):
            start = self.env.reset(**options)
            self.wins = self.env.wins
            return start

        def reward(self, reward):
            return self.wins[0]

    run = plan(Peeking(toys.Coins()), max_frames=300)
    assert run.replay() == plain_score(Peeking(toys.Coins()), run) > 0


@pytest.mark.parametrize("name", ["NormalizeObservation", "NormalizeReward"])
def test_running_statistics_begin_as_the_user_left_them(name, tmp_path):
    def make():
        return getattr(gymnasium.wrappers, name)(gymnasium.make("Pendulum-v1"))

    options = {"max_frames": 300, "workers": 1, "progress": False}
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        run = plan(make(), **options)
        saved = plan(make(), checkpoint=tmp_path / "search", **options)
        table = sv.compare("default", {"a": make()}, 1, folder=tmp_path, **options)
    assert run.replay() == saved.best_reward == table["best_reward"][0]
    assert run.best_reward == pytest.approx(plain_score(make(), run))


def test_a_row_of_a_large_table_makes_a_small_snapshot():
    table = np.zeros((100_000, 4))

    class Reading(toys.Coins):
        def toss(self):
            self.row = table[self.wins[0]]
            return super().toss()

    assert len(repr(sv.GymEnvironment(Reading()).get_state())) < 10_000


def test_a_sprite_that_steps_use_is_copied():
    pygame = pytest.importorskip("pygame")

    class Moving(toys.Coins):
        def __init__(self):
            self.sprite = pygame.Surface((3, 2))

        def step(self, action):
            observation, reward, *rest = super().step(action)
            return observation, reward * self.sprite.get_width(), *rest

    run = plan(Moving(), max_frames=100)
    assert run.replay() == plain_score(Moving(), run) > 0


def test_physics_that_a_reset_draws_reaches_the_workers():
    class Windy(gymnasium.Wrapper):
        def reset(self, **options):
            start = self.env.reset(**options)
            self.unwrapped.model.opt.gravity[0] = self.np_random.uniform(-3, 3)
            return start

    def make():
        return Windy(gymnasium.make("Swimmer-v5"))

    run = plan(make(), max_frames=120, seed=5, workers=2)
    assert run.best_reward == pytest.approx(plain_score(make(), run))


def test_an_env_with_mujoco_data_keeps_its_own_snapshots():
    class Own(toys.Coins):
        def __init__(self):
            inner = gymnasium.make("InvertedPendulum-v5").unwrapped
            self.model, self.data = inner.model, inner.data

        def get_state(self):
            return "its own", list(self.wins), self.coin

        def set_state(self, state):
            _, self.wins, self.coin = state

    assert sv.GymEnvironment(Own()).get_state()[2][-1][0] == "its own"


def test_a_function_without_a_module_does_not_stop_a_copy():
    reward = eval("lambda reward: 2 * reward", {})
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        sv.GymEnvironment(gymnasium.wrappers.TransformReward(toys.Coins(), reward))
