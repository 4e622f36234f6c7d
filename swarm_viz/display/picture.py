"""Still pictures of panels, for saved notebooks and for front ends without scripts."""

import io
import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from bokeh.models import ColorBar, DataTable, Legend, LogScale, Plot, Range1d, Span
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, ScalarFormatter, StrMethodFormatter
from PIL import Image

from swarm_viz.core.states import Array
from swarm_viz.display.film import FilmPanel
from swarm_viz.display.glyphs import PAINTERS, Glyph, color_scale
from swarm_viz.display.panel import Panel
from swarm_viz.display.style import HEIGHT, INK, shown_size

WIDTH = 900
_GAP, _LINE, _LEAST_WIDTH = 16, 24, 340
_LOOK: Any = {
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
    **{"axes.edgecolor": INK, "axes.facecolor": "none", "axes.linewidth": 0.6, "font.size": 8.5},
    **{"axes.spines.top": False, "axes.spines.right": False, "axes.axisbelow": True},
    **{"grid.color": INK, "grid.alpha": 0.18, "axes.xmargin": 0.03, "legend.frameon": False},
    **{"text.parse_math": False, "text.usetex": False, "image.interpolation": "nearest"},
    **{"figure.autolayout": False, "figure.constrained_layout.use": False},
}
_NUMBERS = StrMethodFormatter("{x:z,.8g}")

Place = tuple[float, float, float, float]  # Left, top, width and height, in pixels.


class Picture:
    """Lines of text, and panels in rows below them, on a clear background.

    Attributes:
        axes: The Matplotlib axes of each panel that is a plot.
    """

    def __init__(
        self, panels: Sequence[Panel], lines: Sequence[str] = (), width: int = WIDTH
    ) -> None:
        panels = [panel for panel in panels if not isinstance(panel, FilmPanel) or _is_seen(panel)]
        places = _arrange(panels, width, top=_LINE * len(lines) + (8 if lines else 0))
        self.width = int(max([width * bool(lines), 1, *(p[0] + p[2] for p in places)]))
        self.height = int(max([_LINE * len(lines), 1, *(p[1] + p[3] for p in places)]))
        self.axes: list[Any] = []
        with mpl.rc_context(_LOOK):
            # Matplotlib rounds pixels down, and 4.56 * 100 is a little under 456.
            inches = (self.width / 100 + 1e-8, self.height / 100 + 1e-8)
            self._figure = Figure(inches, 100, facecolor="none")
            for row, line in enumerate(lines):
                look = {"size": 9.5} if row else {"size": 12, "weight": "bold"}
                self._write(0, 4 + row * _LINE, line, **look)
            for panel, place in zip(panels, places, strict=True):
                try:
                    self._paint(panel, place)
                except Exception as error:  # A user's plot may hold anything.
                    self._note(place, f"This plot has no still picture: {error}")

    def png(self, scale: float = 1.5) -> bytes:
        """Return it as a PNG with `scale` pixels to each pixel of the page."""
        with mpl.rc_context(_LOOK):
            self._figure.set_dpi(100 * scale)
            canvas: Any = FigureCanvasAgg(self._figure)
            canvas.draw()
        file = io.BytesIO()
        Image.fromarray(np.asarray(canvas.buffer_rgba())).save(file, "PNG", compress_level=4)
        return file.getvalue()

    def shares(self, places: Array) -> Array:
        """Return where `(n, 2)` points of the first plot lie, as shares from the top left."""
        to_picture = self.axes[0].transData + self._figure.transFigure.inverted()
        return np.asarray(to_picture.transform(places) * [1, -1] + [0, 1])

    def _write(self, x: float, y: float, text: str, **look: Any) -> None:
        self._figure.text(x / self.width, 1 - y / self.height, text, va="top", **look)

    def _note(self, place: Place, text: str) -> None:
        self._write(place[0] + 8, place[1] + 8, textwrap.fill(text, int(place[2] / 7.5)))

    def _add_axes(self, x: float, y: float, width: float, height: float) -> Any:
        left, bottom = x / self.width, 1 - (y + height) / self.height
        return self._figure.add_axes((left, bottom, width / self.width, height / self.height))

    def _paint(self, panel: Panel, place: Place) -> None:
        x, y, width, height = place
        if panel.error is not None:
            self._note(place, panel.error)
        elif isinstance(panel, FilmPanel):
            picture, caption = panel.shots[-1]
            size = shown_size(picture)
            axes = self._add_axes(x, y, *size)
            axes.imshow(picture, interpolation="auto" if size[1] < len(picture) else "nearest")
            axes.set_axis_off()
            self._write(x, y + size[1] + 6, caption)
        elif isinstance(model := panel.box.children[0], DataTable):
            for index, column in enumerate(model.columns):
                cells = [column.title, *model.source.data[column.field]][: int(height / _LINE)]
                for row, cell in enumerate(cells):
                    left, weight = index * width / len(model.columns), "normal" if row else "bold"
                    self._write(x + 8 + left, y + 6 + row * _LINE, str(cell), weight=weight)
        else:
            plots = list(model.select({"type": Plot}))
            for index, plot in enumerate(plots):
                self._plot(plot, x + index * width / len(plots), y, width / len(plots), height)

    def _plot(self, plot: Any, x: float, y: float, width: float, height: float) -> None:
        title = plot.title.text if plot.title else ""
        self._write(x + 64 * ("picture" not in plot.tags), y + 2, title, size=10, weight="bold")
        legends = [legend for legend in plot.select(type=Legend) if legend.items and legend.visible]
        bars = list(plot.select(type=ColorBar))
        top = 6 + 18 * bool(title) + 20 * bool(legends)
        if "picture" in plot.tags:
            axes = self._add_axes(x, y + top, plot.frame_width, plot.frame_height)
            axes.set_axis_off()
        else:
            inner = (width - 76 - 64 * bool(bars), height - top - 44)
            axes = self._add_axes(x + 64, y + top, *inner)
            for bar in bars[:1]:
                scale = ScalarMappable(**color_scale(bar.color_mapper))
                strip = self._add_axes(x + 72 + inner[0], y + top, 10, inner[1])
                self._figure.colorbar(scale, cax=strip, format=_NUMBERS).outline.set_visible(False)
                strip.minorticks_off()
        self.axes.append(axes)
        artists = {}
        for layer, renderer in enumerate(plot.renderers):
            kind = type(getattr(renderer, "glyph", renderer)).__name__
            if isinstance(renderer, Span):
                continue
            if kind not in PAINTERS:
                self._note((x + 64, y + top, width - 76, 0), f"A still picture omits {kind}.")
            elif renderer.visible and any(map(len, renderer.data_source.data.values())):
                artist = artists[renderer] = PAINTERS[kind](axes, Glyph(renderer))
                if hasattr(artist, "set_zorder"):
                    artist.set_zorder(2 + layer)
        for span in plot.select(type=Span):
            draw = axes.axhline if span.dimension == "width" else axes.axvline
            draw(span.location, color=span.line_color, linewidth=1)
        _frame(axes, plot)
        for legend in legends[:1]:
            _legend(axes, legend, artists)


def _frame(axes: Any, plot: Any) -> None:
    axes.autoscale_view()
    axes.grid(any(grid.grid_line_color is not None for grid in plot.grid))
    for name, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
        limits, source = getattr(plot, f"{name}_range"), getattr(plot, f"{name}axis")[0]
        if isinstance(getattr(plot, f"{name}_scale"), LogScale):
            axes.set(**{f"{name}scale": "log"})
            axis.set(major_formatter=_NUMBERS, minor_formatter=NullFormatter())
        elif isinstance(axis.get_major_formatter(), ScalarFormatter):
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
            axis.set_major_formatter(_NUMBERS)
        if isinstance(limits, Range1d) and limits.start != limits.end:
            axes.set(**{f"{name}lim": (limits.start, limits.end)})
        axis.set_label_text(source.axis_label or "")
        axis.set_visible(source.visible)
        axes.spines["bottom" if name == "x" else "left"].set_visible(source.visible)


def _legend(axes: Any, legend: Any, artists: dict[Any, Any]) -> None:
    entries = {
        item.label.value: artists[item.renderers[0]]
        for item in legend.items
        if hasattr(item.label, "value") and item.renderers and artists.get(item.renderers[0])
    }
    if entries:
        look = {"borderaxespad": 0.1, "columnspacing": 1.1, "handlelength": 1.4}
        axes.legend(entries.values(), entries, loc=(0, 1.01), ncols=len(entries), **look)


def _is_seen(panel: FilmPanel) -> bool:
    return bool(panel.shots) or panel.error is not None


def _own_size(panel: Panel) -> tuple[int, int] | None:
    if panel.error is not None:
        return None
    if isinstance(panel, FilmPanel):
        width, height = shown_size(panel.shots[-1].picture)
        return width, height + _LINE
    model: Any = panel.box.children[0]
    return (model.frame_width, model.frame_height + _LINE) if "picture" in model.tags else None


def _least_height(panel: Panel) -> int:
    model: Any = panel.box.children[0]
    return int(panel.box.min_height or model.height or HEIGHT)


def _arrange(panels: Sequence[Panel], width: int, top: float) -> list[Place]:
    """Wrap panels into rows as the page does: pictures keep their size, and plots fill the rest."""
    rows: list[list[tuple[int, int] | None]] = []
    room = 0
    for size in map(_own_size, panels):
        need = size[0] if size else _LEAST_WIDTH
        if need > room:
            rows.append([])
            room = width
        rows[-1].append(size)
        room -= need + _GAP
    places: list[Place] = []
    for row in rows:
        spare = width - _GAP * (len(row) - 1) - sum(size[0] for size in row if size)
        heights = [_least_height(panel) for panel in panels[len(places) :][: len(row)]]
        height, left = max(s[1] if s else h for s, h in zip(row, heights, strict=True)), 0.0
        for size in row:
            places.append((left, top, size[0] if size else spare / row.count(None), height))
            left += places[-1][2] + _GAP
        top += height + _GAP
    return places
