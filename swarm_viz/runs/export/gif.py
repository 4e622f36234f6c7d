"""Writing a GIF picture by picture. Pillow's own `save_all` would hold them all in memory."""

import struct
from collections.abc import Iterable
from typing import IO

import numpy as np
from PIL import GifImagePlugin, Image

from swarm_viz.runs.export.footage import enlarged, packed
from swarm_viz.swarm.states import Array

MAX_FPS = 50  # Browsers slow anything faster down to 10.
_LOOP_FOR_EVER = b"!\xff\x0bNETSCAPE2.0\x03\x01\x00\x00\x00"
_MAX_COLOURS = 255  # One more index stands for "unchanged".
_KEEP_PICTURE = 1
_LAST_PAUSE = 150  # Hundredths of a second in which to read the final score.


def write_gif(file: IO[bytes], pictures: Iterable[Array], fps: float, scale: int) -> None:
    """Write pictures as a looping GIF. Each holds only the pixels that changed."""
    patch: tuple[Image.Image, tuple[int, int]] | None = None
    before = None
    shown_at = 0
    now = 0
    for tick, picture in enumerate(pictures):
        colours = packed(picture)
        now = round(tick * 100 / fps)
        if before is None:
            height, width = colours.shape
            file.write(b"GIF89a" + struct.pack("<HH3x", width * scale, height * scale))
            file.write(_LOOP_FOR_EVER)
        # A delay is 16 bits long, so a still picture is drawn again in time.
        redraw = before is None or now - shown_at > 60_000
        changed = np.ones(colours.shape, bool) if redraw else colours != before
        if changed.any():
            if patch is not None:
                _write_patch(file, *patch, now - shown_at)
            patch = _patch(colours, changed, scale)
            before = colours
            shown_at = now
    if patch is not None:
        _write_patch(file, *patch, now - shown_at + _LAST_PAUSE)
    file.write(b";")


def _patch(colours: Array, changed: Array, scale: int) -> tuple[Image.Image, tuple[int, int]]:
    """Return the smallest image that covers the changed pixels, and its place."""
    rows = np.flatnonzero(changed.any(axis=1))
    columns = np.flatnonzero(changed.any(axis=0))
    box = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
    pixels = colours[changed].astype("<u4")
    distinct = np.unique(pixels)
    if len(distinct) <= _MAX_COLOURS:
        palette = _as_rgb(distinct).tobytes()
        indices = np.searchsorted(distinct, pixels)
    else:
        strip = Image.fromarray(_as_rgb(pixels)[None])
        reduced = strip.quantize(_MAX_COLOURS, Image.Quantize.FASTOCTREE)
        palette = bytes(reduced.getpalette() or [])[: 3 * _MAX_COLOURS]
        indices = np.asarray(reduced)[0]
    canvas = np.zeros(changed[box].shape, np.uint8)
    canvas[changed[box]] = indices + 1
    image = Image.fromarray(enlarged(canvas, scale))
    image.putpalette(bytes(3) + palette)
    return image, (int(columns[0]) * scale, int(rows[0]) * scale)


def _as_rgb(pixels: Array) -> Array:
    return np.ascontiguousarray(pixels.view(np.uint8).reshape(-1, 4)[:, :3])


def _write_patch(file: IO[bytes], image: Image.Image, place: tuple[int, int], delay: int) -> None:
    options = {"transparency": 0, "disposal": _KEEP_PICTURE, "include_color_table": True}
    blocks = GifImagePlugin.getdata(image, place, duration=10 * delay, **options)
    file.writelines(blocks)
    blocks.clear()  # Pillow keeps the list until the garbage collector runs.
