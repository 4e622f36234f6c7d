"""Moving pictures: packed in the kernel, played by the browser at its own even pace."""

import base64
import html
import io
import zlib
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from swarm_viz.swarm.states import Array
from swarm_viz.view.display.marks import pack_marks, painted
from swarm_viz.view.display.style import FONT, INK, shown_size

PICTURES_PER_SECOND = 20
_STAGE = (500, 640)
_STROKE = (
    '<span style="display:inline-block;width:22px;margin:0 5px 3px 0;border-radius:2px;{}"></span>'
)
_KEY = (
    f'<div style="display:flex;flex-wrap:wrap;gap:0 16px;font:14px/20px {FONT};color:{INK}">'
    f"<span>{_STROKE.format('height:4px;background:#f5ab14')}chosen line</span>"
    f"<span>{_STROKE.format('height:3px;background:linear-gradient(90deg,#1fc6f0,#b955f0)')}"
    'lines tried, soon to late</span><span><b style="color:#ee3333">&#x2715;</b> died</span></div>'
)


class Shot(NamedTuple):
    """A picture, and what goes with it.

    Attributes:
        picture: `(height, width, 3)` bytes.
        caption: The words under it.
        marks: The lines and dots over it, if it shows futures.
        cursor: Its moment, for cursors on plots: the `frames` that the search had spent, the
            `score`, and the `episode_frames`.
    """

    picture: Array
    caption: str = ""
    marks: Array | None = None
    cursor: dict[str, float] | None = None

    @property
    def size(self) -> tuple[int, int]:
        """Its width and height in a still picture or a video."""
        if self.marks is None:
            return shown_size(self.picture)
        height, width = self.picture.shape[:2]
        scale = min(_STAGE[0] / width, _STAGE[1] / height)
        scale = int(scale) if scale >= 2 else min(scale, 1.5)
        return round(width * scale), round(height * scale)

    def flattened(self) -> Array:
        """Return the picture with its marks on it."""
        return self.picture if self.marks is None else painted(self.picture, self.marks, *self.size)


def clip_of(shots: Sequence[Shot], level: int = 1, nodes: Array | None = None) -> dict[str, Any]:
    """Return equally large shots as player.js takes them. `pack_marks` explains `nodes`."""
    groups = [shot.marks for shot in shots if shot.marks is not None]
    return {
        "pictures": pack((shot.picture for shot in shots), level),
        "marks": pack_marks(groups, nodes) if groups else None,
        "captions": [shot.caption for shot in shots],
        "cursors": [shot.cursor for shot in shots],
    }


def script(name: str) -> str:
    """Return one of this package's JavaScript files."""
    return (files("swarm_viz.view.display") / name).read_text("utf-8")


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
    """Return equally large pictures as a clip that player.js plays. Nothing is lost.

    Each is stored as a bit per pixel, which says whether it differs from the picture before, and
    then the colours of those that do. Black comes before the first.
    """
    packer, parts, before = zlib.compressobj(level), [], np.zeros(3, np.uint8)
    for picture in pictures:
        differs = picture != before
        changed = differs[..., 0] | differs[..., 1] | differs[..., 2]  # Far faster than `any`.
        colours = picture.reshape(-1, 3).take(np.flatnonzero(changed), axis=0)
        parts.append(packer.compress(np.packbits(changed).tobytes() + colours.tobytes()))
        before = picture
    return base64.b64encode(b"".join([*parts, packer.flush()])).decode()


def screen_markup(shot: Shot, png: bytes | None = None) -> str:
    """Return HTML that shows a shot, with canvases over it for scripts to paint on.

    A shot with marks fills the width of its box.
    """
    (width, _), (rows, columns) = shot.size, shot.picture.shape[:2]
    crisp = "image-rendering:pixelated;" if width > columns else ""
    look = "width:100%;display:block;border-radius:6px;"
    above = f"{look}position:absolute;top:0;"
    room, overlay, key = f"width:{width}px", "", ""
    if shot.marks is not None:
        room, key = "width:100%", _KEY
        overlay = f'<canvas class="marks" style="{above}aspect-ratio:{columns}/{rows}"></canvas>'
    return (
        f'<div class="screen" style="position:relative;{room};max-width:100%"><img alt="The game" '
        f'style="{look}{crisp}" src="{png_url(png or png_bytes([shot.picture]))}">'
        f'<canvas width="{columns}" height="{rows}" style="{above}{crisp}"></canvas>{overlay}'
        f'<div class="caption" style="font:600 16px/30px {FONT};height:30px;contain:strict;'
        f'font-variant-numeric:tabular-nums">{html.escape(shot.caption)}</div>{key}</div>'
    )
