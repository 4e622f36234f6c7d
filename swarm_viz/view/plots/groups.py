"""What the plots of a comparison share: a look for each group, and a legend that covers nothing."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import holoviews as hv
from matplotlib.lines import Line2D

from swarm_viz.view.display.matplotlib_options import SharedHook
from swarm_viz.view.display.sketch import Sketch
from swarm_viz.view.display.style import HEIGHT, INK, PALETTE, PLOT_WIDTH
from swarm_viz.view.plots.sources import Plot

Look = tuple[str, str]

_COLORS = [*PALETTE[:4], PALETTE[5], INK, PALETTE[4]]  # The two blues stay apart.
_DASHES = ("solid", "dashed", "dotted")
_LETTERS_A_LINE = 44


def looks_of(labels: Iterable[str]) -> dict[str, Look]:
    """Return a colour and a dash for each group."""
    looks = cycle([(color, dash) for dash in _DASHES for color in _COLORS])
    return dict(zip(dict.fromkeys(labels), looks, strict=False))


def wrapped(label: str) -> str:
    """Return a long label on several lines, which end at a space or an opening bracket."""
    lines = [""]
    for word in re.split(r"(?<=[ (])", label):
        if lines[-1] and len(lines[-1] + word.rstrip()) > _LETTERS_A_LINE:
            lines.append("")
        lines[-1] += word
    return "\n".join(line.rstrip() for line in lines)


def literal(text: str) -> str:
    """Return a text that Matplotlib does not read as mathematics."""
    return text.replace("$", r"\$")


def is_crowded(labels: Sequence[str]) -> bool:
    """Whether a legend is too large to stand among its lines."""
    return len(labels) > 4 or max(map(len, labels)) > 20


def banded_lines(
    bands: Sequence[hv.Area],
    lines: Sequence[hv.Curve],
    looks: dict[str, Look],
    frame: dict[str, Any],
) -> Plot:
    """Overlay each group's band and its labelled line."""
    labels = [line.label for line in lines]
    opacity = 0.18 if len(labels) <= 4 else 0.09  # Many bands would hide the lines.
    styles: list[dict[str, Any]] = [
        {"color": looks[label][0], "fill_alpha": opacity, "line_alpha": 0} for label in labels
    ]
    for color, dash in (looks[label] for label in labels):
        styles.append({"color": color, "line_dash": dash, "line_width": 2, "tools": ["hover"]})
    if not is_crowded(list(looks)):
        return Sketch(list, styles, frame)([*bands, *lines])
    # On a page the legend lies above the axes, and takes its rows from the figure's height.
    per_row = max(PLOT_WIDTH // (7 * max(map(len, labels)) + 50), 1)
    height = HEIGHT + 22 * math.ceil(len(labels) / per_row)
    plot = Sketch(list, styles, frame | {"height": height})([*bands, *lines])
    hooks = plot.opts.get("plot", "matplotlib").kwargs["hooks"]
    legend = LegendBeside(tuple(looks.items()))
    return plot.opts(hooks=[*hooks, legend], aspect=1.5, backend="matplotlib")


@dataclass(frozen=True)
class LegendBeside(SharedHook):
    """Gives a Matplotlib figure one legend of all groups, to the right of its first row."""

    looks: tuple[tuple[str, Look], ...]

    def __call__(self, plot: Any, _element: Any) -> None:
        axes = plot.handles["axis"]
        if (legend := axes.get_legend()) is not None:
            legend.remove()
        place = axes.get_subplotspec()
        if plot.show_legend and (place is None or (place.is_first_row() and place.is_last_col())):
            keys = [Line2D([], [], color=color, ls=dash) for _, (color, dash) in self.looks]
            labels = [literal(wrapped(label)) for label, _ in self.looks]
            axes.legend(
                keys,
                labels,
                loc="upper left",
                bbox_to_anchor=(1.02, 1),
                frameon=False,
                borderaxespad=0,
            )
