"""An inclusive box."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from swarm_viz.swarm.checks import whole_number
from swarm_viz.swarm.states import Array


class Bounds:
    """An inclusive box: `low <= x <= high` in every coordinate.

    Args:
        high: The upper edge: a scalar, a list or an array.
        low: The lower edge. It may equal `high`.
        shape: The shape of a point. By default that of the edges, or `(1,)` for scalars.
        dtype: The type of a coordinate; `float64` by default.

    Examples:
        >>> Bounds(high=1, low=-1, shape=2).contains([[0, 1], [0, 2]])
        array([ True, False])
    """

    def __init__(
        self,
        high: ArrayLike,
        low: ArrayLike,
        shape: int | Sequence[int] | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.dtype = np.dtype(np.float64 if dtype is None else dtype)
        try:
            edges = np.asarray(low, dtype=float), np.asarray(high, dtype=float)
        except (TypeError, ValueError):
            raise TypeError(f"Bounds need numbers, got high={high!r}, low={low!r}.") from None
        if any(np.isnan(edge).any() for edge in edges):
            raise ValueError(
                f"Bounds need numbers, got high={high!r}, low={low!r}. Write an open side as inf."
            )
        sizes = () if shape is None else np.atleast_1d(shape)
        wanted = tuple(whole_number("Each size in shape", size, 1) for size in sizes)
        try:
            self.shape = wanted or np.broadcast_shapes(*(e.shape for e in edges)) or (1,)
            lows, highs = (np.broadcast_to(edge, self.shape) for edge in edges)
        except ValueError:
            raise ValueError(
                f"low has shape {edges[0].shape} and high {edges[1].shape}, with shape={shape}. "
                "Give them the same shape, or use scalars."
            ) from None
        if not np.all(lows <= highs):
            raise ValueError(
                f"Bounds need low <= high, got low={low!r} and high={high!r}. The first argument "
                "is high: write Bounds(high=..., low=...)."
            )
        with np.errstate(invalid="ignore"):
            self.low: Array = lows.astype(self.dtype)
            self.high: Array = highs.astype(self.dtype)
        if self.dtype.kind != "f" and not (np.all(self.low == lows) and np.all(self.high == highs)):
            raise ValueError(f"low={low!r} and high={high!r} do not fit {self.dtype}; use floats.")

    @property
    def width(self) -> Array:
        """`high - low`, as floats."""
        return np.asarray(self.high.astype(float) - self.low)

    def contains(self, points: ArrayLike) -> Array:
        """Say for each of `(n, *shape)` points, or for one point, whether it lies in the box."""
        values = np.asarray(points)
        if values.shape[-len(self.shape) :] != self.shape:
            raise ValueError(f"Expected points of shape {self.shape}, found {values.shape}.")
        inside = (values >= self.low) & (values <= self.high)
        # Naming the few strays is much faster than `all` along many short rows.
        result = np.ones(values.shape[: -len(self.shape)], bool)
        if not inside.all():
            result.flat[np.flatnonzero(~inside) // self.low.size] = False
        return result

    def clip(self, points: ArrayLike) -> Array:
        """Move each point to the nearest place in the box."""
        return np.asarray(np.clip(np.asarray(points), self.low, self.high))

    def sample(self, batch_size: int, random_state: np.random.Generator) -> Array:
        """Draw `(batch_size, *shape)` points uniformly."""
        size = (batch_size, *self.shape)
        if self.dtype.kind != "f":
            whole = self.low.astype(np.int64), self.high.astype(np.int64)
            return random_state.integers(*whole, size, endpoint=True).astype(self.dtype)
        if not (np.isfinite(self.low).all() and np.isfinite(self.high).all()):
            raise ValueError(f"Cannot draw uniformly from {self!r}; give it finite edges.")
        return random_state.uniform(self.low, self.high, size).astype(self.dtype, copy=False)

    def __repr__(self) -> str:
        return f"Bounds(high={self.high.tolist()}, low={self.low.tolist()})"
