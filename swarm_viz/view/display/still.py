"""Still pictures of plots, for saved notebooks, reports and front ends without scripts."""

import base64
import html
import io
import itertools
import re
import textwrap
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from param.parameterized import logging_level
from PIL import Image

from swarm_viz.swarm.states import Array
from swarm_viz.view.display import still_plot
from swarm_viz.view.display.film import Shot
from swarm_viz.view.display.style import HEIGHT, INK

WIDTH = 900
_GAP, _LINE, _LEAST_WIDTH = 16, 24, 340
_LETTER, _MOST_PARTS = 7.2, 24
_LOOK: Any = {
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
    **{f"boxplot.{part}props.color": INK for part in ("cap", "flier")},
    **{"boxplot.flierprops.markeredgecolor": INK, "axes.titlecolor": INK},
    **{"axes.edgecolor": INK, "axes.facecolor": "none", "axes.linewidth": 0.6, "font.size": 8.5},
    **{"axes.spines.top": False, "axes.spines.right": False, "axes.axisbelow": True},
    **{"axes.titlesize": 10, "axes.titleweight": "bold", "axes.titlelocation": "center"},
    **{"axes.titley": 1, "grid.color": INK, "grid.alpha": 0.18},
    **{"legend.frameon": False, "legend.borderaxespad": 0, "legend.borderpad": 0.2},
    **{"legend.columnspacing": 1.1, "legend.handlelength": 1.4, "legend.labelspacing": 0.3},
    **{"text.parse_math": False, "text.usetex": False, "axes.formatter.use_mathtext": False},
    **{"figure.autolayout": False, "figure.constrained_layout.use": False},
    **{"svg.fonttype": "none", "svg.hashsalt": "swarm_viz", "svg.image_inline": True},
    **{"savefig.bbox": None, "font.family": "sans-serif"},
    "font.sans-serif": ["DejaVu Sans", "Arial"],
}
_DRAWING = threading.RLock()

Place = tuple[float, float, float, float]  # Left, top, width and height, in pixels.


class _Part(NamedTuple):
    """A plot, a shot or a note. One without a width shares what is left of its row."""

    content: Any
    width: int | None
    height: int
    key: str = ""


@contextmanager
def _our_look() -> Iterator[None]:
    """Matplotlib's settings belong to the process, so threads take turns and put them back."""
    with _DRAWING, mpl.rc_context(_LOOK), warnings.catch_warnings(), logging_level("ERROR"):
        warnings.simplefilter("ignore")  # A still is drawn unasked, so it should not complain.
        yield


class Still:
    """Lines of text, and plots in rows below them, on a clear background.

    Args:
        items: HoloViews objects that are styled for Bokeh, `Shot`s, and notes as text.
        lines: A heading, and smaller lines under it.
        width: The width at which a row wraps, in pixels.

    Attributes:
        width: The width of what was drawn, in pixels.
        height: Its height.
        axes: The Matplotlib axes of each plot that was drawn.
        notes: The notes that it shows, among them why a plot could not be drawn.
    """

    def __init__(self, items: Sequence[Any], lines: Sequence[str] = (), width: int = WIDTH) -> None:
        self._text = "\n".join(lines) or "A plot"
        letters = int(width / _LETTER)
        lines = [*lines[:1], *(part for line in lines[1:] for part in textwrap.wrap(line, letters))]
        parts = [part for item in items for part in _parts_of(item)]
        places = _arrange(parts, width, top=_LINE * len(lines) + (8 if lines else 0))
        self.width = int(max([width * bool(lines), 1, *(p[0] + p[2] for p in places)]))
        self.height = int(max([_LINE * len(lines), 1, *(p[1] + p[3] for p in places)]))
        self._places: dict[Any, Place] = {}
        with _our_look():
            # Matplotlib rounds pixels down, and 4.56 * 100 is a little under 456.
            inches = (self.width / 100 + 1e-8, self.height / 100 + 1e-8)
            self._figure = Figure(inches, 100, facecolor="none")
            self._canvas: Any = FigureCanvasAgg(self._figure)
            for row, line in enumerate(lines):
                look = {"size": 9.5} if row else {"size": 12, "weight": "bold"}
                self._write(0, 4 + row * _LINE, line, **look)
            for part, place in zip(parts, places, strict=True):
                try:
                    self._paint(part, place)
                except Exception as error:  # A user's plot may hold anything.
                    self._note(place, _excuse(error))

    @property
    def axes(self) -> list[Any]:
        return list(self._places)

    def png(self, scale: float = 1.5) -> bytes:
        """Return it as a PNG with `scale` pixels to each pixel of the page."""
        with _our_look():
            self._figure.set_dpi(100 * scale)
            try:
                self._canvas.draw()
            except Exception:
                self._drop_broken_plots()
                self._canvas.draw()
            picture = Image.fromarray(np.asarray(self._canvas.buffer_rgba()))
        file = io.BytesIO()
        picture.save(file, "PNG", compress_level=4)
        return file.getvalue()

    def svg(self) -> str:
        """Return it as an `<svg>` element, whose text is text."""
        with _our_look():
            try:
                markup = self._svg()
            except Exception:
                self._drop_broken_plots()
                markup = self._svg()
        markup = re.sub(r">\s*\n\s*<", "><", markup[markup.index("<svg") :])
        size = f'width="{self.width}" height="{self.height}"'
        return re.sub(r'width="[\d.]+pt" height="[\d.]+pt"', size, markup, count=1)

    def shares(self, places: Array) -> Array:
        """Return where `(n, 2)` points of the first plot lie, as shares from the top left."""
        to_picture = self.axes[0].transData + self._figure.transFigure.inverted()
        return np.asarray(to_picture.transform(places) * [1, -1] + [0, 1])

    def bundle(self) -> dict[str, str]:
        """Return it as a notebook's output, in forms that any viewer shows."""
        png = base64.b64encode(self.png()).decode()
        markup = (
            f'<div style="width:100%"><img src="data:image/png;base64,{png}" '
            f'alt="{html.escape(self._text)}" width="{self.width}" '
            'style="max-width:100%;height:auto"></div>'
        )
        return {"text/html": markup, "image/png": png, "text/plain": self._text}

    def _svg(self) -> str:
        file = io.StringIO()
        nothing = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        self._figure.savefig(file, format="svg", dpi=100, facecolor="none", metadata=nothing)
        return file.getvalue()

    def _drop_broken_plots(self) -> None:
        """Matplotlib finds some faults only when it paints."""
        for axes, place in list(self._places.items()):
            try:
                axes.draw(self._canvas.get_renderer())
            except Exception as error:
                axes.remove()
                del self._places[axes]
                self._note(place, _excuse(error))

    def _write(self, x: float, y: float, text: str, **look: Any) -> None:
        self._figure.text(x / self.width, 1 - y / self.height, text, va="top", **look)

    def _note(self, place: Place, text: str) -> None:
        letters, rows = max(int(place[2] / 7.5), 12), max(int(place[3] / 16), 1)
        self._write(
            place[0] + 8, place[1] + 8, textwrap.fill(text, letters, max_lines=rows), gid="note"
        )

    def _add_axes(self, x: float, y: float, width: float, height: float) -> Any:
        left, bottom = x / self.width, 1 - (y + height) / self.height
        return self._figure.add_axes((left, bottom, width / self.width, height / self.height))

    def _paint(self, part: _Part, place: Place) -> None:
        if isinstance(part.content, str):
            self._note(place, part.content)
        elif isinstance(part.content, Shot):
            picture, size = part.content.flattened(), part.content.size
            axes = self._add_axes(*place[:2], *size)
            axes.imshow(picture, interpolation="auto" if size[1] <= len(picture) else "nearest")
            axes.set_axis_off()
            self._write(place[0], place[1] + size[1] + 6, part.content.caption)
        else:
            try:
                self._plot(part, place, styled=True)
            except Exception:  # Matplotlib may refuse a value that Bokeh takes.
                self._plot(part, place, styled=False)

    def _plot(self, part: _Part, place: Place, styled: bool) -> None:
        x, y, width, height = place
        box = Bbox.from_bounds(x, self.height - y - height, width, height)
        axes = self._add_axes(*place)
        try:
            still_plot.draw(part.content, part.key, axes, box, styled)
        except Exception:
            axes.remove()
            raise
        self._places[axes] = place


def _excuse(error: Exception) -> str:
    return f"This plot has no still picture. {type(error).__name__}: {str(error)[:600]}"


def _parts_of(item: Any) -> list[_Part]:
    if isinstance(item, str):
        return [_Part(item, None, 5 * _LINE)]
    try:
        if isinstance(item, Shot):
            width, height = item.size
            return [_Part(item, width, height + _LINE)]
        plots = list(itertools.islice(still_plot.parts_of(item), _MOST_PARTS + 1))
        parts = [_sized(plot, key) for plot, key in plots[:_MOST_PARTS]]
    except Exception as error:  # A DynamicMap runs the user's code.
        return _parts_of(_excuse(error))
    if len(plots) > _MOST_PARTS:
        parts += _parts_of(f"A still picture shows only the first {_MOST_PARTS} plots of a layout.")
    return parts


def _sized(plot: Any, key: str) -> _Part:
    if picture := still_plot.picture_size(plot):
        return _Part(plot, picture[0], picture[1] + _LINE, key)
    return _Part(plot, None, still_plot.option_of(plot, "height") or HEIGHT, key)


def _arrange(parts: Sequence[_Part], width: int, top: float) -> list[Place]:
    """Wrap parts into rows as the page does: pictures keep their size, and plots fill the rest."""
    if len(parts) > 1 and (stage := _staged(parts[0], parts[1:3], width, top)):
        return [*stage, *_arrange(parts[3:], width, top + stage[0][3] + _GAP)]
    rows: list[list[_Part]] = []
    room = 0
    for part in parts:
        need = part.width or _LEAST_WIDTH
        if need > room:
            rows.append([])
            room = width
        rows[-1].append(part)
        room -= need + _GAP
    places: list[Place] = []
    for row in rows:
        spare = width - _GAP * (len(row) - 1) - sum(part.width or 0 for part in row)
        sharers = sum(part.width is None for part in row)
        height, left = max(part.height for part in row), 0.0
        for part in row:
            places.append((left, top, part.width or spare / sharers, height))
            left += places[-1][2] + _GAP
        top += height + _GAP
    return places


def _staged(first: _Part, beside: Sequence[_Part], width: int, top: float) -> list[Place]:
    """Stack plots beside a large picture of futures. Return no places for any other parts."""
    left = (first.width or 0) + _GAP
    has_marks = isinstance(first.content, Shot) and first.content.marks is not None
    if not has_marks or width - left < _LEAST_WIDTH or any(part.width for part in beside):
        return []
    height = max(first.height, 250 * len(beside))
    each = (height + _GAP) / len(beside)
    stack = [(left, top + row * each, width - left, each - _GAP) for row in range(len(beside))]
    return [(0, top, left - _GAP, height), *stack]
