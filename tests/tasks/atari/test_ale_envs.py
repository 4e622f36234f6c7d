"""A run on ale-py's own Gymnasium env holds on that env."""

from functools import partial

import ale_py
import pytest
from gymnasium import wrappers

import swarm_viz as sv
from tests.support.held_envs import assert_holds, make, stepped, wrapped
from tests.support.saved_runs import plan

FEW = {"planner": "swarm", "n_walkers": 2, "max_frames": 1200}
STEADY = {"repeat_action_probability": 0}
ENVS = {
    "ms pacman": partial(make, "ALE/MsPacman-v5", **STEADY),
    "boxing": partial(make, "ALE/Boxing-v5", obs_type="ram", frameskip=3, **STEADY),
    "qbert": partial(make, "ALE/Qbert-v5", obs_type="ram", frameskip=1, **STEADY),
    "tetris": partial(make, "ALE/Tetris-v5", obs_type="grayscale", **STEADY),
    "sticky": partial(make, "ALE/Boxing-v5", obs_type="ram", mode=0, difficulty=1),
    "random skip": partial(make, "Breakout-v0", obs_type="ram", full_action_space=True),
    "wrapped": partial(wrapped, "ALE/Freeway-v5", "stack", obs_type="ram", max_episode_steps=90),
}


@pytest.mark.parametrize("name", ENVS)
def test_a_dataset_replays_after_a_reset_with_the_seed(name, tmp_path):
    env = ENVS[name]()
    run = sv.load(plan(env, seed=3, **FEW).save(tmp_path / "run"))
    assert_holds(run, env, env.reset(seed=3)[0])


@pytest.mark.parametrize(
    ("name", "steps", "seed"),
    [("ms pacman", 70, 1), ("qbert", 0, None), ("sticky", 0, None), ("random skip", 4, 1)],
)
def test_a_game_is_planned_from_where_it_stands(name, steps, seed, tmp_path):
    env = ENVS[name]()
    stepped(env, 5, seed=2)
    first = stepped(env, steps, seed=seed)
    assert_holds(sv.load(plan(env, **FEW).save(tmp_path / "run")), env, first)


def test_gymnasiums_preprocessing_is_planned_from_where_it_stands():
    pytest.importorskip("cv2", reason="Gymnasium's AtariPreprocessing needs OpenCV")
    env = wrapped("BoxingNoFrameskip-v4", wrappers.AtariPreprocessing)
    run = plan(env, seed=3, **FEW)
    assert_holds(run, env, env.reset(seed=3)[0])
    first = stepped(env, seed=1)
    assert_holds(plan(env, **FEW), env, first)


def test_this_packages_own_wrappers_are_planned_from_where_they_stand():
    env = sv.make_atari("Boxing")
    first = stepped(env, seed=1)
    assert_holds(plan(env, **FEW), env, first)


def test_a_wrappers_function_reads_the_game_that_is_played():
    inner = ENVS["boxing"]()
    env = wrappers.TransformReward(inner, lambda _: float(inner.unwrapped.ale.getRAM()[32]))
    table = plan(env, **FEW).transitions()
    env.reset(seed=0)
    assert [env.step(action)[1] for action in table.action] == table.reward.tolist()
    assert table.reward.nunique() > 1


def test_luck_that_ale_hides_is_refused():
    env = make("ALE/Boxing-v5", obs_type="ram")
    stepped(env, 2, seed=5)
    with pytest.raises(ValueError, match="repeats its last action"):
        plan(env, **FEW)
    saved = env.unwrapped.clone_state()
    env.step(0)
    env.unwrapped.restore_state(saved)
    with pytest.raises(ValueError, match="no longer follow from its seed"):
        plan(env, **FEW)


def test_a_bare_env_that_was_never_reset_starts_from_the_seed():
    env = ale_py.AtariEnv("boxing", obs_type="ram")
    assert_holds(plan(env, seed=3, **FEW), env, env.reset(seed=3)[0])
