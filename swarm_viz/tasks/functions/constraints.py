"""SciPy's constraints, and moving points onto them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm_viz.swarm.checks import choice, known_keywords
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.functions.bounds import Bounds
from swarm_viz.tasks.functions.objective import with_args

_TOLERANCE = 1e-9
_MAX_TOLERANCE = 1e-6
_NEWTON_STEPS = 30
_STEPS_PER_JACOBIAN = 6
_NUMBERS_AT_ONCE = 4_000_000  # Bounds the memory that the Jacobians of a large swarm take.
_FORMS = (
    "a dict like {'type': 'ineq', 'fun': g}, or SciPy's LinearConstraint, NonlinearConstraint or "
    "Bounds, or a list of these"
)


@dataclass
class Constraint:
    """`low <= function(x) <= high` for one point, or `low <= matrix @ x <= high`."""

    low: Any
    high: Any
    function: Callable[[Array], Any] | None = None
    matrix: Any = None
    keep_feasible: Any = False

    def values(self, points: Array) -> Array:
        """Return the `(n, rows)` values of `(n, ...)` points."""
        if self.function is None:
            # Unlike a BLAS product, this gives a point the same digits in any batch.
            return np.asarray(np.einsum("nd,md->nm", points.reshape(len(points), -1), self.matrix))
        found = [self.function(point) for point in points.copy()]
        try:
            values = np.array(found).reshape(len(points), -1)
        except ValueError:
            values = np.array(None)
        if values.dtype.kind not in "iuf":
            raise TypeError(
                f"A constraint must give the same count of real numbers at every point, got "
                f"{found[0]!r:.80}. Write `x[0] < 1` as `1 - x[0]`, or pass it as domain_check."
            )
        return values.astype(float)


def _as_constraint(source: Any, dims: int) -> Constraint:
    if isinstance(source, Mapping):
        known_keywords("A constraint", source, ["type", "fun", "jac", "args"])
        kind = choice("A constraint's 'type'", source.get("type"), ["eq", "ineq"])
        if not callable(function := source.get("fun")):
            raise TypeError(f"A constraint's 'fun' must be a function, got {function!r}.")
        args = source.get("args", ())
        if isinstance(args, list | np.ndarray):
            args = tuple(args)
        high = 0.0 if kind == "eq" else np.inf
        return Constraint(0.0, high, with_args(function, args))
    if not (hasattr(source, "lb") and hasattr(source, "ub")):
        raise TypeError(
            f"constraints must be {_FORMS}; got {source!r:.80}. A function that says whether a "
            "point is allowed goes in domain_check."
        )
    keep_feasible = getattr(source, "keep_feasible", False)
    if hasattr(source, "fun"):
        return Constraint(source.lb, source.ub, source.fun, keep_feasible=keep_feasible)
    given = source.A if hasattr(source, "A") else np.eye(dims)
    if hasattr(given, "toarray"):  # It is sparse.
        given = given.toarray()
    matrix = np.array(given, float, ndmin=2)
    if matrix.shape[1] != dims:
        raise ValueError(
            f"A LinearConstraint needs a column for each of the {dims} coordinates, but its matrix "
            f"has the shape {matrix.shape}."
        )
    return Constraint(source.lb, source.ub, matrix=matrix, keep_feasible=keep_feasible)


class Constraints:
    """All the constraints on a function's points, as rows `low <= c(x) <= high`.

    An inequality must hold exactly, and an equality to within `tolerance`.

    Args:
        sources: SciPy's constraints: one, or a list.
        bounds: The box, outside which they are never called.
        whole: Marks the coordinates that are whole numbers, also for the constraints.

    Attributes:
        low: The `(rows,)` lower limits.
        high: The upper limits.
        is_equality: Marks the rows whose limits are the same.
        tolerance: For each row 1e-9; less if its values are small, and up to 1e-6 if they are so
            large that rounding needs it.
    """

    def __init__(self, sources: Any, bounds: Bounds, whole: Array) -> None:
        listed = sources if isinstance(sources, list | tuple) else [sources]
        self.parts = [_as_constraint(source, bounds.low.size) for source in listed]
        self._bounds = bounds
        self._whole = whole.ravel()
        self._box = bounds.low.astype(float).ravel(), bounds.high.astype(float).ravel()

        # A few points show how many values each constraint has, and how large they are.
        sample = bounds.sample(9, np.random.default_rng(0)).reshape(9, -1)
        sample = self._as_points(np.where(self._whole, np.rint(sample), sample))
        values = [part.values(sample) for part in self.parts]
        limits = [_limits(part, v.shape[1]) for part, v in zip(self.parts, values, strict=True)]
        self.low, self.high, keep_feasible = np.concatenate(limits, axis=1)
        self.is_equality = self.low == self.high
        self._keeps_feasible = (keep_feasible > 0) & ~self.is_equality

        size = np.median(np.nan_to_num(np.abs(np.hstack(values)), nan=1, posinf=1), axis=0)
        rounding = 50 * _precision(bounds) * size
        least = _TOLERANCE * np.where(size > 0, np.minimum(size, 1), 1)
        self.tolerance = np.clip(rounding, least, _MAX_TOLERANCE)

    def values(self, points: Array) -> Array:
        """Return the `(n, rows)` values of `n` points, which may be flattened."""
        points = self._as_points(points)
        return np.hstack([part.values(points) for part in self.parts])

    def judge(self, points: Array) -> tuple[Array, Array]:
        """Say which points are feasible, and which at least meet those with `keep_feasible`."""
        if not len(points):
            return np.zeros(0, bool), np.zeros(0, bool)
        met = self._rows_met(self.values(points))
        return np.asarray(met.all(axis=1)), (met | ~self._keeps_feasible).all(axis=1)

    def repair(self, points: Array, random_state: np.random.Generator) -> tuple[Array, Array]:
        """Move infeasible points to feasible ones nearby. Return all, and which are feasible."""
        flat = points.reshape(len(points), self._whole.size).astype(float)
        feasible = np.zeros(len(flat), bool)
        chunk = max(_NUMBERS_AT_ONCE // (flat.shape[1] * len(self.low)), 1)
        for first in range(0, len(flat), chunk):
            rows = slice(first, first + chunk)
            feasible[rows] = self._newton(flat[rows], random_state)
        return self._as_points(flat), feasible

    def _newton(self, points: Array, random_state: np.random.Generator) -> Array:
        """Take, in place, the shortest steps that would meet the constraints if they were linear.

        Between finite differences, Broyden's update keeps the Jacobians fresh at no cost.
        """
        values = self.values(points)
        feasible = np.asarray(self._rows_met(values).all(axis=1))
        rows = np.flatnonzero(~feasible & np.isfinite(values).all(axis=1))
        values = values[rows]
        low, high = self._box
        width = np.where(low < high, high - low, 1)
        # Aiming a little inside an inequality keeps rounding from leaving a point outside.
        margin = np.minimum(self.tolerance, (self.high - self.low) / 2)
        for count in range(_NEWTON_STEPS):
            if not len(rows):
                break
            before = points[rows]
            if count % _STEPS_PER_JACOBIAN == 0:
                jacobians = self.jacobians(before, values)
                active = self.is_equality
            # A row stays active once it was broken, or the steps would zigzag in a corner.
            active = active | (values < self.low) | (values > self.high)
            errors = np.clip(values, self.low + margin, self.high - margin) - values
            after = self._stepped(before, jacobians * active[..., None], errors * active)
            after = self._rounded(after, random_state)
            points[rows] = after
            found = self.values(after)
            feasible[rows] = self._rows_met(found).all(axis=1)

            # A point that has not moved is stuck, unless chance may round it otherwise.
            steps = (after - before) / width
            goes_on = ~feasible[rows] & np.isfinite(found).all(axis=1)
            goes_on &= steps.any(axis=1) | self._whole.any()
            changes = found[goes_on] - values[goes_on]
            jacobians = _broyden_update(jacobians[goes_on], steps[goes_on], changes)
            rows = rows[goes_on]
            active = active[goes_on]
            values = found[goes_on]
        return feasible

    def _rounded(self, points: Array, random_state: np.random.Generator) -> Array:
        """Return flat points as the box holds them. Rounding at random finds integers that fit."""
        if self._whole.any():
            rounded = np.floor(points + random_state.random(points.shape))
            points = np.where(self._whole, rounded, points)
        return self._as_points(np.clip(points, *self._box)).reshape(points.shape)

    def _stepped(self, points: Array, jacobians: Array, errors: Array) -> Array:
        """Return the points after a least-squares step, in which no coordinate pushes on a wall."""
        low, high = self._box
        norms = np.linalg.norm(jacobians, axis=2, keepdims=True)
        norms[norms == 0] = 1
        jacobians = jacobians / norms
        errors = errors[..., None] / norms
        steps = (np.linalg.pinv(jacobians, 1e-9) @ errors)[..., 0]
        blocked = ((points <= low) & (steps < 0)) | ((points >= high) & (steps > 0))
        if blocked.any():
            steps = (np.linalg.pinv(jacobians * ~blocked[:, None], 1e-9) @ errors)[..., 0]
        return np.asarray(np.clip(points + steps * (high - low), low, high))

    def jacobians(self, points: Array, values: Array) -> Array:
        """Return the `(n, rows, dims)` slopes at flat points, in units of the box's widths."""
        low, high = self._box
        sizes = np.where(self._whole, 1, difference_steps(points, low, high, self._bounds))
        slopes = np.zeros((*values.shape, len(low)))
        for column in np.flatnonzero(low < high):
            size = sizes[:, column]
            size = np.where(points[:, column] + size <= high[column], size, -size)
            probes = points.copy()
            probes[:, column] += size
            change = self.values(probes) - values
            slopes[..., column] = change * ((high - low)[column] / size)[:, None]
        return np.asarray(np.nan_to_num(slopes, posinf=0, neginf=0))

    def _rows_met(self, values: Array) -> Array:
        slack = self.tolerance * self.is_equality
        return np.asarray((values >= self.low - slack) & (values <= self.high + slack))

    def _as_points(self, points: Array) -> Array:
        return points.reshape(len(points), *self._bounds.shape).astype(self._bounds.dtype)


def _broyden_update(jacobians: Array, steps: Array, changes: Array) -> Array:
    """Return the nearest Jacobians by which these steps would have made these changes."""
    surprise = changes - np.einsum("nmd,nd->nm", jacobians, steps)
    squared_lengths = np.maximum((steps**2).sum(axis=1, keepdims=True), 1e-200)
    return np.asarray(jacobians + surprise[..., None] * (steps / squared_lengths)[:, None])


def _limits(constraint: Constraint, rows: int) -> Array:
    given = constraint.low, constraint.high, constraint.keep_feasible
    try:
        limits = np.array([np.broadcast_to(np.ravel(limit), rows) for limit in given], float)
    except (TypeError, ValueError):
        limits = np.full((3, rows), np.nan)
    if not (limits[0] <= limits[1]).all():
        raise ValueError(
            f"A constraint has {rows} value(s), and the limits lb={given[0]!r:.80} and "
            f"ub={given[1]!r:.80}. Give one limit or one for each value, with lb <= ub."
        )
    return limits


def _precision(bounds: Bounds) -> float:
    dtype: Any = bounds.dtype if bounds.dtype.kind == "f" else float
    return float(np.finfo(dtype).eps)


def difference_steps(points: Array, low: Array, high: Array, bounds: Bounds) -> Array:
    """Return the step of a forward difference in each coordinate, for the precision of `bounds`."""
    width = high - low
    typical = np.maximum(np.minimum(abs(points), width), np.minimum(width, 1))
    sizes = np.maximum(_precision(bounds) ** 0.5 * typical, 8 * _precision(bounds) * abs(points))
    return np.asarray(np.minimum(sizes, width / 2))
