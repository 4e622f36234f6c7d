"""A HoloViews object as a Bokeh document, whose changes go one way: to the page.

Nothing that the reader does to a plot comes back, so no zoom can be mistaken for its limits.
"""

import uuid
from typing import Any

import holoviews as hv
import numpy as np
from bokeh.core.serialization import Serializer
from bokeh.document import Document
from bokeh.document.events import ColumnDataChangedEvent, DocumentChangedEvent, ModelChangedEvent
from bokeh.models import (
    ColumnDataSource,
    DataRange1d,
    DataTable,
    Div,
    Image,
    Plot,
    Range1d,
    Scatter,
    Widget,
)
from holoviews.core.util import isfinite
from holoviews.plotting.util import get_nested_streams, initialize_dynamic

from swarm_viz.view.display.dates import show_dates
from swarm_viz.view.display.pane import Pane
from swarm_viz.view.display.sketch import Layer, Sketch, element_of
from swarm_viz.view.display.style import HEIGHT, PLOT_WIDTH, dress, shown_size

# Plots that were given no width of their own fill the page.
_DEFAULT_WIDTHS = (None, 300, PLOT_WIDTH)


class PlotPane(Pane):
    """Shows any HoloViews object.

    Attributes:
        document: Holds its Bokeh model as the only root, once it is drawn.
    """

    def __init__(self, plot: Any) -> None:
        self._source, self._is_live = plot, isinstance(plot, hv.DynamicMap)
        super().__init__(streams_of(plot))
        callback = plot.callback.callable if self._is_live else None
        self._sketch = callback if isinstance(callback, Sketch) and callback.steady else None
        self._has_buffer = any(isinstance(stream, hv.streams.Buffer) for stream in self.streams)
        self.document = Document()
        self._pipe = hv.streams.Pipe()
        self._plot: Any = None
        self._layers: list[Any] = []
        self._elements: dict[Any, Any] = {}
        self._fit: dict[str, Any] = {}
        self._item: dict[str, Any] = {}
        self._known: set[Any] = set()
        self._events: dict[tuple[Any, str], DocumentChangedEvent] = {}

    @property
    def has_widgets(self) -> bool:
        """Whether it needs BokehJS's widgets and tables, which are a download of their own."""
        return any(isinstance(model, Widget) for model in self._known)

    def freeze(self) -> None:
        if self._sketch is not None:  # Its base is nearly empty, and writing another is slow.
            self.key = uuid.uuid4().hex
        elif self._plot is not None:
            self._guarded(self._rebase)

    def close(self) -> None:
        if self._is_live and self.streams:
            self._source = self._guarded(self._present)
            self._is_live, self._sketch = False, None
        self.stale = self._plot is None
        super().close()

    def _base(self) -> dict[str, Any]:
        return {"kind": "plot", "item": self._item, **self._fit}

    def _content(self) -> Any:
        return self._present()

    def _draw(self) -> None:
        if self._plot is None:
            self._build()
            return
        if self._sketch is not None:
            self._send_data(self._sketch)
        else:
            with self.document.models.freeze():  # Or Bokeh walks all models after each change.
                sizing_mode = self._plot.state.sizing_mode
                self._pipe.send(self._present())
                # HoloViews fixes the size again, and a figure without a width would vanish.
                self._plot.state.sizing_mode = sizing_mode
        events = [event for (model, _), event in self._events.items() if model.document is not None]
        self.change = {"events": Serializer(references=self._known, deferred=False).encode(events)}

    def _present(self) -> Any:
        if not self._is_live:
            return self._source
        if self._source.kdims:  # A view has no slider for these, so it shows the first frame.
            initialize_dynamic(self._source)
        shown = self._source.last if self._source.kdims else self._source[()]
        self._source.reset()  # Or `hv.save` would start from this frame, whatever came later.
        if self._has_buffer:
            shown = shown.map(lambda e: e.opts(framewise=True, backend="bokeh"), hv.Element)
        return shown

    def _build(self) -> None:
        shown = self._present()
        if self._is_live:
            self._pipe.update(data=shown)
            shown = hv.DynamicMap(lambda data: data, streams=[self._pipe], cache_size=1)
        self._plot = hv.Store.renderers["bokeh"].get_plot(shown, doc=self.document)
        model = self._plot.state
        for part in (*model.select({"type": Plot}), *model.select({"type": DataTable})):
            dress(part)
        for figure in model.select({"type": Plot}):
            figure.output_backend = "canvas"  # A page has room for only a few WebGL contexts.
        if "sketch" in model.tags:
            self._follow_data(model)
        if self._sketch is not None:
            self._layers = [None] * len(self._sketch.styles)
            self._send_data(self._sketch)
        self._fit = _fitted(model)
        self.document.add_root(model)
        self.document.on_change(self._note)
        self._rebase()

    def _rebase(self) -> None:
        document = dict(self.document.to_json(deferred=False))
        document.pop("defs", None)  # They describe every custom model in the process.
        self._item = {"doc": document, "root_id": self._plot.state.id}
        self._known, self._events = set(self._plot.state.references()), {}
        self._renew()

    def _note(self, event: DocumentChangedEvent) -> None:
        """Keep the last change of each property. A new model goes whole with what refers to it."""
        model = getattr(event, "model", None)
        if model not in self._known:
            return
        if isinstance(model, ColumnDataSource) and event.attr == "data":
            # Rows that were added or patched make sense only to a page that missed none.
            self._events[model, "data"] = ColumnDataChangedEvent(self.document, model, "data")
        elif isinstance(event, ModelChangedEvent):
            self._events[model, event.attr] = event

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
        before, self._layers = self._layers, list(sketch.layers(self.streams[0].data))
        for plot, old, layer in zip(plots, before, self._layers, strict=True):
            if layer is old or type(layer) is hv.Image:
                continue
            source = plot.handles["source"]
            columns = self._columns_of(plot, layer)
            # A timeline finds by its node what a reader has clicked.
            data = {name: columns[name] for name in (*source.data, "node") if name in columns}
            is_dots = isinstance(plot.handles.get("glyph"), Scatter) and len(data) < 4
            if is_dots and not any(map(len, data.values())):
                data = {name: np.full(1, np.nan) for name in data}  # Or its key is blank.
            source.data = data
            if "picture" in plot.state.tags and isinstance(layer, hv.RGB):
                plot.state.frame_width, plot.state.frame_height = shown_size(layer.data)
        show_dates(self._plot.state)

    def _columns_of(self, plot: Any, layer: Any) -> dict[str, Any]:
        """Return a layer's data as its glyph takes it. Asking HoloViews is the slow way."""
        element = layer
        if isinstance(layer, Layer):
            if (
                layer.kind is not hv.Area
                and plot.handles["source"].data.keys() <= layer.columns.keys()
            ):
                return layer.columns
            if plot not in self._elements:
                self._elements[plot] = element_of(layer)
            element = self._elements[plot]
            element.data = layer.columns
        columns: dict[str, Any] = plot.get_data(element, {}, {})[0]
        missing = {*plot.handles["source"].data, "node"} - columns.keys()
        return columns | {
            d.name: element.dimension_values(d) for d in element.vdims if d.name in missing
        }


def _fitted(model: Any) -> dict[str, Any]:
    """Let a model fill its box unless it has a size of its own, and say so for the page."""
    if isinstance(model, Plot) and model.width in _DEFAULT_WIDTHS and not model.frame_width:
        height = model.height or HEIGHT
        model.update(sizing_mode="stretch_both", height=None, width=None)
        return {"fit": "fills", "height": height}
    if isinstance(model, DataTable | Div):
        model.sizing_mode = "stretch_width"
        return {"fit": "stretches"}
    return {"fit": "fixed"}


def streams_of(plot: Any) -> list[Any]:
    """Return the streams that drive a HoloViews object."""
    maps = plot.traverse(lambda part: part, [hv.DynamicMap])
    return list(dict.fromkeys(stream for part in maps for stream in get_nested_streams(part)))


def panes_of(plot: Any) -> list[Pane]:
    """Return a pane for a HoloViews object, or one for each part of a `+` layout."""
    parts = list(plot) if isinstance(plot, hv.Layout) else [plot]
    return [PlotPane(part) for part in parts]
