"""Moving pictures: packed in the kernel, played by the browser at its own even pace."""

import base64
import html
import io
import zlib
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from PIL import Image

from swarm_viz.core.states import Array
from swarm_viz.display.style import FONT, INK, shown_size

PICTURES_PER_SECOND = 20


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
