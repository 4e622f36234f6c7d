"""Descending from a point with one of SciPy's quasi-Newton methods, a few steps an epoch."""

import importlib
import math
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from swarm_viz.swarm.population import Population
from swarm_viz.swarm.search import Search
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.states import Array, StatesModel
from swarm_viz.swarm.stored import stored
from swarm_viz.tasks.functions.constraints import Constraints, difference_steps
from swarm_viz.tasks.functions.function import Function

_MAX_GRADIENTS = 500
_MOST_DENSE_DIMS = 100  # SLSQP keeps a full Hessian, so its steps cost the cube of this.
_FIRST_STEP, _FIRST_FINE_STEP = 0.1, 1e-5  # As shares of the box.
_ROUNDING = 1e-13  # A change below this share of the value is no progress.
# A descent ends when so many steps gain nothing, or take so many trials, as at a kink or in noise.
_RECENT_STEPS, _MOST_TRIALS = 3, 16


class _Pause(Exception):
    """Carries control out of SciPy's loop until the next epoch."""


class _End(Exception):
    """Carries control out of SciPy's loop for good."""


def real_axes(function: Function) -> Array:
    """Return the flat indices of the coordinates that a descent can change."""
    return np.flatnonzero((function.bounds.low < function.bounds.high) & ~function.whole)


def _independent(matrix: Array) -> Array:
    """Return the indices of as many linearly independent rows as there are."""
    norms = np.linalg.norm(matrix, axis=1, keepdims=True)
    columns = (matrix / np.where(norms > 0, norms, 1)).T
    triangle, order = importlib.import_module("scipy.linalg").qr(columns, mode="r", pivoting=True)
    return np.sort(order[: np.count_nonzero(abs(np.diag(triangle)) > 1e-6)])


@stored(
    "Descent",
    state="walker is_over _origin _start _at _is_fine _best_before _began_at_best _costs _slopes",
    constants=lambda: (
        _MAX_GRADIENTS,
        _MOST_DENSE_DIMS,
        _FIRST_STEP,
        _FIRST_FINE_STEP,
        _MOST_TRIALS,
    ),
)
class Descent(Stateful):
    """A local search by SLSQP, or by L-BFGS-B if there are many coordinates and no constraints.

    SciPy sees the box as the unit cube, so that every width counts alike. Each gradient is one
    batch of finite differences, which workers share. Whole-numbered coordinates stay as they are.

    SciPy's loop cannot be paused or saved. So each epoch runs it from the start, on remembered
    values, and lets it take half as many new steps again.

    Attributes:
        walker: Where the descent stands, as a population of one. It may be infeasible, and dead.
        is_over: Whether it has ended.
    """

    _not_saved = frozenset(
        {"_search", "_function", "_axes", "_low", "_high", "_last_gradient", "_must_stop"}
    )
    walker: Population

    def bind(self, search: Search) -> None:
        """Join the search of a `Function`, which counts the evaluations and keeps the best."""
        assert isinstance(search.env, Function)
        self._search, self._function, self._axes = search, search.env, real_axes(search.env)
        self._low = search.env.bounds.low.astype(float).ravel()[self._axes]
        self._high = search.env.bounds.high.astype(float).ravel()[self._axes]
        self.is_over = True

    def begin_at(self, walker: Population, is_fine: bool = False) -> None:
        """Begin a descent. A fine one has central differences, which cost twice as much."""
        self.walker, self._is_fine = walker, is_fine
        self._origin = walker.env_states.states.reshape(1, -1).astype(float)
        self._best_before = self._search.best_reward
        self._began_at_best = bool(walker.env_states.rewards[0] == self._best_before)
        self.is_over = not (walker.alive[0] and len(self._axes))
        self._start = self._at = (self._reals(walker)[0] - self._low) / (self._high - self._low)
        self._costs = {self._start.tobytes(): self._costs_of(walker)[0].item()}
        self._slopes: dict[bytes, Array] = {}

    def advance(self, must_stop: Callable[[], bool], to_the_end: bool = False) -> None:
        """Take one epoch's steps. A descent that ends at the best point goes on as a fine one."""
        self._must_stop = must_stop
        self._last_gradient = np.inf if to_the_end else 1.5 * len(self._slopes) + 1
        with suppress(_Pause):
            with suppress(_End):
                self._run_scipy()
            if self._function.constraints is not None and not self.walker.alive[0]:
                with suppress(_End):  # SLSQP ends within rounding of a limit, on either side.
                    self.walker = self._visit(self._reals(self.walker), is_probe=False)
            self.is_over, self._costs, self._slopes = True, {}, {}
            has_gained = self._search.best_reward != self._best_before
            if not self._is_fine and (has_gained or self._began_at_best):
                self.begin_at(self._search.best, is_fine=True)
                if to_the_end:
                    self.advance(must_stop, to_the_end)

    def _run_scipy(self) -> None:
        start, constraints = self._start, self._function.constraints
        # With values in this unit, the first step has the same length on any function.
        unit = math.hypot(*self._slope(start))
        unit /= _FIRST_FINE_STEP if self._is_fine else _FIRST_STEP
        if not 0 < unit < np.inf:
            return
        first, trials = self._cost(start), 0
        steps: deque[tuple[float, int]] = deque(maxlen=_RECENT_STEPS + 1)

        def cost(point: Array) -> float:
            nonlocal trials
            trials += 1
            return min((self._cost(point) - first) / unit, 1e12)  # No value is a high wall.

        def slope(point: Array) -> Array:
            steps.append((self._cost(point), trials))
            (before, earlier_trials), (now, _) = steps[0], steps[-1]
            is_stalled = abs(before - now) <= 10 * _ROUNDING * abs(now)
            if len(steps) > _RECENT_STEPS and (
                is_stalled or trials - earlier_trials > _MOST_TRIALS
            ):
                raise _End
            return self._slope(point) / unit

        method, options = "SLSQP", {"ftol": max(_ROUNDING * abs(first) / unit, 1e-30)}
        if constraints is None and len(start) > _MOST_DENSE_DIMS:
            method, options = "L-BFGS-B", {"ftol": _ROUNDING / 10, "gtol": 0, "maxcor": 20}
        importlib.import_module("scipy.optimize").minimize(  # It takes a while to load.
            cost,
            start,
            jac=slope,
            method=method,
            bounds=[(0, 1)] * len(start),
            constraints=() if constraints is None else self._for_scipy(constraints),
            options=options | {"maxiter": _MAX_GRADIENTS},
        )

    def _cost(self, point: Array) -> float:
        """Return the value at a point of the unit cube, signed so that lower is better."""
        if point.tobytes() not in self._costs:
            self._go_to(point)
        return float(self._costs[point.tobytes()])

    def _go_to(self, point: Array) -> None:
        if not np.isfinite(point).all():
            raise _End
        self.walker, self._at = self._visit(self._in_box(point)[None]), point.copy()
        self._costs[point.tobytes()] = self._costs_of(self.walker)[0].item()

    def _slope(self, point: Array) -> Array:
        if point.tobytes() not in self._slopes:
            if not np.isfinite(self._cost(point)):
                raise _End
            if len(self._slopes) >= self._last_gradient:
                raise _Pause
            if not np.array_equal(point, self._at):
                self._go_to(point)
            self._slopes[point.tobytes()] = self._differences() * (self._high - self._low)
        return self._slopes[point.tobytes()]

    def _differences(self) -> Array:
        """Return the gradient where the walker stands, from probes along each axis."""
        here, cost = self._reals(self.walker)[0], self._costs_of(self.walker)[0]
        sizes = difference_steps(here, self._low, self._high, self._function.bounds)
        if self._is_fine:
            ends = np.clip([here + 10 * sizes, here - 10 * sizes], self._low, self._high)
        else:
            ends = np.where(here + sizes <= self._high, here + sizes, here - sizes)[None]
        is_moved = np.tile(np.eye(len(here), dtype=bool), (len(ends), 1))
        probes = self._visit(np.where(is_moved, ends.reshape(-1, 1), here))
        rises = self._costs_of(probes).reshape(ends.shape) - cost
        runs = self._reals(probes)[is_moved].reshape(ends.shape) - here
        is_taken = np.isfinite(rises) & (runs != 0)
        rise = (np.where(is_taken, rises, 0) * np.sign(runs)).sum(axis=0)
        run = (abs(runs) * is_taken).sum(axis=0)
        return np.asarray(rise / np.where(run > 0, run, np.inf))

    def _visit(self, reals: Array, is_probe: bool = True) -> Population:
        """Evaluate points that differ from the walker's in their real coordinates."""
        search, n = self._search, len(reals)
        if self._must_stop():
            raise _Pause
        if search.frames_left < n:
            search.rationed = True  # With more budget, the descent would have gone on.
            raise _End
        origins = self.walker.repeat(0, n)
        actions = np.zeros((n, self._function.bounds.low.size))
        actions[:, self._axes] = reals - self._reals(self.walker)
        moves = StatesModel(n, actions=actions.reshape(origins.env_states.states.shape))
        return search.move(origins, moves.update(probe=True) if is_probe else moves)

    def _for_scipy(self, constraints: Constraints) -> list[dict[str, Any]]:
        """Return the constraints in the unit cube, as equalities and as values of at least 0."""
        low, high, is_equality = constraints.low, constraints.high, constraints.is_equality
        has_limit = np.isfinite([low, high]) & ~is_equality
        whole_point = self._origin.copy()

        def values(point: Array) -> Array:
            whole_point[0, self._axes] = self._in_box(point)
            return np.asarray(constraints.values(whole_point)[0])

        def slacks(point: Array) -> Array:
            found = values(point)
            return np.asarray(np.array([found - low, high - found])[has_limit])

        # SLSQP gives up if an equality repeats others, or holds only whole numbers.
        rows = np.flatnonzero(is_equality)
        if len(rows):
            slopes = constraints.jacobians(self._origin, constraints.values(self._origin))
            rows = rows[_independent(slopes[0][np.ix_(rows, self._axes)])]
        equalities = {"type": "eq", "fun": lambda point: (values(point) - low)[rows]}
        inequalities = {"type": "ineq", "fun": slacks}
        return [equalities] * bool(len(rows)) + [inequalities] * bool(has_limit.any())

    def _in_box(self, point: Array) -> Array:
        """Return the coordinates of a point. SciPy may miss an edge of the cube by rounding."""
        reals = np.where(point < _ROUNDING, self._low, self._low + point * (self._high - self._low))
        return np.where(point > 1 - _ROUNDING, self._high, reals)

    def _costs_of(self, walkers: Population) -> Array:
        values = walkers.env_states.rewards
        return np.where(np.isfinite(values), -self._search.sign * values, np.inf)

    def _reals(self, walkers: Population) -> Array:
        return walkers.env_states.states.reshape(walkers.n, -1)[:, self._axes].astype(float)
