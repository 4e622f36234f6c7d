"""Panes, and the messages that a transport makes of them."""

import json
import time

import holoviews as hv
import numpy as np
import pandas as pd
import pytest

import swarm_viz as sv
from swarm_viz.view.dashboard.view import View, checked_plots
from swarm_viz.view.display.layout import Layout
from swarm_viz.view.display.plot_pane import PlotPane
from tests.support.corridor import Corridor
from tests.support.recording import Recording
from tests.support.stills import notes_in

OF_WALKERS = ["tree", "histogram", "walkers", "projection", "density", "landscape"]
FOR_ALL = ["curve", "shares", "summary", "visits", "distance_histogram", *OF_WALKERS]


def watched(feed, plots):
    view = View(feed, checked_plots(plots), "Title")
    view.layout.draw()
    feed.run()
    view.layout.draw(everything=True)
    return view.layout


def drawn(plot):
    pane = PlotPane(plot)
    pane.draw()
    assert pane.error is None
    return pane


def figure_of(pane):
    return pane.document.roots[0]


def columns_of(pane):
    return [r.data_source.data for r in figure_of(pane).renderers if hasattr(r, "data_source")]


@pytest.mark.parametrize(
    ("task", "plots"),
    [
        (lambda: "Pong", ["screen", "ghosts", "mosaic", *FOR_ALL]),
        (lambda: sv.Rastrigin(2), FOR_ALL),
        (lambda: sv.Rastrigin(1), ["walkers", "density", "landscape", "visits"]),
        (lambda: sv.Rastrigin(9), ["walkers", "visits"]),
        (lambda: "MountainCar-v0", None),
        (lambda: "FrozenLake-v1", None),
        (Corridor, None),
        (lambda: sv.DistributedSwarm(lambda: sv.Swarm(sv.Sphere(2)), n_swarms=2, workers=1), None),
    ],
)
def test_every_plot_draws_live_and_as_a_picture(task, plots):
    layout = watched(sv.Feed(task(), max_epochs=3, seed=0, workers=1), plots)
    page = Recording(layout)
    page.update(everything=True)
    assert [pane.error for pane in layout.panes] == [None] * len(layout.panes)
    assert len(page.messages[-1]["panes"]) == len(layout.panes)
    assert notes_in(layout.still()) == []


def test_the_quick_way_to_draw_gives_what_holoviews_would():
    feed = sv.Feed(sv.Swarm(sv.Sphere(2), n_walkers=20, max_epochs=8, seed=0))
    for pane in watched(feed, ["curve", "walkers", "tree", "histogram", "shares"]).panes:
        fresh = drawn(pane.content())
        for quick, slow in zip(columns_of(pane), columns_of(fresh), strict=True):
            assert quick.keys() - {"node"} == slow.keys()
            for name in slow:
                # A layer without dots has one that is nowhere, so that its key shows.
                is_blank = np.shape(quick[name]) == (1,) and np.isnan(quick[name][0])
                np.testing.assert_array_equal(quick[name][int(is_blank) :], slow[name])


def test_plots_that_holoviews_redraws_keep_filling_their_pane():
    def own(feed):
        return hv.DynamicMap(lambda data: hv.Curve([1, 2]), streams=[feed.scene_pipe])

    layout = watched(sv.Feed(sv.Sphere(2), max_epochs=3), ["density", "visits", "landscape", own])
    assert [figure_of(pane).sizing_mode for pane in layout.panes] == ["stretch_both"] * 4


def test_the_colours_of_a_live_heat_map_span_its_present_values():
    feed = sv.Feed(sv.Sphere(2), max_epochs=3, seed=0)
    for pane in watched(feed, ["landscape", "density", "visits"]).panes:
        heat = figure_of(pane).renderers[0]
        values, colours = heat.data_source.data["image"][0], heat.glyph.color_mapper
        assert colours.low == pytest.approx(np.nanmin(values))
        assert colours.high == pytest.approx(max(np.nanmax(values), colours.low + 1))


def test_a_composed_plot_keeps_the_users_options():
    feed = sv.Feed(Corridor(), max_epochs=3)
    plot = sv.plots.curve(feed.stream.best_reward) * hv.HLine(2)
    pane = drawn(plot.opts(ylim=(0, 9), width=700, bgcolor="ivory", fontsize={"labels": "21pt"}))
    feed.run()
    pane.draw()
    figure = figure_of(pane)
    assert (figure.y_range.end, figure.width, figure.background_fill_color) == (9, 700, "ivory")
    assert figure.xaxis[0].axis_label_text_font_size == "21pt"
    assert len(columns_of(pane)[0]["best_reward"]) == 3


def test_a_users_plot_that_was_shown_is_saved_with_its_last_data():
    pipe = sv.streams.frame_pipe()
    pipe.send([1])
    plot = hv.DynamicMap(lambda data: hv.Curve(data), streams=[pipe])
    drawn(plot).close()
    pipe.send([1, 2, 3])
    assert len(hv.render(plot).renderers[0].data_source.data["y"]) == 3


def test_a_closed_pane_keeps_its_picture():
    feed = sv.Feed(Corridor(), max_epochs=3)
    pane = drawn(sv.plots.curve(feed, "best_reward"))
    feed.run()
    pane.close()
    feed.planner.configure(max_epochs=7)
    feed.run()
    assert len(pane.content()) == 3


def test_the_last_change_alone_brings_a_page_up_to_date():
    buffer = hv.streams.Buffer(pd.DataFrame({"x": [0.0], "y": [0.0]}), index=False)
    pane = drawn(
        hv.DynamicMap(lambda data: hv.Curve(data).relabel(f"{len(data) > 1}"), streams=[buffer])
    )
    for x in (1.0, 2.0, 3.0):
        buffer.send(pd.DataFrame({"x": [x], "y": [x]}))
        pane.draw()
    events = {event["attr"]: event for event in pane.change["events"]}
    assert events["text"]["new"] == "True"  # It changed at the first of the three draws.
    assert dict(events["data"]["data"]["entries"])["x"]["shape"] == [4]


def test_layers_that_never_change_are_sent_once():
    (pane,) = watched(sv.Feed(sv.Rastrigin(2), max_epochs=3, seed=0), ["walkers"]).panes
    assert len(json.dumps(pane.change)) < len(json.dumps(pane.base())) / 4


@pytest.fixture
def piped():
    pipe = hv.streams.Pipe([1])
    plots = [hv.DynamicMap(lambda data: hv.Curve(data), streams=[pipe]), hv.Curve([1])]
    return pipe, Recording(Layout([PlotPane(plot) for plot in plots]))


def bases_in(message):
    return {index: pane["base"] is not None for index, pane in message["panes"].items()}


def test_a_page_that_cannot_answer_gets_a_whole_message_now_and_then(piped, monkeypatch):
    pipe, page = piped
    page.update()
    pipe.send([1, 2])
    time.sleep(0.04)
    page.update()
    monkeypatch.setattr("swarm_viz.view.display.transport._SECONDS_BETWEEN_WHOLE_MESSAGES", 0)
    page.update()
    whole = {"0": True, "1": True}
    assert [bases_in(message) for message in page.messages] == [whole, {"0": False}, whole]


def test_a_page_that_falls_behind_gets_fewer_updates_until_it_answers(piped):
    _, page = piped
    page.take_answer({"hello": True})
    for _ in range(20):
        page.update()
    assert len(page.messages) == 4
    page.take_answer({"heard": page.messages[-1]["serial"]})
    page.update()
    assert len(page.messages) == 5


def test_a_message_cannot_end_the_script_that_holds_it(piped):
    _, page = piped
    page.layout.markup = "</script><!--"
    page.update()
    assert "<" not in page.texts[-1]
    assert page.messages[-1]["heading"] == "</script><!--"


def test_a_dynamic_map_with_a_dimension_shows_its_first_frame():
    plot = hv.DynamicMap(lambda k: hv.Curve([k, k]), kdims="k").redim.range(k=(2, 5))
    assert columns_of(drawn(plot))[0]["y"].tolist() == [2, 2]
