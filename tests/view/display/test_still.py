import base64
import gc
import io
import weakref
from itertools import pairwise
from xml.etree import ElementTree

import holoviews as hv
import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from matplotlib.colors import to_hex
from PIL import Image

from swarm_viz.view.display.film import Shot
from swarm_viz.view.display.still import Still
from tests.support.stills import notes_in

RANDOM = np.random.default_rng(0)
GROUPS = (list("abc") * 10, RANDOM.normal(size=30))


def line():
    return hv.Curve([1, 3, 2])


def picture(still, scale=1):
    return Image.open(io.BytesIO(still.png(scale)))


def words(still):
    svg = ElementTree.fromstring(still.svg())
    return [text.text for text in svg.iter("{http://www.w3.org/2000/svg}text")]


def coloured_pixels(still):
    """Count the pixels that are neither clear nor the grey of the axes."""
    pixels = np.asarray(picture(still)).astype(int)
    return int(((np.ptp(pixels[..., :3], axis=-1) > 60) & (pixels[..., 3] > 100)).sum())


KINDS = {
    "heat map": lambda: hv.HeatMap([("a", "x", 1), ("b", "x", 2)]).opts(colorbar=True),
    "boxes": lambda: hv.BoxWhisker(GROUPS, "group", "value").opts(box_fill_color="red"),
    "violins": lambda: hv.Violin(GROUPS, "group", "value"),
    "hexagons": lambda: hv.HexTiles(RANDOM.normal(size=(200, 2))),
    "lying bars": lambda: hv.Bars([("a", 1), ("b", 3)]).opts(invert_axes=True),
    "error bars": lambda: hv.ErrorBars([(0, 1, 0.5), (1, 2, 0.5)]).opts(line_color="red"),
    "annotations": lambda: line() * hv.HLine(2) * hv.VSpan(0, 1) * hv.Text(1, 2, "top"),
    "keyed overlay": lambda: hv.NdOverlay({1: line(), 2: line()}),
    "dates": lambda: hv.Curve((pd.date_range("2020", periods=3), [1, 3, 2])),
    "live layers": lambda: hv.Overlay([hv.DynamicMap(line), line()]),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_plot_of_any_kind_is_drawn(kind):
    still = Still([KINDS[kind]()], width=400)
    assert coloured_pixels(still) > 100
    assert notes_in(still) == []


def test_plots_without_data_keep_their_axes():
    empty = [hv.Bars([], "kind", "count"), hv.HeatMap([]), hv.BoxWhisker([]), hv.Overlay([])]
    still = Still(empty)
    assert {"kind", "count"} <= set(words(still))
    assert (len(still.axes), notes_in(still)) == (4, [])


def test_containers_are_drawn_part_by_part():
    frames = {2: line(), 5: line()}
    items = [line() + hv.Empty() + line(), hv.HoloMap(frames, "k"), hv.NdLayout(frames, "n")]
    still = Still([*items, line() << hv.Histogram(([0, 1], [3]))])
    assert [axes.get_title() for axes in still.axes] == ["", "", "k: 2", "n: 2", "n: 5", "", ""]


def test_a_dynamic_map_is_drawn_as_it_is_now_and_is_not_followed():
    pipe = hv.streams.Pipe([1, 2])
    plot = hv.DynamicMap(lambda data: hv.Curve(data), streams=[pipe])
    plot[()]
    pipe.send([4, 5, 6])
    assert Still([plot]).axes[0].lines[0].get_ydata().tolist() == [4, 5, 6]
    assert pipe.subscribers == []


def test_options_for_bokeh_show():
    plot = line().opts(title="Mine", ylabel="height", ylim=(0.5, 50), logy=True, bgcolor="ivory")
    plot.opts(color=(255, 0, 0), line_dash="dashed", line_width=5, alpha=0.5, xticks=[0, 2])
    plot.opts(fontsize={"title": "20pt"}, show_grid=True, gridstyle={"grid_line_color": "blue"})
    plot.opts(tools=["hover"], hooks=[lambda plot, _: plot.state.toolbar])
    axes = Still([plot]).axes[0]
    assert (axes.get_title(), axes.title.get_size(), axes.get_ylabel()) == ("Mine", 20, "height")
    assert (axes.get_ylim(), axes.get_yscale()) == ((0.5, 50), "log")
    assert axes.get_xticks().tolist() == [0, 2]
    assert to_hex(axes.get_facecolor()) == to_hex("ivory")
    assert axes.get_xgridlines()[0].get_color() == "blue"
    drawn = axes.lines[0]
    assert (to_hex(drawn.get_color()), drawn.get_linestyle()) == ("#ff0000", "--")
    assert (drawn.get_linewidth(), drawn.get_alpha()) == (pytest.approx(3.6), 0.5)


def test_fills_have_their_colour_and_opacity():
    look = {"color": "#ff0000", "fill_alpha": 0.2}
    fills = [hv.Area([1, 2]), hv.Histogram(([0, 1], [3])), hv.Bars([("a", 1)]), hv.Points([(0, 0)])]
    for axes in Still([fill.opts(**look) for fill in fills]).axes:
        drawn = [*axes.collections, *axes.patches][0]
        assert np.ravel(drawn.get_facecolor()).tolist() == [1, 0, 0, 0.2]


def test_a_value_that_matplotlib_refuses_costs_only_the_style():
    dots = hv.Points([(0, 0), (1, 1)]).opts(color={"field": "x"}, title="Kept")
    still = Still([dots])
    assert (still.axes[0].get_title(), notes_in(still)) == ("Kept", [])


def test_a_plot_that_fails_spoils_no_other():
    def broken():
        raise RuntimeError("no luck")

    still = Still([hv.DynamicMap(broken), hv.Div("text"), "A note", line()])
    assert "RuntimeError: no luck" in notes_in(still)[0]
    assert "cannot draw a Div" in notes_in(still)[1]
    assert "A note" in words(still)
    assert coloured_pixels(still) > 100


@pytest.mark.parametrize("form", [Still.png, Still.svg])
def test_a_plot_that_fails_while_it_is_painted_spoils_no_other(form):
    still = Still([line(), line()])
    still.axes[0].lines[0].set_ydata([1, 2])
    form(still)
    assert (len(still.axes), len(notes_in(still))) == (1, 1)


def test_text_stays_text():
    plot = hv.Curve([1, 2], label="$a_$") * line().relabel("{b}")
    table = hv.Table({"name": ["$c$"]}, "name")
    shot = Shot(np.zeros((4, 4, 3), np.uint8), "$d$")
    found = words(Still([plot.opts(title="$x$ {y}"), table, shot], ["$e$ <b>"]))
    assert {"$a_$", "{b}", "$x$ {y}", "$c$", "$d$", "$e$ <b>"} <= set(found)


def test_rows_wrap_and_pictures_keep_their_size():
    shot = Shot(np.zeros((210, 160, 3), np.uint8))
    still = Still([shot, line(), line()], ["Heading"])
    assert (still.width, still.height) == (900, 32 + 444 + 16 + 300)
    assert picture(still, 2).size == (1800, 2 * still.height)
    assert picture(still).getpixel((899, 0))[3] == 0
    assert Still([shot]).width == 320
    assert still.svg().startswith("<svg")
    assert f'width="900" height="{still.height}"' in still.svg()


def test_long_labels_and_legends_fit_a_narrow_picture():
    lines = [hv.Curve([0, i * 1e7], label=f"a long name {i}") for i in range(6)]
    bars = hv.Bars([("a very long category", 1)]).opts(invert_axes=True)
    heat = hv.Image(np.eye(2) * 1e6).opts(colorbar=True)
    for plot in (hv.Overlay(lines).opts(title="Title"), bars, heat):
        still = Still([plot], width=400)
        extent = still.axes[0].get_tightbbox()
        assert 0 <= extent.x0 < extent.x1 <= 400
        assert 0 <= extent.y0 < extent.y1 <= still.height


def test_shares_say_where_the_data_is():
    still = Still([line().opts(color="#0000ff", line_width=4)], ["Heading"])
    image = picture(still, 2)
    for x, y in still.shares(np.array([[0.5, 2], [1.5, 2.5]])):
        assert image.getpixel((int(x * image.width), int(y * image.height))) == (0, 0, 255, 255)


def test_the_bundle_has_the_picture_and_the_words():
    bundle = Still([line()], ["One", '"Two"']).bundle()
    assert bundle["text/plain"] == 'One\n"Two"'
    assert Image.open(io.BytesIO(base64.b64decode(bundle["image/png"]))).width == 1350
    assert bundle["image/png"] in bundle["text/html"]
    assert "&quot;Two&quot;" in bundle["text/html"]


def test_it_changes_and_keeps_nothing():
    def state():
        options = [plot.opts.get(backend=name).kwargs for name in ("bokeh", "matplotlib")]
        return repr(options), plot.id, dict(mpl.rcParams), hv.Store.current_backend

    plot = hv.Image(np.eye(2)).opts(colorbar=True, title="Mine")
    with plt.ion():
        before, figures = state(), plt.get_fignums()
        still = Still([plot, plot * line()])
        still.png()
        assert (state(), plt.get_fignums()) == (before, figures)
    figure = weakref.ref(still.axes[0].figure)
    del still
    gc.collect()
    assert figure() is None


@pytest.mark.parametrize(
    "ends", [(0, 5), (1e6, 6e6), (1.005e7, 1.595e7), (-7.5e7, -7e7), (1e9, 6e9)]
)
def test_long_numbers_on_a_narrow_plot_do_not_collide(ends):
    still = Still([hv.Curve((ends, [0, 1]))], width=340)
    still.png()
    (axes,) = still.axes
    low, high = axes.get_xlim()
    labels = [text for text in axes.get_xticklabels() if low <= text.get_position()[0] <= high]
    boxes = [label.get_window_extent() for label in labels]
    assert len(boxes) >= 2
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))
