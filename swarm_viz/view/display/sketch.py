"""A plot as two parts: layers of data, which change, and their look, which does not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import holoviews as hv

from swarm_viz.swarm.states import Array
from swarm_viz.view.display.dates import show_dates
from swarm_viz.view.display.live_map import DynamicMap
from swarm_viz.view.display.matplotlib_options import accepted, for_matplotlib
from swarm_viz.view.display.still_plot import is_named_like_a_column, write_numbers
from swarm_viz.view.display.style import HEIGHT, PLOT_WIDTH, dress

_FRAME = {
    "width": PLOT_WIDTH,
    "height": HEIGHT,
    "show_grid": True,
    "shared_axes": False,
    "default_tools": ["pan", "box_zoom", "wheel_zoom", "reset", "save"],
    "active_tools": ["pan"],
    "toolbar": "right",
}


class Layer(NamedTuple):
    """An element that is not made yet. Making one takes milliseconds, and a pane need not."""

    kind: Any
    columns: dict[str, Array]
    kdims: list[Any]
    vdims: list[Any]
    label: str = ""


def element_of(layer: Layer | hv.Element) -> Any:
    """Return a layer as a new element."""
    if not isinstance(layer, Layer):
        return layer.clone()
    kind, columns, kdims, vdims, label = layer
    return kind(columns, kdims, vdims, label=label, datatype=["dictionary"])


@dataclass(frozen=True, eq=False)
class Sketch:
    """Turns data into a styled HoloViews object. It is the callback of every live plot here.

    Attributes:
        layers: Gives the same kinds of elements or `Layer`s, in the same order, for any data.
        styles: The options of each layer, for Bokeh. Any hooks must be `SharedHook`s.
        frame: The options of the whole plot.
        steady: Whether only the layers' data changes, and no heat map. A pane then sends
            that data alone, which costs far less than a HoloViews refresh.
        cursor: Which figures of `Shot.cursor` its x axis, and perhaps its y axis, show.
    """

    layers: Callable[[Any], Sequence[Layer | hv.Element]]
    styles: Sequence[dict[str, Any]]
    frame: dict[str, Any] = field(default_factory=dict)
    steady: bool = True
    cursor: tuple[str, ...] = ()
    _samples: dict[int, tuple[Any, Any]] = field(default_factory=dict, init=False, repr=False)

    def __call__(self, data: Any) -> hv.Element | hv.Overlay:
        layers = [element_of(layer) for layer in self.layers(data)]
        frame = self._frame_of(layers)
        # Every layer has the frame's options too, so that they outlast an overlay with `*`.
        shared = {name: value for name, value in frame.items() if name != "legend_labels"}
        styled = [
            self._styled(place, layer, shared | style | {"framewise": True})
            for place, (layer, style) in enumerate(zip(layers, self.styles, strict=True))
        ]
        if len(styled) == 1:
            return styled[0]
        return self._styled(len(styled), hv.Overlay(styled), frame | {"legend_position": "top"})

    def _frame_of(self, _layers: Sequence[hv.Element]) -> dict[str, Any]:
        # HoloViews reads braces in a title as fields, and Bokeh reads $$ as mathematics.
        title = str(self.frame.get("title", "")).replace("$$", "$\u200b$")
        return _FRAME | self.frame | {"title": title.replace("{", "{{").replace("}", "}}")}

    def _styled(self, place: int, plot: Any, options: dict[str, Any]) -> Any:
        """Give a new layer or overlay these options for Bokeh, and their matches for Matplotlib.

        Setting options is slow, so it shares them, by its id, with the last one in its place.
        """
        known, sample = self._samples.get(place, (None, None))
        if known == options:
            plot.id = sample.id
            return plot
        hooks = options.get("hooks", [])
        for_paper = for_matplotlib(plot, options) | accepted(plot, _on_paper(options))
        paper_hooks = [self._finish_paper, *hooks]
        is_listed = isinstance(plot, hv.Curve) and options.get("show_legend", True)
        if is_listed and is_named_like_a_column(plot):
            for_paper["show_legend"] = False
            paper_hooks.insert(0, _list_once_drawn)
        plot.opts(**options | {"hooks": [self._finish, *hooks]}, backend="bokeh")
        plot.opts(**for_paper | {"hooks": paper_hooks}, backend="matplotlib")
        self._samples[place] = options, plot.clone()
        return plot

    def _finish(self, plot: Any, _element: Any) -> None:
        figure = plot.state
        show_dates(figure)
        if "sketch" not in figure.tags:
            figure.tags = [*figure.tags, "sketch", " ".join(["cursor", *self.cursor])]
            if plot.dynamic:
                _keep_axes_apart(figure)
        if not plot.dynamic:  # A layer without data would have a name and no key.
            for item in (item for legend in figure.legend for item in legend.items):
                item.visible = any(renderer.data_source.length for renderer in item.renderers)
        dress(figure)

    def _finish_paper(self, plot: Any, _element: Any) -> None:
        axes = plot.handles["axis"]
        axes.set_axisbelow(True)
        for axis in (axes.xaxis, axes.yaxis):
            if axis.get_scale() == "linear":
                write_numbers(axis)

    def live(self, pipe: hv.streams.Pipe) -> hv.DynamicMap:
        """Return a plot that follows a pipe."""
        # HoloViews never moves the axes of an overlay that does not share them.
        frame = self.frame | ({"shared_axes": True} if len(self.styles) > 1 else {})
        return DynamicMap(replace(self, frame=frame), streams=[pipe], cache_size=1)


def is_ours(plot: Any) -> bool:
    """Whether a Sketch made, or will make, any element of a HoloViews object."""

    def is_sketched(part: Any) -> bool:
        if isinstance(part, hv.DynamicMap):
            callback = part.callback
            return isinstance(callback.callable, Sketch) or any(map(is_ours, callback.inputs))
        # A user's own hooks replace ours in one back end only.
        options = [part.opts.get("plot", backend).kwargs for backend in ("bokeh", "matplotlib")]
        hooks = [hook for found in options for hook in found.get("hooks", [])]
        return any(isinstance(getattr(hook, "__self__", None), Sketch) for hook in hooks)

    kinds = [hv.DynamicMap, hv.Element]
    return isinstance(plot, hv.core.Dimensioned) and any(plot.traverse(is_sketched, kinds))


def _on_paper(options: dict[str, Any]) -> dict[str, Any]:
    """Return the size, the text and the look that a plot has in Matplotlib alone."""
    width, height = (options.get(f"frame_{side}") or options[side] for side in ("width", "height"))
    # Matplotlib reads what stands between dollar signs as mathematics.
    texts = {name: options.get(name) for name in ("title", "xlabel", "ylabel")}
    return {
        **{name: text.replace("$", r"\$") for name, text in texts.items() if text},
        **{"aspect": width / height, "fig_size": 140, "axiswise": True},
        "gridstyle": {"grid_alpha": 0.35},
        # A map that fills its limits has no empty corner.
        "legend_position": "right" if "xlim" in options and "ylim" in options else "best",
    }


def _list_once_drawn(plot: Any, element: Any) -> None:
    """Give a line its entry in the legend, after it was drawn without its label."""
    plot.show_legend = True
    plot.handles["artist"].set_label(element.label)


def _keep_axes_apart(figure: Any) -> None:
    """HoloViews and Panel link axes whose first tags match, and live plots would fight."""
    for limits in (figure.x_range, figure.y_range):
        limits.tags = [((limits.id, limits.id, None),), *limits.tags[1:]]
