"""Observations of any kind and size, as rows of at most a few hundred numbers."""

import math

import numpy as np

from swarm_viz.swarm.states import Array

_GOLDEN_FRACTION = 0.618  # Its multiples spread evenly between whole numbers.


def as_rows(array: Array) -> Array:
    """Return `(n, ...)` values as `(n, k)`, also if there are no rows."""
    return array.reshape(len(array), math.prod(array.shape[1:]))


def finite_or_zero(values: Array) -> Array:
    """Return the values with 0 for NaN and infinity. `np.nan_to_num` takes far longer."""
    return np.where(np.isfinite(values), values, 0)


def features_of(observs: Array, max_features: int) -> Array:
    """Return `(n, at most max_features)` bytes or floats. Larger inputs are summed in blocks."""
    flat = as_rows(observs)
    are_bytes = flat.dtype == np.uint8
    if not are_bytes:
        flat = finite_or_zero(flat.astype(float))
    width = flat.shape[1]
    if width <= max_features:
        return flat
    if not are_bytes:
        # Without weights, a one-hot block would have the same sum wherever its 1 is.
        flat = flat * (1 + np.arange(width) * _GOLDEN_FRACTION % 1)
    block_starts = np.linspace(0, width, max_features, endpoint=False).astype(int)
    return np.add.reduceat(flat, block_starts, axis=1, dtype=flat.dtype)
