import asyncio
import gc
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import streamz.dataframe

import swarm_viz as sv
from swarm_viz.runs.origin import Origin
from swarm_viz.runs.replays.replay import moves_of
from swarm_viz.streams import row_stream
from swarm_viz.tasks.simulators.playing import EVERY_STEP, play_line
from swarm_viz.view.streams import feed as feed_module
from swarm_viz.view.streams.playhead import Playhead
from swarm_viz.view.streams.rows import MAX_POINTS
from tests.support.corridor import Corridor


class PaintedCorridor(Corridor):
    """Its picture spells its whole past, so that two lines of play never look alike."""

    def restart(self, seed):
        self.past = []
        return super().restart(seed)

    def advance(self, action):
        self.past.append(int(action))  # In place, as a careless simulator would.
        return super().advance(action)

    def get_state(self):
        return self.position, self.past

    def set_state(self, state):
        self.position, self.past = state

    def render(self):
        return np.array([[[step + 1] * 3 for step in [*self.past, *[-1] * 400][:400]]], np.uint8)


def past_of(picture):
    return [int(value) - 1 for value in picture[0, :, 0] if value]


def swarm(**options):
    return sv.Swarm(PaintedCorridor(), **{"n_walkers": 8, "max_epochs": 60, "seed": 0, **options})


def timeless(run):
    return run.history.drop(columns="seconds")


@pytest.fixture
def batch_every_epoch(monkeypatch):
    monkeypatch.setattr(feed_module, "BATCH_SECONDS", 0)


def test_the_stream_carries_every_row_once():
    feed = sv.Feed(swarm())
    assert isinstance(feed.stream, streamz.dataframe.DataFrame)
    batches = feed.stream.stream.sink_to_list()
    run = feed.run()
    pd.testing.assert_frame_equal(pd.concat(batches, ignore_index=True), run.history)
    assert len(batches) < len(run.history)


@pytest.mark.usefixtures("batch_every_epoch")
def test_watching_does_not_change_the_result():
    feed = sv.Feed(swarm())
    ghosts = sv.plots.ghosts(feed)
    feed.frame_pipe.add_subscriber(lambda data: ghosts[()])
    watched, plain = feed.run(), swarm().run()
    pd.testing.assert_frame_equal(timeless(watched), timeless(plain))
    assert past_of(feed.frame_pipe.data) == plain.trajectory["action"].tolist()


@pytest.mark.usefixtures("batch_every_epoch")
def test_derived_streams_plot_as_pandas_would_and_start_afresh():
    feed = sv.Feed(swarm())
    smooth = sv.plots.curve(feed.stream.mean_reward.rolling(10).mean())
    window = sv.plots.curve(feed.stream.window(n=10).mean_reward.mean())
    whole = sv.plots.curve(feed)
    expected = feed.run().history["mean_reward"].rolling(10).mean()
    np.testing.assert_allclose(smooth[()].dimension_values(1), expected)
    np.testing.assert_allclose(window[()].dimension_values(1)[9:], expected[9:])
    feed.run()
    assert whole[()].Curve.Best["epoch"].tolist() == list(range(1, 61))


def test_a_failing_branch_costs_neither_the_search_nor_other_plots():
    feed = sv.Feed(swarm())
    failing = feed.stream.stream.map(lambda rows: 1 / 0)
    curve = sv.plots.curve(feed, "best_reward")
    with pytest.warns(RuntimeWarning, match="ZeroDivisionError"):
        feed.run()
    assert len(curve[()]) == 60
    failing.destroy()


def test_a_long_curve_stays_small_and_keeps_its_ends_and_extremes():
    stream = row_stream({"y": float})
    curve = sv.plots.curve(stream)
    values = np.random.default_rng(0).normal(size=100_000)
    values[[777, 50_001]] = 99, -99
    for start in range(0, len(values), 500):
        stream.emit(pd.DataFrame({"y": values[start : start + 500]}, range(start, start + 500)))
    xs = curve[()].dimension_values(0)
    assert len(xs) <= MAX_POINTS
    assert {0, 777, 50_001, 99_999} <= set(xs)
    assert np.diff(xs).max() < 1_000


def test_dropped_plots_leave_nothing_on_the_stream():
    feed, sinks = sv.Feed(swarm(max_epochs=2)), len(streamz.sinks._global_sinks)
    for _ in range(20):
        sv.plots.curve(feed)
        feed.run()
    gc.collect()
    gc.collect()  # The first pass may only run finalizers.
    assert len(feed.stream.stream.downstreams) == 0
    assert len(streamz.sinks._global_sinks) == sinks


def test_the_playhead_plays_on_instead_of_jumping_between_walkers():
    planner, playhead, pasts = swarm(max_epochs=200), Playhead(PaintedCorridor(), Origin(0)), []
    for report in planner:
        playhead.look(planner.search.tree, planner.search.best, report.population)
        if shot := playhead.shot():
            pasts.append(past_of(shot.picture))
    goes_on = [new[: len(old)] == old for old, new in pairwise(pasts)]
    assert len(pasts[-1]) > 150
    assert np.mean(goes_on) > 0.95


def test_the_last_frame_is_that_of_an_unbroken_replay():
    feed = sv.Feed("Breakout", max_frames=2_000, seed=0, workers=1)
    run, game = feed.run(), sv.AtariEnvironment("Breakout")
    game.reset(run.seed)
    for move in moves_of(run.trajectory):
        list(play_line(game, [move], looks=EVERY_STEP))
    np.testing.assert_array_equal(feed.frame_pipe.data, game.render())


def test_outside_a_notebook_watch_says_where_the_live_view_is(capsys):
    run = sv.watch(swarm())
    assert "Jupyter" in capsys.readouterr().err
    pd.testing.assert_frame_equal(timeless(run), timeless(swarm().run()))
    sv.watch(swarm(), progress=False)
    assert capsys.readouterr() == ("", "")
    with pytest.raises(RuntimeError, match=r"run\(\) or serve\(\)"):
        sv.Dashboard(swarm()).start()


def test_stepping_and_pausing_do_not_change_the_result():
    async def drive():
        board = sv.Dashboard(swarm()).start(paused=True)
        for unit in ("phase", "phase", "epoch", "epoch"):
            board.step(unit)
        await asyncio.sleep(0.3)
        assert board.planner.epoch == 2
        board.resume()
        return await board.wait()

    pd.testing.assert_frame_equal(timeless(asyncio.run(drive())), timeless(swarm().run()))


def test_an_error_in_the_background_reaches_whoever_asks_for_the_result():
    async def drive():
        failing = swarm(distance_function=lambda a, b: 1 / 0)
        return await sv.Dashboard(failing).start().wait()

    with pytest.raises(ZeroDivisionError):
        asyncio.run(drive())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"plots": ["gohsts"]}, "Did you mean 'ghosts'"),
        ({"plots": [3]}, "a function that takes a Feed"),
        ({"mode": "png"}, "widget, image"),
        ({"max_frame": 5}, "Did you mean 'max_frames'"),
    ],
)
def test_bad_options_are_named_before_the_search(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sv.watch(swarm(), **options)
