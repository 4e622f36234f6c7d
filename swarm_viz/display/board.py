"""Panels side by side, drawn as often as a small share of the time allows."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from bokeh.document import Document
from bokeh.models import Column, ColumnDataSource, CustomJS, Div, Row, UIElement
from bokeh.settings import settings

from swarm_viz.display.panel import Panel
from swarm_viz.display.style import FONT, PAGE_TEXT

# Drawing takes at most about this share of the time, however slow or many the plots are.
TIME_SHARE = 0.12
_SHORTEST_WAIT = 0.035
_WRITE_NEWS = """
const view = cb_context.index.find_one(heading);
if (view) view.markup_el.innerHTML = news.data.markup[0];
"""


@contextmanager
def _unique_ids() -> Iterator[None]:
    """A page outlives its kernel, so a layout's id cannot come from a counter."""
    before = settings.simple_ids()
    settings.simple_ids.set_value(False)
    try:
        yield
    finally:
        if before:
            settings.simple_ids.unset_value()


class Board:
    """A heading, optional controls, and panels, as one Bokeh layout.

    Attributes:
        root: The layout.
        markup: The heading as HTML.
        lines: The heading as plain text, for pictures and for readers without graphics.
    """

    def __init__(self, panels: Sequence[Panel], controls: UIElement | None = None) -> None:
        self.panels, self.controls = list(panels), controls
        self.lines: list[str] = []
        self.markup = ""
        self._heading = Div(
            visible=False,
            disable_math=True,
            sizing_mode="stretch_width",
            margin=(4, 6),
            styles={"color": PAGE_TEXT, "font": f"13px/1.4 {FONT}"},
            stylesheets=[".bk-clearfix { display: block !important; width: 100%; }"],
        )
        # Changing a Div's text makes Bokeh lay every plot out anew, so a script writes the news.
        self._news = ColumnDataSource({"markup": [""]})
        writer = CustomJS(args={"heading": self._heading, "news": self._news}, code=_WRITE_NEWS)
        self._news.js_on_change("data", writer)
        self._heading.js_on_change("tags", writer)  # This ties the news into the document.
        row = Row(
            children=[panel.box for panel in self.panels],
            sizing_mode="stretch_width",
            styles={"flex-wrap": "wrap", "gap": "12px 16px", "padding": "6px"},
        )
        parts = [self._heading, *([controls] if controls else []), row]
        with _unique_ids():
            self.root = Column(children=parts, sizing_mode="stretch_width", name="swarm_viz")

    def announce(self, markup: str, lines: list[str]) -> None:
        """Set the heading, as escaped HTML and as plain text."""
        self.markup, self.lines = markup, lines
        self._news.data = {"markup": [markup]}
        if not self._heading.visible:
            self._heading.update(text=markup, visible=True)

    def freeze(self) -> None:
        """Write into the layout what scripts have been showing, for a page that builds it anew."""
        self._heading.text = self.markup
        for panel in self.panels:
            panel.freeze()

    def is_due(self, panel: Panel) -> bool:
        """Whether a panel has news, and has waited long enough for what it costs."""
        wait = max(panel.cost * len(self.panels) ** 0.5 / TIME_SHARE, _SHORTEST_WAIT)
        return panel.stale and time.monotonic() - panel.drawn_at >= wait

    def draw(self, everything: bool = False) -> None:
        """Draw the panels that are due, or all that have news."""
        with self.changing():
            for panel in self.panels:
                if self.is_due(panel) or (everything and panel.stale):
                    panel.draw()

    def settle(self) -> None:
        """Show the last state, without controls."""
        with self.changing():
            for panel in self.panels:
                if panel.stale:
                    panel.draw()
            self.freeze()
            self.root.children = [part for part in self.root.children if part is not self.controls]

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Spare Bokeh from walking through all its models after every single change."""
        # Ending a freeze walks through them once, which new data alone does not need.
        is_steady = all(panel.is_steady for panel in self.panels)
        with nullcontext() if is_steady else (self.root.document or Document()).models.freeze():
            yield

    def close(self) -> None:
        """Stop listening to every stream."""
        for panel in self.panels:
            panel.close()
