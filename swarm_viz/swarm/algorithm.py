"""What the loop asks of a planner."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from swarm_viz.swarm.limits import Stopwatch
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import Phase, StopReason
from swarm_viz.swarm.search import Search
from swarm_viz.swarm.stateful import Stateful


class Algorithm(Stateful, ABC):
    """The rules of a planner: where its walkers begin, and what they do in one epoch.

    It spends frames only through `self.search.move`, and draws only from `self.random_state`.
    Whoever runs it gives it those two, and a `clock`. The loop keeps the other attributes.

    Attributes:
        search: Gives the first walkers, moves walkers, and keeps the best line.
        random_state: The one generator behind the whole search.
        population: The present walkers.
        epoch: How many epochs the search has finished.
        clock: The time that it has taken.
        stop_reason: Why it ended; None until it has.
    """

    search: Search
    random_state: np.random.Generator
    population: Population
    epoch: int = 0
    clock: Stopwatch
    stop_reason: StopReason | None = None
    _asked_to_stop = False

    def begin(self) -> Population:
        """Set up a new search, and return its first walkers, from `self.search.start`."""
        return self.search.start(1)

    @abstractmethod
    def play_epoch(self) -> Population | Iterator[Phase]:
        """Play one epoch, and return the walkers to report. They become `self.population`.

        To show the phases of an epoch, write it as a generator: set `self.population`, and yield
        each `Phase` as it ends. The report shows the population as it stood at the last yield.
        """

    def dead_end(self) -> StopReason | None:
        """Say why no walker can go on, or return None if one can."""
        if np.count_nonzero(self.population.alive):
            return None
        if self.population.env_states.truncations.any():
            return StopReason.FINISHED
        return StopReason.ALL_DEAD

    def stop(self) -> None:
        """End the search after the present epoch."""
        self._asked_to_stop = True

    def reason_to_stop(self) -> StopReason | None:
        """Say why the search must end now, or return None if it may go on."""
        search = self.search
        if search.reaches_reward_limit(search.best_reward):
            return StopReason.REWARD_LIMIT
        if search.is_futile:
            return StopReason.ALL_DEAD
        dead_end = self.dead_end()
        if dead_end:
            return dead_end
        budgets = search.limits.budgets(search.frames, self.epoch, self.clock.seconds)
        for budget, share_spent in budgets.items():
            if share_spent >= 1:
                return budget
        return StopReason.INTERRUPTED if self._asked_to_stop else None
