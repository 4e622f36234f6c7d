"""How the control swarm's walkers are compared and copied."""

import numpy as np

from swarm_viz.planners.control.tuning import ControlTuning
from swarm_viz.planners.default.nearest_better import NearestBetterWalkers, best_first
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored

_SMALLEST_ELITE = 2


@stored("ControlWalkers")
class ControlWalkers(NearestBetterWalkers):
    """Compares walkers by their reward so far plus their `foresight`, the reward still expected.

    The first walkers are *eager*: they copy one of the elite in every epoch. Later ones do so ever
    more seldom. Those are *scouts*: they show what becomes of a bad state, and they outlive an
    elite that is doomed.

    Attributes:
        profile: The planner's present one, which it sets.
    """

    tuning: ControlTuning = ControlTuning()
    profile = tuning.bold

    def merits(self, population: Population) -> Array:
        merits = super().merits(population)
        if "foresight" not in population.walkers_states:
            return merits
        return np.asarray(merits + population.walkers_states.foresight)

    def score(self, population: Population) -> None:
        """Set `virtual_rewards`: the promise, raised a little for walkers that are unlike any."""
        virtual_rewards = self._virtual_rewards(population, self.profile.distance_power)
        population.walkers_states.update(virtual_rewards=virtual_rewards)

    def choose(self, population: Population, random_state: np.random.Generator) -> Array:
        """Set and return `sources`. The dead always copy one of the elite, which itself stays."""
        n = population.n
        sources = np.arange(n)
        elite = self.elite(population)
        if len(elite):
            clones = random_state.random(n) < self._clone_rates(n)
            clones[~population.alive] = True
            clones[elite] = False
            turns = np.arange(np.count_nonzero(clones))
            sources[clones] = elite[turns % len(elite)]
        population.walkers_states.update(sources=sources)
        return sources

    def elite(self, population: Population) -> Array:
        """Return the rows of the living walkers that the others copy, the best first."""
        size = max(round(self.tuning.elite_share * population.n), _SMALLEST_ELITE)
        return best_first(population, np.flatnonzero(population.alive))[:size]

    def _clone_rates(self, n: int) -> Array:
        """Return each row's chance to clone: 1 or more for the eager, and then falling."""
        eager_share = self.profile.eager_share
        place_among_scouts = (np.arange(n) / n - eager_share) / (1 - eager_share)
        return np.asarray(self.tuning.slowest_clone_rate**place_among_scouts)
