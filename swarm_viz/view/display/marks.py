"""Lines and dots over a picture. marks.js paints them on a page, and `painted` in Python."""

import base64
import zlib
from collections.abc import Iterable
from enum import IntEnum
from functools import cache

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from swarm_viz.swarm.states import Array


class Role(IntEnum):
    """What a mark stands for. The first four are lines. marks.js has the same numbers."""

    TRIED = 0
    EDGE = 1  # Under another mark, to set it off from the scene.
    CHOSEN = 2
    LINK = 3
    WALKER = 4
    DEATH = 5
    RING = 6
    VEIL = 7


# Places are shares of the picture's sides. Sizes are pixels where its longer side has `SIDE`.
MARK = np.dtype(
    [
        *((name, np.float64) for name in ("x", "y", "x1", "y1", "size")),
        *(("role", np.int16), ("color", np.uint32), ("node", np.int64)),
    ]
)
SIDE = 600
NO_MARKS = np.zeros(0, MARK)
_STEPS = 4096
_AS_BEFORE = -1  # In place of a count.


def marks(role: Role, starts: Array, ends: Array | None = None, **look: Array | float) -> Array:
    """Return a mark for each of `(n, 2)` places, with its `size`, `color` and tree `node`."""
    made = np.zeros(len(starts), MARK)
    made["x"], made["y"] = starts.T
    made["x1"], made["y1"] = (starts if ends is None else ends).T
    for name, values in {"role": role, "node": -1, **look}.items():
        made[name] = values
    return made


def joined(*groups: Array) -> Array:
    """Return several groups of marks as one. NumPy would spend longer on comparing their types."""
    return np.frombuffer(bytearray(b"".join(group.tobytes() for group in groups)), MARK)


@cache
def rgba(color: str, opacity: float = 1.0) -> int:
    """Return a colour as the number 0xRRGGBBAA."""
    return int.from_bytes(bytes([*ImageColor.getrgb(color)[:3], round(255 * opacity)]))


def pack_marks(groups: Iterable[Array], nodes: Array | None = None) -> str:
    """Return the marks of a clip's pictures, as marks.js reads them.

    Args:
        groups: Those of each picture.
        nodes: The rising ids of the nodes that can be clicked. A mark names its index there.
    """
    parts, before = [], None
    for group in groups:
        if group is before:
            parts.append(np.array([_AS_BEFORE]))
            continue
        before = group
        rows = np.empty((len(group), 9))
        for column, name in enumerate(("x", "y", "x1", "y1")):
            rows[:, column] = group[name].clip(-4, 4) * _STEPS
        rows[:, 4], rows[:, 5] = 16 * group["size"], group["role"]
        rows[:, 6], rows[:, 7] = group["color"] >> 16, group["color"] & 0xFFFF
        rows[:, 8] = -1
        if nodes is not None:
            rows[:, 8] = np.where(
                np.isin(group["node"], nodes), nodes.searchsorted(group["node"]), -1
            )
        parts += [np.array([len(group)]), rows.T.ravel().astype(np.int32)]
    words = np.concatenate(parts).astype("<i2")
    return base64.b64encode(zlib.compress(words.tobytes(), 1)).decode()


def painted(picture: Array, group: Array, width: int, height: int) -> Array:
    """Return a picture at another size, with marks on it."""
    how = Image.Resampling.NEAREST if width > picture.shape[1] else Image.Resampling.BICUBIC
    # Pillow's lines have hard edges, so they are drawn twice as large.
    sheet = Image.fromarray(picture).resize((2 * width, 2 * height), how)
    pen, unit = ImageDraw.Draw(sheet, "RGBA"), 2 * max(width, height, 0.7 * SIDE) / SIDE
    for x, y, x1, y1, size, role, color, _ in group.tolist():
        x, y, x1, y1 = x * sheet.width, y * sheet.height, x1 * sheet.width, y1 * sheet.height
        ink, reach = tuple(color.to_bytes(4)), size * unit / 2
        box = (x1 - reach, y1 - reach, x1 + reach, y1 + reach)
        if role == Role.VEIL:
            pen.rectangle((0, 0, *sheet.size), ink)
        elif role == Role.RING:
            pen.ellipse(box, outline=ink, width=round(2.2 * unit))
        elif role == Role.DEATH:
            for ends in (box, (box[0], box[3], box[2], box[1])):
                pen.line(ends, ink, round(0.55 * reach))
        else:
            pen.line((x, y, x1, y1), ink, round(2 * reach))
            if (x, y) == (x1, y1) or ink[3] == 255:
                pen.ellipse(box, ink)
    return np.asarray(sheet.reduce(2))
