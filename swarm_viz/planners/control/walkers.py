"""How the control swarm's walkers are compared and copied."""

import numpy as np

from swarm_viz.planners.control.temper import BOLD
from swarm_viz.planners.default.walkers import FrugalWalkers
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored
from swarm_viz.swarm.walkers import ask_critic

ELITE_SHARE = 0.1
SLOWEST_RATE = 0.02  # The chance that the last walker clones in an epoch.


@stored("ControlWalkers", constants=lambda: (ELITE_SHARE, SLOWEST_RATE))
class ControlWalkers(FrugalWalkers):
    """Compares walkers by their reward so far plus their `foresight`, the reward still expected.

    The first walkers copy one of the elite in every epoch, and later ones ever more seldom. Those
    are scouts: they show what becomes of a bad state, and they outlive an elite that is doomed.

    Attributes:
        temper: The planner's present settings.
    """

    _not_saved = frozenset({"temper"})
    temper = BOLD

    def merits(self, population: Population) -> Array:
        states = population.walkers_states
        return super().merits(population) + (states.foresight if "foresight" in states else 0)

    def score(self, population: Population) -> None:
        """Set `virtual_rewards`: the promise, raised a little for walkers that are unlike any."""
        states = population.walkers_states
        apart = states.distances / (states.distances.max() or 1.0)
        virtual_rewards = states.promises * apart ** (self.temper.curiosity * self.distance_scale)
        if self.critic is not None:
            virtual_rewards *= ask_critic(self.critic, population)
        states.update(virtual_rewards=virtual_rewards)

    def choose(self, population: Population, random_state: np.random.Generator) -> Array:
        """Set and return `sources`. The dead always copy one of the elite, which itself stays."""
        states, n, sources = population.walkers_states, population.n, np.arange(population.n)
        if len(living := np.flatnonzero(population.alive)):
            ranked = living[np.argsort(-states.virtual_rewards[living], kind="stable")]
            elite, eager = ranked[: max(round(ELITE_SHARE * n), 2)], self.temper.eager_share
            rates = SLOWEST_RATE ** ((sources / n - eager) / (1 - eager))
            copies = (random_state.random(n) < rates) | ~population.alive
            copies[elite] = False
            sources[copies] = np.resize(elite, np.count_nonzero(copies))
        states.update(sources=sources)
        return sources
