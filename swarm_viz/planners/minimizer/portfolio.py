"""Sharing a function's evaluations among strategies, by turns."""

import numpy as np

from swarm_viz.planners.minimizer.strategies import Descending, Strategy, free_dims
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.search import Search
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.stored import stored
from swarm_viz.swarm.walkers import Walkers
from swarm_viz.tasks.functions.function import Function

_TURN = 50  # The moves of a turn, for each coordinate; later, a tenth of all so far.
_LONGEST_FIRST_TURN = 5_000
_DISCOUNT = 0.25  # What a turn costs its strategy if it finds a new best point.
_HEAD_START = 500  # The debt of evolution at first, for each coordinate: it only pays in the end.
_GAIN = 1e-9  # A smaller share of the best value is no news.
_POLISH_GAP = 1.5  # An attempt that goes on is polished when the evaluations have grown so much.
_LONGER_DESCENT = 3
_POLISHING = "polishing"


@stored(
    "Portfolio",
    state="descending sweeping adapting evolving polishing "
    "_turn _moves _best_before _polished _polished_at",
    constants=lambda: (
        *(_TURN, _LONGEST_FIRST_TURN, _LONGER_DESCENT),
        *(_DISCOUNT, _HEAD_START, _GAIN, _POLISH_GAP),
    ),
)
class Portfolio(Stateful):
    """Gives the next turn to the strategy that is furthest behind its share of the moves.

    A turn that finds a new best point counts less, so what works gets more. Between turns, a new
    best point is polished. Nothing here reads the budget: swarms and turns grow as it is spent.

    Args:
        polishing: Descends from new best points; None leaves them as they are.
        **strategies: By name, in the order of their first turns.
    """

    _not_saved = frozenset({"_names", "_search", "_dims"})

    def __init__(self, polishing: Descending | None, **strategies: Strategy) -> None:
        self.polishing, self._names = polishing, list(strategies)
        vars(self).update(strategies)  # As attributes, they are saved with the search.

    def bind(self, search: Search, walkers: Walkers) -> None:
        """Join a search that is about to begin."""
        assert isinstance(search.env, Function)
        self._search, self._dims = search, free_dims(search.env)
        for strategy in filter(None, [self.polishing, *map(self.named, self._names)]):
            strategy.bind(search, walkers)
        if {"descending", "evolving"} <= {*self._names}:
            self.named("evolving").debt = _HEAD_START * self._dims
        self._turn, self._moves, self._polished_at = self._names[0], 0, 0
        self._best_before: float | None = None
        self._polished: float | None = None

    def named(self, name: str) -> Strategy:
        """Return one of the strategies."""
        strategy: Strategy = vars(self)[name]
        return strategy

    @property
    def strategy(self) -> Strategy:
        """The one whose turn it is."""
        return self.named(self._turn)

    @property
    def has_tried_enough(self) -> bool:
        """Whether CMA-ES, which may lag for long and then win, has finished an attempt."""
        is_waiting = "adapting" in self._names and self.named("adapting").attempts < 2
        return not is_waiting and self._turn != _POLISHING

    def charge(self, moves: int) -> None:
        """Count an epoch's moves towards the present turn."""
        self._moves += moves

    def is_turn_over(self, swarm: Population) -> bool:
        """Whether the present swarm has settled, or has had its moves."""
        limit = max(min(_TURN * self._dims, _LONGEST_FIRST_TURN), self._search.frames // 10)
        if isinstance(self.strategy, Descending):  # Its last steps gain the most digits.
            limit = _LONGER_DESCENT * max(_TURN * self._dims, limit)
        return (len(self._names) > 1 and self._moves >= limit) or self.strategy.has_settled(swarm)

    def next_turn(self, swarm: Population, must_polish: bool = False) -> None:
        """Put the present swarm aside unless it has settled, and choose who goes on."""
        search, last = self._search, self.strategy
        has_settled = last.has_settled(swarm)
        last.swarm = None if has_settled else swarm
        has_gained = self._is_better_than(self._best_before)
        last.debt += self._moves / last.share * (_DISCOUNT if has_gained else 1)
        best = None if np.isnan(search.best_reward) else search.best_reward
        if last is self.polishing or (isinstance(last, Descending) and has_gained):
            self._polished, self._polished_at = best, search.frames
        self._moves, self._best_before = 0, best

        is_due = has_settled or search.frames >= _POLISH_GAP * self._polished_at
        if self.polishing and (must_polish or (is_due and self._is_better_than(self._polished))):
            self._turn, self.polishing.swarm = _POLISHING, swarm
            self.polishing.adopt(search.best)
        else:
            self._turn = min(self._names, key=lambda name: self.named(name).debt)

    def _is_better_than(self, value: float | None) -> bool:
        best = self._search.best_reward
        if value is None:
            return not np.isnan(best)
        return bool(self._search.sign * (best - value) > _GAIN * abs(best))
