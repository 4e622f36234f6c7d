"""Each private name of another library is still there, and its loss is not silent."""

import io
from types import SimpleNamespace

import cloudpickle
import gymnasium
import holoviews as hv
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.wrappers import AtariPreprocessing, ClipReward, TimeLimit
from holoviews.ipython import notebook_extension

import swarm_viz as sv
from swarm_viz import compat
from swarm_viz.tasks.atari.gym_env import AtariGymEnv
from swarm_viz.tasks.workers.rom_files import rom_folder

REMEDY = "Update swarm_viz, or install an earlier Gymnasium"


def test_a_time_limit_tells_its_steps():
    env = TimeLimit(CartPoleEnv(), 7)
    env.reset(seed=0)
    assert (compat.step_limit(env), compat.has_counted_steps(env)) == (7, False)
    env.step(0)
    assert compat.has_counted_steps(env)
    setattr(env, compat.ELAPSED_STEPS, 6)
    assert env.step(0)[3]


def test_a_renamed_limit_is_read_from_the_spec_or_is_an_error():
    assert compat.step_limit(SimpleNamespace(spec=gymnasium.spec("CartPole-v1"))) == 500
    assert not compat.has_counted_steps(SimpleNamespace())
    with pytest.raises(RuntimeError, match=REMEDY):
        compat.step_limit(SimpleNamespace(spec=None))


def test_wrappers_and_envs_tell_their_arguments():
    wrapper = ClipReward(CartPoleEnv(), -1, 2)
    assert compat.wrapper_arguments(wrapper) == {"min_reward": -1, "max_reward": 2}
    made = gymnasium.utils.EzPickle(1, game="pong")
    assert compat.env_arguments(made) == ((1,), {"game": "pong"})
    assert set(compat.CONSTRUCTION_RECORDS) <= {*vars(wrapper), *vars(made)}


def test_asking_for_a_generator_makes_none():
    env = CartPoleEnv()
    assert [compat.has_generator(env), compat.has_generator(env)] == [False, False]
    env.reset()
    assert compat.has_generator(env)


def test_a_renderer_keeps_its_viewers_in_two_places(monkeypatch):
    rendering = pytest.importorskip("gymnasium.envs.mujoco.mujoco_rendering")

    class Viewer:
        def __init__(self, *_): ...
        def render(self, **_): ...
        def close(self): ...

    monkeypatch.setattr(rendering, "OffScreenViewer", Viewer)
    renderer = rendering.MujocoRenderer(None, None, width=8, height=8, camera_id=0)
    renderer.render("rgb_array")
    assert repr(vars(renderer)).count("Viewer object") == 2
    assert "Viewer object" not in repr(compat.fields_without_viewers(renderer))


@pytest.mark.parametrize(
    "read",
    [
        compat.wrapper_arguments,
        compat.env_arguments,
        compat.has_generator,
        compat.fields_without_viewers,
    ],
)
def test_a_name_with_no_fallback_is_a_loud_error(read):
    with pytest.raises(RuntimeError, match=REMEDY):
        read(SimpleNamespace())


def test_unsubscribing_keeps_the_others_and_their_precedence():
    pipe, calls = hv.streams.Pipe(), []
    late, dropped, early = (lambda data, n=n: calls.append(n) for n in ("late", "dropped", "early"))
    pipe.add_subscriber(late, 0.9)
    pipe.add_subscriber(dropped)
    compat.unsubscribe(pipe, dropped)
    pipe.add_subscriber(early, 0.5)
    pipe.send(np.zeros(1))
    assert calls == ["early", "late"]
    compat.unsubscribe(SimpleNamespace(), dropped)


def test_a_loaded_extension_is_told_from_a_fresh_one(monkeypatch):
    assert not compat.is_loaded(hv.extension)
    assert not compat.is_loaded(object())
    monkeypatch.setattr(notebook_extension, "_loaded", True)  # It raises if the name is gone.
    assert compat.is_loaded(notebook_extension)


def test_streamz_says_whether_a_batch_adds_rows():
    rows = sv.streams.row_stream({"v": float}, index="step")
    assert compat.brings_new_rows(rows.v)
    assert not compat.brings_new_rows(rows.v.mean())


def test_ale_lists_the_checksums_of_its_roms(tmp_path):
    assert compat.rom_checksums(rom_folder())["pong"] == sv.AtariEnvironment("Pong").rom_md5
    with pytest.raises(RuntimeError, match="install an earlier ale-py"):
        compat.rom_checksums(tmp_path)


def test_gymnasiums_preprocessing_reads_a_declared_frameskip():
    pytest.importorskip("cv2")
    env = AtariGymEnv(sv.AtariEnvironment("Pong", obs_type="rgb"))
    assert AtariPreprocessing(env, frame_skip=4).reset(seed=0)[0].shape == (84, 84)
    compat.declare_frameskip(env, 4)
    with pytest.raises(ValueError, match="frame-skipping"):
        AtariPreprocessing(env, frame_skip=4)


def test_cloudpickle_fills_a_local_class_through_a_state_setter():
    class Local: ...

    recipe_for = cloudpickle.Pickler(io.BytesIO()).reducer_override
    recipe = recipe_for(Local)
    assert compat.with_class_filler(recipe, lambda fill: [fill]) == (*recipe[:5], [recipe[5]])
    assert compat.with_class_filler(recipe_for(CartPoleEnv), list) is None
    assert compat.with_class_filler(recipe_for(type(None)), list) is None
    with pytest.raises(RuntimeError, match="install an earlier cloudpickle"):
        compat.with_class_filler(recipe[:3], list)


def test_a_change_in_dasks_records_is_a_loud_error():
    assert compat.removed_worker({"action": "add-worker"}) is None
    with pytest.raises(RuntimeError, match="install an earlier Dask"):
        compat.removed_worker({"action": "remove-worker"})
    with pytest.raises(RuntimeError, match=r"no attribute state .* earlier Dask"):
        compat.is_cancelled(SimpleNamespace(), "key")


def test_a_panel_component_knows_whether_a_page_shows_it():
    import panel as pn

    component = pn.pane.Markdown("text")
    layout = pn.Column(component)
    assert not compat.is_on_a_page(component)
    layout.get_root()
    assert compat.is_on_a_page(component)
    layout.clear()
    assert not compat.is_on_a_page(component)
    assert compat.is_on_a_page(object())
