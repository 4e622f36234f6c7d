"""The ways in which a swarm can search a function. A `Portfolio` lets them take turns."""

from abc import ABC, abstractmethod

import numpy as np

from swarm_viz.planners.minimizer import decisions
from swarm_viz.planners.minimizer.decisions import Decisions
from swarm_viz.planners.minimizer.descent import Descent
from swarm_viz.planners.minimizer.trial import Trial
from swarm_viz.planners.minimizer.tuning import Tuning
from swarm_viz.planners.models.base import Model
from swarm_viz.planners.models.cma import SingleCMAES, least_generation
from swarm_viz.planners.models.coordinates import CoordinateSteps
from swarm_viz.runs.searches.points import PointSearch
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored
from swarm_viz.swarm.walkers import Walkers
from swarm_viz.tasks.functions.function import Function


def free_dims(function: Function) -> int:
    """Return how many of a function's coordinates can change."""
    return int(np.count_nonzero(function.bounds.low < function.bounds.high))


@stored("Strategy", state="swarm attempts debt _idle")
class Strategy(Stateful, ABC):
    """A way to search a function, in one attempt after another.

    An attempt usually begins with walkers that are scattered over the box, and it ends when they
    have settled. A strategy evaluates nothing itself. It asks the planner for a `Trial`, and is
    told how that turned out.

    Args:
        tuning: The minimizer's.
        share: Its part of the evaluations, relative to the other strategies'.

    Attributes:
        model: What chooses its moves and learns from them, if a model does.
        swarm: Its walkers between two turns; None if it has to begin a new attempt.
        attempts: How many it has begun.
        debt: The moves that it has made, divided by its share.
    """

    _not_saved = frozenset({"share", "_search", "_walkers", "_function", "_dims"})
    model: Model | None = None

    def __init__(self, tuning: Tuning, share: float) -> None:
        self._tuning = tuning
        self.share = share

    def bind(self, search: PointSearch, walkers: Walkers) -> None:
        """Join a search that is about to begin."""
        assert isinstance(search.env, Function)
        self._search = search
        self._walkers = walkers
        self._function = search.env
        self._dims = free_dims(search.env)
        self.swarm: Population | None = None
        self.attempts = 0
        self.debt = 0.0
        self._idle = 0  # For how long the attempt has gained nothing.

    @abstractmethod
    def size(self) -> int:
        """Return how many walkers its next attempt should have."""

    def restart(self, walkers: Population) -> None:
        """Get ready for a new attempt, before `walkers` are scattered."""

    def must_scatter(self, is_new_attempt: bool) -> bool:
        """Whether this epoch sends the walkers to random points, for `adopt` to begin with."""
        return is_new_attempt

    def adopt(self, swarm: Population) -> None:
        """Begin an attempt with these walkers, where they are."""
        self.attempts += 1
        self._idle = 0

    @abstractmethod
    def has_settled(self, swarm: Population) -> bool:
        """Whether more moves would be wasted."""

    def _merits(self, swarm: Population) -> Array:
        """Return the walkers' values, signed so that higher is better; NaN for the dead."""
        return np.where(swarm.alive, self._walkers.merits(swarm), np.nan)

    def _doubled(self, first_size: int) -> int:
        """Return the size of a swarm that has doubled with each attempt."""
        return int(min(first_size * 2 ** min(self.attempts, 10), self._tuning.max_walkers))


@stored("Descending", state="descent", uses=(Descent,))
class Descending(Strategy):
    """The walkers scatter, and the best of them follows the gradient to the bottom of its valley.

    This is by far the quickest way on a smooth function with few valleys. The others only wait.

    Attributes:
        descent: Asks for that walker's trials, several in an epoch.
    """

    def __init__(self, tuning: Tuning) -> None:
        super().__init__(tuning, tuning.descent_share)
        self.descent = Descent(tuning)

    def bind(self, search: PointSearch, walkers: Walkers) -> None:
        super().bind(search, walkers)
        self.descent.bind(search)

    def size(self) -> int:
        return min(10 + 2 * min(self._dims, 20) + 2 * self.attempts, self._tuning.max_walkers)

    def adopt(self, swarm: Population) -> None:
        super().adopt(swarm)
        self.descent.begin_at(swarm.take([self._walkers.leader(swarm)]))

    def after_descent(self, swarm: Population) -> tuple[Population, Decisions]:
        """Put the swarm's leader where the descent stands, if that is better."""
        rows = np.arange(swarm.n)
        leader = self._walkers.leader(swarm)
        if self._merits(self.descent.walker)[0] > self._merits(swarm)[leader]:
            rows[leader] = swarm.n
        moved = Population.concat([swarm, self.descent.walker]).take(rows)
        moved.walkers_states.update(sources=np.arange(swarm.n))
        return moved, {decisions.DESCENDED: rows == swarm.n, decisions.WAITED: True}

    def has_settled(self, swarm: Population) -> bool:
        return self.descent.is_over


class SwarmStrategy(Strategy):
    """A strategy that moves all its walkers at once, in one trial an epoch."""

    model: Model

    def ask(self, swarm: Population) -> Trial:
        """Return the points to evaluate next: by default, where the model sends each walker."""
        return Trial(swarm, self.model.predict(swarm))

    @abstractmethod
    def tell(self, swarm: Population, moved: Population) -> tuple[Population, Decisions]:
        """Hear the trial's walkers after their moves. Return the swarm that goes on, and why."""


@stored("Sweeping", state="model _merged", uses=(CoordinateSteps,))
class Sweeping(SwarmStrategy):
    """Coordinate search: all walkers leave the search's best point, each along one axis.

    One walker instead tries all the gains of the last epoch at once. This finds the lowest valley
    of a function whose coordinates are nearly independent, however many valleys it has.
    """

    _not_saved = Strategy._not_saved | {"_centre", "_centre_merit", "_patience"}
    model: CoordinateSteps

    def __init__(self, tuning: Tuning) -> None:
        super().__init__(tuning, tuning.sweep_share)
        self.model = CoordinateSteps(shortest=tuning.shortest_sweep_step)

    def bind(self, search: PointSearch, walkers: Walkers) -> None:
        super().bind(search, walkers)
        self.model.bind(search.env, search.env.random_state)
        self._merged: Array | None = None  # The last epoch's gains; NaN where there was none.

        # An axis with few values is soon exhausted.
        patience = self._tuning.sweep_patience_per_dim
        width = self._function.bounds.width
        has_few_values = self._function.whole | (width == 0)
        self._patience = np.where(has_few_values, np.minimum(2 * width, patience), patience).sum()

    def size(self) -> int:
        for_the_axes = max(min(4 * self._dims, 50), 12)
        return min(max(for_the_axes, self._search.frames // 1000), self._tuning.max_walkers)

    def restart(self, walkers: Population) -> None:
        self.adopt(walkers)

    def must_scatter(self, is_new_attempt: bool) -> bool:
        return not self._search.best.alive[0]

    def ask(self, swarm: Population) -> Trial:
        best = self._search.best
        self._centre = best.env_states.states[0].astype(float)
        self._centre_merit = self._merits(best)[0]
        trial = super().ask(best.repeat(0, swarm.n))
        if self._merged is not None:
            trial.moves.actions[0] = np.nan_to_num(self._merged - self._centre)
        return trial

    def tell(self, swarm: Population, moved: Population) -> tuple[Population, Decisions]:
        merits = self._merits(moved)
        has_gained = merits > self._centre_merit
        gainers = np.flatnonzero(has_gained)
        if len(gainers):
            self._idle = 0
        else:
            self._idle += swarm.n

        self._merged = None
        if len(gainers) > 1:
            self._merged = np.full(self._centre.shape, np.nan)
            # Of two gains along one axis, the better one comes last, and so is kept.
            for point in moved.env_states.states[gainers[np.argsort(merits[gainers])]]:
                self._merged = np.where(point != self._centre, point, self._merged)
        return moved, {decisions.IMPROVED: has_gained, decisions.MISSED: True}

    def has_settled(self, swarm: Population) -> bool:
        return bool(self._idle >= self._patience)


@stored("Adapting", state="model _record _is_level", uses=(SingleCMAES,))
class Adapting(SwarmStrategy):
    """CMA-ES: the walkers are drawn from a normal that learns the shape of their valley.

    It suits slanted, rough or rippled valleys. Each attempt has twice the walkers of the last,
    and so sees past larger ripples (IPOP). An attempt ends when its median value has long stopped
    improving, or when its values have come so close that it cannot catch up with the best point.

    Args:
        tuning: The minimizer's.
        tol: Values that differ by this share of their size need not be told apart.
    """

    _not_saved = Strategy._not_saved | {"_tol"}
    model: SingleCMAES

    def __init__(self, tuning: Tuning, tol: float) -> None:
        super().__init__(tuning, tuning.cma_share)
        self.model = SingleCMAES(sigma=tuning.cma_sigma)
        self._tol = tol

    def bind(self, search: PointSearch, walkers: Walkers) -> None:
        super().bind(search, walkers)
        self.model.bind(search.env, search.env.random_state)
        self._record: float | None = None  # The attempt's best median merit.
        self._is_level = False

    def size(self) -> int:
        return self._doubled(2 * least_generation(self._dims))

    def adopt(self, swarm: Population) -> None:
        super().adopt(swarm)
        better_half = np.argsort(-self._merits(swarm))[: max(swarm.n // 2, 1)]
        mean = swarm.env_states.states[better_half].mean(axis=0, dtype=float)
        self.model.begin_at(mean, swarm.n)
        self._record = None
        self._is_level = False

    def tell(self, swarm: Population, moved: Population) -> tuple[Population, Decisions]:
        merits = np.sort(self._merits(moved)[moved.alive])
        self._idle += swarm.n
        if len(merits):
            median = float(merits[len(merits) // 2])
            if self._record is None or median > self._record:
                self._record = median
                self._idle = 0
        if len(merits) >= 4:
            self._is_level = bool(merits[-1] - merits[0] <= self._negligible_spread(merits[-1]))
        return moved, {decisions.SAMPLED: True}

    def _negligible_spread(self, top_merit: float) -> float:
        size = abs(top_merit)
        lag = self._merits(self._search.best)[0] - top_merit
        rounding = self._tuning.settled_spread * size
        hopeless = self._tuning.hopeless_spread * lag
        tolerated = self._tol * max(size, self._search.best_size) / 10
        return float(max(rounding, hopeless, tolerated))

    def has_settled(self, swarm: Population) -> bool:
        generation = max(swarm.n, least_generation(self._dims))
        patience = self._tuning.cma_patience_generations * generation
        patience += self._tuning.cma_patience_per_dim * self._dims
        return self._is_level or self._idle > patience or self.model.has_converged


@stored("Evolving")
class Evolving(SwarmStrategy):
    """Each walker moves by a model, and takes back a move that made it worse.

    With differential evolution as the model this is slow, but it keeps many valleys in play. Each
    attempt has twice the walkers of the last.
    """

    _not_saved = Strategy._not_saved | {"model"}  # The planner saves it.

    def __init__(self, tuning: Tuning, model: Model) -> None:
        super().__init__(tuning, tuning.evolution_share)
        self.model = model

    def size(self) -> int:
        return self._doubled(self._tuning.evolution_walkers)

    def restart(self, walkers: Population) -> None:
        # What the model has learnt holds for one valley only.
        self.model.bind(self._function, self._function.random_state)

    def tell(self, swarm: Population, moved: Population) -> tuple[Population, Decisions]:
        old = self._merits(swarm)
        new = self._merits(moved)
        if (new > old + self._tuning.settled_spread * np.abs(old)).any():
            self._idle = 0
        else:
            self._idle += 1

        keeps_move = moved.alive & ~(new < old)  # A walker that was dead takes any value.
        rows = np.arange(swarm.n)
        kept = Population.concat([swarm, moved]).take(np.where(keeps_move, swarm.n + rows, rows))
        return kept, {decisions.KEPT: keeps_move, decisions.MOVED_BACK: True}

    def has_settled(self, swarm: Population) -> bool:
        patience = self._tuning.evolution_patience
        merits = self._merits(swarm)[swarm.alive]
        if len(merits) == 0 or self._idle >= patience:
            return True
        is_level = np.ptp(merits) <= self._tuning.settled_spread * np.abs(merits).max()
        return bool(is_level and self._idle * swarm.n >= patience)
