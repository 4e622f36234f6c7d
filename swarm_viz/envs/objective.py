"""Calling a user's objective safely, and reading the box that comes with it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from swarm_viz.core.bounds import Bounds
from swarm_viz.core.checks import describe, flag
from swarm_viz.core.states import Array

MAX_TRIAL_FRAMES = 4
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
        batched: Whether it takes all points at once. None finds out at the first call.
        name: What messages call it.

    Attributes:
        trial_frames: The evaluations that finding out took, at most `MAX_TRIAL_FRAMES`.
    """

    def __init__(
        self, function: Callable[[Array], Any], batched: bool | None, name: str | None = None
    ) -> None:
        if not callable(function):
            raise TypeError(f"{name or 'The objective'} must be a function, got {function!r}.")
        self.function, self.name = function, name or describe(function)
        self.batched = None if batched is None else flag("batched", batched)
        self.trial_frames = 0

    def __call__(self, points: Array) -> Array:
        """Return the `(n,)` values of `(n, ...)` points, which the function may overwrite."""
        if len(points) == 0:
            return np.zeros(0)
        if self.batched is None:
            return self._detect(points)
        return self._all_at_once(points) if self.batched else self._one_by_one(points)

    def _detect(self, points: Array) -> Array:
        """Return the points' values, and set `batched` and `trial_frames` by trying."""
        # With as many points as coordinates, x[0] + x[1] would pass for a batch of values.
        few = 3 if points.shape[1] == 2 else 2
        self.trial_frames = 0
        if len(points) < few:
            return self._either(points)
        try:
            self.trial_frames = 1
            values = self._all_at_once(points[:few].copy())
        except Exception as error:
            return self._either(points, batch_error=error)
        # x @ w + (x**2).sum() gives a value for each row too, but one that depends on the others.
        with suppress(Exception):
            alone = self._all_at_once(points[:1].copy())
            self.batched = np.allclose(alone, values[0], rtol=1e-5, atol=0, equal_nan=True)
        if self.batched:
            return np.concatenate([values, self(points[few:])])
        self.trial_frames = few + 1
        return self._either(points)

    def _either(self, points: Array, batch_error: Exception | None = None) -> Array:
        """Evaluate one point at a time if the function can, and else the batch."""
        try:
            first = self._one_by_one(points[:1].copy())
        except Exception:
            if batch_error is None:
                self.batched = True
                return self(points)
            if isinstance(batch_error, _SHAPE_ERRORS):
                raise  # Its traceback shows both attempts.
            raise batch_error from None
        self.batched = False
        return np.concatenate([first, self(points[1:])])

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
