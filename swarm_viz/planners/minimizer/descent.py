"""Following a function's gradient from a point, a few steps an epoch."""

from collections.abc import Generator, Iterator, Mapping
from typing import Any

import numpy as np

from swarm_viz.planners.minimizer.cube import UnitCube
from swarm_viz.planners.minimizer.solver import Solver
from swarm_viz.planners.minimizer.trial import Trial
from swarm_viz.planners.minimizer.tuning import Tuning
from swarm_viz.runs.searches.points import PointSearch
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored
from swarm_viz.tasks.functions.constraints import difference_steps
from swarm_viz.tasks.functions.function import Function


@stored(
    "Descent",
    state="walker is_over _origin _start _at _is_fine _best_before _began_at_best _costs _slopes",
)
class Descent(Stateful):
    """One walker that a quasi-Newton `Solver` leads to the bottom of its valley.

    The solver asks for costs and gradients. A cost is the function's value at one point, signed so
    that lower is better. A gradient is one batch of finite differences, which workers share.

    A descent begins with forward differences. If it ends at the search's best point, a fine one
    follows from there, with central differences, which cost twice as much.

    A solver cannot be saved, but all that it was told can. So after a checkpoint, a new solver is
    told the same again, at no cost in evaluations, and arrives where the last one stood.

    Attributes:
        walker: Where the descent stands, as a population of one. It may be infeasible, and dead.
        is_over: Whether it has ended.
    """

    _not_saved = frozenset({"_search", "_function", "_cube", "_solver", "_is_outdated", "_told"})
    walker: Population

    def __init__(self, tuning: Tuning) -> None:
        self._tuning = tuning
        self._solver: Solver | None = None
        self._is_outdated = False  # Whether a cost has changed since the solver was told it.
        self._told: Population | None = None

    def bind(self, search: PointSearch) -> None:
        """Join the search of a `Function`, which counts the evaluations and keeps the best."""
        assert isinstance(search.env, Function)
        self._search = search
        self._function = search.env
        self._cube = UnitCube(search.env)
        self.is_over = True

    def begin_at(self, walker: Population, is_fine: bool = False) -> None:
        """Begin a descent at one walker."""
        self.close()
        self.walker = walker
        self.is_over = not (walker.alive[0] and len(self._cube.axes))
        self._is_fine = is_fine
        self._best_before = self._search.best_reward
        self._began_at_best = bool(walker.env_states.rewards[0] == self._best_before)
        self._origin = walker.env_states.states.reshape(1, -1).astype(float)

        # These are points of the unit cube. The bytes of such a point are its key.
        self._start = self._cube.from_box(self._cube.reals_of(walker)[0])
        self._at = self._start
        self._costs = {self._start.tobytes(): self._costs_of(walker)[0].item()}
        self._slopes: dict[bytes, Array] = {}

    def ask(self, to_the_end: bool = False) -> Iterator[Trial]:
        """Yield one epoch's trials. Each must be told before the next is taken.

        An epoch takes half as many steps as all before it, so a long descent needs few epochs.
        The caller may leave at any trial. The next epoch then asks for it again.
        """
        if self._is_outdated:
            self.close()
        max_gradients = self._tuning.gradient_growth * len(self._slopes) + 1
        if to_the_end:
            max_gradients = np.inf
        while not self.is_over:
            has_ended = yield from self._follow_solver(max_gradients)
            if not has_ended:
                return
            self.close()
            yield from self._become_feasible()
            self._finish()
            if not to_the_end:
                return

    def tell(self, moved: Population | None) -> None:
        """Give the walkers of the last trial after their moves. None ends the descent there."""
        self._told = moved

    def close(self) -> None:
        """Drop the solver and its thread. If the descent goes on, it makes a new one."""
        if self._solver is not None:
            self._solver.close()
        self._solver = None
        self._is_outdated = False

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.close()
        super().set_state(state)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_solver": None}

    def _follow_solver(self, max_gradients: float) -> Generator[Trial, None, bool]:
        """Answer the solver's requests. Return whether it has ended, and not just the epoch."""
        solver = self._solver = self._solver or self._new_solver()
        while (request := solver.ask()) is not None:
            key = request.point.tobytes()
            if request.kind == "cost":
                if key not in self._costs:
                    yield from self._go_to(request.point)
                answer: float | Array | None = self._costs.get(key)
            else:
                if key not in self._slopes and np.isfinite(self._costs[key]):
                    if len(self._slopes) >= max_gradients:
                        return False
                    yield from self._measure_gradient(request.point)
                answer = self._slopes.get(key)
            if answer is None:
                break
            solver.tell(answer)
        return True

    def _new_solver(self) -> Solver:
        tuning = self._tuning
        first_step = tuning.first_fine_step if self._is_fine else tuning.first_step
        return Solver(self._start, first_step, self._cube.constraints(self._origin), tuning)

    def _go_to(self, point: Array) -> Generator[Trial, None, bool]:
        """Move the walker to a point of the cube, and note its cost. Return whether it went."""
        if not np.isfinite(point).all():
            return False
        moved = yield from self._probe(self._cube.to_box(point)[None])
        if moved is None:
            return False
        self.walker = moved
        self._at = point.copy()
        self._costs[point.tobytes()] = self._costs_of(moved)[0].item()
        return True

    def _measure_gradient(self, point: Array) -> Iterator[Trial]:
        """Note the gradient at a point of the cube, from probes along each axis."""
        if not np.array_equal(point, self._at):
            # The solver has come back to an earlier point, whose value may now be another.
            self._is_outdated = True
            if not (yield from self._go_to(point)):
                return

        here = self._cube.reals_of(self.walker)[0]
        ends = self._ends_of_differences(here)
        is_moved = np.concatenate([np.eye(len(here), dtype=bool)] * len(ends))
        probes = yield from self._probe(np.where(is_moved, ends.reshape(-1, 1), here))
        if probes is None:
            return

        rises = self._costs_of(probes).reshape(ends.shape) - self._costs_of(self.walker)[0]
        runs = self._cube.reals_of(probes)[is_moved].reshape(ends.shape) - here
        self._slopes[point.tobytes()] = _slopes_from(rises, runs) * self._cube.width

    def _ends_of_differences(self, here: Array) -> Array:
        """Return where to probe each axis: one row for forward differences, two for central."""
        low = self._cube.low
        high = self._cube.high
        sizes = difference_steps(here, low, high, self._function.bounds)
        if self._is_fine:
            return np.asarray(np.clip([here + 10 * sizes, here - 10 * sizes], low, high))
        return np.where(here + sizes <= high, here + sizes, here - sizes)[None]

    def _probe(self, reals: Array) -> Generator[Trial, None, Population | None]:
        """Evaluate points that differ from the walker's in their real coordinates.

        The solver needs the values of just these points, so broken constraints are not repaired.
        """
        n = len(reals)
        points = self.walker.env_states.states.reshape(1, -1).astype(float).repeat(n, axis=0)
        points[:, self._cube.axes] = reals
        origins = self.walker if n == 1 else self.walker.repeat(0, n)
        trial = Trial.at(points, origins)
        trial.moves.update(probe=True)
        yield trial
        return self._take_told()

    def _become_feasible(self) -> Iterator[Trial]:
        """Let the function repair the walker. SLSQP ends on either side of a limit, by rounding."""
        if self._function.constraints is not None and not self.walker.alive[0]:
            yield Trial.at(self.walker.env_states.states, self.walker)
            self.walker = self._take_told() or self.walker

    def _finish(self) -> None:
        self.is_over = True
        self._costs = {}
        self._slopes = {}
        has_gained = self._search.best_reward != self._best_before
        if not self._is_fine and (has_gained or self._began_at_best):
            self.begin_at(self._search.best, is_fine=True)

    def _take_told(self) -> Population | None:
        told = self._told
        self._told = None  # Walkers that are held keep their moves in the history tree.
        return told

    def _costs_of(self, walkers: Population) -> Array:
        values = walkers.env_states.rewards
        return np.where(np.isfinite(values), -self._search.sign * values, np.inf)


def _slopes_from(rises: Array, runs: Array) -> Array:
    """Return each column's slope, from those of its probes that have a value; 0 if none has."""
    is_usable = np.isfinite(rises) & (runs != 0)
    rise = (np.where(is_usable, rises, 0) * np.sign(runs)).sum(axis=0)
    run = (abs(runs) * is_usable).sum(axis=0)
    return np.asarray(rise / np.where(run > 0, run, np.inf))
