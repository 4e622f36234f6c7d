"""Reading the box that a function is searched in, and points within it."""

from collections.abc import Set
from typing import Any

import numpy as np

from swarm_viz.swarm.states import Array
from swarm_viz.tasks.functions.bounds import Bounds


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
        if not np.isfinite(bounds.width).all():
            raise ValueError(f"A function needs a box of finite width to search, got {bounds!r}.")
    return bounds


def _from_pairs(source: Any) -> Bounds:
    try:
        rows = list(source)
        pairs = np.array(rows, dtype=float)
    except (TypeError, ValueError):
        pairs = np.zeros(0)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or isinstance(source, Set):
        raise TypeError(
            "bounds must be Bounds(high=..., low=...) or a list with a (low, high) pair per "
            f"coordinate, like [(-5, 5)] or [(-5, 5), (0, 1)]; got {source!r:.200}. A first guess "
            "goes in `x0` or `start`, and needs bounds too."
        )
    if _may_be_lows_and_highs(source, rows, pairs):
        first, second = pairs.tolist()
        raise ValueError(
            f"bounds={source!r} may mean all lows and all highs, or a pair for each coordinate. "
            f"For the first write Bounds(low={first}, high={second}), and for the second "
            f"Bounds(low={pairs[:, 0].tolist()}, high={pairs[:, 1].tolist()})."
        )
    for index, (low, high) in enumerate(pairs.tolist()):
        if not low <= high:
            raise ValueError(
                f"bounds[{index}] is {(low, high)}. Write each pair as (low, high): two finite "
                "numbers with low <= high."
            )
    return Bounds(high=pairs[:, 1], low=pairs[:, 0])


def _may_be_lows_and_highs(source: Any, rows: list[Any], pairs: Array) -> bool:
    """Whether two pairs look like the `(lows, highs)` of `curve_fit` and other libraries."""
    if len(pairs) != 2 or not (pairs[0] < pairs[1]).all() or pairs[0, 1] == pairs[1, 0]:
        return False  # That reading gives no box, or the same one.
    is_fixed = pairs[:, 0] == pairs[:, 1]
    are_tuples = all(isinstance(row, tuple) for row in rows)
    if are_tuples and not isinstance(source, tuple):  # The usual way to write pairs.
        return bool(is_fixed.all())
    if is_fixed.any():
        return True
    if isinstance(source, tuple):
        return not are_tuples
    return isinstance(source, list) and not any(isinstance(row, list | tuple) for row in rows)


def stored_bounds(source: Any) -> Bounds:
    """Like `as_bounds`, for bounds from a file, where rows are known to be `(low, high)` pairs."""
    if isinstance(source, list | tuple | np.ndarray):
        pairs = np.array(source, dtype=float, ndmin=2)
        if pairs.shape[1:] == (2,):
            source = Bounds(high=pairs[:, 1], low=pairs[:, 0])
    return as_bounds(source)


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


def with_whole_edges(bounds: Bounds, integrality: Any) -> tuple[Bounds, Array]:
    """Mark the coordinates that are whole numbers, and shrink the box to such numbers in them."""
    marks = np.asarray(False if integrality is None else integrality)
    is_flags = marks.dtype.kind in "biuf" and np.isin(marks, (0, 1)).all()
    if not is_flags or marks.shape not in ((), (1,), bounds.shape):
        raise ValueError(
            f"integrality must be True or False for all coordinates or for each, in the shape "
            f"{bounds.shape}; got {integrality!r:.80}."
        )
    whole = np.broadcast_to(marks.astype(bool) | (bounds.dtype.kind != "f"), bounds.shape)
    if bounds.dtype.kind != "f" or not whole.any():
        return bounds, whole
    low = np.where(whole, np.ceil(bounds.low), bounds.low)
    high = np.where(whole, np.floor(bounds.high), bounds.high)
    if len(empty := np.flatnonzero(low > high)):
        pair = float(bounds.low.flat[empty[0]]), float(bounds.high.flat[empty[0]])
        raise ValueError(
            f"integrality asks for a whole number in bounds[{empty[0]}], but {pair} holds none. "
            "Widen that pair."
        )
    return Bounds(high=high, low=low, dtype=bounds.dtype), whole
