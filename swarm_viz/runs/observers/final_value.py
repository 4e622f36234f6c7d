"""Making sure that the value which a function's search reports is the function's own.

A search keeps the best value that it has seen, which on a noisy function is the luckiest. So one
evaluation is kept back to repeat the best point. If that gives another value, the rest of the
budget goes to choosing among the last best points, and to a mean of fresh values at the winner.
"""

import math
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from swarm_viz.runs.observers.final_check import FinalCheck
from swarm_viz.runs.searches.points import PointSearch
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array
from swarm_viz.tasks.functions.objective import OWN_ROW_ONLY, is_close, is_same

if TYPE_CHECKING:
    from swarm_viz.planners.runner import Runner

_REPEATS = 8  # A function that fails now and then may well do so twice.
_FRAMES_PER_REPEAT = 50
_FINEST = 10_000  # The most steps of a grid between two values.
_SHARE = 0.1  # Of the evaluations, for the choice and the mean.
_LEAST_DRAWS = 8
_MOST_DRAWS = 400
_FINALISTS = 8
_DRAWS_FOR_A_SPREAD = 4
_DRAWS_AT_THE_LIMIT = 32


class FinalValue(FinalCheck):
    """The check of a function's best point. Making it pays for one evaluation in advance."""

    def __init__(self, runner: "Runner") -> None:
        super().__init__(runner)
        search = self._search
        self._applies = search.env.may_be_noisy
        self._first_batch = max(search.frames, 1)
        self._dearest_epoch = self._first_batch
        self._frames_before_epoch: int | None = None
        self._prepaid = 0
        self._is_repeatable = False
        self._checked: Population | None = None
        self._fresh = np.zeros(0)
        if self._applies and not search.env.exact and search.frames > 0:
            self._prepay(search)

    def between_epochs(self) -> None:
        """Look for noise while budget is left."""
        if not self._applies:
            return
        search = self._search
        if self._frames_before_epoch is None:
            search.refund_repeats()  # It may have been resumed.
        else:
            cost = search.frames - self._frames_before_epoch
            self._dearest_epoch = max(self._dearest_epoch, cost)
        self._look_for_noise(search, self._dearest_epoch)
        self._frames_before_epoch = search.frames

    def confirm(self, is_interrupted: bool) -> None:
        """Give the best point its own value, or the mean of its values.

        Raises:
            ValueError: If its value in the search depended on the other points of its batch.
        """
        if is_interrupted:  # An interrupt waits for no function.
            return
        search = self._search
        if self._applies and not np.isnan(search.best_reward):
            self._check(search)
            self._average(search, max(_draws_for(search.frames), _LEAST_DRAWS))
        self._runner.findings["confirmed"] = True

    @property
    def _search(self) -> PointSearch:
        search = self._runner.planner.search
        assert isinstance(search, PointSearch)
        return search

    def _look_for_noise(self, search: PointSearch, dearest: int) -> None:
        if np.isnan(search.best_reward):
            return
        if search.reaches_reward_limit(search.best_reward):
            self._check(search)
            self._test_at_the_limit(search)
        budget = search.limits.max_frames
        # Swarms double, so the next epoch may cost twice as much as any before it.
        if not budget or search.frames_left > min(_draws_for(budget) + 2 * dearest, budget / 2):
            return
        function = search.env
        if self._checked is None and (_is_coarse(search) or not function.repeats_first_batch):
            self._check(search)
            if not (self._is_repeatable or function.exact):
                self._prepay(search)  # The last best point will need its own value too.
        self._average(search, budget)

    def _check(self, search: PointSearch) -> None:
        """Evaluate the best point alone, and mark the search if the function proves noisy."""
        if search.standard_error or self._is_repeatable or search.best is self._checked:
            return
        function = search.env
        found = search.best_reward
        self._fresh = self._draw(search, _best_point(search), 1)
        if len(self._fresh) == 0:
            return
        own = float(self._fresh[0])
        if own == found:
            self._rule_out_chance(search)
        elif is_same(own, found):
            search.correct_best(own)
        elif function.gets_batches and not function.exact and np.isfinite(own):
            self._tell_batch_from_noise(search, own)
        else:
            search.note_noise()
        self._checked = search.best

    def _rule_out_chance(self, search: PointSearch) -> None:
        """Counts and shares can repeat by chance, so they must do so more than once."""
        budget = search.limits.max_frames or search.frames
        more = min(_REPEATS - 1, budget // _FRAMES_PER_REPEAT) if _is_coarse(search) else 0
        self._fresh = np.append(self._fresh, self._draw(search, _best_point(search), more))
        if (self._fresh == search.best_reward).all():
            self._is_repeatable = True
            search.note_repeats(len(self._fresh) - 1)
        else:
            search.note_noise()

    def _tell_batch_from_noise(self, search: PointSearch, own: float) -> None:
        """Find out why the best point has the value `own` alone, and had another in its batch."""
        function = search.env
        found = search.best_reward
        is_rounding = is_close(own, found, search.trajectory()["score"].to_numpy())
        repeats = int(not function.repeats_first_batch) if is_rounding else _REPEATS
        for _ in range(repeats):
            self._fresh = np.append(self._fresh, self._draw(search, _best_point(search), 1))
            if self._fresh[-1] != own:
                search.note_noise()
                return
        if is_rounding:
            search.correct_best(own)
        elif len(self._fresh) <= _REPEATS:  # The budget has left the question open.
            search.note_noise()
        else:
            search.correct_best(own)
            raise ValueError(
                f"{function.name} gave {found!r} for the best point in a batch, and always gives "
                f"{own!r} for it alone, so the search was misled. {OWN_ROW_ONLY}"
            )

    def _test_at_the_limit(self, search: PointSearch) -> None:
        """Let a noisy value end the search only if fresh ones reach `reward_limit` too."""
        if search.standard_error != math.inf:
            return
        values = np.zeros(0)
        for _ in range(int(min(_DRAWS_AT_THE_LIMIT, search.frames_left / 4)) // 2):
            values = np.append(values, _finite(self._draw(search, _best_point(search), 2)))
            if len(values) and not search.reaches_reward_limit(values.mean()):
                break
        if len(values):
            margin = 2 * values.std() / math.sqrt(len(values))
            search.correct_best(values.mean() - search.sign * margin)

    def _average(self, search: PointSearch, most: int) -> None:
        """Replace a lucky result by a mean, in at most `most` evaluations."""
        if search.standard_error != math.inf:
            return
        n = int(min(most, search.frames_left + self._prepaid))
        before = search.frames - self._prepaid
        point, lucky = self._choose(search, n // 2)
        # The values that chose the point are lucky too, so none of them enters the mean.
        draws = self._draw(search, point, n - (search.frames - self._prepaid - before))
        if search.best is self._checked and np.array_equal(point, _best_point(search)):
            draws = np.append(self._fresh, draws)
        values = _finite(draws)
        if len(values) == 0:
            if len(draws) >= _LEAST_DRAWS:
                raise ValueError(
                    f"{search.env.name} gave {lucky!r} at the best point, and now has no "
                    f"finite value there in {len(draws)} tries. Check what it keeps between calls."
                )
            return
        # Rounding must not change a value that is the same every time.
        search.correct_best(values[0] + np.mean(values - values[0]), point)
        if len(values) >= _DRAWS_FOR_A_SPREAD:  # Rare noise may show only in the lucky value.
            spread = np.std(np.append(values, lucky) - lucky, ddof=1)
            search.note_noise(float(spread / math.sqrt(len(values))))

    def _choose(self, search: PointSearch, n: int) -> tuple[Array, float]:
        """Return the best of the last best points, by successive halving in `n` evaluations."""
        finalists = search.last_best_points(_FINALISTS)
        rounds = math.ceil(math.log2(len(finalists)))
        if n < 2 * rounds * len(finalists):
            return finalists[0]
        seen = {index: np.zeros(0) for index in range(len(finalists))}
        while len(seen) > 1:
            costs = {}
            for index in seen:
                draws = self._draw(search, finalists[index][0], n // rounds // len(seen))
                values = seen[index] = np.append(seen[index], _finite(draws))
                costs[index] = -search.sign * values.mean() if len(values) else math.inf
            better = sorted(seen, key=costs.__getitem__)[: (len(seen) + 1) // 2]
            seen = {index: seen[index] for index in better}
        return finalists[next(iter(seen))]

    def _draw(self, search: PointSearch, point: Array, n: int) -> Array:
        """Evaluate a point `n` times, or as often as the budget allows."""
        function = search.env
        n = int(min(n, search.frames_left + self._prepaid))
        # The points of one call may share their noise, and workers have copies of its generator.
        size = self._first_batch if function.exact else 1
        values = [np.zeros(0)]
        for done in range(0, n, size):
            count = min(size, n - done)
            values.append(function.evaluate([point] * count))
            search.spend(count - self._prepaid)
            self._prepaid = 0
        return np.concatenate(values)

    def _prepay(self, search: PointSearch) -> None:
        if search.frames_left and not self._prepaid:
            self._prepaid = 1
            search.spend(1)


def _is_coarse(search: PointSearch) -> bool:
    """Whether the first best values lie on one grid, as counts and shares do in any units."""
    first, *later = (value for _, value in search.first_best_points(_FINALISTS))
    gains = [value - first for value in later if value != first]
    shares = [gain / gains[-1] for gain in gains]
    # Values that have converged all gain the same, which shows no grid.
    between = [share for share in shares if abs(share - 1) > 1 / _FINEST]
    return all(map(_is_simple, between or [first, *later]))


def _is_simple(number: float) -> bool:
    return math.isclose(number, Fraction(number).limit_denominator(_FINEST), rel_tol=1e-12)


def _best_point(search: PointSearch) -> Array:
    return search.last_best_points(1)[0][0]


def _draws_for(frames: int) -> int:
    return min(math.ceil(_SHARE * frames), _MOST_DRAWS)


def _finite(values: Array) -> Array:
    """Leave out the evaluations that failed."""
    return np.asarray(values[np.isfinite(values)])
