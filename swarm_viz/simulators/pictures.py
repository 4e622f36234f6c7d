"""Resizing and greying pictures of bytes."""

from functools import lru_cache

import numpy as np

from swarm_viz.core.states import Array

MAX_SIDE = 4096
_LUMA = np.array([0.2989, 0.5870, 0.1140])  # ITU-R BT.601, as in ALE's own grey palette.
_LARGEST_EXACT_FLOAT32 = 2**24


@lru_cache(maxsize=32)
def _overlaps(new: int, old: int, dtype: type) -> Array:
    """Return how much of each old pixel lies in each new one, as `(new, old)` whole numbers."""
    new_edges, old_edges = np.arange(new + 1)[:, None] * old, np.arange(old + 1) * new
    overlap = np.minimum(new_edges[1:], old_edges[1:]) - np.maximum(new_edges[:-1], old_edges[:-1])
    return np.asarray(overlap.clip(0), dtype)


def resize(picture: Array, height: int, width: int) -> Array:
    """Scale `(h, w)` or `(h, w, channels)` bytes. Each new pixel is the mean of the area it covers.

    The sums are whole numbers that the floats hold exactly, so every machine gives the same bytes.
    """
    old_height, old_width = picture.shape[:2]
    area = old_height * old_width
    dtype = np.float32 if 255 * area < _LARGEST_EXACT_FLOAT32 else np.float64
    planes = np.ascontiguousarray(np.moveaxis(np.atleast_3d(picture), 2, 0), dtype)
    sums = _overlaps(height, old_height, dtype) @ planes @ _overlaps(width, old_width, dtype).T
    scaled = np.moveaxis(np.rint(sums / area), 0, 2).astype(np.uint8, order="C")
    return np.asarray(scaled.reshape(height, width, *picture.shape[2:]))


def to_grey(picture: Array) -> Array:
    """Turn `(h, w, 3)` bytes into `(h, w)` bytes."""
    return np.asarray(np.rint(picture @ _LUMA), np.uint8)


def to_rgb(picture: Array) -> Array:
    """Turn grey, RGB or RGBA bytes into `(h, w, 3)` bytes."""
    planes = np.atleast_3d(np.asarray(picture, np.uint8))
    return np.ascontiguousarray(planes[..., :3] if planes.shape[2] >= 3 else planes[..., [0] * 3])
