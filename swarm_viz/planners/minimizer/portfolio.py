"""Sharing a function's evaluations among strategies, by turns."""

import numpy as np

from swarm_viz.planners.minimizer.strategies import Descending, Strategy, free_dims
from swarm_viz.planners.minimizer.tuning import Tuning
from swarm_viz.runs.searches.points import PointSearch
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.stateful import Stateful
from swarm_viz.swarm.stored import stored
from swarm_viz.swarm.walkers import Walkers
from swarm_viz.tasks.functions.function import Function

_POLISHING = "polishing"


@stored(
    "Portfolio",
    state="descending sweeping adapting evolving polishing "
    "_turn _moves _best_before _polished _polished_at",
)
class Portfolio(Stateful):
    """Gives the next turn to the strategy that is furthest behind its share of the moves.

    A strategy's moves, divided by its share, are its debt, and the lowest debt goes next. A turn
    that finds a new best point is charged only a quarter, so a strategy that works gets more turns.
    Evolution pays off only in long searches, so beside descents it begins with a debt.

    Between turns, a descent polishes a new best point. It does so when the attempt that found the
    point has settled, or else when the evaluations have grown by half since the last polish.

    Nothing here reads the budget: swarms and turns grow as it is spent. So a search with more
    budget begins with the same moves.

    Args:
        tuning: The minimizer's.
        polishing: Descends from new best points; None leaves them as they are.
        **strategies: By name, in the order of their first turns.
    """

    _not_saved = frozenset({"_names", "_search", "_dims"})

    def __init__(
        self, tuning: Tuning, polishing: Descending | None, **strategies: Strategy
    ) -> None:
        self._tuning = tuning
        self.polishing = polishing
        self._names = list(strategies)
        vars(self).update(strategies)  # As attributes, they are saved with the search.

    def bind(self, search: PointSearch, walkers: Walkers) -> None:
        """Join a search that is about to begin."""
        assert isinstance(search.env, Function)
        self._search = search
        self._dims = free_dims(search.env)
        for strategy in self._all_strategies():
            strategy.bind(search, walkers)
        if "descending" in self._names:
            self._named("evolving").debt = self._tuning.evolution_debt_per_dim * self._dims

        self._turn = self._names[0]
        self._moves = 0  # In this turn.
        self._best_before: float | None = None  # The best value when this turn began.
        self._polished: float | None = None  # The best value after the last polish.
        self._polished_at = 0  # The evaluations up to then.

    def close(self) -> None:
        """End the threads of the descents that are under way."""
        for strategy in self._all_strategies():
            if isinstance(strategy, Descending):
                strategy.descent.close()

    @property
    def strategy(self) -> Strategy:
        """The one whose turn it is."""
        return self._named(self._turn)

    @property
    def has_tried_enough(self) -> bool:
        """Whether CMA-ES, which may lag for long and then win, has finished an attempt."""
        if self._turn == _POLISHING:
            return False
        return "adapting" not in self._names or self._named("adapting").attempts >= 2

    def charge(self, moves: int) -> None:
        """Count an epoch's moves towards the present turn."""
        self._moves += moves

    def is_turn_over(self, swarm: Population) -> bool:
        """Whether the present swarm has had its moves, or has settled."""
        if len(self._names) > 1 and self._moves >= self._turn_length():
            return True
        return self.strategy.has_settled(swarm)

    def next_turn(self, swarm: Population, must_polish: bool = False) -> None:
        """Put the present swarm aside unless it has settled, and choose who goes on."""
        has_settled = self.strategy.has_settled(swarm)
        self.strategy.swarm = None if has_settled else swarm
        self._end_turn()

        has_grown = self._search.frames >= self._tuning.polish_growth * self._polished_at
        is_due = (has_settled or has_grown) and self._has_gained_on(self._polished)
        if self.polishing is not None and (must_polish or is_due):
            self._turn = _POLISHING
            self.polishing.swarm = swarm
            self.polishing.adopt(self._search.best)
        else:
            self._turn = min(self._names, key=lambda name: self._named(name).debt)

    def _turn_length(self) -> int:
        tuning = self._tuning
        for_the_axes = tuning.turn_moves_per_dim * self._dims
        first_length = min(for_the_axes, tuning.max_first_turn)
        length = max(first_length, self._search.frames // tuning.turns_per_search)
        if isinstance(self.strategy, Descending):
            return tuning.descent_turn_factor * max(for_the_axes, length)
        return length

    def _end_turn(self) -> None:
        """Charge the turn to its strategy, and note the best value."""
        strategy = self.strategy
        has_gained = self._has_gained_on(self._best_before)
        cost = self._moves / strategy.share
        if has_gained:
            cost *= self._tuning.gain_discount
        strategy.debt += cost
        self._moves = 0

        best = self._search.best_reward
        self._best_before = None if np.isnan(best) else best
        if strategy is self.polishing or (isinstance(strategy, Descending) and has_gained):
            self._polished = self._best_before
            self._polished_at = self._search.frames

    def _has_gained_on(self, value: float | None) -> bool:
        """Whether the best value is clearly better than an earlier one."""
        best = self._search.best_reward
        if value is None:
            return not np.isnan(best)
        return bool(self._search.sign * (best - value) > self._tuning.min_gain * abs(best))

    def _named(self, name: str) -> Strategy:
        strategy: Strategy = vars(self)[name]
        return strategy

    def _all_strategies(self) -> list[Strategy]:
        strategies = [self._named(name) for name in self._names]
        if self.polishing is not None:
            strategies.append(self.polishing)
        return strategies
