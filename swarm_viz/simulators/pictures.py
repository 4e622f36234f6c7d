"""Resizing and greying pictures of bytes."""

from functools import lru_cache

import numpy as np
from PIL import Image

from swarm_viz.core.states import Array

MAX_SIDE = 4096


@lru_cache(maxsize=32)
def _taps(new: int, old: int) -> tuple[Array, Array]:
    """Return the old rows that each new row covers, and by how much, in units of `1 / new`."""
    starts = np.arange(new) * old
    rows = starts // new + np.arange(old // new + 2)[:, None]
    overlaps = np.minimum(starts + old, (rows + 1) * new) - np.maximum(starts, rows * new)
    used = (overlaps > 0).any(axis=1)
    return rows[used].clip(max=old - 1), overlaps[used].clip(0).astype(np.uint32)[..., None, None]


def _sum_rows(planes: Array, new: int) -> Array:
    """Return `new` weighted sums of rows, with rows and columns swapped."""
    rows, weights = _taps(new, len(planes))
    return np.asarray((planes[rows] * weights).sum(axis=0, dtype=planes.dtype).swapaxes(0, 1))


def resize(picture: Array, height: int, width: int) -> Array:
    """Scale `(h, w)` or `(h, w, channels)` bytes. Each new pixel is the mean of the area it covers.

    This is OpenCV's `INTER_AREA`, in whole numbers, so that every machine gives the same bytes.
    """
    area = picture.shape[0] * picture.shape[1]
    planes = np.atleast_3d(picture).astype(np.uint32 if area < MAX_SIDE**2 else np.uint64)
    means = (_sum_rows(_sum_rows(planes, height), width) + area // 2) // area
    return np.asarray(means.astype(np.uint8, order="C").reshape(height, width, *picture.shape[2:]))


def to_grey(picture: Array) -> Array:
    """Turn a picture into `(h, w)` bytes, with the weights of ALE's own grey palette (BT.601)."""
    return np.asarray(Image.fromarray(to_rgb(picture)).convert("L"))


def to_rgb(picture: Array) -> Array:
    """Turn grey, RGB or RGBA bytes into `(h, w, 3)` bytes."""
    planes = np.atleast_3d(np.asarray(picture, np.uint8))
    return np.ascontiguousarray(planes[..., :3] if planes.shape[2] >= 3 else planes[..., [0] * 3])
