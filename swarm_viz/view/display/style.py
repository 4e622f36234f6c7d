"""One look that reads well on light and on dark pages, which a kernel cannot tell apart."""

from typing import Any

import holoviews as hv
import holoviews.plotting.bokeh
from bokeh.models import (
    AllLabels,
    BasicTickFormatter,
    CategoricalAxis,
    ColorBar,
    CustomJSTickFormatter,
    DataTable,
    InlineStyleSheet,
    Legend,
    NoOverlap,
    Plot,
)

from swarm_viz.swarm.states import Array

# A back end that the user chose stays. Naming it again is what makes `hv.opts.Curve` exist.
_chosen = hv.Store.current_backend
hv.Store.set_current_backend(_chosen if _chosen in hv.Store.renderers else "bokeh")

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
# Notebooks read what stands between dollar signs as mathematics, except under these classes.
NO_MATH = "mathjax_ignore tex2jax_ignore"
HEIGHT, PLOT_WIDTH = 300, 560
_BOX = (480, 430)

_TABLE_CSS = f"""
.slick-header.ui-state-default, .slick-header-columns, .slick-header-column.ui-state-default,
.slick-row.ui-widget-content, .slick-row.odd, .slick-cell, .slick-viewport {{
  background: transparent !important; color: {PAGE_TEXT} !important; font: 13px/22px {FONT};
  border-color: transparent transparent #8883 !important; }}
"""
# A legend that lies along the top wraps where the figure ends, which Bokeh's grid would not.
_LEGEND_CSS = """
:host(:not(.bk-vertical)) .bk-grid {
  display: flex; flex-wrap: wrap; gap: 0 12px; width: auto; }
"""
_SHORT_NUMBERS = """
const style = {maximumSignificantDigits: 8};
if (Math.abs(tick) < 1e-4 && tick != 0) style.notation = "scientific";
return tick.toLocaleString("en-US", style);
"""


def dress(model: Any) -> None:
    """Give a Bokeh figure or table the common look, wherever it has none of its own.

    Faint colours carry their own opacity, so that a colour which is set later shows in full.
    """
    if isinstance(model, DataTable) and _is_new(model):
        model.stylesheets = [InlineStyleSheet(css=_TABLE_CSS), *model.stylesheets]
    if not isinstance(model, Plot):
        return
    if _is_new(model):
        _dress_frame(model)
    # A later layer of an overlay may bring these.
    for part in (*model.center, *model.above, *model.below, *model.left, *model.right):
        if isinstance(part, Legend) and _is_new(part):
            _default(part, **_text("label", "title"), background_fill_color=None)
            _default(part, border_line_color=None, padding=2, margin=2)
            _default(part, glyph_height=12, label_height=12)
            part.stylesheets = [InlineStyleSheet(css=_LEGEND_CSS), *part.stylesheets]
        elif isinstance(part, ColorBar) and _is_new(part):
            _default(part, **_text("major_label", "title"), background_fill_color=None)
            _default(part, width=10, padding=4)
            for line in ("bar_line_color", "major_tick_line_color"):
                if getattr(part, line) == "black":  # HoloViews' own default.
                    setattr(part, line, None)


def _dress_frame(figure: Any) -> None:
    _default(figure, background_fill_color=None, border_fill_color=None, outline_line_color=None)
    _default(figure.toolbar, logo=None, autohide=True, active_scroll=None)
    if figure.title:
        _default(figure.title, text_color=INK, text_font=FONT, text_font_size="15px")
    for grid in figure.grid:
        _default(grid, grid_line_color=f"{INK}2e")
    for axis in figure.axis:
        _default(axis, **_text("axis_label", "major_label"), major_tick_in=0)
        _default(axis, axis_line_color=f"{INK}99", major_tick_line_color=f"{INK}99")
        _default(axis, minor_tick_line_color=None)
        if type(axis.formatter) is BasicTickFormatter and not _own_values(axis.formatter):
            axis.formatter = CustomJSTickFormatter(code=_SHORT_NUMBERS)
        # Numbers that would collide on a narrow page are left out. Every category stays.
        if type(axis.major_label_policy) is AllLabels and not isinstance(axis, CategoricalAxis):
            axis.major_label_policy = NoOverlap()


def _is_new(model: Any) -> bool:
    """Whether a model has not been dressed. From now on it has."""
    if "dressed" in model.tags:
        return False
    model.tags = [*model.tags, "dressed"]
    return True


def _own_values(model: Any) -> set[str]:
    """Return the properties that an option or a hook has set. A theme's values are defaults."""
    themed, values = (
        model.themed_values() or {},
        model.properties_with_values(include_defaults=False),
    )
    return {name for name, value in values.items() if name not in themed or themed[name] != value}


def _default(model: Any, **look: Any) -> None:
    own = _own_values(model)
    model.update(**{name: value for name, value in look.items() if name not in own})


def _text(*parts: str) -> dict[str, str]:
    look = {"color": INK, "font": FONT, "font_size": "14px", "font_style": "normal"}
    return {f"{part}_text_{key}": value for part in parts for key, value in look.items()}


def shown_size(picture: Array) -> tuple[int, int]:
    """Return a width and height for the page: a whole multiple, so that pixels stay crisp."""
    height, width = picture.shape[:2]
    room = min(_BOX[0] / width, _BOX[1] / height)
    scale = max(int(room + 0.3), 1) if room >= 1 else room
    return round(width * scale), round(height * scale)
