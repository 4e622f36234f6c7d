"""How the default planner's walkers are compared and copied."""

import numpy as np

from swarm_viz.planners.default.nearest_better import NearestBetterWalkers, best_first, sharpened
from swarm_viz.planners.default.tuning import FrugalTuning
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored

_JUST_ABOVE = 1.01  # Puts a virtual reward ahead of the highest.


@stored("FrugalWalkers", version=5, renamed={"target_size": "room"})
class FrugalWalkers(NearestBetterWalkers):
    """Favours rich and novel walkers, and leaves nothing in cloning to chance.

    The walkers with the highest virtual rewards stay, and the rest copy them. *Twins* have equal
    observations, so all but the best have a distance of 0, and leave.

    A *suspect* is a walker whose danger is high. It is most often dying, yet it would win the
    comparison, as a crash may earn points and looks novel. So suspects have no promise, unless
    all are suspects. But the end of a level can look like a death. So a few suspects wait in the
    swarm for their outcome, if no trusted walker has more points. They are copied only to test
    whether they can act again: every few moves, or every move for one that leads alone.

    Attributes:
        target_size: The size that the swarm is growing to; 0 if it is as large as it may be.
    """

    tuning: FrugalTuning = FrugalTuning()
    target_size = 0

    def promise(self, population: Population, among: Array) -> Array:
        """Return a number from 0 to 1 for each marked walker: high if it is rich and novel."""
        states = population.walkers_states
        promise = super().promise(population, among)
        if "novelty" in states:
            power = self.tuning.novelty_power * self.distance_scale
            promise = promise * sharpened(states.novelty[among], power)
        return promise

    def trusted(self, population: Population) -> Array:
        """Mark the living walkers that are no suspects."""
        states = population.walkers_states
        if "danger" not in states:
            return population.alive
        return np.asarray(population.alive & (states.danger <= self.tuning.max_danger))

    def score(self, population: Population) -> None:
        """Set `virtual_rewards`. A suspect that is due for a test gets the highest."""
        virtual_rewards = self._virtual_rewards(population, self.tuning.distance_power)
        due = self._due_for_a_test(population)
        if len(due):
            virtual_rewards[due] = _JUST_ABOVE * virtual_rewards.max()
        population.walkers_states.update(virtual_rewards=virtual_rewards)

    def choose(self, population: Population, random_state: np.random.Generator) -> Array:
        """Set and return `sources`. Of the walkers that stay, the best are copied first."""
        sources = np.arange(population.n)
        if population.alive.any():
            staying = self._staying(population)
            leaves = np.ones(population.n, bool)
            leaves[staying] = False
            sources[leaves] = np.resize(staying, population.n - len(staying))
        population.walkers_states.update(sources=sources)
        return sources

    def _staying(self, population: Population) -> Array:
        """Return the rows that stay, highest virtual reward first."""
        trusted = self.trusted(population)
        waiting = self._waiting(population, trusted)
        size = self.target_size or population.n
        places = max(round(self.tuning.surviving_share * size) - len(waiting), 1)
        candidates = np.flatnonzero(trusted & (population.walkers_states.distances > 0))
        best = best_first(population, candidates)[:places]
        if not len(waiting):
            return best
        return best_first(population, np.concatenate([best, waiting]))

    def _waiting(self, population: Population, trusted: Array) -> Array:
        """Return the suspects that stay: the richest, and of those the longest waiting."""
        states = population.walkers_states
        suspects = np.flatnonzero(population.alive & ~trusted & (states.distances > 0))
        if not len(suspects):
            return suspects
        merits = self.merits(population)
        suspects = suspects[np.lexsort((-states.unjudged[suspects], -merits[suspects]))]
        if not trusted.any():
            return np.asarray(suspects[: self.tuning.waiting_if_all_are_suspects])
        leading = suspects[merits[suspects] >= merits[trusted].max()]
        return np.asarray(leading[: self.tuning.waiting_suspects])

    def _due_for_a_test(self, population: Population) -> Array:
        """Return the waiting suspects that must be copied, to see whether they can act again."""
        trusted = self.trusted(population)
        waiting = self._waiting(population, trusted)
        if not len(waiting) or not trusted.any():  # With no rivals, they are copied in any case.
            return waiting[:0]
        is_due = population.walkers_states.unjudged[waiting] % self.tuning.retest_moves == 0
        # A leader that woke up alone would soon stumble, and its lead would be lost.
        merits = self.merits(population)
        if merits[waiting[0]] > merits[trusted].max():
            is_due[0] = True
        return np.asarray(waiting[is_due])
