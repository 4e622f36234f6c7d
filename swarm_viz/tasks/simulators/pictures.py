"""Resizing and greying pictures of bytes."""

from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image

from swarm_viz.swarm.states import Array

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


def to_rgb(picture: Any) -> Array:
    """Return grey, RGB or RGBA values, in bytes or from 0 to 1, as `(height, width, 3)` bytes."""
    array = np.asarray(picture)
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.shape[2] not in (1, 3, 4) or array.size == 0:
        raise ValueError(f"A frame needs the shape (height, width[, 3]), got {np.shape(picture)}.")
    if array.dtype != np.uint8:
        scale = 255 if array.dtype.kind in "fb" and np.nanmax(array) <= 1 else 1
        array = np.nan_to_num(array * scale).clip(0, 255).astype(np.uint8)
    # Always a copy, as a simulator may draw over its last picture.
    return array.repeat(3, axis=2) if array.shape[2] == 1 else array[..., :3].copy()
