"""The one table that turns HoloViews' options for Bokeh into its options for Matplotlib.

Stills use it for any plot, and this package's plots use it to look alike in both back ends.
An option that Matplotlib has no match for is left out.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

import holoviews as hv
from matplotlib.colors import is_color_like

# This loads Bokeh first, as HoloViews makes the first back end the current one.
from swarm_viz.view.display.style import INK

# isort: split
import holoviews.plotting.mpl

POINTS_PER_PIXEL = 0.72  # At 100 pixels to the inch.

# Only filled markers, as HoloViews and Matplotlib together warn of the others.
_MARKERS = {
    **{"circle": "o", "dot": ".", "square": "s", "diamond": "D", "hex": "h", "star": "*"},
    **{"triangle": "^", "inverted_triangle": "v", "plus": "P", "cross": "P", "+": "P"},
    **{"asterisk": "X", "x": "X", "*": "X"},
    **{short: short for short in "os^vd"},
}
_DASHES = {"solid": "-", "dashed": "--", "dotted": ":", "dashdot": "-.", "dotdash": "-."}


class SharedHook:
    """A plot hook that works in both back ends. Any other hook expects Bokeh's models."""


def _same(value: Any) -> Any:
    return value


def _color(value: Any) -> Any:
    """Bokeh counts red, green and blue up to 255. Other text names a colour or a column."""
    if value is None:
        return "none"
    if isinstance(value, str) and value.startswith("rgb"):
        value = tuple(map(float, re.findall(r"[\d.]+", value)))
    if isinstance(value, tuple):
        return (*(part / 255 for part in value[:3]), *value[3:])
    return "none" if isinstance(value, str) and value == "transparent" else value


def _plain_color(value: Any) -> Any:
    color = _color(value)
    return color if isinstance(color, hv.Cycle) or is_color_like(color) else None


def _number(value: Any) -> float | None:
    return value if isinstance(value, int | float) else None


def _length(pixels: Any) -> float | None:
    return None if _number(pixels) is None else pixels * POINTS_PER_PIXEL


def _width(pixels: Any) -> Any:
    return hv.dim(pixels) * POINTS_PER_PIXEL if isinstance(pixels, str) else _length(pixels)


def _area(diameter: Any) -> Any:
    pixels = hv.dim(diameter) if isinstance(diameter, str) else diameter
    return (pixels * POINTS_PER_PIXEL) ** 2 if isinstance(pixels, int | float | hv.dim) else None


def _font_size(size: Any) -> Any:
    if isinstance(size, dict):
        return {part: _font_size(value) for part, value in size.items()}
    if match := re.fullmatch(r"([\d.]+)(pt|px)?", str(size)):
        return float(match[1]) * (POINTS_PER_PIXEL if match[2] == "px" else 1)
    return None


def _dash(dash: Any) -> str | None:
    if isinstance(dash, list | tuple):
        return "--" if dash else "-"
    return _DASHES.get(dash) if isinstance(dash, str) else None


def _marker(marker: Any) -> str | None:
    return _MARKERS.get(marker.split("_dot")[0]) if isinstance(marker, str) else None


def _ticks(ticks: Any) -> Any:
    return ticks if isinstance(ticks, int | list | tuple) else None


def _format(formatter: Any) -> str | None:
    return formatter if isinstance(formatter, str) else None


def _grid(style: Mapping[str, Any]) -> dict[str, Any]:
    names: _Table = {"color": ("line_color", _plain_color), "alpha": ("line_alpha", _number)}
    names |= {"linewidth": ("line_width", _length), "linestyle": ("line_dash", _dash)}
    grids = {
        f"{grid}_{name}": (f"{grid}_{source}", convert)
        for grid in ("grid", "xgrid", "ygrid")
        for name, (source, convert) in names.items()
    }
    found = _look_up(grids, style)
    solid = {name.replace("color", "alpha"): 1 for name in found if name.endswith("color")}
    return solid | found


def _box_lines(color: Any) -> dict[str, Any]:
    return {"color": color if is_color_like(color) else INK, "linewidth": 1.5}


def _shared_hooks(hooks: list[Any]) -> list[Any]:
    return [hook for hook in hooks if isinstance(hook, SharedHook)]


# Each Matplotlib option has the Bokeh options that it comes from, the strongest first, and a
# function that converts the value. That function gives None if it cannot.
_Table = dict[str, tuple[str, Callable[[Any], Any]]]

_ALIKE = """
    title xlabel ylabel clabel labelled show_title show_grid show_legend legend_labels fontscale
    xlim ylim logx logy invert_axes invert_xaxis invert_yaxis xrotation yrotation padding
    data_aspect framewise visible cmap clim cnorm logz symmetric color_levels clipping_colors
    colorbar interpolation stacked gridsize aggregator min_count bandwidth cut filled levels
    spike_length position xoffset yoffset magnitude
"""
_ANY: _Table = {
    **{name: (name, _same) for name in _ALIKE.split()},
    "xaxis": ("xaxis", lambda side: side or False),
    "yaxis": ("yaxis", lambda side: side or False),
    "xticks": ("xticks", _ticks),
    "yticks": ("yticks", _ticks),
    "xformatter": ("xformatter", _format),
    "yformatter": ("yformatter", _format),
    "bgcolor": ("bgcolor", _plain_color),
    "fontsize": ("fontsize", _font_size),
    "gridstyle": ("gridstyle", _grid),
    "hooks": ("hooks", _shared_hooks),
    "alpha": ("alpha", _number),
    "linewidth": ("line_width", _length),
    "linestyle": ("line_dash", _dash),
}
_LINE: _Table = {"color": ("line_color color", _color), "alpha": ("line_alpha alpha", _number)}
_FILLED: _Table = {
    "alpha": ("fill_alpha alpha", _number),
    "edgecolor": ("line_color color", _plain_color),
}
# A band needs both names, as HoloViews has a default for each.
_BAND: _Table = _FILLED | dict.fromkeys(["facecolor", "color"], ("fill_color color", _plain_color))
_SHAPES: _Table = _FILLED | {"color": ("fill_color color", _color)}
_DOTS: _Table = {
    "color": ("fill_color color", _color),
    "alpha": ("fill_alpha alpha", _number),
    "edgecolors": ("line_color", _plain_color),
    "s": ("size", _area),
    "marker": ("marker", _marker),
}
_TEXT: _Table = {
    "color": ("text_color color", _color),
    "alpha": ("text_alpha", _number),
    "size": ("text_font_size", _font_size),
    "horizontalalignment": ("text_align", _same),
    "verticalalignment": ("text_baseline", {"top": "top", "bottom": "bottom"}.get),
}
_GRAPH: _Table = {
    "node_color": ("node_fill_color node_color", _color),
    "node_size": ("node_size", _length),
    "edge_color": ("edge_line_color edge_color", _color),
    "edge_linewidth": ("edge_line_width", _length),
}
# An element takes the first row that it is an instance of, and _LINE if there is none.
_BY_KIND: list[tuple[Any, _Table]] = [
    (hv.HexTiles | hv.Raster | hv.HeatMap | hv.QuadMesh, {}),
    (hv.Area | hv.Spread | hv.Distribution | hv.Histogram, _BAND),
    (hv.HSpan | hv.VSpan | hv.HSpans | hv.VSpans, _BAND),
    (hv.Bars | hv.Polygons | hv.Rectangles, _SHAPES),
    (hv.Scatter | hv.Points, _DOTS),
    (hv.Text | hv.Labels, _TEXT),
    (hv.Segments, _LINE | {"linewidth": ("line_width", _width)}),
    (hv.Graph, _GRAPH),
    (hv.ErrorBars, {"edgecolor": ("line_color color", _plain_color)}),
    (hv.Violin, {"facecolors": ("violin_fill_color violin_color", _plain_color)}),
    (
        hv.BoxWhisker,
        {
            "boxprops": ("box_fill_color box_color", _box_lines),
            "whiskerprops": ("whisker_line_color whisker_color", _box_lines),
        },
    ),
]


def for_matplotlib(plot: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the Matplotlib options that match the Bokeh `options` of an element or overlay."""
    own = next((table for kind, table in _BY_KIND if isinstance(plot, kind)), _LINE)
    # Matplotlib's defaults differ from Bokeh's in these.
    found: dict[str, Any] = {"show_values": False, "show_frame": False, "max_value_len": 40}
    if isinstance(plot, hv.Area | hv.Spread | hv.Histogram):
        found["show_legend"] = True
    found |= _look_up(_ANY | own, options)
    if _number(options.get("line_alpha")) == 0:
        found |= {"linewidth": 0}
    return accepted(plot, found)


def accepted(plot: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of the Matplotlib `options` that this kind of element or overlay takes."""
    kind, known = type(plot).__name__, hv.Store.options(backend="matplotlib")
    groups = known[kind].groups.values() if kind in known else ()
    names = {name for group in groups for name in group.allowed_keywords}
    return {name: value for name, value in options.items() if name in names}


def _look_up(table: _Table, options: Mapping[str, Any]) -> dict[str, Any]:
    found = {}
    for name, (sources, convert) in table.items():
        given = [options[source] for source in sources.split() if source in options]
        if given and (value := convert(given[0])) is not None:
            found[name] = value
    return found
