"""The ways in which a swarm can search a function. A `Portfolio` lets them take turns."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from swarm_viz.planners.minimizer.polish import Descent
from swarm_viz.planners.models.base import Model
from swarm_viz.planners.models.cma import SingleCMAES, least_generation
from swarm_viz.planners.models.coordinates import CoordinateSteps
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.search import Search
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.states import Array, StatesModel
from swarm_viz.swarm.stored import stored
from swarm_viz.swarm.walkers import Walkers
from swarm_viz.tasks.functions.function import Function

_LARGEST = 512  # No swarm grows beyond this by itself.
_SETTLED = 1e-12  # A gain or a spread below this share of the value is rounding.
_PATIENCE = 400  # Epochs without a gain for any walker, after which evolution counts as stuck.
_STEPS_PER_AXIS = 30  # Without a gain, after which a coordinate search counts as stuck.
_SIGMA = 0.15  # The first standard deviation of CMA-ES, as a share of the box.
_HOPELESS = 3e-3  # A swarm whose spread is this share of its lag will not catch up.


def free_dims(function: Function) -> int:
    """Return how many of a function's coordinates can change."""
    return int(np.count_nonzero(function.bounds.low < function.bounds.high))


@stored("Strategy", state="swarm attempts debt _idle", constants=lambda: (_LARGEST, _SETTLED))
class Strategy(Stateful, ABC):
    """A swarm's way to begin an attempt, to move, and to tell that it has settled.

    Attributes:
        share: Its part of the evaluations, relative to the other strategies'.
        model: What chooses its moves and learns from them, if a model does.
        swarm: Its walkers between two turns; None if it has to begin a new attempt.
        attempts: How many it has begun.
        debt: The moves that it has made, divided by its share.
    """

    _not_saved = frozenset({"_search", "_walkers", "_function", "_dims"})
    share: float
    model: Model | None = None

    def bind(self, search: Search, walkers: Walkers) -> None:
        """Join a search that is about to begin."""
        assert isinstance(search.env, Function)
        self._search, self._walkers, self._function = search, walkers, search.env
        self._dims = free_dims(search.env)
        self.swarm: Population | None = None
        self.attempts, self.debt, self._idle = 0, 0.0, 0

    @abstractmethod
    def size(self) -> int:
        """Return how many walkers its next attempt should have."""

    def begin(self, walkers: Population) -> Population:
        """Return the first swarm of an attempt: by default, `walkers` scattered over the box."""
        steps = self._function.draw(walkers.n)[0].astype(float) - walkers.env_states.states
        swarm = self._search.move(walkers, StatesModel(walkers.n, actions=steps))
        self.adopt(swarm)
        return swarm

    def adopt(self, swarm: Population) -> None:
        """Begin an attempt with these walkers, where they are."""
        self.attempts, self._idle = self.attempts + 1, 0

    @abstractmethod
    def move(self, swarm: Population) -> Population:
        """Return the swarm after one epoch's moves."""

    @abstractmethod
    def has_settled(self, swarm: Population) -> bool:
        """Whether more moves would be wasted."""

    def _merits(self, swarm: Population) -> Array:
        return np.where(swarm.alive, self._walkers.merits(swarm), np.nan)


@stored("Descending", state="descent", uses=(Descent,), constants=lambda: (Descending.share,))
class Descending(Strategy):
    """The walkers scatter, and the best of them follows the gradient to the bottom of its valley.

    This is by far the quickest way on a smooth function with few valleys.

    Args:
        must_stop: Asked before each evaluation.
    """

    share = 0.1

    def __init__(self, must_stop: Callable[[], bool]) -> None:
        self.descent, self._must_stop = Descent(), must_stop

    def bind(self, search: Search, walkers: Walkers) -> None:
        super().bind(search, walkers)
        self.descent.bind(search)

    def size(self) -> int:
        return min(10 + 2 * min(self._dims, 20) + 2 * self.attempts, _LARGEST)

    def adopt(self, swarm: Population) -> None:
        super().adopt(swarm)
        self.descent.begin_at(swarm.take([self._walkers.leader(swarm)]))

    def move(self, swarm: Population, to_the_end: bool = False) -> Population:
        if not self.descent.is_over:
            self.descent.advance(self._must_stop, to_the_end)
        rows, leader = np.arange(swarm.n), self._walkers.leader(swarm)
        if self._merits(self.descent.walker)[0] > self._merits(swarm)[leader]:
            rows[leader] = swarm.n
        moved = Population.concat([swarm, self.descent.walker]).take(rows)
        moved.walkers_states.update(sources=np.arange(swarm.n))
        return moved

    def has_settled(self, swarm: Population) -> bool:
        return self.descent.is_over


@stored(
    "Sweeping",
    state="model _merged",
    uses=(CoordinateSteps,),
    constants=lambda: (Sweeping.share, _STEPS_PER_AXIS),
)
class Sweeping(Strategy):
    """Coordinate search: all walkers leave the best point, each along one axis.

    One walker instead tries all the gains of the last epoch at once. This finds the lowest valley
    of a function whose coordinates are nearly independent, however many valleys it has.
    """

    share = 0.1
    model: CoordinateSteps

    def __init__(self) -> None:
        self.model = CoordinateSteps()

    def bind(self, search: Search, walkers: Walkers) -> None:
        super().bind(search, walkers)
        self.model.bind(search.env, search.env.random_state)
        self._merged: Array | None = None

    def size(self) -> int:
        return min(max(min(4 * self._dims, 50), 12, self._search.frames // 1000), _LARGEST)

    def begin(self, walkers: Population) -> Population:
        self.adopt(walkers)
        return self.move(walkers)

    def move(self, swarm: Population) -> Population:
        centre = self._search.best
        if not centre.alive[0]:
            return super().begin(swarm)
        origins, point = centre.repeat(0, swarm.n), centre.env_states.states[0].astype(float)
        moves = self.model.predict(origins)
        if self._merged is not None:
            moves.actions[0] = np.nan_to_num(self._merged - point)
        moved = self._search.move(origins, moves)
        merits = self._merits(moved)
        gains = np.flatnonzero(merits > self._merits(centre)[0])
        self._idle = 0 if len(gains) else self._idle + swarm.n
        self._merged = None
        if len(gains) > 1:  # NaN marks the coordinates without a gain. The best gain comes last.
            self._merged = np.full(point.shape, np.nan)
            for found in moved.env_states.states[gains[np.argsort(merits[gains])]]:
                self._merged = np.where(found != point, found, self._merged)
        return moved

    def has_settled(self, swarm: Population) -> bool:
        width = self._function.action_space.high  # type: ignore[attr-defined]
        steps = np.where(self._function.whole | (width == 0), 2 * width, _STEPS_PER_AXIS)
        return bool(self._idle >= np.minimum(steps, _STEPS_PER_AXIS).sum())


@stored(
    "Adapting",
    state="model _record _is_level",
    uses=(SingleCMAES,),
    constants=lambda: (Adapting.share, _SIGMA, _HOPELESS),
)
class Adapting(Strategy):
    """CMA-ES: the walkers are drawn from a normal that learns the shape of their valley.

    Each attempt has twice the walkers of the last, and so sees past larger ripples (IPOP).

    Args:
        tol: Values that differ by this share of their size need not be told apart.
    """

    _not_saved = Strategy._not_saved | {"_tol"}
    share = 0.65
    model: SingleCMAES

    def __init__(self, tol: float) -> None:
        self.model, self._tol = SingleCMAES(sigma=_SIGMA), tol

    def bind(self, search: Search, walkers: Walkers) -> None:
        super().bind(search, walkers)
        self.model.bind(search.env, search.env.random_state)
        self._record: float | None = None
        self._is_level = False

    def size(self) -> int:
        return min(2 * least_generation(self._dims) << min(self.attempts, 10), _LARGEST)

    def adopt(self, swarm: Population) -> None:
        super().adopt(swarm)
        better = np.argsort(-self._merits(swarm))[: max(swarm.n // 2, 1)]
        self.model.begin_at(swarm.env_states.states[better].mean(axis=0, dtype=float), swarm.n)
        self._record, self._is_level = None, False

    def move(self, swarm: Population) -> Population:
        moved = self._search.move(swarm, self.model.predict(swarm))
        merits = np.sort(self._merits(moved)[moved.alive])
        self._idle += swarm.n
        if len(merits) and (self._record is None or merits[len(merits) // 2] > self._record):
            self._record, self._idle = float(merits[len(merits) // 2]), 0
        if len(merits) >= 4:
            lag, size = self._merits(self._search.best)[0] - merits[-1], abs(merits[-1])
            tolerated = self._tol * max(size, self._search.best_size) / 10
            least = max(_SETTLED * size, _HOPELESS * lag, tolerated)
            self._is_level = bool(merits[-1] - merits[0] <= least)
        return moved

    def has_settled(self, swarm: Population) -> bool:
        patience = 20 * max(swarm.n, least_generation(self._dims)) + 30 * self._dims
        return self._is_level or self._idle > patience or self.model.has_converged


@stored("Evolving", constants=lambda: (Evolving.share, _PATIENCE))
class Evolving(Strategy):
    """Each walker moves by a model, and takes back a move that made it worse.

    With differential evolution as the model this is slow, but it keeps many valleys in play.
    """

    _not_saved = Strategy._not_saved | {"model"}  # The planner saves it.
    share = 0.15
    model: Model

    def __init__(self, model: Model) -> None:
        self.model = model

    def size(self) -> int:
        return min(30 << min(self.attempts, 10), _LARGEST)

    def begin(self, walkers: Population) -> Population:
        # What the model has learnt holds for one valley only.
        self.model.bind(self._function, self._function.random_state)
        return super().begin(walkers)

    def move(self, swarm: Population) -> Population:
        moved = self._search.move(swarm, self.model.predict(swarm))
        old, new = self._merits(swarm), self._merits(moved)
        stays = moved.alive & ~(new < old)
        gained = new > old + _SETTLED * np.abs(old)
        self._idle = 0 if gained.any() else self._idle + 1
        return Population.concat([swarm, moved]).take(np.arange(swarm.n) + swarm.n * stays)

    def has_settled(self, swarm: Population) -> bool:
        merits = self._merits(swarm)[swarm.alive]
        if len(merits) == 0 or self._idle >= _PATIENCE:
            return True
        is_level = np.ptp(merits) <= _SETTLED * np.abs(merits).max()
        return bool(is_level and self._idle * swarm.n >= _PATIENCE)
