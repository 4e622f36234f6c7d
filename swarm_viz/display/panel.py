"""One plot on a page: it draws when asked, and keeps its errors to itself."""

import html
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import holoviews as hv
from bokeh.document import Document
from bokeh.models import Column, DataRange1d, DataTable, Div, Image, Plot, Range1d
from holoviews.core.util import isfinite
from holoviews.plotting.util import get_nested_streams

from swarm_viz.display.sketch import Sketch
from swarm_viz.display.style import FONT, HEIGHT, PAGE_TEXT, PLOT_WIDTH, RED, dress, shown_size

# Plots that were given no width of their own fill the page.
_DEFAULT_WIDTHS = (None, 300, PLOT_WIDTH)


class Panel(ABC):
    """A box in a row of boxes that wraps at the page's width.

    Attributes:
        box: Its Bokeh model.
        stale: Whether its data has changed since it was drawn.
        cost: The seconds of processor time that its last draw took.
        error: What went wrong, if it has failed. It is then not drawn again.
        on_stale: Called when its data changes.
        is_steady: Whether a draw only replaces data, and adds or drops no Bokeh model.
    """

    is_steady = True

    def __init__(self, streams: list[Any]) -> None:
        self.box = Column(sizing_mode="stretch_width", styles={"flex": "1 1 340px"})
        self.stale, self.cost, self.drawn_at = True, 0.0, float("-inf")
        self.error: str | None = None
        self.on_stale: Callable[[Panel], None] | None = None
        self._streams = streams
        for stream in streams:
            stream.add_subscriber(self._notice)

    @abstractmethod
    def _draw(self) -> None:
        """Bring `box` up to date."""

    def draw(self) -> None:
        """Bring the box up to date, or show there why that failed."""
        if self.error is not None:
            return
        started, is_first = time.thread_time(), not self.box.children
        self.stale, self.drawn_at = False, time.monotonic()
        try:
            self._draw()
        except Exception as error:
            self.fail(error)
        self.cost = 0.0 if is_first else time.thread_time() - started

    def fail(self, error: Exception) -> None:
        """Show an error in place of the plot."""
        self.error = f"This plot failed. {type(error).__name__}: {str(error)[:600]}"
        look = {"border-left": f"3px solid {RED}", "padding": "8px 12px", "color": PAGE_TEXT}
        look |= {"font": f"13px/1.5 {FONT}", "overflow-wrap": "anywhere"}
        self.box.children = [Div(text=html.escape(self.error), disable_math=True, styles=look)]

    def freeze(self) -> None:  # noqa: B027
        """Write into the box whatever only scripts have been showing."""

    def close(self) -> None:
        """Stop listening."""
        for stream in self._streams:
            unsubscribe(stream, self._notice)

    def _notice(self, **_: Any) -> None:
        self.stale = True
        if self.on_stale is not None:
            self.on_stale(self)


class PlotPanel(Panel):
    """Shows any HoloViews object. Each draw sends all its data, so a lost message does no harm."""

    def __init__(self, plot: Any) -> None:
        self._source, self._is_live = plot, isinstance(plot, hv.DynamicMap)
        super().__init__(streams_of(plot))
        callback = plot.callback.callable if self._is_live else None
        self._sketch = callback if isinstance(callback, Sketch) and callback.steady else None
        self.is_steady = self._sketch is not None
        self._pipe = hv.streams.Pipe()
        self._plot: Any = None
        self._layers: dict[int, Any] = {}

    def _draw(self) -> None:
        if self._plot is None:
            self._build()
        elif self._sketch is not None:
            self._send_data(self._sketch)
        else:
            sizing_mode = self._plot.state.sizing_mode
            self._pipe.send(self._present())
            # HoloViews fixes the size again, and a figure without a width would shrink to nothing.
            self._plot.state.sizing_mode = sizing_mode

    def _present(self) -> Any:
        shown = self._source[()] if self._is_live else self._source
        if any(isinstance(stream, hv.streams.Buffer) for stream in self._streams):
            shown = shown.map(lambda e: e.opts(framewise=True, backend="bokeh"), hv.Element)
        return shown

    def _build(self) -> None:
        shown = self._present()
        if self._is_live:
            self._pipe.update(data=shown)
            shown = hv.DynamicMap(lambda data: data, streams=[self._pipe], cache_size=1)
        self._plot = hv.Store.renderers["bokeh"].get_plot(shown, doc=Document())
        model = self._plot.state
        for part in (*model.select({"type": Plot}), *model.select({"type": DataTable})):
            dress(part)
        if "sketch" in model.tags:
            self._follow_data(model)
        if isinstance(model, Plot) and model.width in _DEFAULT_WIDTHS and not model.frame_width:
            self.box.update(sizing_mode="stretch_both", min_height=model.height or HEIGHT)
            model.update(sizing_mode="stretch_both", height=None, width=None)
            self.box.styles = {"flex": "1 1 340px", "min-width": "0", "height": "auto"}
        elif isinstance(model, DataTable):
            model.sizing_mode = "stretch_width"
        elif not isinstance(model, Div):
            self.box.sizing_mode, self.box.styles = None, {"flex": "0 0 auto"}
        self.box.children = [model]

    def _follow_data(self, figure: Any) -> None:
        """Let the browser fit the free axes to the data, until the reader pans or zooms."""
        is_map = any(isinstance(getattr(r, "glyph", None), Image) for r in figure.renderers)
        for axis in "xy":
            is_free = not any(map(isfinite, getattr(self._plot, f"{axis}lim")))
            if is_free and isinstance(old := getattr(figure, f"{axis}_range"), Range1d):
                fitted = DataRange1d(
                    range_padding=0 if is_map else 0.06, flipped=old.start > old.end
                )
                setattr(figure, f"{axis}_range", fitted)

    def _send_data(self, sketch: Sketch) -> None:
        plots = list(self._plot.subplots.values()) if self._plot.subplots else [self._plot]
        layers = sketch.layers(self._streams[0].data)
        for index, (plot, layer) in enumerate(zip(plots, layers, strict=True)):
            if layer is not self._layers.get(index) and type(layer) is not hv.Image:
                self._layers[index] = layer
                source = plot.handles["source"]
                columns = plot.get_data(layer, {}, {})[0]
                source.data = {name: columns[name] for name in source.data if name in columns}
                if "picture" in plot.state.tags:
                    plot.state.frame_width, plot.state.frame_height = shown_size(layer.data)

    def close(self) -> None:
        super().close()
        self._pipe.clear()


class FailedPanel(Panel):
    """Stands for a plot that could not even be made."""

    def __init__(self, error: Exception) -> None:
        super().__init__([])
        self.fail(error)

    def _draw(self) -> None:
        """There is nothing to draw."""


def unsubscribe(stream: Any, subscriber: Callable[..., None]) -> None:
    """Drop one subscriber. HoloViews itself can only drop all of a stream's at once."""
    stream._subscribers = [entry for entry in stream._subscribers if entry[1] != subscriber]


def streams_of(plot: Any) -> list[Any]:
    """Return the streams that drive a HoloViews object."""
    maps = plot.traverse(lambda part: part, [hv.DynamicMap])
    return list(dict.fromkeys(stream for part in maps for stream in get_nested_streams(part)))


def panels_of(plot: Any) -> list[Panel]:
    """Return a panel for a HoloViews object, or one for each part of a `+` layout."""
    parts = list(plot) if isinstance(plot, hv.Layout) else [plot]
    return [PlotPanel(part) for part in parts]
