"""A function's real coordinates as the unit cube, in which every width counts alike."""

import importlib
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.functions.function import Function

ROUNDING = 1e-13  # A smaller share of a width or of a value is no real change.


class CubeConstraint(NamedTuple):
    """A function of a point of the cube, whose `size` values must be 0, or at least 0."""

    kind: Literal["eq", "ineq"]
    function: Callable[[Array], Array]
    size: int


def real_axes(function: Function) -> Array:
    """Return the flat indices of the coordinates that a descent can change."""
    is_free = function.bounds.low < function.bounds.high
    return np.flatnonzero(is_free & ~function.whole)


class UnitCube:
    """Converts between the points of the cube and the real coordinates of a function's box.

    Attributes:
        axes: The flat indices of those coordinates. Whole-numbered and fixed ones are left out.
        low: Their lower edges.
        high: Their upper edges.
        width: `high - low`.
    """

    def __init__(self, function: Function) -> None:
        self._constraints = function.constraints
        self.axes = real_axes(function)
        self.low = function.bounds.low.astype(float).ravel()[self.axes]
        self.high = function.bounds.high.astype(float).ravel()[self.axes]
        self.width = self.high - self.low

    def reals_of(self, walkers: Population) -> Array:
        """Return the `(n, axes)` real coordinates of some walkers."""
        points = walkers.env_states.states.reshape(walkers.n, -1)
        return points[:, self.axes].astype(float)

    def from_box(self, reals: Array) -> Array:
        """Return the point of the cube that has these coordinates."""
        return np.asarray((reals - self.low) / self.width)

    def to_box(self, point: Array) -> Array:
        """Return the coordinates of a point. SciPy may miss an edge of the cube by rounding."""
        reals = self.low + point * self.width
        reals = np.where(point < ROUNDING, self.low, reals)
        return np.where(point > 1 - ROUNDING, self.high, reals)

    def constraints(self, origin: Array) -> list[CubeConstraint] | None:
        """Return the function's constraints, if any. Its other coordinates are `origin`'s."""
        given = self._constraints
        if given is None:
            return None
        full_point = origin.copy()
        has_limit = np.isfinite([given.low, given.high]) & ~given.is_equality

        # SLSQP gives up if an equality repeats others, or holds only whole numbers.
        rows = np.flatnonzero(given.is_equality)
        if len(rows):
            jacobian = given.jacobians(origin, given.values(origin))[0]
            rows = rows[_independent_rows(jacobian[np.ix_(rows, self.axes)])]

        def values(point: Array) -> Array:
            full_point[0, self.axes] = self.to_box(point)
            return np.asarray(given.values(full_point)[0])

        def errors(point: Array) -> Array:
            return np.asarray((values(point) - given.low)[rows])

        def slacks(point: Array) -> Array:
            found = values(point)
            return np.asarray(np.array([found - given.low, given.high - found])[has_limit])

        constraints = []
        if len(rows):
            constraints.append(CubeConstraint("eq", errors, len(rows)))
        if has_limit.any():
            constraints.append(CubeConstraint("ineq", slacks, int(has_limit.sum())))
        return constraints


def _independent_rows(matrix: Array) -> Array:
    """Return the indices of as many linearly independent rows as there are."""
    norms = np.linalg.norm(matrix, axis=1, keepdims=True)
    columns = (matrix / np.where(norms > 0, norms, 1)).T
    linalg = importlib.import_module("scipy.linalg")
    triangle, order = linalg.qr(columns, mode="r", pivoting=True)
    rank = np.count_nonzero(abs(np.diag(triangle)) > 1e-6)
    return np.sort(order[:rank])
