"""The plots as HoloViews objects: options, overlays, saving, Panel and both back ends."""

import gc
import weakref

import holoviews as hv
import numpy as np
import pandas as pd
import panel as pn
import pytest
from bokeh.core.validation import check_integrity
from bokeh.document import Document
from bokeh.models import HoverTool, Plot
from matplotlib.colors import to_hex
from matplotlib.legend import Legend

import swarm_viz as sv
from swarm_viz.view.display.sketch import is_ours
from swarm_viz.view.display.still import Still
from swarm_viz.view.display.style import BLUE, GREEN, INK, ORANGE, dress
from tests.support.corridor import Corridor
from tests.support.stills import notes_in

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SETBACKS = ("deaths", "all died")


def new_feed(seed=0, size=3):
    return sv.Feed(sv.Swarm(sv.Sphere(size), n_walkers=12, minimize=True, max_epochs=6, seed=seed))


def corridor(seed):
    return sv.Swarm(Corridor(), n_walkers=6, max_epochs=9, seed=seed).run()


@pytest.fixture(scope="module")
def run():
    return corridor(0)


@pytest.fixture(params=["bokeh", "matplotlib"])
def either_extension(request):
    before = hv.Store.current_backend
    hv.Store.set_current_backend(request.param)
    yield
    hv.Store.set_current_backend(before)


def on_page(plot):
    return hv.render(plot, backend="bokeh")


def on_paper(plot):
    return hv.render(plot, backend="matplotlib").axes[0]


def in_pane(plot):
    return pn.pane.HoloViews(plot).get_root(Document()).select_one({"type": Plot})


def page_legend(figure):
    items = figure.legend[0].items
    colors = {item.label.value: item.renderers[-1].glyph.line_color for item in items}
    return {name: color for name, color in colors.items() if name not in SETBACKS}


def paper_legend(axes):
    legends = [legend for legend in axes.findobj(Legend) if legend.get_visible()]
    return {
        text.get_text(): to_hex(line.get_color() if hasattr(line, "get_color") else line.get_fc())
        for legend in legends
        for text, line in zip(legend.get_texts(), legend.legend_handles, strict=True)
        if text.get_text() not in SETBACKS
    }


LEGENDS = {
    "bokeh": lambda plot: page_legend(on_page(plot)),
    "matplotlib": lambda plot: paper_legend(on_paper(plot)),
    "still": lambda plot: paper_legend(Still([plot]).axes[0]),
}


def test_the_look_is_there_by_default(run):
    figure = on_page(sv.plots.curve(run) * hv.HLine(1))
    assert (figure.background_fill_color, figure.title.text_color) == (None, INK)
    assert figure.xaxis[0].major_label_text_font_size == "14px"
    assert figure.legend[0].label_text_color == INK


@pytest.mark.parametrize("kind", ["overlay", "element", "the user's"])
def test_options_override_the_look(kind, run):
    def hook(plot, _element):
        plot.state.title.text_color = "green"

    plots = {"overlay": sv.plots.curve(run), "element": sv.plots.histogram(run)}
    plot = plots.get(kind, hv.Curve([1, 2])).opts(title="A", bgcolor="ivory", hooks=[hook])
    plot.opts(fontsize={"title": 20, "xticks": 7}, backend_opts={"plot.border_fill_color": "pink"})
    figure = on_page(plot.opts(show_grid=True, gridstyle={"grid_line_color": "red"}))
    dress(figure)
    assert (figure.background_fill_color, figure.background_fill_alpha) == ("ivory", 1)
    assert (figure.border_fill_color, figure.border_fill_alpha) == ("pink", 1)
    assert (figure.title.text_font_size, figure.title.text_color) == ("20pt", "green")
    assert figure.xaxis[0].major_label_text_font_size == "7pt"
    assert (figure.xgrid[0].grid_line_color, figure.xgrid[0].grid_line_alpha) == ("red", 1)
    assert figure.xaxis[0].major_label_text_color == INK


def test_fontscale_and_colour_are_the_users_and_stay_with_their_plot():
    feed = new_feed()
    feed.run()
    live = sv.plots.histogram(feed)
    figure = on_page(live[()].opts(fontscale=2, color="red", clone=True))
    assert figure.xaxis[0].major_label_text_font_size == "22px"
    assert figure.renderers[0].glyph.fill_color == "red"
    feed.run()
    assert on_page(live).renderers[0].glyph.fill_color == BLUE


@pytest.mark.usefixtures("either_extension")
def test_a_curve_on_paper(run, tmp_path):
    plot = sv.plots.curve(run, x="frames", title="From $1 to {$2}")
    axes = on_paper(plot)
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("frames spent", "score")
    assert paper_legend(axes) == {"spread": ORANGE, "mean": ORANGE, "best": BLUE}
    assert axes.collections[0].get_alpha() == 0.22
    np.testing.assert_array_equal(axes.lines[1].get_ydata(), run.history["best_reward"])
    assert axes.get_xlim() == (run.history["frames"].min(), run.history["frames"].max())
    assert axes.get_title() == r"From \$1 to {\$2}"
    assert on_paper(plot.opts(title="Mine", backend="matplotlib")).get_title() == "Mine"
    assert page_legend(on_page(plot))["best"] == BLUE
    hv.save(plot, tmp_path / "curve.pdf", backend="matplotlib")
    assert (tmp_path / "curve.pdf").read_bytes().startswith(b"%PDF")


def test_a_comparison_on_paper(run):
    other = new_feed().run()
    table = pd.DataFrame(
        {"planner": ["a", "b", "a"], "game": list("GGH"), "run": [run, run, other]}
    )
    first, second = hv.render(sv.plots.comparison(table), backend="matplotlib").axes
    assert (first.get_title(), first.get_ylabel(), second.get_title()) == ("G", "score", "H")
    assert paper_legend(first) == {"a": BLUE, "b": ORANGE}
    assert [band.get_alpha() for band in first.collections] == [0.18, 0.18]
    assert second.get_xlim()[1] == other.frames


@pytest.mark.parametrize(
    ("name", "title", "labels"),
    [
        ("shares", "Deaths and clones", ("epoch", "% of walkers")),
        ("tree", "Family tree", ("moves", "")),
        ("histogram", "Reward", ("reward", "walkers")),
        ("walkers", "Walkers", ("x0", "x1")),
        ("landscape", "Reward landscape", ("x0", "x1")),
        ("visits", "Visits", ("x0", "x1")),
        ("futures", "", ("x0", "x1")),
        ("coverage", "Coverage", ("evaluations", "places found")),
        ("summary", "", ("", "")),
    ],
)
def test_every_live_plot_draws_in_both_back_ends(name, title, labels):
    feed = new_feed(size=2)
    plot = getattr(sv.plots, name)(feed)
    assert notes_in(Still([plot])) == []
    feed.run()
    axes = on_paper(plot)
    assert (axes.get_title(), (axes.get_xlabel(), axes.get_ylabel())) == (title, labels)
    assert check_integrity(on_page(plot).references()).warning == []


def test_a_screen_keeps_its_shape_and_bokeh_does_not_warn_of_it():
    plot = sv.plots.screen(np.zeros((210, 160, 3), np.uint8))
    figure = on_page(plot)
    assert (figure.frame_width, figure.frame_height) == (320, 420)
    assert check_integrity(figure.references()).warning == []
    assert on_paper(plot).get_aspect() == pytest.approx(210 / 160)


@pytest.mark.parametrize(
    "derive",
    [
        lambda plot: plot,
        lambda plot: plot.opts(title="Mine", clone=True),
        lambda plot: plot * sv.plots.curve(new_feed(1)),
        lambda plot: hv.HLine(0) * plot,
    ],
)
def test_a_live_curve_is_saved_with_its_present_points(derive, tmp_path):
    feed = new_feed()
    plot = derive(sv.plots.curve(feed))
    on_page(plot)
    best = feed.run().history["best_reward"]
    hv.save(plot, tmp_path / "curve.html")
    assert "best_reward" in (tmp_path / "curve.html").read_text()
    sources = [r.data_source.data for r in on_page(plot).renderers if hasattr(r, "data_source")]
    np.testing.assert_array_equal(sources[2]["best_reward"], best)


def test_a_live_plot_that_nobody_shows_does_not_watch():
    feed = new_feed()
    plot = sv.plots.walkers(feed) * hv.HLine(0)
    assert (plot.last is not None, feed.scene_pipe.subscribers) == (True, [])


def test_axes_and_colours_in_a_panel_pane_follow_the_data():
    feed = new_feed()
    curve, tree, heat = (
        in_pane(f(feed)) for f in (sv.plots.curve, sv.plots.tree, sv.plots.landscape)
    )
    history = feed.run().history
    assert (curve.x_range.start, curve.x_range.end) == (1, 6)
    assert curve.y_range.end > history["max_reward"].max() > 1
    assert tree.x_range.end > 5
    values, colours = heat.renderers[0].data_source.data["image"][0], heat.renderers[0].glyph
    assert (colours.color_mapper.low, colours.color_mapper.high) == (values.min(), values.max())


def test_live_plots_side_by_side_keep_their_own_axes():
    small, large = new_feed(size=2), new_feed(size=30)
    row = pn.Row(sv.plots.curve(large), sv.plots.curve(small)).get_root(Document())
    large.run()
    small.run()
    tops = [pane.select_one({"type": Plot}).y_range.end for pane in row.children]
    assert tops[0] > 2 * tops[1]


@pytest.mark.parametrize("legend_of", LEGENDS.values(), ids=LEGENDS)
def test_overlaid_runs_have_their_own_colours_and_names(legend_of, run):
    curve, again, other = sv.plots.curve, corridor(0), corridor(1)
    assert legend_of(curve(run) * curve(other)) == {"seed 0": BLUE, "seed 1": ORANGE}
    assert legend_of(curve(run) * curve(again) * curve(other)) == {
        "run 1, seed 0": BLUE,
        "run 2, seed 0": ORANGE,
        "run 3, seed 1": GREEN,
    }
    columns = curve(run, "best_reward") * curve(again, "best_reward")
    assert legend_of(columns) == {"run 1": BLUE, "run 2": ORANGE}
    assert list(legend_of(curve(run) * hv.HLine(1))) == ["spread", "mean", "best"]


@pytest.mark.parametrize("backend", LEGENDS)
def test_an_overlaid_run_keeps_the_users_name_and_colour(backend, run):
    red = hv.opts.Curve(color="#ff0000", backend="bokeh" if backend == "still" else backend)
    mine = sv.plots.curve(corridor(1)).relabel("mine", depth=2).opts(red)
    goal = hv.Curve([1, 1], label="goal")
    legend = LEGENDS[backend](sv.plots.curve(run) * mine * goal)
    assert (legend["seed 0"], legend["mine"], len(legend)) == (BLUE, "#ff0000", 3)


def test_overlaid_feeds_stay_apart_as_they_move():
    first, second = new_feed(0), new_feed(1)
    figure = in_pane(sv.plots.curve(first) * sv.plots.curve(second).relabel("mine", depth=2))
    first.run()
    second.run()
    assert page_legend(figure) == {"seed 0": BLUE, "mine": ORANGE}
    assert [r.glyph.line_color for r in figure.renderers] == [BLUE] * 3 + [ORANGE] * 3
    assert figure.x_range.end == 6


def test_a_plot_of_a_run_does_not_keep_the_run():
    run = corridor(0)
    plot, kept = sv.plots.curve(run) * sv.plots.curve(corridor(0)), weakref.ref(run)
    del run
    gc.collect()
    assert list(LEGENDS["bokeh"](plot)) == ["run 1", "run 2"]
    assert kept() is None


def test_hover_uses_the_words_of_the_axes(run):
    def words(plot):
        return [name for name, _ in on_page(plot).select_one({"type": HoverTool}).tooltips]

    assert words(sv.plots.curve(run, x="frames"))[-2:] == ["frames spent", "score"]
    assert words(sv.plots.curve(run, "best_reward")) == ["epoch", "best reward"]
    assert words(sv.plots.landscape(new_feed(size=2))) == ["x0", "x1", "reward"]


def test_our_plots_are_known_whatever_is_done_to_them(run):
    live, hooked = sv.plots.curve(new_feed()), sv.plots.histogram(run).opts(hooks=[print])
    theirs = hv.Curve([1, 2])
    for plot in (live, live.opts(title="A", clone=True), theirs * live, hooked, theirs + hooked):
        assert is_ours(plot)
    assert is_ours(sv.plots.summary(run))
    assert not any(map(is_ours, [theirs, theirs + theirs, hv.DynamicMap(lambda: theirs)]))


def test_a_still_plots_legend_names_only_what_it_draws():
    run = sv.plan("CartPole-v1", planner="swarm", max_epochs=2, seed=0, progress=False)
    (legend,) = hv.render(sv.plots.tree(run), backend="bokeh").legend
    shown = {item.label.value for item in legend.items if item.visible}
    assert "chosen" in shown and "died" not in shown


def test_a_curve_of_several_columns_has_a_picture_on_paper_and_as_a_still(run):
    plot = sv.plots.curve(run, ["alive", "cloned"])
    axes = on_paper(plot)
    assert [text.get_text() for text in axes.get_legend().texts] == ["alive", "cloned"]
    assert np.array_equal(axes.lines[1].get_ydata(), run.history["cloned"])
    for shown in (plot, hv.Curve([1, 2, 4], "x", "alive", label="alive") * hv.Curve([2, 1, 0])):
        svg = Still([shown]).svg()
        assert "alive" in svg and "no still picture" not in svg
