"""A search whose result is the best point of a function."""

from typing import Any

import numpy as np
import pandas as pd

from swarm_viz.runs.run_data import RunData
from swarm_viz.runs.searches.lines import TaskSearch
from swarm_viz.runs.start import check_function
from swarm_viz.runs.tables import points_table
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array, StatesEnv
from swarm_viz.swarm.stored import stored
from swarm_viz.tasks.functions.function import Function

# A function's result needs no ancestry, so it is kept only for swarms small enough to draw.
_MAX_TRACED_POINTS = 2_000
_ZERO = 1e-20


@stored("PointSearch", state="_best_points standard_error repeats")
class PointSearch(TaskSearch):
    """Keeps a function's successive best points, and how sure the last one's value is.

    Attributes:
        standard_error: That of a noisy function's best value, if it is a mean; infinity if it is
            none yet. It is 0 as long as no noise has shown.
        repeats: The further evaluations that have shown a function's whole numbers to be steady.
    """

    env: Function
    standard_error = 0.0
    repeats = 0

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._best_points: list[tuple[Array, float]] = []

    @property
    def best_size(self) -> float:
        """What a tolerance on the best value is a share of, in the function's own units.

        That is the value's size. Once it is zero but for rounding, it is that of the first values.
        """
        # Of two, so that a first batch which only met a huge penalty does not count.
        first = min((abs(value) for _, value in self._best_points[:2]), default=0.0)
        size = abs(self.best_reward)
        return first if size <= _ZERO * first else size

    def first_best_points(self, n: int) -> list[tuple[Array, float]]:
        """Return up to `n` of the successive best points and their values, the first first."""
        return self._best_points[:n]

    def last_best_points(self, n: int) -> list[tuple[Array, float]]:
        """Return up to `n` of the successive best points and their values, the last first."""
        return self._best_points[: -n - 1 : -1]

    def trajectory(self) -> pd.DataFrame:
        """Return the successive best points."""
        if not self.standard_error:
            return points_table(self._best_points)
        *earlier, last = self._best_points
        # Values that were better than the result's mean were so by luck.
        worse = [(point, value) for point, value in earlier if self.sign * (value - last[1]) < 0]
        errors = [np.nan] * len(worse) + [self.standard_error]
        return points_table([*worse, last]).assign(standard_error=errors)

    def consider(self, walkers: Population, valid: Array, are_present: bool = False) -> None:
        best = self.scoring.best(self.best, walkers, valid, self.sign)
        if best is self.best:
            return
        self.best = best
        point = self.scoring.position(best)
        if point is not None:
            self._best_points.append((point, self.best_reward))
            if self.standard_error:
                self.note_noise()

    def note_losses(self, points: Array) -> None:
        """A value below zero loses nothing."""

    def forget_improvements(self) -> None:
        """Drop the earlier best points, which an island leaves to its coordinator."""
        self._best_points = []

    # What further evaluations of the best point have shown.

    def correct_best(self, value: float, point: Array | None = None) -> None:
        """Give the best point the value that it has on its own, or put another point there."""
        if point is None:
            point = self._best_points[-1][0]
        self.best = self.best.take([0])
        self.best.env_states.update(states=point[None], observs=point[None], rewards=value)
        self.best.walkers_states.update(scores=value)
        self._best_points[-1] = point, float(value)

    def note_noise(self, standard_error: float = np.inf) -> None:
        """Say that values vary. By default the best one is a single draw, and no mean."""
        self.standard_error = standard_error

    def note_repeats(self, repeats: int) -> None:
        """Say that this many further evaluations, which are paid for, gave the same value."""
        self.repeats = repeats

    def refund_repeats(self) -> None:
        """Take those evaluations back, to make them again where an unbroken search would."""
        self.frames -= self.repeats
        self.repeats = 0

    # Starting and moving.

    def _start(self, n: int) -> Population:
        run = self._earlier.run
        guesses = 0
        if run is None and not self.has_begun:
            guesses = self.env.count_guesses(self._given.state)
        size = self.env.size_first_batch(n, guesses, self.frames_left)
        if run is None or run.best_position is None:
            states = self.states_at_origin(size)
        else:
            states = self._states_after(run, size)
        self.quantities.check_keys(states)
        walkers = self._first_walkers(states)
        self.consider(walkers, self._kill_invalid(walkers))
        return self._best_among(walkers, n)

    def _states_after(self, run: RunData, n: int) -> StatesEnv:
        """Return points of which the first is an earlier run's best, and take over its history."""
        check_function(run, self.env)
        states = self.env.reset_to(run.best_position, n)
        states.frames[0] -= 1  # The earlier run has paid for this point.
        if not self._best_points:
            is_worse = self.sign * (run.trajectory["score"] - states.rewards[0]) < 0
            worse = run.trajectory[is_worse]
            self._best_points = list(zip(worse["action"], worse["score"], strict=True))
        return states

    def _best_among(self, walkers: Population, n: int) -> Population:
        """Return the `n` best walkers, in their order."""
        if walkers.n <= n:
            return walkers
        costs = np.where(walkers.alive, -self.sign * walkers.walkers_states.scores, np.inf)
        rows = np.argsort(costs, kind="stable")[:n]
        best = walkers.take(np.sort(rows))
        best.walkers_states.update(sources=np.arange(n))
        return best

    def _add_to_tree(self, moved: Population) -> None:
        if moved.n <= _MAX_TRACED_POINTS:
            super()._add_to_tree(moved)

    def _columns_of(self, moved: Population) -> dict[str, Array]:
        columns = super()._columns_of(moved)
        del columns["action"]  # A point does not follow from its steps, which may be large arrays.
        return columns
