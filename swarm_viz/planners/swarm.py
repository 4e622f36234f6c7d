"""The wave of Fractal Monte Carlo, as published (arXiv 1803.05049)."""

from collections.abc import Iterator

import numpy as np

from swarm_viz.planners.swarm_base import SwarmBase
from swarm_viz.swarm.decisions import Decision
from swarm_viz.swarm.population import Population
from swarm_viz.swarm.reports import Phase
from swarm_viz.swarm.states import Array
from swarm_viz.swarm.stored import stored
from swarm_viz.swarm.walkers import Walkers

CLONED = Decision("cloned", "a random companion had a higher virtual reward")
REPLACED = Decision("cloned", "it could not go on")
LEADS = Decision("stayed", "it had the highest reward, and the leader is never replaced")
STAYED = Decision("stayed", "its companion's virtual reward was no higher, or chance spared it")
STRANDED = Decision("dropped", "it could not go on, and no walker was alive to copy")


@stored("Swarm")
class Swarm(SwarmBase):
    """One wave of walkers from the start of an episode: the plain published algorithm.

    Each epoch every walker plays a random action. Then weak or crowded walkers jump to copies
    of better ones.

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

    def play_epoch(self) -> Iterator[Phase]:
        walkers, random_state = self.walkers, self.random_state
        swarm = self._resized(self.population, self.n_walkers)

        # 1. Every walker plays a random action.
        swarm = self.population = self.search.move(swarm, self.model.predict(swarm))
        yield Phase.MOVE

        # 2. Each measures how far it is from a random companion.
        walkers.measure(swarm, random_state)
        yield Phase.MEASURE

        # 3. Its virtual reward is high if it is both rich and alone.
        walkers.score(swarm)
        yield Phase.SCORE

        # 4. It may copy a second companion whose virtual reward is higher. The dead always do.
        sources = walkers.choose(swarm, random_state)
        self._explain(swarm, sources)
        yield Phase.CLONE
        self.population = self._cloned(swarm, sources)

    def _explain(self, swarm: Population, sources: Array) -> None:
        rows = np.arange(swarm.n)
        stays = sources == rows
        is_dead = swarm.env_states.oobs
        if type(self.walkers).choose is not Walkers.choose:  # Only that knows its own reasons.
            return
        decisions = {
            STRANDED: is_dead & stays,
            REPLACED: is_dead,
            CLONED: ~stays,
            LEADS: rows == self.walkers.leader(swarm),
            STAYED: stays,
        }
        self.search.explain(swarm, decisions)

    def _cloned(self, swarm: Population, sources: Array) -> Population:
        cloned = swarm.take(sources)
        if self.env.scoring.path_matters or np.isnan(self.best_reward):
            return cloned
        # A step may take the best point somewhere worse, so it rejoins the swarm.
        if not swarm.alive.any():
            return self.search.best.repeat(0, swarm.n)
        cloned.put(self.walkers.leader(swarm), self.search.best)
        return cloned
