"""Drawing Bokeh's glyphs with Matplotlib, since Bokeh itself needs a browser to make a picture."""

from collections.abc import Callable
from typing import Any

import numpy as np
from bokeh.models import CategoricalColorMapper, LogColorMapper
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import ListedColormap, LogNorm, Normalize, to_rgba_array

from swarm_viz.core.states import Array

POINTS_PER_PIXEL = 0.72


def color_scale(mapper: Any) -> dict[str, Any]:
    """Return Matplotlib's `cmap` and `norm` for a Bokeh colour mapper."""
    norm = LogNorm if isinstance(mapper, LogColorMapper) else Normalize
    low, high = mapper.low, mapper.high
    if low is None or not np.isfinite(low) or (norm is LogNorm and low <= 0):
        low = 1 if norm is LogNorm else low if low is None else 0  # It has no data yet.
    if low is not None and high is not None and not low < high:
        high = low + 1
    return {"cmap": ListedColormap(mapper.palette), "norm": norm(low, high)}


class Glyph:
    """A glyph's properties, with those that name columns looked up."""

    def __init__(self, renderer: Any) -> None:
        self.model, self._columns = renderer.glyph, renderer.data_source.data

    def __getitem__(self, name: str) -> Any:
        spec = getattr(self.model, name)
        spec = spec if isinstance(spec, dict) or not hasattr(spec, "transform") else vars(spec)
        if not isinstance(spec, dict):
            return self._columns.get(spec, spec) if isinstance(spec, str) else spec
        values = self._columns[spec["field"]] if "field" in spec else spec["value"]
        mapper: Any = spec.get("transform")
        if isinstance(mapper, CategoricalColorMapper):
            colors = dict(zip(mapper.factors, mapper.palette, strict=False))
            return [colors.get(value, "grey") for value in values]
        if hasattr(mapper, "palette"):
            scale = color_scale(mapper)
            return scale["cmap"](scale["norm"](np.asarray(values, float)))
        return values

    def paint(self, part: str) -> Array:
        """Return the `(n, 4)` colours of the `line`, `fill` or `text`."""
        color = self[f"{part}_color"]
        if color is None:
            return np.zeros((1, 4))
        colors, alphas = to_rgba_array(color), np.atleast_1d(self[f"{part}_alpha"])
        return np.asarray(colors * np.stack([*[np.ones(len(alphas))] * 3, alphas], axis=1))

    def stroke(self) -> dict[str, Any]:
        """Return Matplotlib's options for the line."""
        dashed = self["line_dash"] not in ([], "solid")
        width = np.mean(self["line_width"]) * POINTS_PER_PIXEL
        return {"linewidth": width, "linestyle": "--" if dashed else "-"}

    def shape(self) -> dict[str, Any]:
        """Return Matplotlib's options for a filled shape."""
        return {"facecolor": self.paint("fill"), "edgecolor": self.paint("line"), **self.stroke()}


def _line(axes: Any, glyph: Glyph) -> Any:
    return axes.plot(glyph["x"], glyph["y"], color=glyph.paint("line")[0], **glyph.stroke())[0]


def _lines(axes: Any, glyph: Glyph, lines: Any) -> Any:
    return axes.add_collection(LineCollection(lines, colors=glyph.paint("line"), **glyph.stroke()))


def _polygons(axes: Any, glyph: Glyph, polygons: Any) -> Any:
    return axes.add_collection(PolyCollection(polygons, **glyph.shape()))


def _paths(glyph: Glyph) -> list[Array]:
    return [np.column_stack(path) for path in zip(glyph["xs"], glyph["ys"], strict=True)]


def _corners(glyph: Glyph, *names: str) -> Array:
    columns = np.broadcast_arrays(*(np.asarray(glyph[name], float) for name in names))
    return np.stack(columns, axis=-1).reshape(-1, len(names) // 2, 2)


def _scatter(axes: Any, glyph: Glyph) -> Any:
    markers = {"star": "*", "x": "x", "square": "s", "triangle": "^", "diamond": "D"}
    marker, look = markers.get(str(glyph["marker"]), "o"), glyph.shape()
    if marker == "x":
        look["facecolor"] = look.pop("edgecolor")
    area = (np.asarray(glyph["size"]) * POINTS_PER_PIXEL) ** 2
    return axes.scatter(glyph["x"], glyph["y"], area, marker=marker, **look)


def _image(axes: Any, glyph: Glyph) -> None:
    values = np.asarray(glyph["image"][0])
    x, y, width, height = (float(np.ravel(glyph[name])[0]) for name in ("x", "y", "dw", "dh"))
    if hasattr(glyph.model, "color_mapper"):
        scale = color_scale(glyph.model.color_mapper)
    else:
        values, scale = np.ascontiguousarray(values).view(np.uint8).reshape(*values.shape, 4), {}
    extent = (x, x + width, y, y + height)
    axes.imshow(values, origin="lower", extent=extent, aspect="auto", **scale)


def _bars(axes: Any, glyph: Glyph) -> Any:
    places = [x if np.isscalar(x) else " ".join(x) for x in glyph["x"]]
    heights = np.subtract(glyph["top"], glyph["bottom"])
    return axes.bar(places, heights, glyph["width"], glyph["bottom"], color=glyph.paint("fill"))


def _text(axes: Any, glyph: Glyph) -> None:
    look = {"color": glyph.paint("text")[0], "ha": "center", "va": "center"}
    for x, y, text in zip(glyph["x"], glyph["y"], glyph["text"], strict=True):
        axes.text(x, y, text, **look)


_QUAD = ("left", "bottom", "right", "bottom", "right", "top", "left", "top")

PAINTERS: dict[str, Callable[[Any, Glyph], Any]] = {
    "Line": _line,
    "Scatter": _scatter,
    "Image": _image,
    "ImageRGBA": _image,
    "VBar": _bars,
    "Text": _text,
    "Segment": lambda axes, g: _lines(axes, g, _corners(g, "x0", "y0", "x1", "y1")),
    "MultiLine": lambda axes, g: _lines(axes, g, _paths(g)),
    "Patch": lambda axes, g: _polygons(axes, g, [np.column_stack([g["x"], g["y"]])]),
    "Patches": lambda axes, g: _polygons(axes, g, _paths(g)),
    "Quad": lambda axes, g: _polygons(axes, g, _corners(g, *_QUAD)),
}
