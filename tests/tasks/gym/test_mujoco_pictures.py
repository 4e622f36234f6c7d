"""MuJoCo envs that draw in one process keep their pictures apart."""

import gc

import gymnasium
import numpy as np
import pytest

import swarm_viz as sv
from swarm_viz.tasks.gym.mujoco_render import working_backend

SMALL = {"width": 64, "height": 64}


@pytest.fixture(autouse=True)
def _opengl(monkeypatch):
    pytest.importorskip("mujoco", reason="the 'envs' extra is not installed")
    if working_backend() is None:
        pytest.skip("there is no OpenGL")
    monkeypatch.setenv("MUJOCO_GL", working_backend())


def test_two_envs_draw_in_turn_and_one_outlives_the_other():
    hopper, reacher = (sv.GymEnvironment(name, **SMALL) for name in ("Hopper-v5", "Reacher-v5"))
    pictures = hopper.render(), reacher.render()
    np.testing.assert_equal((hopper.render(), reacher.render()), pictures)
    hopper.render()
    del reacher
    gc.collect()
    np.testing.assert_equal(hopper.render(), pictures[0])
    assert pictures[0].std() > 10


def test_a_users_env_draws_as_before(tmp_path):
    env = gymnasium.make("Reacher-v5", render_mode="rgb_array", **SMALL)
    env.reset(seed=0)
    picture = env.render()
    run = sv.plan(env, max_frames=20, seed=0, workers=1, progress=False)
    run.to_gif(tmp_path / "a.gif", progress=False)
    sv.GymEnvironment("Hopper-v5", **SMALL).render()
    gc.collect()
    np.testing.assert_equal(env.render(), picture)
    env.close()
