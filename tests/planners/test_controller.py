"""Closed-loop control, and what a run says of its luck."""

import random
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import swarm_viz as sv
from swarm_viz.planners.choose import PLANNERS
from swarm_viz.runs.run_data import recording_of
from tests.support.corridor import Corridor

QUIET = {"seed": 0, "workers": 1, "progress": False}


class Coins(gymnasium.Env):
    """Guess a coin. Only a player who sees the env's generator can beat chance."""

    action_space, observation_space = spaces.Discrete(2), spaces.Box(0, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return (
            np.zeros(1, np.float32),
            float(action == self.np_random.integers(2)),
            False,
            False,
            {},
        )


class OwnCoins(Coins):
    """Its coin is tossed by a generator of its own, which a part of it keeps."""

    def __init__(self, generator):
        self.generator = generator

    def reset(self, *, seed=None, options=None):
        self.hand = SimpleNamespace(luck=self.generator(seed))
        return super().reset(seed=seed)

    def step(self, action):
        seen, _, *rest = super().step(action)
        return seen, float(action == (self.hand.luck.random() < 0.5)), *rest


class TossedCoins(Coins):
    """All its coins are tossed at the reset."""

    def reset(self, *, seed=None, options=None):
        first = super().reset(seed=seed)
        self.coins = self.np_random.integers(2, size=200).tolist()
        return first

    def step(self, action):
        return np.zeros(1, np.float32), float(action == self.coins.pop()), False, False, {}


class PendulumModel(sv.Environment):
    """Steps the observations of Gymnasium's pendulum, as a learnt model would."""

    action_space = spaces.Box(-2, 2, (1,))

    def reset(self, batch_size=1):
        return sv.StatesEnv(batch_size, states=np.tile([-1.0, 0, 0], (batch_size, 1)))

    def step(self, model_states, env_states):
        x, y, speed = env_states.states.T
        angle = np.arctan2(y, x)
        rewards = -(angle**2) - 0.1 * speed**2
        speed = (speed + 0.05 * (15 * y + 3 * model_states.actions[:, 0])).clip(-8, 8)
        angle = angle + 0.05 * speed
        states = np.column_stack([np.cos(angle), np.sin(angle), speed])
        return sv.StatesEnv(len(x), states=states, rewards=rewards)


def started(name, seed=0, **options):
    env = gymnasium.make(name, **options)
    env.reset(seed=seed)
    return env


def play(controller, env, steps):
    return [env.step(controller.act(env)) for _ in range(steps)]


def test_a_heavier_pendulum_is_swung_up_and_the_episode_becomes_a_run(tmp_path):
    env = gymnasium.wrappers.RecordEpisodeStatistics(started("Pendulum-v1"))
    env.unwrapped.m = 1.2
    controller = sv.Controller("Pendulum-v1", frames_per_action=300, seed=0)
    env.reset(seed=0)
    steps = play(controller, env, 200)
    assert min(step[0][0] for step in steps[-50:]) > np.cos(0.3)
    assert controller.planner.env.simulator.env.unwrapped.m == 1

    run = controller.result()
    assert run.replay() == pytest.approx(sum(step[1] for step in steps))
    assert (run.planner, run.truncated, run.foresaw_luck) == ("Controller", True, False)
    assert 50_000 < run.frames <= 200 * 301
    assert sv.load(run.save(tmp_path / "run.swarm"), env=env.env).replay() == run.best_reward


def test_acting_does_not_move_the_env():
    env, twin = started("FrozenLake-v1"), started("FrozenLake-v1")
    sv.Controller("FrozenLake-v1", seed=0).act(env)
    assert [env.step(0)[:4] for _ in range(20)] == [twin.step(0)[:4] for _ in range(20)]


@pytest.mark.parametrize("planner", ["default", "uct", "mppi"])
def test_the_real_luck_is_not_seen(planner):
    options = {"max_episode_frames": 40, "seed": 0}
    controller = sv.Controller(Coins, frames_per_action=30, planner=planner, **options)
    run = controller.run()
    assert 8 < run.replay() < 32 and not run.foresaw_luck
    assert sv.plan(Coins, max_frames=2_000, progress=False, **options).best_reward == 40


@pytest.mark.parametrize("generator", [np.random.default_rng, np.random.RandomState, random.Random])
def test_an_envs_own_generator_is_not_seen(generator):
    env = OwnCoins(generator)
    env.reset(seed=7)
    controller = sv.Controller(env, frames_per_action=16, planner="mppi", seed=0)
    assert 5 < sum(step[1] for step in play(controller, env, 30)) < 25
    assert not controller.result().foresaw_luck


@pytest.mark.parametrize("planner", ["default", "mppi"])
@pytest.mark.parametrize("make", [TossedCoins, lambda: OwnCoins(np.random.default_rng)])
def test_luck_that_stays_in_the_state_without_cloned_seeds_is_reported(make, planner):
    coins = sv.GymEnvironment(make, clone_seeds=False)
    assert sv.plan(
        coins, planner=planner, max_frames=400, max_episode_frames=20, **QUIET
    ).foresaw_luck


def test_luck_that_a_controller_cannot_hide_is_reported():
    env = TossedCoins()
    env.reset(seed=0)
    controller = sv.Controller(env, frames_per_action=16, max_epochs=3, seed=0)
    play(controller, env, 3)
    assert controller.result().foresaw_luck and controller.run().foresaw_luck


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: gymnasium.wrappers.TransformReward(env, lambda reward: 10 * reward),
        lambda env: gymnasium.wrappers.TransformAction(env, np.negative, None),
        gymnasium.wrappers.NormalizeObservation,
    ],
)
def test_the_run_has_the_score_of_the_wrapped_env(wrap):
    env = gymnasium.wrappers.RecordEpisodeStatistics(wrap(gymnasium.make("Pendulum-v1")))
    env.reset(seed=0)
    controller = sv.Controller("Pendulum-v1", frames_per_action=30, seed=0)
    total = sum(step[1] for step in play(controller, env, 10))
    assert controller.result().replay() == pytest.approx(total)


def test_the_real_env_may_have_a_window(monkeypatch):
    pytest.importorskip("pygame")
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    with started("CartPole-v1", render_mode="human") as env:
        controller = sv.Controller("CartPole-v1", frames_per_action=30, seed=0)
        play(controller, env, 3)
        assert controller.result().replay() == 3 and env.render_mode == "human"


def test_an_episode_from_a_seeded_reset_is_evaluated_from_other_starts():
    env = started("Pendulum-v1", seed=5)
    controller = sv.Controller("Pendulum-v1", frames_per_action=30, seed=0)
    play(controller, env, 5)
    run = controller.result()
    scores = run.evaluate([5, 6, 7]).score
    assert scores.nunique() == 3 and scores[0] == pytest.approx(run.best_reward)


def test_a_slippery_lake_is_crossed_far_more_often_than_by_a_plan():
    controller = sv.Controller("FrozenLake-v1", frames_per_action=150)
    assert sum(controller.configure(seed=seed).run().best_reward for seed in range(4)) >= 2


@pytest.mark.parametrize("planner", sorted(PLANNERS.keys() - {"minimizer", "control"}))
def test_any_planner_can_drive_it_within_its_budget(planner):
    corridor = Corridor()
    corridor.reset(0)
    controller = sv.Controller(corridor, frames_per_action=80, planner=planner, seed=0)
    total = 0
    for _ in range(8):
        total += corridor.step(controller.act(corridor)).reward
        assert 0 < controller.planner.frames <= 80
    assert total >= 4


def test_a_search_starts_with_the_rest_of_the_last_best_line():
    env, controller = started("CartPole-v1"), sv.Controller("CartPole-v1", seed=0)
    play(controller, env, 1)
    last = controller.planner.search.trajectory()
    controller.act(env)
    tree, steps = controller.planner.search.tree, np.repeat(last.action, last.dt).tolist()
    assert np.repeat(tree["action"], tree["dt"])[: len(steps) - 1].tolist() == steps[1:]


def test_the_control_swarm_keeps_what_it_has_learnt():
    env, controller = (
        started("Pendulum-v1"),
        sv.Controller("Pendulum-v1", planner="control", seed=0),
    )
    play(controller, env, 1)
    foresight = controller.planner.model.foresight
    play(controller, env, 3)
    assert controller.planner.model.foresight is foresight


def test_a_seed_fixes_the_actions_of_each_episode_and_of_run():
    env, controller = started("Pendulum-v1"), sv.Controller("Pendulum-v1", seed=0)
    first = [step[1] for step in play(controller, env, 10)]
    env.reset(seed=0)
    assert [step[1] for step in play(controller, env, 10)] == first
    for workers in (1, 2):
        run = controller.configure(max_epochs=10, workers=workers).run()
        assert run.trajectory.reward.tolist() == first


def test_a_batched_model_steers_a_gymnasium_env():
    controller = sv.Controller(PendulumModel(), real_env="Pendulum-v1", seed=0)
    assert controller.run().replay() > -400
    assert controller.act(np.array([0.0, 1.0, 0.0])).shape == (1,)
    with pytest.raises(TypeError, match="Pass a state of that model"):
        controller.act(started("Pendulum-v1"))


def test_the_model_has_as_much_time_left_as_the_real_env():
    env = started("Pendulum-v1", max_episode_steps=300)
    for _ in range(250):
        env.step([0.0])
    controller = sv.Controller("Pendulum-v1", seed=0)
    controller.act(env)
    assert controller.planner.frames == 300  # No line has ended early.


def test_mujoco_is_read_exactly():
    pytest.importorskip("mujoco")
    env, controller = started("Hopper-v5"), sv.Controller("Hopper-v5", frames_per_action=30, seed=0)
    total = sum(step[1] for step in play(controller, env, 5))
    assert controller.result().replay() == pytest.approx(total)


def test_the_env_of_ale_py_is_read():
    env = started("ale_py:ALE/Breakout-v5", obs_type="ram")
    for _ in range(20):
        env.step(1)
    controller = sv.Controller("ALE/Breakout-ram-v5", frames_per_action=60, seed=0)
    assert env.action_space.contains(controller.act(env))
    first = controller.planner.search.start(1).env_states.observs[0]
    assert (first == env.unwrapped.ale.getRAM()).all()


def test_a_run_keeps_the_futures_beside_the_real_line():
    controller = sv.Controller("Pendulum-v1", max_epochs=30, seed=0)
    run = sv.Feed(controller).run()
    assert len(run.trajectory) == 30 and len(recording_of(run).tree) > 300
    assert run.replay() == controller.run().best_reward
    assert sv.plots.futures(run) is not None


def test_an_episode_that_was_disturbed_is_no_run():
    env, controller = started("Pendulum-v1"), sv.Controller("Pendulum-v1", seed=0)
    play(controller, env, 3)
    env.unwrapped.state += 0.5
    play(controller, env, 3)
    with pytest.raises(ValueError, match="reset, changed or given other actions"):
        controller.result()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sv.Controller("Pendulum-v1").act(started("CartPole-v1")), "its actions are"),
        (lambda: sv.Controller("Pendulum-v1").act(gymnasium.make("Pendulum-v1")), "env.reset()"),
        (lambda: sv.Controller("Pendulum-v1").act([1.0, 0.0]), "not a state of Pendulum-v1"),
        (lambda: sv.Controller("Pendulum-v1", frames_per_action=1), "at least 2"),
        (lambda: sv.Controller("Pendulum-v1", horizon=200), "needs at least 400"),
        (lambda: sv.Controller("Pendulum-v1", real_env="CartPole-v1"), "real_env has the actions"),
        (lambda: sv.Controller("Pendulum-v1", frames_per_actoin=9), "frames_per_action"),
        (lambda: sv.Controller(sv.Sphere(2)), "use minimize"),
        (lambda: sv.Controller("Pendulum-v1", checkpoint="c.swarm").run(), "keeps no checkpoint"),
        (lambda: sv.Controller(sv.GymEnvironment("CartPole-v1", snapshots="replay")), "sv.plan"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_a_lucky_plan_says_so_and_fails_under_fresh_luck(tmp_path):
    run = sv.plan("FrozenLake-v1", max_frames=3_000, checkpoint=tmp_path / "c.swarm", **QUIET)
    assert run.best_reward == 1 and "foresaw its luck" in repr(run)
    assert sv.load(tmp_path / "c.swarm").foresaw_luck

    table = run.evaluate(seeds=1e2)
    assert list(table) == ["seed", "score"] and table.seed.tolist() == list(range(1, 101))
    assert table.score.mean() < 0.2
    assert run.evaluate([0]).score.tolist() == [1]


def test_evaluate_plays_the_episodes_of_plain_gymnasium():
    run = sv.plan("Pendulum-v1", max_frames=400, **QUIET)
    env, moves = started("Pendulum-v1", seed=7), run.trajectory
    total = sum(env.step(action)[1] for action in np.repeat(moves.action.to_numpy(), moves.dt))
    assert run.evaluate(np.array([7])).score[0] == pytest.approx(total)


@pytest.mark.parametrize(
    ("make", "is_lucky"),
    [
        (lambda: sv.GymEnvironment("FrozenLake-v1", is_slippery=False), False),
        (lambda: sv.GymEnvironment("Taxi"), False),
        (lambda: sv.GymEnvironment("CartPole-v1"), False),
        (lambda: sv.AtariEnvironment("Freeway"), False),
        (lambda: sv.AtariEnvironment("Freeway-ram-v0"), True),
        (lambda: sv.GymEnvironment(Coins, clone_seeds=False), True),
        (lambda: sv.GymEnvironment(Coins, snapshots="replay"), True),
    ],
)
def test_only_luck_that_matters_is_reported(make, is_lucky):
    assert sv.plan(make, max_frames=600, **QUIET).foresaw_luck == is_lucky


def test_a_run_from_a_state_is_evaluated_there():
    lake = sv.GymEnvironment("FrozenLake-v1", desc=["SG"])
    run = sv.plan(lake, start=lake.reset(0)[0], max_frames=300, **QUIET)
    assert 0 < run.evaluate(30).score.mean() <= 1
    with pytest.raises(TypeError, match="no actions"):
        sv.plan(sv.Sphere(2), max_frames=20, **QUIET).evaluate()


def test_the_model_does_not_draw_the_luck_of_a_real_env_without_cloned_seeds():
    real = sv.GymEnvironment(Coins, clone_seeds=False)
    controller = sv.Controller(real, frames_per_action=30, max_episode_frames=40, seed=0)
    assert 8 < controller.run().replay() < 32
    assert controller.planner.seed != controller.seed


def test_workers_do_not_change_the_actions_under_chance():
    options = {"frames_per_action": 30, "planner": "mppi", "max_epochs": 12, "seed": 0}
    lines = [sv.Controller(Coins, workers=n, **options).run().trajectory for n in (1, 2)]
    assert lines[0].action.tolist() == lines[1].action.tolist()


def test_an_episode_keeps_to_its_budget():
    run = sv.Controller("Pendulum-v1", max_frames=1_000, seed=0).run()
    assert (len(run.trajectory), run.frames, run.stop_reason) == (3, 903, "max_frames")


@pytest.mark.parametrize("planner", ["uct", "rollout_iw", "random_shooting"])
def test_a_baseline_tries_the_rest_of_its_last_line(planner):
    env, controller = started("CartPole-v1"), sv.Controller("CartPole-v1", planner=planner, seed=0)
    play(controller, env, 1)
    last = controller.planner.search.trajectory()
    controller.act(env)
    tree = controller.planner.search.tree
    lines = [tree.path(node) for node in tree["id"][1:]]
    steps = np.repeat(last.action, last.dt).tolist()[1:]
    assert len(steps) > 3
    assert steps in [np.repeat(line["action"], line["dt"]).tolist() for line in lines]


class NoRepeats(gymnasium.Env):
    """Its mask forbids the last action, which would pay best."""

    action_space, observation_space = spaces.Discrete(3), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.after(int(self.np_random.integers(3)))

    def step(self, action):
        reward = 100.0 * (action == self.last)
        seen, info = self.after(int(action))
        return seen, reward, False, False, info

    def after(self, action):
        self.last = action
        return action, {"action_mask": np.int8(np.arange(3) != action)}


class NoRepeatsSimulator(sv.Simulator):
    action_space = spaces.Discrete(3)

    def restart(self, seed):
        self.last, self.start_info = 0, {"action_mask": [0, 1, 1]}
        return np.zeros(1)

    def advance(self, action):
        reward, self.last = 100.0 * (action == self.last), action
        return np.array([action]), reward, False, False, {"action_mask": np.arange(3) != action}

    def get_state(self):
        return self.last

    def set_state(self, state):
        self.last = state


@pytest.mark.parametrize("planner", ["default", "uct"])
def test_a_mask_is_obeyed_without_the_info(planner):
    env = gymnasium.wrappers.TimeLimit(NoRepeats(), 50)
    controller = sv.Controller(NoRepeats, frames_per_action=30, planner=planner, seed=0)
    env.reset(seed=1)
    assert not any(step[1] for step in play(controller, env, 8))
    assert controller.result().replay() == 0


def test_a_mask_that_cannot_be_told_is_asked_for():
    game = NoRepeatsSimulator()
    game.reset(0)
    controller = sv.Controller(game, frames_per_action=30, max_epochs=8, seed=0)
    with pytest.raises(ValueError, match=r"masks its actions.*info=info"):
        controller.act(game)
    assert controller.act(game, info=game.start_info) != 0
    assert controller.run().best_reward == 0


def test_an_error_in_act_carries_the_episode_so_far():
    def shaping(walkers):
        if len(steps) == 3:
            raise ZeroDivisionError
        return np.zeros(walkers.n)

    env, steps = started("CartPole-v1"), []
    controller = sv.Controller("CartPole-v1", frames_per_action=30, shaping=shaping, seed=0)
    with pytest.raises(ZeroDivisionError) as caught:
        while True:
            steps += play(controller, env, 1)
    assert caught.value.run.replay() == 3 and caught.value.run.confirmed


def test_the_end_of_an_episode_is_noticed_without_a_time_limit():
    env = gymnasium.make("CartPole-v1").unwrapped
    env.x_threshold = 0  # Every step ends an episode.
    controller = sv.Controller("CartPole-v1", frames_per_action=30, seed=0)
    for seed in range(2):
        env.reset(seed=seed)
        assert play(controller, env, 1)[0][2]
        assert controller.result().episode_seed == seed
