"""A plot as two parts: layers of data, which change, and their look, which does not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import holoviews as hv

from swarm_viz.display.style import HEIGHT, PLOT_WIDTH, dress

_FRAME = {
    "width": PLOT_WIDTH,
    "height": HEIGHT,
    "show_grid": True,
    "shared_axes": False,
    "default_tools": ["pan", "box_zoom", "wheel_zoom", "reset", "save"],
    "active_tools": ["pan"],
    "toolbar": "right",
}


@dataclass(frozen=True, eq=False)
class Sketch:
    """Turns data into a styled HoloViews object. It is the callback of every live plot here.

    Attributes:
        layers: Gives the same kinds of elements, in the same order, for any data.
        styles: The options of each layer.
        frame: The options of the whole plot.
        steady: Whether only the layers' data changes, and no heat map. A panel then sends
            that data alone, which costs far less than a HoloViews refresh.
    """

    layers: Callable[[Any], Sequence[hv.Element]]
    styles: Sequence[dict[str, Any]]
    frame: dict[str, Any] = field(default_factory=dict)
    steady: bool = True

    def __call__(self, data: Any) -> hv.Element | hv.Overlay:
        frame = _FRAME | self.frame | {"hooks": [self._finish]}
        # HoloViews reads braces in a title as fields, and Bokeh reads $$ as mathematics.
        title = str(frame.get("title", "")).replace("$$", "$\u200b$")
        frame["title"] = title.replace("{", "{{").replace("}", "}}")
        # Every layer has the frame's options too, so that they outlast an overlay with `*`.
        layers = [
            layer.opts(**(frame | style), framewise=True, backend="bokeh", clone=True)
            for layer, style in zip(self.layers(data), self.styles, strict=True)
        ]
        if len(layers) == 1:
            return layers[0]
        return hv.Overlay(layers).opts(**frame, legend_position="top", backend="bokeh")

    def _finish(self, plot: Any, _element: Any) -> None:
        if "sketch" not in plot.state.tags:
            plot.state.tags = [*plot.state.tags, "sketch"]
        if not plot.overlaid:
            dress(plot.state)

    def live(self, pipe: hv.streams.Pipe) -> hv.DynamicMap:
        """Return a plot that follows a pipe."""
        return hv.DynamicMap(self, streams=[pipe], cache_size=1)
