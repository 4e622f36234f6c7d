"""One look that reads well on light and on dark pages, which a kernel cannot tell apart."""

from typing import Any

import holoviews as hv
import holoviews.plotting.bokeh
from bokeh.models import (
    BasicTickFormatter,
    ColorBar,
    CustomJSTickFormatter,
    DataTable,
    InlineStyleSheet,
    Legend,
    Plot,
)

from swarm_viz.core.states import Array

if hv.Store.current_backend not in hv.Store.renderers:
    hv.Store.set_current_backend("bokeh")

# After Okabe and Ito's palette for colour-blind readers.
BLUE, ORANGE, GREEN, PINK, SKY, RED = (
    "#1a85c8",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
)
PALETTE = [BLUE, ORANGE, GREEN, PINK, SKY, RED]
INK = "#7b828c"
FONT = "system-ui, -apple-system, Segoe UI, Helvetica, Arial, sans-serif"
PAGE_TEXT = "var(--jp-ui-font-color1, CanvasText)"
HEIGHT, PLOT_WIDTH = 300, 560
_BOX = (480, 430)

_TABLE_CSS = f"""
.slick-header.ui-state-default, .slick-header-columns, .slick-header-column.ui-state-default,
.slick-row.ui-widget-content, .slick-row.odd, .slick-cell, .slick-viewport {{
  background: transparent !important; color: {PAGE_TEXT} !important; font: 13px/22px {FONT};
  border-color: transparent transparent #8883 !important; }}
"""
_SHORT_NUMBERS = """
const style = {maximumSignificantDigits: 8};
if (Math.abs(tick) < 1e-4 && tick != 0) style.notation = "scientific";
return tick.toLocaleString("en-US", style);
"""


def dress(model: Any) -> None:
    """Give a Bokeh figure or table the common look, once."""
    if "dressed" in model.tags:
        return
    model.tags = [*model.tags, "dressed"]
    if isinstance(model, DataTable):
        model.stylesheets = [InlineStyleSheet(css=_TABLE_CSS)]
    if not isinstance(model, Plot):
        return
    model.update(background_fill_alpha=0, border_fill_alpha=0, outline_line_color=None)
    model.toolbar.update(logo=None, autohide=True, active_scroll=None)
    if model.title:
        model.title.update(text_color=INK, text_font=FONT, text_font_size="14px")
    for grid in model.grid:
        if grid.grid_line_color is not None:
            grid.update(grid_line_color=INK, grid_line_alpha=0.18)
    for axis in model.axis:
        _write(axis, "axis_label", "major_label")
        if type(axis.formatter) is BasicTickFormatter:
            axis.formatter = CustomJSTickFormatter(code=_SHORT_NUMBERS)
        axis.update(axis_line_color=INK, major_tick_line_color=INK, minor_tick_line_color=None)
        axis.update(axis_line_alpha=0.6, major_tick_line_alpha=0.6, major_tick_in=0)
    for legend in model.select(type=Legend):
        _write(legend, "label", "title")
        legend.update(background_fill_alpha=0, border_line_color=None, padding=2, margin=2)
        if legend in model.above:
            legend.update(location="top_left", spacing=12, glyph_height=12, label_height=12)
    for bar in model.select(type=ColorBar):
        _write(bar, "major_label", "title")
        bar.update(background_fill_alpha=0, bar_line_color=None, width=10, padding=4)
        bar.major_tick_line_color = None


def _write(model: Any, *parts: str) -> None:
    look = {"color": INK, "font": FONT, "font_size": "12px", "font_style": "normal"}
    model.update(**{f"{part}_text_{key}": value for part in parts for key, value in look.items()})


def shown_size(picture: Array) -> tuple[int, int]:
    """Return a width and height for the page: a whole multiple, so that pixels stay crisp."""
    height, width = picture.shape[:2]
    room = min(_BOX[0] / width, _BOX[1] / height)
    scale = max(int(room + 0.3), 1) if room >= 1 else room
    return round(width * scale), round(height * scale)
