"""Calling a user's objective safely, and reading the box that comes with it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from swarm_viz.core.bounds import Bounds
from swarm_viz.core.checks import describe, flag
from swarm_viz.core.states import Array

# What a function raises when it is handed an array with an axis too many or too few.
_SHAPE_ERRORS = (IndexError, TypeError, ValueError)


def as_bounds(source: Any) -> Bounds:
    """Return the finite box for Bounds, `(low, high)` pairs, SciPy's Bounds or a Gymnasium Box."""
    if isinstance(source, Bounds):
        bounds = source
    elif hasattr(source, "lb") and hasattr(source, "ub"):
        bounds = Bounds(high=source.ub, low=source.lb)
    elif hasattr(source, "low") and hasattr(source, "high"):
        bounds = Bounds(high=source.high, low=source.low, dtype=getattr(source, "dtype", None))
    else:
        bounds = _from_pairs(source)
    with np.errstate(all="ignore"):
        if not np.isfinite(bounds.high.astype(float) - bounds.low).all():
            raise ValueError(f"A function needs a box of finite width to search, got {bounds!r}.")
    return bounds


def _from_pairs(source: Any) -> Bounds:
    try:
        pairs = np.atleast_2d(np.array(list(source), dtype=float))
    except (TypeError, ValueError):
        pairs = np.zeros((0, 0))
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise TypeError(
            "bounds must be Bounds(high=..., low=...) or one (low, high) pair per coordinate, "
            f"like [(-5, 5), (0, 1)]; got {source!r}."
        )
    for index, (low, high) in enumerate(pairs.tolist()):
        if not low <= high:
            raise ValueError(
                f"bounds[{index}] is {(low, high)}. Write each pair as (low, high): two finite "
                "numbers with low <= high."
            )
    return Bounds(high=pairs[:, 1], low=pairs[:, 0])


def as_points(name: str, source: Any, bounds: Bounds) -> Array:
    """Return one point or several, which must lie in the box, as a batch."""
    points = np.array(source, dtype=float, ndmin=1)
    if points.shape == bounds.shape:
        points = points[None]
    if points.shape[1:] != bounds.shape:
        raise ValueError(
            f"{name} must be a point or a list of points: expected shape {bounds.shape} for "
            f"each, found {np.shape(source)}."
        )
    if not (inside := bounds.contains(points)).all():
        raise ValueError(f"{name} must lie in {bounds!r}, got {points[~inside][0].tolist()}.")
    return (points if bounds.dtype.kind == "f" else np.rint(points)).astype(bounds.dtype)


class Objective:
    """A user's function, called for a batch of points whichever way it is written.

    Args:
        function: The function. It may change the points that it is given.
        batched: Whether it takes all points at once. None leaves that to `detect`.
        name: What messages call it.
    """

    def __init__(
        self, function: Callable[[Array], Any], batched: bool | None, name: str | None = None
    ) -> None:
        if not callable(function):
            raise TypeError(f"{name or 'The objective'} must be a function, got {function!r}.")
        self.function, self.name = function, name or describe(function)
        self.batched = None if batched is None else flag("batched", batched)

    def __call__(self, points: Array) -> Array:
        """Return the `(n,)` values of `(n, ...)` points, which the function may overwrite."""
        if len(points) == 0:
            return np.zeros(0)
        if self.batched is None:
            return self.detect(points)
        return self._all_at_once(points) if self.batched else self._one_by_one(points)

    def detect(self, points: Array) -> Array:
        """Return the points' values, and set `batched` by trying a few of them at once.

        For a function of one point, that trial is one call more.
        """
        # With as many points as coordinates, x[0] + x[1] would pass for a batch of values.
        few = min(len(points), 3 if points.shape[1] == 2 else 2)
        few -= few == points.shape[1] > 1
        try:
            first = self._all_at_once(points[:few].copy())
        except Exception as batch_error:
            try:
                values = self._one_by_one(points)
            except _SHAPE_ERRORS:
                if isinstance(batch_error, _SHAPE_ERRORS):
                    raise  # Its traceback shows both attempts.
                raise batch_error from None
            self.batched = False
            return values
        self.batched = True
        return np.concatenate([first, self(points[few:])])

    def _all_at_once(self, points: Array) -> Array:
        n, shape = len(points), points.shape
        values = self._numbers(self.function(points))
        if values.shape not in ((n,), (n, 1)):
            raise ValueError(
                f"{self.name} must give one value for each of the points in a batch of shape "
                f"{shape}: expected shape {(n,)}, found {values.shape}. If it takes one point at "
                "a time, pass batched=False."
            )
        return values.reshape(n)

    def _one_by_one(self, points: Array) -> Array:
        values = np.empty(len(points))
        for row, point in enumerate(points):
            value = self._numbers(self.function(point))
            if value.size != 1:
                raise ValueError(
                    f"{self.name} must give one number for a point of shape {point.shape}: "
                    f"expected shape (), found {value.shape}."
                )
            values[row] = value.item()
        return values

    def _numbers(self, result: Any) -> Array:
        if result is None or isinstance(result, str) or np.iscomplexobj(result):
            raise TypeError(f"{self.name} must return real numbers, got {result!r}.")
        # A copy, as the function may answer with a buffer that it will use again.
        return np.asarray(result, dtype=float).copy()
