import gymnasium
import holoviews as hv
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env
from PIL import Image

import swarm_viz as sv


def push_right(env, episodes):
    seen = []
    for episode in range(episodes):
        env.reset(seed=episode)
        seen.append([env.step(1)])
        while not any(seen[-1][-1][2:4]):
            seen[-1].append(env.step(1))
    return seen


def drawn_returns(view):
    curve = view.traverse(specs=[hv.DynamicMap])[-1][()].traverse(specs=[hv.Curve])[0]
    return curve.dimension_values(1).tolist()


@pytest.mark.filterwarnings("ignore:.*WARN")
def test_episodes_reach_the_stream_and_the_plots_and_nothing_else_changes():
    pytest.importorskip("pygame", reason="the 'envs' extra is not installed")
    monitor = sv.Monitor(gymnasium.make("CartPole-v1"))
    rows, view = monitor.stream.stream.sink_to_list(), monitor.view()
    hv.renderer("bokeh").get_plot(view)
    watched, plain = push_right(monitor, 3), push_right(gymnasium.make("CartPole-v1"), 3)
    lengths = [len(episode) for episode in plain]
    assert np.array_equal(watched[-1][-1][0], plain[-1][-1][0])
    assert monitor.history["reward"].tolist() == drawn_returns(view) == lengths
    assert monitor.history["steps"].tolist() == np.cumsum(lengths).tolist()
    assert pd.concat(rows).equals(monitor.history)
    assert monitor.frame_pipe.data.shape == (400, 600, 3)
    check_env(monitor, skip_render_check=True, skip_close_check=True)


def test_nothing_is_drawn_while_nobody_watches():
    monitor = sv.Monitor(gymnasium.make("CartPole-v1"))
    push_right(monitor, 1)
    assert monitor.unwrapped.screen is None


def test_videos_are_recorded_and_replace_no_file(tmp_path):
    pytest.importorskip("pygame", reason="the 'envs' extra is not installed")
    (tmp_path / "episode-000001.gif").write_text("mine")
    with sv.Monitor(gymnasium.make("CartPole-v1"), tmp_path, video_every=2) as monitor:
        lengths = [len(episode) for episode in push_right(monitor, 4)]
        monitor.reset()
        monitor.step(0)
    names = ["episode-000001-2.gif", "episode-000003.gif", "episode-000005.gif"]
    assert [path.name for path in monitor.videos] == names
    assert (tmp_path / "episode-000001.gif").read_text() == "mine"
    with Image.open(monitor.videos[1]) as video:
        assert video.size == (600, 400)
        assert lengths[2] - 2 <= video.n_frames <= lengths[2] + 1  # Equal pictures are merged.


def test_bad_input_is_named(tmp_path):
    with pytest.raises(TypeError, match="wraps one Gymnasium env"):
        sv.Monitor("CartPole-v1")
    with pytest.raises(ValueError, match="video_every must be at least 1"):
        sv.Monitor(gymnasium.make("CartPole-v1"), tmp_path, video_every=0)


@pytest.mark.filterwarnings("ignore:.*replay buffer")
def test_a_real_dqn_trains_on_pong_through_the_monitor(tmp_path):
    sb3 = pytest.importorskip("stable_baselines3", reason="the 'sb3' extra is not installed")
    pytest.importorskip("torch").set_num_threads(1)
    pong = sv.wrap_deepmind(sv.make_atari("PongNoFrameskip-v4", max_frames=1000))
    monitor = sv.Monitor(pong, tmp_path)
    view = monitor.view()
    hv.renderer("bokeh").get_plot(view)
    agent = sb3.DQN(
        "CnnPolicy", monitor, buffer_size=300, learning_starts=260, batch_size=4, seed=0
    )
    weights = next(agent.q_net.parameters())
    before = weights.detach().clone()
    agent.learn(290)
    assert not weights.equal(before)
    returns = [episode["r"] for episode in agent.ep_info_buffer]
    assert monitor.history["reward"].tolist() == drawn_returns(view) == returns
    assert len(returns) == 1
    assert min(returns) < 0
    assert monitor.frame_pipe.data.shape == (210, 160, 3)
    assert len(monitor.videos) == 1
