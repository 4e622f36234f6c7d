"""An objective function as an environment."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from swarm_viz.swarm.checks import flag, whole_number
from swarm_viz.swarm.scoring import AT_POINT
from swarm_viz.swarm.states import Array, States, StatesEnv, pop_field
from swarm_viz.tasks.environment import Environment
from swarm_viz.tasks.functions.box import as_bounds, as_points, with_whole_edges
from swarm_viz.tasks.functions.constraints import Constraints
from swarm_viz.tasks.functions.objective import Objective, with_args
from swarm_viz.tasks.workers.lazy_pool import LazyPool

_REDRAWS = 200
_REPAIRED_REDRAWS = 20  # A repair is dear, and seldom fails if anything is feasible.
_MOST_CHECKS = 3  # A point that it cannot take, a point alone, and the result.
_SHARES_PER_WORKER = 4  # So that a worker with cheap points can help the others.


def _in_all_coordinates(truths: Array) -> Array:
    """Say for each point whether something holds in all its coordinates."""
    return np.asarray(truths.reshape(len(truths), -1).all(axis=1))


class Function(Environment):
    """An objective function. Walkers are points, and an action is added to its walker's point.

    A walker dies if it leaves the domain, where the function is never called, or if its value is
    NaN or infinite. Each point that is evaluated counts as one frame.

    Args:
        function: Takes `(n, dims)` points and gives their `(n,)` values.
        bounds: The box to search: `Bounds`, or a `(low, high)` pair per coordinate. With an
            integer dtype, points are rounded. A coordinate with `low == high` never moves.
        batched: False for a function that takes one `(dims,)` point and gives one number. None
            calls it that way if it can be, and else with batches.
        domain_check: Says which points of the box are allowed: true means inside. It is called
            like `function`, with a batch or with one point.
        start: A point, or `(k, dims)` points, for the first walkers. The others begin at random.
        name: What titles call it; by default the function's name.
        args: A tuple or a list of further arguments, for `function(x, *args)`.
        constraints: SciPy's constraints, which take one point: dicts, `LinearConstraint`,
            `NonlinearConstraint` or `Bounds`. A walker that breaks one is moved to a feasible
            point nearby before it is evaluated, and dies if none is found.
        integrality: True for each coordinate that must be a whole number.
        minimize: Whether low values are better, for every planner. If it is not said, `Minimizer`
            minimises and the others maximise.

    Attributes:
        bounds: The box, as `Bounds`.
        whole: Marks the coordinates that are whole numbers.
        constraints: The constraints, or None.
        exact: Whether each value is known to depend on its point alone. If not, a search checks
            its first batch and its result.
        repeats_first_batch: Whether a point of this search's first batch had its value alone too.
        start: The `(k, dims)` points of the first walkers, or None.
        sampler: Draws `n` points to begin at, in place of uniform ones. A model that knows which
            points are legal sets it for one search.

    Examples:
        >>> bowl = Function(lambda x: (x**2).sum(axis=1), [(-1, 1), (2, 3)])
        >>> bowl.evaluate([[0, 2], [1, 3]])
        array([ 4., 10.])
    """

    scoring = AT_POINT
    exact = False
    repeats_first_batch = False
    _budget = np.inf

    def __init__(
        self,
        function: Callable[..., Any],
        bounds: Any,
        *,
        batched: bool | None = True,
        domain_check: Callable[[Array], Any] | None = None,
        start: ArrayLike | None = None,
        name: str | None = None,
        args: Any = (),
        constraints: Any = None,
        integrality: ArrayLike | None = None,
        minimize: bool | None = None,
    ) -> None:
        if minimize is not None:
            self.minimize = flag("minimize", minimize)
        self.function = with_args(function, args)
        self._objective = Objective(self.function, batched, None if name is None else str(name))
        self.name = self._objective.name
        self._detects_batching = batched is None
        self._workers = LazyPool(1, None, [])

        self.domain_check = domain_check
        self._domain: Objective | None = None
        if domain_check is not None:
            self._domain = Objective(domain_check, batched, "domain_check")

        self._given_box = as_bounds(bounds)  # A first guess may lie beyond the last whole number.
        self.bounds, self.whole = with_whole_edges(self._given_box, integrality)
        width = self.bounds.width
        self._fixed = width == 0
        self.action_space = spaces.Box(-width, width, dtype=np.float64)

        self.constraints: Constraints | None = None
        is_empty = isinstance(constraints, list | tuple) and not constraints
        if constraints is not None and not is_empty:
            self.constraints = Constraints(constraints, self.bounds, self.whole)

        self.sampler: Callable[[int], Array] | None = None
        self.start = None if start is None else as_points("start", start, self._given_box)

    @property
    def frames_to_detect(self) -> int:
        """The most frames that a search spends on checks of the function."""
        return 0 if self.exact else _MOST_CHECKS

    @property
    def may_be_noisy(self) -> bool:
        """Whether a search has to make sure that its best value is no luck."""
        return not self.exact

    def size_first_batch(self, n: int, guesses: int, budget: float) -> int:
        """Return how many points a start evaluates for `n` walkers: every guess, within a budget.

        Raises:
            ValueError: If the budget cannot pay for the guesses.
        """
        self._budget = budget
        most = max(budget - self.frames_to_detect, 1)
        if guesses > most:
            raise ValueError(
                f"There are {guesses:,} first guesses to try, so max_frames must be at least "
                f"{guesses + self.frames_to_detect:,}; {budget:,.0f} are left. Raise it."
            )
        return int(min(max(n, guesses), most))

    def count_guesses(self, given: ArrayLike | None) -> int:
        """Return how many points `reset_to(given)` begins with, or `reset` if that is None."""
        points = self.start if given is None else given
        return 0 if points is None else int(np.size(points)) // self.bounds.low.size

    @property
    def gets_batches(self) -> bool:
        """Whether the function is called with many points at once."""
        return bool(self._objective.batched)

    def bind(self, seed: int, random_state: np.random.Generator) -> None:
        if random_state is not self.random_state:  # A search that resumes keeps its sampler.
            self.sampler = None
            self.repeats_first_batch = False
        super().bind(seed, random_state)

    def evaluate(self, points: Any) -> Array:
        """Return the `(n,)` values of `(n, dims)` points, inside the domain or not."""
        batch = np.array(points)
        if batch.shape[1:] != self.bounds.shape:
            raise ValueError(
                f"Expected points of shape (n, {', '.join(map(str, self.bounds.shape))}), "
                f"found {batch.shape}."
            )
        if self.bounds.dtype.kind == "f" and batch.dtype.kind != "f":
            batch = batch.astype(self.bounds.dtype)
        return self._values(batch)

    def value_at(self, point: Array) -> float:
        """Return the value of one point, also if the function was declared batched by mistake."""
        try:
            return float(self.evaluate([point])[0])
        except Exception:
            if not self._objective.batched:
                raise
            return float(Objective(self.function, None, self.name)(np.array([point]))[0])

    def reset(self, batch_size: int = 1) -> StatesEnv:
        """Return `batch_size` points drawn uniformly from the domain."""
        return self._first_points(self.start, batch_size)

    def reset_to(self, state: Any, batch_size: int = 1) -> StatesEnv:
        """Like `reset`, with the first walkers at a point, or at `(k, dims)` points."""
        return self._first_points(as_points("start", state, self._given_box), batch_size)

    def _first_points(self, start: Array | None, batch_size: int) -> StatesEnv:
        n = whole_number("batch_size", batch_size, 1)
        points, inside = self.draw(n)
        if start is not None:
            guesses = start[:n]
            if self.whole.any():
                rounded = np.where(self.whole, np.rint(guesses), guesses)
                guesses = self.bounds.clip(rounded).astype(self.bounds.dtype)
            points[: len(guesses)], inside[: len(guesses)] = self._admitted(guesses)
        states = self._visit(points, inside)

        is_batched = self.gets_batches
        if self._detects_batching and is_batched and inside.any():
            states.frames[0] += 1  # One point was tried alone first.
        if is_batched and not self.exact and np.count_nonzero(inside) > 1:
            spare = self._budget - states.frames.sum() - 2  # One point alone, and the result.
            cost, self.repeats_first_batch = self._objective.check_rows(
                points[inside], states.rewards[inside], spare
            )
            states.frames[0] += cost
        if self._domain is not None and self._domain.batched:
            self._domain.check_rows(points, self._domain(points.copy()))
        return states

    def draw(self, n: int) -> tuple[Array, Array]:
        """Draw `n` points uniformly from the domain. Return them, and which of them hit it."""
        points = np.empty((n, *self.bounds.shape), self.bounds.dtype)
        inside = np.zeros(n, bool)
        sample = self.sampler or self._uniform
        rows = np.arange(n)
        is_cheap = self.constraints is None or self._domain is not None
        for _ in range(_REDRAWS if is_cheap else _REPAIRED_REDRAWS):
            points[rows] = sample(len(rows))
            points[rows], inside[rows] = self._admitted(points[rows])
            if len(rows := np.flatnonzero(~inside)) == 0:
                break
        return points, inside

    def _uniform(self, n: int) -> Array:
        bounds = self.bounds
        whole = self.whole
        points = bounds.sample(n, self.random_state)
        if bounds.dtype.kind == "f" and whole.any():
            drawn = self.random_state.uniform(bounds.low, bounds.high + 1, points.shape)
            points[:, whole] = bounds.clip(np.floor(drawn))[:, whole]
        return points

    def _admitted(self, points: Array) -> tuple[Array, Array]:
        """Return points of the box after any repair, and which of them are allowed."""
        if self.constraints is None:
            return points, self.allows(points)
        points, inside = self.constraints.repair(points, self.random_state)
        inside[inside] = self._in_domain(points[inside])
        return points, inside

    def step(self, model_states: States, env_states: States) -> StatesEnv:
        """Return the points after adding the actions to them.

        Moves with a field `probe` are not repaired. Where they break a constraint they get their
        value all the same, as a local solver needs it, but they die.
        """
        is_probe = pop_field(model_states, "probe") is not None
        points, inside, is_number = self._arrivals(env_states.states, model_states.actions)

        if self.constraints is not None and not is_probe:
            points[inside], inside[inside] = self._admitted(points[inside])
        elif self._domain is not None:
            inside[inside] = self._in_domain(points[inside])
        is_feasible = inside.copy()
        if self.constraints is not None and is_probe:
            rows = np.flatnonzero(inside)
            is_feasible[rows], inside[rows] = self.constraints.judge(points[rows])

        moved = self._visit(points, inside)
        if is_feasible.all():
            return moved
        return moved.update(oobs=moved.oobs | ~is_feasible, invalid=moved.invalid | ~is_number)

    def _arrivals(self, origins: Array, steps: Array) -> tuple[Array, Array, Array]:
        """Return where steps lead, which of those points are in the box, and which are finite."""
        if steps.shape != origins.shape:
            raise ValueError(f"Expected actions of shape {origins.shape}, found {steps.shape}.")
        bounds = self.bounds
        points = np.add(origins, steps, dtype=float)
        if self._fixed.any():
            points[:, self._fixed] = bounds.low[self._fixed]
        if bounds.dtype.kind != "f":
            np.rint(points, out=points)
        elif self.whole.any():
            points[:, self.whole] = np.rint(points[:, self.whole]) + 0.0  # Never -0.0.

        inside = bounds.contains(points)
        is_number = np.ones(len(points), bool)
        if not inside.all():
            is_number[~inside] = _in_all_coordinates(np.isfinite(points[~inside]))
            self._forgive_rounding(points, inside)
        with np.errstate(invalid="ignore", over="ignore"):  # Only dead points can be too large.
            return points.astype(bounds.dtype, copy=False), inside, is_number

    def use_workers(
        self, workers: int | None, timeout: float | None, factory: Callable[[], Any] | None
    ) -> None:
        self.close()
        objective = self._objective
        batched = objective.batched

        def rebuilt() -> Objective:
            assert factory is not None
            return Objective(factory().function, batched)

        makers: list[Callable[[], Objective]] = [lambda: objective]
        if factory is not None:
            makers.append(rebuilt)
        self._workers = LazyPool(workers, timeout, makers)

    def close(self) -> None:
        self._workers.close()

    def _forgive_rounding(self, points: Array, inside: Array) -> None:
        """Put points that aimed at an edge onto it: `x + (edge - x)` can miss by a bit."""
        bounds = self.bounds
        rows = np.flatnonzero(~inside)
        strays = points[rows]
        clipped = bounds.clip(strays)
        slack = 4 * np.spacing(np.abs([bounds.low, bounds.high], dtype=float).max(axis=0))
        is_close = _in_all_coordinates(np.abs(strays - clipped) <= slack)
        points[rows[is_close]] = clipped[is_close]
        inside[rows[is_close]] = True

    def allows(self, points: Array) -> Array:
        """Say which of `(n, dims)` points in the box are in the domain, whole and feasible."""
        allowed = self._in_domain(points)
        if self.bounds.dtype.kind == "f" and self.whole.any():
            allowed &= (points[:, self.whole] % 1 == 0).all(axis=1)
        if self.constraints is not None:
            allowed[allowed.copy()] = self.constraints.judge(points[allowed])[0]
        return allowed

    def _in_domain(self, points: Array) -> Array:
        if self._domain is None:
            return np.ones(len(points), bool)
        return np.asarray(self._domain(points.copy()) > 0)

    def _visit(self, points: Array, inside: Array) -> StatesEnv:
        # The function gets a copy, which it may change.
        if inside.all():
            values = self._values(points.copy())
        else:
            values = np.full(len(points), np.nan)
            values[inside] = self._values(points.compress(inside, axis=0))
        has_value = np.isfinite(values)
        return StatesEnv(
            len(points),
            states=points,
            observs=points,
            rewards=values,
            oobs=~has_value,
            invalid=inside & ~has_value,
            frames=inside.astype(np.int64),
        )

    def _values(self, points: Array) -> Array:
        pool = self._workers.pool
        if pool is None or len(points) < 2:
            return self._workers.timed(lambda: self._objective(points), len(points))
        n_shares = len(pool)
        if not self._objective.batched:
            n_shares *= _SHARES_PER_WORKER
        shares = np.array_split(points, min(n_shares, len(points)))
        return np.concatenate(pool.map(Objective.__call__, [(share,) for share in shares]))
