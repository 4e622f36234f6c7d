"""The wave as a planner for any task."""

from collections.abc import Iterator

import numpy as np

from swarm_viz.planners.models.base import Model
from swarm_viz.planners.swarm_base import SwarmBase
from swarm_viz.swarm.reports import Phase
from swarm_viz.swarm.stored import stored
from swarm_viz.swarm.wave import Wave


@stored("Swarm")
class Swarm(SwarmBase, Wave):
    """One wave of walkers from the start of an episode: the plain published algorithm.

    Each epoch every walker plays a random action. Then weak or crowded walkers jump to copies
    of better ones. `swarm_viz/swarm/wave.py` has the four phases.

    Args:
        env: An environment, a simulator or a name, or a function that makes one.
        model: Chooses the moves; or a function that takes the env and gives a model. By default
            actions are uniform, and in Atari games held for `GaussianDt()` steps.
        walkers: `Walkers` or a subclass, to change how walkers are compared.
        n_walkers: The size of the swarm; 67 by default.
        reward_scale: The exponent of the reward, 1 by default: higher exploits more.
        distance_scale: The exponent of the distance, 1 by default: higher explores more.
        distance_function: Takes two `(n, ...)` batches of observations and gives `(n,)`
            distances. Euclidean by default.
        critic: Its score multiplies each walker's virtual reward.
        minimize: Seek low scores. By default the task says.
        accumulate_rewards: If False, walkers are compared by their last reward alone, as they
            always are on a function.
        **options: The seed, limits and workers: see `PlannerOptions`.
    """

    model: Model

    def play_epoch(self) -> Iterator[Phase]:
        self.population = self._resized(self.population, self.n_walkers)  # It can be steered.
        for phase in super().play_epoch():
            moved = self.population
            yield phase
        if self.env.scoring.path_matters or np.isnan(self.best_reward):
            return
        # On a function, a step may take the best point somewhere worse, so it rejoins the swarm.
        if moved.alive.any():
            self.population.put(self.walkers.leader(moved), self.search.best)
        else:
            self.population = self.search.best.repeat(0, moved.n)
