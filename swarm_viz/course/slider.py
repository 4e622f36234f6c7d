"""A figure with a slider. Every picture is drawn beforehand, so it needs no kernel."""

import base64
import io
from collections.abc import Iterable
from html import escape
from typing import Any

from matplotlib.figure import Figure
from PIL import Image

from swarm_viz.view.display.film import png_url
from swarm_viz.view.display.style import FONT

_SHOW_ONE = (
    "for (const [i, frame] of this.closest('figure').querySelectorAll('.sv-frame').entries()) "
    "frame.style.display = i == this.value ? 'block' : 'none'"
)


class Slider:
    """Shows one of several Matplotlib figures at a time.

    Args:
        label: What the slider changes.
        frames: A caption and a figure for each of its positions.
        start: The position that is shown first, and in viewers that run no script.
    """

    def __init__(self, label: str, frames: Iterable[tuple[str, Figure]], start: int = 0) -> None:
        self._label = label
        self._start = start
        self._frames: list[tuple[str, bytes]] = []
        for place, (caption, figure) in enumerate(frames):
            self._frames.append((caption, _png(figure)))
            if place == start:  # A viewer that shows only the picture needs the caption in it.
                figure.suptitle(caption, x=0.01, ha="left")
                self._still = _png(figure)

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, str]:
        frames = "".join(
            f'<div class="sv-frame" style="display:{"block" if place == self._start else "none"}">'
            f'<b style="font:600 15px {FONT}">{escape(caption)}</b>'
            f'<img alt="{escape(caption)}" src="{png_url(png)}" style="width:100%"></div>'
            for place, (caption, png) in enumerate(self._frames)
        )
        # Without the data attribute, JupyterLab takes the arrow keys for itself.
        html = (
            f'<figure class="sv-slider" style="margin:0;width:100%;max-width:900px">'
            f'<label style="display:flex;gap:12px;margin:6px 0;font:15px {FONT}">'
            f'{escape(self._label)}<input type="range" max="{len(self._frames) - 1}" '
            f'value="{self._start}" oninput="{_SHOW_ONE}" autocomplete="off" '
            f'data-lm-suppress-shortcuts="true" style="flex:0 1 320px"></label>{frames}</figure>'
        )
        picture = base64.b64encode(self._still).decode()
        return {"text/html": html, "image/png": picture, "text/plain": repr(self)}

    def __repr__(self) -> str:
        return f"A figure with a slider: {self._label}"


def _png(figure: Figure) -> bytes:
    drawn = io.BytesIO()
    packed = io.BytesIO()
    figure.savefig(drawn, format="png", dpi=150)
    Image.open(drawn).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(packed, "PNG")
    return packed.getvalue()
