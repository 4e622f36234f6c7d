import json
from functools import partial

import ale_py
import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import swarm_viz as sv
from swarm_viz.tasks.atari.gym_env import AtariGymEnv
from swarm_viz.tasks.simulator_registry import as_simulator, simulator_from_spec
from swarm_viz.tasks.simulators.pictures import resize
from tests.support.atari import plain_ale

pytestmark = pytest.mark.filterwarnings("ignore:.*WARN")


@pytest.fixture(scope="module")
def pong():
    return sv.make_atari("PongNoFrameskip-v4")


@pytest.mark.parametrize(
    ("options", "shape", "dtype"),
    [
        ({}, (84, 84, 4), np.uint8),
        ({"frame_stack": False, "scale": True}, (84, 84, 1), np.float32),
        ({"frame_stack": 2, "grayscale": False, "size": (30, 40)}, (30, 40, 6), np.uint8),
        ({"size": None, "crop": (34, 16, 0, 0), "channel_order": "CHW"}, (4, 160, 160), np.uint8),
        ({"normalize": True, "epsilon": 0.5, "size": 20.0}, (20, 20, 4), np.float32),
    ],
)
def test_wrapped_games_pass_gymnasiums_check(pong, options, shape, dtype):
    env = sv.wrap_deepmind(pong, **options)
    check_env(env)
    observation, _ = env.reset(seed=0)
    assert (observation.shape, observation.dtype) == (shape, dtype)


@pytest.mark.parametrize(
    ("package", "name"), [("minigrid", "MiniGrid-Empty-5x5-v0"), ("griddly", "GDY-Sokoban-v0")]
)
def test_other_worlds_frames_can_be_wrapped_and_planned_on(package, name):
    pytest.importorskip(package, reason="its extra is not installed")
    make = partial(sv.wrap_deepmind, name, size=32, frame_stack=2)
    env = make()
    check_env(env, skip_render_check=True, skip_close_check=True)
    first, _ = env.reset(seed=0)
    moved = [env.step(action)[0] for action in (1, 2, 3)][-1]
    assert first.shape == (32, 32, 2)
    assert (first != moved).any()
    run = sv.Swarm(make, n_walkers=4, max_frames=40, seed=0, workers=1).run()
    assert run.replay() == run.best_reward


@pytest.mark.parametrize(
    ("obs_type", "grey", "share_off"), [("grey", True, 0), ("rgb", False, 0), ("rgb", True, 0.01)]
)
def test_pixels_agree_with_gymnasiums_atari_preprocessing(obs_type, grey, share_off):
    """From RGB, the maximum comes before greying, so a few moving pixels may differ."""
    pytest.importorskip("cv2", reason="Gymnasium's AtariPreprocessing needs OpenCV")
    game = AtariGymEnv(sv.AtariEnvironment("Seaquest", obs_type="rgb"))
    theirs = gymnasium.wrappers.AtariPreprocessing(game, 0, grayscale_obs=grey)
    ours = sv.make_atari("Seaquest", noop_max=0, obs_type=obs_type)
    ours = sv.wrap_deepmind(ours, frame_stack=1, fire_reset=False, grayscale=grey)
    theirs.reset(seed=0)
    ours.reset(seed=0)
    for action in np.random.default_rng(0).integers(18, size=70):
        gap = ours.step(action)[0].astype(int) - np.atleast_3d(theirs.step(action)[0])
        assert (np.abs(gap) > 1).mean() <= share_off


def test_resizing_takes_the_mean_of_each_area():
    assert resize(np.array([[0, 30, 90]], np.uint8), 1, 2).tolist() == [[10, 70]]
    assert resize(np.array([[0, 100]], np.uint8), 2, 3).tolist() == [[0, 50, 100]] * 2


def test_noop_starts_vary_with_the_seed_and_the_cap_truncates():
    env = sv.make_atari("Pong", max_frames=5e1)
    starts = [env.reset(seed=seed)[1]["episode_frame_number"] for seed in [*range(12), 0]]
    assert len(set(starts)) > 5
    assert set(starts) <= set(range(1, 31))
    assert starts[0] == starts[-1]
    while not (step := env.step(0))[3]:
        pass
    assert step[4]["episode_frame_number"] == 50


def test_each_life_is_an_episode_and_fire_starts_it():
    env = sv.wrap_deepmind(sv.make_atari("Breakout", max_frames=3000), size=8)
    lives = [env.reset(seed=0)[1]["lives"]]
    for _ in range(5):
        while not any((step := env.step(0))[2:4]):  # Without FIRE, no ball would ever come.
            pass
        assert step[2]
        lives.append(env.reset()[1]["lives"])
    assert lives == [5, 4, 3, 2, 1, 5]


def test_the_newest_frame_is_last_and_epsilon_replaces_actions(pong):
    env = sv.wrap_deepmind(pong, epsilon=0.6, fire_reset=False)
    before, _ = env.reset(seed=0)
    game = env.unwrapped.game
    game.action_log = []
    for _ in range(150):
        after = env.step(0)[0]
        assert np.array_equal(after[..., :3], before[..., 1:])
        before = after
    assert np.mean(np.array(game.action_log) != 0) == pytest.approx(0.6 * 5 / 6, abs=0.1)
    game.action_log = None


def test_a_plan_reports_the_games_own_score_whatever_the_workers():
    env = sv.wrap_deepmind(sv.make_atari("MsPacman-v0"), size=21, epsilon=0.1)
    one, two = (
        sv.Swarm(env, n_walkers=3, max_frames=2000, seed=1, workers=n).run() for n in (1, 2)
    )
    assert one.trajectory.equals(two.trajectory)
    actions = one.ale_actions()
    assert sum(map(plain_ale("ms_pacman").act, actions)) == one.best_reward >= 20
    simulator = simulator_from_spec(json.loads(json.dumps(one.task.spec)))
    simulator.reset(1)
    assert len(actions) == simulator.frames_at_start + one.trajectory["frames"].sum()
    steps = [simulator.step(action) for action in one.trajectory["action"]]
    assert {(step.reward, step.info["points"]) for step in steps} == {(0, 0), (1, 10)}
    assert {(step.info["frames"], step.info["lives"]) for step in steps} == {(4, 3)}


def test_points_that_a_reset_scores_are_counted():
    run = sv.Swarm(sv.make_atari("Skiing"), n_walkers=2, max_frames=60, seed=0, workers=1).run()
    assert sum(map(plain_ale("skiing").act, run.ale_actions())) == run.best_reward < 0


def test_ale_pys_own_envs_can_be_planned_on():
    options = {"obs_type": "ram", "full_action_space": True, "repeat_action_probability": 0}
    bare = as_simulator(gymnasium.make("ALE/Pong-v5", **options))
    assert (type(bare), bare.frames_per_step, bare.action_space.n) == (sv.AtariEnvironment, 4, 18)
    pytest.importorskip("cv2", reason="Gymnasium's AtariPreprocessing needs OpenCV")
    env = gymnasium.wrappers.AtariPreprocessing(gymnasium.make("AssaultNoFrameskip-v4"))
    simulator = as_simulator(env)
    assert (simulator.snapshots, simulator.frames_per_step) == ("copy", 4)
    run = sv.Swarm(simulator, n_walkers=2, max_frames=300, seed=0, workers=1).run()
    ale = plain_ale("assault")
    ale.reset_game()
    assert sum(map(ale.act, run.ale_actions())) == run.best_reward
    assert ale.getEpisodeFrameNumber() > 90


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 0}, "size must be at least 1"),
        ({"size": (1, 2, 3)}, "one whole number or 2"),
        ({"crop": (200, 10, 0, 0)}, "leaves nothing"),
        ({"epsilon": 5}, "at most 1"),
        ({"frame_stack": -1}, "at least 0"),
        ({"scale": True, "normalize": True}, "not both"),
        ({"channel_order": "first"}, "hwc, chw"),
    ],
)
def test_bad_options_are_named(pong, options, message):
    with pytest.raises(ValueError, match=message):
        sv.wrap_deepmind(pong, **options)


def test_a_roms_path_can_be_wrapped():
    assert sv.wrap_deepmind(ale_py.roms.get_rom_path("pong")).observation_space.shape == (84, 84, 4)
