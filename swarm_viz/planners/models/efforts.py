"""Continuous actions on one scale, whatever their box."""

import numpy as np
from gymnasium import spaces

from swarm_viz.swarm.states import Array


def finite_edges(low: Array, high: Array) -> tuple[Array, Array]:
    """Return a box's edges as floats. An open side lies 2 from the other side."""
    low = low.astype(float)
    high = high.astype(float)
    has_high = np.isfinite(high)
    low_if_open = np.where(has_high, high - 2, -1)
    low = np.where(np.isfinite(low), low, low_if_open)
    high = np.where(has_high, high, low + 2)
    return low, high


class EffortScale:
    """Turns efforts into the actions of a box: -1 is its low edge, and 1 its high edge."""

    def __init__(self, space: spaces.Box) -> None:
        self._low, self._high = finite_edges(space.low, space.high)
        self._dtype = np.dtype(space.dtype)

    def actions(self, efforts: Array) -> Array:
        """Return the actions for `(n, size)` efforts, in the precision that the box takes."""
        shares = (efforts.clip(-1, 1).reshape(-1, *self._low.shape) + 1) / 2
        actions = self._low * (1 - shares) + self._high * shares
        if self._dtype.kind != "f":
            return np.asarray(np.rint(actions), np.int64)
        return np.asarray(actions.astype(self._dtype), np.float64)
