"""An env that was reset or stepped is planned from where it stands."""

import enum
import zipfile
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from PIL import Image

import swarm_viz as sv
from swarm_viz.view.dashboard import server
from tests.support import toys
from tests.support.held_envs import (
    Alternating,
    Cart,
    Ladder,
    assert_holds,
    make,
    stepped,
    wrapped,
)
from tests.support.saved_runs import plan


class Windy(gymnasium.Wrapper):
    """Its reset draws what no snapshot holds."""

    def reset(self, **options):
        start = self.env.reset(**options)
        self.unwrapped.model.opt.gravity[0] = self.np_random.uniform(-3, 3)
        return start


STOCK = [
    *("CartPole-v1", "Pendulum-v1", "Acrobot-v1", "MountainCarContinuous-v0", "Taxi-v4"),
    *("CliffWalkingSlippery-v1", "MiniGrid-DoorKey-5x5-v0", "Hopper-v5", "Ant-v5", "Reacher-v5"),
]
ENVS = {name: partial(make, name) for name in STOCK} | {
    "time limit": partial(make, "CartPole-v1", max_episode_steps=8),
    "normalisers": partial(
        wrapped, "Pendulum-v1", wrappers.NormalizeObservation, wrappers.NormalizeReward
    ),
    "stack": partial(wrapped, "CartPole-v1", wrappers.TimeAwareObservation, "stack"),
    "statistics": partial(wrapped, "CartPole-v1", wrappers.RecordEpisodeStatistics),
    "monitor": partial(wrapped, "CartPole-v1", sv.Monitor),
    "windy": partial(wrapped, "Swimmer-v5", Windy),
    "cart": Cart,
    "normalised cart": lambda: wrappers.NormalizeObservation(Cart()),
    "ladder": Ladder,
    "masks": Alternating,
    "coins": toys.Coins,
    "coins with a state": toys.CoinsWithState,
}


@pytest.mark.parametrize("steps", [0, 3])
@pytest.mark.parametrize("name", ENVS)
def test_a_run_holds_on_the_env_that_was_passed(name, steps):
    env = ENVS[name]()
    first = stepped(env, steps, seed=5)
    assert_holds(plan(env, max_frames=150), env, first)


@pytest.mark.parametrize("reset", [{}, {"seed": 0, "options": {"x_init": 0.05, "y_init": 0.05}}])
def test_any_reset_is_a_start(reset):
    env = make("Pendulum-v1")
    for _ in range(2):
        first = stepped(env, 0, **reset)
        assert_holds(plan(env, max_frames=100), env, first)


def test_a_state_that_was_set_by_hand_is_a_start():
    env = make("CartPole-v1")
    env.reset(seed=1)
    env.unwrapped.state = np.array([1.0, 0, 0.1, 0])
    assert_holds(plan(env, max_frames=100), env, np.float32([1, 0, 0.1, 0]))


@pytest.mark.parametrize("name", ["Taxi-v4", "MiniGrid-DoorKey-5x5-v0", "statistics", "coins"])
def test_a_seeded_reset_is_kept_as_its_seed(name, tmp_path):
    env = ENVS[name]()
    env.reset(seed=5)
    run = plan(env, max_frames=100)
    assert (run.seed, run.episode_seed) == (0, 5)
    assert sv.load(run.save(tmp_path / "run"), env=ENVS[name]()).replay() == run.best_reward


class ResetsItself(Cart):
    def __init__(self):
        super().__init__()
        self.reset()


class OwnDice(Ladder):
    """It has a generator of its own, and may reset itself when it is made."""

    def __init__(self, resets=False):
        self.resets = resets
        self.dice = np.random.default_rng()
        self.rung = 5
        if resets:
            self.reset()

    def reset(self, *, seed=None, options=None):
        self.dice = np.random.default_rng(seed)
        self.rung = int(self.dice.integers(2))
        self.weight = self.dice.random()
        return self.rung, {}

    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, -self.weight * self.dice.random(), *rest


class Configured(Ladder):
    def __init__(self, config):
        self.rung = config["rung"]


class Curriculum(Cart):
    episodes = 0

    def reset(self, **options):
        self.episodes += 1
        self.length = 3 + self.episodes
        return super().reset(**options)


@pytest.mark.parametrize(
    "make_env",
    [
        ENVS["CartPole-v1"],
        Cart,
        Ladder,
        ResetsItself,
        Curriculum,
        Alternating,
        OwnDice,
        partial(OwnDice, True),
        partial(Configured, {"rung": 0}),
    ],
)
def test_an_env_that_was_never_reset_starts_from_the_seed(make_env):
    env = make_env()
    run = plan(env, max_frames=100, seed=7)
    assert run.episode_seed == 7
    assert_holds(run, env, env.reset(seed=7)[0])


@pytest.mark.parametrize(
    "make_env",
    [
        *map(ENVS.get, ["CartPole-v1", "time limit", "Hopper-v5", "cart", "ladder", "masks"]),
        partial(make, "FrozenLake-v1"),
        partial(make, "InvertedPendulum-v5"),
        partial(make, "MiniGrid-LavaGapS5-v0"),
        partial(make, "LunarLander-v3"),
        partial(make, "BipedalWalker-v3", max_episode_steps=30),
    ],
)
def test_an_env_whose_episode_is_over_starts_from_the_seed(make_env):
    env = make_env()
    stepped(env, 0, seed=5)
    while not any(env.step(env.action_space.sample())[2:4]):
        pass
    run = plan(env, max_frames=60, seed=7)
    assert run.episode_seed == 7
    assert_holds(run, env, env.reset(seed=7)[0])


@pytest.mark.parametrize("steps", [0, 2])
@pytest.mark.parametrize("make_env", [ResetsItself, OwnDice, partial(OwnDice, True)])
def test_a_reset_of_the_users_is_told_from_a_constructors(make_env, steps):
    env = make_env()
    first = stepped(env, steps, seed=5)
    assert_holds(plan(env, max_frames=100), env, first)


def test_an_env_with_one_step_left_plays_it():
    env = Cart()
    first = stepped(env, 11, seed=5)
    run = plan(env, max_frames=30)
    assert len(run.trajectory) == 1
    assert_holds(run, env, first)


class Scrambled(Alternating):
    """Neither its observation nor its mask can be worked out from where it stands."""

    def __init__(self, masks):
        self.masks = masks

    def step(self, action):
        observation, *outcome, _ = super().step(action)
        info = {"action_mask": np.int8(np.arange(3) != self.np_random.integers(3))}
        return (
            np.float32(observation + self.np_random.random()),
            *outcome,
            info if self.masks else {},
        )

    def reset(self, **options):
        observation, info = super().reset(**options)
        return observation, info if self.masks else {}


def test_what_cannot_be_told_is_refused_and_never_guessed():
    env = Scrambled(masks=True)
    stepped(env, seed=5)
    with pytest.raises(ValueError, match=r"action_masks\(\)"):
        plan(env, max_frames=100)
    env = Scrambled(masks=False)
    stepped(env, seed=5)
    run = plan(env, max_frames=100)
    with pytest.raises(TypeError, match="_get_obs"):
        run.transitions()
    moves = run.trajectory["action"].repeat(run.trajectory["dt"])
    assert sum(env.step(action)[1] for action in moves) == run.best_reward


class Side(enum.Enum):
    LEFT = 0
    RIGHT = 1


class Cards(Ladder):
    """It shows the card that was just turned, or a blank for one that was turned before."""

    action_space = gymnasium.spaces.Discrete(6)

    def reset(self, **options):
        self.turned = set()
        self.side = Side.LEFT
        return super().reset(**options)

    def step(self, action):
        card = 0 if action in self.turned else 1 + int(action)
        self.turned.add(int(action))
        self.side = Side(action % 2)
        self.rung += 1
        return card, float(card), self.rung >= 9, False, {}


def test_another_step_to_the_same_place_gives_no_wrong_observation():
    env = Cards()
    env.reset()
    env.step(3)
    with pytest.raises(TypeError, match="cannot say what is seen"):
        plan(env, max_frames=30).transitions()
    assert [side.value for side in Side] == [0, 1]


def test_a_wrapper_that_delays_observations_gives_no_wrong_first_one():
    env = wrappers.DelayObservation(make("Pendulum-v1"), 2)
    stepped(env, seed=5)
    with pytest.raises(TypeError, match="cannot say what is seen"):
        plan(env, max_frames=30).transitions()


def test_state_that_copies_share_is_refused():
    class Shared(Cart):
        steps = []  # noqa: RUF012

        def step(self, action):
            self.steps.append(action)
            observation, _, *rest = super().step(action)
            return observation, len(self.steps), *rest

    env = Shared()
    stepped(env, seed=5)
    with pytest.raises(ValueError, match="keeps state outside itself"):
        plan(env, max_frames=30)


def test_a_file_replays_on_the_id_of_its_env(tmp_path):
    env = make("Pendulum-v1")
    stepped(env, seed=5)
    run = plan(env, max_frames=30)
    assert sv.load(run.save(tmp_path / "run"), env="Pendulum-v1").replay() == run.best_reward


def test_an_env_without_snapshots_is_replayed_from_where_it_stood():
    env = make("Pendulum-v1")
    first = stepped(env, seed=5)
    run = plan(sv.GymEnvironment(env, snapshots="replay"), max_frames=100, workers=2)
    assert_holds(run, env, first)


def test_a_seed_or_a_start_overrules_the_envs_place():
    env = make("Pendulum-v1")
    earlier = plan(env, max_frames=100, planner="swarm", n_walkers=4)
    stepped(env, seed=5)
    assert earlier.replay(env) == earlier.best_reward
    later = plan(env, start=earlier, max_frames=100)
    seeded = plan(sv.GymEnvironment(env, seed=3), max_frames=100)
    assert_holds(later, env, env.reset(seed=0)[0])
    assert_holds(seeded, env, env.reset(seed=3)[0])


def test_a_factorys_env_has_a_place_only_if_each_stands_there():
    def factory(**reset):
        env = make("Pendulum-v1")
        stepped(env, **reset)
        return env

    env = make("Pendulum-v1")
    assert_holds(plan(partial(factory, seed=5), max_frames=100), env, stepped(env, seed=5))
    assert_holds(plan(factory, max_frames=100), env, env.reset(seed=0)[0])


@pytest.mark.filterwarnings("ignore:start is a run whose episode is over")
@pytest.mark.parametrize("name", ["MiniGrid-DoorKey-5x5-v0", "windy", "masks"])
def test_such_a_run_works_like_any_other(name, tmp_path):
    env = ENVS[name]()
    first = stepped(env, seed=5)
    options = {"planner": "swarm", "n_walkers": 4}
    run = plan(env, max_frames=32, **options)
    plan(env, max_frames=16, checkpoint=tmp_path / "search", **options)
    others = [
        plan(env, max_frames=32, checkpoint=tmp_path / "search", **options),
        plan(env, max_frames=32, workers=2, **options),
        sv.load(run.save(tmp_path / "run"), env=env),
        sv.load(tmp_path / "run", env=ENVS[name](), trust=True),
    ]
    assert [other.replay() for other in others] == [run.best_reward] * 4
    assert_holds(plan(env, start=tmp_path / "run", max_frames=32), env, first)


@pytest.mark.parametrize("name", ["Hopper-v5", "LunarLander-v3"])
def test_comparisons_and_islands_begin_there_in_other_processes(name):
    env = make(name)
    stepped(env, 0 if name == "LunarLander-v3" else 3, seed=5)
    options = {"max_frames": 40, "n_walkers": 4}
    table = sv.compare("swarm", {"mine": env}, 2, workers=2, progress=False, **options)
    alone = [plan(env, planner="swarm", seed=seed, **options) for seed in table["seed"]]
    assert [run.replay() for run in table["run"]] == [run.best_reward for run in alone]
    islands = sv.DistributedSwarm(lambda: sv.Swarm(env, n_walkers=4), max_frames=80, workers=2)
    run = islands.run()
    rewards = [env.step(action)[1] for action in run.transitions().action]
    assert sum(rewards) == pytest.approx(run.best_reward)


def test_a_models_mask_never_overrules_the_envs():
    model = sv.DiscreteUniform(mask=[0, 0, 1])
    run = plan(Alternating(), planner="swarm", model=model, n_walkers=4, max_frames=60)
    assert run.transitions().reward.max() == 2


def test_a_checkpoint_goes_on_only_at_its_own_place(tmp_path):
    def search(steps, budget):
        env = ENVS["statistics"]()
        stepped(env, steps, seed=5)
        return plan(env, max_frames=budget, checkpoint=tmp_path / "search")

    search(3, 100)
    assert search(3, 200).frames == 200
    with pytest.raises(sv.RunFileError, match="where the env stands"):
        search(4, 300)


def test_a_controller_reads_an_env_that_draws_nothing():
    env = Ladder()
    controller = sv.Controller(Ladder, frames_per_action=40, seed=0)
    with pytest.raises(ValueError, match="no state yet"):
        controller.act(env)
    env.reset()
    assert env.action_space.contains(controller.act(env))


def test_a_visitor_of_a_served_page_begins_where_the_env_stood(monkeypatch):
    monkeypatch.setattr(server, "Site", lambda new_session, *_: new_session())
    monkeypatch.setattr(server, "serve", lambda open_site, _: open_site())
    env = make("Hopper-v5")
    first = stepped(env, seed=5)
    session = sv.Dashboard(env, planner="swarm", n_walkers=4, max_frames=40, workers=1).serve()
    assert_holds(session.feed.planner.run(progress=False), env, first)


def test_a_video_begins_where_the_env_stood(tmp_path):
    env = make("CartPole-v1", render_mode="rgb_array")
    stepped(env, 8, seed=5)
    picture = env.render()
    folder = plan(env, max_frames=30).to_frames(tmp_path / "frames", progress=False)
    with Image.open(folder / "000000.png") as image:
        np.testing.assert_equal(np.asarray(image.convert("RGB")), picture)


def test_the_start_in_a_file_holds_none_of_the_envs_arguments(tmp_path):
    env = Cart(token="SECRET")
    stepped(env, seed=5)
    run = plan(env, max_frames=60, checkpoint=tmp_path / "search")
    for path in (run.save(tmp_path / "run"), tmp_path / "search"):
        with zipfile.ZipFile(path) as file:
            assert b"SECRET" not in b"".join(map(file.read, file.namelist()))
    assert sv.load(tmp_path / "run", env=Cart(), trust=True).replay() == run.best_reward


def test_workers_of_a_comparison_start_where_a_functions_env_stands():
    pytest.importorskip("mujoco")
    env = gymnasium.make("Hopper-v5")
    env.reset(seed=5)
    env.step(env.action_space.high)
    options = {"max_frames": 200, "n_walkers": 4, "progress": False}
    alone, spread = (sv.compare("swarm", lambda: env, 2, workers=n, **options) for n in (1, 2))
    assert alone.best_reward.equals(spread.best_reward)
