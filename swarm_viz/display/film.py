"""Moving pictures: packed in the kernel, played by the browser at its own even pace."""

import base64
import html
import io
import zlib
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

import holoviews as hv
import numpy as np
from bokeh.models import ColumnDataSource, CustomJS, Div
from PIL import Image

from swarm_viz.core.states import Array
from swarm_viz.display.panel import Panel
from swarm_viz.display.style import FONT, INK, shown_size

PICTURES_PER_SECOND = 20
_MAX_WAITING = 3 * PICTURES_PER_SECOND


class Shot(NamedTuple):
    """A `(height, width, 3)` picture, and the words under it."""

    picture: Array
    caption: str = ""


def script(name: str) -> str:
    """Return one of this package's JavaScript files."""
    return (files("swarm_viz.display") / name).read_text("utf-8")


def png_bytes(pictures: Sequence[Array]) -> bytes:
    """Return a PNG of one picture, or an animated one that plays several once."""
    first, *rest = (Image.fromarray(picture) for picture in pictures)
    file = io.BytesIO()
    motion = {"save_all": True, "append_images": rest, "loop": 1} if rest else {}
    first.save(file, "PNG", duration=1000 / PICTURES_PER_SECOND, compress_level=3, **motion)
    return file.getvalue()


def png_url(png: bytes) -> str:
    """Return a PNG as a `data:` address."""
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def pack(pictures: Iterable[Array], level: int = 1) -> str:
    """Return equally large pictures as player.js reads them.

    Each is stored as its difference from the one before, which is mostly zeros.
    """
    packer, parts, before = zlib.compressobj(level), [], np.zeros(3, np.uint8)
    for picture in pictures:
        parts.append(packer.compress((picture ^ before).tobytes()))
        before = picture
    return base64.b64encode(b"".join([*parts, packer.flush()])).decode()


def screen_markup(shot: Shot, png: bytes | None = None) -> str:
    """Return HTML that shows a shot, with a canvas over it for scripts to paint on."""
    (width, _), (rows, columns) = shown_size(shot.picture), shot.picture.shape[:2]
    crisp = "image-rendering:pixelated;" if width >= columns else ""
    look = f"width:100%;display:block;border-radius:6px;{crisp}"
    return (
        f'<div style="position:relative;width:{width}px;max-width:100%">'
        f'<img alt="The game" style="{look}" src="{png_url(png or png_bytes([shot.picture]))}">'
        f'<canvas width="{columns}" height="{rows}" style="{look}position:absolute;top:0"></canvas>'
        f'<div class="caption" style="font:12px/22px {FONT};color:{INK};height:22px;contain:strict;'
        f'font-variant-numeric:tabular-nums">{html.escape(shot.caption)}</div></div>'
    )


class FilmPanel(Panel):
    """Plays the shots that come through a pipe, in lists, with one message for many of them.

    Attributes:
        shots: Those of the last draw.
    """

    def __init__(self, pipe: hv.streams.Pipe) -> None:
        super().__init__([pipe])
        self.box.sizing_mode, self.box.styles = None, {"flex": "0 1 auto"}
        self.shots: list[Shot] = []
        self._waiting: list[Shot] = list(pipe.data or [])[-1:]
        self._screen = Div(margin=0, disable_math=True, name="screen")
        self._clips = ColumnDataSource({"clip": [], "captions": []}, syncable=False)
        call = f"play(cb_context.index.find_one(screen), clips.data, {PICTURES_PER_SECOND});"
        code = script("film.js") + call
        player = CustomJS(args={"screen": self._screen, "clips": self._clips}, code=code)
        self._clips.js_on_change("data", player)
        self._screen.js_on_change("tags", player)  # This ties the clips into the document.

    def _notice(self, **news: Any) -> None:
        self._waiting = [*self._waiting, *(news["data"] or [])][-_MAX_WAITING:]
        super()._notice()

    def _draw(self) -> None:
        self.box.children = [self._screen]
        if not self._waiting:
            return
        shape = self._waiting[-1].picture.shape
        is_new_size = not self.shots or self.shots[-1].picture.shape != shape
        self.shots, self._waiting = [s for s in self._waiting if s.picture.shape == shape], []
        if is_new_size:
            self._screen.text = screen_markup(self.shots[-1])
        else:
            pictures, captions = zip(*self.shots, strict=True)
            self._clips.data = {"clip": [pack(pictures)], "captions": [list(captions)]}

    def freeze(self) -> None:
        if self.shots:
            self._screen.text = screen_markup(self.shots[-1])
            self._clips.data = {"clip": [], "captions": []}
