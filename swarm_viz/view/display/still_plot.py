"""One plot of a still: HoloViews draws it on Matplotlib axes, which are then fitted to a box."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import holoviews as hv
from holoviews.plotting.util import initialize_dynamic
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.legend import Legend
from matplotlib.ticker import (
    AutoLocator,
    LogFormatter,
    LogLocator,
    MaxNLocator,
    NullFormatter,
    ScalarFormatter,
    StrMethodFormatter,
)
from matplotlib.transforms import Bbox, ScaledTranslation

from swarm_viz.view.display.matplotlib_options import accepted, for_matplotlib
from swarm_viz.view.display.style import INK

_NUMBERS = "{x:z,.8g}"
_TABLES = hv.Table | hv.ItemTable
_BAR_WIDTH, _BAR_GAP = 10, 8
_TITLE_HEIGHT = 24
_MOST_GAPS = 6
_TEXT_OPTIONS = ("title", "xlabel", "ylabel")
_TICK_OPTIONS = ("ticks", "rotation", "formatter", "fontsize", "fontscale")
_PLAIN_AXES = hv.Curve | hv.Scatter | hv.Points | hv.Segments | hv.Image | hv.Annotation | hv.Labels


class _FewTicks(MaxNLocator):
    """Ticks that the user did not ask for, and that may therefore be thinned."""


def parts_of(plot: Any, key: str = "") -> Iterator[tuple[Any, str]]:
    """Yield each element or overlay that a HoloViews object shows now, with its key in words."""
    if isinstance(plot, hv.DynamicMap) and not plot.kdims:
        yield from parts_of(plot[()], key)
    elif isinstance(plot, hv.HoloMap):
        initialize_dynamic(plot)
        # A page opens at a HoloMap's first frame. A DynamicMap's last is the one in view.
        index = plot.keys()[-1 if isinstance(plot, hv.DynamicMap) else 0]
        yield from parts_of(plot[index], _in_words(plot, index))
    elif isinstance(plot, hv.NdLayout | hv.GridSpace):
        for index, part in plot.data.items():
            yield from parts_of(part, _in_words(plot, index))
    elif isinstance(plot, hv.Layout | hv.AdjointLayout):
        for part in plot:
            yield from parts_of(part, key)
    elif isinstance(plot, hv.Overlay) and any(isinstance(part, hv.HoloMap) for part in plot):
        yield from parts_of(plot.collate(), key)
    elif not isinstance(plot, hv.Empty):
        yield plot, key


def _in_words(container: Any, index: Any) -> str:
    values = index if isinstance(index, tuple) else (index,)
    pairs = zip(container.kdims, values, strict=True)
    return ", ".join(dimension.pprint_value_string(value) for dimension, value in pairs)


def option_of(plot: Any, name: str) -> Any:
    """Return a Bokeh option of a plot or else of the first of its layers that has it, or None."""
    found = plot.traverse(lambda part: _bokeh_options(part).get(name))
    return next((value for value in found if value is not None), None)


def picture_size(plot: Any) -> tuple[int, int] | None:
    """Return the width and height of a plot that has a size of its own and no axes."""
    options = _bokeh_options(plot)
    size = options.get("frame_width", 0), options.get("frame_height", 0)
    has_axes = options.get("xaxis", True) or options.get("yaxis", True)
    return size if all(size) and not has_axes else None


def _bokeh_options(plot: Any) -> dict[str, Any]:
    return dict(plot.opts.get(backend="bokeh").kwargs)


def draw(plot: Any, key: str, axes: Any, box: Bbox, styled: bool = True) -> None:
    """Draw an element or overlay so that it fills `box`, in pixels, with all of its labels.

    Args:
        plot: It is styled for Bokeh, and is not changed.
        key: The title, if it has none.
        axes: Empty Matplotlib axes.
        box: The place in the figure.
        styled: Whether to use more of its options than its title and labels.
    """
    renderer = type(hv.Store.renderers["matplotlib"]).instance()
    renderer.notebook_context = True  # Or HoloViews would turn off pyplot's interactive mode.
    # HoloViews' pass over the ticks is slow, and its colour bars keep their figures for ever.
    own = {"aspect": "auto", "colorbar": False, "apply_ticks": any(plot.traverse(_has_own_ticks))}
    drawn = renderer.get_plot(_restyled(plot, own, styled), fig=axes.figure, axis=axes)
    if key and not axes.get_title():
        axes.set_title(key)
    if isinstance(plot, _TABLES):
        _fit_table(drawn.handles["artist"], axes, box)
        return
    for axis in (axes.xaxis, axes.yaxis):
        write_numbers(axis)
    if size := picture_size(plot):
        top = box.y1 - _TITLE_HEIGHT * bool(axes.get_title())
        axes.title.set(x=0, ha="left")
        _place(axes, Bbox.from_extents(box.x0, top - size[1], box.x1, top))
        return
    bar = _add_color_bar(plot, drawn, axes)
    _fit(axes, bar, box, option_of(plot, "legend_position"))
    _keep_numbers_apart(axes.xaxis)


def _has_own_ticks(part: Any) -> bool:
    if any(name.endswith(_TICK_OPTIONS) for name in _bokeh_options(part)):
        return True
    if isinstance(part, _PLAIN_AXES):
        return any(dimension.value_format for dimension in part.dimensions())
    return isinstance(part, hv.Element)


def _restyled(plot: Any, own: dict[str, Any], styled: bool) -> Any:
    """Return a copy that has Matplotlib's options in place of Bokeh's, and `own` over them."""
    options = _bokeh_options(plot)
    # HoloViews' default black would vanish on a dark page.
    options |= {name: INK for name, value in options.items() if _is_black(value)}
    options |= plot.opts.get(backend="bokeh", defaults=False).kwargs
    if not styled:
        options = {name: options[name] for name in _TEXT_OPTIONS if name in options}
    if "title" in options:
        options["title"] = _safe_title(options["title"])
    if isinstance(plot, hv.Overlay | hv.NdOverlay) and len(plot):
        # In Matplotlib, it is the layers that draw the grid, and some draw a legend.
        passed = {name: value for name, value in options.items() if "grid" in name}
        own = own | for_matplotlib(plot, passed)
        if options.get("show_legend") is False:
            own["show_legend"] = False
        # Empty layers take time, and would stand in the legend with no key.
        full = {k: v for k, v in plot.data.items() if not isinstance(v, hv.Dataset) or len(v)}
        copy = plot.clone([(k, _restyled(v, own, styled)) for k, v in (full or plot.data).items()])
    elif isinstance(plot, hv.Dataset) and not isinstance(plot, _TABLES) and not len(plot):
        # Many of the back end's plots fail without data. This leaves the labelled axes.
        copy = hv.Curve([], *plot.dimensions()[:2])
    elif isinstance(plot, hv.Overlay | hv.NdOverlay):
        copy = hv.Curve([])
    elif type(plot) in hv.Store.registry["matplotlib"]:
        copy = plot.clone(label=plot.label + " " * is_named_like_a_column(plot))
    else:
        raise TypeError(f"Matplotlib cannot draw a {type(plot).__name__}.")
    copy.id = None  # This drops the options that it shares with the original.
    return copy.opts(**for_matplotlib(copy, options) | accepted(copy, own), backend="matplotlib")


def is_named_like_a_column(element: Any) -> bool:
    """Whether HoloViews would hand Matplotlib a column's values in place of an element's label."""
    return element.label in element.dimensions()


def _is_black(value: Any) -> bool:
    return isinstance(value, str) and value == "black"


def _safe_title(title: str) -> str:
    """Keep the fields that HoloViews fills in, but let any other braces be text."""
    try:
        title.format(label="", group="", type="", dimensions="")
    except (LookupError, ValueError, AttributeError):
        return title.replace("{", "{{").replace("}", "}}")
    return title


def write_numbers(axis: Any) -> None:
    """Give a Matplotlib axis few ticks and plain numbers, unless it has ticks of its own."""
    if isinstance(axis.get_major_locator(), AutoDateLocator):
        dates: Any = AutoDateLocator(minticks=2, maxticks=6)  # type: ignore[no-untyped-call]
        axis.set_major_locator(dates)
        axis.set_major_formatter(ConciseDateFormatter(dates))  # type: ignore[no-untyped-call]
    low, high = sorted(axis.get_view_interval())
    lacks_powers = isinstance(axis.get_major_locator(), LogLocator) and high < 20 * low
    if type(axis.get_major_locator()) is AutoLocator or lacks_powers:
        axis.set_major_locator(_FewTicks(_MOST_GAPS, steps=[1, 2, 5, 10]))
    if isinstance(axis.get_major_formatter(), ScalarFormatter | LogFormatter):
        axis.set_major_formatter(StrMethodFormatter(_NUMBERS))
        axis.set_minor_formatter(NullFormatter())


def _keep_numbers_apart(axis: Any) -> None:
    """Give a horizontal axis fewer ticks while their numbers collide."""
    locator, (low, high) = axis.get_major_locator(), sorted(axis.get_view_interval())
    if not isinstance(locator, _FewTicks):
        return
    for gaps in range(_MOST_GAPS - 1, 0, -1):
        shown = [label for label in axis.get_ticklabels() if low <= label.get_position()[0] <= high]
        boxes = [label.get_window_extent().padded(3) for label in shown]
        if not any(one.overlaps(other) for one, other in pairwise(boxes)):
            return
        locator.set_params(nbins=gaps)


def _add_color_bar(plot: Any, drawn: Any, axes: Any) -> Any:
    """Add a bar for the first layer that maps values to colours, if one is asked for."""
    layers = [part.handles for part in drawn.traverse() if "color_dim" in part.handles]
    mapped = [layer for layer in layers if hasattr(layer.get("artist"), "cmap")]
    if not (mapped and option_of(plot, "colorbar")):
        return None
    label, strip = option_of(plot, "clabel"), axes.inset_axes((1, 0, 0.03, 1))
    if label is None:  # The values come from a dimension, or from an expression of one.
        values = mapped[0]["color_dim"]
        label = getattr(values, "dimension", values).pprint_label
    bar = axes.figure.colorbar(mapped[0]["artist"], cax=strip, label=label)
    bar.outline.set_visible(False)
    bar.minorticks_off()
    strip.set_axes_locator(lambda *_: _beside(axes))
    write_numbers(strip.yaxis)
    return strip


def _beside(axes: Any) -> Bbox:
    frame = axes.get_position()
    pixel = 1 / (100 * axes.figure.get_figwidth())
    return Bbox.from_bounds(frame.x1 + _BAR_GAP * pixel, frame.y0, _BAR_WIDTH * pixel, frame.height)


def _place(axes: Any, box: Bbox) -> None:
    axes.set_position(box.transformed(axes.figure.transFigure.inverted()))


def _fit(axes: Any, bar: Any, box: Bbox, legend_position: str | None) -> None:
    """Shrink the axes until their labels, title, legend and colour bar lie within the box."""
    _place(axes, box)
    sides = [axes.xaxis, axes.yaxis, *([] if bar is None else [bar])]
    extents = [side.get_tightbbox() for side in sides if side.get_visible()]
    whole = Bbox.union([box, *(extent for extent in extents if extent is not None)])
    # The least margins keep the frame steady while the numbers on the axes grow.
    left = min(max(box.x0 - whole.x0 + 4, 60 if axes.yaxis.get_visible() else 16), box.width / 2)
    right = min(max(whole.x1 - box.x1 + 4, 28), box.width / 3)
    bottom = min(box.y0 - whole.y0 + 4, box.height / 2)
    top = _legend_above(axes, box.width - left, legend_position)
    title = axes.title
    if title.get_text():
        axes.set_title(title.get_text(), y=1, pad=0.72 * top + 5, size=title.get_fontsize())
        title.set(x=0, ha="left")
        room, size = box.width - left, title.get_window_extent()
        title.set_size(title.get_fontsize() * max(min(room / size.width, 1), 0.6))
        top += size.height + 4
    top = min(top + 8, box.height / 2.5)
    _place(axes, Bbox.from_extents(box.x0 + left, box.y0 + bottom, box.x1 - right, box.y1 - top))


def _legend_above(axes: Any, width: float, position: str | None) -> float:
    """Join the legends into one, above the axes unless it is wanted inside. Return its height."""
    old = [child for child in axes.get_children() if isinstance(child, Legend)]
    entries = {
        text.get_text(): handle
        for legend in old
        for text, handle in zip(legend.get_texts(), legend.legend_handles, strict=True)
        if legend.get_visible() and handle is not None
    }
    for legend in old:
        legend.set_visible(False)
    if not entries:
        return 0
    look: dict[str, Any] = {"title": old[-1].get_title().get_text()}
    look["fontsize"] = old[-1].get_texts()[0].get_fontsize()
    handles, labels = list(entries.values()), list(entries)
    if position and "_" in position:
        corner = position.replace("top", "upper").replace("bottom", "lower").replace("_", " ")
        axes.legend(handles, labels, loc=corner, **look)
        return 0
    lifted = axes.transAxes + ScaledTranslation(0, 0.02, axes.figure.dpi_scale_trans)
    look |= {"loc": "lower left", "bbox_to_anchor": (0, 1), "bbox_transform": lifted}
    columns = len(entries)
    while True:
        size = axes.legend(handles, labels, ncols=columns, **look).get_window_extent()
        if size.width <= width or columns == 1:
            return float(size.height)
        columns = max(min(columns - 1, int(columns * width / size.width)), 1)


def _fit_table(table: Any, axes: Any, box: Bbox) -> None:
    cells = table.get_celld()
    rows = 1 + max(row for row, _ in cells)
    top = box.y1 - _TITLE_HEIGHT * bool(axes.get_title())
    _place(axes, Bbox.from_extents(box.x0, max(top - rows * 28, box.y0), box.x1, top))
    table.auto_set_font_size(False)
    table.set_fontsize(9)
    for cell in cells.values():
        cell.set(facecolor="none", edgecolor=(INK, 0.25), linewidth=0.6)
        cell.visible_edges = "B"
        cell.PAD = 0.03
        cell.set_text_props(ha="left")
