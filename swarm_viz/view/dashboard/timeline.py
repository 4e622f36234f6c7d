"""The HTML that timeline.js plays: clips, cursors, controls and their data."""

import html
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np
from PIL import Image

from swarm_viz.swarm.states import Array
from swarm_viz.view.display.film import pack
from swarm_viz.view.display.still import Still
from swarm_viz.view.display.style import BLUE, ORANGE

CLIP_LENGTH = 40
FEW_COLOURS = 256
CONTROL = (
    "height:28px;border:1px solid #8886;border-radius:6px;background:#8881;color:inherit;"
    "font:inherit;cursor:pointer"
)


def with_fewer_shades(pictures: Iterable[Array]) -> Iterator[Array]:
    """Keep five bits of each colour in shaded scenes, which halves their size. Games stay exact."""
    is_shaded = False
    for picture in pictures:
        is_shaded = is_shaded or Image.fromarray(picture).getcolors(FEW_COLOURS) is None
        # The high bits fill the low ones, so that black and white stay as they are.
        yield (picture & 0b11111000) | (picture >> 5) if is_shaded else picture


def clip_markup(pictures: Iterable[Array]) -> Iterator[str]:
    """Yield the pictures of all moments, packed into elements that a page does not show."""
    coming = iter(pictures)
    for first in coming:
        clip = pack(chain([first], islice(coming, CLIP_LENGTH - 1)), level=6)
        yield f'<script type="text/plain" class="clip">{clip}</script>'


@dataclass
class Timeline:
    """The moments of a replay.

    Attributes:
        captions: The words for each moment.
        milliseconds: How long each moment lasts.
        autoplay: Whether it starts by itself.
        cursors: For each cursor and moment, the percentages from its plot's left and top.
    """

    captions: list[str]
    milliseconds: float
    autoplay: bool = False
    cursors: list[list[list[float]]] = field(default_factory=list)

    def add_cursor(self, still: Still, places: Array) -> str:
        """Return a dot that visits `(moments, 2)` points of a still's plot, if it has one.

        Put it in an element of the still's size, and keep the dots in the order of these calls.
        """
        if not (still.axes and len(places)):
            return ""
        shares = np.nan_to_num(still.shares(places)).clip(0, 1)  # JSON has no NaN.
        self.cursors.append((100 * shares).round(2).tolist())
        left, top = self.cursors[-1][-1]
        return (
            f'<div class="cursor" style="position:absolute;left:{left}%;top:{top}%;width:12px;'
            f"height:12px;margin:-6px;border-radius:50%;background:{ORANGE};"
            'box-shadow:0 0 0 2px #fff, 0 0 0 3px #0006"></div>'
        )

    def controls(
        self, paces: Mapping[str, float] | None = None, more: str = "", at: int = -1
    ) -> str:
        """Return the button and the slider. The player makes them visible.

        Args:
            paces: The entries of a speed menu: how many times faster than usual each plays.
            more: HTML to put after them.
            at: The moment at which they stand.
        """
        last, letters = len(self.captions) - 1, max(map(len, self.captions))
        options = "".join(
            f'<option value="{pace}"{" selected" * (pace == 1)}>{html.escape(label)}</option>'
            for label, pace in (paces or {}).items()
        )
        menu = f'<select aria-label="Speed" style="{CONTROL}">{options}</select>' if paces else ""
        return (
            '<div class="timeline" style="display:none;flex-wrap:wrap;gap:4px 10px;'
            f'align-items:center"><button type="button" style="width:64px;{CONTROL}">Play</button>'
            f'<input type="range" aria-label="Time" min="0" max="{last}" value="{at % (last + 1)}" '
            f'autocomplete="off" style="flex:1 1 160px;width:0;accent-color:{BLUE}">'
            f'<output style="flex:0 1 {letters}ch;padding:0;font-variant-numeric:tabular-nums">'
            f"{html.escape(self.captions[at])}</output>{menu}{more}</div>"
        )

    def data(self) -> str:
        """Return the element that holds the moments. Call it after the last `add_cursor`."""
        moments = json.dumps(vars(self) | {"clipLength": CLIP_LENGTH}, separators=(",", ":"))
        safe = moments.replace("<", "\\u003c")
        return f'<script type="application/json" class="moments">{safe}</script>'
