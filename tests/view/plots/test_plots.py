from dataclasses import replace

import holoviews as hv
import numpy as np
import pytest

import swarm_viz as sv
from swarm_viz.view.plots.screens import _blend
from tests.support.corridor import Corridor
from tests.support.saved_runs import FIXTURE


@pytest.fixture(scope="module")
def game_run():
    return sv.Swarm("MsPacman", n_walkers=6, max_epochs=70, seed=0, workers=1).run()


@pytest.fixture(scope="module")
def function_run():
    return sv.Swarm(sv.Sphere(2), n_walkers=30, minimize=True, max_epochs=5, seed=0).run()


def test_the_curve_shows_the_history_and_the_human_score(game_run):
    plot = sv.plots.curve(game_run, x="frames")
    np.testing.assert_array_equal(plot.Curve.Best["best_reward"], game_run.history["best_reward"])
    np.testing.assert_array_equal(plot.Area.Spread["frames"], game_run.history["frames"])
    assert len(plot.Curve.Human) == 0
    assert plot.Labels.Human["text"].tolist() == ["human 6,952 \N{UPWARDS ARROW}"]
    assert plot.range(1)[1] <= game_run.best_reward
    near = replace(game_run, history=game_run.history.assign(best_reward=6_000.0))
    assert set(sv.plots.curve(near).Curve.Human["human"]) == {6951.6}


def test_the_curve_marks_where_some_or_all_died(game_run):
    alive = np.full(70, 6)
    alive[[10, 30, 69]] = 4, 0, 0
    plot = sv.plots.curve(replace(game_run, history=game_run.history.assign(alive=alive)))
    assert plot.Scatter.Deaths["epoch"].tolist() == [11, 31, 70]
    assert plot.Scatter.All_died["epoch"].tolist() == [31, 70]


def test_axes_carry_the_names_of_observations():
    run = sv.Swarm("CartPole-v1", n_walkers=6, max_epochs=3, seed=0).run()
    names = sv.GymEnvironment("CartPole-v1").observation_names
    plot = sv.plots.walkers(run, dims=(names[2].upper(), "score"), color="distance")
    axes = hv.render(plot, backend="matplotlib").axes[0]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("pole angle", "score")
    walkers = run._last_report.population
    expected = [walkers.env_states.observs[:, 2], walkers.walkers_states.scores]
    expected = np.column_stack([*expected, walkers.walkers_states.distances])
    np.testing.assert_allclose(plot.Points.Alive.array(), expected[walkers.alive])


def test_shares_are_percentages_of_the_walkers(function_run):
    cloned = sv.plots.shares(function_run).Curve.Cloned["percent"]
    np.testing.assert_allclose(cloned, function_run.history["cloned"] / 30 * 100)


def test_walkers_stand_where_they_are_and_arrows_end_at_their_sources(function_run):
    population, plot = function_run._last_report.population, sv.plots.walkers(function_run)
    places, sources = population.env_states.observs, population.walkers_states.sources
    np.testing.assert_array_equal(plot.Points.Alive.array(), places[population.alive])
    np.testing.assert_array_equal(plot.Points.Best.array(), [function_run.best_position])
    movers = np.flatnonzero(sources != np.arange(30))
    assert len(movers) > 0
    shafts = plot.Segments.Clones.array()[: len(movers)]
    np.testing.assert_array_equal(shafts, np.hstack([places[movers], places[sources[movers]]]))


def test_the_tree_marks_the_best_line_and_has_a_tip_per_living_walker(game_run):
    plot, last = sv.plots.tree(game_run, generations=1_000), game_run.history.iloc[-1]
    assert len(plot.Points.Walkers) == last["alive"]
    assert len(plot.Segments.Best) == len(game_run.trajectory)
    assert plot.Segments.Best["x1"].max() == last["episode_frames"]


def test_counts_add_up(function_run):
    assert sv.plots.histogram(function_run, "Virtual reward")["walkers"].sum() == 30
    alive = function_run.history["alive"].iloc[-1]
    assert np.nansum(sv.plots.density(function_run).data) == alive
    feed = sv.Feed(sv.Swarm(Corridor(), n_walkers=50, max_epochs=450, seed=0))
    visits = sv.plots.visits(feed)
    feed.run()
    assert np.nansum(visits[()].data) == 50 * 450


def test_the_value_map_takes_the_best_action_and_is_the_right_way_up():
    box = sv.Bounds(high=[1, 10], low=[0, 0])
    image = sv.plots.value_map(lambda obs: obs * [1, 0.05], box, cells=10)
    assert image[0.95, 0.5] == pytest.approx(0.95)
    assert image[0.05, 9.5] == pytest.approx(0.475)


def test_ghosts_show_a_lone_walker_boldly():
    screens = [np.zeros((2, 2, 3), np.uint8) for _ in range(32)]
    screens[0][0, 0] = 255
    blend = _blend(screens)
    assert blend[0, 0, 0] > 100
    assert not blend[1].any()


def test_screens_take_grey_and_fractional_pictures():
    assert sv.plots.screen(np.full((4, 6), 0.5)).data.tolist() == [[[127] * 3] * 6] * 4
    with pytest.raises(ValueError, match=r"got \(5,\)"):
        sv.plots.screen(np.zeros(5))


def test_plots_say_what_they_need(game_run):
    with pytest.raises(ValueError, match="search again with its seed"):
        sv.plots.tree(sv.load(FIXTURE))
    with pytest.raises(ValueError, match="Did you mean 'distance'"):
        sv.plots.futures(game_run, color="distanse")
    with pytest.raises(ValueError, match="epoch must be"):
        sv.plots.futures(game_run, epoch=71)
    with pytest.raises(TypeError, match=r"sv.Feed\(planner\)"):
        sv.plots.curve(sv.Swarm(Corridor()))
    with pytest.raises(ValueError, match="Did you mean 'best_reward'"):
        sv.plots.curve(game_run, "best_rewad")
    with pytest.raises(ValueError, match="no pictures"):
        sv.plots.ghosts(sv.Feed(Corridor()))


def test_a_tracked_quantity_is_streamed_and_plotted():
    track = {"depth_squared": lambda observs: observs[:, 0] ** 2}
    feed = sv.Feed(sv.Swarm(Corridor(), n_walkers=6, max_epochs=9, seed=0, track=track))
    streamed = feed.stream.best_depth_squared.stream.sink_to_list()
    curve = sv.plots.curve(feed, "depth_squared")
    run = feed.run()
    expected = (run.history["best_reward"] ** 2).tolist()
    assert [value for rows in streamed for value in rows] == expected
    lines = [line.dimension_values(1).tolist() for line in curve[()].traverse(specs=hv.Curve)]
    assert expected in lines
    with pytest.raises(ValueError, match="depth_squared"):
        sv.plots.histogram(run, "depth_square")
